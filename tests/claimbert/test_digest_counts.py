"""Which rows are one post, when it appeared, and how often it was reposted."""

import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claimbert.analyst.digest.reading import shown_name
from claimbert.analyst.digest.reposts import spread_of
from data.cells import read_counts, read_dates
from tests.data.reading import CASES, posts_in

CLAIM = "The council spent 4 million dollars on the new bridge."


@pytest.fixture
def posts(tmp_path):
    def write_and_read(*contents, suffix="csv", **columns):
        paths = [tmp_path / f"{number}.{suffix}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content, encoding="utf-8")
        return posts_in(*paths, **columns)

    return write_and_read


def test_every_form_of_date_and_count(caplog):
    found = posts_in(CASES / "counts/dates.csv")
    night, day = "2026-03-01 23:30", "2026-03-25"
    assert [post.date for post in found] == [
        *("2026-03-02 07:30", night, night, night, night),
        *(f"{day} {time}" for time in ("00:00", "10:00", "00:00", "00:00", "00:00", "15:00")),
        *(f"{day} {time}" for time in ("09:00", "22:00", "22:00", "00:00")),
        *("2024-04-02 04:13", "2023-11-26 15:06"),
        *(f"{day} {time}" for time in ("00:00", "10:00", "18:00", "22:00", "20:00", "04:30")),
    ]
    assert [post.reposts for post in found[:9]] == [1200] * 5 + [12000, 1000, 0, 3_000_000]
    [warning] = [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]
    assert "left out (1): counts of reposts" in warning and "line 9, '-3'" in warning


@pytest.mark.parametrize(
    "cell",
    [
        *("3/25/26, 10:05\u202fPM", "25/3/26, 10:05 p.\xa0m.", "25.03.26, 22:05:59"),
        *("25.3.2026 klo 22.05", "25-03-2026 22:05", "2026/3/25 下午10:05", "25/03/2026 à 22:05"),
        *("2026. 3. 25. 오후 10:05", "٢٥\u200f/٣\u200f/٢٠٢٦، ١٠:٠٥ م", "2026年3月25日 22:05"),
        *("Wed Mar 25 2026 23:05:00 GMT+0100 (Central European Standard Time)", "20260325220500"),
        *("1774476300.5", "1774476300000000", "20260325T220500Z", "10:05 PM · Mar 25, 2026"),
        *("2026-03-25T23:05:00,5+01", "25-Mar-26 22:05", "2026-03-25 17:05 UTC-5"),
        *("2026-03-25 23:05 CET+1", "2026-03-25 22:05:00 +0000 UTC", "46106.920139"),
        "46106 10:05 PM",
        *("2026-03-25 23:05:00.5 +0100 CET", "46106,9201388889", '"2026-03-25T22:05:00.000Z"'),
    ],
)
def test_one_moment_however_it_is_written(cell):
    assert read_dates([cell]) == {cell: "2026-03-25 22:05"}


@pytest.mark.parametrize(
    "cell",
    [
        *("01/02/2026", "March 2026", "25 March", "2026", "2026-03", "3/25 10:00", "5h", "Monday"),
        *("2 days ago", "2026-03-25 10:00 IST", "1.77E+12", "0", "31/02/2026"),
        *("1403/12/24", "14/3/68", "0001-01-01T00:00:00Z", "2026-25-03", "25 mars 2026"),
    ],
)
def test_a_date_in_doubt_is_left_out(cell):
    assert read_dates([cell]) == {cell: None}


@pytest.mark.parametrize(
    ("others", "day"),
    [
        (["25/03/2026"], "2026-02-01 00:00"),
        (["3/25/2026"], "2026-01-02 00:00"),
        (["2026-03-25"], None),
        (["25/03/2026", "3/25/2026"], None),
    ],
)
def test_one_date_settles_the_order_of_its_column(others, day):
    assert read_dates(["01/02/2026", *others])["01/02/2026"] == day


def test_the_order_can_be_given(posts, caplog):
    table = "text,date\na,26/03/14\nb,26/03/15\n"
    assert [post.date for post in posts(table)] == [None, None]
    assert "left out (2): dates" in caplog.text and "--date-order" in caplog.text
    assert posts(table, date_order="ymd")[1].date == "2026-03-15 00:00"
    with pytest.raises(ValueError, match="dmy, mdy or ymd"):
        posts(table, date_order="us")


def test_a_failed_formula_is_counted_and_a_blank_is_not(posts, caplog):
    assert spread_of(posts("text,reposts\na,#REF!\nb,\nc,n/a\nd,3\n")) == (4, 3)
    assert "left out (1): counts of reposts" in caplog.text


def test_a_time_of_day_in_its_own_column(posts):
    [post] = posts("text,date,time\na,2026-03-25,10:05 PM\n")
    assert (post.date, post.time) == ("2026-03-25 22:05", None)


@given(st.text("0123456789:/.,- +TZAPMeEk٣²", max_size=30) | st.text())
def test_no_cell_is_a_crash(cell):
    assert read_dates([cell]).keys() == read_counts([cell]).keys() == {cell}


def test_counts():
    cells = ["1’200", "1\u202f200", "1,200.00", "1.200,0", "1,2 K", "1.2E+03", "١٢٠٠", "1200,0"]
    assert set(read_counts(cells).values()) == {1200}
    assert set(read_counts(["1.5", "1,200K", "many", "1,2", "12 34"]).values()) == {None}
    assert read_counts(["5.000", "12"]) == {"5.000": 5000, "12": 12}
    assert read_counts(["5.000", "1200.000"]) == {"5.000": None, "1200.000": 1200}


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("retweets.csv", (2, 500)),
        ("three_authors.csv", (3, 600)),
        ("early.csv late.csv", (1, 9000)),
        ("late.csv early.csv", (1, 9000)),
        ("tg1.json tg2.json", (2, 0)),
        ("tg1.json tg1.json", (1, 0)),
        ("march_noid.csv april_noid.csv", (2, 15)),
    ],
)
def test_posts_and_reposts(names, expected):
    found = posts_in(*(CASES / "counts" / name for name in names.split()))
    assert spread_of(found) == expected and len(found) == expected[0]


