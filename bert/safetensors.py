"""Read and write the safetensors format, which holds named tensors and nothing that can run.

A file has three parts: the header's size (8 bytes, little-endian), the header (JSON that gives
each tensor's type, shape and place), and the tensors' bytes, one after another with no gaps.
"""

import json
import math
import mmap
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from bert.errors import ModelError

MAX_HEADER_BYTES = 16 * 2**20  # BERT-large needs 50 kB
DTYPES = {
    "F64": torch.float64,
    "F32": torch.float32,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "I64": torch.int64,
    "I32": torch.int32,
    "I16": torch.int16,
    "I8": torch.int8,
    "U8": torch.uint8,
    "BOOL": torch.bool,
}
_DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_MAX_DIMENSIONS = 64
_CAN_MAP = sys.platform != "win32"  # Windows won't replace or delete a file while it is mapped


class _Entry(NamedTuple):
    """One tensor's part of the header. Offsets count from the header's end."""

    start: int
    end: int
    name: str
    dtype: torch.dtype
    shape: list[int]


def read_safetensors(path: str | Path) -> dict[str, Tensor]:
    """The tensors in a file. Changing them never changes the file.

    The file is mapped copy-on-write, so bytes come from the disk only when they are first used.
    """
    with open(path, "rb") as file:
        file_size = os.fstat(file.fileno()).st_size
        try:
            header_size = _header_size(file.read(64), file_size)
            data_start = 8 + header_size
            file.seek(8)
            entries = _parse_header(file.read(header_size), file_size - data_start)
        except ValueError as error:
            raise ModelError(f"{path}: {error}") from None
        buffer: mmap.mmap | bytearray
        if _CAN_MAP:
            buffer = mmap.mmap(file.fileno(), file_size, access=mmap.ACCESS_COPY)
        else:
            buffer = bytearray(file_size)
            file.seek(0)
            file.readinto(buffer)
    return {entry.name: _tensor(buffer, data_start, entry) for entry in entries}


def write_safetensors(path: str | Path, tensors: Mapping[str, Tensor]) -> None:
    """Write the tensors one at a time, so that no second copy of a model is held in memory."""
    # With the widest types first, every tensor starts on a multiple of its element's size.
    names = sorted(tensors, key=lambda name: (-tensors[name].element_size(), name))
    header: dict[str, object] = {"__metadata__": {"format": "pt"}}
    start = 0
    for name in names:
        tensor = tensors[name]
        if tensor.dtype not in _DTYPE_NAMES or name == "__metadata__":
            raise ModelError(f"{path}: can't store a {tensor.dtype} tensor named {name!r}")
        header[name] = {
            "dtype": _DTYPE_NAMES[tensor.dtype],
            "shape": list(tensor.shape),
            "data_offsets": [start, start + tensor.nbytes],
        }
        start += tensor.nbytes
    encoded = json.dumps(header, separators=(",", ":")).encode()
    encoded += b" " * (-len(encoded) % 8)

    if os.path.isfile(path):
        os.unlink(path)  # truncating it would pull the bytes from under tensors that map it
    with open(path, "wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        for name in names:
            tensor = tensors[name].detach().cpu().contiguous()
            flat = tensor.as_strided([tensor.numel()], [1])
            file.write(flat.view(torch.uint8).numpy().data)


def _damaged(cause: str) -> ModelError:
    return ModelError(f"{cause}; download or copy the file again")


def _header_size(opening: bytes, file_size: int) -> int:
    if opening.startswith(b"version https://git-lfs"):
        raise ModelError("this is a Git LFS pointer, not the weights; run `git lfs pull` beside it")
    if len(opening) < 10:
        raise _damaged(f"the file is cut off after {file_size} bytes")
    if opening[8:9] != b"{":
        raise _damaged("this is not a safetensors file, or it is corrupt")
    size = int.from_bytes(opening[:8], "little")
    if size > MAX_HEADER_BYTES:
        raise _damaged(f"a header of {size:,} bytes is past the limit of {MAX_HEADER_BYTES:,}")
    if 8 + size > file_size:
        raise _damaged("the file is cut off inside its header")
    return size


def _parse_header(encoded: bytes, data_size: int) -> list[_Entry]:
    """The header's entries, once it is certain that together they cover the data exactly."""
    try:
        header = json.loads(encoded.decode("utf-8"))
    except (ValueError, RecursionError):
        raise _damaged("the header is corrupt") from None
    header.pop("__metadata__", None)
    entries = sorted(_parse_entry(name, fields) for name, fields in header.items())
    end = 0
    for entry in entries:
        if entry.start != end:
            raise _damaged(f"the header is corrupt: a gap or an overlap before {entry.name!r}")
        end = entry.end
    if end > data_size:
        raise _damaged(f"the file is cut off: {end - data_size:,} bytes are missing")
    if end < data_size:
        raise _damaged(f"the file is corrupt: {data_size - end:,} bytes belong to no tensor")
    return entries


def _parse_entry(name: str, fields: object) -> _Entry:
    match fields:
        case {"dtype": str(dtype), "shape": [*shape], "data_offsets": [int(start), int(end)]}:
            if dtype not in DTYPES:
                raise ModelError(
                    f"{name!r} has the type {dtype!r}; save it as one of {', '.join(DTYPES)}"
                )
            if _is_shape(shape) and math.prod(shape) * DTYPES[dtype].itemsize == end - start:
                return _Entry(start, end, name, DTYPES[dtype], shape)
    raise _damaged(f"the header is corrupt: {name!r} has no valid type, shape and size")


def _is_shape(sizes: list[int]) -> bool:
    if len(sizes) > _MAX_DIMENSIONS or not all(type(size) is int and size >= 0 for size in sizes):
        return False
    return math.prod(filter(None, sizes)) < 2**56  # even an empty tensor's strides can overflow


def _tensor(buffer: mmap.mmap | bytearray, data_start: int, entry: _Entry) -> Tensor:
    if entry.start == entry.end:
        return torch.empty(entry.shape, dtype=entry.dtype)
    offset = data_start + entry.start
    raw = torch.frombuffer(buffer, dtype=torch.uint8, offset=offset, count=entry.end - entry.start)
    if offset % entry.dtype.itemsize:  # older writers didn't pad the header, and kernels need it
        raw = raw.clone()
    return raw.view(entry.dtype).view(entry.shape)
