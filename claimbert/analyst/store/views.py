"""Which of a database's rumours a view lists, and in what order."""

import contextlib
import functools
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.growth import Growth
from claimbert.analyst.digest.ranking import Sort
from claimbert.analyst.digest.records import UNDECIDED, Decided
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.store import search
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.marks import NotFoundError, decisions_in, rumour_with
from claimbert.analyst.store.movement import Movement
from claimbert.analyst.store.taste import taste_factors
from data.errors import InputError

Meaning = NDArray[np.float32] | None  # the vector of a view's search, if it is to find by meaning


@dataclass(frozen=True)
class View:
    top: int = 20
    day: date | Literal["latest", "all"] = "latest"
    mark: Literal["open", "keep", "follow", "dismiss", "any"] = "open"
    q: str = ""
    taste: bool = True
    brief: bool = False  # only each claim's first posts and wordings, and no `circulating`
    key: str | None = None  # or several, with commas between them
    sort: Sort = "score"
    like: str | None = None  # the key of a claim: the others, from the nearest in meaning

    def __post_init__(self) -> None:
        if not 0 < self.top <= 10**7 or len(self.q) > 200:
            raise InputError("top is from 1 to 10,000,000, and a search has up to 200 characters")


@dataclass
class Listed:
    """A rumour's place in a view."""

    number: int
    score: float
    total: int
    is_settled: bool
    decided: Decided
    is_followed: bool  # as a claim that the user typed still is, when it is kept
    is_new: bool
    movement: Movement
    by_meaning: bool = False  # a search found it, though it lacks the words
    moved: int = 0  # places up, by the user's taste

    @functools.cached_property
    def growth(self) -> Growth:
        return self.movement.growth_of(self.number)

    @property
    def leads(self) -> bool:
        return self.is_new or self.growth.is_growing or (self.is_followed and self.growth.now > 0)


def in_view(database: Database, view: View, meaning: Meaning = None) -> list[Listed]:
    decisions = decisions_in(database)
    day = view.day if isinstance(view.day, date) else None
    is_search = view.key is not None or view.like is not None or bool(view.q.strip())
    movement = Movement(database, day, of_few=is_search and view.sort != "growth")

    def listed_of(rows: list[sqlite3.Row], is_sought: bool) -> list[Listed]:
        found = []
        for row in rows:
            each = _listed(row, decisions.get(row["number"], UNDECIDED), movement)
            is_posted = not day or each.number in movement.now
            if is_posted and _has_mark(each, view, is_listed=is_sought or row["is_listed"]):
                found.append(each)
        return found

    if not is_search:
        listed = listed_of(_candidates(database, view, decisions, movement), is_sought=False)
        return _in_order(database, view, listed)[: view.top]

    by_words, by_meaning = _sought(database, view, decisions, meaning)
    found = listed_of(_rows(database, list(by_words)), is_sought=True)
    if view.key is not None:
        return found[: view.top]
    found.sort(key=lambda each: (-by_words[each.number], -each.score))
    near = listed_of(_rows(database, by_meaning), is_sought=True)[: Settings.most_by_meaning]
    for each in near:
        each.by_meaning = True
    return _by_sort(view, found + near)[: view.top]


def grown_since_dismissal(database: Database) -> set[int]:
    query = """SELECT number FROM claims JOIN rumours USING (number) WHERE mark = 'dismiss'
        AND total >= max(total_when_marked * ?, total_when_marked + ?)"""
    return set(database.column(query, Settings.grown_sharply, Settings.least_sharp_gain))


def _candidates(
    database: Database, view: View, decisions: Mapping[int, Decided], movement: Movement
) -> list[sqlite3.Row]:
    """All that could get into the view: the best, and any that are marked or are moving."""
    numbers = set(decisions)
    if view.mark in ("open", "any"):
        column = "total" if view.sort == "spread" else "score"
        where = "" if view.mark == "any" else "WHERE is_listed"
        query = f"SELECT number FROM rumours {where} ORDER BY {column} DESC, score DESC LIMIT ?"
        numbers.update(database.column(query, view.top + Settings.tasted + len(decisions)))
        query = "SELECT number FROM rumours WHERE first_post > ?"
        numbers.update(database.column(query, movement.last_old_post), movement.now)
    return _rows(database, sorted(numbers))


def _rows(database: Database, numbers: list[int]) -> list[sqlite3.Row]:
    query = "SELECT * FROM rumours WHERE number = ?"
    return [row for number in numbers for row in database.execute(query, [number])]


def _listed(row: sqlite3.Row, decided: Decided, movement: Movement) -> Listed:
    return Listed(
        number=row["number"],
        score=row["score"],
        total=row["total"],
        is_settled=bool(row["is_settled"]),
        decided=decided,
        is_followed=decided.mark == "follow" or (decided.mark == "keep" and bool(row["is_typed"])),
        is_new=movement.is_new(row["first_post"], row["first_moment"]),
        movement=movement,
    )


def _has_mark(rumour: Listed, view: View, is_listed: bool) -> bool:
    match view.mark:
        case "any":
            return True
        case "open":
            return rumour.decided.mark != "dismiss" and (is_listed or rumour.decided != UNDECIDED)
        case "follow":
            return rumour.is_followed
        case _:
            return rumour.decided.mark == view.mark


def _sought(
    database: Database, view: View, decisions: Mapping[int, Decided], meaning: Meaning
) -> tuple[dict[int, int], list[int]]:
    """The rumours found by their key or words, with their hits, and others found by meaning."""
    found = search.by_words(database, view.q, decisions) if view.q.strip() else None
    if view.key is not None:
        named = []
        for key in view.key.split(","):
            with contextlib.suppress(NotFoundError):
                named.append(rumour_with(database, key))
        return {each: 1 for each in named if found is None or each in found}, []

    near, itself, least = [], None, Settings.near_search
    if view.like is not None:
        itself = rumour_with(database, view.like)
        if found is None:
            meaning, least = search.meaning_of(database, itself), Settings.near_for_merging
    if meaning is not None:
        near = search.by_meaning(database, meaning, least)[: 10 * Settings.most_by_meaning]
    hits = dict(sorted((found or {}).items()))
    others = [number for number in near if number not in hits and number != itself]
    return {number: count for number, count in hits.items() if number != itself}, others


def _in_order(database: Database, view: View, listed: list[Listed]) -> list[Listed]:
    """Except over all days, the new and the growing lead, with followed ones that are posted."""
    listed.sort(key=lambda each: -each.score)
    if view.mark == "dismiss":
        grown = grown_since_dismissal(database)
        return sorted(_by_sort(view, listed), key=lambda each: each.number not in grown)
    if view.sort != "score":
        return _by_sort(view, listed)

    def follows(rumour: Listed) -> bool:
        return view.day == "all" or not rumour.leads

    listed.sort(key=follows)
    tasted = listed[: Settings.tasted] if view.taste else []
    factors = taste_factors(database, [each.number for each in tasted])
    places = sorted(
        range(len(tasted)), key=lambda at: (follows(tasted[at]), -tasted[at].score * factors[at])
    )
    for new, old in enumerate(places):
        listed[new], tasted[old].moved = tasted[old], old - new
    return listed


def _by_sort(view: View, listed: list[Listed]) -> list[Listed]:
    if view.sort == "spread":
        return sorted(listed, key=lambda each: -each.total)
    if view.sort == "growth":
        return sorted(listed, key=lambda each: -each.growth.gain)
    return listed
