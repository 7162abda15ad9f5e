"""Build span masking. docs/exercises.md has the task.

python -m pytest exercises/test_span_masking.py
"""

import itertools

import numpy as np

from claimbert.stages import mlm
from claimbert.training.settings import Settings
from tests import toy

TOKENIZER = toy.toy_tokenizer()
WORDS = TOKENIZER.encode("rent rose in town " * 5 + "[URL] " + "fuel fell in june " * 10).ids


def choices(masker, ids=WORDS):
    """The positions that `masker` hides, under 200 seeds."""
    return [masker(ids, np.random.default_rng(seed)).positions for seed in range(200)]


def mean_span(masker):
    """How many hidden tokens stand in a row, on average."""
    chosen = choices(masker)
    gaps = sum(b != a + 1 for positions in chosen for a, b in itertools.pairwise(positions))
    return sum(map(len, chosen)) / (gaps + len(chosen))


def span_masker(rate=0.15):
    assert hasattr(mlm, "SpanMasker"), "write SpanMasker in claimbert/stages/mlm.py"
    return mlm.SpanMasker(TOKENIZER, rate=rate)


def test_it_hides_spans():
    assert 2.2 < mean_span(span_masker()) < 4.5, "hide about three tokens in a row"


def test_it_hides_its_share_and_no_special_token():
    for rate, count in ((0.15, 9), (0.3, 18)):  # of 60 ordinary tokens
        for positions in choices(span_masker(rate)):
            assert positions == sorted(set(positions)), "give each position once, in order"
            assert len(positions) == count, "cut the last span short, to hide just the share"
            hidden = {WORDS[position] for position in positions}
            assert not hidden & TOKENIZER.special_ids, "never hide [CLS], [SEP] or [URL]"


def test_every_word_has_its_turn_even_in_a_short_text():
    assert len({position for each in choices(span_masker()) for position in each}) == 60
    assert choices(span_masker(), TOKENIZER.encode("rent").ids) == [[1]] * 200, "hide at least one"


def test_a_text_with_no_word_has_nothing_to_hide():
    assert choices(span_masker(), TOKENIZER.encode("[URL]").ids) == [[]] * 200, "return []"


def test_training_uses_it_and_validation_does_not():
    maskers = mlm.maskers(TOKENIZER, Settings("mlm", out=""))
    assert mean_span(maskers.training) > 2.2, "use SpanMasker for training, in `maskers`"
    assert mean_span(maskers.validation) < 1.5, "leave validation alone, so that runs compare"
