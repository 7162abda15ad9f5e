"""Score predicted graphs against marked-up ones."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from data.graphs import ArgumentGraph

Graphs = Sequence[ArgumentGraph]
Items = Callable[[ArgumentGraph], set[Any]]
THRESHOLDS = np.arange(0.05, 0.96, 0.025).round(3)


def spans(graph: ArgumentGraph) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in graph.propositions]


def span_set(graph: ArgumentGraph) -> set[Any]:
    return set(spans(graph))


def typed_span_set(graph: ArgumentGraph) -> set[Any]:
    return {(each.start, each.end, each.type) for each in graph.propositions}


def link_set(graph: ArgumentGraph) -> set[Any]:
    """Links by the offsets of their ends, so that one is right only if both spans are exact."""
    ends = spans(graph)
    return {(ends[link.source], ends[link.target], link.type) for link in graph.links}


def overlap(gold: Graphs, predicted: Graphs, items: Items) -> NDArray[np.int64]:
    """For each comment, the counts of items that are right, true and predicted: (comments, 3)."""
    pairs = zip(map(items, gold), map(items, predicted), strict=True)
    return np.array([(len(true & found), len(true), len(found)) for true, found in pairs])


def f1(counts: NDArray[np.int64]) -> Any:
    """F1, pooled over the comments."""
    right, true, found = np.moveaxis(counts.sum(-2), -1, 0)
    return (2 * right / np.maximum(true + found, 1)).tolist()


def end_to_end(gold: Graphs, predicted: Graphs) -> dict[str, float]:
    kinds = {"span_f1": span_set, "typed_span_f1": typed_span_set, "link_f1": link_set}
    return {name: f1(overlap(gold, predicted, items)) for name, items in kinds.items()}


def link_scores(gold: Graphs, predicted: Graphs) -> dict[str, float]:
    """The best threshold, and the link F1 there. With so few links the curve is jagged, so the
    threshold is the peak of a smoothed one."""
    curve = [f1(overlap(gold, [g.above(t) for g in predicted], link_set)) for t in THRESHOLDS]
    smooth = np.convolve(np.pad(curve, 4, "edge"), np.hanning(9), "valid")
    best = int(np.argmax(smooth - 1e-6 * np.abs(THRESHOLDS - 0.5)))  # ties go to the middle
    return {"link_f1": curve[best], "threshold": float(THRESHOLDS[best])}
