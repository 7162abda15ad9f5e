"""Swap an encoder's dense layers for faster ones that only predict: in fp32, a 16-bit type or int8.

The dense layers are nearly all of BERT's arithmetic. Embeddings, layer norms and the running sum
that passes from layer to layer stay in fp32, where they cost little and keep the error small.
"""

import platform
from typing import Any

import torch
from torch import Tensor, nn

from bert.errors import ModelError
from bert.fused import FusedAttention
from bert.model import BertModel, SelfAttention, replace_modules

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
_TYPICAL_ROWS = 512  # tokens in a batch; a hint to oneDNN, and no limit
# oneDNN compiles a kernel for each new number of tokens, which takes longer than a small product.
_LEAST_FOR_ONEDNN = 2**17  # weights


def has_onednn(device: torch.device) -> bool:
    """Whether the x86 kernels of oneDNN, a library that comes inside PyTorch, can be used."""
    is_x86 = platform.machine().lower() in ("x86_64", "amd64")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def cpu_has(*features: str) -> bool:
    """Whether the processor has any of these instruction sets."""
    found = torch.cpu.get_capabilities()
    return any(found.get(feature) for feature in features)


def has_bf16() -> bool:
    """Whether the processor has instructions for bf16, which is otherwise emulated, slowly."""
    return cpu_has("avx512_bf16", "amx_bf16")


class FloatLinear(nn.Module):
    """A dense layer in a fixed floating-point type."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype) -> None:
        super().__init__()
        self.weight, self.bias = weight.to(dtype), bias.to(dtype)
        pays = weight.numel() >= _LEAST_FOR_ONEDNN if dtype == torch.float32 else has_bf16()
        self.use_onednn = has_onednn(weight.device) and pays
        if self.use_onednn:  # lay the weights out for the kernel once, and not in every call
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, _TYPICAL_ROWS)

    def forward(self, hidden: Tensor) -> Tensor:
        hidden = hidden.to(self.weight.dtype)
        if self.use_onednn:
            linear = torch.ops.mkldnn._linear_pointwise
            return linear(hidden, self.weight, self.bias, "none", [], "")  # no activation
        return nn.functional.linear(hidden, self.weight, self.bias)

    def __reduce__(self) -> tuple[Any, ...]:
        """oneDNN's layout suits one processor, so a pickle holds plain weights to lay out anew."""
        return FloatLinear, (self.weight.to_dense(), self.bias, self.weight.dtype)


class Int8Linear(nn.Module):
    """A dense layer that multiplies 8-bit integers.

    Each output has its own scale, and so has each token, so that one of BERT's rare huge
    activations costs only its own token's precision, and no text's result depends on its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        # Without VNNI, pairs of products are summed in 16 bits, which full-range weights overflow.
        top = 127 if cpu_has("avx512_vnni", "avx_vnni") else 63
        self.scale = weight.abs().amax(dim=1).clamp(min=1e-12) / top
        rounded = (weight / self.scale[:, None]).round().to(torch.int8)
        self.weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)
        self.bias = bias

    def forward(self, hidden: Tensor) -> Tensor:
        largest = torch.maximum(hidden.amax(-1, keepdim=True), -hidden.amin(-1, keepdim=True))
        scale = largest.clamp_(min=1e-12) / 127  # (T, 1)
        # The kernel takes unsigned bytes, so -127..127 is shifted to 1..255.
        rounded = (hidden * (1 / scale)).round_().to(torch.int8).view(torch.uint8).add_(128)
        product = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, 128,  # the input, its scale, and the integer that stands for 0
            self.weight, self.scale, self.zero_points,  # the same for the weights
            None, 1.0, 0, torch.float32, "none", [], "",  # no bias, a plain result, no activation
        )  # fmt: skip
        return torch.addcmul(self.bias, product, scale, out=product)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the rounded weights as floats, since the range of integers may differ."""
        return Int8Linear, (self.weight.to_dense().T.contiguous() * self.scale[:, None], self.bias)


class Projection(nn.Module):
    """The query, key or value alone, for a caller who asks for one: a third of their product."""

    def __init__(self, joined: nn.Module, third: int) -> None:
        super().__init__()
        self.joined, self.third = joined, third

    def forward(self, hidden: Tensor) -> Tensor:
        return self.joined(hidden).chunk(3, dim=-1)[self.third]


class JoinedAttention(FusedAttention):
    """One product makes the query, key and value, so that their input is converted only once."""

    def __init__(self, plain: SelfAttention, joined: nn.Module) -> None:
        super().__init__(plain)
        self.joined = joined
        for third, name in enumerate(("query", "key", "value")):
            self.add_module(name, Projection(joined, third))

    def project(self, hidden: Tensor) -> tuple[Tensor, ...]:
        return self.joined(hidden).chunk(3, dim=-1)


@torch.no_grad()
def prepare_for_inference(model: BertModel, precision: str) -> None:
    """Change `model` in place, on its device. It no longer trains or gives attention weights."""
    if precision == "int8" and not has_onednn(model.pooler.dense.weight.device):
        raise ModelError("int8 needs an x86 processor and --device cpu; use --precision auto")

    def faster(*parts: nn.Linear) -> nn.Module:
        """One layer whose outputs are those of `parts`, side by side."""
        weights, bias = [part.weight.detach() for part in parts], torch.cat([p.bias for p in parts])
        weight = torch.cat(weights) if len(parts) > 1 else weights[0]  # cat would copy even one
        if precision == "int8":
            return Int8Linear(weight, bias)
        return FloatLinear(weight, bias, DTYPES[precision])

    def joined(plain: SelfAttention) -> nn.Module:
        return JoinedAttention(plain, faster(plain.query, plain.key, plain.value))

    replace_modules(model.layers, SelfAttention, joined)
    replace_modules(model.layers, nn.Linear, faster)
    model.eval()
