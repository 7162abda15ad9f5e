"""The model folder: a BERT checkpoint that transformers can load, plus `claimbert.json`."""

import contextlib
import dataclasses
import json
import os
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claimbert.models.text import TextRules
from data.errors import InputError
from tokenizer.normalizer import VERSION

FORMAT_VERSION = 2
INFO = "claimbert.json"
RUNS = "runs.json"  # marks a folder of several runs
MODEL_FILES = {"config.json", "model.safetensors", "pytorch_model.bin", "adapter.safetensors"}
MODEL_FILES |= {"vocab.txt", "tokenizer.json", "tokenizer_config.json"}
_UNFINISHED, _FINISHED = ".writing", ".written"
_BLOCK = 1 << 22  # bytes


@dataclass(frozen=True)
class ModelInfo:
    """What `claimbert.json` holds."""

    stage: str
    text: TextRules
    labels: list[str] = field(default_factory=list)
    link_labels: list[str] = field(default_factory=list)
    thresholds: dict[str, float] = field(default_factory=dict)
    claim_meaning: str | None = None
    uses_topics: bool = False
    graded: bool = False  # its labels are grades (`data.mixing`), and all but the first are claims
    starter_only: bool = False  # its labels all came from the model-written starter set
    corpora: list[str] = field(default_factory=list)  # the public ones that it was trained on
    training: dict[str, Any] = field(default_factory=dict)
    base: dict[str, str] | None = None  # for an adapter: the hub name and revision that it adapts
    checksums: dict[str, str] = field(default_factory=dict)  # of its `MODEL_FILES`

    @property
    def columns(self) -> dict[str, Any]:
        """The reading options that it was trained with."""
        stored = self.training["settings"].get("columns", {})
        return {name: value for name, value in stored.items() if value is not None}

    @property
    def is_bi_encoder(self) -> bool:
        return bool(self.training["settings"].get("vectors"))

    def write(self, folder: Path) -> None:
        """Write it beside the model's other files, with their checksums."""
        stored = {**dataclasses.asdict(self), "checksums": checksums(folder)}
        text = json.dumps({"format_version": FORMAT_VERSION, **stored}, indent=2)
        (folder / INFO).write_text(f"{text}\n", encoding="utf-8", newline="\n")

    @classmethod
    def read(cls, folder: Path) -> "ModelInfo | None":
        """None for a folder that claimbert did not write, such as Google's."""
        finish_publishing(folder)
        path = folder / INFO
        if not path.exists():
            return None
        stored = read_json(path)
        version = stored.pop("format_version", None)
        if isinstance(version, int) and version > FORMAT_VERSION:
            limit = f"this claimbert reads up to version {FORMAT_VERSION}"
            raise InputError(f"{path} has format version {version}, and {limit}; upgrade claimbert")
        try:  # format version 1 knew only the first normaliser
            info = cls(**{**stored, "text": TextRules(**{"version": 1, **stored["text"]})})
            names = [info.stage, *info.labels, *info.link_labels, *info.checksums.values()]
            valid = version in (1, FORMAT_VERSION) and info.text.max_length >= 8
            valid &= info.text.version in range(1, VERSION + 1)
            valid &= {"settings", "data_hash"} <= info.training.keys()
            valid &= {"data", "recipe"} <= info.training["settings"].keys()
            valid &= info.stage != "graph" or "link" in info.thresholds
            valid &= all(isinstance(name, str) for name in names)
            valid &= all(0 <= value <= 1 for value in info.thresholds.values())
        except (TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path} is damaged ({error}); restore it or train again") from None
        if not valid:
            raise InputError(f"{path} is damaged (a value is wrong); restore it or train again")
        return info


def checksums(folder: Path) -> dict[str, str]:
    paths = (folder / name for name in sorted(MODEL_FILES))
    return {path.name: checksum_of(path) for path in paths if path.exists()}


def checksum_of(path: Path) -> str:
    """The CRC-32 of its blocks' CRC-32s, which is quick enough for every start."""

    def of_block(start: int) -> bytes:
        with path.open("rb") as file:
            file.seek(start)
            return zlib.crc32(file.read(_BLOCK)).to_bytes(4)

    with ThreadPoolExecutor(4) as pool:
        blocks = pool.map(of_block, range(0, path.stat().st_size, _BLOCK))
        return f"{zlib.crc32(b''.join(blocks)):08x}"


def read_json(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or is not JSON ({error})") from None
    if not isinstance(stored, dict):
        raise InputError(f"{path} is damaged: it should hold a JSON object")
    return stored


def holds_model(folder: Path) -> bool:
    finish_publishing(folder)
    return any((folder / name).exists() for name in (INFO, *MODEL_FILES))


@contextlib.contextmanager
def publishing(folder: Path, scratch: Path) -> Iterator[Path]:
    """Yield an empty folder, under `scratch`, whose files then replace the model in `folder`.

    A model is several files, and they must change together. One rename declares the new set
    whole. Before it, the old model is untouched; after it, whoever comes next finishes the move.
    """
    fresh = scratch / _UNFINISHED
    fresh.mkdir(exist_ok=True)
    yield fresh
    for path in fresh.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    fresh.rename(folder / _FINISHED)
    finish_publishing(folder)


def finish_publishing(folder: Path) -> None:
    fresh = folder / _FINISHED
    with contextlib.suppress(FileNotFoundError):  # there is nothing to move, or another did it
        for path in sorted(fresh.iterdir(), key=lambda path: path.name == INFO):
            with contextlib.suppress(FileNotFoundError):
                if path.name == INFO:  # nothing of the old model may stay beside the new
                    for stale in MODEL_FILES - set(read_json(path).get("checksums", MODEL_FILES)):
                        (folder / stale).unlink(missing_ok=True)
                path.replace(folder / path.name)
        fresh.rmdir()
