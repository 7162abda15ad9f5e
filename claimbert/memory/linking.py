"""Put new sentences into claims, stored or new, and note how the claims stand to each other.

A digest forms only the claims that reach its page. A store has to form them all, and to read now
every pair that a listing may need. So below the best, a sentence is read beside only a few claims.
"""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.digest import grouping
from claimbert.digest.finding import LEAST_MERIT, Sentence
from claimbert.digest.grouping import RELATED, Claim, Grouper
from claimbert.memory.store import Store
from claimbert.models.comparer import CONFLICT, SAME, ClaimComparer
from claimbert.models.detector import Prediction
from claimbert.models.text import chunks
from claimbert.output.terminal import Steps

BEST = 20  # entries of each addition, which are formed just as a digest's are


def as_vectors(blobs: list[bytes], width: int = -1) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(blobs), "<f2").astype(np.float32).reshape(len(blobs), width)


def link_of(found: Prediction, cosine: float) -> str | None:
    """`reworded` is too unsure to count two claims as one, but enough to dismiss them as one."""
    chances = found.probabilities
    if found.label == SAME or (chances[SAME] >= 0.3 and chances[CONFLICT] < 0.1):
        return "reworded"
    is_close = cosine >= grouping.IS_RELATED
    return CONFLICT if found.label == CONFLICT else RELATED if is_close else None


class Linker:
    """Claim n has the nth of the headlines, the stored ones first."""

    def __init__(self, store: Store, comparer: ClaimComparer) -> None:
        self._stored, self._comparer = store.run("headlines"), comparer
        self._headlines = [json.loads(row["plain"]) for row in self._stored]
        self._marked = {n for n, row in enumerate(self._stored) if row["is_marked"]}
        self.claims: dict[Sentence, int] = {}  # with a new claim's headline before its wordings
        self.vectors: dict[int, NDArray[Any]] = {}  # of the new claims
        self.links: list[tuple[Sentence, int, str | None]] = []  # of a sentence's claim

    def place(self, sentences: list[Sentence], posts: int, steps: Steps) -> None:
        vectors = self._comparer._embed(steps([each.plain for each in sentences], "comparing"))
        grouper = Grouper(sentences, vectors, self._comparer, posts, {})
        [entries] = map(grouper.entries, steps([BEST], "grouping"))
        under = [(entry, each, relation) for entry in entries for relation, each in entry.related]
        groups = entries + [each for _, each, _ in under]
        taken = {sentence for group in groups for sentence in group.wordings}
        groups += [Claim(at, [each]) for at, each in enumerate(sentences) if each not in taken]

        held = as_vectors([row["vector"] for row in self._stored], vectors.shape[1])
        heads, first = list[int](), dict[object, Claim]()  # the first new claim of each post
        for part in chunks(steps(groups, "linking"), 64):
            own = vectors[[group.number for group in part]]
            for group, old, new in zip(part, own @ held.T, own @ vectors.T, strict=True):
                if self._begins_claim(group, np.concatenate([old, new[heads]])):
                    heads.append(group.number)
                    self.vectors[len(self._headlines)] = vectors[group.number].astype("<f2")
                    for other in {first.setdefault(post, group) for post in group.posts}:
                        under += [(other, group, RELATED)] * grouper._shares_posts(group, other)
        self.links += [(b.wordings[0], self.claims[a.wordings[0]], how) for a, b, how in under]

    def _begins_claim(self, group: Claim, cosines: NDArray[Any]) -> bool:
        """Read it beside the nearest claim, a close second, and the nearest that are marked."""
        head, links = group.wordings[0], []
        is_typed = not head.places[0].post.copies
        near = np.flatnonzero(cosines >= grouping.MAY_BE_RELATED)
        near = near[np.argsort(-cosines[near], kind="stable")].tolist()
        close = int((cosines[near[1:2]] >= grouping.LIKELY_SAME).sum())
        most = grouping.MOST_READ if is_typed else 1 + close
        for n in dict.fromkeys([*near[:most], *[n for n in near if n in self._marked][:3]]):
            [found] = self._comparer._judge([(head.plain, self._headlines[n])], [cosines[n]])
            links.append((head, n + 1, link_of(found, cosines[n])))
            if found.label == SAME and head not in self.claims:
                self.claims |= dict.fromkeys(group.wordings, n + 1)
                if not is_typed:
                    return False
        self.links += links
        if head in self.claims or not (is_typed or group.chances[1] >= LEAST_MERIT):
            return False
        self._headlines.append(head.plain)
        self.claims |= dict.fromkeys(group.wordings, len(self._headlines))
        return True
