"""The one pipeline, for a small file, a million posts and a database.

    read    files -> posts                        reading.py, identity.py, reposts.py
    score   posts -> passages                     passages.py, scoring.py, shortlist.py
    group   passages, known rumours -> rumours    grouping.py, clustering.py, sides.py
    match   rumours, checks -> rumours            checks.py, check_index.py, matching.py
    rank    rumours -> entries                    ranking.py, growth.py, entries.py

A one-off digest has no known rumours. The store supplies them, and keeps the result.
"""

import functools
from collections.abc import Callable, Sequence

from claimbert.analyst.digest import entries, shortlist
from claimbert.analyst.digest.check_index import CheckIndex
from claimbert.analyst.digest.checks import without_repeats
from claimbert.analyst.digest.grouping import group
from claimbert.analyst.digest.growth import growth_of, periods_among
from claimbert.analyst.digest.identity import sort_out
from claimbert.analyst.digest.matching import hits_for, match_rumours
from claimbert.analyst.digest.passages import passages_in
from claimbert.analyst.digest.ranking import Sort, ranked
from claimbert.analyst.digest.reading import Export
from claimbert.analyst.digest.records import Check, CheckList, KnownRumour, Passage, Post, Rumour
from claimbert.analyst.digest.reposts import tie_to_originals
from claimbert.analyst.digest.scoring import Reader
from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.digest.sides import compare_versions, find_sides
from data.errors import InputError
from data.records import Row


def digest_of(
    exports: list[Export],
    check_lists: list[CheckList],
    reader: Reader,
    top: int,
    sort: Sort = "score",
) -> Row:
    """The digest's JSON, for some exports and some named lists of checks."""
    posts = sort_out(rows_of(exports)).new
    periods = periods_among(posts)
    if sort == "growth" and not periods:
        raise InputError("no post has a date, so none can be growing; see --date-column")
    order = functools.partial(ranked, sort=sort, periods=periods)
    checks = without_repeats(check for _, some in check_lists for check in some)
    passages = passages_in(reader.steps(posts, "splitting"))
    shortlist.score(passages, reader, top)
    rumours = rumours_among(passages, [], checks, reader, top, order)
    listed = order(rumours)
    claims = [
        entries.entry(rumour, bool(checks))
        | {"growth": periods and entries.growth(growth_of(rumour.posts, periods))}
        for rumour in listed[:top]
    ]
    return {
        "format_version": entries.FORMAT_VERSION,
        "posts": len(posts),
        "found": len(listed),
        "last_seen": periods and periods.latest.end,
        "claims": claims,
        "circulating": entries.circulating(rumours),
        "files": list(dict.fromkeys(export.name for export in exports)),
        "checked_against": ", ".join(dict.fromkeys(name for name, _ in check_lists)) or None,
    }


def rows_of(exports: list[Export]) -> list[list[Post]]:
    """Each file's posts, which now know its name."""
    for export in exports:
        for post in export.posts:
            post.source = export.name
    return [export.posts for export in exports]


def rumours_among(
    passages: Sequence[Passage],
    known: Sequence[KnownRumour],
    checks: Sequence[Check],
    reader: Reader,
    top: int,
    order: Callable[[list[Rumour]], list[Rumour]] = ranked,
) -> list[Rumour]:
    """The rumours that these scored passages begin or change, with the best `top` ready to show."""
    rumours = group(passages, known)
    for rumour in rumours:
        tie_to_originals(rumour.posts)
        find_sides(rumour)
    if checks:
        match(rumours, checks, reader)
    # Reading a rumour closely can lower its rank, and let another onto the page.
    while unsettled := [each for each in order(rumours)[:top] if not each.is_settled]:
        settle(unsettled, reader)
    return rumours


def match(rumours: Sequence[Rumour], checks: Sequence[Check], reader: Reader) -> None:
    """A rumour that was only skimmed is read closely before a check is said to be about it."""
    index = CheckIndex(checks, reader)
    skimmed = [each for each in rumours if not each.headline.is_read_closely]
    hits = hits_for(skimmed, index, margin=Settings.skimming_error)
    _read_more_of([rumour for rumour, some in zip(skimmed, hits, strict=True) if some], reader)
    match_rumours([each for each in rumours if each.headline.is_read_closely], index, reader.models)


def settle(rumours: Sequence[Rumour], reader: Reader) -> None:
    """The work that is done only for a rumour that will be shown."""
    _read_more_of(rumours, reader)
    compare_versions(reader.steps(rumours, "comparing"), reader.models)
    for rumour in rumours:
        rumour.is_settled = True


def _read_more_of(rumours: Sequence[Rumour], reader: Reader) -> None:
    reader.read_closely([each for rumour in rumours for each in shortlist.before_showing(rumour)])
    for rumour in rumours:
        find_sides(rumour)
