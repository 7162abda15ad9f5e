import string

import pytest

from tokenizer import WordPieceTokenizer
from tokenizer.vocabulary import CONTROLS


@pytest.fixture
def pieces():
    """A small uncased vocabulary with two unused rows, so two placeholders must be appended."""
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    words = ["un", "##mask", "##ing", "mask", "cafe", "ok", "yes", "no", "東", "京"]
    return [*CONTROLS, "[unused0]", "[unused1]", *letters, *string.punctuation, *words]


@pytest.fixture
def small(pieces):
    return WordPieceTokenizer(pieces)
