"""Dropout for the encoder's layers, where nearly all of training's random numbers go."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """`nn.Dropout`, but a CPU draws random numbers slowly, so each 64-bit draw serves as four."""

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.p and values.is_cpu):
            return super().forward(values)
        bits = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: values.numel()].view(values.shape)  # -2**15 to 2**15 - 1
        kept = (draws >= round(self.p * 2**16) - 2**15).view(torch.uint8).to(values.dtype)
        return values * kept / (1 - self.p)
