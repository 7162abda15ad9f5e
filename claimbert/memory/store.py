"""The SQLite file. schema.sql has its tables, and queries.sql each statement that is run on it."""

import contextlib
import errno
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from claimbert.models.text import chunks
from data.errors import InputError

VERSION = 1
_, *_PARTS = re.split(r"-- name: (\w+)", Path(__file__).with_name("queries.sql").read_text())
SQL = dict(zip(_PARTS[::2], _PARTS[1::2], strict=True))


class Store(sqlite3.Connection):
    path: Path

    def run(self, name: str, *values: Any) -> list[sqlite3.Row]:
        return self.execute(SQL[name], values).fetchall()

    def one(self, name: str, *values: Any) -> Any:
        """The first cell of the answer, or None."""
        return next((row[0] for row in self.run(name, *values)), None)

    def write(self, name: str, rows: Iterable[Any], *first: Any) -> None:
        """Outside a transaction, it commits a few rows at a time and lets a mark in between."""
        for chunk in chunks(((*first, *row) for row in rows), 500):
            self.execute("SAVEPOINT chunk")
            self.executemany(SQL[name], chunk)
            self.execute("RELEASE chunk")
            time.sleep(0.02 * (len(chunk) == 500 and not self.in_transaction))


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Store]:
    """The file is made if need be. Another program's, or a later format, is refused untouched."""
    try:
        with contextlib.closing(Store(path, 30, isolation_level=None)) as store:
            store.path, store.row_factory = path, sqlite3.Row
            [(is_ours, version, tables)] = store.run("format")
            if not (tables or version):
                store.executescript(Path(__file__).with_name("schema.sql").read_text())
            elif not is_ours or version > VERSION:
                maker = "a later claimbert; upgrade, or" if is_ours else "another program;"
                raise InputError(f"{path} is the database of {maker} name another file")
            store.execute("PRAGMA foreign_keys = ON")
            yield store
            if store.total_changes:  # so that a copy of the one file has them
                store.execute("PRAGMA wal_checkpoint")
    except sqlite3.DatabaseError as error:
        if re.search("FULL|IOERR|BUSY", name := getattr(error, "sqlite_errorname", "")):
            cause = "Another program is writing it" if "BUSY" in name else "The disk may be full"
            raise OSError(errno.EIO, f"{error}. {cause}; nothing is lost", str(path)) from None
        if re.search("NOTADB|CORRUPT|CANTOPEN|READONLY", name):
            raise InputError(f"{path} can't be used as a database of claims: {error}") from None
        raise
