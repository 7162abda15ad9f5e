"""`--stage graph --recipe paper`: types first, then links, as Srivastava et al. (2022) have it.

The paper leaves three things open. Here BERT is frozen in phase II, the link loss is the squared
distance of a pair's cosine from 1 or 0, and the threshold is chosen on validation data.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bert.fused import fuse_attention
from bert.heads import BertForSequenceClassification
from bert.packed import to_device
from claimbert.arguments.comments import Reading
from claimbert.arguments.decoding import decode
from claimbert.arguments.paper import PaperNetwork, proposition_inputs
from claimbert.evaluation.graphs import link_scores
from claimbert.stages import graph
from claimbert.stages.classification import Classification
from claimbert.training.examples import Example, allowing
from claimbert.training.launch import TrainingRun
from claimbert.training.loop import Task, evaluating, fit
from claimbert.training.settings import Settings
from claimbert.training.world import World
from data.errors import InputError

LINKED_WEIGHT = 5.0
PHASE_II = {"epochs": 100, "patience": 10, "lr": 1e-4, "schedule": "constant", "warmup": 0.01}


def train(run: TrainingRun) -> None:
    settings, start, output, world = run
    data = graph.read_graph_data(run)
    if not data.link_types:
        raise InputError("the paper learns no spans, and this data has no links; drop --recipe")
    if len(data.link_types) > 1:
        raise InputError(f"the paper knows one kind of link, not {data.link_types}; drop --recipe")
    output.begin(data.hash())

    # Phase I is an ordinary classifier, of each proposition alone.
    typer = BertForSequenceClassification(start.encoder(), len(data.types))
    before = start.saved.info
    if before and before.labels == data.types and start.saved.has_head("classifier"):
        start.saved.load_head(typer.classifier, "classifier")

    def propositions(comments: list[graph.GraphExample]) -> list[Example]:
        found: list[Example] = []
        for each in comments:
            inputs = [[tokens] for tokens in proposition_inputs(each.comment, start.preprocessor)]
            targets = [allowing([data.types[number]], data.types) for number in each.types]
            found += map(Example, inputs, targets)
        return found

    examples, held_out = propositions(data.train), propositions(data.val)
    typed = fit(Classification(typer, data.types, examples, held_out, settings), run)

    fuse_attention(typer)  # from here on it only predicts
    torch.manual_seed(settings.seed)
    network = PaperNetwork(typer, start.preprocessor, settings.positional_encodings)
    with evaluating(network, world):
        linking = Linking(network, data)
    phase_ii = Settings.from_dict(vars(settings) | PHASE_II)
    linked = fit(linking, run._replace(settings=phase_ii), typed)
    graph.save(network, data, {"type_macro_f1": typed.best["macro_f1"], **linked.best}, run)


class Linking(Task):
    """Phase II. BERT no longer changes, so each proposition's vector is computed once."""

    def __init__(self, network: PaperNetwork, data: graph.GraphData) -> None:
        super().__init__()
        self.data, self.linker = data, network.linker
        self.examples, self.held_out = (
            [(each, network.describe(each.comment)[1]) for each in split if each.types]
            for split in (data.train, data.val)
        )
        self.lengths = np.array([len(example.types) for example, _ in self.examples])

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        cosines = self.linker([self.examples[index][1] for index in indices])
        links = [link > 0 for index in indices for link in self.examples[index][0].links]
        linked = to_device(np.array(links, np.float32), self.device)
        errors = (cosines - linked) ** 2 * (1 + (LINKED_WEIGHT - 1) * linked)
        return errors.sum() / self.lengths.mean()

    def validate(self, world: World) -> dict[str, float]:
        examples = [example for example, _ in self.held_out]
        cosines = self.linker([vectors for _, vectors in self.held_out]).clamp(0, 1)
        untyped = np.ones((sum(len(example.types) for example in examples), 1), np.float32)
        reading = Reading([e.comment for e in examples], untyped, cosines.cpu().numpy()[:, None])
        graphs = decode(reading, self.data.types, self.data.link_types)
        return link_scores([example.graph for example in examples], graphs)
