"""`--stage graph`: learn to find propositions, their types, and the links between them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bert.packed import to_device
from claimbert.arguments.comments import MAX_DISTANCE, Comment, candidate_pairs
from claimbert.arguments.decoding import read_graphs
from claimbert.arguments.network import GraphNetwork
from claimbert.evaluation.graphs import f1, link_scores, overlap, spans, type_summary
from claimbert.training import old_runs
from claimbert.training.dataset import data_hash, is_starter_only, paths_of, source_of, split_rows
from claimbert.training.launch import TrainingRun
from claimbert.training.loop import Task, fit
from claimbert.training.next_command import suggest
from claimbert.training.world import World
from data import Record
from data.download import locate
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments

LINKED_WEIGHT = 2.0  # about 3 pairs in 100 are linked
# Weights in the loss, beside 1 for a type. A proposition brings about 10 pairs and 20 tags.
LINK_LOSS, TAG_LOSS = 0.3, 0.1

log = logging.getLogger(__name__)


def train(run: TrainingRun) -> None:
    _, start, output, _ = run
    data = read_graph_data(run)
    output.begin(data.hash())
    model = GraphNetwork(start.encoder(), start.preprocessor, len(data.types), len(data.link_types))
    before = start.saved.info
    if before and before.labels == data.types and start.saved.has_head("graph.tags"):
        if before.link_labels == data.link_types:
            start.saved.load_head(model.graph, "graph")
        elif not (before.link_labels and data.link_types):  # one of them has no links
            start.saved.load_head(model.graph.tags, "graph.tags")
            start.saved.load_head(model.graph.types, "graph.types")

    figures = fit(GraphTask(model, data), run).best
    save(model, data, figures, run)


# The data


class GraphExample(NamedTuple):
    graph: ArgumentGraph
    comment: Comment
    types: list[int]  # for each proposition
    links: list[int]  # for each candidate pair: 0 for no link, or else 1 + its type


@dataclass(frozen=True)
class GraphData:
    types: list[str]
    link_types: list[str]
    train: list[GraphExample]
    val: list[GraphExample]

    def hash(self) -> str:
        examples = (
            f"(Comment(text={c.text!a}, ids={c.ids}, offsets={c.offsets}, spans={c.spans}), "
            f"{types}, {links})"
            for _, c, types, links in self.train + self.val
        )
        return data_hash([ascii(self.types), ascii(self.link_types), *examples, str(len(self.val))])


def split_graphs(run: TrainingRun) -> list[list[ArgumentGraph]]:
    settings, columns = run.settings, old_runs.graph_columns(run.settings)
    graphs, val = read_arguments(locate(paths_of(settings)), columns), settings.val
    run.output.note_splits(graph.split for graph in graphs)
    marked = [(graph, graph.split) for graph in graphs if not (val and graph.split == "val")]
    marked += [(graph, "val") for graph in read_arguments(locate([val]), columns)] if val else []
    rows = [Record(graph.text, {"graph": graph}, split=split) for graph, split in marked]
    return [[row.fields["graph"] for row in split] for split in split_rows(rows, settings)]


def read_graph_data(run: TrainingRun) -> GraphData:
    train, val = split_graphs(run)
    source, start, before = source_of(run.settings), run.start, run.start.saved.info
    types = sorted({each.type for graph in train + val for each in graph.propositions})
    link_types = sorted({link.type for graph in train + val for link in graph.links})
    if before and {*types} <= {*before.labels} and {*link_types} <= {*before.link_labels}:
        types, link_types = before.labels, before.link_labels  # corrections may lack a rare type
    elif before and before.stage == "graph":
        log.warning("the data has types that %s lacks, so its heads start anew", start.saved.name)
    if not any(graph.links for graph in train):
        log.info("no training comment has a link, so only the spans and their types are learnt")
        link_types = []
        val = [replace(graph, links=[]) for graph in val]
    if not any(graph.propositions for graph in val):
        raise InputError(f"{source}: no validation comment has a proposition; mark up more")
    if far := sum(abs(k.source - k.target) > MAX_DISTANCE for graph in train for k in graph.links):
        log.warning("%d links span over %d propositions, and can't be learnt", far, MAX_DISTANCE)

    def example(graph: ArgumentGraph) -> GraphExample:
        linked = {(k.source, k.target): 1 + link_types.index(k.type) for k in graph.links}
        pairs = candidate_pairs(len(graph.propositions)).tolist()
        links = [linked.get((source, target), 0) for source, target in pairs]
        comment = Comment.of(graph.text, start.preprocessor, spans(graph))
        kinds = [types.index(each.type) for each in graph.propositions]
        return GraphExample(graph, comment, kinds, links)

    return GraphData(types, link_types, list(map(example, train)), list(map(example, val)))


# A batch, its loss and the score


class GraphTask(Task):
    link_weights: Tensor

    def __init__(self, model: GraphNetwork, data: GraphData) -> None:
        super().__init__()
        self.model, self.data = model, data
        self.lengths = np.array([len(example.comment.ids) for example in data.train])
        self.mean_propositions = float(np.mean([len(example.types) for example in data.train]))
        weights = torch.tensor([1.0, *[LINKED_WEIGHT] * len(data.link_types)])
        self.register_buffer("link_weights", weights, persistent=False)
        model.bert.pooler.requires_grad_(False)

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        examples = [self.data.train[index] for index in indices]
        tags, types, links = self.model([example.comment for example in examples])

        def loss(logits: Tensor, gold: list[list[int]], weights: Tensor | None = None) -> Tensor:
            flat = to_device(np.fromiter(chain.from_iterable(gold), np.int64), self.device)
            return cross_entropy(logits.float(), flat, weights, reduction="sum")

        total = loss(types, [example.types for example in examples])
        total += LINK_LOSS * loss(links, [example.links for example in examples], self.link_weights)
        total += TAG_LOSS * loss(tags, [example.comment.tags() for example in examples])
        return total / self.mean_propositions

    def validate(self, world: World) -> dict[str, float]:
        """Each comment is read twice: with its true spans given, and as raw text."""
        data, gold = self.data, [example.graph for example in self.data.val]
        given = [example.comment for example in data.val]
        both = given + [replace(comment, spans=None) for comment in given]
        graphs = world.map(lambda x: read_graphs(self.model, x, data.types, data.link_types), both)
        on_given, on_raw = graphs[: len(gold)], graphs[len(gold) :]
        types = type_summary(gold, on_given, data.types)
        span_f1 = f1(overlap(gold, on_raw, spans))
        figures = {"type_macro_f1": types["macro_f1"], "span_f1": span_f1}
        # Accuracy stands for the types here, as a rare type makes their macro-F1 jump about.
        if not data.link_types:
            return {"score": (types["accuracy"] + span_f1) / 2, **figures}
        links = link_scores(gold, on_given)
        return {"score": (links["link_f1"] + types["accuracy"] + span_f1) / 3, **figures, **links}


# Saving


def save(model: nn.Module, data: GraphData, figures: dict[str, float], run: TrainingRun) -> None:
    sizes = {"train": len(data.train), "val": len(data.val)}
    run.output.facts |= {"sizes": sizes, "validation": figures}
    info: dict[str, Any] = {"labels": data.types, "link_labels": data.link_types}
    info["thresholds"] = {"link": figures.get("threshold", 0.5)}
    info["starter_only"] = is_starter_only(run.settings, run.start.saved.info)
    run.output.save(model, run.start.preprocessor, **info)
    text = "Buses should run later, because night staff need to get home."
    suggest("mine", "--model", run.output.folder, "--text", text, "--out", "graph.html")
