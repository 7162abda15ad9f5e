"""Step 3, within each rumour: what heads it, passes it on, denies it, or differs from it."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from claimbert.analyst.digest.models import Models
from claimbert.analyst.digest.records import Passage, Rumour, Side, posts_of, vectors_of
from claimbert.analyst.digest.sentences import figures_in, is_one_whole_voice
from claimbert.analyst.digest.settings import Settings

_LEAD = 60  # characters before a passage, in which a mark of quoting may stand


def find_sides(rumour: Rumour) -> None:
    """Set its denials apart, and grade each passage as a headline. This runs no model."""
    passages = rumour.passages
    for passage in passages:
        if passage.side != Side.DIFFERS or passage.ruling is not None:
            passage.side = Side.DENIES if is_denial(passage) else Side.PASSES_ON
    if not any(_asserts(each) for each in passages):  # then a denial has to head it
        for passage in [each for each in passages if not each.ruling] or passages:
            passage.side = Side.PASSES_ON

    vectors = vectors_of(passages)
    weights = np.sqrt([len(each.places) for each in passages], dtype=np.float32)
    centre = weights @ vectors / weights.sum()
    for passage, cosine in zip(passages, (vectors @ centre).tolist(), strict=True):
        passage.typicality = _typicality(passage, cosine)
    _prefer_the_bare_wording(rumour.on_side(Side.PASSES_ON))


def is_denial(passage: Passage) -> bool:
    """The student is too often wrong about denials to be taken at its word."""
    if passage.ruling is not None:
        return passage.ruling
    return passage.is_read_closely and passage.denial >= Settings.denial and not _is_typed(passage)


def compare_versions(rumours: Iterable[Rumour], models: Models) -> None:
    """Set apart the wordings that can't be true if the headline is, such as another death toll.

    Reading a pair is slow. So wordings with the same figures are one version, and share a verdict.
    """
    asked: list[tuple[Passage, list[Passage]]] = []
    for rumour in rumours:
        for passage in rumour.on_side(Side.DIFFERS):
            passage.side = Side.PASSES_ON
        find_sides(rumour)
        headline, *others = rumour.on_side(Side.PASSES_ON)
        others = [each for each in others if each.ruling is None]
        asked += [(headline, version) for version in _worth_comparing(headline, others)]

    pairs = [(headline.plain, version[0].plain) for headline, version in asked]
    for (_, version), conflicts in zip(asked, models.conflicts(pairs), strict=True):
        doubts_it = version[0].denial >= Settings.denial_if_conflicting and len(version) == 1
        for passage in version if conflicts else ():
            passage.side = Side.DENIES if doubts_it else Side.DIFFERS


def versions_among(passages: Iterable[Passage]) -> list[list[Passage]]:
    """Wordings with the same figures go together, the most posted first. The others stand alone."""
    versions: dict[frozenset[str] | Passage, list[Passage]] = defaultdict(list)
    for passage in passages:
        versions[figures_in(passage.plain) or passage].append(passage)
    return sorted(versions.values(), key=lambda version: -len(posts_of(version)))


def _worth_comparing(headline: Passage, others: list[Passage]) -> list[list[Passage]]:
    """The commonest other figures, and then single wordings, which may have swapped a name."""
    ours = figures_in(headline.plain)
    with_other_figures = versions_among(each for each in others if figures_in(each.plain) - ours)
    rest = [each for each in others if each.is_claim and not figures_in(each.plain) - ours]
    rest.sort(key=lambda each: (-each.denial * each.is_read_closely, each.plain))
    singles = [[each] for each in rest[: Settings.wordings_compared]]
    return with_other_figures[: Settings.versions_compared] + singles


def _prefer_the_bare_wording(best_first: list[Passage]) -> None:
    """If the best is another wording with a word or two around it, as in "Wow, ...", that heads."""
    best = best_first[0]
    words = best.plain.casefold()
    within = [
        each
        for each in best_first
        if int(each.typicality) == int(best.typicality)  # they are alike in all that matters more
        and len(each.plain) >= Settings.least_of_a_headline * len(words)
        and each.plain.casefold().rstrip(".!") in words
    ]
    bare = min(within, key=lambda each: len(each.plain), default=best)
    bare.typicality, best.typicality = best.typicality, bare.typicality


def _asserts(passage: Passage) -> bool:
    return passage.side == Side.PASSES_ON and (passage.is_claim or _is_typed(passage))


def _is_typed(passage: Passage) -> bool:
    return any(place.post.is_typed for place in passage.places)


def _typicality(passage: Passage, cosine: float) -> float:
    """A headline lies near the centre, is a whole claim, and takes its side plainly.

    That makes a figure under 1. Each thing that matters more adds a higher power of two to it.
    """
    plainness = passage.denial if passage.side == Side.DENIES else 1 - passage.denial
    wholeness = passage.worthiness + passage.routine
    closeness = max(cosine, 0) * math.sqrt(wholeness * plainness)
    if all(place.post.is_repost or place.post.text.startswith("@") for place in passage.places):
        closeness *= Settings.second_hand
    post, start, end = passage.places[0]
    is_clean = is_one_whole_voice(post.text[max(start - _LEAD, 0) : end])
    rising = (is_clean, passage.is_read_closely, passage.is_claim, _is_typed(passage))
    return closeness + sum(2**power for power, holds in enumerate(rising) if holds)
