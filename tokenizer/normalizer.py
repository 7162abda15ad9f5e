"""Rewrite a post in the form that the model is trained on.

    RT @amy: cured😷 #covid https://t.co/x
    [RT] [MEN] : cured face with medical mask [TAG] [URL]

The normaliser is one list of substitutions, applied in order. Three things hold for any text:
- Normalising twice changes nothing, because no rule leaves work for a rule before it.
- Time is linear: a pattern that can fail late is possessive, or starts only where a word does.
- `normalize_aligned` runs the same list, and also tracks where each character came from.

Each model's folder gets this file and the three that it imports, joined into one. So they import
nothing else of ours, and only by name.
"""

import functools
import html
import html.entities
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import regex

from tokenizer.emoticons import EMOJI, EMOTICON, describe_emoji, describe_emoticon
from tokenizer.version_1 import LINK_1, MENTION_OR_HASHTAG_1
from tokenizer.vocabulary import HASHTAG, MENTION, RETWEET, STANDARD_PLACEHOLDERS, URL

VERSION = 2  # of these rules and the sentence splitter's. A model keeps the one it was trained on.

Match = regex.Match[str]
_FLAGS = regex.VERBOSE | regex.VERSION1

# One character of a word. Scripts that put no space before a link or a name don't count.
_WORD = r"[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]]"

_JSON_ESCAPE = regex.compile(r"\\u[dD][89abAB]\p{AHex}{2}\\u[dD][c-fC-F]\p{AHex}{2}|\\u\p{AHex}{4}")
_ENTITY_NAME = r"(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX]\p{AHex}{1,6});"
_ENTITY = regex.compile(rf"&(?:amp;)*({_ENTITY_NAME})")  # each export may escape the & again
_ESCAPE = regex.compile(rf"\\u\p{{AHex}}{{4}}|&({_ENTITY_NAME})")

_INVISIBLE = regex.compile(
    r"""
    (?! (?<=[\p{Arabic}&&\p{L}]) \u200c [\p{Arabic}&&\p{L}] )  # Persian's half-space is spelling
    [[\p{Cc}\p{Cf}\p{Cs}\p{Variation_Selector}\u20e3]--\s]+
    """,
    _FLAGS,
)
# Unicode's compatibility forms, less superscripts and fractions: 10² must not become 102.
_STYLED = regex.compile(
    r"[\p{dt=Font}\p{dt=Wide}\p{dt=Narrow}\p{dt=Small}\p{dt=Circle}\p{dt=Square}\ufb00-\ufb06…]"
)
# What Unicode's NFC may change: a character with its combining marks, or one with two codes.
_UNCOMPOSED = regex.compile(r"(?s).[\p{M}\p{NFC_QC=M}]++|\p{NFC_QC=N}")

