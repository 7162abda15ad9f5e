"""A column is known by what it holds, and then by the words in its name."""

import csv
import io
import json
import pickle
import random

import pytest

from claimbert.analyst.digest.reading import posts_of_one_file
from claimbert.analyst.digest.reposts import spread_of
from data import Columns, read_records
from data.errors import ColumnQuestion, InputError
from data.names import standard_row
from data.options import columns_from
from data.roles import words_in
from tests.data.reading import CASES, case, lines, posts_in, texts, trees

COLUMNS = CASES / "columns"
CLAIMS = [
    "The new ferry cost the county 40 million dollars.",
    "Tap water in Elmford has three times the legal lead limit.",
    "The council closed nine libraries last year.",
]
REMARKS = [f"Seen by the night desk on round {n}" for n in range(3)]
DAYS = ["2026-01-05 08:00", "2026-02-05 08:00", "2026-03-05 08:00"]
OTHER_DAYS = ["2019-07-01 10:00", "2020-08-02 11:00", "2021-09-03 12:00"]
LINKS = [f"https://example.org/p/{n}" for n in range(3)]
OTHER_LINKS = [f"https://example.com/story/{n}" for n in range(3)]


def table(columns):
    content = io.StringIO()
    csv.writer(content).writerows([columns, *zip(*columns.values(), strict=True)])
    return content.getvalue()


def doubts_in(caplog):
    return [record.doubt for record in caplog.records if hasattr(record, "doubt")]


def test_the_time_of_posting_beats_that_of_the_scrape():
    posts = posts_in(COLUMNS / "brightdata_facebook.json")
    assert [post.date for post in posts] == DAYS
    assert [post.reposts for post in posts] == [30, 60, 90]


def test_a_blank_id_loses_and_the_posts_date_and_link_are_found():
    first, second = posts_in(COLUMNS / "nodexl_edges.csv")
    assert (first.id, first.date) == ("1900000000000000001", "2026-03-25 19:45")
    assert second.url == "https://example.org/acct2/status/1900000000000000002"


def test_reposts_under_a_vendors_name_or_in_a_struct():
    assert spread_of(posts_in(COLUMNS / "brandwatch.csv")).reposts == 250
    [post] = posts_in(COLUMNS / "x_nested.parquet")
    assert (post.text, post.reposts) == ("Roads & bridges cost 40 million euros.", 900)


@pytest.mark.parametrize("name", ["meltwater.csv", "meltwater.xlsx"])
def test_numbers_are_not_the_text_and_a_day_gets_its_time(name):
    posts = posts_in(COLUMNS / name)
    assert texts(posts) == CLAIMS
    assert (posts[0].id, posts[0].date, posts[0].reposts) == ("d1", "2026-03-25 22:03", 12)


def test_a_lone_column_of_prose_is_the_text():
    notes = posts_in(COLUMNS / "community_notes.tsv")
    assert texts(notes)[1:] == CLAIMS[1:]
    assert (notes[1].id, notes[1].date) == ("1500000000000000001", "2022-06-15 18:40")
    turns = posts_in(COLUMNS / "debate.csv")
    assert texts(turns) == CLAIMS
    assert (turns[0].speaker, turns[0].time, turns[0].date) == ("AB", "1M 20S", None)


def test_a_constant_is_not_the_text_and_every_choice_is_printed(caplog):
    caplog.set_level("INFO")
    record = case("columns/unnamed.csv")[0]
    assert record.layout.chosen == {"text": "col_b", "id": "ref", "date": "when"}
    assert "columns text = 'col_b', id = 'ref', date = 'when'" in caplog.text
    case("columns/meltwater.csv")
    assert "reposts = 'Reposts' or 'Shares', time = 'Time'" in caplog.text


def test_xs_web_app_gives_whole_ids_and_whole_retweets():
    records = case("columns/zeeschuimer_x.ndjson")
    assert trees(records[:3]) == ["2036000000000000001 .2036000000000012345 ..2036000000000067891"]
    assert records[3].text.startswith("RT @example_b: The council says")
    assert records[3].text.endswith("40 million euros more than planned.")
    assert records[3].fields["retweeted_id"] == "2036000000000088888"


