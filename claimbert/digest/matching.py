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
from claimbert.digest.sentences import words_of
from claimbert.models.comparer import DIFFERENT, ClaimComparer
from claimbert.models.folder import checksums
from claimbert.models.languages import choose_model, comparer_for, foreign_share
from claimbert.models.text import plain
from claimbert.output.files import replacing
from data.download import cache_folder
from data.names import bare
from data.records import Row

WORDS_WEIGHT = 0.1  # about what one rare word in common adds to the cosine
STRONG = 1.0  # from this score upwards, the digest says "possibly checked already"
_K1, _B = 1.2, 0.4  # BM25's saturation and length normalisation

log = logging.getLogger(__name__)


def terms_of(text: str) -> list[str]:
    """Each word, cut to five letters as a rough stem."""
    return [word[:5] for word in words_of(text)]


class Bm25:
    def __init__(self, texts: Sequence[str]) -> None:
        counts, postings = [Counter(terms_of(text)) for text in texts], defaultdict(list)
        mean_length = sum(each.total() for each in counts) / len(texts) or 1
        for number, each in enumerate(counts):
            damping = _K1 * (1 - _B + _B * each.total() / mean_length)
            for term, count in each.items():
                postings[term].append((number, count * (_K1 + 1) / (count + damping)))
        self._size = len(texts)
        self._postings = {t: [*map(np.array, zip(*p, strict=True))] for t, p in postings.items()}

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
    def __init__(self, checked: list[Row], device: str = "auto", model: str | None = None) -> None:
        """`model` is the ready claim model that the posts call for, if any."""
        share = foreign_share([row["text"] for row in checked], model)
        pair, vectors = comparer_for(choose_model(model, share, "the list of checked claims"))
        self._checked = checked
        self._comparer = ClaimComparer.load(pair, vectors, device=device, precision="fp32")
        texts = [plain(f"{row['text']} {_title(row)}") for row in checked]
        self._vectors = _cached_vectors(texts, self._comparer, vectors)  # all made in fp32
        self._words = Bm25(texts)

    def search(self, texts: Sequence[str], count: int) -> list[list[tuple[Row, float]]]:
        """For each text, `count` checked claims and their scores, best first."""
        texts, found = [plain(text) for text in texts], []
        for text, vector in zip(texts, self._comparer._embed(texts), strict=True):
            scores = self._vectors @ vector + WORDS_WEIGHT * self._words.scores(text)
            best = np.argsort(-scores, kind="stable")[: count if text else 0]
            found.append([(self._checked[n], float(scores[n])) for n in best])
        return found

    def nearest(self, texts: Sequence[str], count: int) -> list[list[Row]]:
        """The claims that `search` finds, each with its `score` and its `relation` to the text."""
        found = self.search(texts, count)
        pairs = [(texts[n], row["text"]) for n, some in enumerate(found) for row, _ in some]
        relations = (each.label or DIFFERENT for each in self._comparer.compare(pairs))
        return [[_as_match(*each, next(relations)) for each in some] for some in found]

    def leads(self, texts: Sequence[str]) -> list[Row | None]:
        """For each text, the nearest claim that it repeats or contradicts, or else a strong one."""
        found = []
        for matches in self.nearest(texts, 3):
            related = (each for each in matches if each["relation"] != DIFFERENT)
            strong = (each for each in matches if each["score"] >= STRONG)
            found.append(next(related, None) or next(strong, None))
        return found


def _title(row: Row) -> object:
    return next((v for k, v in row.items() if bare(k) in ("title", "headline") and v), "")


def _as_match(row: Row, score: float, relation: str) -> Row:
    ours = {"score": round(score, 4), "relation": relation}
    own = {f"input_{name}" if name in ours else name: value for name, value in row.items()}
    return {"id": row["id"], "text": row["text"], **ours, **own}


def _cached_vectors(texts: list[str], comparer: ClaimComparer, name: str) -> NDArray[Any]:
    """A vector is kept under its text's hash, so a list that has grown costs only its new rows."""
    [model] = checksums(ready.FOLDER / name).values()
    path = cache_folder() / f"vectors-{model}.npz"
    keys = [hashlib.sha1(text.encode("utf-8", "replace")).hexdigest() for text in texts]
    known: dict[str, Any] = {}
    with contextlib.suppress(Exception), np.load(path) as stored:  # a damaged cache is made anew
        known = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
    if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        bar = tqdm(new.values(), "reading checked claims", disable=None, leave=False)
        known.update(zip(new, comparer._embed(bar).astype(np.float16), strict=True))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, keys=list(known), vectors=np.stack(list(known.values())))
        except OSError as error:
            log.warning("can't cache the checked claims' vectors: %s; see CLAIMBERT_CACHE", error)
    return np.stack([known[key] for key in keys]).astype(np.float32)
