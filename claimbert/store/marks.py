"""Keys, and the user's marks and notes."""

import re
from typing import NamedTuple

from claimbert.store.database import Database


class Marked(NamedTuple):
    mark: str | None
    note: str


UNMARKED = Marked(None, "")


def key_of(rumour: int) -> str:
    return f"c{rumour}"


def rumour_with(database: Database, key: str) -> int | None:
    """Every key that was ever shown leads to the rumour that now holds its words."""
    match = re.fullmatch(r"c([1-9][0-9]{0,17})", key)
    return match and database.cell("SELECT rumour FROM claims WHERE number = ?", int(match[1]))


def marks_in(database: Database) -> dict[int, Marked]:
    """By the claim's number, from the first that was marked to the last."""
    query = """SELECT number, mark, note FROM claims
        WHERE mark IS NOT NULL OR note != '' ORDER BY marked_at"""
    return {number: Marked(mark, note) for number, mark, note in database.rows(query)}


def change(database: Database, key: str, **changes: str | None) -> None:
    """Set the `mark`, the `note` or both of the rumour with that key, if there is one."""
    with database.writing():
        rumour = rumour_with(database, key)
        if rumour and key != key_of(rumour) and "note" in changes:
            # The writer saw a rumour that has since merged into this one, and not this one's note.
            unseen = database.cell("SELECT note FROM claims WHERE number = ?", rumour)
            changes["note"] = "\n".join(filter(None, dict.fromkeys([unseen, changes["note"]])))
        for column, value in changes.items():
            database.execute(
                f"""UPDATE claims SET {column} = ?, marked_at = strftime('%Y-%m-%d %H:%M:%f', 'now')
                WHERE number = ?""",
                (value, rumour),
            )
