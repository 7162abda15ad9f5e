"""`Embedder`, `claimbert match` and `claimbert digest`, on invented posts."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from sentence_transformers import SentenceTransformer

import claimbert
from claimbert import ClaimComparer, Embedder
from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.sentences import sentence_spans, without_links
from data import read_records
from data.checked import read_checked
from tests import toy

CASES = toy.ROOT / "tests" / "data" / "cases"
BRIDGE = "The new harbour bridge cost the city twice its budget."
POSTS = [
    {
        "id": "a",
        "text": f"RT @amy: Wow. {BRIDGE} https://t.co/1",
        "reposts": 900,
        "date": "2026-03-04",
    },
    {"id": "b", "text": f"Wow. {BRIDGE}", "reposts": 900, "date": "2026-03-01T10:00+01:00"},
    {"id": "c", "text": "The city spent double the budget on its new harbour bridge."},
    {
        "id": "d",
        "text": "Burglaries in the county rose by 12% last year.",
        "url": "javascript:alert(1)",
    },
    {
        "id": "e",
        "text": "Burglaries in the county fell by 12% last year.",
        "url": "https://example.org/e",
    },
    {"id": "f", "text": "Burglaries in the county rose by 40% last year."},
    {"id": "g", "text": "Happy birthday, I hope you have a lovely day!", "author": "amy_private"},
]
CHECKED = """id,claim,verdict,link
1,Bees can see ultraviolet light.,true,https://example.org/bees
2,The harbour bridge cost the city twice as much as was budgeted.,mostly true,https://example.org/bridge
3,A school banned the colour green.,false,ftp://example.org/green
"""


@pytest.fixture(autouse=True)
def files(e5_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toy.write_jsonl(Path("posts.jsonl"), POSTS)
    Path("checked.csv").write_text(CHECKED)


@pytest.fixture
def digest(cli):
    return lambda *more: json.loads(cli("digest", *more).out)


def test_vectors_equal_those_of_sentence_transformers(small_folder):
    texts = [post["text"] for post in POSTS] + ["", "Naïve 東京 😷", "very long " * 300]
    theirs = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    embedder = Embedder.load()
    np.testing.assert_allclose(embedder.embed(texts), theirs.encode(texts), atol=1e-4)
    assert embedder.embed([]).shape == (0, 384)


def test_match_gives_the_nearest_checks_with_their_columns_and_caches_them(cli, monkeypatch):
    command = ["match", "posts.jsonl", "--checked", "checked.csv", "--top", 2]
    rows = toy.read_jsonl(cli(*command).out)
    best, second = rows[2]["matches"]
    assert list(best) == ["id", "text", "score", "relation", "is_denial", "verdict", "link"]
    assert (rows[2]["id"], best["relation"], second["relation"]) == ("c", "same", "different")
    assert (best["id"], best["verdict"]) == ("2", "mostly true") and best["score"] > 1 > second[
        "score"
    ]

    read, real = [], Models.read
    monkeypatch.setattr(Models, "read", lambda self, texts: read.extend(texts) or real(self, texts))
    Path("checked.csv").write_text(CHECKED + "4,The moon is shrinking by the day.,true,\n")
    assert toy.read_jsonl(cli(*command).out)[2]["matches"][0]["id"] == "2"
    assert (
        "The moon is shrinking by the day." in read
        and "Bees can see ultraviolet light." not in read
    )


def test_a_denial_of_a_checked_claim_is_said_to_contradict_it(cli, digest):
    text = "The harbour bridge did not cost the city twice its budget."
    [row] = toy.read_jsonl(cli("match", "--text", text, "--checked", "checked.csv").out)
    [claim] = claimbert.make_digest([{"text": text}], checked="checked.csv")["claims"]
    for match in (row["matches"][0], claim["checked"]):
        assert (match["id"], match["relation"]) == ("2", "conflict")


REVIEW = {"@type": "ClaimReview", "claimReviewed": "Owls bark.", "url": "https://example.org/owls"}
REVIEW |= {"reviewRating": {"alternateName": "False"}, "author": [{"name": "Desk"}]}
FROM_THE_API = {"url": REVIEW["url"], "textualRating": "False", "publisher": {"name": "Desk"}}


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.jsonld", REVIEW),
        ("a.jsonl", REVIEW),
        ("a.json", {"@graph": [{"@type": "WebPage"}, REVIEW]}),
        ("a.json", {"dataFeedElement": [{"item": [REVIEW]}, {"item": None}]}),
        ("a.json", {"claims": [{"text": "Owls bark.", "claimReview": [FROM_THE_API]}]}),
    ],
)
def test_claim_review_is_read_in_each_shape(name, content):
    Path(name).write_text(json.dumps(content))
    [row] = read_checked(name)
    expected = {
        "id": "1",
        "text": "Owls bark.",
        "verdict": "False",
        "url": REVIEW["url"],
        "publisher": "Desk",
    }
    assert {key: value for key, value in row.items() if value} == expected


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.json", '{"claimReviewed":\n "x', "a.json, line 2: not valid JSON"),
        ("a.csv", "blurb,note\nx,y\n", "--checked-text-column"),
        ("a.csv", "claim,note\n ,y\n", "no checked claims"),
    ],
)
def test_a_bad_list_of_checks_is_named(cli, name, content, message):
    Path(name).write_text(content)
    assert message in cli("match", "posts.jsonl", "--checked", name, status=2).err


def listed(document):
    """The entries, and the claims under them."""
    return [each for entry in document["claims"] for each in (entry, *entry["related"])]


def test_copies_and_paraphrases_are_one_claim_but_denials_and_other_figures_are_not(digest):
    document = digest("posts.jsonl", "--checked", "checked.csv")
    assert (document["format_version"], document["posts"]) == (1, 7)
    claims = document["claims"]
    assert sorted("".join(sorted(each["ids"])) for each in listed(document)) == ["abc", *"def"]
    [first] = (each for each in claims if "a" in each["ids"])
    assert (first["count"], first["total"], first["reposts"]) == (3, 3, 900)
    assert (first["first_seen"], first["last_seen"]) == ("2026-03-01 09:00", "2026-03-04 00:00")
    [shown] = (post["text"] for post in POSTS if post["id"] == first["post"]["id"])
    assert shown[first["post"]["start"] : first["post"]["end"]] == first["text"]
    assert {each["text"]: each["count"] for each in (*first["wordings"], first)}.keys() == {
        POSTS[1]["text"],
        POSTS[2]["text"],
    }
    assert [post["id"] for post in first["posts"]] == ["b", "c", "a"]
    assert first["checked"]["url"] == "https://example.org/bridge" and "3 times" in first["why"]
    assert [each["checked"] for each in claims].count(None) == len(claims) - 1
    assert document["checked_against"] == "checked.csv"
    links = {post["url"] for each in listed(document) for post in each["posts"]}
    assert links == {None, "https://example.org/e"}
    assert [c["score"] for c in claims] == sorted((c["score"] for c in claims), reverse=True)
    assert "amy_private" not in json.dumps(document)
    assert len(digest("posts.jsonl", "--top", 1)["claims"]) == 1


@pytest.fixture(scope="module")
def town(e5_folder):
    """An id's letter gives its rumour, and a small letter a post that denies or differs from it."""
    folder = CASES / "rumours"
    return claimbert.make_digest(folder / "town.csv", checked=folder / "checks.csv")