def test_a_table_that_keeps_its_deleted_rows_is_refused(tmp_path, caplog):
    for pattern in ("delta_table", "delta_table/*", "delta_table/*.parquet"):
        with pytest.raises(InputError, match=r"delta_table.* belongs to a Delta table.*deleted"):
            list(read_records((CASES / "columns").glob(pattern)))
    assert len(case("columns/delta_table/part-00000-a.snappy.parquet")) == 2
    assert "it is part of a Delta table" in caplog.text
    for name in ("data/0.parquet", "metadata/v1.metadata.json"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()
    with pytest.raises(InputError, match="an Iceberg table"):
        list(read_records([tmp_path]))


@pytest.mark.parametrize("units", [",,-", ",(UTC),[count]", ",dd/mm/yyyy,per day"])
def test_a_row_of_units_is_no_post(read, caplog, units):
    assert texts(read(f"text,date,shares\n{units}\nrain,25/03/2026,7\n")) == ["rain"]
    assert "line 2: skipped a row of units" in caplog.text


@pytest.mark.parametrize("first", ["snow,,NA", "[deleted],,-", ",24/03/2026,-", ",,3"])
def test_a_first_post_with_gaps_is_no_row_of_units(read, first):
    assert len(read(f"text,date,shares\n{first}\n5 died,25/03/2026,7\n")) == 2


@pytest.mark.parametrize("totals", ["Total,,12", ",Grand total:,12", "SUM,,1 200"])
def test_a_row_of_totals_is_no_post(read, caplog, totals):
    assert texts(read(f"id,text,shares\n1,Total,5\n2,rain,7\n{totals}\n")) == ["Total", "rain"]
    assert "line 4: skipped a row of totals" in caplog.text
    assert texts(read("text,shares\nTotal,5\n")) == ["Total"]


def test_a_spreadsheets_serial_days_need_a_dates_name(read):
    records = read(table({"text": CLAIMS, "views": [46106, 46107, 46108]}))
    assert "date" not in records[0].layout.chosen
    posts = posts_of_one_file(read(table({"text": CLAIMS, "Posted": [46106.5, 46107, 46108]})))
    assert [post.date for post in posts[:2]] == ["2026-03-25 12:00", "2026-03-26 00:00"]


@pytest.mark.parametrize(
    "name", ["datePosted", "date_posted", "Date Posted", "DATEPOSTED", "date.posted (2)"]
)
def test_the_words_in_a_name(name):
    assert words_in(name) == {"date", "posted"}


@pytest.mark.parametrize(
    ("role", "right", "wrong"),
    [
        ("text", ("col_b", CLAIMS), ("text", [""] * 3)),
        ("text", ("col_b", CLAIMS), ("text", [1, 2, 3])),
        ("text", ("col_b", CLAIMS), ("message", [REMARKS[0]] * 3)),
        ("text", ("col_b", CLAIMS), ("post", LINKS)),
        ("text", ("col_b", CLAIMS), ("title", ["Senator", "Vice President", "Mayor"])),
        ("text", ("col_b", CLAIMS), ("author_bio", REMARKS)),
        ("text", ("review_body", CLAIMS), ("col_a", REMARKS)),
        (
            "text",
            ("内容", ["新渡轮花了县里四千万美元", "议会去年关闭了九家图书馆", "好"]),
            ("n", DAYS),
        ),
        ("id", ("comment_id", "abc"), ("post_id", "xxy")),
        ("id", ("Document ID", "abc"), ("Author ID", "xyz")),
        ("date", ("Datum", DAYS), ("user_created", OTHER_DAYS)),
        ("date", ("timestamp", DAYS), ("date", [OTHER_DAYS[0]] * 3)),
        ("date", ("publishedAt", DAYS), ("updatedAt", OTHER_DAYS)),
        ("date", ("date", DAYS), ("published", [True, False, True])),
        ("date", ("created_utc", DAYS), ("created", OTHER_DAYS)),
        ("date", ("created_at", DAYS), ("created_date", [day[:10] for day in DAYS])),
        ("link", ("Enlace", LINKS), ("feed_url", [OTHER_LINKS[0]] * 3)),
        ("link", ("Enlace", LINKS), ("profile_url", OTHER_LINKS)),
        ("link", ("permalink", LINKS), ("url", OTHER_LINKS)),
        ("link", ("url", LINKS), ("post_url", [OTHER_LINKS[0]] * 3)),
        ("reposts", ("shareCount", [4, 5, 6]), ("retweet", [0, 1, 0])),
        ("reposts", ("Retweet", [4, 5, 6]), ("retweet_id", [7, 8, 9])),
    ],
)
def test_of_two_columns_the_right_one_wins_in_either_order(read, role, right, wrong):
    for pair in ([right, wrong], [wrong, right]):
        columns = dict(pair) | ({} if role == "text" else {"text": CLAIMS})
        assert read(table(columns))[0].layout.chosen[role] == right[0]


def test_nested_columns_are_chosen_alike(read):
    rows = [
        {"user": {"createdAt": joined, "url": home}, "item": {"words": text, "createdAt": day}}
        | {"stats": {"shareCount": 3}}
        for text, day, joined, home in zip(CLAIMS, DAYS, OTHER_DAYS, LINKS, strict=True)
    ]
    posts = posts_of_one_file(read(lines(*rows), "a.jsonl"))
    assert [(post.text, post.date, post.url, post.reposts) for post in posts] == [
        (text, day, None, 3) for text, day in zip(CLAIMS, DAYS, strict=True)
    ]


@pytest.mark.parametrize(
    "columns",
    [
        {"a": CLAIMS, "b": REMARKS},
        {"User Input": CLAIMS, "Result": REMARKS},
        {"text": [CLAIMS[0]] * 3, "description": REMARKS},  # one post may have been copied
        {"comments": [REMARKS[0], *[""] * 5], "b": CLAIMS * 2},
    ],
)
def test_a_tie_for_the_text_is_a_question(read, columns):
    with pytest.raises(ColumnQuestion, match="could each be the text") as caught:
        read(table(columns))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.role, copy.candidates, str(copy)) == ("text", list(columns), str(caught.value))


