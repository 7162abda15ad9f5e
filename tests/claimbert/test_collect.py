"""`claimbert collect` from the command line to the reader, against a loopback X server."""

import errno
import json
import os
import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import claimbert
from claimbert.cli import main
from data import read_records
from tests.data import x_server
from tests.data.x_server import PROBLEMS, TOKEN, USER, invalid

x = x_server.x
OUT = Path("posts.jsonl")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def collect(*words, limit=1000, out=OUT):
    return main(["collect", *words, "--limit", str(limit), "--out", str(out)])


def saved_ids():
    return [record.id for record in read_records(OUT)]


def conversations(x, count=12, replies=12):
    """Conversations in which the hits for "tea" are an opening post, a reply, or both."""
    for number in range(count):
        root = x.post("tea" if number % 2 else "coffee")
        x.add(replies, "milk", reply_to=x.post("tea too" if number % 4 != 1 else "no", root))
    return sorted(x.posts)


@pytest.mark.parametrize("name", ["ada_demo", "@Ada_Demo", "https://x.com/ada_demo?s=20"])
def test_a_user_is_printed(name, capsys):
    assert main(["collect", "user", name]) == 0
    assert json.loads(capsys.readouterr().out) == USER


def test_a_timeline_is_paged_through_short_and_empty_pages(x):
    ids = x.add(130)
    x.page_sizes = [7, 0, 0]
    options = ["--exclude", "retweets", "--exclude", "replies", "--since", "2026-03-01T10:00+01:00"]
    assert collect("timeline", "ada_demo", *options, "--until", "2027-01-01") == 0
    assert saved_ids() == ids
    assert x.requests[-1].query["exclude"] == "replies,retweets"
    assert x.requests[-1].query["start_time"] == "2026-03-01T09:00:00Z"
    assert x.requests[-1].query["end_time"] == "2027-01-01T00:00:00Z"


@pytest.mark.parametrize("operation", [("search", "tea"), ("timeline", "ada_demo")])
def test_the_limit_is_exact_and_raising_it_pays_for_no_post_twice(x, operation, capsys):
    ids = x.add(150)
    for limit in (1, 3, 3, 12, 113):
        assert collect(*operation, limit=limit) == 0
        assert saved_ids() == ids[:limit]
        assert x.served < limit + 10
        assert f"stopped at --limit {limit}" in capsys.readouterr().err
    assert collect(*operation, limit=150) == 0
    assert "stopped at" not in capsys.readouterr().err
    assert saved_ids() == ids and x.served == 150
    assert sum("username" in request.path for request in x.requests) <= 1

    x.requests.clear()
    finished = OUT.read_bytes()
    assert collect(*operation) == 0
    assert not x.requests and OUT.read_bytes() == finished


def test_whole_texts_come_back_through_the_reader(x):
    whole = "tea 東京 😷 \u2028 " + "and more " * 40 + "end"
    original = x.post("cut short…", note_tweet={"text": whole})
    x.post("RT @ada_demo: tea…", referenced_tweets=[{"type": "retweeted", "id": original}])
    x.post("tea &amp; toast")
    for limit in (1, 2):  # the retweet waits past the first limit, and still finds its original
        assert collect("search", "tea", "--authors", limit=limit) == 0
    toast, retweet = read_records(OUT)
    assert toast.text == "tea & toast" and retweet.text.endswith(whole)
    assert json.loads(OUT.read_bytes().splitlines()[0])["includes"]["users"] == [USER]


def test_no_matches_is_a_success(capsys):
    assert collect("search", "tea") == 0
    assert "holds 0 posts" in capsys.readouterr().err


def test_replies_start_from_any_post_of_the_conversation(x):
    root = x.post("opening")
    reply = x.post("reply", root)
    x.add(120, reply_to=reply)
    expected = sorted(x.posts)
    x.post("elsewhere")
    assert collect("replies", f"https://x.com/ada_demo/status/{reply}?s=20") == 0
    assert sorted(saved_ids()) == expected


