"""One training run and its folder: who may write there, whether it may resume, and the result.

While a run lasts, all that it needs in order to resume lies in `checkpoint/`. The model's own
files appear only at the end, together.
"""

import contextlib
import dataclasses
import hashlib
import importlib
import json
import logging
import platform
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from bert import BertConfig
from bert.checkpoint import stored_weights
from bert.safetensors import write_safetensors
from claimbert import __version__, starter
from claimbert.card import model_card
from claimbert.devices import choose_device, choose_precision, explaining_out_of_memory
from claimbert.files import locked, write_text
from claimbert.folder import About, holds_model, publishing, read_json, write_json
from claimbert.text import InputMaker
from claimbert.training.settings import DEFAULT_INIT, FREE_ON_RESUME, Settings, flag, settings_for
from claimbert.training.start import Origin, Start, input_maker
from claimbert.training.world import World, joined

CHECKPOINT_VERSION = 1
_MEMORY_ADVICE = (
    "add --accumulate 4 (which also works with --resume), or choose a smaller --max-length or "
    "--init small"
)

log = logging.getLogger(__name__)


class _AlreadyFinished(Exception):
    pass


@dataclass
class Run:
    settings: Settings
    origin: Origin
    maker: InputMaker
    world: World
    device: torch.device
    precision: str
    earlier: dict[str, Any] | None  # the description of the run that this one resumes
    description: dict[str, Any] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return Path(self.settings.out)

    @property
    def scratch(self) -> Path:
        return self.folder / "checkpoint"

    @property
    def paths(self) -> list[str]:
        """The training data, which is the starter set if none was named."""
        return self.settings.data or [starter.starter_file(self.settings.stage)]

    @property
    def starter_only(self) -> bool:
        own = all(Path(path).resolve().is_relative_to(starter.FOLDER) for path in self.paths)
        before = self.origin.about
        return own and not (before and before.labels and not before.starter_only)

    def begin(self, data_hash: str) -> None:
        """Record what this run is. If it resumes another, the data must be the same."""
        if self.earlier and self.earlier["data_hash"] != data_hash:
            was = " ".join(self.earlier["settings"]["data"]) or "the starter set"
            raise ValueError(
                f"can't resume {self.folder}: the data, or its vocabulary, differs from what the "
                f"run began with ({was}); restore it, or start again with --overwrite"
            )
        if self.earlier and not (self.scratch / "run.json").exists():
            raise _AlreadyFinished
        self.description = {
            "checkpoint_version": CHECKPOINT_VERSION,
            "settings": dataclasses.asdict(self.settings),
            "data_hash": data_hash,
        }
        if self.world.is_first and not self.earlier:
            write_text(self.scratch / "run.json", json.dumps(self.description))

    def start(self) -> Start:
        return Start(self.settings, self.origin, self.maker.tokenizer)

    def save(
        self,
        model: nn.Module | None,
        facts: Mapping[str, Any],
        *,
        architecture: str = "BertModel",
        **about: Any,
    ) -> None:
        """Write the model folder. `facts` are the run's figures, and `about` is for `About`."""
        if not self.world.is_first:
            return
        versions = {"claimbert": __version__, "torch": str(torch.__version__)}
        training = {
            **self.description,
            **facts,
            "precision": self.precision,
            "versions": {**versions, "python": platform.python_version()},
        }
        described = About(self.settings.stage, self.maker.rules, training=training, **about)
        with publishing(self.folder, self.scratch) as fresh:
            self.maker.tokenizer.save_pretrained(fresh)
            if model is not None:
                write_safetensors(fresh / "model.safetensors", stored_weights(model))
                config = self._config(model.get_submodule("bert").config, described.labels)
                write_json(fresh / "config.json", {"architectures": [architecture], **config})
            (fresh / "README.md").write_text(model_card(described), encoding="utf-8")
            described.write(fresh)
        _remove(self.scratch)
        log.info("saved in %s", self.folder)

    def _config(self, config: Any, labels: list[str]) -> dict[str, Any]:
        assert isinstance(config, BertConfig)
        named = {
            "id2label": dict(enumerate(labels)),
            "label2id": {label: index for index, label in enumerate(labels)},
        }
        padding = {"pad_token_id": self.maker.tokenizer.pad_id}
        return {**config.to_json(), **padding, **(named if labels else {})}

    def suggest(self, command: str, *arguments: str | Path) -> None:
        """Print the command that usually comes next, spelt the way that this one was called."""
        as_script = Path(sys.argv[0]).name == "train.py"
        program = f"claimbert {command}"
        if as_script:
            has_script = command in ("train", "evaluate")
            program = f"python {command}.py" if has_script else f"python -m {program}"
        log.info("next: %s %s", program, shlex.join(map(str, arguments)))

    def suggest_stage(self, stage: str, *arguments: str | Path, same_data: bool = True) -> None:
        settings = self.settings
        data = ["--data", *(settings.data if same_data else ["LABELLED_DATA"])]
        recipe = ["--recipe", "paper"] if settings.recipe == "paper" else []
        out = (
            ["--out", str(self.folder.parent / stage)] if self.folder.parent != Path("runs") else []
        )
        self.suggest(
            "train", "--stage", stage, *arguments, *data * bool(settings.data), *recipe, *out
        )