@pytest.mark.parametrize(
    ("role", "columns"),
    [
        ("date", {"a": DAYS, "b": OTHER_DAYS}),
        ("date", {"published_at": DAYS, "created_at": OTHER_DAYS}),
        ("link", {"a": LINKS, "b": OTHER_LINKS}),
        ("reposts", {"red_shares": [1, 2, 3], "blue_shares": [4, 5, 6]}),
    ],
)
def test_another_tie_stops_only_what_needs_the_column(read, role, columns):
    content = table({"text": CLAIMS} | columns)
    records = read(content)
    with pytest.raises(ColumnQuestion, match=f"pick one with --{role}-column") as caught:
        posts_of_one_file(records)
    assert (caught.value.role, caught.value.candidates) == (role, list(columns))
    for answer in (*columns, "none"):
        records = read(content, **{role: answer})
        assert records[0].layout.chosen.get(role, "none") == answer
        assert len(posts_of_one_file(records)) == 3


def test_two_spellings_of_one_time_are_no_tie(read):
    columns = {"text": CLAIMS, "a": DAYS, "b": [f"{day}:00 +00:00" for day in DAYS]}
    assert [post.date for post in posts_of_one_file(read(table(columns)))] == DAYS


def test_a_first_row_that_is_a_post_is_not_lost_as_a_header(read):
    content = "".join(f"{text},{n + 7}\n" for n, text in enumerate(["Good morning", *CLAIMS]))
    with pytest.raises(ColumnQuestion, match=r"looks like a post.*--no-header"):
        read(content)
    assert texts(read(content, header=False)) == ["Good morning", *CLAIMS]


def test_a_data_frames_one_numbered_column(read):
    assert texts(read(table({"": range(3), "0": CLAIMS}))) == CLAIMS


def test_numbers_alone_are_a_question(read):
    with pytest.raises(ColumnQuestion) as caught:
        read("id,comments\na,4\nb,5\n")
    assert caught.value.candidates == ["id", "comments"]


def test_an_empty_role_names_the_column_that_would_fit(read, caplog):
    content = table({"text": CLAIMS, "scraped_at": DAYS, "avatar": LINKS, "n1": [4, 9, 2]})
    posts = posts_of_one_file(read(content))
    assert {(post.date, post.url, post.reposts) for post in posts} == {(None, None, 0)}
    for doubt, name in zip(doubts_in(caplog), ("scraped_at", "avatar", "n1"), strict=True):
        assert name in doubt.problem and "--" not in doubt.problem
        assert f"--{doubt.option}-column" in doubt.remedy
    caplog.clear()
    [post, *_] = posts_of_one_file(read(content, date="scraped_at", link="none", reposts="N1"))
    assert (post.date, post.url, post.reposts, doubts_in(caplog)) == (DAYS[0], None, 4, [])


@pytest.mark.parametrize(("cell", "option"), [("01/02/2026", "date_order"), ("yesterday", "date")])
def test_unreadable_dates_are_a_doubt(read, caplog, cell, option):
    posts_of_one_file(read(f"text,date\nrain,{cell}\n"))
    [doubt] = doubts_in(caplog)
    assert doubt.option == option and cell in doubt.problem and "--" not in doubt.problem


def test_columns_that_never_share_a_row_are_read_as_one(read):
    columns = {"text": CLAIMS, "retweets": [4, "", 6], "shares": ["", 5, ""]}
    columns |= {"date_posted": ["", *DAYS[1:]], "timestamp": OTHER_DAYS}
    posts = posts_of_one_file(read(table(columns)))
    assert [post.reposts for post in posts] == [4, 5, 6]
    assert [post.date for post in posts] == [None, *DAYS[1:]]


