"""Before a stage runs: lock its folder, find any run to resume, and settle its settings
and the model that it starts from: Google's, an earlier stage's, or random weights."""

import contextlib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from bert.lora import add_lora
from bert.model import BertModel, check_pooling
from claimbert.models import snippet
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.folder import INFO, MODEL_FILES, RUNS, ModelInfo, holds_model, read_json
from claimbert.models.loader import SavedModel
from claimbert.models.new_vocabulary import Resize, rows_by_piece
from claimbert.models.text import Preprocessor, TextRules
from claimbert.output.files import locked
from claimbert.training import kept_start, old_runs
from claimbert.training.output import STARTING, AlreadyFinished, Output
from claimbert.training.settings import DEFAULT_INIT, VERSION, Settings, flag, settings_for
from claimbert.training.world import World, joined
from data.errors import InputError
from data.sources import expand
from tokenizer import WordPieceTokenizer
from tokenizer.normalizer import VERSION as NORMALIZER

Given = Mapping[str, Any]  # the settings that the user chose
# These change how a run is carried out and not what it learns, so they may differ on resuming.
_MAY_CHANGE = {"out", "resume", "overwrite", "device", "accumulate", "checkpoint_minutes", "show"}
_COMPARED_BY_CONTENT = {"data", "val", "columns"}

log = logging.getLogger(__name__)


class StartingModel:
    """`--init` with the run's vocabulary. Its weights wait until the data has been read."""

    def __init__(self, settings: Settings, saved: SavedModel) -> None:
        self._settings, self.saved = settings, saved
        check_pooling(settings.pooling or saved.config.classifier_pooling)
        if settings.vocab and saved.folder and not isinstance(saved.tokenizer, WordPieceTokenizer):
            raise InputError(
                f"{settings.init} has a Unigram tokenizer, which --vocab can't replace"
            )
        tokenizer = _tokenizer(Path(settings.vocab)) if settings.vocab else saved.tokenizer
        windows, normalizer = settings.recipe != "paper", min(settings.version, NORMALIZER)
        rules = TextRules(settings.max_length, settings.hashtag_words, windows, normalizer)
        self.preprocessor = Preprocessor(tokenizer, rules)

    def encoder(self, resize: Resize = rows_by_piece) -> BertModel:
        """The BERT to train. This also seeds the heads that are built after it."""
        settings, info, config = self._settings, self.saved.info, self.saved.config
        torch.manual_seed(settings.seed)  # torch's initialisers take no generator
        tokenizer = self.preprocessor.tokenizer
        bert = self.saved.encoder(tokenizer, resize, settings.dropout, settings.pooling)
        name = f"{settings.init} (made by --stage {info.stage})" if info else settings.init
        shape = f"{config.num_hidden_layers} layers, {config.hidden_size} wide"
        pieces = f"{len(tokenizer):,} pieces"
        pieces += f" from {settings.vocab}" if settings.vocab else ""
        log.info("starting from %s: %s, %s", name, shape, pieces)
        if settings.lora:
            add_lora(bert, settings.lora)
        return bert


def _tokenizer(vocab: Path) -> WordPieceTokenizer:
    if vocab.name == "vocab.txt" and vocab.is_file():  # its folder may say whether it is cased
        vocab = vocab.parent
    if vocab.is_dir():
        return WordPieceTokenizer.from_pretrained(vocab)
    return WordPieceTokenizer.from_file(vocab)


class TrainingRun(NamedTuple):
    """What a stage is given to work with."""

    settings: Settings
    start: StartingModel
    output: Output
    world: World


@contextlib.contextmanager
def launch(given: Given) -> Iterator[TrainingRun]:
    """`given` holds the settings that the user chose, and any `resume` and `overwrite`."""
    folder, device = Path(given["out"]), choose_device(given.get("device", "auto"))
    with joined(device) as world, contextlib.ExitStack() as stack:
        if world.is_first:
            check_folder(folder, given)
            stack.enter_context(locked(folder / ".lock", f"another run is using {folder}"))
        world.wait()
        resumed = _run_to_resume(folder, given)
        settings, saved = _settle(given, resumed)
        world = replace(world, precision=choose_precision(settings.precision, device))
        start = StartingModel(settings, saved)
        world.wait()
        if not settings.data:
            log.info("no --data, so using the starter set (model-written and model-labelled)")
        try:
            with Output(settings, world, resumed) as output:
                output.facts["checkpoint"] = saved.origin
                yield TrainingRun(settings, start, output, world)
        except AlreadyFinished:
            log.info("the run in %s has already finished", folder)
        world.wait()


