"""LoRA, low-rank adaptation (Hu et al. 2021): fine-tune a small change to each dense layer.

    output = (W + up @ down) x + bias

W stays as it was pre-trained. `down` is (rank, inputs) and `up` is (outputs, rank), so at rank 8 a
384 x 384 layer has 6,144 numbers to learn in place of 147,456. A frozen weight needs no gradient
and no optimiser state. Afterwards `up @ down` is added into W, which leaves an ordinary BERT.
"""

import torch
from torch import Tensor, nn

from bert.model import BertModel, replace_modules


class LoraLinear(nn.Module):
    def __init__(self, dense: nn.Linear, rank: int) -> None:
        super().__init__()
        self.dense = dense
        self.down = nn.Parameter(torch.randn(rank, dense.in_features) / dense.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(dense.out_features, rank))  # so it starts as no change

    def forward(self, hidden: Tensor) -> Tensor:
        # Through the narrow middle first: the full `up @ down` would cost what W's gradient does.
        return self.dense(hidden) + hidden @ self.down.T @ self.up.T

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        self.dense.weight = nn.Parameter(self.dense.weight + self.up @ self.down)
        return self.dense


def add_lora(model: BertModel, rank: int) -> None:
    """Freeze all of the encoder but its pooler, and adapt every dense layer of its layers."""
    model.embeddings.requires_grad_(False)
    model.layers.requires_grad_(False)
    replace_modules(model.layers, nn.Linear, lambda dense: LoraLinear(dense, rank))


def merge_lora(model: nn.Module) -> None:
    replace_modules(model, LoraLinear, LoraLinear.merged)
