"""`SelfAttention` for speed: PyTorch's fused kernel weighs and mixes in one step.

It is swapped in to predict (`bert/precision.py`) and to train on a GPU. It never calls
`attention_weights` or `SelfAttention.forward`, so an edit to those does not reach it.
"""

import contextlib

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from bert.model import SelfAttention, replace_modules
from bert.packed import PADDED, Layout


class FusedAttention(SelfAttention):
    """It shares the weights of `plain`, under the same names, so checkpoints suit either."""

    def __init__(self, plain: SelfAttention) -> None:
        nn.Module.__init__(self)
        self.heads, self.training = plain.heads, plain.training
        for name, part in plain.named_children():
            self.add_module(name, part)

    def project(self, hidden: Tensor) -> tuple[Tensor, ...]:
        return self.query(hidden), self.key(hidden), self.value(hidden)

    def forward(  # type: ignore[override]
        self, hidden: Tensor, is_real: Tensor, layout: Layout = PADDED
    ) -> tuple[Tensor, None]:
        """What each token gathered. The kernel never stores the attention weights."""
        query, key, value = (self.split_heads(each, layout) for each in self.project(hidden))
        if not self.training and layout.wanted is not None and len(layout.wanted) == len(is_real):
            query = query[:, :, :1]  # one token of each text is wanted, so only [CLS] need ask
            layout = Layout(cells=torch.arange(len(query), device=query.device))
        mask, rate = is_real[:, None, None, :], self.dropout.p * self.training
        with kernels_for(hidden.device):
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, mask, rate)
        return self.output(self.join_heads(mixed, layout)), None


def kernels_for(device: torch.device) -> contextlib.AbstractContextManager[object]:
    """Any kernel but cuDNN's, which an H100 prefers. It plans for each shape, and ours vary."""
    if device.type != "cuda":  # the choice is the whole process's, and a CPU predicts on threads
        return contextlib.nullcontext()
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others)


def fuse_attention(model: nn.Module) -> None:
    """Change `model` in place. It still trains, but on a CPU the kernel is slow with dropout."""
    replace_modules(model, SelfAttention, FusedAttention)
