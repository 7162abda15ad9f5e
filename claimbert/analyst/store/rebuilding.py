"""Derive a database's rumours anew from its facts, as when its models have changed.

Every key is anchored to some words of a post, and afterwards leads to the rumour that holds them.
A rumour that the user marked, titled or corrected keeps all its passages. It may gain more, unless
it was dismissed or corrected.
"""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from claimbert.analyst.digest import pipeline, shortlist
from claimbert.analyst.digest.passages import (
    is_long_enough,
    passages_at,
    places_in,
    sentences_in,
    spelling_key,
)
from claimbert.analyst.digest.ranking import rank_of
from claimbert.analyst.digest.records import (
    Check,
    Decided,
    KnownRumour,
    Passage,
    Place,
    Post,
    Rumour,
    vectors_of,
)
from claimbert.analyst.digest.scoring import Reader
from claimbert.analyst.digest.sides import find_sides
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.facts import stored_checks
from claimbert.analyst.store.marks import decisions_in
from claimbert.analyst.store.rumours import DERIVED_TABLES, StoredRumours

log = logging.getLogger(__name__)


def rebuild(database: Database, reader: Reader, top: int) -> None:
    """Until its one transaction ends, the database stays as it was."""
    if count := database.cell("SELECT count(*) FROM posts"):
        log.info(
            "scoring the %s posts of %s again; keys, marks, notes and corrections are kept",
            f"{count:,}",
            database.path,
        )
    checks, choice = stored_checks(database), reader.models.choice
    while True:
        stored = StoredRumours(database)
        with database.reading():
            decisions = decisions_in(database)
            posts = stored.posts.all()
            anchors = _anchors(database, decisions, {post.number or 0: post for post in posts})
            rulings = dict(map(tuple, database.rows("SELECT spelling, denies FROM rulings")))
        passages, anchored = _passages(posts, anchors, decisions, reader)
        for passage in passages if rulings else ():
            if (key := spelling_key(passage.plain)) in rulings:
                passage.ruling = bool(rulings[key])
        rumours = _rumours(passages, anchored, decisions, list(checks), reader, top)

        rumour_of = {passage: rumour for rumour in rumours for passage in rumour.passages}
        keys: dict[Rumour, list[int]] = defaultdict(list)
        for claim in sorted(anchored, key=lambda claim: (claim not in decisions, claim)):
            keys[rumour_of[anchored[claim][0]]].append(claim)
        with database.writing():
            if decisions_in(database) != decisions:
                continue  # the user has just marked one
            shown = database.rows("SELECT number FROM rumours WHERE is_shown")
            for table in (*DERIVED_TABLES, "models"):
                database.execute(f"DELETE FROM {table}")
            database.execute("UPDATE claims SET rumour = NULL")
            for rumour in reader.steps(rumours, "saving"):
                stored.save(rumour, keys[rumour], checks)
            query = """UPDATE rumours SET is_listed = 1, is_shown = 1
                WHERE number = (SELECT rumour FROM claims WHERE number = ?)"""
            database.executemany(query, map(tuple, shown))
            database.insert("models", vars(choice) | {"fingerprint": choice.fingerprint()})
            return


def _anchors(
    database: Database, decisions: Mapping[int, Decided], posts: Mapping[int, Post]
) -> dict[int, list[Place]]:
    """For each key, its first anchor. For a marked one, all the places of its rumour."""
    anchors: dict[int, list[Place]] = defaultdict(list)
    for claim, post, start, end in database.execute("SELECT * FROM anchors ORDER BY rowid"):
        if claim in decisions or not anchors[claim]:
            anchors[claim].append(Place(posts[post], start, end))
    query = "SELECT post, start, end FROM passages JOIN places ON passage = number WHERE rumour = ?"
    for claim in decisions:
        if rows := database.rows(query, claim):
            anchors[claim] = [Place(posts[post], start, end) for post, start, end in rows]
    return anchors


def _passages(
    posts: list[Post],
    anchors: Mapping[int, list[Place]],
    decisions: Mapping[int, Decided],
    reader: Reader,
) -> tuple[list[Passage], dict[int, list[Passage]]]:
    """All the passages, and those that each key is anchored in."""
    pinned: dict[Post, list[Place]] = defaultdict(list)
    for claim in decisions:
        for place in anchors[claim]:
            pinned[place.post].append(place)
    places = {
        post: list(_cut_around(post, pinned[post])) for post in reader.steps(posts, "splitting")
    }
    for anchor in itertools.chain.from_iterable(anchors.values()):
        if not any(_overlap(anchor, place) for place in places[anchor.post]):
            places[anchor.post].append(anchor)  # today's rules would have left its words out
    holders = {
        claim: [_holder_of(anchor, places[anchor.post]) for anchor in its_anchors]
        for claim, its_anchors in anchors.items()
    }

    # The same words are two passages if the user parted their posts.
    owners = {place: claim for claim in decisions for place in holders[claim]}
    by_owner: dict[int | None, list[Place]] = defaultdict(list)
    for place in itertools.chain.from_iterable(places.values()):
        by_owner[owners.get(place)].append(place)
    passages = [passage for owned in by_owner.values() for passage in passages_at(owned)]

    passage_at = {place: passage for passage in passages for place in passage.places}
    anchored = {
        claim: list(dict.fromkeys(passage_at[place] for place in its_holders))
        for claim, its_holders in holders.items()
    }
    with_key = {passage for some in anchored.values() for passage in some}
    return [each for each in passages if each in with_key or is_long_enough(each)], anchored


def _holder_of(anchor: Place, places: list[Place]) -> Place:
    """Among a post's places, the one that now has the anchor's words."""
    return anchor if anchor in places else next(each for each in places if _overlap(anchor, each))


def _cut_around(post: Post, pinned: list[Place]) -> Iterator[Place]:
    """What the user marked stays a passage, even if it is one sentence of a short post."""
    usual = places_in(post)
    yield from pinned
    for place in usual if set(pinned) <= set(usual) else sentences_in(post):
        if not any(_overlap(place, other) for other in pinned):
            yield place


def _overlap(one: Place, other: Place) -> bool:
    return one.start < other.end and other.start < one.end


def _rumours(
    passages: list[Passage],
    anchored: Mapping[int, list[Passage]],
    decisions: Mapping[int, Decided],
    checks: list[Check],
    reader: Reader,
    top: int,
) -> list[Rumour]:
    """Best first. Each anchored passage is in one."""
    known, taken = [], set[Passage]()
    for claim, decided in decisions.items():
        if own := [each for each in anchored[claim] if each not in taken]:
            taken.update(own)
            reader.read_closely(own)
            mean = vectors_of(own).mean(0).astype(np.float16)
            if decided.mark == "dismiss" or decided.is_corrected:
                mean[:] = 0  # nothing is near that, so it neither hides nor takes back a post
            known.append(KnownRumour(claim, mean, len(own), own.copy, decided, has_changed=True))
    free = [each for each in passages if each not in taken]
    shortlist.score(free, reader, top)
    rumours = pipeline.rumours_among(free, known, checks, reader, top)

    grouped = {passage for rumour in rumours for passage in rumour.passages}
    strays = list(dict.fromkeys(some[0] for some in anchored.values() if some[0] not in grouped))
    shortlist.give_own_vectors(strays, reader)
    for stray in strays:
        rumours.append(Rumour([stray]))
        find_sides(rumours[-1])
    return sorted(rumours, key=lambda rumour: -rank_of(rumour).score)
