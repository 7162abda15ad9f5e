"""Posts and checks, to and from their rows."""

import dataclasses
import sqlite3
from collections.abc import Iterable

from claimbert.analyst.digest.checks import without_repeats
from claimbert.analyst.digest.records import Check, Post
from claimbert.analyst.digest.reposts import original_within
from claimbert.analyst.store.database import Database, from_cell
from data.records import Row

_POST_COLUMNS = [
    field.name
    for field in dataclasses.fields(Post)
    if field.name not in ("original", "original_key")
]
_CHECK_COLUMNS = [field.name for field in dataclasses.fields(Check)]


def post_row(post: Post) -> Row:
    original_date = (post.original.date or "") if post.original and post.original_id else None
    return {name: getattr(post, name) for name in _POST_COLUMNS} | {"original_date": original_date}


def check_row(check: Check) -> Row:
    return dataclasses.asdict(check)


def stored_checks(database: Database) -> dict[Check, int]:
    """Each with its number."""
    rows = database.rows("SELECT * FROM checks ORDER BY number")
    checks = list(map(check_in, rows))
    numbers = {check: row["number"] for check, row in zip(checks, rows, strict=True)}
    return {check: numbers[check] for check in without_repeats(checks)}


def check_in(row: sqlite3.Row) -> Check:
    return Check(*(from_cell(row[name]) for name in _CHECK_COLUMNS))


class StoredPosts:
    """Gives one object for each stored post, however often it is asked for."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._by_number: dict[int, Post] = {}

    def in_row(self, row: sqlite3.Row) -> Post:
        """The row has all the columns of `posts`."""
        if not (post := self._by_number.get(row["number"])):
            post = Post(**{name: from_cell(row[name]) for name in _POST_COLUMNS})
            post.is_repost = bool(post.is_repost)
            if row["original_date"] is not None:
                post.original = original_within(post, row["original_date"] or None)
            self._by_number[row["number"]] = post
        return post

    def under_key(self, key: int) -> list[Post]:
        query = "SELECT posts.* FROM post_keys JOIN posts ON number = post WHERE key = ?"
        return [self.in_row(row) for row in self._database.rows(query, key)]

    def all(self) -> list[Post]:
        return [self.in_row(row) for row in self._database.execute("SELECT * FROM posts")]

    def add(self, posts: Iterable[Post], addition: int) -> None:
        for post in posts:
            post.number = self._database.insert("posts", {"addition": addition, **post_row(post)})
            self._by_number[post.number] = post

    def update(self, post: Post) -> None:
        addition = self._database.cell("SELECT addition FROM posts WHERE number = ?", post.number)
        self._database.insert("posts", {"addition": addition, **post_row(post)})
