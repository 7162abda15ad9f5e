"""`digest --db`. Most tests use stand-ins for the models, whose answers are plain to see."""

import json
import re
import sqlite3
from datetime import date
from pathlib import Path

import pytest

import claimbert
from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.store import marks
from claimbert.analyst.store.facts import StoredPosts
from claimbert.analyst.store.listing import listing
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.views import View
from data.errors import InputError
from data.starter import FOLDER
from tests import stand_ins, toy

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
        return claimbert.make_digest(names or None, **{"db": "story.db", **options})

    stand_ins.use(monkeypatch)
    return run


def day(number, *texts):
    return "text,date\n" + "".join(
        f"{t},2026-03-0{number} 10:{n:02}\n" for n, t in enumerate(texts)
    )


def listed(**view):
    with opened(Path("story.db")) as store:
        return listing(store, View(**view))["claims"]


def mark(text, how, note=""):
    [key] = [each["key"] for each in listed(mark="any", top=999) if each["text"] == text]
    with opened(Path("story.db")) as store:
        marks.change(store, key, mark=how, note=note)


def of(claims, name):
    return {each["text"]: each[name] for each in claims}


def test_new_and_growing_claims_lead(add):
    keys = of(add(day(1, BRIDGE, BRIDGE, FERRY, LEAD))["claims"], "key")
    claims = add(day(2, BRIDGE, LEAD, LEAD, RENTS))["claims"]
    assert of(claims, "status") == {RENTS: "new", LEAD: "growing", BRIDGE: "seen", FERRY: "seen"}
    assert [each["status"] for each in claims][2:] == ["seen", "seen"]
    assert keys.items() <= of(claims, "key").items()
    assert of(claims, "timeline")[LEAD] == {"2026-03-01 10": 1, "2026-03-02 10": 2}
    assert of(listed(day=date(2026, 3, 1)), "status") == dict.fromkeys([BRIDGE, FERRY, LEAD], "new")
    assert [each["text"] for each in listed(day="all")][:2] == [BRIDGE, LEAD]


@pytest.mark.parametrize(
    "later",
    [
        day(1, RENTS),
        f"text\n{RENTS}\n",
        f"text,date\n{RENTS},2026-03-02 22:00\nHi,2026-03-03 00:01",
    ],
    ids=["older", "undated", "past midnight"],
)
def test_new_is_what_the_latest_addition_brought(add, later):
    add(day(2, BRIDGE))
    assert of(add(later)["claims"], "status") == {RENTS: "new", BRIDGE: "seen"}


def test_growing_is_more_posts_than_in_the_period_before(add):
    add(day(1, BRIDGE, LEAD, LEAD, RENTS, "Hello there") + f"{FERRY},2026-02-20 10:00\n")
    claims = add(day(2, BRIDGE, BRIDGE, BRIDGE, LEAD, LEAD, FERRY))["claims"]
    assert [each["text"] for each in claims if each["status"] == "growing"] == [BRIDGE]
    assert claims[0]["growth"] == {"hours": 24, "now": 3, "before": 1, "is_growing": True}


@pytest.mark.parametrize("db", [None, "story.db"])
def test_sorting(add, db):
    long = f"{RENTS} {'Tenants told of rises far beyond their wages. ' * 5}".strip()
    files = day(1, LEAD, LEAD, LEAD, long, long), day(2, FERRY, FERRY, LEAD, long)
    sorts = ("score", "spread", "growth")
    firsts = [add(*files, db=db, sort=sort, top=1)["claims"][0]["text"] for sort in sorts]
    assert firsts == [long, LEAD, FERRY]


def test_an_addition_is_removed_from_the_command_line(add, cli):
    add(day(1, BRIDGE))
    assert [each["id"] for each in add(day(2, LEAD))["additions"]] == [1, 2]
    assert "it has 1 (0.csv), 2" in cli("digest", "--db", "story.db", "--remove", 9, status=2).err
    left = json.loads(cli("digest", "--db", "story.db", "--remove", 1).out)
    assert (left["posts"], list(of(left["claims"], "key"))) == (1, [LEAD])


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
    assert add(first, second, db=None)["posts"] == posts
    assert found["posts"] == sum(each["count"] for each in found["claims"]) == posts
    before = Path("story.db").read_bytes()
    assert add(second) == add() == found
    assert Path("story.db").read_bytes() == before
    assert add(second, first)["claims"] == found["claims"]


def test_reposts_count_once_across_days_and_take_the_later_figure(add):
    add(f"id,text,reposts\n70,{A},5")
    assert add(f"id,text,reposts\n70,{A},40")["claims"][0]["reposts"] == 40
    [claim] = add(f"id,text,reposts\n90,RT @amy: {A},40")["claims"]
    assert (claim["count"], claim["reposts"], claim["post"]["id"]) == (2, 40, "70")


