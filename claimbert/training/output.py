"""A run's output folder.

While a run lasts, all that it needs in order to resume lies in `checkpoint/`. The model's own
files appear only at the end, together.
"""

import contextlib
import json
import logging
import platform
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, cast

import torch
from torch import nn

from bert.checkpoint import write_checkpoint
from bert.heads import BertForSequenceClassification, BertPretrainer
from bert.lora import merge_lora
from claimbert import __version__
from claimbert.models.card import model_card
from claimbert.models.folder import ModelInfo, holds_model, publishing
from claimbert.models.snippet import NORMALIZER, snippet, standalone_normalizer
from claimbert.models.text import Preprocessor
from claimbert.output.files import write_text
from claimbert.training import kept_start
from claimbert.training.settings import Settings
from claimbert.training.world import World
from data.errors import InputError

STARTING = "starting"  # a file that marks a run which is still reading its data
_ARCHITECTURES: dict[type, str] = {BertForSequenceClassification: "BertForSequenceClassification"}
_ARCHITECTURES |= {BertPretrainer: "BertForPreTraining"}  # as transformers names them

log = logging.getLogger(__name__)


class AlreadyFinished(Exception):
    """There is nothing left for `--resume` to do."""


class Output:
    def __init__(self, settings: Settings, world: World, resumed: dict[str, Any] | None) -> None:
        self.folder, self.checkpoints = Path(settings.out), Path(settings.out, "checkpoint")
        self._settings, self._world, self._resumed = settings, world, resumed
        self._run = {"checkpoint_version": settings.version, "settings": asdict(settings)}
        self.facts: dict[str, Any] = {}  # for the model card, noted as the run goes

    def __enter__(self) -> Self:
        if self._world.is_first and not self._resumed:
            self.checkpoints.mkdir(exist_ok=True)
            (self.checkpoints / STARTING).touch()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._world.is_first and not isinstance(error, KeyboardInterrupt):
            (self.checkpoints / STARTING).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                self.checkpoints.rmdir()  # only if it is empty

    @property
    def curves(self) -> Path:
        """Where the run logs. A model that is to be overwritten keeps its own curves till then."""
        return self.checkpoints if holds_model(self.folder) else self.folder

    def note_splits(self, splits: Iterable[str | None]) -> None:
        self.facts["splits"] = dict(Counter(split or "unmarked" for split in splits))

    def begin(self, data_hash: str) -> None:
        """Once the data is read: check a resumed run's, or discard an old run's checkpoints."""
        if self._resumed and self._resumed["data_hash"] != data_hash:
            was = " ".join(self._resumed["settings"]["data"]) or "the starter set"
            cause = f"the data, or its vocabulary, differs from what the run began with ({was})"
            remedy = "restore it, or start again with --overwrite"
            raise InputError(f"can't resume {self.folder}: {cause}; {remedy}")
        if self._resumed and not (self.checkpoints / "run.json").exists():
            raise AlreadyFinished
        self._run["data_hash"] = data_hash
        if self._world.is_first and not self._resumed:
            self._delete_checkpoints()
            self.checkpoints.mkdir()
            kept_start.keep(self._settings.init, self.checkpoints, self._settings.stage)
            write_text(self.checkpoints / "run.json", json.dumps(self._run))

    def save(self, model: nn.Module | None, preprocessor: Preprocessor, **info: Any) -> None:
        """Write the model folder, with the run's `facts`. `info` is for `ModelInfo`."""
        if not self._world.is_first:
            return
        versions = {"claimbert": __version__, "torch": str(torch.__version__)}
        versions["python"] = platform.python_version()
        training = {**self._run, **self.facts}
        training |= {"precision": self._world.precision, "versions": versions}
        described = ModelInfo(self._settings.stage, preprocessor.rules, training=training, **info)
        curves = self.curves
        with publishing(self.folder, self.checkpoints) as fresh:
            preprocessor.tokenizer.save_pretrained(fresh, preprocessor.rules.max_length)
            if model is not None:
                merge_lora(model)
                config, labels = cast(Any, model).bert.config, described.labels
                architecture = _ARCHITECTURES.get(type(model), "BertModel")
                pad_id = preprocessor.tokenizer.pad_id
                write_checkpoint(fresh, model, config, architecture, labels, pad_token_id=pad_id)
            (fresh / NORMALIZER).write_bytes(standalone_normalizer(preprocessor).encode())
            card = model_card(described, snippet(described, preprocessor))
            (fresh / "README.md").write_text(card, encoding="utf-8")
            described.write(fresh)
        if curves != self.folder:
            shutil.rmtree(self.folder / "tensorboard", ignore_errors=True)
            (self.folder / "metrics.jsonl").unlink(missing_ok=True)
            for path in [*curves.glob("tensorboard"), *curves.glob("metrics.jsonl")]:
                path.replace(self.folder / path.name)
        self._delete_checkpoints()
        log.info("saved in %s", self.folder)

    def _delete_checkpoints(self) -> None:
        (self.checkpoints / "run.json").unlink(missing_ok=True)  # so that no remnant is resumed
        shutil.rmtree(self.checkpoints)
