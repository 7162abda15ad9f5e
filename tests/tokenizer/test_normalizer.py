import random
import sys
import unicodedata

import emoji
import pytest

from tokenizer import normalize_aligned, normalize_tweet

REWRITTEN = {
    "RT @amy: masks work #covid https://t.co/x": "[RT] [MEN] : masks work [TAG] [URL]",
    "rt @al RT@amy@bo #a#b": "[RT] [MEN] [RT] [MEN] [MEN] [TAG] [TAG]",
    ".@amy's (@bo_2) ＠amy": ". [MEN] 's ( [MEN] ) [MEN]",
    "@amyさん #भारत #2020vote": "[MEN] さん [TAG] [TAG]",
    "see https://a.org/x_(y), ok": "see [URL] , ok",
    "(at HTTP://a.org/?q=1&amp;r=@b#c).": "(at [URL] ).",
    "https://t.co/x,and https://t.co/yhttps://t.co/z": "[URL] ,and [URL] [URL]",
    "www.a.org, bit.ly/x truepic.twitter.com/x __URL__.": "[URL] , [URL] true [URL] [URL] .",
    "https://t.co/xpic.twitter.com/y": "[URL] [URL]",
    "cured😷": "cured face with medical mask",
    "👍🏽👍": "thumbs up thumbs up",
    "👨\u200d👩\u200d👧": "family man woman girl",
    "🏃🏿\u200d♀\ufe0f": "woman running",
    "🇺🇸🇫🇷": "United States flag France flag",
    "#\ufe0f\u20e3 ❤\ufe0f": "keycap hash red heart",
    "🐈\u200d🍕": "cat pizza",
    "great :)": "great smile",
    "ugh :-(": "ugh sad",
    "great:)) :D:D ;) -_- I &lt;3 it": "great smile laughing laughing wink annoyed I heart it",
    "tea &amp; toast": "tea & toast",
    "tea &amp;amp; toast": "tea & toast",
    "it&#39;s &#x1F637;": "it's face with medical mask",
    r"can\u2019t \ud83d\ude37 \u0026amp;": "can’t face with medical mask &",
    "&#38;#38;": "& #38;",
    "𝗯𝗿𝗲𝗮𝗸𝗶𝗻𝗴 news": "breaking news",
    "ｆａｋｅ ﬂu ⓐ": "fake flu a",
    "va\u200bcc\xadine\x00\u202e\ud83d": "vaccine",
    " one\r\n\ttwo\xa0 three ": "one two three",
    " \n": "",
    "@ann-lee.bsky.social says": "[MEN] says",
    "@paper.com, @a.co.uk's, @amy.it is, @amy.Then @CNN-owned": (
        "[MEN] , [MEN] 's, [MEN] .it is, [MEN] .Then [MEN] -owned"
    ),
    "thanks @bo@masto.example. @b.o-b@a.b.social": "thanks [MEN] . [MEN]",
    "rt@ann tolls rose": "[RT] [MEN] tolls rose",
    "rose https://t.co/Ab12Cd34Ef?amp=1. https://t.co/x?Really": "rose [URL] . [URL] ?Really",
    "https://a.org/Port–Town_line https://a.org—and": "[URL] [URL] —and",
    "https://a.org/x?q=1|2&a[0]=b https://a.org/A_(b_(c)) | ok": "[URL] [URL] | ok",
    "news.example.de/tolls, m.social/@ann": "[URL] , [URL]",
    "cafe\u0301 \u212b \u1112\u1161\u11ab 𝐞\u0301 e\u200b\u0301": "café Å 한 é é",
}
UNCHANGED = [
    "mail bo@example.org",
    "C# is #1",
    "art show",
    "what the f*@k, f#@k, sh!@t, f*#king bull$#it",
    "jo.rt@example.org",
    "Node.js/Deno, 3.5mg/kg, U.S./China",
    "RT-PCR tests, says RT",
    "experts expect 3:2 at 10:30 (see 8)",
    "meet @ 5 or @10:30",
    "children <3 years, p<3.5, 2<3, p<3, a rate <3 per 1000",
    "Note:Do it, Re:Paris, drive C:/ or D:\\",
    "Amazon.com and/or awww.so cute",
    "10² m, 1½ cups, 東京 ★",
    "AT&T; Q&A &notable;",
    "yes[SEP]no",
    "[ Claim :] it is safe",
    "",
]
# The parts that the rules look for, so that random texts land on the borders between rules.
FRAGMENTS = [
    *" \n\t@#&;:()[]<>/\\._-^=*'3aDPxT8é東ｗ＠＆；\u200b\u200d\ufe0f\u20e3\u0301\ud83d😷🏽🇺🇸★ℹ…",
    *["RT", "[MEN]", "[URL]", "__URL__", "http://", "https://t.co/", "www.", "a.com/", "amp;"],
    *["&amp;", "&#", "38;", "&lt;", "\\u", "0026", "005c", ":)", ":D", "<3", "-_-", " years"],
    *["@amy", "#Tag", "pic.twitter.com/", " ", " "],
    *[
        "rt",
        ".de",
        ".social",
        "?a=",
        "–",
        "|",
        "!",
        "$",
        "e",
        "\u0323",
        "\u037e",
        "\u1161",
        "\u1112",
    ],
]