def test_only_what_is_new_is_scored_and_a_listing_runs_no_model(add, monkeypatch):
    add(day(1, A, B))
    scored = []
    monkeypatch.setattr(Models, "read", lambda _, t: scored.extend(t) or stand_ins.read(_, t))
    add(day(1, A, B), day(2, A, C))
    assert scored == [C]
    monkeypatch.setattr("claimbert.analyst.store.updating.editing", None)
    assert len(add()["claims"]) == 3


def test_the_file_holds_no_authors_or_senders(add):
    chat = Path("Orla Quayle.txt")
    chat.write_text(f"25/03/2026, 10:00 - Orla Quayle: {A}\n25/03/2026, 10:01 - Tam Ferris: {B}\n")
    claimbert.make_digest(chat, db="story.db")
    Path("secret_folder").mkdir()
    Path("secret_folder/memo.txt").write_text(FERRY)
    for db in ("story.db", None):
        memo = claimbert.make_digest(
            Path("secret_folder/memo.txt").resolve(), db=db, whole_files=True
        )
        assert "secret_folder" not in json.dumps(memo) and "memo.txt" in memo["files"]
    assert add(f"text,author,channel,email\n{C},amy_private,secret_room,a@b.example")["posts"] == 4
    content = Path("story.db").read_bytes().lower()
    assert b"harbour bridge" in content
    for name in (b"quayle", b"ferris", b"amy_private", b"secret_", b"b.example"):
        assert name not in content


def test_a_dismissed_rumour_takes_the_posts_that_join_it_and_nothing_else(add):
    add(day(1, BRIDGE, LEAD))
    mark(BRIDGE, "dismiss")
    loose, denial = BRIDGE.replace("harbour", "big toll"), BRIDGE.replace("cost", "did not cost")
    claims = add(day(2, loose, denial, RENTS))["claims"]
    assert list(of(claims, "key")) == [RENTS, LEAD]
    [dismissed] = listed(mark="dismiss")
    assert (dismissed["count"], dismissed["total"]) == (2, 3)
    assert listed(mark="any", q="TOLL bridge") == [dismissed]


def test_a_loose_rewording_of_an_old_claim_is_not_new(add):
    add(day(1, BRIDGE, BRIDGE))
    add(day(2, BRIDGE.replace("harbour", "big toll"), LEAD))
    assert of(listed(mark="any"), "status") == {LEAD: "new", BRIDGE: "seen"}


# These two are too far apart to be one rumour, until posts that lie between them arrive.
SHARED = "The new harbour bridge cost 84 million"
ONE, OTHER = f"{SHARED} says some auditor.", f"{SHARED} in borrowed cash."
BETWEEN = [f"{SHARED} says some in borrowed.", f"{SHARED} auditor cash.", f"{SHARED}."]


@pytest.mark.parametrize(
    "one, other, merges",
    [
        ((None,), (None,), True),
        ((None,), ("keep", "ask Bo"), True),
        (("keep",), ("keep",), True),
        (("keep",), ("follow",), False),
        (("keep", "ask Al"), ("keep", "ask Bo"), False),
        ((None,), ("dismiss",), False),
    ],
)
def test_rumours_merge_unless_marked_differently_and_every_key_still_leads(add, one, other, merges):
    keys = of(add(day(1, ONE, OTHER))["claims"], "key")
    mark(ONE, *one)
    mark(OTHER, *other)
    add(day(2, *BETWEEN))
    for _ in ("added", "scored again"):
        [first], [second] = (listed(mark="any", key=keys[text]) for text in (ONE, OTHER))
        assert (first == second) == merges
        assert (second["mark"], second["note"]) == (*other, "")[:2]
        assert sum(each["total"] for each in listed(mark="any")) == 5
        add(rescore=True)


def test_a_mark_that_is_made_during_an_addition_stops_a_merger(add, monkeypatch):
    add(day(1, ONE, OTHER))

    def dismiss_meanwhile(_, pairs):
        mark(OTHER, "dismiss")
        return [False] * len(pairs)

    with monkeypatch.context() as patch:
        patch.setattr(Models, "conflicts", lambda *a: patch.undo() or dismiss_meanwhile(*a))
        add(day(2, *BETWEEN))
    assert [len(listed(mark=each)) for each in ("open", "dismiss")] == [1, 1]


