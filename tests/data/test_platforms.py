"""Each site's exports, invented after the shapes in its documentation or source."""

import argparse
import json
import random
import shutil

import pytest

from claimbert.commands.file_flags import add_reading_arguments, columns_from
from data import Columns, read_records
from tests.data.reading import CASES, case, lines, texts, trees
from tests.data.test_reader_fuzz import (
    OLD_POST,
    ROUNDS,
    SEED,
    damage_bytes,
    damage_values,
    read_or_refuse,
)
from tests.data.test_x_posts import PAGE

PUBLIC = ["https://www.w3.org/ns/activitystreams#Public"]


def listing(*things):
    return {"kind": "Listing", "data": {"children": list(things), "after": None}}


def comment(name, parent, body, *replies):
    data = {"id": name, "parent_id": parent, "link_id": "t3_s", "body": body}
    return {"kind": "t1", "data": data | {"replies": listing(*replies) if replies else ""}}


def skeet(key, text, parent=None, **record):
    record |= {"$type": "app.bsky.feed.post", "text": text}
    if parent:
        record["reply"] = {"root": {"uri": skeet(1, "")["uri"]}, "parent": {"uri": parent["uri"]}}
    return {"uri": f"at://did:plc:a/app.bsky.feed.post/{key}", "record": record, "labels": []}


def note(key, content, **more):
    post = {"id": f"https://m.example/users/ann/statuses/{key}", "type": "Note", "to": PUBLIC}
    return {"type": "Create", "actor": "ann", "object": post | {"content": content} | more}


def chat(number, kind, *messages):
    numbered = [{"id": at, "type": "message"} | each for at, each in enumerate(messages, 1)]
    return {"name": f"Chat {number}", "type": kind, "id": number, "messages": numbered}


SUBMISSION = {"id": "s", "title": "Tea &amp; tolls", "selftext": "**Up** [here](https://a.org/x)"}
SUBMISSION |= {"created_utc": 1772355600.0, "permalink": "/r/a/comments/s/", "num_crossposts": 2}
MORE = {"kind": "more", "data": {"count": 9, "children": ["x", "y"]}}
REDDIT = [
    listing({"kind": "t3", "data": SUBMISSION}),
    listing(comment("a", "t3_s", "[deleted]", comment("b", "t1_a", "No."), MORE)),
]
ROOT = skeet(1, "first")
MIDDLE = skeet(2, "second", ROOT)
GONE = {"uri": "at://did:plc:b/app.bsky.feed.post/9", "notFound": True}
THREAD = {"post": MIDDLE, "parent": {"post": ROOT}}
THREAD |= {"replies": [GONE, {"post": skeet(3, "", MIDDLE), "replies": []}]}
STATUS = {"id": "1", "in_reply_to_id": None, "account": {"acct": "ann"}, "reblogs_count": 5}
STATUS |= {"content": "<p>a &lt;b&gt;<br />c</p>", "spoiler_text": "tolls", "reblog": None}
OUTBOX = {
    "type": "OrderedCollection",
    "orderedItems": [
        note(1, "<p>one</p>", contentMap={"nl": "<p>one</p>"}, shares={"totalItems": 3}),
        note(2, "<p>two</p>", inReplyTo=note(1, "")["object"]["id"]),
        note(3, "<p>private</p>", to=["https://m.example/users/bo"]),
        {"type": "Announce", "actor": "ann", "object": "https://b.example/9"},
    ],
}
CHATS = [
    chat(
        7,
        "public_channel",
        {"type": "service", "action": "create_channel", "title": "Chat", "text": ""},
        {"text": "", "photo": "photos/1.jpg", "date_unixtime": "1772355600"},
        {"text": [{"type": "link", "text": "a.org"}], "reply_to_message_id": 2},
        {"text": "far", "reply_to_message_id": 2, "reply_to_peer_id": "channel5"},
    ),
    chat(8, "private_group", {"text": "hi"}, {"text": "", "poll": {"question": "Why?"}}),
]
ACCOUNT = {"about": "Data", "chats": {"list": CHATS[:1]}, "left_chats": {"list": CHATS[1:]}}
VIDEO = {"title": "The dam", "webpage_url": "https://www.youtube.com/watch?v=v"}
VIDEO |= {"comments": json.loads((CASES / "youtube_comments.json").read_text())}
SHAPES = [PAGE, OLD_POST, *REDDIT, {"thread": THREAD}, STATUS, OUTBOX, ACCOUNT, CHATS[0], VIDEO]