def fingerprint(examples: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(ascii(example).encode())
    return digest.hexdigest()


def train(given: Mapping[str, Any]) -> None:
    """Run a stage. `given` holds the settings that the user chose; the recipe fills in the rest."""
    given = {"out": f"runs/{given['stage']}", **given}
    folder = Path(given["out"])
    device = choose_device(given.get("device", "auto"))
    with joined(device) as world, contextlib.ExitStack() as stack:
        if world.is_first:
            _check_folder(folder, given)
            stack.enter_context(locked(folder / ".lock", f"another run is using {folder}"))
        world.wait()
        earlier = _earlier_run(folder, given)
        settings, origin = _settle(given, earlier)
        precision = choose_precision(settings.precision, device)
        run = Run(
            settings, origin, input_maker(settings, origin), world, device, precision, earlier
        )
        world.wait()
        if world.is_first and not earlier:
            _remove(run.scratch)
            run.scratch.mkdir()
        if not settings.data:
            log.info("no --data, so using the starter set (model-written and model-labelled)")
        stage = importlib.import_module(f"claimbert.stages.{settings.stage}")
        try:
            with explaining_out_of_memory(_MEMORY_ADVICE):
                stage.train(run)
        except _AlreadyFinished:
            log.info("the run in %s has already finished", folder)
        except Exception:
            if world.is_first and not any(run.scratch.glob("*.pt")):
                _remove(run.scratch)  # nothing to resume, so the corrected command can just run
            raise
        world.wait()


def _check_folder(folder: Path, given: Mapping[str, Any]) -> None:
    inputs = [*given.get("data", ()), *(given.get(name) for name in ("val", "init", "vocab"))]
    for source in (Path(name).resolve() for name in inputs if name and Path(name).exists()):
        if source.is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(source):
            raise ValueError(f"--out {folder} overlaps the input {source}; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = (folder / ".lock").exists() or holds_model(folder)
        for name in ("checkpoint", "README.md", "metrics.jsonl", "tensorboard"):
            if (folder / name).exists() and not ours:
                raise ValueError(f"{folder} has a {name} of its own; choose another --out")
        (folder / ".lock").touch()
    except OSError as error:
        raise ValueError(f"can't write to {folder} ({error.strerror}); change --out") from None


def _earlier_run(folder: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
    """The run that `--resume` continues. Without that flag, refuse to destroy one."""
    path, finished = folder / "checkpoint" / "run.json", holds_model(folder)
    if given.get("resume") and path.exists():
        earlier = read_json(path)
        if earlier.get("checkpoint_version") != CHECKPOINT_VERSION or "settings" not in earlier:
            raise ValueError(f"{path} is damaged or from a newer claimbert, and can't be resumed")
        return earlier
    if given.get("overwrite"):
        return None
    if given.get("resume") and (about := About.read(folder)):
        return about.training
    if any(path.parent.glob("*.pt")):
        raise ValueError(
            f"{folder} holds an unfinished run; continue it with --resume, or discard it with "
            "--overwrite"
        )
    if finished:
        raise ValueError(f"{folder} already holds a model; choose another --out, or --overwrite")
    if given.get("resume"):
        log.info("nothing to resume in %s, so starting from the beginning", folder)
    return None


def _settle(given: Mapping[str, Any], earlier: dict[str, Any] | None) -> tuple[Settings, Origin]:
    """Fill in what the user left out: from the resumed run, earlier stages, and the recipe."""
    if earlier:
        before = earlier["settings"]
        changed = [
            f"{flag(name)} was {before.get(name)} and is now {value}"
            for name, value in given.items()
            if name not in FREE_ON_RESUME and before.get(name) != value
        ]
        if changed:
            raise ValueError(f"can't resume {given['out']}: {'; '.join(changed)}")
        given = {**before, "device": "auto", **given}
    origin = Origin.find(given.get("init", DEFAULT_INIT))
    vocab = Path(given["vocab"]) if given.get("vocab") else None
    previous = origin.about or (vocab and About.read(vocab if vocab.is_dir() else vocab.parent))
    if previous:
        given = {"hashtag_words": previous.text.hashtag_words, **given}
    settings = settings_for(given, origin.config.hidden_size)
    positions = origin.config.max_position_embeddings
    if settings.max_length > positions and "max_length" in given:
        raise ValueError(
            f"--max-length {settings.max_length} is more than the {positions} positions of "
            f"{settings.init}"
        )
    return dataclasses.replace(settings, max_length=min(settings.max_length, positions)), origin


def _remove(scratch: Path) -> None:
    (scratch / "run.json").unlink(missing_ok=True)  # first, so that a remnant is never resumed
    if scratch.exists():
        shutil.rmtree(scratch, ignore_errors=True)
