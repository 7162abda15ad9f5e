"""Choose where a model runs and in what precision."""

import contextlib
import ctypes
import os
import platform

import torch

from bert.precision import DTYPES, has_bf16, has_onednn
from data.errors import InputError


def choose_device(name: str = "auto", precision: str = "auto") -> torch.device:
    """`auto` is CUDA or MPS when present. Under torchrun, each process takes its own GPU."""
    if name == "auto" and precision == "int8":
        name = "cpu"
    if name == "auto":
        has_mps = torch.backends.mps.is_available() and "RANK" not in os.environ
        name = "cuda" if torch.cuda.is_available() else "mps" if has_mps else "cpu"
    if name == "cuda":
        name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    present += ["mps"] if torch.backends.mps.is_available() else []
    if name not in present:
        raise InputError(f"there is no device {name!r} here; choose from {', '.join(present)}")
    return torch.device(name)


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


def autocast(device: torch.device, precision: str) -> contextlib.AbstractContextManager[object]:
    """Inside this, matrix products run in `precision` while the weights stay in fp32."""
    if precision == "fp32":
        return contextlib.nullcontext()
    return torch.autocast(device.type, DTYPES[precision])


def reuse_freed_memory() -> None:
    """Stop glibc from returning each large tensor to the system, to fault it in again next step.

    This changes the whole process, so the commands call it and the Python API does not.
    """
    # oneDNN keeps a kernel for each shape it has met. Packed batches rarely repeat a shape, and a
    # thousand old kernels strewn over the heap stop freed memory from joining up.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "48")
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # from malloc.h
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 1 << 30)
