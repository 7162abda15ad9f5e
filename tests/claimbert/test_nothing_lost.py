"""Corrections, removals and later files, one after another, lose and leak nothing."""

import json
from pathlib import Path

import pytest

import claimbert
from claimbert.analyst.digest.models import Models
from claimbert.cli import main
from tests import stand_ins
from tests.claimbert.test_corrections import (
    BRIDGE,
    LEAD,
    TOLL,
    add,
    change_models,
    claim_with,
    groups,
    key_with,
)

# Two rumours, which grow into one once the wordings between them come.
FERRY = "The old ferry sank off pier 5 today"
NORTH, SOUTH = f"{FERRY} near north rocks", f"{FERRY} by south sands"
BETWEEN = {"x": FERRY, "y": f"{FERRY} north sands", "z": f"{FERRY} south rocks"}


def upload(app, name, content, path="/api/posts"):
    assert app.ended(app.upload(name, content, path))["state"] == "done"


def remove_post(app, id):
    app.done("DELETE", f"posts/{claim_with(app, id)['posts'][0]['number']}")


def is_anywhere(app, word):
    return word.encode() in Path("story.db").read_bytes() + app.get("/api/digest.csv").content


def test_a_claim_that_has_merged_unseen_cannot_dismiss_a_kept_one(app):
    add(app, a=NORTH, b=SOUTH)
    kept, stale = key_with(app, "a"), key_with(app, "b")
    app.mark(kept, "keep", note="ask Al")
    add(app, "b.csv", **BETWEEN)
    answer = app.put(f"/api/claims/{stale}/mark", json={"mark": "dismiss"})
    assert f"merged into {kept}, which you keep" in answer.text
    app.put(f"/api/claims/{stale}/mark", json={"note": "ask Al and Bo"})
    assert [claim_with(app, "a")[name] for name in ("mark", "note")] == ["keep", "ask Al and Bo"]


@pytest.mark.parametrize("name", ["out.html", "out.csv"])
def test_a_page_or_table_has_notes_only_if_asked_and_no_dismissed_tip(app, name):
    add(app, a=BRIDGE)
    app.mark("c1", "keep", note="Ina told me")
    app.mark(app.done("POST", "claims", text="The mayor hid 4 million offshore"), "dismiss")
    main(["digest", "--db", "story.db", "--out", name])
    assert not any(word in Path(name).read_text("utf-8") for word in ("Ina told", "offshore"))
    main(["digest", "--db", "story.db", "--out", name, "--notes"])
    assert "Ina told me" in Path(name).read_text("utf-8")


@pytest.mark.parametrize("rows", [f"a,{BRIDGE},0\n", f"a,{BRIDGE},0\nb,{LEAD},0\n"])
def test_replacing_a_file_by_its_namesake_keeps_the_marks(app, rows):
    add(app, a=BRIDGE, b=LEAD)
    app.mark(key_with(app, "a"), "keep", note="ask Al")
    Path("a.csv").write_text(f"id,text,reposts\n{rows}")
    assert claimbert.make_digest("a.csv", db="story.db", remove=1)["posts"] == rows.count("\n")
    assert claim_with(app, "a")["note"] == "ask Al"


def test_a_file_added_again_is_a_new_addition_only_if_it_differs(app):
    for texts in [{"a": BRIDGE, "b": LEAD}] * 2 + [{"a": BRIDGE}] * 2:
        add(app, **texts)
    assert [each["posts"] for each in app.additions()] == [2, 1]


def test_a_redacted_transcript_keeps_nothing_of_the_whole_one(app):
    said = ["Good evening to you all.", BRIDGE, "My patient is Ann Lee.", LEAD, "Thank you all."]
    rows = [f"Mayor,00:0{minute}:00,{text}\n" for minute, text in enumerate(said)]
    upload(app, "whole.csv", "speaker,time,text\n" + "".join(rows))
    upload(app, "redacted.csv", "speaker,time,text\n" + "".join(rows[:2] + rows[3:]))
    assert is_anywhere(app, "Ann Lee")
    app.done("DELETE", "additions/1")
    assert not is_anywhere(app, "Ann Lee")


def test_a_shared_post_has_only_what_its_remaining_files_said(app):
    upload(app, "wrong.csv", f"id,text,link\na,{BRIDGE},https://intranet.example/1\n")
    dated = f"id,text,date\na,{BRIDGE},2026-03-01 10:00\n"
    files = [("file", ("x.csv", f"id,text\nb,{LEAD}\n")), ("file", ("y.csv", dated))]
    app.ended(app.post("/api/posts", files=files))
    app.done("DELETE", "additions/1")
    assert not is_anywhere(app, "intranet")
    claim = claim_with(app, "a")
    assert (claim["posts"][0]["source"], claim["timeline"]) == ("y.csv", {"2026-03-01 10": 1})