def test_an_addition_that_is_stopped_changes_nothing_and_can_be_run_again(add, monkeypatch):
    add(f"id,text,reposts\n70,{A},5")
    later, update = f"id,text,reposts\n70,{A},40\n80,{B},1", StoredPosts.update
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(StoredPosts, "update", lambda *arguments: update(*arguments) or 1 / 0)
        add(later)
    assert of(listed(), "reposts") == {A: 5}
    assert of(add(later)["claims"], "reposts") == {A: 40, B: 1}


def test_a_second_list_of_checks_with_the_same_name_adds_to_the_first(add):
    add(day(1, A, B))
    for rows in (f"{A},False", f"{B},True", f"{A},Half true", f"{A},False", f"{A},Half true"):
        Path("checks.csv").write_text(f"claim,verdict\n{rows}\n")
        document = add(checked="checks.csv")
    assert of(document["circulating"], "verdict") == {A: "Half true", B: "True"}
    assert [each["checked"]["text"] for each in document["claims"]] == [A, B]


def test_a_note_on_a_key_that_has_merged_does_not_erase_the_others(add):
    keys = of(add(day(1, ONE, OTHER))["claims"], "key")
    mark(OTHER, "keep", "ask Bo")
    add(day(2, *BETWEEN))
    with opened(Path("story.db")) as store:
        marks.change(store, keys[ONE], note="ask Al")
    assert [each["note"] for each in listed()] == ["ask Bo\nask Al"]


def test_a_rumour_that_was_shown_never_leaves_the_list_by_itself(add, monkeypatch):
    add(day(1, A))
    monkeypatch.setattr(Settings, "least_worth", 0.99)
    assert list(of(add(day(2, A, B))["claims"], "count").items()) == [(A, 2)]


def test_a_view_of_kept_rumours_tells_nothing_of_the_others(add):
    add(day(1, A, B, C), checked=[{"claim": text} for text in (A, B, C)])
    mark(A, "keep")
    mark(B, "dismiss")
    with opened(Path("story.db")) as store:
        kept, unread = (listing(store, View(1, mark=each)) for each in ("keep", "open"))
    assert B not in str(kept) and C not in str(kept)
    assert set(of(unread["circulating"], "count")) == {A, C}


def test_a_forwarded_message_is_one_rumour_though_its_copies_come_apart(add):
    message = f"{A} {'Please pass this on to all. ' * 15}{B}"
    add(day(1, message))
    assert [each["total"] for each in add(day(2, message))["claims"]] == [2]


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
        assert ours.execute("PRAGMA user_version").fetchone() == (2,)
        ours.execute("PRAGMA user_version = 3")
        theirs.execute("CREATE TABLE posts (text)")
    ours.close()
    add(day(1, A), db="sound.db")
    sound = Path("sound.db").read_bytes()
    for name, content in {
        "byte": b"x",
        "half": sound[: len(sound) // 2],
        "cut": sound[:-9],
    }.items():
        Path(name).write_bytes(content)
    causes = {"story.db": "a later", "theirs.db": "another"}
    for name, cause in (
        causes | dict.fromkeys(["0.csv", "byte", "half", "cut"], "can't be")
    ).items():
        before = Path(name).read_bytes()
        assert cause in cli("digest", "0.csv", "--db", name, status=2).err
        assert Path(name).read_bytes() == before
    assert (
        "is the database"
        in cli("digest", "0.csv", "--db", "x.json", "--out", "x.json", status=2).err
    )
    assert not Path("x.json").exists()
    assert "no such database" in cli("digest", "--db", "typo.db", status=2).err
    with pytest.raises(InputError):
        claimbert.make_digest([{"nothing": 1}], db="typo.db")
    assert not Path("typo.db").exists()


def without_numbers(entry):
    """Only a database numbers its posts."""
    return json.loads(re.sub(r'"number": \d+, ', "", json.dumps(entry)))


def test_a_first_day_is_the_plain_digest_and_another_model_rebuilds_it(cli, claim_model):
    posts = toy.read_jsonl((FOLDER / "town.jsonl").read_text(encoding="utf-8"))
    plain, first = (claimbert.make_digest(posts, db=db)["claims"] for db in (None, "story.db"))
    for ours, stored in zip(plain, first, strict=True):
        assert without_numbers(ours).items() <= without_numbers(stored).items()

    mark(first[0]["text"], "keep", "ask the harbour master")
    assert "again" in cli("digest", "--db", "story.db", "--model", claim_model).err
    [kept] = listed(mark="keep")
    assert (kept["key"], kept["note"]) == (first[0]["key"], "ask the harbour master")
    assert kept["score"] != first[0]["score"] and kept["total"] == first[0]["total"]
    toy.write_jsonl(Path("more.jsonl"), toy.posts(3))
    said = cli("digest", "more.jsonl", "--db", "story.db")
    assert json.loads(said.out)["posts"] == 38 and "again" not in said.err
