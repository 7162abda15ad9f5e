"""The cascade of a large digest, on the starter posts, with a shortlist cut down to suit them."""

import itertools
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from claimbert import make_digest
from claimbert.digest import building, cascade, grouping, screening
from claimbert.digest.campaigns import Campaigns
from claimbert.digest.grouping import Grouper
from claimbert.predicting import rows as predicting
from data import read_records
from data.starter import FOLDER
from tests import toy

TOWN = [{"id": row.id, "text": row.text} for row in read_records([FOLDER / "town.jsonl"])]
SPAM = "Leaked files prove that the mayor sold 40% of the city's water to a foreign bank"


@pytest.fixture(autouse=True)
def scored(e5_folder, tiny_folder, tmp_path, monkeypatch):
    """The sentences that `ready` has read."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(building, "CASCADE_FROM", 0)
    monkeypatch.setattr(cascade, "SHORTLIST", 14)
    monkeypatch.setattr(cascade, "SHORTLIST_PER_ENTRY", 0)
    monkeypatch.setattr(cascade, "SPARE_ENTRIES", 2)
    seen, real = [], predicting._results
    monkeypatch.setattr(predicting, "_results", lambda *a: seen.extend(a[1]) or real(*a))
    return seen


def listed(posts, **options):
    found = make_digest(posts, precision="fp32", **options)["claims"]
    return {entry["text"]: sorted(entry["ids"]) for entry in found}


def test_it_lists_what_exhaustive_does_and_reads_far_less(scored):
    expected, read = listed(TOWN, top=3, exhaustive=True), len(scored)
    assert listed(TOWN, top=3) == expected
    assert len(scored) - read < read / 2


def test_a_count_includes_the_posts_that_were_not_shortlisted(monkeypatch):
    leads = ["", "Wow, ", "Apparently ", "So ", "I hear that "]
    posts = [{"id": str(n), "text": f"{lead}{SPAM}."} for n, lead in enumerate(leads * 2)]
    monkeypatch.setattr(cascade, "SHORTLIST", 1)
    assert list(listed(posts).values()) == [list("0123456789")]
    monkeypatch.setattr(cascade, "MOST_ROUNDS", 1)
    assert [len(ids) for ids in listed(posts).values()] == [2]


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_campaign_is_read_once_and_hides_neither_a_denial_nor_another_claim(scored, exhaustive):
    words = ["wow", "share", "folks", "look", "please", "friends", "sad", "really"]
    tails = set(map(" ".join, itertools.permutations(words, 3)))
    others = {"denial": SPAM.replace("sold", "never sold"), "other": "Rents rose by 60% last year."}
    others |= {"doubt": f"It is false that {SPAM}"}
    posts = [{"id": tail, "text": f"{SPAM} {tail}"} for tail in sorted(tails)]
    posts += [{"id": name, "text": text} for name, text in others.items()]
    spam, other = make_digest(posts, precision="fp32", exhaustive=exhaustive)["claims"]
    assert spam["text"] == SPAM and set(spam["ids"]) == tails and other["ids"] == ["other"]
    assert sorted(id for each in spam["related"] for id in each["ids"]) == ["denial", "doubt"]
    assert len(scored) == 4


def test_rival_endings_of_a_campaign_stay_apart():
    claims = [SPAM, SPAM.replace("bank", "army")]
    texts = [f"look{n} {claim} x{n}" for n in range(120) for claim in claims]
    campaigns = Campaigns([SimpleNamespace(text=text) for text in texts])
    assert [text[slice(*at)] for text in texts for at in campaigns.spans(text)] == claims * 120
    whole = SPAM.replace("bank", "bankrupt")
    assert list(campaigns.spans(whole)) == [(0, len(whole))]


def test_few_of_a_templates_variants_are_formed_into_claims(monkeypatch):
    formed, form = [], Grouper._form
    monkeypatch.setattr(Grouper, "_form", lambda *a: formed.append(a[1]) or form(*a))
    monkeypatch.setattr(grouping, "MOST_READ", 3)
    listed([{"text": SPAM.replace("40", str(n))} for n in range(40, 80)], exhaustive=True)
    assert 3 <= len(formed) < 20


def test_posts_with_no_sentence_to_score_give_an_empty_digest():
    assert listed([{"text": "https://t.co/1"}, {"text": "ok"}]) == {}


@pytest.mark.parametrize("options", [{"exhaustive": True}, {"model": "ready-open"}])
def test_it_is_skipped_on_request_and_for_another_model(monkeypatch, options):
    monkeypatch.delattr(building, "Screen")
    assert len(listed([{"text": SPAM}], **options)) == 1


def test_a_stopped_cascade_keeps_both_models_scores(cli, scored, monkeypatch):
    command = ["digest", toy.write_jsonl(Path("posts.jsonl"), TOWN[:60]), "--top", 2]
    expected, first = json.loads(cli(*command).out)["claims"], scored[:]
    scored.clear()

    def stop(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(cascade, "Grouper", stop)
        cli(*command, "--out", "out.json", status=130)
    monkeypatch.setattr(screening.Screen, "_merits", stop)
    assert "resuming" in cli(*command, "--out", "out.json").err
    assert json.loads(Path("out.json").read_text())["claims"] == expected
    assert scored == first and not Path("out.json.partial").exists()
