"""A connection to the SQLite file, whose tables schema.sql has. opening.py makes one."""

import contextlib
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

APPLICATION_ID = 0x636C6D62  # "clmb"
VERSION = 2
_HALF_AN_EMOJI = re.compile("[\ud800-\udfff]")


class Database(sqlite3.Connection):
    path: Path

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        return self.execute(query, values).fetchall()

    def column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.execute(query, values)]

    def cell(self, query: str, *values: Any) -> Any:
        """The first cell of the answer, or None."""
        return next(iter(self.column(query, *values)), None)

    def insert(self, table: str, row: Mapping[str, Any]) -> int:
        """It replaces any row with the same key, and returns the new row's number."""
        statement = f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return self.execute(statement, list(map(as_cell, row.values()))).lastrowid or 0

    def insert_all(self, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
        for row in rows:
            self.insert(table, row)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """All of the block's changes are made, or none. Another writer waits for its end."""
        with self:
            self.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """Nothing changes during the block."""
        with self:
            self.execute("BEGIN")
            yield

    def create_tables(self) -> None:
        """One by one, as `executescript` would end the transaction."""
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        for statement in schema.split(";\n"):
            self.execute(statement)
        self.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        self.execute(f"PRAGMA user_version = {VERSION}")


def as_cell(value: Any) -> Any:
    if isinstance(value, str) and not value.isascii() and _HALF_AN_EMOJI.search(value):
        return value.encode("utf-8", "surrogatepass")
    return value


def from_cell(cell: Any) -> Any:
    """For any column but one of vectors."""
    return cell.decode("utf-8", "surrogatepass") if isinstance(cell, bytes) else cell
