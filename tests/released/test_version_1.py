"""Models and runs of version 1 go on reading text, and counting their steps, as they did."""

import pytest

from claimbert.training.settings import settings_for
from tokenizer import normalize_aligned, normalize_tweet, split_sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@ann-lee.bsky.social @bo@masto.example", "[MEN] -lee.bsky.social [MEN] [MEN] .example"),
        ("rt@ann f*@k", "rt@ann f* [MEN]"),
        ("https://t.co/x?amp=1 a.example.de/x", "[URL] ?amp=1 a.example.de/x"),
        ("https://a.org/x–y cafe\u0301", "[URL] –y cafe\u0301"),
    ],
)
def test_it_normalises_as_it_did(text, expected):
    assert normalize_tweet(text, version=1) == normalize_aligned(text, version=1).text == expected


@pytest.mark.parametrize(
    "sentences",
    [
        ["It shut.[4] It fell."],
        ["1. Tolls rose 2.", "Buses stopped"],
        ["Ask Ann and co.", "about it."],
    ],
)
def test_it_splits_sentences_as_it_did(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text, version=1)] == sentences


def test_the_tiny_bert_pretrains_for_three_epochs():
    settings = settings_for({"stage": "mlm", "out": "", "version": 1}, 128)
    assert settings.total_steps(3200) * settings.batch_size == 3 * 3200
