"""Read a database as a digest: rumours, marks and a view -> entries. No model runs here."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal, NamedTuple

from claimbert.digest.entries import FORMAT_VERSION, circulating, entry
from claimbert.digest.settings import Settings
from claimbert.store.database import Database, from_cell
from claimbert.store.marks import UNMARKED, Marked, key_of, marks_in, rumour_with
from claimbert.store.rumours import StoredRumours, in_brief
from claimbert.store.taste import taste_factors
from data.errors import InputError
from data.records import Row


@dataclass(frozen=True)
class View:
    top: int = 20
    day: date | Literal["latest", "all"] = "latest"
    mark: Literal["open", "keep", "follow", "dismiss", "any"] = "open"
    q: str = ""
    taste: bool = True
    brief: bool = False  # only each claim's first posts and wordings, and no `circulating`
    key: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.top <= 10**7 or len(self.q) > 200:
            raise InputError("top is from 1 to 10,000,000, and a search has up to 200 characters")


@dataclass
class Listed:
    """A rumour's place in a view."""

    number: int
    score: float
    is_settled: bool
    marked: Marked
    is_followed: bool  # as a claim that the user typed still is, when it is kept
    status: Literal["new", "growing", "seen"] = "seen"
    leads: bool = False
    moved: int = 0  # places up, by the user's taste


class Period(NamedTuple):
    """It runs from `start` to `end`, and the one before it from `previous` to `start`."""

    previous: str
    start: str
    end: str


def listing(database: Database, view: View) -> Row:
    """The digest's JSON."""
    with database.reading():
        stored = StoredRumours(database)
        summary = _summary(database)
        listed = in_view(database, view)
        entries = [_entry(database, stored, each, view) for each in listed]
        if not summary["checked_against"]:
            for each in entries:
                del each["checked"]
        document = {"format_version": FORMAT_VERSION, **summary, "claims": entries}
        if not view.brief:
            matched = _matched(database, view, listed)
            document["circulating"] = circulating(map(stored.load, matched))
    return document


def unsettled(database: Database, view: View) -> list[int]:
    """The rumours in a view that are yet to be read closely."""
    with database.reading():
        return [each.number for each in in_view(database, view) if not each.is_settled]


def in_view(database: Database, view: View) -> list[Listed]:
    """Except over all days, new and growing rumours lead, with followed ones that are posted."""
    marks, period = marks_in(database), _period(database, view)
    now = _posts_between(database, period.start, period.end)
    before = _posts_between(database, period.previous, period.start)
    sought = _sought(database, view, marks)
    listed: list[Listed] = []
    others = 0  # that don't lead. Past enough to fill the view, only a recent one can get in.
    for row in database.execute("SELECT * FROM rumours ORDER BY score DESC, number"):
        number = row[0]
        is_recent = number in now
        if not is_recent and (isinstance(view.day, date) or others >= view.top + Settings.tasted):
            continue
        if sought is not None and number not in sought:
            continue
        marked = marks.get(number, UNMARKED)
        is_followed = marked.mark == "follow" or (marked.mark == "keep" and bool(row["is_typed"]))
        each = Listed(number, row["score"], row["is_settled"], marked, is_followed)
        if not _has_mark(each, view, is_listed=row["is_listed"] or sought is not None):
            continue
        if is_recent and row["first_moment"] > period.start:
            each.status = "new"
        elif now[number] > before[number]:
            each.status = "growing"
        each.leads = view.day != "all" and is_recent and (each.status != "seen" or is_followed)
        others += not each.leads
        listed.append(each)

    listed.sort(key=lambda each: not each.leads)
    if view.taste:
        listed[: Settings.tasted] = _by_taste(database, listed[: Settings.tasted])
    return listed[: view.top]


def _matched(database: Database, view: View, listed: list[Listed]) -> list[int]:
    """The rumours with a check, less any that the view is meant to leave out."""
    query = "SELECT DISTINCT rumour FROM matches"
    if view.mark not in ("open", "any") or view.q or view.key or isinstance(view.day, date):
        return sorted({each.number for each in listed} & set(database.column(query)))
    if view.mark == "open":
        query += " EXCEPT SELECT number FROM claims WHERE mark = 'dismiss'"
    return database.column(query)


def _has_mark(rumour: Listed, view: View, is_listed: bool) -> bool:
    match view.mark:
        case "any":
            return True
        case "open":
            return rumour.marked.mark != "dismiss" and (is_listed or rumour.marked != UNMARKED)
        case "follow":
            return rumour.is_followed
        case _:
            return rumour.marked.mark == view.mark


