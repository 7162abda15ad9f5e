from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data import Record
from data.cleaning import Cleaning, clean
from data.splits import assign_splits, balanced_rows
from tokenizer import normalize_tweet

SHARES = {"train": 0.8, "test": 0.13, "val": 0.07}


def split(records, seed=0):
    return assign_splits(records, SHARES, seed, key=lambda record: record.text)


def test_each_label_is_split_in_the_shares_by_seed():
    records = [Record(f"post {n}", label="rare" if n < 100 else "usual") for n in range(1000)]
    names = split(records)
    assert Counter(names[:100]) == {"train": 80, "test": 13, "val": 7}
    assert Counter(names[100:]) == {"train": 720, "test": 117, "val": 63}
    assert names == split(records) != split(records, seed=1)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(-15, 8), st.booleans()), max_size=30))
def test_no_text_or_conversation_is_parted(rows):
    records = [
        Record(
            f"post {text}", label=str(label), conversation_id=str(thread) if thread > 0 else None
        )
        for text, thread, label in rows
    ]
    homes = {}
    for record, name in zip(records, split(records), strict=True):
        for tie in filter(None, (record.text, record.conversation_id)):
            assert homes.setdefault(tie, name) == name


def split_by_cleaning(records):
    return [row["split"] for row in clean(records, normalize_tweet, Cleaning(shares=SHARES))]


@pytest.mark.parametrize("splitter", [split, split_by_cleaning])
@pytest.mark.parametrize(
    "prefix, first_id, no_parent", [("", 0, None), ("t1_", 1, None), ("", 1, "0"), ("", 0, "-1")]
)
def test_replies_stay_with_their_parents_without_a_conversation_id(
    splitter, prefix, first_id, no_parent
):
    ids = [f"{prefix}{first_id + n}" for n in range(200)]
    records = [
        Record(f"post {n}", id=ids[n], parent_id=ids[n - 1] if n % 4 else no_parent)
        for n in reversed(range(200))
    ]
    names = splitter(records)
    assert all(len(set(names[n : n + 4])) == 1 for n in range(0, 200, 4))
    assert set(names) == set(SHARES)


def test_every_split_gets_a_row_if_it_can():
    assert sorted(split([Record(text) for text in "abc"])) == ["test", "train", "val"]
    assert sorted(split([Record(text) for text in "ab"])) == ["test", "train"]


def test_one_huge_conversation_goes_to_train_and_is_made_up_for():
    records = [Record(f"post {n}", conversation_id="1" if n < 700 else None) for n in range(1000)]
    assert Counter(split(records)) == {"train": 800, "test": 130, "val": 70}


def test_balance_keeps_the_order_and_draws_by_seed():
    labels = ["rare" if n % 10 == 0 else "usual" for n in range(100)]
    kept = balanced_rows(labels, seed=0)
    assert Counter(labels[row] for row in kept) == {"rare": 10, "usual": 10}
    assert kept == sorted(kept) == balanced_rows(labels, seed=0)
    assert kept != balanced_rows(labels, seed=1)
