"""Keys, and the user's marks, notes and titles."""

import re

from claimbert.analyst.digest.records import UNDECIDED, Decided
from claimbert.analyst.store.database import Database
from data.errors import InputError

# The corrections that can be undone: neither of their two claims has been removed.
UNDOABLE = """(SELECT * FROM corrections
    WHERE claim IN (SELECT number FROM claims) AND other IN (SELECT number FROM claims))"""


class NotFoundError(InputError):
    """The database has no such claim, post or addition."""


def key_of(rumour: int) -> str:
    return f"c{rumour}"


def rumour_with(database: Database, key: str) -> int:
    """Every key that was ever shown leads to the rumour that now holds its words."""
    match = re.fullmatch(r"c([1-9][0-9]{0,17})", key)
    query = "SELECT rumour FROM claims WHERE number = ?"
    if rumour := match and database.cell(query, int(match[1])):
        return int(rumour)
    raise NotFoundError(f"no claim has the key {key!a}")


def decisions_in(database: Database) -> dict[int, Decided]:
    """By the claim's number, from the first that was marked to the last."""
    query = """SELECT number, mark, note, title FROM claims
        WHERE mark IS NOT NULL OR note != '' OR title != '' ORDER BY marked_at"""
    decisions = {number: Decided(*rest) for number, *rest in database.rows(query)}
    merged_or_split = """SELECT rumour FROM claims
        WHERE number IN (SELECT claim FROM corrections UNION SELECT other FROM corrections)"""
    ruled_on = "SELECT rumour FROM rulings CROSS JOIN passages USING (spelling)"
    for number in database.column(f"{merged_or_split} UNION {ruled_on}"):
        decisions[number] = decisions.get(number, UNDECIDED)._replace(is_corrected=True)
    return decisions


def change(database: Database, key: str, **changes: str | None) -> None:
    """Set any of the `mark`, `note` and `title` of the rumour with that key."""
    with database.writing():
        rumour = rumour_with(database, key)
        if key != key_of(rumour):
            changes = _sparing_the_unseen(database, rumour, changes)
        write(database, rumour, **changes)
        if "mark" in changes:
            total = database.cell("SELECT total FROM rumours WHERE number = ?", rumour)
            query = "UPDATE claims SET total_when_marked = ? WHERE number = ?"
            database.execute(query, (total, rumour))


def write(database: Database, rumour: int, **changes: str | None) -> None:
    """The caller holds a transaction."""
    for column, value in changes.items():
        database.execute(
            f"""UPDATE claims SET {column} = ?, marked_at = strftime('%Y-%m-%d %H:%M:%f', 'now')
            WHERE number = ?""",
            (value, rumour),
        )


def _sparing_the_unseen(
    database: Database, rumour: int, changes: dict[str, str | None]
) -> dict[str, str | None]:
    """The writer saw a claim that has since merged into `rumour`, and not its mark or note."""
    [(mark, note)] = database.rows("SELECT mark, note FROM claims WHERE number = ?", rumour)
    if mark in ("keep", "follow") and changes.get("mark", mark) not in (mark, "keep"):
        raise InputError(
            f"this claim has merged into {key_of(rumour)}, which you {mark}; "
            "list the claims again, and mark that one"
        )
    if "note" in changes and note not in (changes["note"] or ""):
        return changes | {"note": joined(note, changes["note"])}
    return changes


def joined(*notes: str | None) -> str:
    return "\n".join(filter(None, dict.fromkeys(notes)))
