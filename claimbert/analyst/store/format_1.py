"""Migrate a database of format 1, which kept its posts and checks as JSON.

Only the facts are carried over. rebuilding.py then derives the rumours from them.
"""

import json
import logging
from dataclasses import replace
from typing import Any

from claimbert.analyst.digest.checks import as_check
from claimbert.analyst.digest.models import ENGLISH, MULTILINGUAL
from claimbert.analyst.digest.records import Post
from claimbert.analyst.store import holdings
from claimbert.analyst.store.additions import files_of
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.facts import StoredPosts, check_row, post_row
from data import read_records, starter
from data.checked import as_check_rows

log = logging.getLogger(__name__)


def migrate(database: Database) -> None:
    """The caller holds a transaction, so a kill leaves the file as it was."""
    log.info("upgrading %s, after which earlier releases can't open it", database.path)
    for name in _OTHER_PARTS:
        database.execute(f"DROP {name}")
    for table in _TABLES:
        database.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    database.create_tables()

    for addition in database.rows("SELECT * FROM old_additions WHERE is_finished ORDER BY number"):
        _copy_addition(database, addition)
    database.execute(
        """INSERT INTO post_keys SELECT key, post FROM old_post_keys
        WHERE addition IN (SELECT number FROM old_additions WHERE is_finished)"""
    )
    _copy_holdings(database)
    _copy_checks(database)
    _copy_claims(database)
    for table in _TABLES:
        database.execute(f"DROP TABLE old_{table}")


_OTHER_PARTS = ["TRIGGER publish", "TRIGGER match_again", "TRIGGER drop_demo", "VIEW finished"]
_TABLES = [
    *("additions", "posts", "post_keys", "sentences", "words", "places"),
    *("claims", "entries", "vectors", "relations", "checks", "leads"),
]


def _copy_addition(database: Database, old: Any) -> None:
    (claim_model, pair_model, _), _ = json.loads(old["models"])
    database.execute("DELETE FROM models")
    models = {
        "rumour_model": MULTILINGUAL if pair_model.startswith("ready-multi") else ENGLISH,
        "claim_model": None if claim_model in ("ready", "ready-multi") else claim_model,
    }
    database.insert("models", models)

    rows = database.rows("SELECT * FROM old_posts WHERE addition = ?", old["number"])
    posts = {row["number"]: _post(row["post"], row["moment"]) for row in rows}
    if not posts:  # it only scored the others again, or brought more reposts
        return
    names = json.loads(old["files"])
    demo_texts = (
        {record.text for record in read_records([starter.FOLDER / "town.jsonl"])}
        if names == ["demo.jsonl"]
        else set()
    )
    addition = {
        "number": old["number"],
        "kind": "posts" if names else "typed claim",
        "after_post": min(posts) - 1,
        "last_moment": old["ended"],
        "is_dated": old["is_dated"],
        "is_demo": {post.text for post in posts.values()} == demo_texts,
    }
    database.insert("additions", addition)
    database.insert_all("files", ({"addition": old["number"], "name": name} for name in names))
    for number, post in posts.items():
        post.number, post.source = number, ", ".join(names) or None
        database.insert("posts", {"addition": old["number"], **post_row(post)})


def _post(stored: str, moment: str) -> Post:
    fields, export_id, channel, author, original_id, _ = json.loads(stored)
    names = ["id", "text", "topic", "copies", "reposts", "date", "url", "speaker", "time"]
    names += ["before", "after", "is_repost"]
    original = fields[len(names)]
    return Post(
        **dict(zip(names, fields, strict=False)),
        moment=moment,
        export_id=export_id,
        channel_checksum=channel,
        author_checksum=author,
        original_id=original_id,
        original=original and Post(**dict(zip(names, original, strict=False))),
    )


def _copy_holdings(database: Database) -> None:
    """Format 1 shows that a later export held a post too only where that gave it a new key."""
    stored = StoredPosts(database)
    for addition in database.column("SELECT number FROM additions"):
        query = """SELECT * FROM posts WHERE addition != ?1
            AND number IN (SELECT post FROM old_post_keys WHERE addition = ?1)"""
        source = ", ".join(files_of(database, addition))
        posts = map(stored.in_row, database.rows(query, addition))
        holdings.record(database, addition, {post: replace(post, source=source) for post in posts})


def _copy_checks(database: Database) -> None:
    has_demo = database.cell("SELECT count(*) FROM additions WHERE is_demo")
    for name, rows in database.rows("SELECT name, checks FROM old_checks ORDER BY rowid"):
        is_demo = bool(has_demo) and name == "demo checks.jsonl"
        addition = database.insert("additions", {"kind": "checks", "is_demo": is_demo})
        database.insert("files", {"addition": addition, "name": name})
        for row in as_check_rows(json.loads(rows)):
            kept = {"addition": addition, "row_in_format_1": json.dumps(row)}
            database.insert("checks", check_row(as_check(row)) | kept)


def _copy_claims(database: Database) -> None:
    """A key is anchored to all its claim's places, those of its headline first."""
    database.execute(
        """INSERT INTO claims (number, mark, note, marked_at)
        SELECT number, mark, note, marked FROM old_claims"""
    )
    database.execute(
        """INSERT INTO anchors
        SELECT old_places.claim, post, start, end
        FROM old_places JOIN old_sentences ON key = sentence
        WHERE post IN (SELECT number FROM posts) AND old_places.claim IN (SELECT number FROM claims)
        ORDER BY old_sentences.rowid, post"""
    )
