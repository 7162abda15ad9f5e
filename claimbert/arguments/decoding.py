"""From a network's probabilities to argument graphs."""

from collections.abc import Sequence

from claimbert.arguments.comments import Comment, Reading, candidate_pairs
from claimbert.arguments.network import GraphNetwork
from claimbert.arguments.paper import PaperNetwork
from data.graphs import ArgumentGraph, Link, Proposition

LEAST_PROBABILITY = 0.05  # weaker links are not worth keeping for a slider
_BATCH_TOKENS = 4096
Network = GraphNetwork | PaperNetwork
Names = Sequence[str]


def read_graphs(
    network: Network, comments: Sequence[Comment], types: Names, link_types: Names
) -> list[ArgumentGraph]:
    """A graph for each comment, with every link that is at all likely."""
    graphs, start, tokens = [], 0, 0
    for end, comment in enumerate(comments, start=1):
        tokens += len(comment.ids) + 2
        if tokens >= _BATCH_TOKENS or end == len(comments):
            graphs += decode(network.read(comments[start:end]), types, link_types)
            start, tokens = end, 0
    return graphs


def decode(reading: Reading, types: Names, link_types: Names) -> list[ArgumentGraph]:
    type_rows, first_pair, graphs = iter(reading.types), 0, []
    for comment in reading.comments:
        propositions = [
            Proposition(start, end, types[row.argmax()], float(row.max()))
            for (start, end), row in zip(comment.spans or (), type_rows, strict=False)
        ]
        pairs = candidate_pairs(len(propositions))
        rows = reading.links[first_pair : first_pair + len(pairs)]
        first_pair += len(pairs)
        likely = rows.sum(1) >= LEAST_PROBABILITY
        links = [
            Link(source, target, link_types[row.argmax()], min(1.0, float(row.sum())))
            for (source, target), row in zip(pairs[likely].tolist(), rows[likely], strict=True)
        ]
        graphs.append(ArgumentGraph(comment.text, propositions, links))
    return graphs