def test_a_date_or_a_count_may_first_appear_late(read):
    rows = [*[{"text": "a"}] * 300, {"text": "b", "postedAt": DAYS[0], "num_shares": 4}]
    last = posts_of_one_file(read(lines(*rows), "a.jsonl"))[-1]
    assert (last.date, last.reposts) == (DAYS[0], 4)


def test_a_column_that_the_user_named_reads_back_without_options(read):
    content = table({"text": CLAIMS, "seen": DAYS, "created_at": OTHER_DAYS, "n": [4, 5, 6]})
    rows = [standard_row(record) for record in read(content, date="seen", reposts="n")]
    assert rows[0]["original_created_at"] == OTHER_DAYS[0]
    posts = posts_of_one_file(read(lines(*rows), "again.jsonl"))
    assert [(post.date, post.reposts) for post in posts] == list(zip(DAYS, [4, 5, 6], strict=True))


def test_the_options_in_python_and_as_flags():
    columns = columns_from({"date_column": 0, "link_column": "a", "reposts_column": "b"})
    assert columns == Columns(date="0", link="a", reposts="b")
    assert columns.flags() == {"--date-column": "0", "--link-column": "a", "--reposts-column": "b"}


NAMES = {
    "text": ["text", "Full Text", "Hit Sentence", "body", "summary", "postContent", "Inhalt", "c1"],
    "id": ["id", "post_id", "Document ID", "noteId", "ref", "Kennung"],
    "date": ["date", "created_at", "Date Posted", "publishedAt", "when", "timestamp", "Datum"],
    "link": ["url", "permalink", "Post Link", "tweetUrl", "Enlace"],
    "reposts": ["reposts", "num_shares", "Twitter Retweets", "shareCount", "n1"],
}


def decoys(generator, count):
    """Each with the names that it may have. One that is nameless can only be asked about."""

    def each(make):
        return [make(generator.randrange(2, 10**4)) for _ in range(count)]

    prose, day = "Lives near the harbour at number {}".format, "2019-07-{:02} 10:00".format
    return [
        (["text", "content", "ID", "date", "url", "shares", "blank"], [""] * count),
        (["message", "title", "query", "col_a"], ["Collected by the night desk"] * count),
        (["comments", "likes", "post", "views", "followers", "n2"], each(str)),
        (["author_bio", "userDescription", "quoted_text", "notes"], each(prose)),
        (["user_created", "scraped_at", "updatedAt", "Stand"], each(lambda n: day(n % 28 + 1))),
        (["timestamp", "date", "exported"], [day(1)] * count),
        (["profile_url", "Image URL", "Quelle"], each("https://example.com/u/{}".format)),
        (["user_id", "authorId", "Query Id", "Konto"], each(lambda n: str(10**17 + n))),
        (["is_retweet", "retweet", "published"], each(lambda n: str(n % 2 == 0))),
        (["author", "platform", "type", "kind"], each(lambda n: f"name{n % 3}")),
    ]


def test_renamed_shuffled_and_among_decoys_a_table_gives_its_posts_or_a_question(read, caplog):
    generator, count, answered = random.Random(0), 6, 0
    truth = {
        "text": [f"{CLAIMS[n % 3]} Day {n}." for n in range(count)],
        "id": [str(19 * 10**17 + n) for n in range(count)],
        "date": [f"2026-03-{n + 13} 08:00" for n in range(count)],
        "link": [f"https://example.org/p/{n}" for n in range(count)],
        "reposts": [7 * n + 2 for n in range(count)],
    }
    for _ in range(400):
        names = {role: generator.choice(NAMES[role]) for role in truth}
        pairs = [(names[role], cells) for role, cells in truth.items()]
        for choices, cells in generator.sample(decoys(generator, count), generator.randint(0, 6)):
            free = [name for name in choices if name not in dict(pairs)]
            pairs.append((generator.choice(free), cells))
        generator.shuffle(pairs)
        content, name = table(dict(pairs)), "a.csv"
        if generator.random() < 0.3:
            content, name = json.dumps(list(csv.DictReader(io.StringIO(content)))), "a.json"
        caplog.clear()
        try:
            posts = posts_of_one_file(read(content, name))
        except ColumnQuestion as question:
            assert names[question.role] in question.candidates, content
            continue
        answered += 1
        doubts = {doubt.option: doubt.problem for doubt in doubts_in(caplog)}
        for role, cells in truth.items():
            found = [getattr(post, "url" if role == "link" else role) for post in posts]
            is_said_to_be_empty = not any(found) and names[role] in doubts.get(role, "")
            assert found == cells or is_said_to_be_empty, (role, content)
    assert answered > 300
