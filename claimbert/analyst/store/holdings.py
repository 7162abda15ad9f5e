"""Posts that several additions hold, and what each addition said of them.

A stored post has the most that any export gave it: the higher count, or a link that the first one
lacked. When one of its additions is removed, it is put together again from the others alone.
"""

from collections.abc import Mapping

from claimbert.analyst.digest.records import Post
from claimbert.analyst.store.database import Database, from_cell
from data.records import Row

_COUNTS = ("copies", "reposts")
_DETAILS = ("source", "topic", "date", "url", "speaker", "time", "before", "after")
_COLUMNS = ", ".join(_COUNTS + _DETAILS)


def record(database: Database, addition: int, again: Mapping[Post, Post]) -> None:
    """For stored posts, each with its row in the new addition. They are yet to be updated."""
    for post, row in again.items():
        query = f"""INSERT OR IGNORE INTO holdings (post, addition, {_COLUMNS})
            SELECT number, addition, {_COLUMNS} FROM posts WHERE number = ?"""
        database.execute(query, [post.number])
        database.insert("holdings", {"post": post.number, "addition": addition, **_said_in(row)})


def are_the_same(database: Database, addition: int, again: Mapping[Post, Post]) -> bool:
    """Whether an addition holds just these posts, and said of each what its new row says."""
    query = f"""SELECT number AS post, {_COLUMNS} FROM posts
        WHERE addition = ?1 AND number NOT IN (SELECT post FROM holdings)
        UNION ALL SELECT post, {_COLUMNS} FROM holdings WHERE addition = ?1"""
    held = {post: list(map(from_cell, cells)) for post, *cells in database.rows(query, addition)}
    return held == {post.number: list(_said_in(row).values()) for post, row in again.items()}


def hand_over(database: Database, addition: int) -> list[int]:
    """Give an addition's shared posts to their other holders. Returns those posts."""
    shared = database.column("SELECT post FROM holdings WHERE addition = ?", addition)
    database.execute("DELETE FROM holdings WHERE addition = ?", [addition])
    heirs = set()
    for post in shared:
        query = """SELECT holdings.*, added_at FROM holdings JOIN additions ON number = addition
            WHERE post = ? ORDER BY addition"""
        if holders := database.rows(query, post):
            first = holders[0]
            said = {name: max(each[name] for each in holders) for name in _COUNTS}
            for name in _DETAILS:
                said[name] = next((each[name] for each in holders if each[name]), first[name])
            said["addition"] = first["addition"]
            _update(database, post, said, first["added_at"])
            heirs.add(first["addition"])
    query = """UPDATE additions
        SET last_moment = (SELECT max(moment) FROM posts WHERE addition = ?1)
        WHERE number = ?1 AND is_dated"""
    database.executemany(query, ([heir] for heir in heirs))
    return shared


def _update(database: Database, post: int, said: Row, added_at: str | None) -> None:
    """A post that loses its date is then placed at the time when its holder was added."""
    if not said["date"] and added_at:
        query = "UPDATE posts SET moment = ? WHERE number = ? AND date IS NOT NULL"
        database.execute(query, (added_at, post))
    assignments = ", ".join(f"{name} = :{name}" for name in said)
    database.execute(f"UPDATE posts SET {assignments} WHERE number = :post", said | {"post": post})


def _said_in(row: Post) -> Row:
    return {name: getattr(row, name) for name in _COUNTS + _DETAILS}
