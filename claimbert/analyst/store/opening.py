"""Open a database: make it, migrate it, or refuse it untouched.

It keeps SQLite's default rollback journal. So the one file is whole whenever no change is under
way, it works in a network folder, and there is one writer at a time.
"""

import contextlib
import errno
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from claimbert.analyst.store import format_1
from claimbert.analyst.store.database import APPLICATION_ID, VERSION, Database
from data.errors import InputError

_WAIT = 120  # seconds, for another program's change to end


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Database]:
    try:
        with contextlib.closing(Database(path, _WAIT, isolation_level=None)) as database:
            database.path, database.row_factory = path, sqlite3.Row
            with database.reading():
                version = _version(database)
            database.execute("PRAGMA secure_delete = ON")
            database.execute("PRAGMA cache_spill = OFF")  # readers wait only for the commit itself
            if version < VERSION:
                _bring_up_to_date(database)
            yield database
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EFBIG) or error.filename:
            raise
        raise OSError(error.errno, "The disk may be full; nothing is lost", str(path)) from None
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if "BUSY" in name:
            cause = "Another program is using it"
        elif "LOCK" in name:
            cause = "Its folder doesn't allow locks, as some network folders don't; move it"
        elif "FULL" in name or "IOERR" in name:
            cause = "The disk may be full"
        elif any(kind in name for kind in ("NOTADB", "CORRUPT", "CANTOPEN", "READONLY")):
            raise InputError(f"{path} can't be used as a database of claims: {error}") from None
        else:
            raise
        raise OSError(errno.EIO, f"{error}. {cause}; nothing is lost", str(path)) from None


def _version(database: Database) -> int:
    """0 for an empty file."""
    path = database.path
    has_tables = database.cell("SELECT count(*) FROM sqlite_master")
    version = database.cell("PRAGMA user_version")
    # SQLite itself takes a file of one byte for an empty one, and a cut last page for a whole one.
    if path.stat().st_size % database.cell("PRAGMA page_size"):
        cause = "it is cut short; restore a copy" if has_tables else "it is another kind of file"
        raise InputError(f"{path} can't be used as a database of claims: {cause}")
    if (has_tables or version) and database.cell("PRAGMA application_id") != APPLICATION_ID:
        raise InputError(f"{path} is the database of another program; name another file")
    if version > VERSION:
        remedy = "upgrade, or name another file"
        raise InputError(f"{path} is the database of a later claimbert; {remedy}")
    return version


def _bring_up_to_date(database: Database) -> None:
    database.execute("PRAGMA journal_mode = DELETE")  # format 1 had a write-ahead log
    with database.writing():
        version = _version(database)  # another program may have been first
        if version == 0:
            database.create_tables()
        elif version == 1:
            format_1.migrate(database)
