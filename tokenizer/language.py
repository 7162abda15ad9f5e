"""Tell English from other languages, by how cheaply Google's English vocabulary spells the words.

The vocabulary is sorted by frequency, so the log of a piece's rank is about the cost of using it.
English words cost little for their length. Other words break into pieces, and cost more.
"""

import math

import regex

from tokenizer.wordpiece import WordPieceTokenizer

FIRST_WORD = 1996  # the row of "the"; before it come reserved rows and single characters
LETTER_COST = 2  # a word that costs more than this a letter is evidence against English
LEAST, MOST, BEYOND_ASCII, ENOUGH = -2, 4, 8, 6  # the evidence of one word, and what a text needs
SHORT, DOUBT = 3, 0.5  # a short word may be slang, and one with a capital a name, so both say less

_NO_WORDS = regex.compile(r"(?<!\S)\S*[^\s.][./_\\\d]\w\S*|[#@&]\w+|['’]\w\w?\b|\bRT\b")
_WORD = regex.compile(r"[\p{Han}\p{Line_Break=SA}]{1,2}|[\p{L}\p{M}]{2,}")


def is_english(text: str, vocabulary: WordPieceTokenizer) -> bool:
    """Links, tags and handles are left out. A text that is too short to tell counts as English."""
    words = set(_WORD.findall(_NO_WORDS.sub(" ", text[:1000])))
    return len(words) < 2 or math.fsum(_evidence(word, vocabulary) for word in words) <= ENOUGH


def _evidence(word: str, vocabulary: WordPieceTokenizer) -> float:
    rows = vocabulary.spell(word.lower())
    ranks = (row - FIRST_WORD + 1 if row >= FIRST_WORD else len(vocabulary) for row in rows)
    excess = max(LEAST, min(sum(map(math.log, ranks)) - LETTER_COST * len(word), MOST))
    weight = DOUBT if word.istitle() or len(word) <= SHORT else 1
    return weight * (excess if word.isascii() else BEYOND_ASCII)
