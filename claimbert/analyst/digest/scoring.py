"""Step 2, score: give passages a vector, a check-worthiness and a chance of being a denial.

This is the close reading. In a large file, shortlist.py chooses which passages get it.
"""

import base64
import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.records import Passage
from claimbert.analyst.predicting.partial import Partial
from claimbert.analyst.predicting.rows import Scorer
from claimbert.models.classifier import NOTHING_FOUND
from claimbert.models.rumour_model import Scores
from claimbert.models.text import CHUNK, chunks
from claimbert.output.terminal import Steps, bar


@dataclass(frozen=True)
class Reader:
    """The models, and where their progress is shown and saved."""

    models: Models
    steps: Steps = bar
    partial: Partial | None = None  # with it, a stopped run goes on from where it was

    def read_closely(self, passages: Sequence[Passage]) -> None:
        unread = [each for each in passages if not each.is_read_closely]
        for chunk in chunks(self.steps(unread, "scoring"), CHUNK):
            for passage, (vector, *chances) in zip(chunk, self._recall_or_read(chunk), strict=True):
                passage.vector = np.frombuffer(base64.b64decode(vector), "<f2")
                passage.worthiness, passage.routine, passage.denial = chances
                passage.is_read_closely = True
                passage.leader = None

    def _recall_or_read(self, passages: list[Passage]) -> list[Any]:
        read = functools.partial(self._read, passages)
        if not self.partial:
            return read()
        inputs = [self.models.identity, *((each.plain, _topics(each)) for each in passages)]
        return self.partial.recall_or_do(hashlib.sha256(ascii(inputs).encode()).hexdigest(), read)

    def _read(self, passages: list[Passage]) -> list[Any]:
        """For each, as JSON can hold them: its vector, worthiness, routine and denial."""
        scores = self.models.read([each.plain for each in passages])
        vectors = [
            base64.b64encode(each.tobytes()).decode() for each in scores.vectors.astype("<f2")
        ]
        worthiness, routine = grades_in(scores)
        if self.models.claim_scorer:
            worthiness, routine = _by_claim_model(passages, self.models.claim_scorer)
        return list(zip(vectors, worthiness, routine, scores.denial.tolist(), strict=True))


def grades_in(scores: Scores) -> tuple[list[float], list[float]]:
    """Each text's worthiness, and its chance of being routine."""
    return scores.chance_of("check_worthy").tolist(), scores.chance_of("routine").tolist()


def _by_claim_model(passages: list[Passage], scorer: Scorer) -> tuple[list[float], list[float]]:
    """The same from `--model`. Under several topics, a passage keeps its best result."""
    asked = [(passage, topic) for passage in passages for topic in _topics(passage)]
    results = scorer.score([(passage.places[0].text, topic) for passage, topic in asked])
    best = dict.fromkeys(passages, (0.0, 0.0))
    for (passage, _), result in zip(asked, results, strict=True):
        if result["prediction"] not in (None, *NOTHING_FOUND):
            best[passage] = max(best[passage], (scorer.rank(result), result.get("p_routine", 0.0)))
    return [each[0] for each in best.values()], [each[1] for each in best.values()]


def _topics(passage: Passage) -> list[str | None]:
    return list(dict.fromkeys(place.post.topic for place in passage.places))
