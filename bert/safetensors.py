"""Read and write the safetensors format, which holds named tensors and nothing that can run.

A file has three parts: the header's size (8 bytes, little-endian), the header (JSON that gives
each tensor's type, shape and place), and the tensors' bytes, one after another with no gaps.
"""

import json
import mmap
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bert.errors import ModelError

MAX_HEADER_BYTES = 16 * 2**20  # BERT-large needs 50 kB
DTYPES = {"F64": torch.float64, "F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
DTYPES |= {"I64": torch.int64, "I32": torch.int32, "I16": torch.int16, "I8": torch.int8}
DTYPES |= {"U8": torch.uint8, "BOOL": torch.bool}
_DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_CAN_MAP = sys.platform != "win32"  # Windows won't replace or delete a file while it is mapped


def read_safetensors(path: Path) -> dict[str, Tensor]:
    """The file is memory-mapped copy-on-write, so changing a tensor never changes the file."""
    with path.open("rb") as file:
        try:
            if _CAN_MAP:
                return _tensors(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
            return _tensors(bytearray(file.read()))
        except (ValueError, LookupError, TypeError, AttributeError, RuntimeError):
            cause = "cut off, corrupt or not a safetensors file"
            remedy = "download or copy it again (in a git clone, run `git lfs pull`)"
            raise ModelError(f"{path}: {cause}; {remedy}") from None


def _tensors(content: mmap.mmap | bytearray) -> dict[str, Tensor]:
    header_end = 8 + min(int.from_bytes(content[:8], "little"), MAX_HEADER_BYTES)
    header = json.loads(content[8:header_end].decode())
    header.pop("__metadata__", None)
    tensors, start = {}, 0
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        dtype, at = DTYPES[entry["dtype"]], header_end + start
        if count := (entry["data_offsets"][1] - start) // dtype.itemsize:
            flat = torch.frombuffer(content, dtype=dtype, count=count, offset=at)
            tensor = flat.view(entry["shape"])
        else:
            tensor = torch.empty(entry["shape"], dtype=dtype)
        if json.dumps(entry, sort_keys=True) != json.dumps(_entry(tensor, start), sort_keys=True):
            raise ValueError("the header doesn't fit the data")
        tensors[name] = tensor.clone() if at % dtype.itemsize else tensor  # kernels need alignment
        start += tensor.nbytes
    if header_end + start != len(content):
        raise ValueError("bytes are left over")
    return tensors


def write_safetensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """Write the tensors one at a time, so that no second copy of a model is held in memory."""
    # With the widest types first, every tensor starts on a multiple of its element's size.
    names = sorted(tensors, key=lambda name: (-tensors[name].element_size(), name))
    header, start = {"__metadata__": {"format": "pt"}}, 0
    for name in names:
        if tensors[name].dtype not in _DTYPE_NAMES:
            raise ValueError(f"{path}: can't store a {tensors[name].dtype} tensor named {name!r}")
        header[name] = _entry(tensors[name], start)
        start += tensors[name].nbytes
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % 8)

    path.unlink(missing_ok=True)  # truncating it would pull the bytes from tensors that map it
    with path.open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        for name in names:
            tensor = tensors[name].detach().cpu().contiguous()
            file.write(tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data)


def _entry(tensor: Tensor, start: int) -> dict[str, Any]:
    offsets = [start, start + tensor.nbytes]
    return {"dtype": _DTYPE_NAMES[tensor.dtype], "shape": [*tensor.shape], "data_offsets": offsets}
