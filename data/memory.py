"""Rows that a program holds, such as a DataFrame's, as a file of JSON Lines that is never saved.

So they are read exactly as that file would be, and in a message, line N is the Nth row.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Self

from data.errors import InputError


class Rows(str):
    """The name of such a file, which stands where a path would and carries the content along."""

    content: bytes

    @classmethod
    def of(cls, table: Any) -> Self:
        if is_table(table) and len(set(table.columns)) < len(table.columns):
            raise InputError("two columns of the table have the same name; rename one")
        rows = table.to_dict("records") if is_table(table) else list(table)
        if not rows:
            raise InputError("the data has no rows")
        lines = []
        for number, row in enumerate(rows, start=1):
            if not isinstance(row, Mapping):
                raise TypeError(f"row {number} must be a dict, not {type(row).__name__}")
            cells = {str(name): plain(value) for name, value in row.items()}
            lines.append(json.dumps(cells, default=str) + "\n")
        content = "".join(lines).encode()
        name = cls(f"{len(rows):,} rows from Python ({hashlib.sha256(content).hexdigest()[:8]})")
        name.content = content
        return name


def is_table(value: object) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_dict")


def plain(value: Any) -> Any:
    """A NumPy value as Python's own, and None for NaN and NA, which mark an empty cell."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if (value == value) is True else None