def check_folder(folder: Path, given: Given) -> None:
    inputs = [*given.get("data", ()), *(given.get(name) for name in ("val", "vocab"))]
    for model in filter(None, map(given.get, ("init", "teacher"))):
        if any(Path(model, name).exists() for name in ("config.json", INFO, RUNS)):  # or a name
            inputs.append(model)
    for source in (each.resolve() for name in inputs if name for each in expand(name)):
        if source.is_relative_to(folder.resolve()) or folder.resolve().is_relative_to(source):
            raise InputError(f"--out {folder} overlaps the input {source}; choose another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        ours = (folder / ".lock").exists() or (folder / INFO).exists()
        written = ("checkpoint", "README.md", "metrics.jsonl", "tensorboard", snippet.NORMALIZER)
        for name in (*written, *MODEL_FILES):
            if (folder / name).exists() and not ours:
                raise InputError(f"{folder} has a {name} of its own; choose another --out")
        (folder / ".lock").touch()
    except OSError as error:
        raise InputError(f"can't write to {folder} ({error.strerror}); change --out") from None


def _run_to_resume(folder: Path, given: Given) -> dict[str, Any] | None:
    """The description of the run that `--resume` continues. Without it, refuse to destroy one."""
    path, finished = folder / "checkpoint" / "run.json", holds_model(folder)
    if given.get("resume") and path.exists():
        run = read_json(path)
        if run.get("checkpoint_version") not in range(1, VERSION + 1) or "settings" not in run:
            raise InputError(f"{path} is damaged or from a newer claimbert, and can't be resumed")
        return run
    if given.get("overwrite"):
        return None
    if given.get("resume") and (info := ModelInfo.read(folder)):
        if path.with_name(STARTING).exists():
            raise InputError(
                f"the run that was to replace the model in {folder} stopped before its first "
                "step; start it again, with --overwrite"
            )
        return info.training
    if any(path.parent.glob("*.pt")):
        remedy = "continue it with --resume, or discard it with --overwrite"
        raise InputError(f"{folder} holds an unfinished run; {remedy}")
    if finished:
        raise InputError(f"{folder} already holds a model; choose another --out, or --overwrite")
    if given.get("resume") and given.keys() <= {"stage", "val", "columns", *_MAY_CHANGE}:
        raise InputError(f"there is no run to resume in {folder}; check --out, or drop --resume")
    if given.get("resume"):
        log.info("nothing to resume in %s, so starting from the beginning", folder)
    return None


def _settle(given: Given, resumed: dict[str, Any] | None) -> tuple[Settings, SavedModel]:
    """Fill in what the user left out: from the resumed run, earlier stages, and the recipe."""
    if resumed:
        before = old_runs.stored_settings(resumed["settings"])
        before, given = (old_runs.with_old_models(each, before) for each in (before, given))
        changed = [
            f"{flag(name)} was {before.get(name)} and is now {value}"
            for name, value in given.items()
            if name not in _MAY_CHANGE | _COMPARED_BY_CONTENT and before.get(name) != value
        ]
        if changed:
            raise InputError(f"can't resume {given['out']}: {'; '.join(changed)}")
        given = {**before, "device": "auto", **given}
    given = {k: given[k] for k in given.keys() - {"resume", "overwrite"}}
    given = old_runs.with_old_models(given, given)

    saved = _model_to_start_from(given, is_resumed=bool(resumed))
    vocab = Path(given["vocab"]) if given.get("vocab") else None
    previous = saved.info or (vocab and ModelInfo.read(vocab if vocab.is_dir() else vocab.parent))
    if previous:
        given.setdefault("hashtag_words", previous.text.hashtag_words)
    if saved.config.classifier_pooling != "cls":  # so that the model's card says so
        given.setdefault("pooling", saved.config.classifier_pooling)
    settings = settings_for(given, saved.config.hidden_size)
    if settings.max_length > (positions := saved.config.max_position_embeddings):
        if "max_length" in given:
            limit = f"the {positions} positions of {saved.name}"
            raise InputError(f"--max-length {given['max_length']} is more than {limit}")
        settings = settings_for({**given, "max_length": positions}, saved.config.hidden_size)
    return settings, saved


def _model_to_start_from(given: Given, is_resumed: bool) -> SavedModel:
    init, checkpoints = given.get("init", DEFAULT_INIT), Path(given["out"], "checkpoint")
    if is_resumed and (kept := kept_start.in_place_of(init, checkpoints, given["stage"])):
        return kept
    return old_runs.retired_start(given, is_resumed) or SavedModel(init)
