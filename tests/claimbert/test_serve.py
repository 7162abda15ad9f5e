"""The API, its guards, and what is left after a kill or a full disk."""

import contextlib
import io
import json
import multiprocessing
import os
import random
import shutil
import signal
import socket
import sqlite3
import sys
import time
from pathlib import Path

import openpyxl
import pytest
import requests
from fastapi import Request
from filelock import FileLock

import claimbert
from claimbert.analyst.app import guards
from claimbert.analyst.app.address import lasting_token
from claimbert.analyst.store.listing import listing
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.rumours import StoredRumours
from claimbert.analyst.store.views import View
from claimbert.cli import main
from data.starter import FOLDER
from tests import serving, stand_ins

BRIDGE = "The new harbour bridge cost the city 84 million pounds."
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits a file's size")


@pytest.fixture(autouse=True)
def folder(e5_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLAIMBERT_TOKEN", serving.TOKEN)
    stand_ins.use(monkeypatch)


@pytest.fixture
def app():
    with serving.serving(Path("story.db")) as client:
        client.ended(client.upload("first.txt", BRIDGE))
        yield client


def export(first, count):
    rows = (
        f"{10**18 + n},Town{n} saw fire{n} and flood{n} on day{n}.\n"
        for n in range(first, first + count)
    )
    return "id,text\n" + "".join(rows)


def test_every_route_needs_the_token_and_our_host_and_origin(app):
    described = app.get("/openapi.json").json()["paths"]
    assert {"/api/predict", "/api/posts", "/api/claims", "/api/claims/{key}/mark"} <= {*described}
    routes = [(method, path) for path in described for method in described[path]]
    for method, path in [*routes, ("get", "/"), ("get", "/openapi.json"), ("post", "/api/demo")]:
        for headers, status in [
            ({"Authorization": None}, 401),
            ({"Authorization": "Bearer sésame"}, 401),
            ({"Host": "other.example"}, 403),
            ({"Origin": "http://other.example"}, 403),
            ({"Origin": "null"}, 403),
        ]:
            assert app.request(method, path, headers=headers).status_code == status, path
    assert app.get(f"/?token={serving.TOKEN}", headers={"Authorization": None}).ok


def test_bad_input_gets_a_clear_4xx_and_changes_nothing(app, monkeypatch):
    monkeypatch.setattr(guards, "MOST_UPLOADED", 10**6)
    before, as_json = app.claims(), {"Content-Type": "application/json"}
    for cause, answer in {
        "at most 1000": app.post("/api/predict", json={"texts": ["a"] * 1001}),
        "texts": app.post("/api/predict", json={"texts": "\ud83d"}),
        "JSON": app.post("/api/predict", data="{", headers=as_json),
        "2 MB": app.post("/api/predict", json={"texts": ["a" * 2_000_000]}),
        "1 MB": app.upload("big.csv", "a" * 10**6),
        "Content-Length": app.post("/api/posts", data=iter([b"a"])),
        "file": app.post("/api/posts", data={"file": "first.txt"}),
        "cat.png is a picture": app.upload("../up/cat.png", b"\x89PNG"),
        "empty.csv holds no text": app.upload("empty.csv", ""),
        "posts.jsonl, line 2": app.upload("posts.jsonl", '{"text": "It has 3 legs."}\n{"te\n{}'),
        "encoding": app.upload("a.csv", "text\na", encoding="klingon"),
        "usual name": app.upload("a.csv", "a,b\nc,d", text=""),
        "no checked claims": app.upload("checks.csv", "claim\n", "/api/checked"),
        "some words": app.post("/api/claims", json={"text": "https://example.org"}),
        "'keep'": app.mark("c1", "burn"),
        "surrogates": app.mark("c1", "keep", note="\ud83d"),
        "no claim has the key": app.mark("c01", "keep"),
        "top is from 1": app.get("/api/claims?top=0"),
        "valid date": app.get("/api/claims?day=soon"),
        "out of range": app.get("/api/claims?day=0001-01-01"),
        "one character": app.upload("a.csv", "text\na", delimiter="abc"),
        "no addition 9": app.delete("/api/additions/9"),
        "key 'c9'": app.post("/api/claims/c1/merge", json={"into": "c9"}),
        "at most 300": app.put("/api/claims/c1/title", json={"title": "a" * 301}),
        "holds no speech": app.get("/api/additions/1/transcript"),
        "no such job": app.get("/api/jobs/7"),
        "'html'": app.get("/api/digest.db"),
    }.items():
        assert 400 <= answer.status_code < 500 and cause in answer.text, (cause, answer.text)
    assert app.claims() == before


def test_a_doubt_about_the_column_is_asked_or_else_warned_of(app):
    table = "text,said\n" + "".join(f"x{n},{BRIDGE}\n" for n in range(5))
    refused = app.upload("t.csv", table, strict=True).json()["detail"]
    assert refused["columns"] == {"text": "x0", "said": BRIDGE}
    assert app.ended(app.upload("t.csv", table, text="said"))["result"] == 5
    assert app.ended(app.upload("t.csv", table))["warnings"][0].startswith("t.csv: many texts")


def test_a_typed_claim_gathers_the_posts_that_repeat_or_dispute_it(app):
    def typed(text):
        return app.ended(app.post("/api/claims", json={"text": text}))["result"]

    assert typed(BRIDGE.replace("pounds", "pounds too")) == "c1"
    key = typed(rumour := "The mayor is selling the old pier to her own brother.")
    later = f"1 {rumour}", f"1 {rumour}".replace(" is", " is not")
    app.ended(app.upload("later.txt", "\n".join(later)))
    [claim] = app.claims(key=key)["claims"]
    assert (claim["text"], claim["mark"], claim["count"], len(claim["ids"])) == (
        rumour,
        "follow",
        1,
        1,
    )
    assert [(each["relation"], each["text"]) for each in claim["related"]] == [
        ("conflict", later[1])
    ]
    assert app.claims()["posts"] == 3


def test_texts_stay_whole_and_stay_text(app):
    text = '=cmd|"/c calc"!A1 </script><b>half an emoji \ud83d and 1 nul \0 too'
    app.ended(app.upload("odd.jsonl", json.dumps({"text": text})))
    [claim] = app.claims(q="EMOJI")["claims"]
    assert claim["posts"][0]["text"] == text
    assert app.mark(claim["key"], "keep", note="=1+1").json()["note"] == "=1+1"
    assert app.mark(claim["key"], "follow").json()["note"] == "=1+1"
    assert "</script><b>" not in app.get("/api/digest.html").text
    book = openpyxl.load_workbook(
        io.BytesIO(app.get("/api/digest.xlsx?mark=follow&notes=true").content)
    )
    [_, row] = book.active.rows
    assert row[-2].value == "=1+1" and all(cell.data_type != "f" for cell in row)


def test_pasted_text_loses_its_sender_and_a_chat_its_name(app):
    app.ended(app.upload("pasted text.txt", "+44 7700 900123: The school spent £9 on 3 chairs."))
    assert app.claims(q="chairs")["claims"][0]["text"] == "The school spent £9 on 3 chairs."
    chat = "25/03/2026, 10:01 - Bo: It has 3 legs.\n25/03/2026, 10:02 - Al: It has 4 arms.\n"
    job = app.ended(app.upload("WhatsApp Chat with Zebedee.txt", chat))
    assert (job["name"], job["result"]) == ("a WhatsApp chat", 2)
    assert not any(each in Path("story.db").read_bytes() for each in (b"900123", b"Zebedee"))


@pytest.mark.parametrize("name", ["con.txt", "Aux.txt", "NUL"])
def test_a_file_may_have_the_name_of_a_device_on_windows(app, name):
    job = app.ended(app.upload(name, "It has 3 legs."))
    assert (job["name"], job["result"]) == (f"_{name}", 1)


def test_a_document_is_known_again_and_shows_no_path(app):
    for added in (1, 0):
        assert (
            app.ended(app.upload("memo.txt", "It has 3 legs.", whole_files=True))["result"] == added
        )
    assert app.claims(q="legs")["claims"][0]["ids"] == ["memo.txt"]


def remove_demo(app):
    for addition in app.additions():
        if addition["is_demo"]:
            app.done("DELETE", f"additions/{addition['id']}")


def test_removing_the_demo_takes_only_what_its_button_added(app):
    town = (FOLDER / "town.jsonl").read_bytes().splitlines()
    assert app.ended(app.post("/api/demo"))["result"] == len(town)
    own = json.dumps({"text": "It has 3 legs."}).encode()
    assert app.ended(app.upload("demo.jsonl", b"\n".join([town[1], own])))["result"] == 1
    typed = app.ended(app.post("/api/claims", json={"text": "The pier is for sale."}))["result"]
    app.mark(typed, "follow", note="ask Bo")
    assert app.claims()["has_demo"] and app.claims()["checked_against"]

    remove_demo(app)
    left = app.claims(mark="any")
    assert (left["posts"], left["has_demo"], left["checked_against"]) == (3, False, None)
    assert left["files"] == ["first.txt", "demo.jsonl"] and len(left["claims"]) == 4
    assert app.claims(key=typed)["claims"][0]["note"] == "ask Bo"
    assert b"wind farm" not in Path("story.db").read_bytes()


def test_the_users_own_copy_of_the_demo_outlives_it(app):
    app.ended(app.post("/api/demo"))
    app.ended(app.upload("mine.jsonl", (FOLDER / "town.jsonl").read_bytes()))
    app.ended(app.upload("c.jsonl", (FOLDER / "town_checks.jsonl").read_bytes(), "/api/checked"))
    app.mark("c2", "keep", note="ask Bo")
    before = app.claims(day="all")
    remove_demo(app)
    after = app.claims(day="all")
    assert (after["posts"], after["has_demo"]) == (36, False)
    for name in ("key", "ids", "mark", "note", "checked"):
        assert [each[name] for each in after["claims"]] == [each[name] for each in before["claims"]]


def test_a_note_and_a_mark_are_changed_apart(app):
    app.mark("c1", "keep")
    assert (
        app.put("/api/claims/c1/mark", json={"note": "from another tab"}).json()["mark"] == "keep"
    )
    assert app.mark("c1", None).json()["note"] == "from another tab"


def test_a_typed_claim_heads_a_kept_one_and_leaves_it_kept(app):
    app.mark("c1", "keep")
    typed = BRIDGE.replace("pounds", "pounds too")
    app.ended(app.post("/api/claims", json={"text": typed}))
    [kept], [followed] = (app.claims(mark=mark)["claims"] for mark in ("keep", "follow"))
    assert kept == followed and (kept["text"], kept["mark"], kept["count"]) == (typed, "keep", 1)


def test_a_typed_claim_is_not_headed_by_its_stored_denial(app):
    denial = "Our old ferry did not sell for 2 million euros."
    app.ended(app.upload("later.txt", denial))
    typed = denial.replace("did not ", "")
    key = app.ended(app.post("/api/claims", json={"text": typed}))["result"]
    [claim] = app.claims(key=key)["claims"]
    assert (claim["text"], claim["related"][0]["text"]) == (typed, denial)


def test_a_claim_far_down_is_read_closely_when_it_is_asked_for(app):
    app.ended(app.upload("many.csv", export(0, 60)))
    last = app.claims(top=99)["claims"][50]
    app.ended(app.post(f"/api/claims/{last['key']}/read"))
    assert not last["is_settled"] and app.claims(key=last["key"])["claims"][0]["is_settled"]


@contextlib.contextmanager
def server():
    """`claimbert serve` in a process of its own, which ends with kill -9."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ["serve", "--port", str(port), "--no-browser"]
    (process := multiprocessing.get_context("fork").Process(target=main, args=[command])).start()
    try:
        with serving.Client(port) as client:
            while True:
                assert process.is_alive()
                with contextlib.suppress(requests.ConnectionError):
                    client.claims()
                    break
                time.sleep(0.05)
            yield client, process
    finally:
        process.kill()
        process.join()


def whole():
    """The stored digest, once SQLite has found the file sound."""
    with contextlib.closing(sqlite3.connect("story.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with opened(Path("story.db")) as store:
        return listing(store, View(10_000, mark="any"))


@on_linux
def test_a_kill_at_any_step_of_an_upload_loses_no_mark_and_leaves_no_half():
    Path("first.csv").write_text(export(0, 30))
    claimbert.make_digest("first.csv", db="story.db")
    notes, generator, posts = {}, random.Random(0), 30
    for step in ("splitting", "scoring", "comparing", "saving", "saving"):
        with server() as (client, _):
            job, done = client.upload("b.csv", export(posts, 600)).json(), generator.randrange(600)
            while job["state"] in ("waiting", "running"):
                key, note = f"c{generator.randint(1, 30)}", str(generator.random())
                assert client.mark(key, "keep", note=note).ok
                notes[key], job = note, client.get(f"/api/jobs/{job['id']}").json()
                if job.get("doing") == step and job["done"] >= done:
                    break
        found = whole()
        assert sum(each["total"] for each in found["claims"]) == found["posts"]
        assert found["posts"] in (posts, posts + 600)
        assert {each["key"]: each["note"] for each in found["claims"] if each["mark"]} == notes
        posts = found["posts"]
    Path("b.csv").write_text(export(posts, 600))
    claimbert.make_digest("b.csv", db="story.db")
    assert sum(each["total"] for each in whole()["claims"]) == posts + 600


@on_linux
def test_a_full_disk_fails_an_upload_or_a_mark_and_nothing_else():
    import resource

    with server() as (client, process):
        client.ended(client.upload("first.csv", export(0, 30)))
        assert client.mark("c1", "keep").ok
        _, most = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        room = (
            os.path.getsize("story.db") + 600_000
        )  # enough to save the reading, but not its results
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, most))
        assert "disk may be full" in client.ended(client.upload("b.csv", export(30, 400)))["error"]
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, most))
        assert client.mark("c2", "keep").status_code == 507
        assert client.claims()["posts"] == 30
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (most, most))
        assert client.ended(client.upload("b.csv", export(30, 400)))["result"] == 400
    found = whole()
    assert (found["posts"], found["found"], found["marks"]) == (430, 430, {"keep": 1})


@on_linux
def test_digest_runs_beside_the_server(cli):
    Path("ours.csv").write_text(export(200, 300))
    with server() as (client, _):
        started = client.upload("theirs.csv", export(0, 300))
        cli("digest", "ours.csv", "--db", "story.db")
        assert client.ended(started)["state"] == "done"
        assert client.claims()["posts"] == client.claims()["found"] == 500
        assert client.mark("c1", "keep").ok
        copy = shutil.copy("story.db", "copy.db")
        assert claimbert.make_digest(db=copy)["marks"] == {"keep": 1}
        port = client.root.split(":")[-1]
        assert cli("serve", "--port", port).out == f"{client.root}/?token={serving.TOKEN}\n"
        refused = cli("serve", "--port", port, "--db", "other.db", status=2).err
        assert "story.db, at http" in refused and not Path("other.db").exists()


def test_the_token_lasts_in_a_private_file(monkeypatch, tmp_path):
    monkeypatch.delenv("CLAIMBERT_TOKEN")
    monkeypatch.setenv("CLAIMBERT_CACHE", str(tmp_path))
    assert lasting_token() == lasting_token() and len(lasting_token()) == 32
    assert sys.platform == "win32" or (tmp_path / "app/token").stat().st_mode & 0o077 == 0


def test_a_wrong_token_gets_a_readable_page(app):
    answer = app.get("/?token=old", headers={"Authorization": None})
    assert answer.status_code == 401 and "<h1>" in answer.text and "story" not in answer.text


@pytest.mark.parametrize(
    "host, listening, is_ours",
    [("[::1]:80", "::1", True), ("[fe80::7]", "::", True), ("other.example", "::", False)],
)
def test_an_ipv6_host(host, listening, is_ours):
    scope = {"type": "http", "path": "/", "query_string": b"token=t"}
    request = Request(scope | {"headers": [(b"host", host.encode())]})
    assert (guards.refusal(request, "t", listening) is None) == is_ours


def test_stopping_ends_a_job_that_waits_for_another_program():
    with FileLock(".story.db.adding"), serving.serving(Path("story.db")) as client:
        client.upload("first.txt", BRIDGE)
        while client.get("/api/jobs").json()["jobs"][0].get("doing") != "waiting":
            time.sleep(0.05)
    assert whole()["posts"] == 0


def test_a_download_has_notes_only_if_asked_and_no_other_claim(app):
    app.ended(app.upload("more.txt", "It has 3 legs."))
    app.mark("c1", "keep", note="ask Bo " * 6000)
    app.mark("c2", "dismiss", note="ask Al")
    for extension in ("html", "csv", "json"):
        plain = app.get(f"/api/digest.{extension}?mark=keep").text
        assert "harbour" in plain and "ask Bo" not in plain
        noted = app.get(f"/api/digest.{extension}?mark=keep&notes=true").text
        assert "ask Bo" in noted and "ask Al" not in noted and "legs" not in noted
    assert app.get("/api/digest.xlsx?mark=keep&notes=true").ok


def test_a_preview_adds_nothing_and_names_no_flag(app):
    def preview(name, content, **query):
        return app.upload(name, content, "/api/preview", **query).json()

    shown = preview("a.csv", f"said,posted,shares\n{BRIDGE},2026-03-25 10:00,7\n")
    assert shown["chosen"] == {"text": "said", "date": "posted", "reposts": "shares"}
    assert (shown["rows"][0]["date"], shown["rows"][0]["reposts"]) == ("2026-03-25 10:00", 7)
    assert (shown["kind"], shown["notices"], shown["failure"]) == ("posts", [], None)

    checks = f"claim,verdict\n{BRIDGE},False\n"
    assert preview("c.csv", checks)["rows"][0]["verdict"] == "False"
    assert preview("c.csv", checks, kind="posts")["notices"][0]["option"] == "kind"
    [doubt] = preview("d.csv", f"text,date\n{BRIDGE},01/02/2026\n")["notices"]
    failure = preview("e.csv", f"a,b\n{BRIDGE},{BRIDGE} Really.\n")["failure"]
    assert (doubt["option"], failure["option"]) == ("date_order", "text")
    assert doubt["problem"].startswith("d.csv: ") and failure["problem"].startswith("e.csv: ")
    assert "--" not in doubt["problem"] + failure["problem"]
    assert not preview("f.txt", "أعلنت الوزارة إغلاق المدارس غدا")["is_english"]
    assert app.claims()["posts"] == 1


@on_linux
@pytest.mark.parametrize("fault", ["kill", "full disk"])
@pytest.mark.parametrize("change", ["removal", "merger"])
def test_a_removal_or_a_merger_is_whole_or_not_at_all(change, fault, monkeypatch):
    import resource

    for name, first in (("a.csv", 0), ("b.csv", 20)):
        Path(name).write_text(export(first, 30))
        claimbert.make_digest(name, db="story.db")
    save = StoredRumours.save

    def save_and_fail(*arguments):
        """Halfway through the transaction, in the server's process."""
        save(*arguments)
        if Path("armed").exists() and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        elif Path("armed").exists():
            resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, resource.RLIM_INFINITY))

    def start(client):
        if change == "removal":
            return client.delete("/api/additions/1")
        return client.post("/api/claims/c2/merge", json={"into": "c1"})

    monkeypatch.setattr(StoredRumours, "save", save_and_fail)
    with server() as (client, _):
        client.mark("c1", "keep", note="ask Al")
        client.mark("c2", "follow", note="ask Bo")
        before = whole()
        Path("armed").touch()
        with contextlib.suppress(requests.RequestException):
            assert "nothing is lost" in client.ended(start(client))["error"]
    assert whole() == before
    Path("armed").unlink()
    with server() as (client, _):
        assert client.ended(start(client))["state"] == "done"
    assert whole()["found"] == (30 if change == "removal" else 49)
