"""The model folder: a BERT checkpoint that transformers can load, plus `claimbert.json`."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bert import BertConfig
from bert.hub import find_checkpoint
from claimbert.models.text import TextRules
from data.errors import InputError

FORMAT_VERSION = 1
ABOUT = "claimbert.json"
_UNFINISHED, _FINISHED = ".writing", ".written"
MODEL_FILES = {"config.json", "model.safetensors", "pytorch_model.bin", "vocab.txt", ABOUT}


@dataclass(frozen=True)
class About:
    """What `claimbert.json` holds."""

    stage: str
    text: TextRules
    labels: list[str] = field(default_factory=list)
    link_labels: list[str] = field(default_factory=list)
    thresholds: dict[str, float] = field(default_factory=dict)
    claim_meaning: str | None = None
    uses_topics: bool = False
    starter_only: bool = False  # its labels all came from the model-written starter set
    training: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        write_json(folder / ABOUT, {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)})

    @classmethod
    def read(cls, folder: Path) -> "About | None":
        """None for a folder that claimbert did not write, such as Google's."""
        finish_publishing(folder)
        path = folder / ABOUT
        if not path.exists():
            return None
        stored = read_json(path)
        version = stored.pop("format_version", None)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this claimbert reads up to version "
                f"{FORMAT_VERSION}; upgrade claimbert"
            )
        try:
            about = cls(**{**stored, "text": TextRules(**stored["text"])})
            names = [about.stage, *about.labels, *about.link_labels]
            sound = version == FORMAT_VERSION and about.text.max_length >= 8
            sound &= {"settings", "data_hash"} <= about.training.keys()
            sound &= {"data", "recipe"} <= about.training["settings"].keys()
            sound &= about.stage != "graph" or "link" in about.thresholds
            sound &= all(isinstance(name, str) for name in names)
            sound &= all(0 <= value <= 1 for value in about.thresholds.values())
        except (TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{path} is damaged ({error}); restore it or train again") from None
        if not sound:
            raise InputError(f"{path} is damaged (a value is wrong); restore it or train again")
        return about


def read_json(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or is not JSON ({error})") from None
    if not isinstance(stored, dict):
        raise InputError(f"{path} is damaged: it should hold a JSON object")
    return stored


def write_json(path: Path, value: dict[str, Any]) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def find_model(name_or_folder: str | Path, *stages: str) -> tuple[Path, About]:
    """A trained model's folder and description, provided that one of `stages` made it."""
    remedy = f"train one with: claimbert train --stage {stages[0]}"
    try:
        folder = find_checkpoint(name_or_folder, check=BertConfig.from_folder)
    except ValueError as error:
        cause = str(error).partition("; give a model's")[0]  # Google's models are no help here
        trained = sorted(str(path.parent) for path in Path("runs").glob(f"*/{ABOUT}"))
        others = f", or give --model (there is {', '.join(trained)})" if trained else ""
        raise InputError(f"{cause}; {remedy}{others}") from None
    about = About.read(folder)
    if about is None and (folder / "checkpoint").is_dir():
        raise InputError(f"the run in {folder} has not finished; continue it with --resume")
    if about is None or about.stage not in stages:
        what = f"was made by --stage {about.stage}" if about else f"has no {ABOUT}"
        raise InputError(f"{name_or_folder} {what}, so it is not a {stages[0]} model; {remedy}")
    return folder, about


def holds_model(folder: Path) -> bool:
    finish_publishing(folder)
    return any((folder / name).exists() for name in MODEL_FILES)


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
    with contextlib.suppress(FileNotFoundError):  # there is nothing to move, or another did it
        for path in sorted((folder / _FINISHED).iterdir(), key=lambda path: path.name == ABOUT):
            with contextlib.suppress(FileNotFoundError):
                path.replace(folder / path.name)
        (folder / _FINISHED).rmdir()
