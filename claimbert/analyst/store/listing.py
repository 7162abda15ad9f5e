"""Write what a view of a database lists as the digest's JSON. No model runs here."""

import json
from datetime import date

from claimbert.analyst.digest import entries
from claimbert.analyst.store.database import Database, from_cell
from claimbert.analyst.store.marks import UNDOABLE, key_of
from claimbert.analyst.store.movement import end_of
from claimbert.analyst.store.rumours import StoredRumours, in_brief
from claimbert.analyst.store.views import Listed, Meaning, View, grown_since_dismissal, in_view
from data.records import Row


def listing(database: Database, view: View, meaning: Meaning = None) -> Row:
    with database.reading():
        stored = StoredRumours(database)
        summary = _summary(database)
        listed = in_view(database, view, meaning)
        grown = grown_since_dismissal(database)
        claims = [
            _entry(database, stored, each, view) | {"has_grown_sharply": each.number in grown}
            for each in listed
        ]
        if not summary["checked_against"]:
            for each in claims:
                del each["checked"]
        document = {"format_version": entries.FORMAT_VERSION, **summary, "claims": claims}
        document["dismissed_and_growing"] = len(grown)
        if not view.brief:
            document["circulating"] = _circulating(stored, _matched(database, view, listed))
    return document


def circulating_checks(database: Database) -> list[Row]:
    """Whatever the user has marked their rumours."""
    with database.reading():
        rumours = database.column("SELECT DISTINCT rumour FROM matches")
        return _circulating(StoredRumours(database), rumours)


def _circulating(stored: StoredRumours, numbers: list[int]) -> list[Row]:
    """Each has the `keys` of its rumours, the biggest first."""
    rumours = {number: stored.load(number) for number in numbers}
    keys: dict[tuple[str, str], list[str]] = {}
    for number in sorted(rumours, key=lambda number: -len(rumours[number].posts)):
        for match in rumours[number].matches:
            keys.setdefault((match.check.id, match.check.text), []).append(key_of(number))
    rows = entries.circulating(rumours.values())
    return [row | {"keys": keys[row["id"], row["text"]]} for row in rows]


def _matched(database: Database, view: View, listed: list[Listed]) -> list[int]:
    """The rumours with a check, less any that the view is meant to leave out."""
    query = "SELECT DISTINCT rumour FROM matches"
    is_narrowed = view.q or view.key or view.like or isinstance(view.day, date)
    if view.mark not in ("open", "any") or is_narrowed:
        return sorted({each.number for each in listed} & set(database.column(query)))
    if view.mark == "open":
        query += " EXCEPT SELECT number FROM claims WHERE mark = 'dismiss'"
    return database.column(query)


def _entry(database: Database, stored: StoredRumours, listed: Listed, view: View) -> Row:
    number, decided = listed.number, listed.decided
    query = "SELECT brief FROM summaries WHERE rumour = ?"
    if view.brief and (saved := database.cell(query, number)):
        written = json.loads(saved)
    else:
        written = entries.entry(stored.load(number), with_check=True)
        written = in_brief(written) if view.brief else written
    query = "SELECT total_when_marked FROM claims WHERE number = ? AND mark IS NOT NULL"
    return written | {
        "key": key_of(number),
        "mark": decided.mark,
        "note": decided.note,
        "title": decided.title,
        "total_when_marked": database.cell(query, number),
        "correction": _latest_correction(database, number) if decided.is_corrected else None,
        "is_followed": listed.is_followed,
        "is_settled": listed.is_settled,
        "status": "new" if listed.is_new else "growing" if listed.growth.is_growing else "seen",
        "growth": entries.growth(listed.growth),
        "by_meaning": listed.by_meaning,
        "moved": listed.moved,
    }


def _latest_correction(database: Database, rumour: int) -> Row | None:
    query = f"SELECT * FROM {UNDOABLE} WHERE ? IN (claim, other) ORDER BY number DESC LIMIT 1"
    for number, kind, claim, other in database.rows(query, rumour):
        return {"id": number, "kind": kind, "claim": key_of(claim), "other": key_of(other)}
    return None


def _summary(database: Database) -> Row:
    def names(kind: str) -> list[str]:
        query = "SELECT name FROM files JOIN additions ON number = addition WHERE kind = ?"
        return list(dict.fromkeys(map(from_cell, database.column(query, kind))))

    def counts(query: str) -> dict[str, int]:
        return dict(map(tuple, database.rows(query)))

    days = _posts_by_day(database)
    marked = "FROM claims WHERE (mark IS NOT NULL OR note != '' OR title != '')"
    marks = counts(f"SELECT mark, count(*) {marked} AND mark IS NOT NULL GROUP BY mark")
    typed_and_kept = f"is_typed AND number IN (SELECT number {marked} AND mark = 'keep')"
    if typed := database.cell(f"SELECT count(*) FROM rumours WHERE {typed_and_kept}"):
        marks["follow"] = marks.get("follow", 0) + typed
    is_found = f"is_listed OR number IN (SELECT number {marked})"
    last = database.cell("SELECT max(last_moment) FROM additions WHERE is_dated")
    return {
        "posts": sum(days.values()),
        "found": database.cell(f"SELECT count(*) FROM rumours WHERE {is_found}"),
        "files": names("posts"),
        "checked_against": ", ".join(names("checks")) or None,
        "days": days,
        "last_seen": last and last[: len("2026-03-25 22:00")],
        "marks": marks,
        "has_demo": bool(database.cell("SELECT count(*) FROM additions WHERE is_demo")),
    }


def _posts_by_day(database: Database) -> dict[str, int]:
    """Counting each day's stretch of the index is far quicker than grouping all the posts."""
    days, end = {}, ""
    while first := database.cell("SELECT min(moment) FROM posts WHERE moment > ? AND copies", end):
        day = first[: len("2026-03-25")]
        end = end_of(day)
        query = "SELECT count(*) FROM posts WHERE moment BETWEEN ? AND ? AND copies"
        days[day] = database.cell(query, first, end)
    return days