def holding(document, id):
    [entry] = (
        e for e in document["claims"] if any(id in each["ids"] for each in (e, *e["related"]))
    )
    return entry


def test_a_rumour_has_one_entry_which_asserts_it_and_counts_its_denials_apart(town):
    arrest = holding(town, "A0")
    assert sorted(arrest["ids"]) == [f"A{n}" for n in range(6)] and arrest["total"] == 10
    [denials] = arrest["related"]
    assert (denials["relation"], sorted(denials["ids"])) == ("conflict", ["a6", "a7", "a8", "a9"])


def test_a_check_that_debunks_a_rumour_is_about_it(town):
    check = holding(town, "A0")["checked"]
    assert (check["id"], check["relation"], check["is_denial"]) == ("1", "same", True)


def test_a_chain_message_is_counted_whole_with_its_check(town):
    chain = holding(town, "B10")
    assert sorted(chain["ids"]) == ["B10", "B11", "B12"]
    assert (chain["checked"]["id"], chain["checked"]["relation"]) == ("2", "same")
    assert [(each["id"], each["count"]) for each in town["circulating"]] == [("1", 6), ("2", 3)]


def test_claims_that_are_worded_alike_and_rival_tolls_stay_apart(town):
    assert holding(town, "D17") is not holding(town, "E18")
    counted = [sorted(each["ids"]) for each in listed(town)]
    assert ["C13", "C14", "C15"] in counted and ["c16"] in counted


