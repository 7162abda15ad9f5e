"""Group the texts that make the same claim.

Texts are taken in order, and each joins the nearest group's first text, or starts a group. Every
member is thus close to that one text, so groups can't chain into a topic.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.digest.wording import Wording, is_figure

SAME = 0.7  # the similarity from which two texts make the same claim
WORDS_WEIGHT = 1.0  # of the share of rare words in common, beside the cosine's 1
_LEAST_COSINE, _CANDIDATES, _BLOCK = 0.45, 8, 256
_MOST_TOPICAL = 0.25


def group(
    texts: Sequence[str],
    vectors: NDArray[Any],
    same: float = SAME,
    words_weight: float = WORDS_WEIGHT,
) -> list[list[int]]:
    """The numbers of the texts in each group."""
    wordings = [Wording.of(text) for text in texts]
    terms = [frozenset(each.terms) for each in wordings]
    counts = Counter(term for each in terms for term in each)
    rarity = {term: math.log((len(texts) + 100) / count) for term, count in counts.items()}
    # A figure is rare, but two claims that share "23 million" may share nothing else.
    rarity |= {term: rarity[term] / 2 for term in filter(is_figure, rarity)}
    sizes = [sum(map(rarity.__getitem__, each)) or 1 for each in terms]

    def shared_words(a: int, b: int) -> float:
        return sum(map(rarity.__getitem__, terms[a] & terms[b])) / math.sqrt(sizes[a] * sizes[b])

    # Where all are about one virus, any two are close: ask that much more. The squared length of
    # the mean vector is the mean cosine, which a few texts estimate too high.
    same += min(float(np.square(vectors.sum(0) / (len(texts) + 20)).sum()), _MOST_TOPICAL)
    groups: dict[int, list[int]] = {}
    is_first = np.zeros(len(texts), bool)
    for start in range(0, len(texts), _BLOCK):
        block = vectors[start : start + _BLOCK] @ vectors[: start + _BLOCK].T
        for number, cosines in enumerate(block, start):
            near = np.flatnonzero((cosines[:number] >= _LEAST_COSINE) & is_first[:number])
            near = near[np.argsort(-cosines[near])[:_CANDIDATES]].tolist()
            similarity = {n: cosines[n] + words_weight * shared_words(number, n) for n in near}
            for first in sorted(near, key=similarity.__getitem__, reverse=True):
                members = (wordings[n] for n in groups[first])
                if similarity[first] >= same and not any(
                    map(wordings[number].conflicts_with, members)
                ):
                    groups[first].append(number)
                    break
            else:
                groups[number], is_first[number] = [number], True
    return list(groups.values())
