"""The optimiser, and the learning rate of each weight at each step."""

import math
import re
from collections import defaultdict

import torch
from torch import nn

from bert.adam import BertAdam
from claimbert.training.settings import Settings


def make_optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    """Weights are grouped by learning rate and decay. Biases and layer norms don't decay."""
    named = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    depths = {name: _depth(name) for name in named}
    weights = defaultdict(list)
    for name, weight in named.items():
        lr = settings.lr
        if ".bert." not in f".{name}":
            lr = settings.head_lr or lr
        elif "pooler" not in name:
            lr *= settings.layer_decay ** (max(depths.values()) - depths[name])
        weights[lr, settings.weight_decay if weight.ndim > 1 else 0.0].append(weight)
    groups = [{"params": w, "peak_lr": lr, "weight_decay": wd} for (lr, wd), w in weights.items()]
    if settings.optimizer == "bertadam":
        return BertAdam(groups, settings.lr)
    return torch.optim.AdamW(groups, settings.lr, fused=True)


def lr_schedule(step: int, total: int, settings: Settings) -> float:
    """The share of the peak learning rate: a warm-up, then linear decay to 0 or a plateau."""
    warmup = math.ceil(total * settings.warmup)
    if step < warmup:
        return (step + 1) / warmup
    return (total - step) / (total - warmup) if settings.schedule == "linear" else 1.0


def _depth(name: str) -> int:
    layer = re.search(r"bert\.layers\.(\d+)", name)
    return int(layer[1]) + 1 if layer else 0
