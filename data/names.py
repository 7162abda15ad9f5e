"""The names that people give to columns and to splits, and the standard ones that we write."""

import functools
import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from data.records import SPREAD_NAMES, STANDARD_NAMES, Columns, Record, Row, value_at
from data.roles import POST_ROLES, Naming
from data.roles import bare as bare

RANKS = {role: POST_ROLES[role].ranks for role in STANDARD_NAMES}  # of the usual names
_SPLITS = dict.fromkeys(("train", "training"), "train")
_SPLITS |= dict.fromkeys(("val", "dev", "valid", "validation", "development"), "val")
_SPLITS |= dict.fromkeys(("test", "testing", "devtest"), "test")


def is_usual(name: str, columns: Columns, roles: Iterable[str] = RANKS) -> bool:
    """Whether `name` is a usual name for one of `roles`, or the one that the user gave it."""
    key = bare(name)
    fits = (key in RANKS[role] or key == bare(getattr(columns, role) or "") for role in roles)
    return bool(key) and any(fits)


def split_named(value: str) -> str | None:
    """The split, of train, val and test, that `value` is a usual spelling of."""
    return _SPLITS.get(bare(value))


def split_of_path(path: PurePosixPath) -> str | None:
    """The split that a word in the file's name gives, or else the whole name of a folder."""
    stem = re.sub(r"dev[\W_]test", "test", path.stem.lower())
    stem = re.sub(r"^germeval21_(train|test)data", r"\1", stem)
    splits = {_SPLITS[word] for word in re.findall(r"[^\W\d_]+", stem) if word in _SPLITS}
    if splits:
        return splits.pop() if len(splits) == 1 else None
    return next(filter(None, map(split_named, reversed(path.parent.parts))), None)


def standard_row(record: Record) -> Row:
    """The record's columns, renamed so that they read back the same with no options.

    Each chosen column takes its standard name. One that could be mistaken for it gets "original_"
    in front. The date, the link and the reposts keep their names, unless the user had to give them.
    """
    layout = record.layout
    chosen = layout.chosen or {"text": "text"}
    names = _renaming(tuple(record.fields), tuple(chosen.items()), layout.given)
    row = {names[name]: value for name, value in record.fields.items()}
    for role, column in chosen.items():
        if name := STANDARD_NAMES.get(role):
            if name not in row or name.endswith("id"):  # it lay nested, or may have been a number
                row[name] = getattr(record, name)
        elif role in layout.given:
            row[SPREAD_NAMES[role]] = value_at(record.fields, column)
    row |= {name: value for name in ("topic", "split") if (value := getattr(record, name))}
    if record.corpus:  # the renamed header no longer tells it
        row.setdefault("corpus", record.corpus)
    return row


def set_aside(name: str, taken: Iterable[str]) -> str:
    name, taken = f"original_{name}", set(taken)
    return set_aside(name, taken) if name in taken else name


@functools.lru_cache(maxsize=256)
def _renaming(
    names: tuple[str, ...], chosen: tuple[tuple[str, str], ...], given: frozenset[str]
) -> dict[str, str]:
    spread = {role: name for role, name in SPREAD_NAMES.items() if role in given}
    standard = STANDARD_NAMES | spread
    renamed = {name: standard[role] for role, name in chosen if role in standard}
    for name in names:
        if name not in renamed:
            key = bare(name)
            rival = any(RANKS[role].get(key) == 0 for role in RANKS) or key == "id"
            rival |= any(POST_ROLES[role].fit(name).naming == Naming.CLEAR for role in spread)
            renamed[name] = set_aside(name, (*names, *renamed.values())) if rival else name
    return renamed
