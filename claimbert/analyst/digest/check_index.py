"""Find the checks that are nearest to a text, in meaning and in words."""

import contextlib
import functools
import hashlib
import logging
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.bm25 import Bm25
from claimbert.analyst.digest.records import Check, Vector
from claimbert.analyst.digest.scoring import Reader
from claimbert.analyst.digest.settings import Settings
from claimbert.models.text import CHUNK, chunks, plain
from claimbert.output.files import replacing
from data.download import cache_folder

log = logging.getLogger(__name__)


class Hit(NamedTuple):
    number: int  # of a check in the list
    score: float  # the cosine, plus a part of BM25


class CheckIndex:
    """As with posts, a long list is skimmed, and only the checks that may be hits are read."""

    def __init__(self, checks: Sequence[Check], reader: Reader) -> None:
        self.checks, self._reader = checks, reader
        self._texts = [plain(f"{check.text} {check.title or ''}") for check in checks]
        self._words = Bm25(self._texts)
        self._is_skimmed = len(checks) > Settings.most_read_whole and reader.models.can_skim
        self._cache = _VectorCache(reader)
        tenfolds = math.log10(len(checks))
        self.least_about = Settings.about_check + Settings.about_check_per_tenfold * tenfolds

    def search(
        self,
        texts: Sequence[str],
        vectors: NDArray[np.float32],
        count: int,
        least: float = -math.inf,
    ) -> list[list[Hit]]:
        """For each plain text and its vector, the best `count` hits from `least` up, best first."""
        wanted, least_at_first = count, least
        if self._is_skimmed:
            wanted = max(count, Settings.candidate_checks)
            least_at_first = least - Settings.skimming_error

        candidates = []  # for each text: some checks' numbers, and what their words add
        for block in chunks(range(len(texts)), CHUNK):
            for at, cosines in zip(block, vectors[block] @ self._first_vectors.T, strict=True):
                by_words = Settings.words_weight * self._words.scores(texts[at])
                numbers = _best(cosines + by_words, wanted, least_at_first)
                candidates.append((numbers, by_words[numbers]))

        to_read = sorted({number for numbers, _ in candidates for number in numbers})
        read = dict(
            zip(to_read, self._cache.vectors([self._texts[n] for n in to_read]), strict=True)
        )
        found = []
        for vector, (numbers, by_words) in zip(vectors, candidates, strict=True):
            scores = np.array([read[number] @ vector for number in numbers]) + by_words
            found.append(
                [Hit(numbers[at], float(scores[at])) for at in _best(scores, count, least)]
            )
        return found

    @functools.cached_property
    def _first_vectors(self) -> NDArray[np.float32]:
        if self._is_skimmed:
            return self._reader.models.skim(self._texts).vectors
        return np.array(self._cache.vectors(self._texts), np.float32)


def _best(scores: NDArray[np.floating], count: int, least: float) -> list[int]:
    if len(scores) > count:
        least = max(least, np.partition(scores, -count)[-count])
    enough = np.flatnonzero(scores >= least)
    return enough[np.argsort(-scores[enough], kind="stable")[:count]].tolist()


class _VectorCache:
    """A vector is kept under its text's hash, so a list that has grown costs only its new rows."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._path = cache_folder() / f"vectors-{_hash(reader.models.identity)[:12]}.npz"
        self._known: dict[str, Vector] = {}
        with contextlib.suppress(Exception), np.load(self._path) as stored:  # or it is made anew
            self._known = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))

    def vectors(self, texts: list[str]) -> list[Vector]:
        new = [text for text in dict.fromkeys(texts) if _hash(text) not in self._known]
        for chunk in chunks(self._reader.steps(new, "matching"), CHUNK):
            vectors = self._reader.models.read(chunk).vectors.astype(np.float16)
            self._known.update(zip(map(_hash, chunk), vectors, strict=True))
        if new:
            self._save()
        return [self._known[_hash(text)] for text in texts]

    def _save(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._path) as scratch, scratch.open("wb") as file:
                np.savez(file, keys=list(self._known), vectors=np.stack(list(self._known.values())))
        except OSError as error:
            log.warning("can't cache the checked claims' vectors: %s; see CLAIMBERT_CACHE", error)


def _hash(text: str) -> str:
    return hashlib.sha1(text.encode("utf-8", "replace")).hexdigest()
