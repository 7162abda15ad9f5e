"""`ClaimComparer`: whether two texts make the same claim, conflict, or make different claims.

Two models share the decision. Vectors are quick, and good at telling a paraphrase from another
claim, but blind to opposites: "hired" lies next to "fired". So the pairs that lie near each other
are read again by a cross-encoder, and the chance that it gives to a conflict is kept whole.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import regex

from claimbert import ready
from claimbert.models.checks import as_text, check_texts
from claimbert.models.classifier import Classifier
from claimbert.models.detector import Prediction
from claimbert.models.embedder import Embedder, closeness
from claimbert.models.loader import TrainedModel
from claimbert.models.text import CHUNK, chunks, pair_inputs, plain
from data.errors import InputError

SAME, CONFLICT, DIFFERENT = LABELS = ("same", "conflict", "different")
RELATED = "related"  # no label: different claims whose chance of `same` is not small
NEAR = 0.45  # the cosine under which two texts are different claims, without a second reading
VECTORS_SHARE = 0.5  # of the log-odds of `same` against `different`
HEAD = ready.FOLDER / "ready-vectors/newsworthiness.npy"  # for a digest: a bias, and then weights
_THOUSANDS = regex.compile(r"(?<=\b[1-9]\d{0,2}(?:,\d{3})*),(?=\d{3}\b)")
_SPELLING = regex.compile(r"(?:\B[-−])?\d+(?:[.,:/]\d+)*|\w+|[\p{Sc}\p{Sm}%?؟？]")


def spelling(text: str) -> str:
    """Its words, figures and signs. Texts that differ only in case or punctuation are one text."""
    return " ".join(_SPELLING.findall(text.casefold()))


class ClaimComparer:
    """Compares claims. Get one from `ClaimComparer.load`."""

    labels = LABELS

    def __init__(self, classifier: Classifier, embedder: Embedder, head: np.ndarray | None) -> None:
        self._classifier, self._embed, self._head = classifier, embedder.embed, head
        self._thresholds = {SAME: 0.5, CONFLICT: 0.5, RELATED: 0.2} | classifier.info.thresholds

    @classmethod
    def load(
        cls,
        folder: str | Path = "ready-pair",
        vectors: str | Path = "ready-vectors",
        *,
        device: str = "auto",
        precision: str = "auto",
    ) -> "ClaimComparer":
        """Load the ready models, or two that `--stage pair` saved: the second with `--vectors`."""
        saved = TrainedModel(folder, "pair")
        if set(saved.info.labels) != set(LABELS):
            raise InputError(
                f"{folder} has the labels {', '.join(saved.info.labels)}, and a comparer needs "
                f"{', '.join(LABELS)}; run it with `claimbert predict --model {folder}`"
            )
        embedder = Embedder.load(vectors, device=device, precision=precision)
        head = np.load(HEAD) if ready.find(vectors) == HEAD.parent else None
        return cls(Classifier(saved, device, precision), embedder, head)

    def compare(self, pairs: Iterable[Sequence[str]]) -> list[Prediction]:
        """A prediction for each pair of texts, in order. Which text comes first doesn't matter."""
        check_texts(pairs)
        found = []
        for chunk in chunks(map(_two_texts, pairs), CHUNK):
            texts = sorted({text for pair in chunk for text in pair})
            vectors = dict(zip(texts, self._embed(texts), strict=True))
            found += self._judge(chunk, [vectors[a] @ vectors[b] for a, b in chunk])
        return found

    def _judge(self, pairs: Sequence[Sequence[str]], cosines: Sequence[float]) -> list[Prediction]:
        """For `plain` texts whose vectors are known."""
        # To the cross-encoder, 1,000 and 1000 would be two figures.
        pairs = [[_THOUSANDS.sub("", text) for text in pair] for pair in pairs]
        near = [
            sorted(pair)
            for pair, cosine in zip(pairs, cosines, strict=True)
            if cosine >= NEAR and all(pair) and spelling(pair[0]) != spelling(pair[1])
        ]
        inputs = pair_inputs(self._classifier.preprocessor, near, apart=False)
        read = dict(zip(map(tuple, near), self._classifier.probabilities(inputs), strict=True))
        return [
            self._decide(cosine, read.get(tuple(sorted(pair))))
            if all(pair)
            else Prediction(None, {})
            for pair, cosine in zip(pairs, cosines, strict=True)
        ]

    def _decide(self, cosine: float, read: dict[str, float] | None) -> Prediction:
        odds, conflict = closeness(float(cosine)), 0.0
        if read:
            theirs = np.log(read[SAME] + 1e-12) - np.log(read[DIFFERENT] + 1e-12)
            odds, conflict = VECTORS_SHARE * odds + (1 - VECTORS_SHARE) * theirs, read[CONFLICT]
        same = float((1 - conflict) / (1 + np.exp(-odds)))
        found = {SAME: same, CONFLICT: conflict, DIFFERENT: 1 - same - conflict}
        sure = (label for label in (CONFLICT, SAME) if found[label] >= self._thresholds[label])
        return Prediction(next(sure, DIFFERENT), found)


def _two_texts(pair: Sequence[str]) -> tuple[str, str]:
    if isinstance(pair, str | dict) or len(pair) != 2:
        raise TypeError(f"give a list of pairs, as in [(text, other)], not of {pair!r:.40}")
    first, second = (plain(as_text(text)) for text in pair)
    return first, second