@pytest.mark.parametrize("value", SHAPES, ids=range(len(SHAPES)))
def test_every_site_gives_the_same_columns_which_read_back_unchanged(read, value):
    rows = [record.fields for record in read(lines(value), "a.json")]
    shared = {"id", "text", "created_at", "author", "lang", "conversation_id", "parent_id"}
    assert rows and all(row.keys() >= shared | {"reposts", "url"} for row in rows)
    assert [record.fields for record in read(lines(*rows), "b.jsonl")] == rows


def test_x_has_reposts_and_a_link_beside_its_own_columns(read):
    row = read(lines(PAGE), "a.jsonl")[0].fields
    assert (row["reposts"], row["retweet_count"], row["url"]) == (3, 3, "https://x.com/i/status/12")


def test_reddit_submissions(read):
    assert texts(case("reddit_submissions.jsonl")) == [
        "Town library lost a third of its budget",
        "Tram line opened two years late",
        "Water bills doubled here in 2031\n\nAnyone else?",
    ]
    table = "id,title,selftext,mark\ns,Tolls,Up again,1\n"
    assert [(r.text, r.label) for r in read(table, label="mark")] == [("Tolls\n\nUp again", "1")]
    assert texts(read(table, text="title")) == ["Tolls"]
    assert texts(read(lines(SUBMISSION), "a.jsonl", text="title")) == ["Tea &amp; tolls"]
    assert texts(read("body,id\n[deleted],1\n")) == [""]


def test_a_reddit_thread(read, caplog):
    records = read(json.dumps(REDDIT), "a.json")
    assert texts(records) == ["Tea & tolls\n\nUp here https://a.org/x", "", "No."]
    assert trees(records) == ["s .a ..b"]
    row = records[0].fields
    assert (row["created_at"], row["reposts"]) == ("2026-03-01T09:00:00.000Z", 2)
    assert row["url"] == "https://www.reddit.com/r/a/comments/s/"
    assert 'not read (1): "more" stubs' in caplog.text
    dump = lines(comment("b", "t3_s", "No.")["data"], SUBMISSION)
    assert trees(read(dump, "a.ndjson")) == ["s .b"]


def test_bluesky():
    first, second = case("bluesky.json")
    assert (first.lang, first.fields["reposts"], second.lang) == ("en", 4, "nl")
    assert second.parent_id == second.conversation_id == first.id
    assert first.fields["url"] == "https://bsky.app/profile/did:plc:aaa/post/1"


def test_a_bluesky_thread(read, caplog):
    records = read(lines({"thread": THREAD}), "a.json")
    assert texts(records) == ["first", "second", ""]
    assert [record.parent_id for record in records] == [None, ROOT["uri"], MIDDLE["uri"]]
    assert "not read (1): deleted or blocked" in caplog.text


@pytest.mark.parametrize(
    "value",
    [
        {"feed": [{"post": MIDDLE, "reply": {"parent": ROOT}, "reason": {}}], "cursor": "1"},
        {"records": [{"uri": MIDDLE["uri"], "value": MIDDLE["record"]}]},
        {
            "did": "did:plc:a",
            "kind": "commit",
            "commit": {"collection": "app.bsky.feed.post", "rkey": "2", "record": MIDDLE["record"]},
        },
    ],
)
def test_blueskys_other_shapes(read, value):
    [record] = read(lines(value, {"did": "did:plc:a", "kind": "identity"}), "a.jsonl")
    assert (record.text, record.id, record.parent_id) == ("second", MIDDLE["uri"], ROOT["uri"])


def test_a_shortened_bluesky_link_is_made_whole(read):
    link = {"index": {"byteStart": 3, "byteEnd": 14}, "features": [{"uri": "https://a.org/long"}]}
    post = skeet(1, "é a.org/lo... ok", facets=[link])
    assert texts(read(lines(post), "a.json")) == ["é https://a.org/long ok"]


