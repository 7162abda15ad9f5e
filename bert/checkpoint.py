"""Move weights between our modules and checkpoint files, which name them as transformers does."""

import contextlib
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from bert.config import UNUSED_POSITIONS, XLM_ROBERTA, BertConfig
from bert.errors import ModelError
from bert.hub import find_checkpoint

# Our name for each part, and the checkpoint's. A part that isn't listed has the same name in both.
_RENAMED = [
    (r"embeddings\.word\.", "embeddings.word_embeddings."),
    (r"embeddings\.position\.", "embeddings.position_embeddings."),
    (r"embeddings\.segment\.", "embeddings.token_type_embeddings."),
    (r"embeddings\.norm\.", "embeddings.LayerNorm."),
    (r"^bert\.layers\.", "bert.encoder.layer."),
    (r"^(bert\..*attention)\.(query|key|value)\.", r"\1.self.\2."),
    (r"^(bert\..*attention\.output)\.", r"\1.dense."),
    (r"^(bert\..*)attention_norm\.", r"\1attention.output.LayerNorm."),
    (r"^(bert\..*)feed_forward\.expand\.", r"\1intermediate.dense."),
    (r"^(bert\..*)feed_forward\.contract\.", r"\1output.dense."),
    (r"^(bert\..*)feed_forward_norm\.", r"\1output.LayerNorm."),
    (r"^masked_words\.dense\.", "cls.predictions.transform.dense."),
    (r"^masked_words\.norm\.", "cls.predictions.transform.LayerNorm."),
    (r"^masked_words\.bias$", "cls.predictions.bias"),
    (r"^next_sentence\.", "cls.seq_relationship."),
]
# Other names that a checkpoint may use: older BERTs', a bare encoder's, and XLM-RoBERTa's.
_OTHER_NAMES = [
    (r"LayerNorm\.gamma", "LayerNorm.weight"),
    (r"LayerNorm\.beta", "LayerNorm.bias"),
    (r"^(?:roberta\.)?(embeddings|encoder|pooler)\.", r"bert.\1."),
    (r"^lm_head\.dense\.", "cls.predictions.transform.dense."),
    (r"^lm_head\.layer_norm\.", "cls.predictions.transform.LayerNorm."),
    (r"^lm_head\.bias$", "cls.predictions.bias"),
    (r"^classifier\.dense\.", "bert.pooler.dense."),
    (r"^classifier\.out_proj\.", "classifier."),
]


def stored_name(name: str) -> str:
    """The name that one of our weights has in a checkpoint."""
    for pattern, replacement in _RENAMED:
        name = re.sub(pattern, replacement, name)
    return name


def write_checkpoint(
    folder: Path,
    model: nn.Module,
    config: BertConfig,
    architecture: str,
    labels: Sequence[str] = (),
    **more: object,
) -> None:
    """Write model.safetensors and config.json. `architecture` is transformers' name for `model`."""
    described = {"architectures": [architecture], **config.to_json(), **more}
    if labels:
        described["id2label"] = dict(enumerate(labels))
        described["label2id"] = {label: index for index, label in enumerate(labels)}
    folder.mkdir(parents=True, exist_ok=True)
    named = model.state_dict(prefix="" if hasattr(model, "bert") else "bert.")  # or a bare encoder
    write_safetensors(folder / "model.safetensors", {stored_name(k): v for k, v in named.items()})
    (folder / "config.json").write_bytes(f"{json.dumps(described, indent=2)}\n".encode())


def read_checkpoint(name_or_folder: str | Path) -> tuple[BertConfig, dict[str, Tensor], Path]:
    """The configuration, the weights and the folder of a checkpoint, downloaded if need be."""
    folder = find_checkpoint(name_or_folder, check=BertConfig.from_folder)
    return BertConfig.from_folder(folder), read_weights(folder), folder


