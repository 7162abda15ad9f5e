"""Skimming a large file, on the starter posts, with the budgets cut down to suit them."""

import itertools
import json
from pathlib import Path

import pytest

from claimbert import make_digest
from claimbert.analyst.digest import pipeline
from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.settings import Settings
from data import read_records
from data.starter import FOLDER
from tests import toy

TOWN = [{"id": f"t{row.id}", "text": row.text} for row in read_records([FOLDER / "town.jsonl"])]
STARTER = [row for row in read_records([FOLDER / "posts.jsonl"]) if row.label == "no_claim"]
CHATTER = [{"id": f"c{n}", "text": row.text} for n, row in enumerate(STARTER[:200])]
SPAM = "Leaked files prove that the mayor sold 40% of the city's water to a foreign bank"


@pytest.fixture(autouse=True)
def read(e5_folder, tmp_path, monkeypatch):
    """The texts that have been read closely."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Settings, "most_read_whole", 0)
    monkeypatch.setattr(Settings, "first_reading", 30)
    seen, real = [], Models.read
    monkeypatch.setattr(Models, "read", lambda self, texts: seen.extend(texts) or real(self, texts))
    return seen


def listed(posts, **options):
    found = make_digest(posts, precision="fp32", **options)["claims"]
    return {entry["text"]: sorted(entry["ids"]) for entry in found}


def test_it_lists_what_exhaustive_does_and_reads_far_less(read):
    expected, count = listed(TOWN + CHATTER, top=3, exhaustive=True), len(read)
    assert listed(TOWN + CHATTER, top=3) == expected
    assert len(read) - count < count / 3


def test_one_misread_wording_does_not_set_a_rumour_against_its_check():
    bridge = make_digest(TOWN, checked=FOLDER / "town_checks.jsonl", precision="fp32")["claims"][0]
    assert "bridge" in bridge["checked"]["text"] and bridge["checked"]["relation"] == "same"


def comparable(value):
    """A database also has keys and numbers, and dates an undated post by its addition."""
    if isinstance(value, dict):
        names = value.keys() - {"keys", "number", "timeline", "growth"}
        return {name: comparable(value[name]) for name in names}
    return list(map(comparable, value)) if isinstance(value, list) else value


def test_a_database_gives_the_same_entries(read):
    options = {"top": 8, "checked": FOLDER / "town_checks.jsonl", "precision": "fp32"}
    plain, stored = (make_digest(TOWN + CHATTER, db=db, **options) for db in (None, "story.db"))
    assert comparable(plain["circulating"]) == comparable(stored["circulating"]) != []
    for ours, theirs in zip(plain["claims"], stored["claims"], strict=True):
        assert comparable(ours) == comparable({name: theirs[name] for name in ours})


WORDS = ["wow", "share", "folks", "look", "please", "friends", "sad", "really"]
TAILS = set(map(" ".join, itertools.permutations(WORDS, 3)))
CAMPAIGN = [
    *({"id": tail, "text": f"{SPAM} {tail}"} for tail in sorted(TAILS)),
    {"id": "denial", "text": SPAM.replace("sold", "never sold")},
    {"id": "doubt", "text": f"It is false that {SPAM}"},
    {"id": "other", "text": "Rents rose by 60% last year."},
]


def test_a_campaign_is_counted_unread_and_hides_neither_a_denial_nor_another_claim(read):
    spam, other = make_digest(CAMPAIGN, precision="fp32")["claims"]
    [denials] = spam["related"]
    assert SPAM in spam["text"] and other["ids"] == ["other"]
    assert denials["relation"] == "conflict" and "doubt" in denials["ids"]
    assert {*spam["ids"], *denials["ids"]} == {*TAILS, "denial", "doubt"}
    assert spam["count"] > 0.97 * len(TAILS)
    assert len(read) < len(CAMPAIGN) / 5


@pytest.mark.xfail(strict=True, reason='the model takes the tail "look please really" for mockery')
def test_every_post_of_a_campaign_passes_it_on():
    spam, _ = make_digest(CAMPAIGN, precision="fp32")["claims"]
    assert set(spam["ids"]) == TAILS


@pytest.mark.parametrize("exhaustive", [True, False])
def test_a_campaign_hides_no_denial_that_differs_from_it_by_one_word(exhaustive):
    spam, _ = make_digest(CAMPAIGN, precision="fp32", exhaustive=exhaustive)["claims"]
    assert "denial" in spam["related"][0]["ids"]


def test_a_long_list_of_checks_is_skimmed_too(cli, read):
    checks = [{"claim": row["text"]} for row in CHATTER] + [{"claim": SPAM}]
    toy.write_jsonl(Path("checks.jsonl"), checks)
    text = "The mayor has sold off our water to a bank abroad, leak shows"
    [row] = toy.read_jsonl(cli("match", "--text", text, "--checked", "checks.jsonl").out)
    assert row["matches"][0]["text"] == SPAM and len(row["matches"]) == 5 and len(read) < 30


def test_posts_with_nothing_to_score_give_an_empty_digest():
    assert listed([{"text": "https://t.co/1"}, {"text": "ok"}]) == {}
    assert listed([{"text": "Good morning to you all!"}]) == {}


def test_nothing_is_skimmed_on_request_or_for_a_users_own_model(monkeypatch, claim_model, read):
    monkeypatch.delattr(Models, "skim")
    for options in ({"exhaustive": True}, {"model": claim_model}):
        read.clear()
        listed(CHATTER[:50], **options)
        assert len(read) > 45


@pytest.mark.parametrize("db", [(), ("--db", "story.db")])
def test_a_stopped_digest_reads_nothing_twice(cli, read, monkeypatch, db):
    command = ["digest", toy.write_jsonl(Path("posts.jsonl"), TOWN + CHATTER), "--top", 2]
    expected, first = json.loads(cli(*command).out)["claims"], read[:]
    read.clear()

    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "compare_versions", stop)
        cli(*command, *db, "--out", "out.json", status=130)
    assert "resuming" in cli(*command, *db, "--out", "out.json").err
    found = json.loads(Path("out.json").read_text())["claims"]
    assert [each["ids"] for each in found] == [each["ids"] for each in expected]
    assert read == first and not list(Path().glob("*.partial"))
