"""Choose where a model runs and in what precision."""

import logging
import os
import re

import torch

from bert.precision import DTYPES, has_bf16, has_onednn
from data.errors import InputError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto", precision: str = "auto") -> torch.device:
    """`auto` is CUDA if torch can use it. Under torchrun, each process takes its own GPU."""
    if name == "auto":  # never MPS, which keeps a graph for each shape, and ours rarely repeat
        name = "cuda" if precision != "int8" and _has_cuda_kernels() else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    present += ["mps"] if torch.backends.mps.is_available() else []
    if name not in present:
        raise InputError(f"there is no device {name!r} here; choose from {', '.join(present)}")
    return torch.device(name)


def _has_cuda_kernels() -> bool:
    """A wheel runs on cards of a generation that it was built for, or can compile for (PTX)."""
    if not torch.cuda.is_available():
        return False
    major, minor = torch.cuda.get_device_capability(int(os.environ.get("LOCAL_RANK", 0)))
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    usable = not built or any(  # ROCm's architectures have other names
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in built
    )
    if not usable:
        log.warning("this torch has no kernels for your GPU (sm_%d%d); using the CPU", major, minor)
    return usable


def choose_precision(name: str, device: torch.device) -> str:
    """`auto` is a 16-bit type only where the hardware has it. Emulated, it is slower than fp32."""
    if name not in ("auto", "int8", *DTYPES):
        raise InputError(f"precision is auto, fp32, bf16, fp16 or int8, not {name!r}")
    if name == "fp16" and device.type == "cpu":
        raise InputError("fp16 is for GPUs; use --precision auto")
    if name != "auto":
        return name
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16" if major == 7 else "fp32"
    return "bf16" if has_onednn(device) and has_bf16() else "fp32"