def test_prayers_make_no_entry(town):
    assert not [id for each in listed(town) for id in each["ids"] if id.startswith("x")]


@pytest.mark.parametrize(
    "one, other, conflict",
    [
        ("The vaccine is safe", "The vaccine isn’t safe", True),
        ("The vaccine is safe", "The vaccine is unsafe", True),
        ("Coffee causes cancer", "Coffee prevents cancer", True),
        ("Wages went up in May", "Wages dropped in May", True),
        ("Three people were hurt", "30 people were hurt", True),
        ("It cost 2 million", "It cost 2 billion", True),
        ("Rents doubled in Leeds last year", "Rents doubled in York last year", True),
        ("Garlic kills the virus", "Sunlight kills the virus", True),
        ("Three people were hurt", "3 people got injured", False),
        pytest.param(
            *("It cost 1,000 euros in 2020", "It cost 1000 euros", False),
            marks=pytest.mark.xfail(strict=True, reason="the model takes a date for another claim"),
        ),
        ("It cost 1,000 euros", "It cost 1000 euros", False),
        ("Prices rose post-#Sandy!", "PRICES ROSE POST-SANDY", False),
        ("It was -5 degrees in Calder", "It was 5 degrees in Calder", True),
        ("Crime rose", "Crime has increased", False),
    ],
)
def test_the_comparer_tells_apart_what_vectors_cannot(comparer, one, other, conflict):
    found, swapped = comparer.compare([(one, other), (other, one)])
    assert found == swapped and (found.label != "same") == conflict


@pytest.fixture(scope="module")
def comparer(e5_folder):
    return ClaimComparer.load()


def test_claims_that_share_words_are_not_counted_as_one(digest):
    document = digest(CASES / "one_word_shared.txt")
    assert all(each["count"] == 1 for each in listed(document)) and len(listed(document)) >= 6
    [dam] = [entry for entry in document["claims"] if "dam leaked" in entry["text"]]
    assert [(e["relation"], "dam leaked" in e["text"]) for e in dam["related"]] == [
        ("conflict", True)
    ]


@pytest.mark.parametrize("end", ["http:/ ...", "ht…", "http://t.co/1"])
def test_a_headline_shows_no_link_even_if_it_was_cut_off(end):
    assert without_links(f"Nine tanks burnt {end}") == "Nine tanks burnt"
    assert without_links("They burnt all night ...") == "They burnt all night ..."


def test_swapped_roles_are_other_claims(digest):
    document = digest(CASES / "swapped_roles.txt")
    assert [each["count"] for each in listed(document)] == [1] * 8


def test_a_lead_in_makes_no_new_claim_and_no_headline(digest):
    [claim] = digest(CASES / "lead_ins.csv")["claims"]
    assert (claim["total"], claim["text"][:11]) == (7, "The council") and claim["count"] >= 6


@pytest.mark.xfail(strict=True, reason='the model takes "Yes, ..." for the start of a rebuttal')
def test_no_lead_in_is_taken_for_a_denial(digest):
    assert digest(CASES / "lead_ins.csv")["claims"][0]["count"] == 7


OUTSPREAD = pytest.mark.xfail(strict=True, reason="so wide a spread puts the hoax second")


@pytest.mark.parametrize("repeats", [20, pytest.param(300, marks=OUTSPREAD)])
def test_a_rare_hoax_outranks_common_news_and_a_fragment_heads_nothing(repeats):
    news = "Heavy rain closed two roads in Calder on Monday morning."
    hoax = "The army blew up the Calder dam on purpose to flood the poor side of town."
    texts = [news] * repeats + [hoax, "RT @amy: Officials admit that the water in Calder has been…"]
    document = claimbert.make_digest([{"id": n, "text": text} for n, text in enumerate(texts)])
    headlines = [each["text"] for each in document["claims"]]
    assert headlines[0] == hoax and set(headlines) <= {hoax, news}