def random_posts(count, seed=0):
    generator = random.Random(seed)
    for _ in range(count):
        yield "".join(generator.choices(FRAGMENTS, k=generator.randint(1, 9)))


@pytest.mark.parametrize(("text", "expected"), REWRITTEN.items(), ids=range(len(REWRITTEN)))
def test_rewritten(text, expected):
    assert normalize_tweet(text) == expected
    assert normalize_tweet(expected) == expected


@pytest.mark.parametrize("text", UNCHANGED)
def test_unchanged(text):
    assert normalize_tweet(text) == text


def test_a_hashtags_words_can_be_kept():
    text = "#StayHome #NHSHeroes #GMOs #stay_safe #COVID19 @amy"
    expected = "[TAG] Stay Home [TAG] NHS Heroes [TAG] GMOs [TAG] stay safe [TAG] COVID 19 [MEN]"
    assert normalize_tweet(text, hashtag_words=True) == expected


def test_every_emoji_becomes_plain_words_with_nothing_left_over():
    for picture in emoji.EMOJI_DATA:
        words = normalize_tweet(picture)
        assert words.replace(" ", "").replace("’", "").isalnum(), ascii(picture)
        assert normalize_tweet(words) == words


def test_no_single_character_needs_a_second_pass():
    characters = map(chr, range(sys.maxunicode + 1))
    text = " ".join(c for c in characters if unicodedata.category(c) not in ("Cn", "Co"))
    once = normalize_tweet(text)
    assert normalize_tweet(once).split() == once.split()


def test_spans_lead_back_to_the_original():
    text = "  RT ＠amy: 𝗯𝗶𝗴 t&amp;t\n\ncu\u200bred😷 東京 https://a.org/x."
    aligned = normalize_aligned(text)

    def source_of(part):
        at = aligned.text.index(part)
        return text[slice(*aligned.original_span(at, at + len(part)))]

    assert source_of("[MEN]") == "＠amy"
    assert source_of("big t&t") == "𝗯𝗶𝗴 t&amp;t"
    assert source_of("cured") == "cu\u200bred"
    assert source_of("medical") == "😷"
    assert source_of("京") == "京"
    assert source_of("[URL]") == "https://a.org/x"
    assert source_of(aligned.text) == text.strip()
    assert normalize_aligned(" ").original_span(0, 0) == (0, 0)
    with pytest.raises(ValueError, match="no span"):
        aligned.original_span(0, 1000)


@pytest.mark.parametrize("hashtag_words", [False, True])
def test_random_posts_settle_in_one_pass_and_stay_aligned(hashtag_words):
    for text in random_posts(5000):
        once = normalize_tweet(text, hashtag_words)
        assert normalize_tweet(once, hashtag_words) == once, ascii(text)
        assert once.encode().decode() == once  # no half of a surrogate pair is left

        aligned = normalize_aligned(text, hashtag_words)
        spans = [aligned.original_span(at, at + 1) for at in range(len(once))]
        assert aligned.text == once
        assert all(0 <= start < end <= len(text) for start, end in spans), ascii(text)
        assert list(aligned.starts) == sorted(aligned.starts), ascii(text)


@pytest.mark.parametrize(
    ("unit", "expected"), [("(", None), ("@", None), ("a.", None), ("http://", "[URL]")]
)
def test_a_long_run_of_one_thing(unit, expected):
    text = unit * (25_000 // len(unit))
    assert normalize_tweet(text) == normalize_aligned(text).text == (expected or text)


def test_an_unknown_version_is_refused():
    with pytest.raises(ValueError, match="no version 3"):
        normalize_tweet("", version=3)


def test_a_composed_letter_points_to_its_letter_and_mark():
    assert normalize_aligned("cafe\u0301s").original_span(3, 4) == (3, 5)
