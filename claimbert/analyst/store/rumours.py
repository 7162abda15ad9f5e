"""Rumours, to and from the derived tables."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from claimbert.analyst.digest.entries import entry
from claimbert.analyst.digest.passages import spelling_key
from claimbert.analyst.digest.ranking import rank_of
from claimbert.analyst.digest.records import (
    UNDECIDED,
    Check,
    KnownRumour,
    Match,
    Passage,
    Place,
    Rumour,
    Side,
)
from claimbert.analyst.digest.reposts import tie_to_originals
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.store.database import Database, as_cell, from_cell
from claimbert.analyst.store.facts import StoredPosts, check_in
from claimbert.analyst.store.marks import decisions_in
from claimbert.models.text import plain
from claimbert.output.spellings import folded
from data.records import Row

DERIVED_TABLES = ("rumours", "summaries", "passages", "vectors", "places", "matches")
BRIEF = 20  # posts and wordings in a brief entry
_SEARCHED_CONTEXT = 200  # characters on each side of a passage


class StoredRumours:
    """Gives one object for each stored passage, and remembers what of it is saved."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.posts = StoredPosts(database)
        self._passages: dict[int, list[Passage]] = {}  # by their rumour
        self._numbers: dict[Passage, int] = {}
        self._saved_places: dict[Passage, int] = {}  # new ones are appended after so many

    # Loading

    def known(self, changed: set[int]) -> list[KnownRumour]:
        """Those that new posts may join: the `changed`, the marked, and the best of the others."""
        decisions = decisions_in(self._database)
        query = "SELECT number FROM rumours ORDER BY score DESC LIMIT ?"
        numbers = {*self._database.column(query, Settings.most_known), *decisions, *changed}
        known = []
        for number in sorted(numbers):
            query = "SELECT weight, mean FROM summaries WHERE rumour = ?"
            [(weight, mean)] = self._database.rows(query, number)
            load = functools.partial(self.passages_of, number)
            decided, vector = decisions.get(number, UNDECIDED), np.frombuffer(mean, "<f2")
            known.append(KnownRumour(number, vector, weight, load, decided, number in changed))
        return known

    def load(self, number: int) -> Rumour:
        rumour = Rumour(self.passages_of(number))
        tie_to_originals(rumour.posts)
        query = "SELECT is_settled FROM rumours WHERE number = ?"
        rumour.is_settled = bool(self._database.cell(query, number))
        query = """SELECT * FROM matches JOIN checks ON number = check_number
            WHERE rumour = ? ORDER BY score DESC"""
        rumour.matches = [
            Match(check_in(row), row["score"], row["relation"], bool(row["is_denial"]))
            for row in self._database.rows(query, number)
        ]
        return rumour

    def passages_of(self, rumour: int) -> list[Passage]:
        if rumour not in self._passages:
            self._passages[rumour] = self._load_passages(rumour)
        return self._passages[rumour]

    def extend_stored(self, passages: Iterable[Passage]) -> tuple[list[Passage], set[int]]:
        """A stored wording only gains places. Returns the others, and the rumours that grew."""
        new, grown = [], set()
        by_number: dict[int, Passage] = {}
        for passage in passages:
            query = "SELECT number, rumour FROM passages WHERE spelling = ? ORDER BY number"
            for number, rumour in self._database.rows(query, spelling_key(passage.plain)):
                if rumour not in grown:
                    by_number |= {self._numbers[each]: each for each in self.passages_of(rumour)}
                    grown.add(rumour)
                by_number[number].places += passage.places
                break
            else:
                new.append(passage)
        return new, grown

    def _load_passages(self, rumour: int) -> list[Passage]:
        passages = {}
        query = """SELECT * FROM passages JOIN vectors ON passage = number
            LEFT JOIN rulings USING (spelling) WHERE rumour = ?"""
        for row in self._database.execute(query, [rumour]):
            passages[row["number"]] = Passage(
                plain=from_cell(row["plain"]),
                places=[],
                vector=np.frombuffer(row["vector"], "<f2"),
                worthiness=row["worthiness"],
                routine=row["routine"],
                denial=row["denial"],
                is_read_closely=bool(row["is_read_closely"]),
                ruling=None if row["denies"] is None else bool(row["denies"]),
                side=Side(row["side"]),
                typicality=row["typicality"],
            )
        query = """SELECT posts.*, passage, start, end
            FROM passages JOIN places ON passage = passages.number JOIN posts ON posts.number = post
            WHERE rumour = ? ORDER BY passages.number, post, start"""
        for row in self._database.execute(query, [rumour]):
            place = Place(self.posts.in_row(row), row["start"], row["end"])
            passages[row["passage"]].places.append(place)
        for number, passage in passages.items():
            self._numbers[passage] = number
            self._saved_places[passage] = len(passage.places)
        return list(passages.values())

    # Saving, within the caller's transaction

    def save(self, rumour: Rumour, claims: Sequence[int], checks: Mapping[Check, int]) -> int:
        """Returns its number: the first of the `claims` that lead to it, or else a new one."""
        database = self._database
        query = "SELECT is_shown FROM rumours WHERE number = ?"
        was_shown = any(database.cell(query, claim) for claim in claims)
        number = claims[0] if claims else database.insert("claims", {"mark": None})
        for other in claims[1:]:
            self._lead_on(other, number)
        database.execute("UPDATE claims SET rumour = ?1 WHERE number = ?1", [number])
        self._anchor(number, rumour.headline.places[0])

        for passage in rumour.passages:
            self._save_passage(passage, number)
        self._passages[number] = rumour.passages
        rank, posts = rank_of(rumour), rumour.posts
        row = {
            "number": number,
            "score": rank.score,
            "is_listed": rank.is_listed or was_shown,
            "is_shown": was_shown or (rank.is_listed and rumour.headline.is_read_closely),
            "is_settled": rumour.is_settled,
            "is_typed": any(post.is_typed for post in posts),
            "total": rank.spread.posts,
            "first_post": min(post.number or 0 for post in posts),
            "first_moment": min(str(post.moment) for post in posts),
        }
        database.insert("rumours", row)
        query = """UPDATE claims SET total_when_marked = min(coalesce(total_when_marked, ?1), ?1)
            WHERE number = ?2 AND mark IS NOT NULL"""
        database.execute(query, (rank.spread.posts, number))
        summary = {
            "rumour": number,
            "weight": len(rumour.passages),
            "mean": rumour.mean.astype("<f2").tobytes(),
            "brief": json.dumps(in_brief(entry(rumour, True))) if len(posts) > BRIEF else None,
        }
        database.insert("summaries", summary)

        database.execute("DELETE FROM matches WHERE rumour = ?", [number])
        for match in rumour.matches:
            row = {"rumour": number, "check_number": checks[match.check], "score": match.score}
            database.insert(
                "matches", row | {"relation": match.relation, "is_denial": match.is_denial}
            )
        return number

    def save_with_fewer_places(self, passage: Passage) -> None:
        """Nothing of the places that it has lost stays in its text."""
        number = self._numbers[passage]
        passage.plain = plain(passage.places[0].text)
        query = "UPDATE passages SET plain = ?, words = ? WHERE number = ?"
        self._database.execute(query, (as_cell(passage.plain), _words(passage), number))
        self._database.execute("DELETE FROM places WHERE passage = ?", [number])
        self._saved_places[passage] = 0
        self._save_places(passage)

    def delete(self, rumour: int) -> None:
        """Its passages and keys stay, for the caller to move or delete."""
        self._database.execute("DELETE FROM rumours WHERE number = ?", [rumour])
        self._database.execute("DELETE FROM summaries WHERE rumour = ?", [rumour])
        self._database.execute("DELETE FROM matches WHERE rumour = ?", [rumour])

    def delete_passages(self, rumour: int) -> None:
        its_own = "(SELECT number FROM passages WHERE rumour = ?)"
        for table in ("places", "vectors"):
            self._database.execute(f"DELETE FROM {table} WHERE passage IN {its_own}", [rumour])
        self._database.execute("DELETE FROM passages WHERE rumour = ?", [rumour])

    def _lead_on(self, merged: int, into: int) -> None:
        """The keys of a rumour that has merged lead to the other, and have no mark of their own."""
        self.delete(merged)
        query = """UPDATE claims SET total_when_marked = (
                SELECT sum(total_when_marked) FROM claims
                WHERE number IN (?1, ?2) AND mark IS NOT NULL
            ) WHERE number = ?1"""
        self._database.execute(query, (into, merged))
        query = """UPDATE claims SET rumour = ?1, mark = NULL, note = '', title = ''
            WHERE rumour = ?2 OR number = ?2"""
        self._database.execute(query, (into, merged))

    def _anchor(self, rumour: int, place: Place) -> None:
        """Anchor each of its keys that has no anchor: a new one, or one whose post was removed."""
        self._database.execute(
            """INSERT INTO anchors SELECT number, ?, ?, ? FROM claims
            WHERE rumour = ? AND NOT EXISTS (SELECT * FROM anchors WHERE claim = number)""",
            (place.post.number, place.start, place.end, rumour),
        )

    def _save_passage(self, passage: Passage, rumour: int) -> None:
        database = self._database
        changing = {
            "rumour": rumour,
            "worthiness": passage.worthiness,
            "routine": passage.routine,
            "denial": passage.denial,
            "is_read_closely": passage.is_read_closely,
            "side": passage.side.value,
            "typicality": passage.typicality,
        }
        if number := self._numbers.get(passage):
            assignments = ", ".join(f"{name} = :{name}" for name in changing)
            query = f"UPDATE passages SET {assignments} WHERE number = :number"
            database.execute(query, changing | {"number": number})
        else:
            fixed = {
                "spelling": spelling_key(passage.plain),
                "plain": passage.plain,
                "words": _words(passage),
            }
            number = self._numbers[passage] = database.insert("passages", fixed | changing)
        is_new = passage not in self._saved_places
        if is_new or passage.is_read_closely:  # a skimmed one's vector changes only by being read
            vector = np.asarray((passage.leader or passage).vector, "<f2").tobytes()
            database.execute("REPLACE INTO vectors VALUES (?, ?)", (number, vector))
        self._save_places(passage)

    def _save_places(self, passage: Passage) -> None:
        for post, start, end in passage.places[self._saved_places.get(passage, 0) :]:
            row = (post.number, start, self._numbers[passage], end)
            self._database.execute("REPLACE INTO places VALUES (?, ?, ?, ?)", row)
        self._saved_places[passage] = len(passage.places)


