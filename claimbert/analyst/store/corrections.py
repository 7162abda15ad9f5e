"""The user's last word on the grouping: merging, splitting, and saying what is a denial.

A rumour that was merged or split keeps just the posts that the user left in it, and any new ones
that join it, even when the models change (grouping.py, rebuilding.py).
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
from claimbert.analyst.store.marks import UNDOABLE, key_of, rumour_with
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
    places = {
        number: [place for passage in part.passages for place in passage.places]
        for number, part in parts.items()
    }
    merged = _united(editor, *parts.values())
    with database.writing():
        row = {"kind": "merge", "claim": claim, "other": other}
        correction = database.insert("corrections", row)
        query = """INSERT INTO before_merging
            SELECT ?, number, mark, note, title, total_when_marked FROM claims WHERE number = ?"""
        for number in parts:
            database.execute(query, (correction, number))
            rows = ((correction, number, *_where(place)) for place in places[number])
            database.executemany("INSERT INTO merged_places VALUES (?, ?, ?, ?)", rows)
        decided = _together(*_decided_on(database, claim, other))
        _save_united(database, stored, merged, [claim, other], decided)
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
    rows = database.rows(f"SELECT kind, claim, other FROM {UNDOABLE} WHERE number = ?", correction)
    if not rows:
        raise marks.NotFoundError(f"there is no correction {correction}")
    [(kind, claim, other)] = rows
    query = f"""SELECT count(*) FROM {UNDOABLE}
        WHERE number > ?1 AND (claim IN (?2, ?3) OR other IN (?2, ?3))"""
    if database.cell(query, correction, claim, other):
        raise InputError("one of these claims was merged or split later; undo that first")
    (_undo_merger if kind == "merge" else _undo_split)(editor, correction, claim, other)
    return key_of(claim)


def _undo_split(editor: Editor, correction: int, claim: int, other: int) -> None:
    """No earlier state is kept to go back to, so a second title joins the note."""
    database, stored = editor.database, StoredRumours(editor.database)
    merged = _united(editor, stored.load(claim), stored.load(other))
    with database.writing():
        ours, theirs = _decided_on(database, claim, other)
        decided = _together(ours, theirs)
        if theirs.title != decided.title:
            decided = decided._replace(note=marks.joined(decided.note, theirs.title))
        if decided.mark == "dismiss" and theirs.mark is None and (theirs.note or theirs.title):
            decided = decided._replace(mark=None)
        _forget(database, correction)
        _save_united(database, stored, merged, [claim, other], decided)


def _undo_merger(editor: Editor, correction: int, claim: int, other: int) -> None:
    """Each gets back its mark, note and title, except that `claim` keeps any set since."""
    database, stored = editor.database, StoredRumours(editor.database)
    rumour = stored.load(claim)
    leaving = _places_going_back(database, correction, rumour, claim, other)
    parts = _Parts(editor, rumour, leaving.__contains__)
    with database.writing():
        query = "SELECT * FROM before_merging WHERE correction = ?"
        rows = {row["claim"]: row for row in database.rows(query, correction)}
        before = {number: {name: row[name] for name in _CHOICES} for number, row in rows.items()}
        as_merged = _choices(_together(Decided(**before[claim]), Decided(**before[other])))
        now = _choices(marks.decisions_in(database)[claim])
        set_since = {name: now[name] for name in _CHOICES if now[name] != as_merged[name]}
        _forget(database, correction)
        marks.write(database, claim, **before[claim] | set_since)
        marks.write(database, other, **before[other])
        query = "UPDATE claims SET total_when_marked = ? WHERE number = ?"
        for number in [other] if "mark" in set_since else [claim, other]:
            database.execute(query, (rows[number]["total_when_marked"], number))
        parts.save(stored, claim, other)


def _places_going_back(
    database: Database, correction: int, merged: Rumour, claim: int, other: int
) -> set[Place]:
    """Those that came from `other`, and the wordings that came since and are nearer to it."""
    query = "SELECT post, start, claim FROM merged_places WHERE correction = ?"
    came_from = {(post, start): part for post, start, part in database.rows(query, correction)}

    def mean_of(part: int) -> NDArray[np.float32]:
        passages = [
            passage
            for passage in merged.passages
            if any(came_from.get(_where(place)) == part for place in passage.places)
        ]
        if not passages:
            raise InputError("the posts of one of the two claims have been removed since")
        return vectors_of(passages).mean(0)

    towards_other = mean_of(other) - mean_of(claim)
    leaving = set[Place]()
    for passage, vector in zip(merged.passages, vectors_of(merged.passages), strict=True):
        nearer = other if vector @ towards_other > 0 else claim
        owner = came_from.get(_where(passage.places[0]), nearer)
        leaving.update(p for p in passage.places if came_from.get(_where(p), owner) == other)
    return leaving


def _united(editor: Editor, one: Rumour, other: Rumour) -> Rumour:
    """A wording that both have, since a split cut it in two, is one passage again."""
    ours = {spelling_key(each.plain): each for each in one.passages}
    merged = Rumour(list(one.passages))
    for passage in other.passages:
        if same := ours.get(spelling_key(passage.plain)):
            same.places += passage.places
        else:
            merged.passages.append(passage)
    tie_to_originals(merged.posts)
    editor.make_ready([merged])
    return merged


def _decided_on(database: Database, *claims: int) -> list[Decided]:
    decisions = marks.decisions_in(database)
    return [decisions.get(claim, UNDECIDED) for claim in claims]


def _save_united(
    database: Database, stored: StoredRumours, merged: Rumour, claims: list[int], decided: Decided
) -> None:
    """The first of the `claims` takes in the second."""
    claim, other = claims
    stored.save(merged, claims, stored_checks(database))
    stored.delete_passages(other)  # those that `_united` made one with another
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
        first_anchors = """SELECT claim, post, start FROM claims JOIN anchors
            ON anchors.rowid = (SELECT min(rowid) FROM anchors WHERE claim = number)
            WHERE rumour = ?"""
        for alias, post, start in database.rows(first_anchors, claim):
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
