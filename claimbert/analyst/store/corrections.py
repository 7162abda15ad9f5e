"""The user's last word on the grouping: merging, splitting, and saying what is a denial.

A rumour that was merged or split keeps just the posts that the user left in it, and any new ones
that join it, even when the models change (grouping.py, rebuilding.py).
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from claimbert.analyst.digest.entries import wording_of
from claimbert.analyst.digest.passages import spelling_key
from claimbert.analyst.digest.records import (
    UNDECIDED,
    Decided,
    Passage,
    Place,
    Rumour,
    Side,
    vectors_of,
)
from claimbert.analyst.digest.reposts import tie_to_originals
from claimbert.analyst.store import marks
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.editing import Editor
from claimbert.analyst.store.facts import stored_checks
from claimbert.analyst.store.marks import key_of, rumour_with
from claimbert.analyst.store.rumours import StoredRumours
from data.errors import InputError

_CHOICES = ("mark", "note", "title")


@dataclass(frozen=True)
class Selection:
    """Some of a rumour's posts: by their `id`, by their `number`, or all those of a wording."""

    ids: Sequence[str] = ()
    numbers: Sequence[int] = ()
    wordings: Sequence[str] = ()

    def places_in(self, rumour: Rumour) -> set[Place]:
        ids, numbers, wordings = set(self.ids), set(self.numbers), set(self.wordings)
        found = set[Place]()
        for passage in rumour.passages:
            is_whole = bool(wordings) and wording_of(passage) in wordings
            for place in passage.places:
                if is_whole or place.post.id in ids or place.post.number in numbers:
                    found.add(place)
        missing = (ids - {p.post.id for p in found}) | (numbers - {p.post.number for p in found})
        if missing or not found:
            which = f"the post {min(map(str, missing))!a}" if missing else "any such post"
            raise InputError(f"this claim doesn't hold {which}")
        return found


def merge(editor: Editor, key: str, into: str) -> str:
    """Both keys then lead to the one claim, whose key is returned."""
    database, stored = editor.database, StoredRumours(editor.database)
    claim, other = rumour_with(database, into), rumour_with(database, key)
    if claim == other:
        raise InputError("these two are one claim already")
    parts = {number: stored.load(number) for number in (claim, other)}
    merged = _united(editor, *parts.values())
    with database.writing():
        row = {"kind": "merge", "claim": claim, "other": other}
        correction = database.insert("corrections", row)
        decisions = marks.decisions_in(database)
        for number, part in parts.items():
            of_part = {"correction": correction, "claim": number}
            database.insert("before_merging", of_part | _choices(decisions.get(number, UNDECIDED)))
            for post, start, _ in (place for each in part.passages for place in each.places):
                database.insert("merged_places", of_part | {"post": post.number, "start": start})
        _save_united(database, stored, merged, claim, other)
    return key_of(claim)


def split(editor: Editor, key: str, selection: Selection) -> str:
    """Take some posts out, into a claim of their own, whose key is returned."""
    database, stored = editor.database, StoredRumours(editor.database)
    claim = rumour_with(database, key)
    rumour = stored.load(claim)
    places = selection.places_in(rumour)
    if len(places) == sum(len(each.places) for each in rumour.passages):
        raise InputError("that is all that this claim holds; dismiss it, or merge it into another")
    parts = _Parts(editor, rumour, places.__contains__)
    with database.writing():
        other = database.insert("claims", {"mark": None})
        database.insert("corrections", {"kind": "split", "claim": claim, "other": other})
        parts.save(stored, claim, other)
    return key_of(other)


def rule(editor: Editor, key: str, selection: Selection, denies: bool | None) -> str:
    """Say whether these posts' wordings are denials. None leaves that to the model again."""
    database, stored = editor.database, StoredRumours(editor.database)
    claim = rumour_with(database, key)
    rumour = stored.load(claim)
    places = selection.places_in(rumour)
    passages = [each for each in rumour.passages if places.intersection(each.places)]
    for passage in passages:
        passage.ruling, passage.side = denies, Side.PASSES_ON
    if all(each.ruling for each in rumour.passages):
        raise InputError("nothing would be left for it to deny; merge it into the claim it denies")
    editor.make_ready([rumour])
    with database.writing():
        for spelling in (spelling_key(each.plain) for each in passages):
            database.execute("DELETE FROM rulings WHERE spelling = ?", [spelling])
            if denies is not None:
                database.insert("rulings", {"spelling": spelling, "denies": denies})
        editor.save_again({claim: rumour}, stored)
    return key_of(claim)


def undo(editor: Editor, correction: int) -> str:
    """Undo a merger or a split. Returns the key of the claim that it was made on."""
    database = editor.database
    rows = database.rows("SELECT kind, claim, other FROM corrections WHERE number = ?", correction)
    if not rows:
        raise marks.NotFoundError(f"there is no correction {correction}")
    [(kind, claim, other)] = rows
    query = """SELECT count(*) FROM corrections
        WHERE number > ?1 AND (claim IN (?2, ?3) OR other IN (?2, ?3))"""
    if database.cell(query, correction, claim, other):
        raise InputError("one of these claims was merged or split later; undo that first")
    (_undo_merger if kind == "merge" else _undo_split)(editor, correction, claim, other)
    return key_of(claim)


