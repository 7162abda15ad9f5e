"""Rename a record's columns for writing, so that the file reads back with no options."""

import functools
from collections.abc import Iterable

from data.names import RANKS, bare
from data.records import STANDARD_NAMES, Record, Row


def standard_row(record: Record) -> Row:
    """The record's columns, renamed so that they read back the same with no options.

    Each chosen column takes its standard name. One that could be mistaken for it gets "original_"
    in front.
    """
    chosen = record.layout.chosen or {"text": "text"}
    names = _renaming(tuple(record.fields), tuple(chosen.items()))
    row = {names[name]: value for name, value in record.fields.items()}
    for role in chosen:
        name = STANDARD_NAMES[role]
        if name not in row or name.endswith("id"):  # it lay nested, or may have been a number
            row[name] = getattr(record, name)
    row |= {name: value for name in ("topic", "split") if (value := getattr(record, name))}
    if record.corpus:  # the renamed header no longer tells it
        row.setdefault("corpus", record.corpus)
    return row


def set_aside(name: str, taken: Iterable[str]) -> str:
    name, taken = f"original_{name}", set(taken)
    return set_aside(name, taken) if name in taken else name


@functools.lru_cache(maxsize=256)
def _renaming(names: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    renamed = {name: STANDARD_NAMES[role] for role, name in chosen}
    for name in names:
        if name not in renamed:
            key = bare(name)
            rival = any(RANKS[role].get(key) == 0 for role in RANKS) or key == "id"
            renamed[name] = set_aside(name, (*names, *renamed.values())) if rival else name
    return renamed
