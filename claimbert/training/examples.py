"""What a classifier learns from: examples, how much each weighs, and which an epoch holds."""

import logging
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bert.packed import Tokens
from data import Record
from data.mixing import rows_per_epoch

# An example's weight in the loss is its label's rarity to this power.
WEIGHT_POWERS = {"none": 0.0, "sample": 0.0, "soft": 0.5, "weights": 1.0}

log = logging.getLogger(__name__)


class Example(NamedTuple):
    windows: list[Tokens]  # training reads the first, and validation all
    target: NDArray[Any]  # for each class: whether the label allows it, or a teacher's probability
    source: str = ""  # its corpus, where corpora are graded on one scale
    weight: float = 1.0


Examples = Sequence[Example]


def allowing(classes: Collection[str], labels: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([label in classes for label in labels])


def as_examples(rows: list[Record], inputs: list[list[Tokens]], labels: list[str]) -> list[Example]:
    return list(map(Example, inputs, (allowing([str(row.label)], labels) for row in rows)))


def merged(examples: list[Example], keys: Sequence[Hashable]) -> list[Example]:
    """A text that two corpora label, and agree on, is one example that knows what both do."""
    first: dict[Hashable, int] = {}
    kept: list[Example] = []
    for example, key in zip(examples, keys, strict=True):
        at = first.setdefault(key, len(kept))
        is_shared = at < len(kept) and kept[at].source != example.source
        if is_shared and (both := kept[at].target & example.target).any():
            kept[at] = kept[at]._replace(target=both)
        else:
            kept.append(example)
    return kept


def balanced(examples: Examples, labels: list[str], balance: str) -> list[Example]:
    """The examples, weighted within each source so that its mean example weighs 1."""
    targets = np.stack([each.target for each in examples])
    if targets.dtype != bool:
        return list(examples)
    if missing := [label for label, n in zip(labels, targets.sum(0), strict=True) if not n]:
        log.warning("no training row is labelled %s, so it can't be learnt", ", ".join(missing))
    kinds = [(each.source, " or ".join(np.array(labels)[each.target])) for each in examples]
    counts, sizes = Counter(kinds), Counter(each.source for each in examples)
    log.info("training rows: %s", ", ".join(f"{n:,} {label}" for (_, label), n in counts.items()))
    power, totals = WEIGHT_POWERS[balance], dict.fromkeys(sizes, 0.0)
    for (source, _), count in counts.items():
        totals[source] += count ** (1 - power)
    weights = {kind: n**-power * sizes[kind[0]] / totals[kind[0]] for kind, n in counts.items()}
    return [each._replace(weight=weights[kind]) for each, kind in zip(examples, kinds, strict=True)]


class Sampler:
    """The loop deals out slots. Each source fills its slots with its next rows, epoch by epoch."""

    def __init__(self, examples: Examples, seed: int) -> None:
        sources, random = np.array([e.source for e in examples]), np.random.default_rng(seed)
        self._quotas, self._orders = rows_per_epoch(sizes := Counter(sources.tolist())), {}
        for name, size in sizes.items():
            self._orders[name] = np.flatnonzero(sources == name)
            if name:
                random.shuffle(self._orders[name])
                log.info("%s: %d rows in an epoch, of its %d", name, self._quotas[name], size)
        self._slots = [(name, n) for name, quota in self._quotas.items() for n in range(quota)]
        first_epoch = (examples[self.draw(slot, 0)] for slot in range(len(self._slots)))
        self.lengths = np.array([len(each.windows[0].ids) for each in first_epoch])

    def draw(self, slot: int, epoch: int) -> int:
        """The number of the example in this slot. With one plain source, it is the slot's own."""
        source, number = self._slots[slot]
        order = self._orders[source]
        return order[(epoch * self._quotas[source] + number) % len(order)]
