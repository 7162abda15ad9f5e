"""Find leaks: rows that are to be scored, but that a model has already learnt from.

The usual ways to make one are to pre-train on a whole file and then cross-validate on it, and to
test on a corpus that shares posts with the one that was trained on.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from claimbert import ready
from claimbert.evaluation.runs import plan_of, runs_in
from claimbert.models.folder import ModelInfo
from claimbert.training.dataset import text_key
from claimbert.training.folds import Fold
from claimbert.training.launch import Given
from claimbert.training.settings import COPIES_LEFT_OUT
from data import Columns, Record, read_records
from data.corpora import CORPORA
from data.download import cached_path, locate
from data.errors import InputError
from data.graphs.reader import read_arguments
from data.starter import starter_file

_REMEDY = "give every stage the same --folds or --group-column, or start from a model without them"

log = logging.getLogger(__name__)


def find_leaks(
    records: Sequence[Record], folds: Sequence[Fold], starts: Sequence[Given], data: Sequence[str]
) -> list[str]:
    """A message for each earlier model that has seen held-out texts.

    `starts` has the settings of each fold's run, and `data` the names that `records` came from.
    """
    keys = [text_key(record) for record in records]
    learnt: dict[Path, set[str]] = {}
    leaked: dict[tuple[str, Path], set[int]] = defaultdict(set)
    for fold, settings in zip(folds, starts, strict=False):
        for folder, info in _ancestors(settings, passed=set()):
            if folder not in learnt:
                learnt[folder] = set(keys).intersection(_texts_learnt(info, records, data)) - {""}
            is_fold = folder.name.startswith("seed-")  # which is named by its folder of runs
            rows = {row for row in fold.held_out if keys[row] in learnt[folder]}
            leaked[info.stage, folder.parent if is_fold else folder] |= rows
    total = sum(len(fold.held_out) for fold in folds)
    return [
        f"a leak: {folder.name} (--stage {stage}) has learnt from {len(rows):,} of the {total:,} "
        f"rows that the folds hold out, which may flatter their scores; {_REMEDY}"
        for (stage, folder), rows in leaked.items()
        if rows
    ]


def labelled_texts_learnt(model: str, data: Sequence[str]) -> set[str]:
    """The key of each text whose label a claim model learnt, or one that it came from did.

    `data` is what it is to be scored on. If it was trained on that, the splits there decide.
    """
    plan = plan_of(model)
    if not data or (plan and _is_among(data, plan["given"].get("data", []))):
        return set()
    names = [str(run.folder) for run in runs_in(model, plan)] if plan else [model]
    passed: set[Path] = set()
    learnt: set[str] = set()
    read: list[list[str]] = []  # seeds share their data
    for name in names:
        for _, info in _ancestors({"init": name}, passed):
            settings = info.training["settings"]
            has_own_labels = info.stage == "claim" and not (info.base or settings.get("teacher"))
            paths = settings["data"] or [starter_file("claim")]
            if has_own_labels and paths not in read and not _is_among(data, paths):
                read.append(paths)
                learnt |= _training_texts(info, paths)
    return learnt


def _is_among(paths: Sequence[str], others: Sequence[str]) -> bool:
    return {Path(path).resolve() for path in paths} <= {Path(path).resolve() for path in others}


def _training_texts(info: ModelInfo, paths: Sequence[str]) -> set[str]:
    """Nothing is downloaded for this, and standard input is not waited for."""
    records: list[Record] = []
    for name in paths:
        path = cached_path(name) if name in CORPORA and not Path(name).exists() else Path(name)
        try:
            records += read_records([path.absolute()], Columns(**info.columns))
        except (InputError, OSError):
            log.warning("can't check for a leak from %s, which the model learnt from", name)
    unseen = info.training["settings"].get("hold_out_topic")
    records = [row for row in records if row.label and not (unseen and row.topic == unseen)]
    trained = {text_key(row) for row in records if row.split in ("train", None)}
    if info.training["settings"].get("version", 1) < COPIES_LEFT_OUT:
        return trained
    return trained - {text_key(row) for row in records if row.split in ("val", "test")}


def _ancestors(settings: Given, passed: set[Path]) -> Iterator[tuple[Path, ModelInfo]]:
    """The models and vocabularies of ours that a run starts from, and those that they did."""
    for name in filter(None, map(settings.get, ("init", "vocab", "teacher"))):
        folder = (ready.find(name) or Path(name)).resolve()
        folder = folder.parent if folder.is_file() else folder  # a vocab.txt
        if folder not in passed and (info := ModelInfo.read(folder)):
            passed.add(folder)
            yield folder, info
            yield from _ancestors(info.training["settings"], passed)


def _texts_learnt(info: ModelInfo, records: Sequence[Record], data: Sequence[str]) -> Iterator[str]:
    """The key of each text that a model trained on, as far as its data can still be read."""
    if info.base:  # a ready model, which names its corpora
        yield from (text_key(record) for record in records if record.corpus in info.corpora)
        return
    at_hand = {name: name for name in data}  # a table from Python lives on only in its name
    for name in info.training["settings"]["data"] or [starter_file(info.stage)]:
        paths = locate([at_hand[name]]) if name in at_hand else [name]
        read = read_arguments if info.stage == "graph" else read_records
        try:
            for item in read(paths, Columns(**info.columns)):
                if item.split != "test":
                    yield text_key(Record(item.text))
        except (InputError, OSError):
            log.warning("can't check for a leak from %s, which an earlier stage learnt from", name)
