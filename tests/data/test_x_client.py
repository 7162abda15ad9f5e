"""The X client's answers to each kind of reply, over real HTTP to a loopback server."""

import threading
import time

import pytest

from data import x_client
from data.x_client import XClient, missing_posts, search, timeline
from tests.data import x_server
from tests.data.x_server import PROBLEMS, TOKEN, USER, invalid

x = x_server.x


def test_a_user_is_found_by_name():
    assert XClient().user("Ada_Demo") == USER


@pytest.mark.parametrize(
    "fault",
    [
        None,
        (404, {"errors": [{"detail": "Could not find user"}]}),
        (404, {"detail": "Could not find user", "type": PROBLEMS + "resource-not-found"}),
    ],
)
def test_a_missing_user_is_the_same_error_under_either_status(x, fault):
    x.faults = [fault]
    with pytest.raises(ValueError, match=r"@nobody \(Could not find user\)"):
        XClient().user("nobody")


def test_an_error_with_status_200_is_not_an_empty_listing(x):
    x.faults = [(200, {"errors": [{"detail": "not authorized to see the user"}]})]
    with pytest.raises(ValueError, match="not authorized to see"):
        XClient().page(timeline("77", None, None, []), 10)


def test_only_lasting_errors_about_absent_ids_count_as_missing():
    gone = "https://api.twitter.com/2/problems/resource-not-found"
    errors = [
        {"type": gone, "resource_id": "2"},
        {"type": gone, "value": "9", "parameter": "referenced_tweets.id"},
        {"type": gone, "value": "1", "parameter": "attachments.poll_ids"},
        {"type": PROBLEMS + "not-authorized-for-resource", "value": "3"},
        {"type": "about:blank", "value": "4"},
        {"type": gone},
    ]
    missing = missing_posts({"data": [{"id": "1"}], "errors": errors}, ["1", "2", "3", "4"])
    assert missing == {"2": "deleted or unknown", "3": "protected or suspended"}


@pytest.mark.parametrize(
    ("listing", "sizes"),
    [
        (timeline("77", None, None, []), [5, 100]),
        (search("a"), [10, 100]),
        (search("a", archive=True), [10, 500]),
    ],
)
def test_page_sizes_stay_within_each_endpoints_range(x, listing, sizes):
    for wanted in (1, 9999):
        XClient().page(listing, wanted)
    assert [int(request.query["max_results"]) for request in x.requests] == sizes


def test_archive_searches_are_a_second_apart(x):
    x_client.time.monotonic = lambda: 100
    client = XClient()
    client.page(search("a", archive=True), 10)
    client.page(search("b", archive=True), 10)
    assert x.waits == [0, 1]


CAP = {"title": "UsageCapExceeded", "type": PROBLEMS + "usage-capped", "period": "Monthly"}
SPENT = {"title": "SpendCapReached", "type": PROBLEMS + "credits", "reset_date": "2030-01-01"}


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (invalid("no such operator"), ValueError, "no such operator"),
        (invalid(f"bad header Bearer {TOKEN}"), ValueError, r"Bearer \[token\]"),
        ((401, b""), PermissionError, "X_BEARER_TOKEN"),
        ((402, {"title": "CreditsDepleted"}), PermissionError, "out of credit"),
        ((402, b"<html>"), PermissionError, "out of credit"),
        ((403, SPENT), PermissionError, "spending limit until 2030-01-01"),
        ((403, {"title": "Client Forbidden"}), PermissionError, "Client Forbidden"),
        ((429, CAP, {"x-rate-limit-remaining": 400}), PermissionError, "monthly usage cap"),
        ((404, b"Not Found"), ValueError, "X_API_URL"),
        ((302, b"", {"Location": "/elsewhere"}), ValueError, "X_API_URL"),
        ((200, {"data": [{"text": "no id"}]}), ConnectionError, "isn't a list of posts"),
    ],
)
def test_what_a_retry_cannot_mend_stops_at_once(x, fault, kind, message):
    x.faults = [fault]
    with pytest.raises(kind, match=message):
        XClient().page(search("tea"), 10)
    assert len(x.requests) == 1 and not x.waits


@pytest.mark.parametrize(
    "fault",
    ["drop", "cut", (500, b""), (503, {"title": "Service Unavailable"})]
    + [(200, body) for body in (b"<html>", b"\xff", [], {}, {"meta": 1}, {"errors": "x"})],
)
def test_passing_faults_are_retried_with_growing_pauses_but_not_for_ever(x, fault):
    x.add(1)
    x.faults = [fault] * 5
    assert len(XClient().page(search("tea"), 10)["data"]) == 1
    assert x.waits == [1, 2, 4, 8, 16]
    x.faults = [fault] * 6
    with pytest.raises(ConnectionError, match="6 tries"):
        XClient().page(search("tea"), 10)


def test_a_silent_server_times_out_and_is_asked_again(x, monkeypatch, caplog):
    monkeypatch.setattr(x_client, "_TIMEOUT", (10, 0.2))
    released = threading.Event()
    x.faults = [released.wait]
    try:
        assert XClient().user("ada_demo") == USER
    finally:
        released.set()
    assert "ReadTimeout" in caplog.text


@pytest.mark.parametrize(
    ("remaining", "reset_in", "wait"),
    [(0, 300, 301), (0, -50, 1), (0, 10**9, 901), (250, 300, 1), (None, None, 61)],
)
def test_a_rate_limit_is_waited_out(x, remaining, reset_in, wait):
    x_client.time.time = lambda: 10**9
    headers = {}
    if reset_in:
        headers = {"x-rate-limit-remaining": remaining, "x-rate-limit-reset": 10**9 + reset_in}
    x.faults = [(429, {"errors": [{"code": 88, "message": "Rate limit exceeded"}]}, headers)]
    assert XClient().user("ada_demo") == USER
    assert x.waits == [wait]


def test_a_rate_limit_that_never_lifts_ends_the_run(x):
    x.faults = [(429, b"", {"x-rate-limit-reset": int(time.time())})] * 7
    with pytest.raises(ConnectionError, match="did not lift"):
        XClient().user("ada_demo")


@pytest.mark.parametrize("token", ["", "secret\nwords", "secret-é"])
def test_an_unusable_token_is_refused_without_being_shown(monkeypatch, token):
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    with pytest.raises(ValueError, match="X_BEARER_TOKEN") as refusal:
        XClient()
    assert "secret" not in str(refusal.value)


def test_a_netrc_file_does_not_displace_the_token(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login ada password tea")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert XClient().user("ada_demo") == USER