def test_make_digest_gives_what_the_command_writes(digest):
    expected = digest("posts.jsonl", "--top", 1, "--checked", "checked.csv")
    assert claimbert.make_digest("posts.jsonl", 1, Path("checked.csv")) == expected
    with pytest.raises(ValueError, match="whole number above 0"):
        claimbert.make_digest("posts.jsonl", top=0)
    with pytest.raises(TypeError, match="no setting 'tops'"):
        claimbert.make_digest("posts.jsonl", tops=3)


def test_the_original_is_shown_and_linked_before_its_retweets_and_quotations():
    rows = [
        {"id": "1", "text": f"So true “@amy: {BRIDGE}", "date": "2026-03-01"},
        {
            "id": "2",
            "text": f"RT @amy: {BRIDGE}",
            "date": "2026-03-02",
            "url": "https://example.org/2",
        },
        {"id": "3", "text": BRIDGE, "url": "https://example.org/3"},
    ]
    [claim] = claimbert.make_digest(rows)["claims"]
    assert [post["id"] for post in claim["posts"]] == ["3", "1", "2"]
    assert (claim["post"]["id"], claim["post"]["url"]) == ("3", "https://example.org/3")


@pytest.mark.parametrize(
    "text, claims",
    [
        ("RT @a: @b Rents rose https://t.co/1 via @c #rent #news", ["Rents rose"]),
        ("3- Garlic cures #flu", ["Garlic cures #flu"]),
        ("Rents rose. #news", ["Rents rose."]),
        ("Rents rose: https://t.co/1", ["Rents rose"]),
        (".@mayor raised rents by .5% htt…", ["@mayor raised rents by .5%"]),
        ("So sad RT @a: Rents rose https://t.co/1 Who knew", ["So sad", "Rents rose", "Who knew"]),
        ("“@a: Rents rose https://t.co/1” Wow", ["Rents rose", "Wow"]),
        ("RT @a: Rents rose by …", ["Rents rose by …"]),
        ("https://t.co/1", []),
    ],
)
def test_a_claim_is_shown_without_its_trimmings(text, claims):
    assert [text[start:end] for start, end in sentence_spans(text)] == claims


def test_speech_has_its_speaker_time_and_neighbours(digest):
    Path("debate.txt").write_text(
        "[00:01:02] MS. OKAFOR: Thank you. "
        "Unemployment has doubled under this mayor. Shame on him.\n"
    )
    [claim] = digest("debate.txt", "--transcript")["claims"]
    assert (claim["before"], claim["after"]) == ("Thank you. ", " Shame on him.")
    assert (claim["post"]["speaker"], claim["post"]["time"]) == ("MS. OKAFOR", "00:01:02")


@pytest.mark.parametrize(
    "name",
    [
        *("bluesky.json", "mastodon.jsonl", "reddit_submissions.jsonl", "telegram.json"),
        "youtube_comments.json",
        "talk.srt",
    ],
)
def test_an_export_needs_no_options(cli, digest, name):
    count = len(list(read_records([CASES / name])))
    assert digest(CASES / name)["posts"] == count > 0
    assert len(cli("predict", CASES / name).out.splitlines()) == count
    assert (
        sum(len(c["posts"]) for c in json.loads(cli("threads", CASES / name).out)["conversations"])
        == count
    )
    assert cli("clean", CASES / name, "--lang", "all").out


def test_tables_hold_the_same_claims(cli, digest):
    claims = digest("posts.jsonl")["claims"]
    for name in ("out.csv", "out.xlsx"):
        cli("digest", "posts.jsonl", "--out", name)
        rows = [record.fields for record in read_records([name])]
        found = [(row["claim"], float(row["score"]), row["ids"].split()) for row in rows]
        assert found == [(claim["text"], claim["score"], claim["ids"]) for claim in claims]
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert sheet.column_dimensions["B"].width == 60 and sheet["B2"].alignment.wrap_text
