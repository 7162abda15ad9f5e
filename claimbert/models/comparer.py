"""`ClaimComparer`: whether two texts make the same claim, conflict, or make different claims.

Two models share the decision. Vectors are quick, and good at telling a paraphrase from another
claim, but blind to opposites: "hired" lies next to "fired". So the pairs that lie near each other
are read again by a cross-encoder, and the chance that it gives to a conflict is kept whole.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import regex

from claimbert.models.checks import as_text, check_texts
from claimbert.models.classifier import Classifier
from claimbert.models.detector import Prediction
from claimbert.models.embedder import Embedder, closeness
from claimbert.models.loader import TrainedModel
from claimbert.models.text import CHUNK, chunks, pair_inputs, plain
from data.errors import InputError

SAME, CONFLICT, DIFFERENT = LABELS = ("same", "conflict", "different")
NEAR = 0.45  # the cosine under which two texts are different claims, without a second reading
VECTORS_SHARE = 0.5  # of the log-odds of `same` against `different`
_THOUSANDS = regex.compile(r"(?<=\b[1-9]\d{0,2}(?:,\d{3})*),(?=\d{3}\b)")
_SPELLING = regex.compile(r"(?:\B[-−])?\d+(?:[.,:/]\d+)*|\w+|[\p{Sc}\p{Sm}%?؟？]")


def spelling(text: str) -> str:
    """Its words, figures and signs. Texts that differ only in case or punctuation are one text."""
    return " ".join(_SPELLING.findall(text.casefold()))


class PairModel:
    """The cross-encoder, which reads two texts together."""

    def __init__(self, folder: str | Path, device: str = "auto", precision: str = "auto") -> None:
        saved = TrainedModel(folder, "pair")
        if set(saved.info.labels) != set(LABELS):
            raise InputError(
                f"{folder} has the labels {', '.join(saved.info.labels)}, and a comparer needs "
                f"{', '.join(LABELS)}; run it with `claimbert predict --model {folder}`"
            )
        self._classifier = Classifier(saved, device, precision)
        self.thresholds = {SAME: 0.5, CONFLICT: 0.5} | saved.info.thresholds

    def read(self, pairs: Sequence[Sequence[str]]) -> list[dict[str, float] | None]:
        """Each label's chance, for pairs of `plain` texts. None where they are spelt alike."""
        # To the cross-encoder, 1,000 and 1000 would be two figures.
        pairs = [sorted(_THOUSANDS.sub("", text) for text in pair) for pair in pairs]
        inputs = pair_inputs(self._classifier.preprocessor, pairs, apart=False)
        for at, (one, other) in enumerate(pairs):
            if spelling(one) == spelling(other):
                inputs[at] = []
        return [chances or None for chances in self._classifier.probabilities(inputs)]


class ClaimComparer:
    """Compares claims. Get one from `ClaimComparer.load`."""

    labels = LABELS

    def __init__(self, pair_model: PairModel, embedder: Embedder) -> None:
        self._pair_model, self._embedder = pair_model, embedder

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
        pair_model = PairModel(folder, device, precision)
        return cls(pair_model, Embedder.load(vectors, device=device, precision=precision))

    def compare(self, pairs: Iterable[Sequence[str]]) -> list[Prediction]:
        """A prediction for each pair of texts, in order. Which text comes first doesn't matter."""
        check_texts(pairs)
        found = []
        for chunk in chunks(map(_two_texts, pairs), CHUNK):
            texts = sorted({text for pair in chunk for text in pair})
            vectors = dict(zip(texts, self._embedder.embed(texts), strict=True))
            cosines = {(a, b): vectors[a] @ vectors[b] for a, b in chunk if a and b}
            near = [pair for pair, cosine in cosines.items() if cosine >= NEAR]
            read = dict(zip(near, self._pair_model.read(near), strict=True))
            found += [
                self._decide(cosines[pair], read.get(pair)) if all(pair) else Prediction(None, {})
                for pair in chunk
            ]
        return found

    def _decide(self, cosine: float, read: dict[str, float] | None) -> Prediction:
        odds, conflict = closeness(float(cosine)), 0.0
        if read:
            theirs = np.log(read[SAME] + 1e-12) - np.log(read[DIFFERENT] + 1e-12)
            odds, conflict = VECTORS_SHARE * odds + (1 - VECTORS_SHARE) * theirs, read[CONFLICT]
        same = float((1 - conflict) / (1 + np.exp(-odds)))
        found = {SAME: same, CONFLICT: conflict, DIFFERENT: 1 - same - conflict}
        thresholds = self._pair_model.thresholds
        sure = (label for label in (CONFLICT, SAME) if found[label] >= thresholds[label])
        return Prediction(next(sure, DIFFERENT), found)


def _two_texts(pair: Sequence[str]) -> tuple[str, str]:
    if isinstance(pair, str | dict) or len(pair) != 2:
        raise TypeError(f"give a list of pairs, as in [(text, other)], not of {pair!r:.40}")
    first, second = (plain(as_text(text)) for text in pair)
    return first, second
