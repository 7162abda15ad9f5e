"""BertAdam, the optimiser that Google released with BERT. Only the paper recipes use it.

    m      = 0.9   * m + 0.1   * gradient     (the first moment)
    v      = 0.999 * v + 0.001 * gradient²    (the second)
    weight = weight - learning rate * (m / (√v + eps) + weight decay * weight)

Both moments start at zero, and v fills up the more slowly, so early steps are several times too
large. AdamW's *bias correction* divides each by 1 - beta ** steps. BertAdam has none. So it is an
AdamW whose step count starts very high, which lets it use torch's fused kernel.
"""

from collections.abc import Iterable
from typing import Any

import torch

_FIRST_STEP = 1e6


class BertAdam(torch.optim.AdamW):
    def __init__(self, params: Iterable[Any], lr: float, weight_decay: float = 0.01) -> None:
        super().__init__(params, lr, eps=1e-6, weight_decay=weight_decay, fused=True)
        for group in self.param_groups:
            for weight in group["params"]:
                self.state[weight] = {
                    "step": torch.tensor(_FIRST_STEP, device=weight.device),
                    "exp_avg": torch.zeros_like(weight),
                    "exp_avg_sq": torch.zeros_like(weight),
                }
