"""BM25 (Robertson et al. 1994): how many words, and how rare, a text shares with each of a list."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.sentences import words_of
from claimbert.analyst.digest.settings import Settings


def terms_of(text: str) -> list[str]:
    """Each word, cut short as a rough stem."""
    return [word[: Settings.stem_letters] for word in words_of(text)]


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        saturation, by_length = Settings.bm25_saturation, Settings.bm25_length_normalisation
        counts = [Counter(terms_of(text)) for text in texts]
        mean_length = sum(each.total() for each in counts) / len(texts) or 1
        numbers: dict[str, list[int]] = defaultdict(list)
        weights: dict[str, list[float]] = defaultdict(list)
        for number, terms in enumerate(counts):
            damping = saturation * (1 - by_length + by_length * terms.total() / mean_length)
            for term, count in terms.items():
                numbers[term].append(number)
                weights[term].append(count * (saturation + 1) / (count + damping))
        self._size = len(texts)
        self._postings = {
            term: (np.array(numbers[term]), np.array(weights[term])) for term in numbers
        }

    def scores(self, text: str) -> NDArray[np.float64]:
        """Each text's, scaled so that the rarest word counts about 1 in a list of any length."""
        scores = np.zeros(self._size)
        for term in sorted(self._postings.keys() & terms_of(text)):
            numbers, weights = self._postings[term]
            scores[numbers] += weights * self._idf(len(numbers))
        return scores / self._idf(1)

    def _idf(self, texts_with_term: int) -> float:
        return math.log((self._size + 1) / (texts_with_term + 0.5))
