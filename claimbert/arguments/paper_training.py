"""`--stage graph --recipe paper`: types first, then links, as Srivastava et al. (2022) have it.

The paper leaves three things open. Here BERT is frozen in phase II, the link loss is the squared
distance of a pair's cosine from 1 or 0, and the threshold is chosen on validation data.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from bert.packed import send
from claimbert.arguments import scores
from claimbert.arguments.comments import Reading
from claimbert.arguments.decoding import decode
from claimbert.arguments.examples import GraphData, GraphExample
from claimbert.arguments.paper import PaperNetwork, proposition_inputs
from claimbert.training.classifying import Classifying, Example
from claimbert.training.loop import evaluating, fit
from claimbert.training.run import Run
from claimbert.training.step import Task
from data.errors import InputError

LINKED_WEIGHT = 5.0


class Linking(Task):
    """Phase II. BERT no longer changes, so each proposition's vector is worked out once."""

    def __init__(self, run: Run, data: GraphData, network: PaperNetwork) -> None:
        super().__init__()
        self.data, self.linker = data, network.linker
        self.examples, self.held_out = (
            [(each, network.describe(each.comment)[1]) for each in split if each.types]
            for split in (data.train, data.val)
        )
        self.lengths = np.array([len(example.types) for example, _ in self.examples])

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        cosines = torch.cat([self.linker(self.examples[index][1]) for index in indices])
        links = [link > 0 for index in indices for link in self.examples[index][0].links]
        linked = send(np.array(links, np.float32), cosines.device)
        errors = (cosines - linked) ** 2 * (1 + (LINKED_WEIGHT - 1) * linked)
        return errors.sum() / self.lengths.mean()

    def validate(self) -> dict[str, float]:
        examples = [example for example, _ in self.held_out]
        cosines = torch.cat([self.linker(vectors) for _, vectors in self.held_out]).clamp(0, 1)
        untyped = np.ones((sum(len(example.types) for example in examples), 1), np.float32)
        reading = Reading([e.comment for e in examples], untyped, cosines.cpu().numpy()[:, None])
        graphs = decode(reading, self.data.types, self.data.link_types)
        return scores.link_scores([example.graph for example in examples], graphs)


def train_in_two_phases(run: Run, data: GraphData) -> tuple[PaperNetwork, dict[str, float]]:
    if len(data.link_types) > 1:
        raise InputError(f"the paper knows one kind of link, not {data.link_types}; drop --recipe")

    def propositions(examples: list[GraphExample]) -> list[Example]:
        return [
            Example([tokens], label)
            for each in examples
            for tokens, label in zip(
                proposition_inputs(each.comment, run.maker), each.types, strict=True
            )
        ]

    typing = Classifying(run, data.types, propositions(data.train), propositions(data.val))
    typed = fit(run, typing)

    torch.manual_seed(run.settings.seed)
    network = PaperNetwork(typing.model, run.maker)
    with evaluating(run, network):
        linking = Linking(run, data, network)
    second = {"epochs": 100, "patience": 10, "lr": 1e-4, "schedule": "constant", "warmup": 0.01}
    settings = dataclasses.replace(run.settings, **second)  # type: ignore[arg-type]
    linked = fit(run, linking, settings, after=typed)
    return network, {"type_macro_f1": typed.best["macro_f1"], **linked.best}
