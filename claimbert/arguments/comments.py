"""A comment as the graph networks see it: token ids, and propositions as ranges of them."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from claimbert.models.text import Preprocessor
from tokenizer import split_sentences

# Only propositions this close can be linked, which keeps the cost in step with the length.
MAX_DISTANCE = 30
OUTSIDE, BEGIN, INSIDE = range(3)  # a token's place in a proposition
Span = tuple[int, int]


@dataclass(frozen=True)
class Comment:
    text: str
    ids: list[int]
    offsets: list[Span]  # each token's stretch of `text`
    spans: Sequence[Span] | None = None  # each proposition's stretch, once they are known

    @classmethod
    def of(cls, text: str, preprocessor: Preprocessor, spans: Iterable[Span] | None = None) -> Self:
        ids, offsets = preprocessor.pieces_and_spans(text)
        known = None if spans is None else list(spans)
        if known and not ids:  # marked up, though nothing in it is visible
            ids, offsets = [preprocessor.tokenizer.unk_id], [(0, len(text))]
        return cls(text, ids, offsets, known)

    def as_sentences(self, split: Callable[[str], list[Span]] = split_sentences) -> "Comment":
        """This comment with each sentence taken for a proposition."""
        return replace(self, spans=split(self.text) if self.ids else [])

    def token_ranges(self) -> list[range]:
        """The tokens of each proposition. One that has none borrows its neighbour."""
        starts, ends = [start for start, _ in self.offsets], [end for _, end in self.offsets]
        ranges = []
        for start, end in self.spans or ():
            first = min(bisect.bisect_right(ends, start), len(ends) - 1)
            ranges.append(range(first, max(first + 1, bisect.bisect_left(starts, end))))
        return ranges

    def tags(self) -> list[int]:
        tags = [OUTSIDE] * len(self.ids)
        for tokens in self.token_ranges():
            tags[tokens.start : tokens.stop] = [BEGIN] + [INSIDE] * (len(tokens) - 1)
        return tags

    def with_tags(self, tags: Sequence[int]) -> "Comment":
        """This comment with the propositions that `tags` mark. None starts or ends in a word."""
        spans: list[Span] = []
        inside, reached = False, 0
        for tag, (start, end) in zip(tags, self.offsets, strict=True):
            in_word = start == reached > 0 and self.text[start - 1 : start + 1].isalnum()
            if start >= reached and not in_word:  # the words for one emoji share its offsets
                if tag == BEGIN or (tag == INSIDE and not inside):
                    spans.append((start, end))
                inside = tag != OUTSIDE
            reached = max(reached, end)
            if inside:
                spans[-1] = (spans[-1][0], reached)
        return replace(self, spans=[(start, end) for start, end in spans if start < end])


def candidate_pairs(count: int) -> NDArray[np.int64]:
    """The (source, target) pairs that may be linked among `count` propositions: (pairs, 2)."""
    steps = np.array([*range(-MAX_DISTANCE, 0), *range(1, MAX_DISTANCE + 1)])
    targets = np.arange(count)[:, None] + steps
    sources, columns = np.nonzero((targets >= 0) & (targets < count))
    return np.stack([sources, targets[sources, columns]], axis=1)


def batch_pairs(counts: Sequence[int]) -> NDArray[np.int64]:
    """The candidate pairs of comments with so many propositions, numbered straight through."""
    numbered = zip(counts, itertools.accumulate(counts, initial=0), strict=False)
    return np.concatenate([candidate_pairs(count) + first for count, first in numbered])


class Reading(NamedTuple):
    """What a network makes of a batch of comments."""

    comments: Sequence[Comment]  # with their spans
    types: NDArray[np.float32]  # probabilities: (propositions, types)
    links: NDArray[np.float32]  # probabilities: (batch_pairs, link types); the rest is "no link"