def _period(database: Database, view: View) -> Period:
    """Exports that end on the same day make one period. Undated ones each make their own."""
    if isinstance(view.day, date):
        # Moments are compared as text, so "2026-03-01 24" comes after every moment of that day.
        return Period(*(f"{view.day - timedelta(days)} 24" for days in (2, 1, 0)))
    query = "SELECT last_moment, is_dated FROM additions WHERE last_moment IS NOT NULL ORDER BY 1"
    additions = database.rows(query)
    days = {moment[:10] for moment, is_dated in additions if is_dated}
    ends = {moment[:10] if moment[:10] in days else moment: moment for moment, _ in additions}
    previous, start, _ = ["", "", "", *sorted(ends.values())][-3:]
    return Period(previous, start, end="9999")


def _posts_between(database: Database, start: str, end: str) -> Counter[int]:
    """By rumour. One that has only a typed claim there is in it too, with 0."""
    query = """SELECT rumour, sum(copies) FROM (
        SELECT DISTINCT rumour, post, copies
        FROM posts CROSS JOIN places ON post = posts.number
        CROSS JOIN passages ON passages.number = passage
        WHERE moment > ? AND moment <= ?
    ) GROUP BY rumour"""
    return Counter(dict(map(tuple, database.rows(query, start, end))))


def _sought(database: Database, view: View, marks: dict[int, Marked]) -> set[int | None] | None:
    """The rumours that the view's key or search asks for, or None if it has neither."""
    found: set[int | None] | None = None
    if terms := view.q.casefold().split():
        has_all = " AND ".join(["instr(words, ?)"] * len(terms))
        found = set(database.column(f"SELECT rumour FROM passages WHERE {has_all}", *terms))
        found |= {n for n, (_, note) in marks.items() if all(t in note.casefold() for t in terms)}
    if view.key is not None:
        rumour = rumour_with(database, view.key)
        found = {rumour} if found is None or rumour in found else set()
    return found


def _by_taste(database: Database, listed: list[Listed]) -> list[Listed]:
    factors = taste_factors(database, [each.number for each in listed])
    places = sorted(
        range(len(listed)), key=lambda at: (not listed[at].leads, -listed[at].score * factors[at])
    )
    for new, old in enumerate(places):
        listed[old].moved = old - new
    return [listed[old] for old in places]


def _entry(database: Database, stored: StoredRumours, listed: Listed, view: View) -> Row:
    is_brief = view.brief and not view.key
    query = "SELECT brief FROM summaries WHERE rumour = ?"
    if is_brief and (saved := database.cell(query, listed.number)):
        written = json.loads(saved)
    else:
        written = entry(stored.load(listed.number), with_check=True)
        written = in_brief(written) if is_brief else written
    return written | {
        "key": key_of(listed.number),
        "mark": listed.marked.mark,
        "note": listed.marked.note,
        "is_followed": listed.is_followed,
        "is_settled": bool(listed.is_settled),
        "status": listed.status,
        "moved": listed.moved,
    }


def _summary(database: Database) -> Row:
    def names(kind: str) -> list[str]:
        query = "SELECT name FROM files JOIN additions ON number = addition WHERE kind = ?"
        return list(dict.fromkeys(map(from_cell, database.column(query, kind))))

    def counts(query: str) -> dict[str, int]:
        return dict(map(tuple, database.rows(query)))

    days = counts("SELECT substr(moment, 1, 10), count(*) FROM posts WHERE copies GROUP BY 1")
    marks = counts("SELECT mark, count(*) FROM claims WHERE mark IS NOT NULL GROUP BY mark")
    marked = "SELECT number FROM claims WHERE mark IS NOT NULL OR note != ''"
    kept = "SELECT number FROM claims WHERE mark = 'keep'"
    if typed := database.cell(
        f"SELECT count(*) FROM rumours WHERE is_typed AND number IN ({kept})"
    ):
        marks["follow"] = marks.get("follow", 0) + typed
    return {
        "posts": sum(days.values()),
        "found": database.cell(
            f"SELECT count(*) FROM rumours WHERE is_listed OR number IN ({marked})"
        ),
        "files": names("posts"),
        "checked_against": ", ".join(names("checks")) or None,
        "days": days,
        "marks": marks,
        "has_demo": bool(database.cell("SELECT count(*) FROM additions WHERE is_demo")),
    }
