"""Score predicted graphs against marked-up ones: with the true spans given, and from raw text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.arguments.miner import ArgumentMiner
from claimbert.evaluation import metrics
from data.errors import InputError
from data.graphs import ArgumentGraph, Link
from tokenizer import split_sentences

Graphs = Sequence[ArgumentGraph]
Items = Callable[[ArgumentGraph], Iterable[Any]]
THRESHOLDS = np.arange(0.05, 0.96, 0.025).round(3)


def score_graphs(miner: ArgumentMiner, gold: Graphs) -> tuple[dict[str, Any], NDArray[np.int64]]:
    """Scores with the true spans given, and end to end beside a sentence-splitting baseline.

    Each comment's counts of links come with them. Links are scored only if the comments have some,
    and the model has learnt some.
    """
    if not any(graph.propositions for graph in gold):
        raise InputError("the comments to score have no propositions marked")
    texts = [graph.text for graph in gold]
    given = miner.mine(texts, spans=map(spans, gold))
    types, links = type_summary(gold, given, miner.types), overlap(gold, given, link_set)
    kinds: dict[str, Items] = {"span_f1": spans, "typed_span_f1": typed_spans}
    scores = {
        "comments": len(gold),
        "propositions": types["n"],
        "pairs": sum(len(g.propositions) * (len(g.propositions) - 1) for g in gold),
        "links": int(links[:, 1].sum()),
        "type_macro_f1": types["macro_f1"],
    }
    if scores["links"] and miner.link_types:
        scores |= _scores_of_links(gold, links, miner.link_types[0])
        kinds["link_f1"] = link_set
    sentences = miner.mine(texts, spans=map(split_sentences, texts))
    scores["types"] = types
    for name, graphs in (("end_to_end", miner.mine(texts)), ("sentence_baseline", sentences)):
        scores[name] = {kind: f1(overlap(gold, graphs, items)) for kind, items in kinds.items()}
    # CDCP's test split has one reference, which alone would decide a fifth of the type score.
    common = [each["f1"] for name, each in types["per_class"].items() if name != "reference"]
    if 0 < len(common) < len(types["labels"]):
        scores["type_macro_f1_without_reference"] = float(np.mean(common))
    return scores, links


def _scores_of_links(gold: Graphs, links: NDArray[np.int64], link_type: str) -> dict[str, Any]:
    draws = np.random.default_rng(0).integers(len(gold), size=(metrics.RESAMPLES, len(gold)))
    right, true, found = links.sum(0).tolist()
    chain = []  # a baseline, in which each proposition is linked to the one before
    for graph in gold:
        steps = [Link(i, i - 1, link_type) for i in range(1, len(graph.propositions))]
        chain.append(replace(graph, links=steps))
    return {
        "link_f1": f1(links),
        "link_f1_interval": metrics.interval([f1(links[draw]) for draw in draws]),
        "link_precision": float(metrics.ratio(right, found)),
        "link_recall": float(metrics.ratio(right, true)),
        "link_f1_of_a_chain": f1(overlap(gold, chain, link_set)),
    }


def type_summary(gold: Graphs, predicted: Graphs, types: Sequence[str]) -> dict[str, Any]:
    true, found = ([p.type for g in graphs for p in g.propositions] for graphs in (gold, predicted))
    labels = [*types, *sorted(set(true) - set(types))]
    return metrics.summarise([*map(labels.index, true)], [*map(labels.index, found)], labels)


def spans(graph: ArgumentGraph) -> list[tuple[int, int]]:
    return [(each.start, each.end) for each in graph.propositions]


def typed_spans(graph: ArgumentGraph) -> set[Any]:
    return {(each.start, each.end, each.type) for each in graph.propositions}


def link_set(graph: ArgumentGraph) -> set[Any]:
    """Links by the offsets of their ends, so that one is right only if both spans are exact."""
    ends = spans(graph)
    return {(ends[link.source], ends[link.target], link.type) for link in graph.links}


def overlap(gold: Graphs, predicted: Graphs, items: Items) -> NDArray[np.int64]:
    """For each comment, the counts of items that are right, true and predicted: (comments, 3)."""
    pairs = ((set(items(a)), set(items(b))) for a, b in zip(gold, predicted, strict=True))
    return np.array([(len(true & found), len(true), len(found)) for true, found in pairs])


def f1(counts: NDArray[np.int64]) -> Any:
    """F1, pooled over the comments."""
    right, true, found = np.moveaxis(counts.sum(-2), -1, 0)
    return (2 * right / np.maximum(true + found, 1)).tolist()


def link_scores(gold: Graphs, predicted: Graphs) -> dict[str, float]:
    """The best threshold, and the link F1 there. With so few links the curve is jagged, so the
    threshold is the peak of a smoothed one."""
    curve = [f1(overlap(gold, [g.above(t) for g in predicted], link_set)) for t in THRESHOLDS]
    smooth = np.convolve(np.pad(curve, 4, "edge"), np.hanning(9), "valid")
    best = int(np.argmax(smooth - 1e-6 * np.abs(THRESHOLDS - 0.5)))  # ties go to the middle
    return {"link_f1": curve[best], "threshold": float(THRESHOLDS[best])}