_PICTURE_HOST = r"pic\.(?:twitter|x)\.com"
_GENERIC_DOMAINS = "com|org|net|gov|edu|info|app|dev|news|social|blog|online|site|xyz|biz|example"
_COUNTRY_DOMAINS = (
    "a[c-gil-oq-uwxz]|b[abd-jm-or-twyz]|c[acdf-ik-oru-z]|d[ejkmoz]|e[cegr-u]|f[i-kmor]"
    "|g[ad-il-np-uwy]|h[kmnrtu]|i[del-oq-t]|j[emop]|k[eg-imnprwyz]|l[a-cikr-vy]|m[ac-eghk-z]"
    "|n[ace-gilopruz]|om|p[ae-hk-nr-twy]|qa|r[eosuw]|s[a-eg-ik-or-vx-z]|t[cdf-hj-ortvwz]"
    "|u[agksyz]|v[aceginu]|w[fs]|y[et]|z[amw]"
)
_LINK_PART = rf"""
    {_WORD} | [\-.~:/?\#@!$&'*+,;=%] | \( (?: [^\s()] | \( [^\s()]*+ \) )*+ \)
    | [\p{{Pd}}|] (?={_WORD}) (?<=[^/]/[^\s/]{{1,200}})  # only in a path or a query
    | \[ [^\s\[\]]*+ \] (?=[=/&\[]|{_WORD})
"""
LINK = regex.compile(
    rf"""
    __URL__  # as the CDCP corpus writes one
    # X's own links have a known shape, and exports often glue them to what is around them.
    | (?: https?://t\.co | {_PICTURE_HOST} ) / (?: (?!https?:|{_PICTURE_HOST}) [A-Za-z0-9] )++
      (?: \? [a-z_]++ = (?:{_LINK_PART})+ (?<![.,:;!?'*]) )?
    | (?: (?i: https? | ftp ) :// (?={_WORD})
        | (?: \G | (?<!{_WORD}|[@.\-]) )
          (?: (?i:www) \. (?={_WORD})
            # Without a path, "Amazon.com" is a name, and often the subject of the claim.
            | (?: [A-Za-z0-9\-]++ \. )++ (?:{_GENERIC_DOMAINS}|{_COUNTRY_DOMAINS})
              (?<!{_PICTURE_HOST}) / (?=@?{_WORD}) ) )
      (?:{_LINK_PART})+
      (?<![.,:;!?'*])  # closing punctuation belongs to the sentence
    """,
    _FLAGS,
)
# Neither may be a bare number ("#1" is a rank) or touch the word before ("bo@example.org"), unless
# that word is RT or another of them. After a symbol they are masked swearing, as in "f*@k".
# Group 1 is a hashtag's words.
_MENTION_OR_HASHTAG = regex.compile(
    rf"""
    [@\#] (?<= (?: \G | (?<!{_WORD}) | \b(?<![+~.\-])(?:RT|rt|Rt) ) . )
    (?: (?<=(?<![!\#$%&*@])@)
        # Mastodon's handles end in their server.
        (?: {_WORD}++ (?:[.\-]{_WORD}++)*+ @ (?:[A-Za-z0-9\-]++\.){{1,9}} [a-z]{{2,}}+ (?!{_WORD})
          # Bluesky's are domains. "@amy.it is" is more likely a missing space.
          | (?:[A-Za-z0-9\-]++\.){{1,9}} (?!(?:a[mst]|b[ey]|do|i[mnst]|m[ey]|no|so|to|us)\b)
            (?:{_GENERIC_DOMAINS}|{_COUNTRY_DOMAINS}) (?!{_WORD})
          | (?!\d++(?!{_WORD})) {_WORD}++ )
      | (?<=(?<!&)\#) (?!(?<=[$%*@].)\p{{L}}{{1,4}}(?!\w)) (?=[\d_]*+\p{{L}}) (\w++) )
    """,
    _FLAGS,
)
_HASHTAG_BREAK = regex.compile(
    r"""
    _+ | (?<=\p{Ll})(?=\p{Lu})  # stay_home, StayHome
    | (?<=\p{Lu})(?=\p{Lu}\p{Ll})(?!\p{Lu}s(?!\p{Ll}))  # NHSHeroes, but not GMOs
    | (?<=\p{L})(?=\d) | (?<=\d)(?=\p{L})  # covid19
    """,
    _FLAGS,
)
_SIGN_OF_LINK = re.compile(r"/|__URL__|[wW]{3}\.")
_SIGN_OF_EMOJI = re.compile("[©®\u203c-\U0010ffff]")  # curly quotes and dashes lie below these
_RETWEET = regex.compile(rf"\b(?:RT|rt|Rt)(?=\s*+:?\s*+{regex.escape(MENTION)})")  # not RT-PCR
_SPACES = regex.compile(r"\s{2,}|[^\S ]")
_EDGE_SPACE = regex.compile(r"\A | \Z")


def _decode_json_escape(match: Match) -> str:
    return bytes.fromhex(match[0].replace("\\u", "")).decode("utf-16-be", "surrogatepass")


def _decode_entity(match: Match) -> str:
    name = match[1]
    if name.startswith("#"):
        return html.unescape(f"&{name}")
    return html.entities.html5.get(name, f"&{name}")  # unescape() would read &notable; as ¬able;


def _break_escape(match: Match) -> str:
    """An escape that appeared only through decoding is split, or nesting could go on for ever."""
    unknown_entity = match[1] and _decode_entity(match) == match[0]
    return match[0] if unknown_entity else f"{match[0][0]} {match[0][1:]}"


def _placeholder(match: Match) -> str:
    return f" {HASHTAG if match[1] else MENTION} "


def _placeholder_and_words(match: Match) -> str:
    return f" {HASHTAG} {_HASHTAG_BREAK.sub(' ', match[1])} " if match[1] else f" {MENTION} "


def _unstyle(match: Match) -> str:
    return unicodedata.normalize("NFKC", match[0])


def _compose(match: Match) -> str:
    """No script stacks 30 marks on a letter, and sorting thousands takes quadratic time."""
    return unicodedata.normalize("NFC", match[0][:31])


def _before_first_link(text: str) -> int:
    """No link has a space in it, and most come last, so the slowest pattern can start late."""
    sign = _SIGN_OF_LINK.search(text)
    return max(0, text.rfind(" ", 0, sign.start())) if sign else 0


class _Rule(NamedTuple):
    worth_trying: Callable[[str], object]  # a quick test that spares most posts the pattern
    pattern: regex.Pattern[str]
    replace: Callable[[Match], str]
    start: Callable[[str], int] | None = None  # a position that no match lies before
    only_with: str | None = None  # a token of your own: models that lack it skip the rule

    def apply(self, text: str, replace: Callable[[Match], str]) -> str:
        return self.pattern.sub(replace, text, 0, self.start(text) if self.start else 0)