def test_replies_outlive_a_deleted_opening_post(x, capsys):
    root = x.post("opening")
    ids = x.add(3, reply_to=root)
    del x.posts[root]
    assert collect("replies", root) == 0
    assert saved_ids() == ids and "is deleted or unknown" in capsys.readouterr().err


def test_an_old_conversation_needs_the_archive_and_says_so(x, capsys):
    root = x.post("opening", id="1359350943356174337")
    x.old = set(x.add(3, reply_to=root))
    assert collect("replies", root, out="recent.jsonl") == 0
    assert "--archive gets them all" in capsys.readouterr().err
    assert collect("replies", root, "--archive") == 0
    assert sorted(saved_ids()) == sorted(x.posts) and "warning" not in capsys.readouterr().err


def test_search_fetches_each_conversation_once_whatever_the_limits(x):
    expected = conversations(x)
    for limit in (4, 11, 12, 40, 41, 150, 1000):
        assert collect("search", "tea", "--conversations", limit=limit) == 0
        assert len(saved_ids()) == min(limit, len(expected))
    assert sorted(saved_ids()) == expected
    assert len({json.dumps(request.query) for request in x.requests}) == len(x.requests)


def test_ids_are_hydrated_by_the_hundred_with_their_labels(x, capsys):
    ids = x.add(230)
    labels = {each: "claim" if number % 3 else "0" for number, each in enumerate(ids)}
    rows = [f"{each};{label};test" for each, label in labels.items()]
    Path("ids.csv").write_text("\n".join(["Tweet_ID;label;split", *rows, rows[0]]))
    del x.posts[ids[5]], labels[ids[5]], labels[ids[150]]
    x.protected = {ids[150]}

    for limit in (120, 1000):
        assert collect("tweet", "--ids", "ids.csv", limit=limit) == 0
        output = capsys.readouterr()
    assert [request.query["ids"].count(",") + 1 for request in x.requests] == [100, 21, 100, 9]
    records = list(read_records(OUT))
    assert len(records) == 228 and {record.id: record.label for record in records} == labels
    assert {record.split for record in records} == {"test"}
    assert output.out == f"{ids[5]}\tdeleted or unknown\n{ids[150]}\tprotected or suspended\n"
    assert "1 of 230 posts are missing: deleted" in output.err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "11\n\n12\n"),
        ("ids.txt", "\ufeff11\r\nhttps://x.com/ada_demo/status/12"),
        ("ids.txt", "tweet_id\n11\n12\n"),
        ("ids.csv", "11\n12\n"),
        ("ids.csv", 'id\n\'11\n="12"\n'),
        ("ids.tsv", "11\tno\n12\tclaim\n"),
        ("ids.csv", "note,tweet id\na,11\nb,\nc,12\n"),
        ("ids.json", '["11", "12"]'),
        ("ids.jsonl", '{"id": 11}\n{"id": "12"}\n'),
    ],
)
def test_ids_come_in_many_shapes(x, name, content):
    x.post("tea", id="11"), x.post("toast", id="12")
    Path(name).write_bytes(content.encode())
    assert collect("tweet", "--ids", name) == 0
    assert saved_ids() == ["11", "12"]


def test_one_id_alone_is_not_taken_for_a_header(x):
    Path("ids.csv").write_text(f"{x.post('tea')},yes\n")
    assert collect("tweet", "--ids", "ids.csv", "--label-column", "2") == 0
    assert [record.label for record in read_records(OUT)] == ["yes"]


def test_columns_can_be_named_and_odd_labels_are_reported(x, capsys):
    x.post("tea", id="11")
    options = ["--ids", "ids.csv", "--id-column", "ref", "--label-column", "verdict"]
    Path("ids.csv").write_text("id,ref,verdict\n1,11,yes\n2,11,no\n")
    assert collect("tweet", *options) == 0
    assert "first label" in capsys.readouterr().err
    Path("ids.csv").write_text("id,ref,verdict\n2,11,no\n")
    assert collect("tweet", *options) == 0
    assert "first saved with" in capsys.readouterr().err
    assert [record.label for record in read_records(OUT)] == ["yes"]


