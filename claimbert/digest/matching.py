"""Find the checked claims nearest to a text: by meaning (cosine) and by words (BM25) together."""

import contextlib
import hashlib
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from claimbert import ready
from claimbert.digest.wording import plain, terms_of
from claimbert.models.embedder import Embedder
from claimbert.output.files import replacing
from data.download import cache_folder
from data.names import bare
from data.records import Row

WORDS_WEIGHT = 0.1  # about what one rare word in common adds to the cosine
STRONG = 1.0  # from this score upwards, the digest says "possibly checked already"
_K1, _B = 1.2, 0.4  # BM25's saturation and length normalisation

log = logging.getLogger(__name__)


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        counts, postings = [Counter(terms_of(text)) for text in texts], defaultdict(list)
        mean_length = sum(each.total() for each in counts) / len(texts) or 1
        for number, each in enumerate(counts):
            damping = _K1 * (1 - _B + _B * each.total() / mean_length)
            for term, count in each.items():
                postings[term].append((number, count * (_K1 + 1) / (count + damping)))
        self._size = len(texts)
        self._postings = {
            term: tuple(map(np.array, zip(*p, strict=True))) for term, p in postings.items()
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


class Matcher:
    def __init__(self, checked: list[Row], embedder: Embedder) -> None:
        self._checked, self._embedder = checked, embedder
        titles = (
            next((v for k, v in row.items() if bare(k) in ("title", "headline") and v), "")
            for row in checked
        )
        texts = [
            plain(f"{row['text']} {title}") for row, title in zip(checked, titles, strict=True)
        ]
        self._vectors, self._words = _cached_vectors(texts, embedder), Bm25(texts)

    def nearest(self, texts: Sequence[str], count: int) -> list[list[Row]]:
        """For each text, `count` checked claims, best first, each with its `score`."""
        texts, found = [plain(text) for text in texts], []
        for text, cosines in zip(texts, self._embedder.embed(texts) @ self._vectors.T, strict=True):
            scores = cosines + WORDS_WEIGHT * self._words.scores(text)
            best = np.argsort(-scores, kind="stable")[: count if text else 0]
            found.append([_with_score(self._checked[n], float(scores[n])) for n in best])
        return found


def _with_score(row: Row, score: float) -> Row:
    own = {"input_score" if name == "score" else name: value for name, value in row.items()}
    return {"id": row["id"], "text": row["text"], "score": round(score, 4)} | own


def _cached_vectors(texts: list[str], embedder: Embedder) -> NDArray[Any]:
    """A vector is kept under its text's hash, so a list that has grown costs only its new rows."""
    path = cache_folder() / f"vectors-{ready.BASE['revision'][:12]}.npz"
    keys = [hashlib.sha1(text.encode("utf-8", "replace")).hexdigest() for text in texts]
    known: dict[str, Any] = {}
    with contextlib.suppress(Exception), np.load(path) as stored:  # a damaged cache is made anew
        known = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        bar = tqdm(new.values(), "reading checked claims", disable=None, leave=False)
        known.update(zip(new, embedder.embed(bar).astype(np.float16), strict=True))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, keys=list(known), vectors=np.stack(list(known.values())))
        except OSError as error:
            log.warning("can't cache the checked claims' vectors: %s; see CLAIMBERT_CACHE", error)
    return np.stack([known[key] for key in keys]).astype(np.float32)