def test_retweets_of_one_original_count_its_reposts_once(posts):
    rows = [f"RT @amy: {CLAIM},90", f"RT @amy: {CLAIM[:40]}…,100", f"RT @bo: {CLAIM},7"]
    found = posts("\n".join(["text,retweets", *rows]))
    assert all(post.is_repost and not post.original for post in found)
    assert spread_of(found) == (3, 107)
    found = posts(f"text,retweets,author\n{CLAIM},5,cy\n{CLAIM},95,amy\n" + ",x\n".join(rows))
    assert [post.original for post in found] == [None, None, found[1], found[1], None]
    assert spread_of(found) == (5, 112)


def test_a_retweet_has_the_original_that_its_export_holds(posts):
    original = {"id": "1", "text": CLAIM, "created_at": "2026-03-01T10:00:00.000Z"}
    counted = {"public_metrics": {"retweet_count": 40}}
    retweet = {"text": "RT @amy: The…", "created_at": "2026-03-04T10:00:00.000Z"} | counted
    retweet |= {"referenced_tweets": [{"type": "retweeted", "id": "1"}]}
    page = {"data": [retweet | {"id": "2"}, retweet | {"id": "3"}]}
    page = json.dumps(page | {"includes": {"tweets": [original]}})
    found = posts(page, suffix="jsonl")
    held = found[0].original
    assert (held.id, held.url, held.date) == ("1", "https://x.com/i/status/1", "2026-03-01 10:00")
    assert (found[0].date, spread_of(found)) == ("2026-03-04 10:00", (2, 40))
    assert spread_of(posts(page, json.dumps(original | counted), suffix="jsonl")) == (3, 40)


def test_what_tells_two_posts_apart(posts):
    def count(*tables):
        return spread_of(posts(*tables))[0]

    assert count("id,text\n1,a\n", "id,text\n1,b\n") == 2
    assert count("id,text,chat\n1,a,x\n", "id,text,chat\n1,a,y\n", "id,text,chat\n1,a,x\n") == 2
    assert count("id,text,url\n1,a,http://e.org/1\n", "text,url\na,http://e.org/1\n") == 1
    assert count("id,text,url\n1,a,http://e.org/1\n", "id,text,url\n1,edited,http://e.org/1\n") == 1
    assert count("text,link,author\na,http://e.org/story,amy\na,http://e.org/story,bo\n") == 2
    assert count("id,text\n1.35935E+18,a\n1.35935E+18,a\n") == 2
    long = "1359351234567890123"
    assert count(*(f"id,text,url\n{long},a,http://{h}.org/{long}\n" for h in "ab")) == 1
    chat = "text,author,date\n" + "a,amy,2026-03-01 10:00\n" * 2
    assert count(chat, chat + "a,bo,2026-03-01 10:00\n") == 3


def test_a_chats_file_name_does_not_show_its_sender():
    names = ["a/Conversa do WhatsApp com +44 7700 900123.txt", "inbox/orla_1022334455667788"]
    assert list(map(shown_name, names)) == ["a WhatsApp chat", "a Messenger chat"]
    assert shown_name("exports/posts_1.json") == "posts_1.json"
