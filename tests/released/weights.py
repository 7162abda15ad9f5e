"""The fixtures hold no weights: their tensors are stored as zeros, and filled from a formula.

Names, shapes and all else are as the release wrote them. The release gave its expected results
from the same filled tensors.
"""

import json
import zlib

import torch


def seeded(name, size):
    steps = torch.arange(size, dtype=torch.float64) + zlib.crc32(name.encode()) % 9973
    wave = (steps * steps * 0.618).sin().float()
    if name.endswith("exp_avg_sq"):
        return 1e-3 * (2 + wave)
    return 0.2 * wave + name.lower().endswith("norm.weight")


def zeros(name, size):
    return torch.zeros(size)


def fill(folder, values):
    for path in folder.rglob("*.safetensors"):
        content = bytearray(path.read_bytes())
        data = 8 + int.from_bytes(content[:8], "little")
        for name, entry in json.loads(content[8:data]).items():
            if name != "__metadata__":
                start, end = (data + offset for offset in entry["data_offsets"])
                content[start:end] = values(name, (end - start) // 4).numpy().tobytes()
        path.unlink()  # a model that is still loaded maps the old file
        path.write_bytes(content)
    for path in folder.rglob("*.pt"):
        torch.save(_filled(torch.load(path), "", values), path)


def forget_progress(run):
    """Leave a stopped run as it was before its first checkpoint."""
    for path in run.glob("checkpoint/*.pt"):
        path.unlink()


def _filled(value, name, values):
    if isinstance(value, dict):
        return {key: _filled(item, f"{name}.{key}", values) for key, item in value.items()}
    if isinstance(value, torch.Tensor) and value.ndim:
        return values(name, value.numel()).view(value.shape)
    return value
