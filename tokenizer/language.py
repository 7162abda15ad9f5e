"""Tell English from every other language, by the letters of its words.

A word's evidence is the sum of a weight for each run of up to four letters in it, and a text's is
the sum over its words. The weights are a logistic regression's, from `benchmarks/english.py`.
"""

import functools
import zlib
from array import array
from pathlib import Path

import regex

WEIGHTS = Path(__file__).with_name("language.bin")  # signed bytes
BUCKETS, UNIT = 2**15, 16  # a stored weight is UNIT times the real one
MOST_EVIDENCE = 2.5  # of one word, in log-odds, so that no borrowed word decides alone
NAME_WEIGHT = 0.3  # a word with a capital may be a name, from any language

_NO_WORDS = regex.compile(r"(?<!\S)\S*[^\s.][./_\\\d]\w\S*|[#@&]\w+|['’]\w\w?\b|\bRT\b")
_WORD = regex.compile(r"[\p{Han}\p{Line_Break=SA}]{1,2}|[\p{L}\p{M}]{2,}")


def words_to_judge(text: str) -> list[str]:
    """The words at the start of `text`, without links, tags, handles and single letters."""
    return _WORD.findall(_NO_WORDS.sub(" ", text[:1000]))


def features(word: str) -> list[int]:
    """The buckets of a word and of its runs of letters. Every letter beyond ASCII counts as ?."""
    marked = f" {word.lower()} ".encode("ascii", "replace")
    runs = (marked[at : at + n] for n in (2, 3, 4) for at in range(len(marked) - n + 1))
    return [zlib.crc32(run) % BUCKETS for run in (b"", marked, *runs)]


def is_english(text: str) -> bool:
    """A text that is too short to tell counts as English."""
    return sum(map(_evidence, words_to_judge(text))) <= MOST_EVIDENCE


@functools.lru_cache(maxsize=2**15)
def _evidence(word: str) -> float:
    odds = sum(_weights()[bucket] for bucket in features(word)) / UNIT
    return max(-MOST_EVIDENCE, min(odds, MOST_EVIDENCE)) * (NAME_WEIGHT if word.istitle() else 1)


@functools.cache
def _weights() -> "array[int]":
    return array("b", WEIGHTS.read_bytes())
