"""`digest --db`. Most tests use stand-ins for the models, whose answers are plain to see."""

import json
import sqlite3
from datetime import date
from pathlib import Path

import pytest

import claimbert
from claimbert.memory.listing import View, listing
from claimbert.memory.store import opened
from data.errors import InputError
from data.starter import FOLDER
from tests import serving, toy

BRIDGE = "The new harbour bridge cost the city 84 million pounds."
LEAD = "Tests found lead in tap water at 3 primary schools."
RENTS = "Rents near a station have doubled within 5 years."
FERRY = "Our old ferry will be sold for 2 million euros next spring."


@pytest.fixture(autouse=True)
def folder(e5_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def add(monkeypatch):
    def run(*files, **options):
        names = [f"{number}.csv" for number, _ in enumerate(files)]
        for name, content in zip(names, files, strict=True):
            Path(name).write_text(content, encoding="utf-8")
        return claimbert.make_digest(names or None, db="story.db", **options)

    with serving.stand_ins(monkeypatch):
        yield run


def day(number, *texts):
    return "text,date\n" + "".join(
        f"{t},2026-03-0{number} 10:{n:02}\n" for n, t in enumerate(texts)
    )


def listed(**view):
    with opened(Path("story.db")) as store:
        return listing(store, View(**view))["claims"]


def mark(text, how, note=None):
    [key] = [each["key"] for each in listed(mark="any", top=999) if each["text"] == text]
    with opened(Path("story.db")) as store:
        store.run("mark", how, note, key)


def of(claims, name):
    return {each["text"]: each[name] for each in claims}


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_new_and_growing_claims_lead_whichever_day_is_added_first(add, order):
    days = day(1, BRIDGE, BRIDGE, FERRY, LEAD), day(2, BRIDGE, LEAD, LEAD, RENTS)
    keys = of(add(days[order[0]])["claims"], "key")
    claims = add(days[order[1]])["claims"]
    assert of(claims, "status") == {RENTS: "new", LEAD: "growing", BRIDGE: "seen", FERRY: "seen"}
    assert [each["status"] for each in claims][2:] == ["seen", "seen"]
    assert keys.items() <= of(claims, "key").items()
    assert of(claims, "timeline")[LEAD] == {"2026-03-01 10": 1, "2026-03-02 10": 2}
    assert of(listed(day=date(2026, 3, 1)), "status") == dict.fromkeys([BRIDGE, FERRY, LEAD], "new")
    assert listed(day="all")[0]["text"] == BRIDGE


def test_undated_posts_go_by_when_they_were_added_and_a_paste_begins_no_period(add):
    add(f"text\n{BRIDGE}\n{LEAD}\n")
    add(f"text\n{RENTS}\n{LEAD}\nHello there\n{LEAD}\n")
    Path("pasted text.txt").write_text(FERRY)
    claims = claimbert.make_digest("pasted text.txt", db="story.db")["claims"]
    assert of(claims, "status") == {RENTS: "new", FERRY: "new", LEAD: "growing", BRIDGE: "seen"}


def test_two_exports_of_one_day_are_one_period(add):
    add(day(1, BRIDGE))
    add(day(2, LEAD))
    claims = add(day(2, "Hello there", RENTS))["claims"]
    assert of(claims, "status") == {LEAD: "new", RENTS: "new", BRIDGE: "seen"}


A, B, C = BRIDGE, LEAD, RENTS
LONG = 10**18


@pytest.mark.parametrize(
    "first, second, posts",
    [
        (f"id,text\n{LONG},{A}\n{LONG + 1},{B}", f"id,text\n{LONG + 1},{B}\n{LONG + 2},{B}", 3),
        (f"id,text\n1,{A}\n2,{B}", f"id,text\n1,{A}\n2,{C}", 4),  # only the rows' numbers
        (f"id,text\n1,{A}\n2,{B}\n3,{C}", f"id,text\n1,{B}\n2,{C}\n3,{A}", 4),
        (f"id,text\n1,{A}\n2,{B}", f"id,text\n2,{B}\n3,{C}", 3),
        (f"id,text,date\n7,{A},2026-03-01", f"id,text,date\n7,{A},2026-03-02", 2),
        (f"id,text,url\n1,{A},http://e.org/8", f"id,text,url\n1,{B},\n2,{A},http://e.org/8", 2),
        (f"text\n{A}\n{A}\n{A}", f"text\n{A}\n{A}", 5),
        (f"text\n{A}\n{B}\n{C}", f"text\n{B}\n{C}\n{C}", 4),
        (day(1, A, A), day(1, A, A, A), 3),
        (f"text,date,author\n{A},2026-03-01,amy", f"text,date,author\n{A},2026-03-01,bo", 2),
    ],
)
def test_each_post_counts_once_and_none_is_lost(add, first, second, posts):
    add(first)
    found = add(second)
    assert found["posts"] == sum(each["count"] for each in found["claims"]) == posts
    before = Path("story.db").read_bytes()
    assert add(second, first) == add() == found
    assert Path("story.db").read_bytes() == before


def test_reposts_count_once_across_days_and_take_the_later_figure(add):
    add(f"id,text,reposts\n70,{A},5")
    assert add(f"id,text,reposts\n70,{A},40")["claims"][0]["reposts"] == 40
    [claim] = add(f"id,text,reposts\n90,RT @amy: {A},40")["claims"]
    assert (claim["count"], claim["reposts"], claim["post"]["id"]) == (2, 40, "70")


def test_only_what_is_new_is_scored_and_a_listing_runs_no_model(add, monkeypatch):
    add(day(1, A, B))
    scored, score = [], serving.Figures.score
    monkeypatch.setattr(serving.Figures, "score", lambda _, i: scored.extend(i) or score(_, i))
    add(day(1, A, B), day(2, A, C))
    assert scored == [(C, None)]
    monkeypatch.setattr("claimbert.memory.adding.Models", None)
    assert len(add()["claims"]) == 3


def test_the_file_holds_no_authors_or_senders(add):
    chat = Path("WhatsApp Chat with Orla Quayle.txt")
    chat.write_text(f"25/03/2026, 10:00 - Orla Quayle: {A}\n25/03/2026, 10:01 - Tam Ferris: {B}\n")
    claimbert.make_digest(chat, db="story.db")
    assert add(f"text,author,channel,email\n{C},amy_private,secret_room,a@b.example")["posts"] == 3
    content = Path("story.db").read_bytes().lower()
    assert b"harbour bridge" in content
    for name in (b"quayle", b"ferris", b"amy_private", b"secret_room", b"b.example"):
        assert name not in content


def test_a_dismissed_claim_stays_out_however_reworded_but_its_denial_does_not(add):
    add(day(1, BRIDGE, LEAD))
    mark(BRIDGE, "dismiss")
    same, loose = BRIDGE.replace("pounds", "pounds too"), BRIDGE.replace("harbour", "big toll")
    denial = BRIDGE.replace("cost", "did not cost")
    claims = add(day(2, same, loose, denial))["claims"]
    assert list(of(claims, "key")) == [denial, LEAD]
    assert of(claims[0]["related"], "relation")[BRIDGE] == "conflict"
    [dismissed] = listed(mark="dismiss")
    assert dismissed["count"] == 2 and loose in of(dismissed["related"], "key")
    assert loose in of(listed(mark="any", q="TOLL bridge"), "key")


def test_a_loose_rewording_of_an_old_claim_is_not_new(add):
    add(day(1, BRIDGE, BRIDGE))
    add(day(2, loose := BRIDGE.replace("harbour", "big toll"), LEAD))
    assert of(listed(mark="any"), "status") == {LEAD: "new", loose: "seen", BRIDGE: "seen"}


def test_marks_move_like_claims_up_and_remove_none(add):
    def claims(subject, first):
        return [f"{subject} w{n} x{n} y{n} z{n} 1." for n in range(first, first + 12)]

    add(day(1, *claims("Flu jab", 10), *claims("Parliament elections", 30)))
    for text in claims("Flu jab", 10)[:4]:
        mark(text, "keep")
    add(day(2, *claims("Flu jab", 50), *claims("Parliament elections", 70)))
    plain, liked = (listed(top=48, taste=taste) for taste in (False, True))
    shares = [sum("Flu" in each["text"] for each in found[:12]) for found in (plain, liked)]
    assert shares[0] == 0 and shares[1] >= 10
    assert of(plain, "key") == of(liked, "key")
    assert liked[0]["moved"] > 0 and not any(each["moved"] for each in plain)


def test_what_is_not_our_database_is_refused_untouched(add, cli):
    add(day(1, A))
    with sqlite3.connect("story.db") as ours, sqlite3.connect("theirs.db") as theirs:
        assert ours.execute("PRAGMA user_version").fetchone() == (1,)
        ours.execute("PRAGMA user_version = 2")
        theirs.execute("CREATE TABLE posts (text)")
    ours.close()
    for name, cause in {"story.db": "a later", "theirs.db": "another", "0.csv": "can't be"}.items():
        before = Path(name).read_bytes()
        assert cause in cli("digest", "0.csv", "--db", name, status=2).err
        assert Path(name).read_bytes() == before
    assert "no such database" in cli("digest", "--db", "typo.db", status=2).err
    with pytest.raises(InputError):
        claimbert.make_digest([{"nothing": 1}], db="typo.db")
    assert not Path("typo.db").exists()


def test_a_first_day_is_the_plain_digest_and_another_model_must_rescore(cli, claim_model):
    posts = toy.read_jsonl((FOLDER / "town.jsonl").read_text(encoding="utf-8"))
    plain, first = (claimbert.make_digest(posts, db=db)["claims"] for db in (None, "story.db"))
    for name in ("ids", "reposts", "score", "wordings", "post"):
        assert list(of(first, name).items()) == list(of(plain, name).items())
    assert [set(of(each["related"], "count").items()) for each in first] == [
        set(of(each["related"], "count").items()) for each in plain
    ]

    mark(first[0]["text"], "keep", "ask the harbour master")
    other = ("digest", "--db", "story.db", "--model", claim_model)
    assert "--rescore" in cli(*other, status=2).err
    cli(*other, "--rescore")
    [kept] = listed(mark="keep")
    assert (kept["key"], kept["note"]) == (first[0]["key"], "ask the harbour master")
    assert kept["score"] != first[0]["score"] and kept["ids"] == first[0]["ids"]
    toy.write_jsonl(Path("more.jsonl"), toy.posts(3))
    assert json.loads(cli("digest", "more.jsonl", "--db", "story.db").out)["posts"] == 38
    assert "--rescore" in cli("digest", "--db", "story.db", "--model", "ready", status=2).err
