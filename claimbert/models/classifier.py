"""Run a classifier over many texts: in batches of like length, with long texts in windows."""

import functools
import hashlib
import itertools
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from bert.heads import BertForSequenceClassification
from bert.packed import Tokens, batches_by_length, pack
from bert.shortcut import with_shortcut
from claimbert.models.embedder import BiEncoder
from claimbert.models.loader import TrainedModel
from claimbert.models.text import chunks
from claimbert.models.workers import map_batches
from data.errors import InputError
from data.labels import CLAIM

CACHE_SIZE = 8192  # recent inputs whose results are kept, since posts repeat
# A text is a claim if any part of it is, so the window least like these labels speaks for it.
NOTHING_FOUND = ("no_claim", "none", "not_factual", "comment")


def softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    powers = np.exp(logits.astype(np.float64) - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def claim_probability(probabilities: Mapping[str, float]) -> float:
    """The chance of a claim of any kind, for a model that may tell several kinds apart."""
    for label in NOTHING_FOUND:
        if label in probabilities:
            return 1 - probabilities[label]
    raise InputError(f"can't tell which of the labels {', '.join(probabilities)} are claims")


def sought_label(labels: Sequence[str]) -> str:
    """Of two labels, the one that a threshold is for: `claim`, or else the second."""
    first, second = labels
    return first if first == CLAIM or second in NOTHING_FOUND else second


def choose_label(probabilities: Mapping[str, float], threshold: float | None) -> str:
    """The likeliest label or, for two classes, the sought one from the `threshold` upwards."""
    if threshold is None:
        return max(probabilities, key=probabilities.__getitem__)
    first, second = labels = list(probabilities)[:2]  # a claim's grades may follow these
    sought = sought_label(labels)
    other = first if sought == second else second
    return sought if probabilities[sought] >= threshold else other


def text_logits(
    model: BertForSequenceClassification | BiEncoder,
    texts: Sequence[Sequence[Tokens]],
    labels: Sequence[str],
) -> list[NDArray[np.float32]]:
    """One row of logits for each text, given as its windows."""
    inputs = list(itertools.chain.from_iterable(texts))
    if not inputs:
        return []
    device, width = model.bert.pooler.dense.weight.device, model.bert.config.hidden_size
    if isinstance(model, BiEncoder):  # whose "windows" are the two texts of a pair
        return list(torch.cat(map_batches(model, list(chunks(texts, 16)), device)).cpu().numpy())
    batches = list(batches_by_length([len(tokens.ids) for tokens in inputs], device, width))
    packed = [pack([inputs[index] for index in batch], device) for batch in batches]
    if device.type == "cpu" and width <= 256:
        packed = [batch.rounded_up(64) for batch in packed]
    results = map_batches(model, [with_shortcut(model, batch) for batch in packed], device)
    logits = torch.cat(results).float().cpu().numpy()[np.argsort(np.concatenate(batches))]
    ends = itertools.accumulate(map(len, texts), initial=0)
    return [_combine(logits[start:end], labels) for start, end in itertools.pairwise(ends)]


def _combine(windows: NDArray[np.float32], labels: Sequence[str]) -> NDArray[np.float32]:
    if len(windows) == 1:
        return windows[0].copy()
    for label in NOTHING_FOUND:
        if label in labels:
            return windows[softmax(windows)[:, labels.index(label)].argmin()].copy()
    return windows.mean(0)


class Classifier:
    """A trained claim, stance or pair model, ready to predict."""

    def __init__(self, saved: TrainedModel, device: str, precision: str, fast: bool = True) -> None:
        self.saved, self.info, self.preprocessor = saved, saved.info, saved.preprocessor
        add_head = functools.partial(BertForSequenceClassification, classes=len(saved.info.labels))
        head: Any = BiEncoder if saved.info.is_bi_encoder else add_head
        self.model = saved.for_inference(head, device, precision, fast)
        self._recent: OrderedDict[bytes, list[float]] = OrderedDict()
        self._lock = threading.Lock()  # for `_recent`, as several threads may share a classifier

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": OrderedDict(), "_lock": None}  # a lock can't be pickled

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def probabilities(self, texts: Sequence[Sequence[Tokens]]) -> list[dict[str, float]]:
        """Each label's probability for each text. A text with no windows gets none."""
        keys = [hashlib.blake2b(repr(text).encode(), digest_size=16).digest() for text in texts]
        with self._lock:
            known = {key: self._recent[key] for key in keys if key in self._recent}
        new = {k: text for k, text in zip(keys, texts, strict=True) if text and k not in known}
        if new:
            logits = np.stack(text_logits(self.model, list(new.values()), self.info.labels))
            if not np.isfinite(logits).all():
                raise InputError(f"{self.saved.name} gives NaN; its weights may be damaged")
            known.update(zip(new, softmax(logits).tolist(), strict=True))
        with self._lock:
            for key, found in known.items():
                self._recent[key] = found
                self._recent.move_to_end(key)
            while len(self._recent) > CACHE_SIZE:
                self._recent.popitem(last=False)
        return [dict(zip(self.info.labels, known.get(key, ()), strict=False)) for key in keys]
