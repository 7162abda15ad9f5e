"""Step 4, match: which published checks are about a rumour or, for `claimbert match`, a post."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from claimbert.analyst.digest.check_index import CheckIndex, Hit
from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.records import Match, Rumour, Side
from claimbert.analyst.digest.settings import Settings
from claimbert.models.comparer import CONFLICT, DIFFERENT, SAME
from claimbert.models.text import plain


class _Query(NamedTuple):
    wordings: tuple[str, ...]  # it is at odds with a check only if all these are
    denial: float


def hits_for(rumours: Sequence[Rumour], index: CheckIndex, margin: float = 0) -> list[list[Hit]]:
    """A rumour's cosine with a check is the mean of all its wordings' cosines."""
    texts = [rumour.headline.plain for rumour in rumours]
    means = np.array([rumour.mean for rumour in rumours])
    return index.search(texts, means, Settings.candidate_checks, index.least_about - margin)


def match_rumours(rumours: Sequence[Rumour], index: CheckIndex, models: Models) -> None:
    queries = list(map(_query_for, rumours))
    found = _matches(queries, hits_for(rumours, index), index, models)
    for rumour, matches in zip(rumours, found, strict=True):
        rumour.matches = matches


def match_posts(
    posts: Sequence[str], index: CheckIndex, models: Models, count: int
) -> list[list[Match]]:
    """The `count` nearest checks to each, however far. A post with no words has none."""
    texts = [plain(post) for post in posts]
    scores = models.read(texts)
    hits = index.search(texts, scores.vectors, count)
    hits = [some if text else [] for text, some in zip(texts, hits, strict=True)]
    denials = scores.denial.tolist()
    queries = [_Query((text,), denial) for text, denial in zip(texts, denials, strict=True)]
    return _matches(queries, hits, index, models)


def _query_for(rumour: Rumour) -> _Query:
    """The pair model can misread one wording, so the most posted has a say beside the headline."""
    passing_on = rumour.on_side(Side.PASSES_ON)
    headline, commonest = passing_on[0], max(passing_on, key=lambda each: len(each.places))
    return _Query((headline.plain, commonest.plain), headline.denial)


def _matches(
    queries: list[_Query], hits: list[list[Hit]], index: CheckIndex, models: Models
) -> list[list[Match]]:
    """A check that is worded as a denial is about the rumour, and no post contradicts it."""
    near = [
        (query, hit.number)
        for query, some in zip(queries, hits, strict=True)
        for hit in some
        if hit.score >= index.least_about
    ]
    claims = {number: plain(index.checks[number].text) for _, number in near}
    chances = models.read(list(claims.values())).denial.tolist() if claims else []
    denial_of = dict(zip(claims, chances, strict=True))
    pairs = sorted({(text, claims[number]) for query, number in near for text in query.wordings})
    conflicts = dict(zip(pairs, models.conflicts(pairs), strict=True))

    def as_match(query: _Query, hit: Hit) -> Match:
        match = functools.partial(Match, index.checks[hit.number], round(hit.score, 4))
        if hit.score < index.least_about:
            return match(DIFFERENT, is_denial=False)
        is_at_odds = all(conflicts[text, claims[hit.number]] for text in query.wordings)
        denial = denial_of[hit.number]
        doubts_it = is_at_odds and denial >= max(Settings.denial_if_conflicting, query.denial)
        if denial >= Settings.denial or doubts_it:
            return match(SAME, is_denial=True)
        is_opposite = is_at_odds or query.denial >= Settings.denial
        return match(CONFLICT if is_opposite else SAME, is_denial=False)

    return [
        [as_match(query, hit) for hit in some] for query, some in zip(queries, hits, strict=True)
    ]