def _undo_split(editor: Editor, correction: int, claim: int, other: int) -> None:
    database, stored = editor.database, StoredRumours(editor.database)
    merged = _united(editor, stored.load(claim), stored.load(other))
    with database.writing():
        _forget(database, correction)
        _save_united(database, stored, merged, claim, other)


def _undo_merger(editor: Editor, correction: int, claim: int, other: int) -> None:
    """Each wording goes back to its claim. One that came since goes to the nearer."""
    database, stored = editor.database, StoredRumours(editor.database)
    rumour = stored.load(claim)
    query = "SELECT post, start, claim FROM merged_places WHERE correction = ?"
    came_from = {(post, start): part for post, start, part in database.rows(query, correction)}
    owners = {each: came_from.get(_where(each.places[0])) for each in rumour.passages}
    if not {claim, other} <= set(owners.values()):
        raise InputError("the posts of one of the two claims have been removed since")
    ours, theirs = (
        vectors_of(each for each, owner in owners.items() if owner == part).mean(0)
        for part in (claim, other)
    )
    leaving = set[Place]()
    for (passage, owner), vector in zip(owners.items(), vectors_of(owners), strict=True):
        owner = owner or (other if vector @ theirs > vector @ ours else claim)
        leaving.update(p for p in passage.places if came_from.get(_where(p), owner) == other)
    parts = _Parts(editor, rumour, leaving.__contains__)

    with database.writing():
        query = "SELECT claim, mark, note, title FROM before_merging WHERE correction = ?"
        before = {number: Decided(*rest) for number, *rest in database.rows(query, correction)}
        as_merged = _choices(_together(before[claim], before[other]))
        now = _choices(marks.decisions_in(database)[claim])
        changed_since = {name: now[name] for name in _CHOICES if now[name] != as_merged[name]}
        _forget(database, correction)
        parts.save(stored, claim, other)
        marks.write(database, claim, **_choices(before[claim]) | changed_since)
        marks.write(database, other, **_choices(before[other]))


def _united(editor: Editor, one: Rumour, other: Rumour) -> Rumour:
    merged = Rumour(one.passages + other.passages)
    tie_to_originals(merged.posts)
    editor.make_ready([merged])
    return merged


def _save_united(
    database: Database, stored: StoredRumours, merged: Rumour, claim: int, other: int
) -> None:
    decisions = marks.decisions_in(database)
    decided = _together(decisions.get(claim, UNDECIDED), decisions.get(other, UNDECIDED))
    stored.save(merged, [claim, other], stored_checks(database))
    marks.write(database, claim, **_choices(decided))


def _together(ours: Decided, theirs: Decided) -> Decided:
    """Nothing that was kept or followed is hidden by a merger, and no note is lost."""
    mark = next((each for each in ("keep", "follow") if each in (ours.mark, theirs.mark)), None)
    note = marks.joined(ours.note, theirs.note)
    return Decided(mark or ours.mark, note, ours.title or theirs.title)


class _Parts:
    """A rumour cut in two, both ready to show. A wording is cut too if only some copies leave."""

    def __init__(self, editor: Editor, rumour: Rumour, leaves: Callable[[Place], bool]) -> None:
        self._editor = editor
        self._staying, self._leaving = Rumour([]), Rumour([])
        self._cut: list[Passage] = []
        for passage in rumour.passages:
            places = list(filter(leaves, passage.places))
            if len(places) == len(passage.places):
                self._leaving.passages.append(passage)
                continue
            self._staying.passages.append(passage)
            if places:
                self._leaving.passages.append(dataclasses.replace(passage, places=places))
                passage.places = [place for place in passage.places if not leaves(place)]
                self._cut.append(passage)
        editor.make_ready([self._staying, self._leaving])

    def save(self, stored: StoredRumours, claim: int, other: int) -> None:
        """Any other key that led to the whole then leads to the part that has its words."""
        database = self._editor.database
        for passage in self._cut:
            stored.save_with_fewer_places(passage)
        database.execute("DELETE FROM anchors WHERE claim IN (?, ?)", (claim, other))
        self._editor.save_again({other: self._leaving, claim: self._staying}, stored)
        database.execute("UPDATE rumours SET is_listed = 1, is_shown = 1 WHERE number = ?", [other])
        leaving = {_where(place) for each in self._leaving.passages for place in each.places}
        query = """SELECT claim, post, start, min(anchors.rowid)
            FROM anchors JOIN claims ON number = claim WHERE rumour = ? GROUP BY claim"""
        for alias, post, start, _ in database.rows(query, claim):
            if (post, start) in leaving:
                database.execute("UPDATE claims SET rumour = ? WHERE number = ?", (other, alias))


def _where(place: Place) -> tuple[int | None, int]:
    return place.post.number, place.start


def _choices(decided: Decided) -> dict[str, str | None]:
    return {name: getattr(decided, name) for name in _CHOICES}


def _forget(database: Database, correction: int) -> None:
    database.execute("DELETE FROM corrections WHERE number = ?", [correction])
    for table in ("before_merging", "merged_places"):
        database.execute(f"DELETE FROM {table} WHERE correction = ?", [correction])
