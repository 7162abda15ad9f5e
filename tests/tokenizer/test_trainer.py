import os
import random
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path

import pytest

from tokenizer import WordPieceTokenizer, train_vocabulary, trainer
from tokenizer.merges import merged_pieces
from tokenizer.trainer import coverage, extend_vocabulary
from tokenizer.vocabulary import PLACEHOLDERS

SCORES = ["frequency", "likelihood"]


def invented_texts(seed, count=200):
    generator = random.Random(seed)
    syllables = ["ka", "lo", "mi", "ren", "tu", "sha", "e", "o"]
    words = ("".join(generator.choices(syllables, k=generator.randint(1, 4))) for _ in range(10**9))
    return [" ".join(islice(words, 8)) + "." for _ in range(count)]


def slow_merged_pieces(word_counts, score):
    """The obvious way: count everything afresh before each merge."""
    spellings = {word: [word[0], *(f"##{c}" for c in word[1:])] for word in word_counts}
    while True:
        pieces, pairs = Counter(), Counter()
        for word, spelling in spellings.items():
            pieces.update(spelling * word_counts[word])
            pairs.update(list(pairwise(spelling)) * word_counts[word])
        if not pairs:
            return
        if score == "likelihood":
            pairs = {(a, b): Fraction(n, pieces[a] * pieces[b]) for (a, b), n in pairs.items()}
        left, right = max(sorted(pairs), key=pairs.get)
        for spelling in spellings.values():
            for at in range(len(spelling)):
                if spelling[at : at + 2] == [left, right]:
                    spelling[at : at + 2] = [left + right[2:]]
        yield left + right[2:]


def test_the_worked_example():
    counts = {"hug": 10, "pug": 5, "hub": 2}
    assert list(merged_pieces(counts, "frequency")) == ["##ug", "hug", "pug", "##ub", "hub"]


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("seed", range(12))
def test_incremental_counts_give_what_recounting_gives(score, seed):
    generator = random.Random(seed)
    letters = "abcd"[: 1 + seed % 4]  # few letters, so that pairs overlap and scores tie
    words = ["".join(generator.choices(letters, k=generator.randint(1, 9))) for _ in range(40)]
    counts = {word: generator.randint(1, 5) for word in words}
    assert list(merged_pieces(counts, score)) == list(slow_merged_pieces(counts, score))


@pytest.mark.parametrize("score", SCORES)
def test_the_order_of_the_corpus_does_not_matter(score, monkeypatch):
    texts = invented_texts(0)
    expected = train_vocabulary(texts, 400, score=score)
    monkeypatch.setattr(trainer, "_PENDING_CHUNKS", 20)
    assert train_vocabulary(reversed(texts), 400, score=score) == expected
    assert len(set(expected)) == len(expected) == 400


def test_the_hash_seed_does_not_matter():
    program = (
        "import sys, tokenizer; texts = sys.stdin.readlines()\n"
        f"print([tokenizer.train_vocabulary(texts, 400, score=score) for score in {SCORES}])"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            input="\n".join(invented_texts(0)).encode(),
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=Path(__file__).parents[2],
        )
        for seed in ("1", "2")
    )
    assert first == second
    assert b"'##ren'" in first


def test_more_pieces_fit_held_out_text_better():
    fits = [
        coverage(WordPieceTokenizer(train_vocabulary(invented_texts(0), size)), invented_texts(1))
        for size in (230, 500)
    ]
    assert fits[0].pieces_per_word > fits[1].pieces_per_word
    assert fits[0].unknown_rate == fits[1].unknown_rate == 0


def test_placeholders_are_native_and_never_learnt_from():
    pieces = train_vocabulary(["[RT] [MEN] ok [TAG] [URL]"] * 9)
    assert WordPieceTokenizer(pieces).added == {}
    assert [piece for piece in pieces[5:] if len(piece.lstrip("#")) > 1] == [*PLACEHOLDERS, "ok"]


def test_unseen_ascii_and_unseen_positions_can_be_spelt():
    learnt = WordPieceTokenizer(train_vocabulary(["да"]))
    assert coverage(learnt, ["ад quiz 42?"]).unknown_rate == 0


def test_a_cased_vocabulary_keeps_capitals():
    assert "Éire" in train_vocabulary(["Éire"], lowercase=False)
    assert "eire" in train_vocabulary(["Éire"])


def test_rare_characters_leave_room_for_words():
    rare = " ".join(map(chr, range(0x4E00, 0x4F00)))
    pieces = train_vocabulary([rare, *invented_texts(0)], 100)
    assert len(pieces) == 100
    assert "##ren" in pieces


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["", "[URL]"], {}, "no words"),
        (["ok"], {"size": 9}, "no room"),
        (["ok"], {"score": "best"}, "frequency or likelihood"),
    ],
)
def test_impossible_requests_are_refused(texts, options, message):
    with pytest.raises(ValueError, match=message):
        train_vocabulary(texts, **options)


def test_extending_adds_the_words_that_save_most(small):
    texts = ["jab"] * 3 + ["lockdown"] * 2 + ["mask [URL]"] * 9 + ["ж"] * 2 + ["hydroxychloroquine"]
    assert extend_vocabulary(small, texts, 1) == [*small.pieces, "lockdown"]
    assert extend_vocabulary(small, texts, 9) == [*small.pieces, "lockdown", "jab", "ж"]


def test_coverage_counts_words_and_not_placeholders(small):
    fit = coverage(small, ["unmasking ж [URL]", "ok!"])
    assert (fit.words, fit.pieces_per_word, fit.unknown_rate) == (4, 6 / 4, 1 / 4)
