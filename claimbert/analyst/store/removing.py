"""Take an addition or a post out of a database, and out of its file's bytes.

What remains keeps its keys, marks and notes. A rumour goes when its last post does.
"""

import itertools
import logging
import sqlite3

from claimbert.analyst.digest import pipeline
from claimbert.analyst.digest.records import Rumour
from claimbert.analyst.digest.sides import find_sides
from claimbert.analyst.store import holdings
from claimbert.analyst.store.corrections import Selection
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.editing import Editor
from claimbert.analyst.store.facts import stored_checks
from claimbert.analyst.store.marks import NotFoundError, decisions_in, rumour_with
from claimbert.analyst.store.rumours import StoredRumours, rumours_with

log = logging.getLogger(__name__)


def remove_addition(editor: Editor, addition: int) -> int:
    """A post that another addition also holds stays. Returns the number of posts that went."""
    database = editor.database
    with database.writing():
        if not database.execute("DELETE FROM additions WHERE number = ?", [addition]).rowcount:
            raise NotFoundError(f"there is no addition {addition}")
        database.execute("DELETE FROM files WHERE addition = ?", [addition])
        changed = rumours_with(database, holdings.hand_over(database, addition))
        posts = database.column("SELECT number FROM posts WHERE addition = ?", addition)
        changed |= _delete_posts(database, posts)
        _save_what_remains(editor, changed, _delete_checks(database, addition))
    _erase_traces(database)
    return len(posts)


def remove_posts(editor: Editor, posts: list[int]) -> None:
    """Whichever additions hold them."""
    database, changed = editor.database, set[int]()
    with database.writing():
        texts = {p: database.cell("SELECT text FROM posts WHERE number = ?", p) for p in posts}
        for post, text in texts.items():
            if text is None:
                raise NotFoundError(f"there is no post {post}")
        for text in set(texts.values()):  # in speech, its neighbours quote it
            query = "SELECT number FROM posts WHERE before = ?1 OR after = ?1"
            changed |= rumours_with(database, database.column(query, text))
            for table, side in itertools.product(("posts", "holdings"), ("before", "after")):
                database.execute(f"UPDATE {table} SET {side} = '' WHERE {side} = ?", [text])
        _save_what_remains(editor, changed | _delete_posts(database, posts), set())
    _erase_traces(database)


def remove_selected(editor: Editor, key: str, selection: Selection) -> int:
    """Remove some of a rumour's posts. Returns their number."""
    rumour = StoredRumours(editor.database).load(rumour_with(editor.database, key))
    posts = {place.post for place in selection.places_in(rumour) if not place.post.is_typed}
    remove_posts(editor, [post.number for post in posts if post.number])
    return len(posts)


def _delete_posts(database: Database, posts: list[int]) -> set[int]:
    """Returns the rumours that held them."""
    changed = rumours_with(database, posts)
    database.executemany("DELETE FROM posts WHERE number = ?", ([post] for post in posts))
    for table in ("places", "anchors", "merged_places", "post_keys", "holdings"):
        database.execute(f"DELETE FROM {table} WHERE post NOT IN (SELECT number FROM posts)")
    _delete_passages_without_places(database)
    return changed


def _delete_passages_without_places(database: Database) -> None:
    database.execute("DELETE FROM passages WHERE number NOT IN (SELECT passage FROM places)")
    database.execute("DELETE FROM vectors WHERE passage NOT IN (SELECT number FROM passages)")
    database.execute("DELETE FROM rulings WHERE spelling NOT IN (SELECT spelling FROM passages)")


def _delete_checks(database: Database, addition: int) -> set[int]:
    """Returns the rumours that matched them."""
    database.execute("DELETE FROM checks WHERE addition = ?", [addition])
    of_no_check = "FROM matches WHERE check_number NOT IN (SELECT number FROM checks)"
    unmatched = set(database.column(f"SELECT rumour {of_no_check}"))
    database.execute(f"DELETE {of_no_check}")
    return unmatched


def _save_what_remains(editor: Editor, changed: set[int], unmatched: set[int]) -> None:
    database, stored = editor.database, StoredRumours(editor.database)
    decisions = decisions_in(database)
    remaining: dict[int, Rumour] = {}
    for number in editor.reader.steps(sorted(changed | unmatched), "removing"):
        rumour = stored.load(number)
        has_claim = any(each.is_claim or each.places[0].post.is_typed for each in rumour.passages)
        if not (has_claim or (rumour.passages and number in decisions)):
            _delete_rumour(database, stored, number)
            continue
        remaining[number] = rumour
        if number in changed:
            for passage in rumour.passages:
                stored.save_with_fewer_places(passage)
            find_sides(rumour)
            rumour.is_settled = False
    _delete_passages_without_places(database)

    # A match may have rested on the posts that went, or another list may hold its check too.
    if remaining and (checks := list(stored_checks(database))):
        pipeline.match(list(remaining.values()), checks, editor.reader)
    editor.save_again(remaining, stored)


def _delete_rumour(database: Database, stored: StoredRumours, number: int) -> None:
    """Its corrections stay, so that the claims that it was parted from stay as they were left."""
    stored.delete(number)
    stored.delete_passages(number)
    its_keys = "(SELECT number FROM claims WHERE rumour = ?1)"
    for statement in (
        f"DELETE FROM before_merging WHERE claim IN {its_keys}",
        f"DELETE FROM anchors WHERE claim IN {its_keys}",
        "DELETE FROM claims WHERE rumour = ?1",
    ):
        database.execute(statement, [number])


def _erase_traces(database: Database) -> None:
    """Deleted rows are overwritten, but SQLite may have left older copies where it moved them."""
    try:
        database.execute("VACUUM")
    except sqlite3.OperationalError as error:
        cause = f"the file could not be compacted ({error})"
        log.warning("it was removed, but %s, so traces may stay until the next removal", cause)
