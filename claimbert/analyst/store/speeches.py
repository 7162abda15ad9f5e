"""A speech's sentences in their order, with the claims that they make."""

from claimbert.analyst.store.additions import ITS_POSTS, files_of
from claimbert.analyst.store.database import Database, from_cell
from claimbert.analyst.store.marks import NotFoundError, key_of
from data.records import Row


def transcript(database: Database, addition: int) -> Row:
    """A sentence has the `key` and `mark` of its claim, if that is listed."""
    with database.reading():
        query = f"""SELECT * FROM posts WHERE number IN ({ITS_POSTS})
            AND (speaker IS NOT NULL OR time IS NOT NULL) ORDER BY number"""
        rows = database.rows(query, addition)
        if not rows:
            raise NotFoundError(f"addition {addition} holds no speech")
        parts = ("number", "text", "speaker", "time", "source")
        sentences = [
            {name: from_cell(row[name]) for name in parts} | _claim_of(database, row["number"])
            for row in rows
        ]
        return {"files": files_of(database, addition), "sentences": sentences}


def _claim_of(database: Database, post: int) -> Row:
    query = """SELECT claims.number, mark
        FROM places JOIN passages ON passages.number = passage
        JOIN rumours ON rumours.number = passages.rumour
        JOIN claims ON claims.number = rumours.number
        WHERE post = ? AND (is_listed OR mark IS NOT NULL) ORDER BY score DESC LIMIT 1"""
    for number, mark in database.rows(query, post):
        return {"key": key_of(number), "mark": mark}
    return {"key": None, "mark": None}
