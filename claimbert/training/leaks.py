"""Name a leak: rows that a fold holds out, but that its starting model has already learnt from.

The usual way to make one is to pre-train on a whole file, and then to cross-validate on it.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from claimbert import ready
from claimbert.models.folder import ModelInfo
from claimbert.training.dataset import text_key
from claimbert.training.folds import Fold
from claimbert.training.launch import Given
from data import Columns, Record, read_records
from data.download import locate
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