def test_an_id_that_x_does_not_account_for_is_asked_for_again(x, capsys):
    post = x.post("tea")
    x.faults = [(200, {"errors": [{"title": "Internal Server Error", "value": post}]})]
    assert collect("tweet", post) == 0
    assert "a rerun will ask again" in capsys.readouterr().err
    assert collect("tweet", post) == 0
    assert saved_ids() == [post]


def test_a_typed_id_needs_neither_limit_nor_file(x, capsys):
    assert main(["collect", "tweet", x.post("tea"), "5"]) == 0
    assert [post["text"] for post in json.loads(capsys.readouterr().out)["data"]] == ["tea"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("user ../tweets", "not a username"),
        ("tweet", "either the ids"),
        ("tweet tea", "not a post's id"),
        ("tweet --ids ids.csv --out o.jsonl", "needs --limit"),
        ("tweet --ids ids.csv --out o.jsonl --limit 5", "spreadsheet"),
        ("tweet --ids ids.jsonl --out ids.jsonl --limit 5", "is the input"),
        ("search tea --out o.jsonl", "required: --limit"),
        ("search tea --out o.jsonl --limit 0", "at least 1"),
        ("search tea --out o.csv --limit 5", "end it in .jsonl"),
        ("search tea --out o.jsonl --limit 5 --since May", "not a time"),
    ],
)
def test_mistakes_are_refused_before_any_request(x, capsys, command, message):
    Path("ids.csv").write_text("id,label\n11,1\n1.35935E+18,0\n")
    Path("ids.jsonl").write_text('{"id": "11"}\n')
    with pytest.raises(SystemExit, match="2"):
        sys.exit(main(["collect", *command.split()]))
    assert message in capsys.readouterr().err and not x.requests


@pytest.mark.parametrize(
    ("faults", "status", "message"),
    [
        ([(402, b"")], 2, "out of credit"),
        ([invalid(f"bad cursor for {TOKEN}")], 2, "saved place has expired"),
        (["drop"] * 6, 1, "connection to X failed"),
        ([(200, {"meta": {"next_token": "f" * 20}})] * 2, 1, "same page cursor twice"),
    ],
)
def test_a_failure_keeps_the_pages_and_hides_the_token(x, capsys, faults, status, message):
    ids = x.add(150)
    x.faults = [None, *faults]
    assert collect("search", "tea") == status
    said = "".join(capsys.readouterr())
    assert message in said and "holds 100 posts" in said
    assert TOKEN not in said + OUT.read_text()
    assert collect("search", "tea") == 0
    assert saved_ids() == ids


def test_a_file_cut_at_any_byte_is_completed(x):
    expected = conversations(x, count=2, replies=2)
    assert collect("search", "tea", "--conversations") == 0
    whole = OUT.read_bytes()
    line_ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    cuts = [whole[: at + step] for at in line_ends for step in (-1, 0, 1, 4)]
    cuts += [whole[:at] + b"\0" * 9 for at in random.Random(0).sample(range(len(whole)), 5)]
    for cut in cuts:
        OUT.write_bytes(cut)
        assert collect("search", "tea", "--conversations") == 0
        assert sorted(saved_ids()) == expected


def test_a_full_disk_leaves_whole_pages(x, monkeypatch, capsys):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ids = x.add(150)
    assert collect("search", "tea", limit=100) == 0
    before = OUT.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        assert collect("search", "tea") == 1
    assert f"{OUT}: No space" in capsys.readouterr().err and OUT.read_bytes() == before
    assert collect("search", "tea") == 0
    assert saved_ids() == ids


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace('"tea"', '"toast"'), "query 'toast', not 'tea'"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer claimbert"),
        (lambda text: text[:50] + "\n" + text, "line 1: not a page"),
        (lambda text: text + "my notes", "line 2: not a page"),
        (lambda text: '{"text": "mine"}', "line 1: not a page"),
    ],
)
def test_a_file_that_is_not_this_jobs_is_left_alone(x, capsys, change, message):
    x.add(20)
    assert collect("search", "tea", limit=10) == 0
    OUT.write_text(content := change(OUT.read_text()))
    assert collect("search", "tea") == 2
    assert message in capsys.readouterr().err and OUT.read_text() == content