def test_mastodon(read):
    assert texts(case("mastodon.jsonl")) == [
        "@ann Tolls rose by half.\n\nNobody voted for it. #tolls"
    ]
    boost = STATUS | {"id": "2", "content": "", "account": {"acct": "bo"}, "reblog": STATUS}
    picture = STATUS | {"id": "3", "content": "", "spoiler_text": "", "in_reply_to_id": "1"}
    records = read(lines({"ancestors": [boost], "descendants": [picture]}), "a.json")
    assert (texts(records), trees(records)) == (["tolls\n\na <b>\nc", ""], ["1 .3"])
    assert (records[0].fields["author"], records[0].fields["reposts"]) == ("ann", 5)


def test_a_mastodon_archive(tmp_path, caplog):
    actor = {"type": "Person", "inbox": "https://m.example/inbox", "summary": "<p>me</p>"}
    files = {"outbox": OUTBOX, "actor": actor, "likes": {"orderedItems": ["https://b.example/1"]}}
    for name, value in files.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(value))
    one, two = read_records([tmp_path])
    assert (one.text, one.lang, one.fields["reposts"], two.parent_id) == ("one", "nl", 3, one.id)
    assert "not read (2): direct messages" in caplog.text


def test_telegram():
    records = case("telegram.json")
    assert records[1].text == "The ferry fare rose forty percent since May."
    assert trees(records) == ["1 .2 ..3"]


def test_a_whole_telegram_account_with_its_attachments(tmp_path, caplog):
    files = tmp_path / "export" / "chats" / "chat_1" / "files"
    files.mkdir(parents=True)
    (files / "minutes.txt").write_text("no post")
    (tmp_path / "export" / "result.json").write_text(json.dumps(ACCOUNT, indent=1))
    for path in (
        tmp_path / "export",
        shutil.make_archive(tmp_path / "a", "zip", tmp_path / "export"),
    ):
        records = list(read_records([path]))
        assert texts(records) == ["", "a.org", "far", "hi", "Why?"]
        assert trees(records) == ["7/2 .7/3", "7/4", "8/1", "8/2"]
    assert [record.fields["url"] for record in records[2:4]] == ["https://t.me/c/7/4", None]
    assert records[0].fields["created_at"] == "2026-03-01T09:00:00.000Z"
    assert "not read (1): service messages" in caplog.text


def test_youtube(read):
    video = read(lines(VIDEO), "v.info.json")
    assert trees(case("youtube_comments.json")) == trees(video) == ["UgA .UgA.1", "UgB"]
    assert video[0].parent_id is None
    assert video[2].fields["url"] == "https://www.youtube.com/watch?v=v&lc=UgB"
    assert trees(read("id,parent,text\na,root,x\nb,root,y\n")) == ["a", "b"]


def test_values_of_the_wrong_type_never_crash(read):
    generator = random.Random(SEED)
    nested = json.loads((CASES / "nested_replies.json").read_text())
    for _ in range(ROUNDS * 4):
        value = damage_values(generator.choice([*SHAPES, nested]), generator)
        read_or_refuse(read, json.dumps(value), "a.json")


def test_a_telegram_message_of_an_unknown_type_is_still_whole(read):
    value = chat(1, "private_group", {"text": "a"}, {"type": "new", "text": ["b", {"text": "c"}]})
    assert texts(read(lines(value), "a.json")) == ["a", "bc"]


def test_reading_flags_round_trip():
    parser = argparse.ArgumentParser()
    add_reading_arguments(parser)
    columns = Columns(text="a", header=False, quoted=False, transcript=True, posts_at="a.b")
    flags = [word for pair in columns.flags().items() for word in pair if word is not None]
    assert columns_from(parser.parse_args(flags)) == columns


def test_exports_that_were_trimmed_to_a_few_keys(read):
    assert texts(read(lines({"content": "<p>a</p>", "account": {"acct": "b"}}), "a.json")) == ["a"]
    dump = lines({"title": "[deleted by user]", "selftext": ""}, {"body": "b", "subreddit": "c"})
    assert texts(read(dump, "a.jsonl")) == ["", "b"]


def test_a_direct_message_on_mastodon_is_left_out(caplog):
    assert texts(case("sites/mastodon_direct.json")) == ["Fares rose 40%."]
    assert "not read (1): direct messages" in caplog.text


def test_jetstream_gives_blueskys_posts_alone():
    post, reply = case("sites/jetstream_v2.jsonl")
    assert (reply.text, reply.parent_id) == ("No, only 4%.", post.id)
    assert texts(case("sites/jetstream_other_app.jsonl")) == [post.text]


