"""A `story.db` of format 1 opens whole. make_database.py wrote it."""

import contextlib
import json
import multiprocessing
import os
import signal
import sqlite3
import sys
import zipfile
from pathlib import Path

import pytest

from claimbert import make_digest
from claimbert.analyst.store import format_1, rumours
from claimbert.analyst.store.listing import listing
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.views import View
from data.starter import FOLDER
from tests import stand_ins

ARCHIVE = zipfile.ZipFile(Path(__file__).with_name("da68e9c.zip"))
WAS = json.loads(ARCHIVE.read("listed.json"))


@pytest.fixture(autouse=True)
def story(e5_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ARCHIVE.extract("story.db")


def listed(**view):
    with opened(Path("story.db")) as database:
        return listing(database, View(**{"top": 999, "mark": "any", **view}))


def assert_whole():
    now = listed()
    for name in ("posts", "files", "days", "marks"):
        assert now[name] == WAS[name], name
    assert sorted(now["checked_against"].split(", ")) == WAS["checked_against"].split(", ")
    for old in WAS["claims"]:
        [new] = listed(key=old["key"])["claims"]
        parts = [new, *new["related"]]
        texts = [post["text"] for each in parts for post in each["posts"]] + [new["text"]]
        assert any(old["text"] in text for text in texts), old["key"]
        if old["mark"] or old["note"]:
            assert (new["key"], new["mark"], new["note"]) == (old["key"], old["mark"], old["note"])
            assert set(old["ids"]) <= {id for each in parts for id in each["ids"]}
        assert (new["mark"] == "dismiss") == (old["mark"] == "dismiss")


def test_its_posts_keys_marks_notes_and_checks_are_all_there():
    document = make_digest(db="story.db")
    assert_whole()
    followed = {each["text"]: each for each in listed(mark="follow")["claims"]}
    assert followed["The ferry is to be sold to a foreign buyer."]["note"] == "heard on the quay"
    assert {each["verdict"] for each in listed()["circulating"]} == {"Mostly true", "False", "True"}
    assert "ask Ina" not in json.dumps(document) and b"ask Ina" in Path("story.db").read_bytes()

    again = make_digest(FOLDER / "town.jsonl", db="story.db")
    assert again["posts"] == WAS["posts"]
    make_digest(db="story.db", remove=again["additions"][-1]["id"])
    make_digest(db="story.db", model="ready-open")
    assert_whole()


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.parametrize(
    "where, name",
    [(format_1, "_copy_checks"), (format_1, "_copy_claims"), (rumours.StoredRumours, "save")],
)
def test_a_kill_during_the_migration_loses_nothing(monkeypatch, where, name):
    stand_ins.use(monkeypatch)
    real = getattr(where, name)

    def die_after_it(*arguments):
        real(*arguments)
        os.kill(os.getpid(), signal.SIGKILL)

    with monkeypatch.context() as patch:
        patch.setattr(where, name, die_after_it)
        fork = multiprocessing.get_context("fork")
        process = fork.Process(target=make_digest, kwargs={"db": "story.db"})
        process.start()
        process.join()
    assert process.exitcode == -signal.SIGKILL
    make_digest(db="story.db")
    assert_whole()


def test_it_opens_though_the_model_that_scored_it_is_gone(monkeypatch, capsys):
    stand_ins.use(monkeypatch)
    with contextlib.closing(sqlite3.connect("story.db")) as old, old:
        old.execute("""UPDATE additions SET models = replace(models, '"ready"', '"/gone/model"')""")
    make_digest(db="story.db")
    assert "/gone/model, which is gone" in capsys.readouterr().err
    assert_whole()
