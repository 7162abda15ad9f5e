"""What a Python caller gives as data and as reading options, as the reader takes them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from data.memory import Rows, is_table
from data.records import ROLES, Columns

Data = Any  # a path, a corpus's name, a list of dicts or a DataFrame; or a list of these
# Each option's name, and its field of `Columns`.
_ALIKE = ("encoding", "delimiter", "sheet", "whole_files", "transcript", "posts_at", "date_order")
READING_OPTIONS = {f"{role}_column": role for role in ROLES}
READING_OPTIONS |= {name: name for name in _ALIKE} | {"quoting": "quoted", "no_header": "header"}


def as_paths(data: Data) -> list[str]:
    """A name that the reader can open for each part of `data`."""
    if isinstance(data, Mapping):
        raise TypeError("give a list of dicts, one for each row, or a DataFrame")
    if hasattr(data, "to_frame") and not is_table(data):  # one column of a DataFrame
        data = data.to_frame("text")
    if data is None or isinstance(data, str | os.PathLike) or is_table(data):
        parts = [] if data is None else [data]
    elif not (parts := list(data)) or isinstance(parts[0], Mapping):
        parts = [parts]
    return [os.fspath(p) if isinstance(p, str | os.PathLike) else Rows.of(p) for p in parts]


def columns_from(options: Mapping[str, Any]) -> Columns:
    """The reader's settings, from the `READING_OPTIONS` among `options`."""
    chosen: dict[str, Any] = {
        field: not options[name] if name == "no_header" else options[name]
        for name, field in READING_OPTIONS.items()
        if options.get(name) is not None
    }
    for role in chosen.keys() & set(ROLES):
        chosen[role] = str(chosen[role])  # a DataFrame's columns may be numbered
    return Columns(**chosen)


def refuse_unknown(options: Iterable[str], known: Iterable[str], command: str) -> None:
    if unknown := sorted({*options} - {*known, *READING_OPTIONS}):
        remedy = f"the settings are the flags of `claimbert {command} --help`, with _ for -"
        raise TypeError(f"there is no setting {unknown[0]!r}; {remedy}")