def test_youtubes_api(read):
    records = case("sites/youtube_api.json")
    assert trees(records) == ["A .A.1", "B"]
    assert records[1].fields["url"] == "https://www.youtube.com/watch?v=v1&lc=A.1"
    assert records[1].fields["created_at"] == "2025-03-14T10:00:00Z"
    reply = {"id": "A.2", "snippet": {"textDisplay": "It isn&#39;t<br><b>so</b>", "parentId": "A"}}
    [record] = read(lines({"kind": "youtube#commentListResponse", "items": [reply]}), "a.json")
    assert (record.text, record.parent_id) == ("It isn't\nso", "A")


def test_zeeschuimer(read):
    records = case("sites/zeeschuimer.ndjson")
    assert texts(records) == ["The ferry budget doubled to nine million pounds."] * 2
    assert [record.id for record in records] == ["1_2", "2_2"]
    assert texts(case("sites/zeeschuimer.ndjson", text="data.caption.text")) == texts(records)
    others = {
        "tiktok.com": {"desc": "a & b", "createTime": 1772355600, "stats": {"shareCount": 3}},
        "twitter.com": {"legacy": {"full_text": "a &amp; b", "retweet_count": 3}},
    }
    for site, post in others.items():
        [record] = read(lines({"item_id": "1", "source_platform": site, "data": post}), "a.ndjson")
        assert (record.text, record.fields["reposts"]) == ("a & b", 3)
    unknown = (CASES / "sites/zeeschuimer.ndjson").read_text().replace("instagram", "other")
    with pytest.raises(ValueError, match=r"the columns are 'data\.caption\.text'"):
        read(unknown, "a.ndjson")


def test_crowdtangle(read):
    first, second = case("sites/crowdtangle.csv")
    assert second.text == "Share this!\n\nThe Harwick dam leaked 40 million litres last year."
    assert (first.fields["created_at"], first.fields["reposts"]) == (
        "2025-03-14 10:00:00 GMT",
        "12",
    )
    assert first.fields["Page Name"] == "Harwick News"
    assert texts(case("sites/crowdtangle.csv", text="Message"))[1] == "Share this!"
    assert texts(read("ACCOUNT,post_created,Description\nann,2025-03-14,Tolls\n")) == ["Tolls"]
    links = case("sites/crowdtangle_links.jsonl")
    assert links[1].text == "The ferry budget doubled to nine million pounds"
    assert links[1].fields["url"] == "https://social.example/p/1"


@pytest.mark.parametrize(
    "name",
    [
        *("chats/discord.json", "chats/messenger.json", "chats/whatsapp.txt"),
        *("sites/crowdtangle.csv", "sites/crowdtangle_links.jsonl", "sites/youtube_api.json"),
        *("sites/zeeschuimer.ndjson", "sites/reddit_placeholders.jsonl", "labels/prodigy.jsonl"),
    ],
)
def test_flat_rows_read_back_unchanged_and_damage_is_no_crash(read, name):
    rows = [record.fields for record in case(name)]
    assert [record.fields for record in read(lines(*rows), "b.jsonl")] == rows
    content, generator = (CASES / name).read_bytes(), random.Random(SEED)
    for _ in range(ROUNDS // 3):
        if name.endswith(".json"):
            read_or_refuse(read, json.dumps(damage_values(json.loads(content), generator)), name)
        else:
            read_or_refuse(read, damage_bytes(content, generator), name)


def test_what_stands_in_for_a_removed_post_is_no_text(read):
    kept = [text for text in texts(case("sites/deleted.csv")) if text.strip()]
    assert kept == ["https://t.co/x", "The council spent 4 million dollars on the new bridge."]
    said = "This Post was deleted by the mayor. He hid 4 million."
    assert texts(read(said, "a.txt")) == [said]


def test_reddits_markdown_and_quotations(read):
    assert texts(case("sites/reddit_placeholders.jsonl")) == [
        *("", "", "Fares rose.\n\nBy ~40% - a lot.", "Fares rose 4% last year."),
        "No they did not.",
    ]
    table = 'body,subreddit\n"> It rose.\n\nNo.",a\n>50% of us pay,a\n'
    assert [text.strip() for text in texts(read(table))] == ["No.", ">50% of us pay"]
