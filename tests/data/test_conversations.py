from collections import Counter
from importlib import resources

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data import Record, read_records
from data.conversations import build_conversations


def post(name, parent=None, conversation=None, text=None):
    return Record(text or name, id=name, parent_id=parent, conversation_id=conversation)


def outline(*records):
    """Each conversation's texts in order, with a dot for each level of depth."""
    return [
        " ".join("." * each.depth + each.record.text for each in conversation.posts)
        for conversation in build_conversations(records)
    ]


def test_rows_out_of_order_come_back_in_reading_order(caplog):
    rows = [post("11", "9"), post("20"), post("10", "8"), post("9", "8"), post("8")]
    assert outline(*rows) == ["8 .9 ..11 .10", "20"]
    assert not caplog.text


def test_a_reply_to_a_missing_post_hangs_from_the_root(caplog):
    rows = [post("c", "gone", "a"), post("d", "c", "a"), post("a", None, "a")]
    [conversation] = build_conversations(rows)
    assert [(each.parent, each.parent_missing) for each in conversation.posts] == [
        (None, False),
        (0, True),
        (1, False),
    ]
    assert not conversation.root_missing
    assert "replies to a missing post, placed under their conversation's first: 1" in caplog.text


@pytest.mark.parametrize("named", ["1", None])
def test_the_earliest_reply_stands_in_for_a_missing_root(named):
    [conversation] = build_conversations([post("3", "1", named), post("2", "1", named)])
    assert (conversation.id, conversation.root_missing) == ("1", True)
    assert [each.record.id for each in conversation.posts] == ["2", "3"]


def test_repeats_merge_but_other_text_under_the_same_id_is_kept(caplog):
    rows = [post("a"), post("b", "a"), post("b", "a"), post("b", "a", text="edited")]
    [conversation] = build_conversations(rows)
    copies = [(each.record.text, each.copies) for each in conversation.posts]
    assert copies == [("a", 1), ("b", 2), ("edited", 1)]
    assert len(caplog.records) == 2


def test_a_cycle_is_cut_at_its_first_post(caplog):
    rows = [post("d", "c"), post("a", "c"), post("b", "a"), post("c", "b")]
    assert outline(*rows) == ["a .b ..c ...d"]
    assert "cycles of replies, each cut at its first post: 1" in caplog.text


def test_posts_without_ids_are_never_merged():
    rows = [Record("x"), Record("x"), post("a"), Record("y", parent_id="a")]
    assert outline(*rows) == ["x", "x", "a .y"]


@pytest.mark.parametrize("link", ["t3_s", None])
def test_reddit_prefixes(link):
    rows = [post("k", "t1_j", link), post("j", "t3_s", link), post("s")]
    assert outline(*rows) == ["s .j ..k"]


def test_a_forum_that_numbers_each_thread_from_one():
    rows = [post("1", "0", "cats"), post("1", "0", "dogs"), post("2", "1", "dogs", "woof")]
    assert outline(*rows) == ["1", "1 .woof"]


def test_a_parent_of_zero_or_oneself_marks_a_root():
    rows = [post("1", "0"), post("2", "0"), post("3", "3")]
    assert [each.root_missing for each in build_conversations(rows)] == [False] * 3
    assert outline(post("0"), post("1", "0")) == ["0 .1"]


def test_a_chain_ten_thousand_deep():
    rows = [post(f"p{n}", f"p{n - 1}" if n else None) for n in reversed(range(10_000))]
    [conversation] = build_conversations(rows)
    assert [each.depth for each in conversation.posts] == list(range(10_000))


NAMES = st.sampled_from([None, "0", "1", "2", "3", "t1_3", "x"])


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.builds(post, NAMES, NAMES, NAMES, st.sampled_from("ab")), max_size=12))
def test_any_rows_make_sound_trees_that_lose_nothing(rows):
    texts = Counter()
    for conversation in build_conversations(rows):
        root, *replies = conversation.posts
        assert (root.parent, root.depth) == (None, 0)
        for position, reply in enumerate(replies, start=1):
            assert reply.parent < position
            assert reply.depth == conversation.posts[reply.parent].depth + 1
        for each in conversation.posts:
            texts[each.record.text] += each.copies
    assert texts == Counter(row.text for row in rows)


def test_the_starter_conversations_are_whole(caplog):
    path = resources.files("data") / "starter" / "conversations.jsonl"
    conversations = build_conversations(read_records([str(path)]))
    assert len(conversations) == 16
    labels = {each.record.label for conversation in conversations for each in conversation.posts}
    assert labels == {"support", "deny", "query", "comment"}
    assert "WARNING" not in caplog.text


def test_rumoureval_has_the_published_counts(corpora):
    conversations = build_conversations(read_records([corpora / "rumoureval" / "test.jsonl"]))
    posts = [each for conversation in conversations for each in conversation.posts]
    assert (len(conversations), len(posts)) == (28, 1049)
    assert sum(each.parent_missing for each in posts) == 2


def test_files_that_each_number_their_posts_from_one_stay_apart():
    records = [
        Record(f"{name} {number}", source=name, id=number, parent_id=parent)
        for name in ("a.csv", "b.csv")
        for number, parent in (("1", None), ("2", "1"))
    ]
    found = [[post.record.text for post in each.posts] for each in build_conversations(records)]
    assert found == [["a.csv 1", "a.csv 2"], ["b.csv 1", "b.csv 2"]]
