"""Marked-up comments as training examples."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

from claimbert.arguments.comments import MAX_DISTANCE, Comment, candidate_pairs
from claimbert.arguments.scores import spans
from claimbert.training.run import Run, content_hash
from claimbert.training.splitting import split_graphs
from data.errors import InputError
from data.graphs import ArgumentGraph

log = logging.getLogger(__name__)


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


def read_graph_data(run: Run) -> GraphData:
    """Read and split the run's comments, and begin the run."""
    train, val = split_graphs(run)
    source = ", ".join(run.paths)
    types = sorted({each.type for graph in train + val for each in graph.propositions})
    link_types = sorted({link.type for graph in train + val for link in graph.links})
    before = run.origin.about
    if before and {*types} <= {*before.labels} and {*link_types} <= {*before.link_labels}:
        types, link_types = before.labels, before.link_labels  # corrections may lack a rare type
    elif before and before.stage == "graph":
        log.warning("the data has types that %s lacks, so its heads start anew", run.settings.init)
    if not any(graph.links for graph in train):
        raise InputError(f"{source}: no training comment has a link, so none can be learnt")
    if not any(graph.propositions for graph in val):
        raise InputError(f"{source}: no validation comment has a proposition; mark up more")
    if far := sum(abs(k.source - k.target) > MAX_DISTANCE for graph in train for k in graph.links):
        log.warning("%d links span over %d propositions, and can't be learnt", far, MAX_DISTANCE)

    def example(graph: ArgumentGraph) -> GraphExample:
        linked = {(k.source, k.target): 1 + link_types.index(k.type) for k in graph.links}
        pairs = candidate_pairs(len(graph.propositions)).tolist()
        return GraphExample(
            graph,
            Comment.of(graph.text, run.maker, spans(graph)),
            [types.index(each.type) for each in graph.propositions],
            [linked.get((source, target), 0) for source, target in pairs],
        )

    data = GraphData(types, link_types, list(map(example, train)), list(map(example, val)))
    run.begin(content_hash([types, link_types, *(e[1:] for e in data.train + data.val), len(val)]))
    return data
