"""Read a run's data, and divide it into training and validation."""

import hashlib
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bert.packed import Tokens
from claimbert.models.folder import ModelInfo
from claimbert.models.text import Preprocessor
from claimbert.training import old_runs
from claimbert.training.examples import Examples
from claimbert.training.settings import COPIES_LEFT_OUT, Settings
from data import Columns, Record, read_records, starter
from data.download import locate
from data.duplicates import duplicate_key
from data.errors import InputError
from data.splits import assign_splits, balanced_rows
from tokenizer import normalize_tweet

VALIDATION_SHARE = 0.1  # when the data has no validation split of its own

Splits = tuple[list[Record], list[Record]]  # training and validation rows
Key = Callable[[Record], str]
log = logging.getLogger(__name__)


def paths_of(settings: Settings) -> list[str]:
    return settings.data or [starter.starter_file(settings.stage)]


def source_of(settings: Settings) -> str:
    return ", ".join(paths_of(settings))


def is_starter_only(settings: Settings, before: ModelInfo | None) -> bool:
    """Whether all the labels that a model has seen, before this run too, are the starter set's."""
    own = all(Path(path).resolve().is_relative_to(starter.FOLDER) for path in paths_of(settings))
    return own and not (before and before.labels and not before.starter_only)


def read_data(settings: Settings) -> Iterator[Record]:
    """The rows of `--data`, and those of `--val`, which take the place of its validation rows."""
    columns, val, record = Columns(**settings.columns), settings.val, None
    records = read_records(locate(paths_of(settings)), columns)
    yield from (record for record in records if not (val and record.split == "val"))
    if val:
        for record in read_records(locate([val]), columns):
            yield replace(record, split="val")
        if record is None:
            raise InputError(f"--val {val} has no rows")


def text_key(record: Record) -> str:
    return duplicate_key(record.text, normalize_tweet)


def split_rows(
    records: Sequence[Record],
    settings: Settings,
    key: Key | None = None,
    source: Key = lambda record: "",
    most_set_aside: float = math.inf,
    beside: Key = lambda record: "",
) -> Splits:
    """Training and validation rows. Rows with the same `key` have the same text.

    Each source keeps the splits that it came with, less the copies of what it holds out. A copy
    also has the same second text, `beside`. A text that another source holds out is left out too.
    """
    key = key or (lambda record: key_of(record.text, settings))
    sources: dict[str, dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for record in sorted(records, key=lambda record: record.split == "test"):
        sources[source(record)][record.split or "train"].append(record)
    if not any(splits["train"] for splits in sources.values()):
        first = records[0] if records else Record("")
        raise no_training_rows(settings, first, "labelled training" if first.label else "training")
    for splits in sources.values():
        if settings.version >= COPIES_LEFT_OUT:
            _leave_out_copies(splits, lambda row: ascii((key(row), beside(row))), settings)
        if (rows := splits["train"]) and not (splits["val"] or settings.val):
            share = min(VALIDATION_SHARE, most_set_aside / len(rows))
            drawn = assign_splits(rows, {"train": 1 - share, "val": share}, settings.seed, key)
            for name in ("train", "val"):
                splits[name] = [row for row, to in zip(rows, drawn, strict=True) if to == name]
            log.info("no validation data, so setting %d texts aside, by seed", len(splits["val"]))

    train, val = [], []
    for name, splits in sources.items():
        strict = old_runs.drops_own_overlap(settings, name)
        others = [each for each in sources.values() if each is not splits or strict]
        tested = {key(row) for each in others for row in each["test"]}
        held_out = tested | {key(row) for each in others for row in each["val"]}
        rows = [row for row in splits["train"] if not others or key(row) not in held_out]
        if left_out := len(splits["train"]) - len(rows):
            log.info("%s: left out %d training rows that another source holds out", name, left_out)
        if settings.balance == "sample":
            rows = [rows[n] for n in balanced_rows([row.label for row in rows], settings.seed)]
        train += rows
        val += [row for row in splits["val"] if key(row) not in tested]
    if settings.val and not val:
        raise InputError(f"--val {settings.val} has no labelled rows")
    if not (train and val):
        raise InputError(f"{source_of(settings)} has too few different texts to set some aside")
    if len(sources) == 1 and train[0].label and len({row.label for row in train}) < 2:
        cause = f"every training row is {train[0].label!r}; two classes are needed"
        raise InputError(f"{source_of(settings)}: {cause}")
    return train, val


def key_of(text: str, settings: Settings) -> str:
    if settings.version == 1:
        return old_runs.duplicate_key_1(text, settings)
    return duplicate_key(text, normalize_tweet)


def _leave_out_copies(splits: dict[str, list[Record]], key: Key, settings: Settings) -> None:
    """A text that is in several splits stays only in the last of train, val and test."""
    held_out = set(map(key, splits["test"]))
    for name, kind, later in (
        ("val", "validation", "test"),
        ("train", "training", "validation or test"),
    ):
        rows = splits[name]
        kept = [row for row in rows if not held_out or key(row) not in held_out]
        if rows and not kept and (name == "train" or settings.val):
            cause = f"every {kind} row has the text of a {later} row"
            raise InputError(f"{source_of(settings)}: {cause}; give each split texts of its own")
        if copies := len(rows) - len(kept):
            log.info("left out %d %s rows that have the text of a %s row", copies, kind, later)
        splits[name] = kept
        if name == "val":
            held_out |= set(map(key, kept))


def no_training_rows(settings: Settings, held_out: Record, kind: str) -> InputError:
    cause = f"{source_of(settings)} has no {kind} rows, only validation or test rows"
    remedy = "add some, or split it anew with `claimbert clean --split`"
    return InputError(f"{cause}; {held_out.layout.split_hint or remedy}")


def windows_of(rows: list[Record], preprocessor: Preprocessor, topics: bool) -> list[list[Tokens]]:
    texts = preprocessor.pieces(row.text for row in rows)
    if not topics:
        return [preprocessor.windows(text) for text in texts]
    beside = preprocessor.pieces(row.topic or "" for row in rows)
    return list(map(preprocessor.windows, texts, beside))


def data_hash(parts: Iterable[str]) -> str:
    """What `--resume` checks. Stopped runs hold it, so a stage must never respell its `parts`."""
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def examples_hash(settings: Settings, labels: list[str], train: Examples, val: Examples) -> str:
    spelt = old_runs.spelt(settings, train, val) or (
        f"{[*map(tuple, each.windows)]} {each.target.nonzero()[0].tolist()} {each.source}"
        for each in (*train, *val)
    )
    return data_hash([ascii(labels), *spelt])