def rumours_with(database: Database, posts: Iterable[int | None]) -> set[int]:
    """The numbers of those that hold any of the posts with these numbers."""
    query = "SELECT rumour FROM places JOIN passages ON number = passage WHERE post = ?"
    return {rumour for post in posts for rumour in database.column(query, post)}


def claims_continued(rumour: Rumour) -> list[int]:
    """The numbers of the known rumours in it: one that the user decided on, then the oldest."""
    known = sorted(rumour.known, key=lambda each: (each.decided == UNDECIDED, each.number))
    return [each.number for each in known]


def in_brief(whole: Row) -> Row:
    """An entry, or a claim under one, with only its first posts and wordings."""
    lists = ("posts", "wordings", "ids")
    brief = whole | {name: whole[name][:BRIEF] for name in lists}
    if any(len(whole[name]) > BRIEF for name in lists):
        brief["is_cut"] = True
    if "related" in whole:
        brief["related"] = list(map(in_brief, whole["related"]))
    return brief


def _words(passage: Passage) -> str:
    post, start, end = passage.places[0]
    context = post.text[max(start - _SEARCHED_CONTEXT, 0) : end + _SEARCHED_CONTEXT]
    words = context if passage.plain in context else f"{passage.plain} {context}"
    return folded(words).encode(errors="replace").decode()
