"""`ArgumentMiner`: a trained graph model, for use from Python."""

from collections.abc import Iterable
from pathlib import Path

import torch

from bert import BertModel
from bert.heads import BertForSequenceClassification
from claimbert.arguments.comments import Comment, Span
from claimbert.arguments.decoding import read_graphs
from claimbert.arguments.network import GraphNetwork
from claimbert.arguments.paper import PaperNetwork
from claimbert.models.checks import as_text, check_texts, check_threshold
from claimbert.models.folder import ModelInfo
from claimbert.models.loader import TrainedModel
from claimbert.models.text import chunks
from data.errors import InputError
from data.graphs import ArgumentGraph

MAX_CHARACTERS = 1_000_000  # in one comment
Spans = Iterable[Iterable[Span]]  # those of each text


class ArgumentMiner:
    """Finds who-supports-what in comments. Get one from `ArgumentMiner.load`."""

    def __init__(self, network: GraphNetwork | PaperNetwork, info: ModelInfo) -> None:
        self._network = network
        self.types, self.link_types = tuple(info.labels), tuple(info.link_labels)
        self.threshold = info.thresholds["link"]

    @classmethod
    def load(
        cls, folder: str | Path = "ready-graph", *, device: str = "auto", precision: str = "auto"
    ) -> "ArgumentMiner":
        """Load the ready model, or one that `train.py --stage graph` saved.

        A model from the paper's recipe always runs in fp32.
        """
        saved = TrainedModel(folder, "graph")
        info, preprocessor = saved.info, saved.preprocessor
        is_paper = info.training["settings"]["recipe"] == "paper"

        def add_head(bert: BertModel) -> GraphNetwork | PaperNetwork:
            if is_paper:
                knows_order = info.training["settings"].get("positional_encodings", False)
                typer = BertForSequenceClassification(bert, len(info.labels))
                return PaperNetwork(typer, preprocessor, knows_order)
            return GraphNetwork(bert, preprocessor, len(info.labels), len(info.link_labels))

        return cls(saved.for_inference(add_head, device, "fp32" if is_paper else precision), info)

    @torch.no_grad()
    def mine(
        self, texts: Iterable[str], *, spans: Spans | None = None, threshold: float | None = None
    ) -> list[ArgumentGraph]:
        """A graph for each text, with offsets into it, and the links at or above `threshold`.

        The model finds the propositions, unless `spans` gives each text's as (start, end) pairs.
        """
        check_texts(texts)
        threshold = self.threshold if threshold is None else threshold
        check_threshold(threshold)
        inputs = ((t, None) for t in texts) if spans is None else zip(texts, spans, strict=True)
        graphs = []
        for chunk in chunks(inputs, 256):
            comments = [self._comment(as_text(text), given) for text, given in chunk]
            graphs += read_graphs(self._network, comments, self.types, self.link_types)
        return [graph.above(threshold) for graph in graphs]

    def _comment(self, text: str, spans: Iterable[Span] | None) -> Comment:
        check_size(text, "a text")
        return Comment.of(text, self._network.preprocessor, spans)


def check_size(text: str, where: str) -> None:
    if len(text) > MAX_CHARACTERS:
        size, limit = f"{len(text):,} characters", f"{MAX_CHARACTERS:,}"
        cause = f"{where} has {size}, and the limit for one comment is {limit}"
        raise InputError(f"{cause}; split it into sections")
