"""The record of what was added, by which any of it can be removed again."""

from collections.abc import Sequence
from datetime import UTC, datetime

from claimbert.analyst.store.database import Database, from_cell
from data.records import Row

# The posts that addition ?1 brought, and those that it holds too.
ITS_POSTS = """SELECT number FROM posts WHERE addition = ?1
    UNION SELECT post FROM holdings WHERE addition = ?1"""


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"


def record(database: Database, kind: str, names: Sequence[str], **about: object) -> int:
    """Within the caller's transaction, before its posts are stored. Returns its number."""
    last_post = database.cell("SELECT coalesce(max(number), 0) FROM posts")
    row = {"kind": kind, "added_at": now(), "after_post": last_post, **about}
    addition = database.insert("additions", row)
    database.insert_all("files", ({"addition": addition, "name": name} for name in names))
    return addition


def files_of(database: Database, addition: int) -> list[str]:
    query = "SELECT name FROM files WHERE addition = ? ORDER BY rowid"
    return list(map(from_cell, database.column(query, addition)))


def named(database: Database, kind: str, names: list[str]) -> list[int]:
    """The earlier additions of the same files."""
    numbers = database.column("SELECT number FROM additions WHERE kind = ?", kind)
    return [number for number in numbers if files_of(database, number) == names]


def additions_in(database: Database) -> list[Row]:
    """Oldest first, as docs/app.md describes them."""
    with database.reading():
        rows = database.rows("SELECT * FROM additions ORDER BY number")
        return [_described(database, dict(row)) for row in rows]


def _described(database: Database, addition: Row) -> Row:
    number, is_typed = addition["number"], addition["kind"] == "typed claim"
    first = database.rows("SELECT * FROM posts WHERE addition = ? LIMIT 1", number)
    brought = database.cell("SELECT count(*) FROM posts WHERE addition = ?", number)
    held_too = """SELECT count(*) FROM holdings JOIN posts ON number = post
        WHERE holdings.addition = ?1 AND posts.addition != ?1"""
    return {
        "id": number,
        "kind": addition["kind"],
        "files": files_of(database, number),
        "added": addition["added_at"] and addition["added_at"][: len("2026-03-25 22:00")],
        "posts": 0 if is_typed else brought + database.cell(held_too, number),
        "checks": database.cell("SELECT count(*) FROM checks WHERE addition = ?", number),
        "claim": from_cell(first[0]["text"]) if is_typed and first else None,
        "is_speech": any(row["speaker"] or row["time"] for row in first),
        "is_demo": bool(addition["is_demo"]),
    }
