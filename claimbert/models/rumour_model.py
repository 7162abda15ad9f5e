"""The model behind a digest. One pass over a text gives three things:

- a vector, which lies close to those of the other posts about its rumour, denials included;
- its grade, from no claim to check-worthy (docs/labels.md);
- the chance that it denies or debunks something.

The vector is the mean of the tokens' states, and the two heads read [CLS]. So the vector is free
to ignore which side a post takes. `benchmarks/rumour_model.py` trains it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bert.model import BertModel, mean_of_tokens
from bert.packed import Tokens, batches_by_length, pack
from claimbert.models.loader import TrainedModel
from claimbert.models.workers import map_batches
from data.mixing import FIVE_GRADES

Floats = NDArray[np.float32]


class Outputs(NamedTuple):
    vectors: Tensor  # (B, H), each of length 1
    grades: Tensor  # (B, 5) logits, in the order of FIVE_GRADES
    denial: Tensor  # (B) logits


@dataclass(frozen=True)
class Scores:
    """What a model makes of B texts."""

    vectors: Floats  # (B, H), each of length 1
    grades: Floats  # (B, 5) probabilities, in the order of FIVE_GRADES
    denial: Floats  # (B) probabilities

    @classmethod
    def of(cls, outputs: Outputs) -> "Scores":
        chances = (outputs.vectors, outputs.grades.softmax(1), outputs.denial.sigmoid())
        return cls(*(each.cpu().numpy() for each in chances))

    def chance_of(self, grade: str) -> Floats:
        return self.grades[:, FIVE_GRADES.index(grade)]


class RumourNetwork(nn.Module):
    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.bert = bert
        self.classifier = nn.Linear(bert.config.hidden_size, len(FIVE_GRADES))
        self.denial = nn.Linear(bert.config.hidden_size, 1)

    def forward(self, inputs: Sequence[Tokens]) -> Outputs:
        encoded = self.bert(pack(inputs, self.denial.weight.device).rounded_up(64))
        means = mean_of_tokens(encoded.last_hidden_state, encoded.is_real)  # (B, H)
        return Outputs(
            vectors=nn.functional.normalize(means.float()),
            grades=self.classifier(encoded.pooler_output).float(),
            denial=self.denial(encoded.pooler_output).float().squeeze(1),
        )


class RumourModel:
    """A trained `RumourNetwork`, with its tokenizer."""

    def __init__(self, name: str | Path, device: str = "auto", precision: str = "auto") -> None:
        saved = TrainedModel(name, "claim")
        self.preprocessor = saved.preprocessor
        self._network = saved.for_inference(RumourNetwork, device, precision)

    def score(self, texts: Sequence[str]) -> Scores:
        """The texts are `plain` ones, and there is at least one."""
        encoded = self.preprocessor.tokenizer.encode_ids(list(texts))
        inputs = [self.preprocessor.join(ids[1:-1]) for ids in encoded]
        device = self._network.denial.weight.device
        width = self._network.bert.config.hidden_size
        batches = list(batches_by_length([len(each.ids) for each in inputs], device, width))
        batched = [[inputs[index] for index in batch] for batch in batches]
        results = map_batches(self._network, batched, device)
        in_order = np.argsort(np.concatenate(batches))
        columns = zip(*results, strict=True)
        return Scores.of(Outputs(*(torch.cat(column)[in_order] for column in columns)))