@functools.cache
def _rules(hashtag_words: bool, version: int, placeholders: tuple[str, ...]) -> list[_Rule]:
    mention_or_hashtag = _placeholder_and_words if hashtag_words else _placeholder
    rules = [
        _Rule(lambda text: "\\u" in text, _JSON_ESCAPE, _decode_json_escape),
        _Rule(lambda text: "&" in text, _ENTITY, _decode_entity),
        _Rule(_SIGN_OF_EMOJI.search, EMOJI, describe_emoji),
        _Rule(lambda text: not (text.isascii() and text.isprintable()), _INVISIBLE, lambda _: ""),
        _Rule(lambda text: not text.isascii(), _STYLED, _unstyle),
        _Rule(lambda text: not unicodedata.is_normalized("NFC", text), _UNCOMPOSED, _compose),
        _Rule(lambda text: "&" in text or "\\u" in text, _ESCAPE, _break_escape),
        _Rule(_SIGN_OF_LINK.search, LINK, lambda _: f" {URL} ", _before_first_link),
        _Rule(lambda text: "@" in text or "#" in text, _MENTION_OR_HASHTAG, mention_or_hashtag),
        _Rule(lambda text: MENTION in text, _RETWEET, lambda _: f" {RETWEET} "),
        _Rule(re.compile(r"[:;=<^_]\S|xD").search, EMOTICON, describe_emoticon),
        _Rule(lambda text: "  " in text or not text.isprintable(), _SPACES, lambda _: " "),
        _Rule(lambda text: text != text.strip(" "), _EDGE_SPACE, lambda _: ""),
    ]
    rules = [rule for rule in rules if rule.only_with in (None, *placeholders)]
    if check_version(version) == 1:
        then = {LINK: LINK_1, _MENTION_OR_HASHTAG: MENTION_OR_HASHTAG_1}
        rules = [r._replace(pattern=then.get(r.pattern, r.pattern)) for r in rules]
        return [rule for rule in rules if rule.pattern is not _UNCOMPOSED]
    return rules


def check_version(version: int) -> int:
    if version not in range(1, VERSION + 1):
        raise ValueError(f"there is no version {version!r} of the text rules; upgrade claimbert")
    return version


def normalize_tweet(
    text: str,
    hashtag_words: bool = False,
    *,
    version: int = VERSION,
    placeholders: tuple[str, ...] = STANDARD_PLACEHOLDERS,
) -> str:
    """`text` with placeholders for links, names and tags, and words for emoji and emoticons.

    With `hashtag_words`, `#StayHome` becomes `[TAG] Stay Home` and not just `[TAG]`. Give a
    tokenizer's `placeholders` if it has more than the standard four.
    """
    for rule in _rules(hashtag_words, version, placeholders):
        if rule.worth_trying(text):
            text = rule.apply(text, rule.replace)
    return text


@dataclass(frozen=True)
class Aligned:
    """A normalised text. Its character `i` stands for `original[starts[i] : ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` came from. Any part of a replacement gives all it replaced."""
        if not 0 <= start <= end <= len(self.text):
            raise ValueError(f"{start}:{end} is no span of a text of {len(self.text)} characters")
        if start == end:
            position = self.ends[start - 1] if start else 0
            return position, position
        return self.starts[start], self.ends[end - 1]


def normalize_aligned(
    text: str,
    hashtag_words: bool = False,
    *,
    version: int = VERSION,
    placeholders: tuple[str, ...] = STANDARD_PLACEHOLDERS,
) -> Aligned:
    """What `normalize_tweet` gives, with the way back to positions in `text`."""
    aligned = Aligned(text, range(len(text)), range(1, len(text) + 1))
    for rule in _rules(hashtag_words, version, placeholders):
        if rule.worth_trying(aligned.text):
            aligned = _substitute(aligned, rule)
    return aligned


def _substitute(old: Aligned, rule: _Rule) -> Aligned:
    """Apply one rule. Each character of a replacement points to the whole of what it replaced."""
    starts: list[int] = []
    ends: list[int] = []
    copied = 0

    def replace_and_track(match: Match) -> str:
        nonlocal copied
        new = rule.replace(match)
        if new != match[0]:
            start, end = old.original_span(*match.span())
            starts.extend([*old.starts[copied : match.start()], *[start] * len(new)])
            ends.extend([*old.ends[copied : match.start()], *[end] * len(new)])
            copied = match.end()
        return new

    text = rule.apply(old.text, replace_and_track)
    return Aligned(text, [*starts, *old.starts[copied:]], [*ends, *old.ends[copied:]])
