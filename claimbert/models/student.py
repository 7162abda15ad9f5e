"""A student of a rumour model, about a hundred times as fast, by which a digest skims posts.

It has a vector for each token, and a text's is their mean, as in fastText and Model2Vec. A small
network turns that mean into its teacher's three outputs. It knows nothing of the order of words.
`benchmarks/student.py` teaches it.
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from bert.checkpoint import read_safetensors, write_safetensors
from claimbert.models.rumour_model import Outputs, Scores
from data.mixing import FIVE_GRADES
from tokenizer.base import Tokenizer

FILE = "student.safetensors"  # in its teacher's folder


class StudentNetwork(nn.Module):
    def __init__(self, pieces: int, width: int, teachers_width: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.empty(pieces, width))
        self.hidden = nn.Sequential(nn.Linear(width, teachers_width), nn.GELU())
        self.vector = nn.Linear(width + teachers_width, teachers_width)
        self.heads = nn.Linear(width + teachers_width, len(FIVE_GRADES) + 1)

    def forward(self, texts: Sequence[Sequence[int]]) -> Outputs:
        ids = torch.from_numpy(np.fromiter(itertools.chain.from_iterable(texts), np.int64))
        starts = torch.tensor([0, *itertools.accumulate(map(len, texts[:-1]))])
        means = nn.functional.embedding_bag(ids, self.table, starts, mode="mean")  # (B, width)
        means = nn.functional.layer_norm(means, means.shape[1:])
        features = torch.cat([means, self.hidden(means)], dim=1)
        logits = self.heads(features)
        vectors = nn.functional.normalize(self.vector(features))
        return Outputs(vectors, grades=logits[:, :-1], denial=logits[:, -1])

    def save(self, folder: Path) -> None:
        """The table is stored as bytes, with a scale for each row."""
        weights = {name: each.half() for name, each in self.state_dict().items()}
        scales = self.table.detach().abs().amax(1, keepdim=True).clamp(min=1e-8) / 127
        weights["table"] = (self.table.detach() / scales).round().to(torch.int8)
        write_safetensors(folder / FILE, weights | {"scales": scales})

    @classmethod
    def load(cls, folder: Path) -> "StudentNetwork":
        weights = read_safetensors(folder / FILE)
        weights["table"] = weights["table"] * weights.pop("scales")
        pieces, width = weights["table"].shape
        network = cls(pieces, width, len(weights["vector.bias"]))
        network.load_state_dict(weights)
        return network


class Student:
    def __init__(self, folder: Path, tokenizer: Tokenizer) -> None:
        self._network, self._tokenizer = StudentNetwork.load(folder), tokenizer

    @torch.no_grad()
    def score(self, texts: Sequence[str]) -> Scores:
        """The texts are `plain` ones, and there is at least one."""
        return Scores.of(self._network(self._tokenizer.encode_ids(list(texts))))
