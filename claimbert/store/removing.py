"""Take an addition out of a database again. What remains keeps its keys, marks and notes."""

from claimbert.digest.sides import find_sides
from claimbert.store.database import Database
from claimbert.store.facts import stored_checks
from claimbert.store.rumours import StoredRumours


def demo_additions(database: Database) -> list[int]:
    return database.column("SELECT number FROM additions WHERE is_demo")


def remove(database: Database, addition: int) -> None:
    """The caller holds a transaction."""
    changed = _delete_rows(database, addition)
    stored, checks = StoredRumours(database), stored_checks(database)
    for number in changed:
        rumour = stored.load(number)
        if rumour.passages:
            find_sides(rumour)
            rumour.is_settled = False
            stored.save(rumour, [number], checks)
        else:
            stored.delete(number)
            database.execute("DELETE FROM claims WHERE rumour = ?", [number])


def _delete_rows(database: Database, addition: int) -> set[int]:
    """Delete its rows, but for posts that another also holds. Returns the rumours that change."""
    its_posts = "SELECT number FROM posts WHERE addition = ?1"
    its_checks = "SELECT number FROM checks WHERE addition = ?1"
    database.execute("DELETE FROM held_again WHERE addition = ?", [addition])
    database.execute(
        """UPDATE posts SET addition = (SELECT min(addition) FROM held_again WHERE post = number)
        WHERE addition = ? AND number IN (SELECT post FROM held_again)""",
        [addition],
    )
    changed = database.column(
        f"""SELECT rumour FROM places JOIN passages ON number = passage WHERE post IN ({its_posts})
        UNION SELECT rumour FROM matches WHERE check_number IN ({its_checks})""",
        addition,
    )
    for table in ("places", "anchors", "post_keys"):
        database.execute(f"DELETE FROM {table} WHERE post IN ({its_posts})", [addition])
    database.execute(f"DELETE FROM matches WHERE check_number IN ({its_checks})", [addition])
    for table in ("posts", "checks", "files"):
        database.execute(f"DELETE FROM {table} WHERE addition = ?", [addition])
    database.execute("DELETE FROM additions WHERE number = ?", [addition])
    database.execute("DELETE FROM passages WHERE number NOT IN (SELECT passage FROM places)")
    database.execute("DELETE FROM vectors WHERE passage NOT IN (SELECT number FROM passages)")
    return set(changed)
