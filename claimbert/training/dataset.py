"""Read a run's data, and divide it into training and validation."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from claimbert.models.folder import ModelInfo
from claimbert.training.output import Output
from claimbert.training.settings import Settings
from data import Columns, Record, read_records, starter
from data.download import locate
from data.duplicates import duplicate_key
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.splits import assign_splits, balance, group_rows, split_groups
from tokenizer import normalize_tweet

SHARES = {"train": 0.9, "val": 0.1}  # when the data has no validation split of its own

Item = TypeVar("Item")
log = logging.getLogger(__name__)


def paths_of(settings: Settings) -> list[str]:
    return settings.data.paths or [starter.starter_file(settings.stage)]


def source_of(settings: Settings) -> str:
    return ", ".join(paths_of(settings))


def is_starter_only(settings: Settings, before: ModelInfo | None) -> bool:
    """Whether all the labels that a model has seen, before this run too, are the starter set's."""
    own = all(Path(path).resolve().is_relative_to(starter.FOLDER) for path in paths_of(settings))
    return own and not (before and before.labels and not before.starter_only)


def read_data(settings: Settings) -> Iterator[Record]:
    """The rows of `--data`, and those of `--val`, which take the place of its validation rows."""
    columns, val, record = Columns(**settings.data.columns), settings.data.val, None
    records = read_records(locate(paths_of(settings)), columns)
    yield from (record for record in records if not (val and record.split == "val"))
    if val:
        for record in read_records(locate([val]), columns):
            yield replace(record, split="val")
        if record is None:
            raise InputError(f"--val {val} has no rows")


def split_data(
    settings: Settings, records: Sequence[Record], text_of: Callable[[Record], str]
) -> tuple[list[Record], list[Record]]:
    """Training and validation rows. Test rows are only checked for overlap."""

    def key(record: Record) -> str:
        if settings.version == 1:  # a run that began under that version keeps its split
            text = normalize_tweet(text_of(record), settings.model.hashtag_words, version=1)
            return " ".join(text.lower().split())
        return duplicate_key(text_of(record), normalize_tweet)

    train = [record for record in records if record.split in ("train", None)]
    val = [record for record in records if record.split == "val"]
    if not train:
        raise no_training_rows(settings, records[0], "labelled training rows")
    if settings.data.val and not val:
        raise InputError(f"--val {settings.data.val} has no labelled rows")
    if not val:
        train, val = _set_aside(settings, train, assign_splits(train, SHARES, settings.seed, key))
    if len({record.label for record in train}) < 2:
        raise InputError(
            f"{source_of(settings)}: every training row is {train[0].label!r}; "
            "two classes are needed"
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
    return balance(train, settings.seed) if settings.data.balance == "sample" else train, val


def no_training_rows(settings: Settings, held_out: Record, rows: str) -> InputError:
    remedy = (
        held_out.layout.split_hint or "add some, or split it anew with `claimbert clean --split`"
    )
    return InputError(
        f"{source_of(settings)} has no {rows}, only validation or test rows; {remedy}"
    )


def split_graphs(
    settings: Settings, output: Output
) -> tuple[list[ArgumentGraph], list[ArgumentGraph]]:
    """The run's marked-up comments, as training and validation ones."""

    def key(graph: ArgumentGraph) -> str:
        return graph.text if settings.version == 1 else duplicate_key(graph.text, normalize_tweet)

    columns = Columns(**settings.data.columns) if settings.version > 1 else Columns()
    graphs = read_arguments(locate(paths_of(settings)), columns)
    output.note_splits(graph.split for graph in graphs)
    train = [graph for graph in graphs if graph.split in ("train", None)]
    val = [graph for graph in graphs if graph.split == "val"]
    if settings.data.val:
        val = read_arguments(locate([settings.data.val]), columns)
    keys, nothing = list(map(key, train)), [None] * len(train)
    if not val:
        groups = group_rows(keys, nothing, nothing)
        return _set_aside(settings, train, split_groups(groups, nothing, SHARES, settings.seed))
    if shared := len(set(map(key, val)).intersection(keys)):
        log.warning("the splits overlap: %d validation comments are also training ones", shared)
    return train, val


def data_hash(parts: Iterable[str]) -> str:
    """What `--resume` checks. Stopped runs hold it, so a stage must never respell its `parts`."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.encode())
    return digest.hexdigest()


def _set_aside(
    settings: Settings, items: Sequence[Item], drawn: Sequence[str]
) -> tuple[list[Item], list[Item]]:
    pairs = list(zip(items, drawn, strict=True))
    train, val = ([item for item, split in pairs if split == name] for name in SHARES)
    if not train or not val:
        raise InputError(f"{source_of(settings)} has too few different texts to set some aside")
    log.info("no validation data was given, so setting %d texts aside, by seed", len(val))
    return train, val