def read_weights(folder: Path) -> dict[str, Tensor]:
    """Read a folder's weights, under the names that a BERT's have today."""
    if (folder / "model.safetensors").exists():
        weights = read_safetensors(folder / "model.safetensors")
    elif (folder / "pytorch_model.bin").exists():
        weights = read_pickled(folder / "pytorch_model.bin")
    elif any(folder.glob("*.index.json")):
        raise ModelError(
            f"{folder} holds sharded weights; save them as one file, with transformers' "
            'save_pretrained(max_shard_size="99GB"), or give the hub name that they came from, '
            "such as google-bert/bert-base-uncased"
        )
    else:
        raise ModelError(f"{folder} holds neither model.safetensors nor pytorch_model.bin")
    for pattern, replacement in _OTHER_NAMES:
        weights = {re.sub(pattern, replacement, str(name)): each for name, each in weights.items()}
    config, positions = folder / "config.json", stored_name("bert.embeddings.position.weight")
    if positions in weights and json.loads(config.read_bytes()).get("model_type") == XLM_ROBERTA:
        weights[positions] = weights[positions][UNUSED_POSITIONS:]
    return weights


def read_safetensors(path: Path) -> dict[str, Tensor]:
    """Read named tensors from a file that can hold nothing else, and so nothing that runs."""
    # Windows won't replace or delete a file while it is memory-mapped.
    backend = "pread" if sys.platform == "win32" else "mmap"
    try:
        return safetensors.torch.load_file(path, backend=backend)
    except safetensors.SafetensorError:
        cause = "cut off, corrupt or not a safetensors file"
        remedy = "download or copy it again (in a git clone, run `git lfs pull`)"
        raise ModelError(f"{path}: {cause}; {remedy}") from None


def write_safetensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    """`save_file` would make a file that only its owner can read, so this writes the bytes."""
    # The library refuses tensors that share memory, as tied weights do.
    copies = {name: each.detach().cpu().contiguous().clone() for name, each in tensors.items()}
    content = safetensors.torch.save(copies, metadata={"format": "pt"})
    path.unlink(missing_ok=True)  # truncating it would pull the bytes from tensors that map it
    path.write_bytes(content)


def read_pickled(path: Path) -> dict[str, Any]:
    """Read a file from `torch.save`. `weights_only` stops it from running code."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            stored = torch.load(file, map_location="cpu", weights_only=True)
        except MemoryError:
            raise
        except Exception:  # a damaged pickle can fail in nearly any way
            stored = None
    if not isinstance(stored, dict):
        raise ModelError(f"{path} is cut off, is corrupt, or holds more than plain weights")
    return stored


def load_weights(
    module: nn.Module,
    weights: Mapping[str, Tensor],
    prefix: str = "",
    *,
    source: Path,
    optional: Sequence[str] = (),
) -> None:
    """Fill `module`, whose weights' names start with `prefix`, without copying.

    Weights whose names start with one of `optional` keep their values if the file lacks them.
    """
    found = {}
    for name, current in module.state_dict().items():
        key = stored_name(prefix + name)
        weight = weights.get(key)
        if not isinstance(weight, Tensor):
            if name.startswith(tuple(optional)):
                continue
            raise ModelError(f"{source}: the weight {key} is missing")
        if weight.shape != current.shape:
            shapes = f"{tuple(weight.shape)}, where config.json calls for {tuple(current.shape)}"
            raise ModelError(f"{source}: the weight {key} has shape {shapes}")
        found[name] = weight.float()
    module.load_state_dict(found, strict=False, assign=True)


@contextlib.contextmanager
def without_weights() -> Iterator[None]:
    """Build modules with shapes but no values. Drawing 110M numbers to discard takes seconds."""
    with torch.device("meta"), _SkipInitialisation():
        yield


class _SkipInitialisation(torch.overrides.TorchFunctionMode):
    """Skips `nn.init`. Even on the meta device, its first draw sets off a second of imports."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(func, "__module__", None) == "torch.nn.init":
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))
