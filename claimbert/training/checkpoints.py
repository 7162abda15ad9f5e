"""Save and restore the loop's state, so that a resumed run is the same as an unbroken one.

No random state is stored, because there is none to store: the order of the data, the masks and
the dropout are all derived from the seed and the step's number.
"""

import dataclasses
import errno
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from bert.checkpoint import read_pickled
from claimbert.output.files import replacing
from data.errors import InputError


@dataclass
class Progress:
    total: int  # steps
    step: int = 0
    validated_at: int = 0
    best_step: int = 0
    best: dict[str, float] = field(default_factory=dict)  # the validation figures at `best_step`
    epochs_since_best: int = 0
    finished: bool = False
    logged: list[dict[str, Any]] = field(default_factory=list)


class Checkpoints:
    """The files of one phase of a run. `parts` are the model, the optimiser and the like."""

    def __init__(self, folder: Path, phase: str, parts: Mapping[str, Any]) -> None:
        self._folder, self.phase, self._parts = folder, phase, parts
        self._latest = folder / f"{phase}.pt"

    def restore(self, total: int) -> Progress:
        if not self._latest.exists():
            return Progress(total)
        stored = _read(self._latest)
        progress = Progress(**{"total": total, **stored["progress"]})
        if not progress.finished:
            for name, part in self._parts.items():
                part.load_state_dict(stored[name])
        return progress

    def save(self, progress: Progress) -> None:
        parts = {} if progress.finished else self._parts  # only the best weights matter by then
        state = {name: part.state_dict() for name, part in parts.items()}
        _write(self._latest, {"progress": dataclasses.asdict(progress), **state})
        # Only now is an older best no longer the one that the checkpoint points to.
        for path in [*self._folder.glob(f"{self.phase}-best-*.pt"), *self._folder.glob(".*.tmp")]:
            if path != self._best(progress):
                path.unlink()

    def save_best(self, progress: Progress) -> None:
        _write(self._best(progress), self._parts["model"].state_dict())

    def restore_best(self, progress: Progress) -> None:
        self._parts["model"].load_state_dict(_read(self._best(progress)))

    def _best(self, progress: Progress) -> Path:
        return self._folder / f"{self.phase}-best-{progress.best_step}.pt"


def _write(path: Path, state: Mapping[str, Any]) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        try:
            torch.save(state, file)
        except RuntimeError as error:  # torch hides the system's error behind one of its own
            cause = error.__context__
            raise cause if isinstance(cause, OSError) else OSError(errno.EIO, str(error)) from None


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        try:  # the file is a zip archive, whose checksums torch writes and never reads
            whole = zipfile.ZipFile(file).testzip() is None
        except Exception:  # a damaged archive can fail in many ways
            whole = False
    if not whole:
        raise InputError(f"{path} is cut off or corrupt; start the run again with --overwrite")
    return read_pickled(path)