def test_undoing_a_split_loses_no_title_hides_no_note_and_repeats_no_wording(app):
    add(app, a=BRIDGE, b=BRIDGE)
    other = app.done("POST", "claims/c1/split", ids=["b"])
    app.put("/api/claims/c1/title", json={"title": "Harbour"})
    app.put(f"/api/claims/{other}/title", json={"title": "Toll"})
    app.mark("c1", "dismiss")
    app.done("DELETE", "corrections/1")
    [claim] = app.claims()["claims"]
    assert (claim["title"], claim["note"], claim["wordings"]) == ("Harbour", "Toll", [])
    assert claim["ids"] == ["a", "b"]


def test_a_merger_outlasts_the_removal_of_a_post(app, monkeypatch):
    add(app, a=BRIDGE, b=LEAD, c=LEAD, d=LEAD)
    bridge = app.done("POST", f"claims/{key_with(app, 'b')}/merge", into=key_with(app, "a"))
    app.done("POST", f"claims/{bridge}/split", ids=["b"])
    remove_post(app, "b")
    change_models(monkeypatch, 0.75)
    assert groups(app) == {bridge: "acd"}


def test_a_split_outlasts_the_removal_of_the_claim_between(app):
    add(app, a=BRIDGE, b=TOLL, c=BRIDGE.replace("new", "old"))
    between = app.done("POST", "claims/c1/split", ids=["b", "c"])
    app.done("POST", f"claims/{between}/split", ids=["c"])
    remove_post(app, "b")
    add(app, "b.csv", d=BRIDGE.replace("new", "fine"))
    assert key_with(app, "a") != key_with(app, "c")
    assert claim_with(app, "a")["correction"] is None  # there is nothing left to undo it into


def test_a_post_that_was_ruled_a_denial_stays_under_its_rumour(app, monkeypatch):
    add(app, a=BRIDGE, b=TOLL)
    app.done("POST", "claims/c1/denials", ids=["b"], denies=True)
    change_models(monkeypatch, 0.99)
    assert [each["ids"] for each in claim_with(app, "a")["related"]] == [["b"]]


def test_an_entry_far_down_stays_listed_when_weak_repeats_join_it(app, monkeypatch):
    def read(_, texts):
        scores = stand_ins.read(_, texts)
        scores.grades[["maybe" in text for text in texts]] *= 0.3
        return scores

    monkeypatch.setattr(Models, "read", read)
    better = {f"p{n}": " ".join(f"rumour{n}word{k}" for k in range(9)) for n in range(45)}
    add(app, a=BRIDGE, **better)
    add(app, "b.csv", **{id: f"{BRIDGE} maybe {id}" for id in "bcdef"})
    assert BRIDGE in json.dumps(app.claims(top=99))
    claimbert.make_digest(db="story.db", rescore=True)
    assert BRIDGE in json.dumps(app.claims(top=99))


def test_what_came_since_it_was_kept_outlasts_a_merger_and_its_undoing(app):
    add(app, a=BRIDGE, z=LEAD)
    app.mark(key_with(app, "a"), "keep")
    add(app, "b.csv", **dict.fromkeys("bcdefg", BRIDGE))
    app.done("POST", f"claims/{key_with(app, 'a')}/merge", into=key_with(app, "z"))
    assert claim_with(app, "a")["total_when_marked"] == 1
    app.done("DELETE", "corrections/1")
    assert claim_with(app, "a")["total_when_marked"] == 1


def test_two_dismissed_rumours_that_merge_have_not_grown_sharply(app):
    add(app, **dict.fromkeys("abcdefghij", NORTH), **dict.fromkeys("klmnopqrst", SOUTH))
    for id in "ak":
        app.mark(key_with(app, id), "dismiss")
    add(app, "b.csv", **BETWEEN)
    assert len(groups(app)) == 1 and app.claims()["dismissed_and_growing"] == 0


def test_an_edited_post_is_one_in_the_timeline_and_in_the_growth(app):
    edits = [f"x9,{text},https://x.example/9,2026-03-02 10:00\n" for text in (BRIDGE, TOLL)]
    upload(app, "a.csv", "id,text,link,date\nq,Hello all,,2026-03-01 10:00\n" + "".join(edits))
    [claim] = app.claims()["claims"]
    assert claim["total"] == claim["growth"]["now"] == sum(claim["timeline"].values()) == 1


def test_a_check_stops_going_round_when_its_posts_are_removed(app):
    upload(app, "checks.csv", f"claim,verdict\n{BRIDGE},False\n", "/api/checked")
    add(app, z=LEAD)
    add(app, "b.csv", **{id: f"{BRIDGE[:-1]} {id * 2}" for id in "abcdefghijk"})
    app.done("POST", f"claims/{key_with(app, 'z')}/merge", into=key_with(app, "a"))
    assert app.get("/api/circulating").json()["circulating"]
    app.done("DELETE", "additions/3")
    assert not app.get("/api/circulating").json()["circulating"]
