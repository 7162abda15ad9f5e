"""The heart of vocabulary training: join the best pair of neighbouring pieces, again and again.

    h ##u ##g (10 times)    p ##u ##g (5)    h ##u ##b (2)
    ##u + ##g -> ##ug       h + ##ug -> hug       p + ##ug -> pug

Recounting the corpus after each merge would take hours. So a merge visits only the words that
hold its pair, adjusts the counts around each occurrence, and re-queues the pairs it touched.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Literal

from tokenizer.vocabulary import CONTINUATION

Pair = tuple[str, str]
Score = Literal["frequency", "likelihood"]


def characters_of(word: str) -> list[str]:
    """`word` spelt with the smallest pieces: h ##u ##g."""
    return [word[0], *(CONTINUATION + character for character in word[1:])]


def merged_pieces(word_counts: Mapping[str, int], score: Score) -> Iterator[str]:
    """Each new piece in turn, until every word is one piece.

    "frequency" merges the commonest pair. "likelihood" divides that count by the counts of the
    two parts, so it merges pieces that are seldom seen apart. Ties go to the pair that sorts
    first, so the result depends on neither hashing nor the order of the corpus.
    """
    corpus = _Corpus(word_counts)

    def cost(pair: Pair) -> float:  # negated, because the heap pops its smallest
        if score == "frequency":
            return -corpus.pair_counts[pair]
        left, right = pair
        return -corpus.pair_counts[pair] / (corpus.piece_counts[left] * corpus.piece_counts[right])

    # A heap can't change an entry. So a pair whose score rises is queued again, and one whose
    # score falls is put right when it comes to the top.
    queue: list[tuple[float, Pair]] = []
    while corpus.pair_counts:
        if not queue or len(queue) > 4 * len(corpus.pair_counts):  # mostly outdated entries
            queue = [(cost(pair), pair) for pair in corpus.pair_counts]
            heapq.heapify(queue)
        queued_cost, pair = heapq.heappop(queue)
        if pair not in corpus.pair_counts:
            continue
        if queued_cost != cost(pair):
            heapq.heappush(queue, (cost(pair), pair))
            continue
        piece, risen = corpus.merge(pair)
        if score == "likelihood":  # both parts are now rarer, which lifts all their other pairs
            risen |= corpus.pairs_with[pair[0]] | corpus.pairs_with[pair[1]]
        for other in risen:
            heapq.heappush(queue, (cost(other), other))
        yield piece


class _Corpus:
    """The distinct words as now spelt, and counts that are kept true through every merge."""

    def __init__(self, word_counts: Mapping[str, int]) -> None:
        self.words = [characters_of(word) for word in word_counts]
        self.counts = list(word_counts.values())
        self.piece_counts: dict[str, int] = defaultdict(int)
        self.pair_counts: dict[Pair, int] = {}
        self.pairs_with: dict[str, set[Pair]] = defaultdict(set)
        self.words_with: dict[Pair, list[int]] = {}  # may also list words that have lost the pair
        for index, word in enumerate(self.words):
            for piece in word:
                self.piece_counts[piece] += self.counts[index]
            for pair in pairwise(word):
                self._add(pair, index)

    def merge(self, pair: Pair) -> tuple[str, set[Pair]]:
        """Join `pair` everywhere. Return the piece that it makes, and that piece's pairs."""
        left, right = pair
        piece = left + right.removeprefix(CONTINUATION)
        merged = 0
        for index in self.words_with[pair]:
            word = self.words[index]
            at = 0
            while at < len(word) - 1:
                if word[at] == left and word[at + 1] == right:
                    word[at : at + 2] = [piece]
                    merged += self.counts[index]
                    self._remove(pair, index)
                    if at > 0:
                        self._remove((word[at - 1], left), index)
                        self._add((word[at - 1], piece), index)
                    if at + 1 < len(word):
                        self._remove((right, word[at + 1]), index)
                        self._add((piece, word[at + 1]), index)
                at += 1
        self.piece_counts[left] -= merged
        self.piece_counts[right] -= merged
        self.piece_counts[piece] += merged
        return piece, set(self.pairs_with[piece])

    def _add(self, pair: Pair, index: int) -> None:
        if pair in self.pair_counts:
            self.pair_counts[pair] += self.counts[index]
            self.words_with[pair].append(index)
        else:
            self.pair_counts[pair] = self.counts[index]
            self.words_with[pair] = [index]
            for piece in pair:
                self.pairs_with[piece].add(pair)

    def _remove(self, pair: Pair, index: int) -> None:
        self.pair_counts[pair] -= self.counts[index]
        if not self.pair_counts[pair]:
            del self.pair_counts[pair], self.words_with[pair]
            for piece in pair:
                self.pairs_with[piece].discard(pair)
