"""Read a run's labelled data, and divide it into training and validation."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from claimbert.training.run import Run
from data import Columns, Record, read_records
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.splits import assign_splits, balance, group_rows, split_groups

SHARES = {"train": 0.9, "val": 0.1}  # when the data has no validation split of its own

Item = TypeVar("Item")
log = logging.getLogger(__name__)


def read_data(run: Run) -> list[Record]:
    """The rows of `--data`, and those of `--val`, which take the place of its validation rows."""
    columns = Columns(**run.settings.columns)
    records = list(read_records(run.paths, columns))
    if run.settings.val:
        records = [record for record in records if record.split != "val"]
        given = [replace(r, split="val") for r in read_records([run.settings.val], columns)]
        if not given:
            raise InputError(f"--val {run.settings.val} has no rows")
        records += given
    return records


def split_data(
    run: Run, records: Sequence[Record], content: Callable[[Record], str]
) -> tuple[list[Record], list[Record]]:
    """Training and validation rows. Rows whose `content` reads the same are duplicates.

    Test rows are only checked for overlap.
    """

    def key(record: Record) -> str:
        return " ".join(run.maker.normalize(content(record)).lower().split())

    train = [record for record in records if record.split in ("train", None)]
    val = [record for record in records if record.split == "val"]
    source = ", ".join(run.paths)
    if not train:
        raise InputError(
            f"{source} has no labelled training rows, only validation or test rows; label more, "
            "or split it anew with `claimbert clean --split`"
        )
    if run.settings.val and not val:
        raise InputError(f"--val {run.settings.val} has no labelled rows")
    if not val:
        drawn = assign_splits(train, SHARES, run.settings.seed, key)
        train, val = _set_aside(run, train, drawn, "rows")
    if len({record.label for record in train}) < 2:
        raise InputError(
            f"{source}: every training row is {train[0].label!r}; two classes are needed"
        )

    seen = {key(record) for record in train}
    for name, rows in (("validation", val), ("test", [r for r in records if r.split == "test"])):
        if shared := [record for record in rows if key(record) in seen]:
            advice = "" if shared[0].corpus else "; `claimbert clean --split` keeps them together"
            log.warning(
                "the splits overlap: %d of %d %s rows have the text of a training row (the first: "
                "%s), which may flatter their scores%s",
                *(len(shared), len(rows), name, shared[0].where, advice),
            )
    return balance(train, run.settings.seed) if run.settings.balance == "sample" else train, val


def split_graphs(run: Run) -> tuple[list[ArgumentGraph], list[ArgumentGraph]]:
    """The run's marked-up comments, as training and validation ones."""
    graphs = read_arguments(run.paths)
    train = [graph for graph in graphs if graph.split in ("train", None)]
    val = [graph for graph in graphs if graph.split == "val"]
    if run.settings.val:
        val = read_arguments([run.settings.val])
    texts, nothing = [graph.text for graph in train], [None] * len(train)
    if not val:
        groups = group_rows(texts, nothing, nothing)  # copies of a comment stay on one side
        drawn = split_groups(groups, nothing, SHARES, run.settings.seed)
        return _set_aside(run, train, drawn, "comments")
    if shared := len({graph.text for graph in val}.intersection(texts)):
        log.warning("the splits overlap: %d validation comments are also training ones", shared)
    return train, val


def _set_aside(
    run: Run, items: Sequence[Item], drawn: Sequence[str], unit: str
) -> tuple[list[Item], list[Item]]:
    pairs = list(zip(items, drawn, strict=True))
    train, val = ([item for item, split in pairs if split == name] for name in SHARES)
    if not train or not val:
        source = ", ".join(run.paths)
        raise InputError(f"{source} has too few different {unit} to set some aside; add more")
    log.info("no validation %s were given, so setting %d aside, by seed", unit, len(val))
    return train, val
