"""One training run, as a stage sees it: its settings and data, and where its result goes.

While a run lasts, all that it needs in order to resume lies in `checkpoint/`. The model's own
files appear only at the end, together.
"""

import dataclasses
import hashlib
import json
import logging
import platform
import shutil
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from bert import BertConfig
from bert.checkpoint import stored_weights
from bert.safetensors import write_safetensors
from claimbert import __version__
from claimbert.models.card import model_card
from claimbert.models.folder import About, holds_model, publishing, write_json
from claimbert.models.text import InputMaker
from claimbert.output.files import write_text
from claimbert.training.settings import Settings
from claimbert.training.start import Origin, StartingModel
from claimbert.training.world import World
from data import starter
from data.errors import InputError

CHECKPOINT_VERSION = 1

log = logging.getLogger(__name__)


class AlreadyFinished(Exception):
    """There is nothing left for `--resume` to do."""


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

    @property
    def journal_folder(self) -> Path:
        """A model that is to be overwritten keeps its curves for as long as it is there."""
        return self.scratch if holds_model(self.folder) else self.folder

    def begin(self, data_hash: str, keep: Collection[Path] = ()) -> None:
        """Record what this run is, once its data has been read without fault.

        If it resumes another, the data must be the same. If not, it now clears away what an
        earlier run left in `scratch`, all but the files to `keep`.
        """
        if self.earlier and self.earlier["data_hash"] != data_hash:
            was = " ".join(self.earlier["settings"]["data"]) or "the starter set"
            raise InputError(
                f"can't resume {self.folder}: the data, or its vocabulary, differs from what the "
                f"run began with ({was}); restore it, or start again with --overwrite"
            )
        if self.earlier and not (self.scratch / "run.json").exists():
            raise AlreadyFinished
        self.description = {
            "checkpoint_version": CHECKPOINT_VERSION,
            "settings": dataclasses.asdict(self.settings),
            "data_hash": data_hash,
        }
        if self.world.is_first and not self.earlier:
            _empty(self.scratch, keep)
            write_text(self.scratch / "run.json", json.dumps(self.description))

    def starting_model(self) -> StartingModel:
        settings, origin = self.settings, self.origin
        start = StartingModel(settings, origin, self.maker.tokenizer)
        log.info(
            "starting from %s%s: %d layers, %d wide, %s pieces%s",
            settings.init,
            f" (made by --stage {origin.about.stage})" if origin.about else "",
            origin.config.num_hidden_layers,
            origin.config.hidden_size,
            f"{len(self.maker.tokenizer):,}",
            f" from {settings.vocab}" if settings.vocab else "",
        )
        return start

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
        if (self.scratch / "metrics.jsonl").exists():
            shutil.rmtree(self.folder / "tensorboard", ignore_errors=True)
            for path in [*self.scratch.glob("tensorboard"), self.scratch / "metrics.jsonl"]:
                path.replace(self.folder / path.name)
        _empty(self.scratch)
        self.scratch.rmdir()
        log.info("saved in %s", self.folder)

    def _config(self, config: Any, labels: list[str]) -> dict[str, Any]:
        assert isinstance(config, BertConfig)
        named = {
            "id2label": dict(enumerate(labels)),
            "label2id": {label: index for index, label in enumerate(labels)},
        }
        padding = {"pad_token_id": self.maker.tokenizer.pad_id}
        return {**config.to_json(), **padding, **(named if labels else {})}


def content_hash(examples: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(ascii(example).encode())
    return digest.hexdigest()


def _empty(scratch: Path, keep: Collection[Path] = ()) -> None:
    (scratch / "run.json").unlink(missing_ok=True)  # first, so that a remnant is never resumed
    for path in set(scratch.iterdir()) - set(keep):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
