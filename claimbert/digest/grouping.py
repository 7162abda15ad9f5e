"""Group sentences into claims, and claims into entries, best first.

No small model groups perfectly, so there are two levels. Sentences are counted as one claim only
where the comparer is sure, and each is compared with the claim's headline, so groups can't chain
into a topic. A claim that is only near an entry, or conflicts with it, is listed under it with a
count of its own. So a mistake hides nothing.

Reading a pair costs far more than a cosine, so only the claims that can reach the page are formed.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.digest.finding import LEAST_MERIT, Sentence
from claimbert.digest.posts import Post, spread
from claimbert.models.comparer import CONFLICT, NEAR, RELATED, SAME, ClaimComparer
from claimbert.models.detector import Prediction
from claimbert.models.text import chunks

MAY_BE_SAME, LIKELY_SAME, ALIKE = 0.72, 0.8, 0.88  # cosines
MAY_BE_RELATED, IS_RELATED = NEAR, 0.75
READ_AT_ONCE, MOST_COMPARED = 12, 50_000  # sentences
MOST_READ = 20  # sentences read beside an entry for related claims, and claims formed of a template
SHORT_POST, MANY_POSTS = 600, 100  # characters and posts; a long post among few is a document
_BLOCK = 512
Verdicts = dict[int, dict[int, Prediction]]  # on the pairs that have been read, by their numbers


def spread_factor(count: float, reposts: float) -> float:
    """It grows slowly, so that a hoax seen once can outrank news that everyone repeats."""
    return 1 + 0.1 * math.log10(count or 1) + 0.03 * math.log10(1 + reposts)


def newsworthiness(sentences: list[Sentence], vectors: NDArray[Any], head: Any) -> NDArray[Any]:
    """A linear head grades each vector, in fp16 as it is stored. A missing one gets the least."""
    if head is None or not any(each.routine for each in sentences):  # other models keep their order
        return np.ones(len(vectors))
    return (vectors.astype("f2") @ head[1:] + head[0] * vectors.any(1)).clip(0.25, 2)


@dataclass(eq=False)
class Claim:
    number: int  # of its headline among all the sentences
    wordings: list[Sentence]  # the headline first
    newsworthiness: float = 1.0
    related: list[tuple[str, "Claim"]] = field(default_factory=list)

    @cached_property
    def posts(self) -> list[Post]:
        return list(dict.fromkeys(place.post for each in self.wordings for place in each.places))

    @cached_property
    def chances(self) -> tuple[float, float]:
        """That it is check-worthy, and its merit: the means over its whole sentences."""
        whole = [each for each in self.wordings if each.fragment < 0.5] or self.wordings
        worthiness, merit = np.mean([(each.worthiness, each.merit) for each in whole], axis=0)
        return float(worthiness), float(merit)

    @cached_property
    def score(self) -> float:
        return self.chances[1] * self.newsworthiness * spread_factor(*spread(self.posts))


class Grouper:
    def __init__(
        self,
        sentences: list[Sentence],
        vectors: NDArray[Any],
        comparer: ClaimComparer,
        posts: int,
        verdicts: Verdicts,
    ) -> None:
        """The first sentences have `vectors`. The rest stay alone."""
        self._sentences, self._comparer, self._verdicts = sentences, comparer, verdicts
        self._has_documents = posts < MANY_POSTS
        self._vectors = np.pad(vectors, [(0, len(sentences) - len(vectors)), (0, 0)])
        self._compared = len(vectors)
        self._weights = newsworthiness(sentences, self._vectors, comparer._head).tolist()
        self._free = np.ones(len(sentences), bool)  # in no claim yet
        self._waiting: dict[int, Claim] = {}  # formed, and on no page yet
        self._formed = 0
        self._formed_beside = np.zeros(len(sentences), int)  # claims that are ALIKE to each

    def entries(self, top: int) -> list[Claim]:
        """Sentences wait in a queue by the score that they promise, and claims by their own."""
        queue = sorted((-promise, number, False) for number, promise in self._promises())
        chosen: list[Claim] = []
        while queue and len(chosen) < top:
            promise, number, is_formed = heapq.heappop(queue)
            if is_formed and not self._goes_under(self._waiting[number], chosen):
                chosen.append(self._waiting.pop(number))
            elif not is_formed and self._free[number] and self._formed_beside[number] < MOST_READ:
                claim = self._form(self._clearest(number))
                if claim.chances[1] >= LEAST_MERIT:
                    heapq.heappush(queue, (-claim.score, claim.number, True))
                heapq.heappush(queue, (promise, number, False))  # in case it was left out
        for entry in chosen:
            self._gather(entry)
        return chosen

    def count_claims(self) -> int:
        """Those that were formed and, going by their vectors alone, those among the rest."""
        rest = [n for n in np.flatnonzero(self._free) if self._sentences[n].merit >= LEAST_MERIT]
        vectors = self._vectors[[number for number in rest if number < self._compared]]
        alike = (np.tril(cosines, start - 1) >= LIKELY_SAME for start, cosines in _blocks(vectors))
        return self._formed + len(rest) - sum(int(block.any(1).sum()) for block in alike)

    def _promises(self) -> Iterator[tuple[int, float]]:
        sizes = np.array([spread(p.post for p in each.places) for each in self._sentences], float)
        totals = sizes.copy()
        for start, cosines in _blocks(self._vectors[: self._compared]):
            alike = cosines >= LIKELY_SAME
            totals[start : start + len(alike)] = alike @ sizes[: self._compared]
        for number, (sentence, total) in enumerate(zip(self._sentences, totals, strict=True)):
            if sentence.merit >= LEAST_MERIT:
                yield number, sentence.merit * self._weights[number] * spread_factor(*total)

    def _near(self, number: int, least: float, among: NDArray[np.bool_]) -> list[int]:
        cosines = self._vectors[: self._compared] @ self._vectors[number]
        near = np.flatnonzero((cosines >= least) & among[: self._compared])
        return [n for n in near[np.argsort(-cosines[near], kind="stable")].tolist() if n != number]

    def _judge(self, number: int, others: Sequence[int]) -> list[Prediction]:
        known = self._verdicts.setdefault(number, {})
        new = [n for n in others if n not in known]
        pairs = [(self._sentences[number].plain, self._sentences[n].plain) for n in new]
        cosines = self._vectors[new] @ self._vectors[number]
        known.update(zip(new, self._comparer._judge(pairs, cosines), strict=True))
        return [known[n] for n in others]

    def _clearest(self, number: int) -> int:
        """Of a sentence and those much like it, the likeliest to be whole and typical of them."""
        alike = [number, *self._near(number, ALIKE, self._free)]
        sentences, vectors = [self._sentences[n] for n in alike], self._vectors[alike]
        typical = vectors @ np.average(vectors, 0, [len(each.places) for each in sentences])
        whole = [each.worthiness + each.routine for each in sentences]
        return alike[int(np.argmax(typical * whole))]

    def _form(self, number: int) -> Claim:
        """Read the nearest sentences first, and stop where few of them are the same any more."""
        members = [number]
        for near in chunks(self._near(number, MAY_BE_SAME, self._free), READ_AT_ONCE):
            found = zip(near, self._judge(number, near), strict=True)
            members += (same := [n for n, each in found if each.label == SAME])
            if len(same) < READ_AT_ONCE / 4:
                break
        self._free[members], self._formed = False, self._formed + 1
        self._formed_beside += self._vectors @ self._vectors[number] >= ALIKE
        wordings = [self._sentences[n] for n in members]
        bare = min(filter(wordings[0].leads_into, wordings), key=lambda each: len(each.plain))
        wordings = list(dict.fromkeys([bare, *wordings]))
        self._waiting[number] = Claim(number, wordings, self._weights[number])
        return self._waiting[number]

    def _relations(self, number: int, others: Sequence[int]) -> Iterator[tuple[int, str]]:
        """Those of the `others` that belong under a claim, or it under them."""
        for other, found in zip(others, self._judge(number, others), strict=True):
            is_close = self._vectors[other] @ self._vectors[number] >= IS_RELATED
            if found.label == CONFLICT:
                yield other, CONFLICT
            elif is_close or found.probabilities[SAME] >= self._comparer._thresholds[RELATED]:
                yield other, RELATED

    def _goes_under(self, claim: Claim, entries: list[Claim]) -> bool:
        """Put the claim under the nearest entry that it relates to, or whose posts it shares."""
        above, is_entry = {each.number: each for each in entries}, np.zeros_like(self._free)
        is_entry[list(above)] = True
        near = self._relations(claim.number, self._near(claim.number, MAY_BE_RELATED, is_entry))
        shared = ((each.number, RELATED) for each in entries if self._shares_posts(claim, each))
        if place := next(near, None) or next(shared, None):
            above[place[0]].related.append((place[1], self._waiting.pop(claim.number)))
        return bool(place)

    def _shares_posts(self, claim: Claim, entry: Claim) -> bool:
        """A turn of speech, or a document, may well make several claims that each need an entry."""
        shared = [
            post
            for post in set(claim.posts).intersection(entry.posts)
            if not (post.speaker or post.time)
            and not (self._has_documents and len(post.text) > SHORT_POST)
        ]
        return 2 * len(shared) >= min(len(claim.posts), len(entry.posts))

    def _gather(self, entry: Claim) -> None:
        """Find what belongs under an entry among the claims that ranked too low to be asked."""
        among = self._free & [each.merit >= LEAST_MERIT for each in self._sentences]
        among[list(self._waiting)] = True
        near = self._near(entry.number, MAY_BE_RELATED, among)[:MOST_READ]
        for number, relation in self._relations(entry.number, near):
            if self._free[number]:
                self._form(number)
            if number in self._waiting:
                entry.related.append((relation, self._waiting.pop(number)))


def _blocks(vectors: NDArray[Any]) -> Iterable[tuple[int, NDArray[Any]]]:
    """The cosines of every pair, a few rows at a time."""
    return ((n, vectors[n : n + _BLOCK] @ vectors.T) for n in range(0, len(vectors), _BLOCK))