def test_a_killed_run_carries_on_and_a_live_one_keeps_others_out(x, capsys):
    expected = conversations(x)
    words = ["collect", "search", "tea", "--conversations", "--limit", "1000", "--out", str(OUT)]
    environment = os.environ | {"PYTHONPATH": str(Path(claimbert.__file__).parents[1])}
    reached = threading.Semaphore(0)
    for answered in (1, 3, 6):
        released = threading.Event()
        x.faults = [None] * answered + [lambda event=released: (reached.release(), event.wait())]
        with subprocess.Popen([sys.executable, "-m", "claimbert", *words], env=environment) as run:
            try:
                assert reached.acquire(timeout=60)
                assert main(words) == 2 and "another run" in capsys.readouterr().err
            finally:
                run.kill()
                released.set()
        assert 0 < len(saved_ids()) < len(expected)
    assert main(words) == 0
    assert sorted(saved_ids()) == expected


FAILED = {"type": PROBLEMS + "internal-error", "title": "Internal Error"}
BAD_PAGES = [
    {"errors": [FAILED]},
    {"errors": [{"title": "Something went wrong"}]},
    {"errors": [FAILED], "meta": {"result_count": 0}},
    {"data": [{"id": "5", "text": "tea"}]},
]


@pytest.mark.parametrize("page", BAD_PAGES)
def test_a_failed_page_with_status_200_ends_no_search(x, page):
    ids = x.add(450)
    x.faults = [None, *[(200, page)] * 6]
    assert collect("search", "tea") == 1
    assert saved_ids() == ids[:100] and x.waits == [1, 2, 4, 8, 16]
    x.faults = [(200, page)]
    assert collect("search", "tea") == 0
    assert saved_ids() == ids


def test_a_search_that_a_failed_page_once_ended_carries_on(x):
    ids = x.add(150)
    assert collect("search", "tea", limit=100) == 0
    note = {"__claimbert": json.loads(OUT.read_text())["__claimbert"]}
    OUT.write_text(OUT.read_text() + json.dumps(note | BAD_PAGES[2]) + "\n")
    assert collect("search", "tea") == 0
    assert saved_ids() == ids and x.served == 150


@pytest.mark.parametrize("operation", [("search", "tea"), ("tweet", "11")])
@pytest.mark.parametrize(("failures", "text"), [(1, "tea, whole"), (2, "tea…")])
def test_a_long_text_that_fails_to_come_is_asked_for_again(x, capsys, operation, failures, text):
    x.post("tea…", id="11", note_tweet={"text": "tea, whole"})
    error = {"type": PROBLEMS + "field-hydration-failure", "field": "note_tweet"}
    page = {"data": [{"id": "11", "text": "tea…"}], "errors": [error], "meta": {"result_count": 1}}
    x.faults = [(200, page)] * failures
    assert collect(*operation) == 0
    assert [record.text for record in read_records(OUT)] == [text] and len(x.requests) == 2
    assert ("stay cut short" in capsys.readouterr().err) == (failures == 2)


def test_an_edited_post_keeps_the_label_of_its_old_id_and_is_paid_for_once(x, capsys):
    x.posts["11"] = x.posts[x.post("tea", id="12", edit_history_tweet_ids=["11", "12"])]
    Path("ids.csv").write_text("id,label\n11,claim\n")
    for _ in range(2):
        assert collect("tweet", "--ids", "ids.csv") == 0
    assert [(record.id, record.label) for record in read_records(OUT)] == [("12", "claim")]
    assert len(x.requests) == 1 and "warning" not in capsys.readouterr().err
