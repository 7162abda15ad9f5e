"""Launch a stage: check that its folder may be written or resumed, and settle its settings."""

import contextlib
import dataclasses
import importlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.folder import ABOUT, MODEL_FILES, About, holds_model, read_json
from claimbert.output.files import locked
from claimbert.training.run import CHECKPOINT_VERSION, AlreadyFinished, Run
from claimbert.training.settings import DEFAULT_INIT, FREE_ON_RESUME, Settings, flag, settings_for
from claimbert.training.start import Origin, input_maker
from claimbert.training.world import joined
from data.errors import InputError

log = logging.getLogger(__name__)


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
        if world.is_first:
            run.scratch.mkdir(exist_ok=True)
        if not settings.data:
            log.info("no --data, so using the starter set (model-written and model-labelled)")
        stage = importlib.import_module(f"claimbert.stages.{settings.stage}")
        try:
            stage.train(run)
        except AlreadyFinished:
            log.info("the run in %s has already finished", folder)
        finally:
            with contextlib.suppress(OSError):
                if world.is_first:
                    run.scratch.rmdir()  # only if it is empty
        world.wait()


def _check_folder(folder: Path, given: Mapping[str, Any]) -> None:
    inputs = [*given.get("data", ()), *(given.get(name) for name in ("val", "vocab"))]
    if "init" in given and Path(given["init"], "config.json").exists():  # or else it is a name
        inputs.append(given["init"])
    for source in (Path(name).resolve() for name in inputs if name and Path(name).exists()):
        if source.is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(source):
            raise InputError(f"--out {folder} overlaps the input {source}; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = (folder / ".lock").exists() or (folder / ABOUT).exists()
        for name in ("checkpoint", "README.md", "metrics.jsonl", "tensorboard", *MODEL_FILES):
            if (folder / name).exists() and not ours:
                raise InputError(f"{folder} has a {name} of its own; choose another --out")
        (folder / ".lock").touch()
    except OSError as error:
        raise InputError(f"can't write to {folder} ({error.strerror}); change --out") from None


def _earlier_run(folder: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
    """The run that `--resume` continues. Without that flag, refuse to destroy one."""
    path, finished = folder / "checkpoint" / "run.json", holds_model(folder)
    if given.get("resume") and path.exists():
        earlier = read_json(path)
        if earlier.get("checkpoint_version") != CHECKPOINT_VERSION or "settings" not in earlier:
            raise InputError(f"{path} is damaged or from a newer claimbert, and can't be resumed")
        return earlier
    if given.get("overwrite"):
        return None
    if given.get("resume") and (about := About.read(folder)):
        return about.training
    if any(path.parent.glob("*.pt")):
        raise InputError(
            f"{folder} holds an unfinished run; continue it with --resume, or discard it with "
            "--overwrite"
        )
    if finished:
        raise InputError(f"{folder} already holds a model; choose another --out, or --overwrite")
    if given.get("resume") and given.keys() <= {"stage", *FREE_ON_RESUME} - {"data"}:
        raise InputError(f"there is no run to resume in {folder}; check --out, or drop --resume")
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
            raise InputError(f"can't resume {given['out']}: {'; '.join(changed)}")
        given = {**before, "device": "auto", **given}
    origin = Origin.find(given.get("init", DEFAULT_INIT))
    vocab = Path(given["vocab"]) if given.get("vocab") else None
    previous = origin.about or (vocab and About.read(vocab if vocab.is_dir() else vocab.parent))
    if previous:
        given = {"hashtag_words": previous.text.hashtag_words, **given}
    settings = settings_for(given, origin.config.hidden_size)
    positions = origin.config.max_position_embeddings
    if settings.max_length > positions and "max_length" in given:
        raise InputError(
            f"--max-length {settings.max_length} is more than the {positions} positions of "
            f"{settings.init}"
        )
    return dataclasses.replace(settings, max_length=min(settings.max_length, positions)), origin
