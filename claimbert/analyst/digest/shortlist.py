"""Step 2 in a large file: skim everything, and read little closely.

1. The student skims each passage. Near copies gather behind a leader, which stands in for them.
2. The leaders are grouped roughly, and the rumour model reads a few of each promising group.
3. Those show how the student errs on this subject, so the other leaders' vectors are corrected.
4. The rumour model reads the leaders that may or may not belong to the best rumours, and the rest
   are corrected once more.

A small file is read whole, as is any file with `--exhaustive`.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.clustering import nearest_of
from claimbert.analyst.digest.grouping import group
from claimbert.analyst.digest.ranking import ranked
from claimbert.analyst.digest.records import Passage, Rumour, vectors_of
from claimbert.analyst.digest.scoring import Reader, grades_in
from claimbert.analyst.digest.settings import Settings
from claimbert.models.text import chunks

_BLOCK = 2048  # passages that are skimmed together


def score(passages: Sequence[Passage], reader: Reader, top: int) -> None:
    """Score the passages, most closely those that bear on the best `top` rumours."""
    if len(passages) <= Settings.most_read_whole or not reader.models.can_skim:
        reader.read_closely(passages)
        return
    _skim(passages, reader)
    leaders = _gather_behind_leaders(passages, reader)
    skimmed = vectors_of(leaders)

    budget = Settings.first_reading + len(passages) // Settings.passages_per_extra_reading
    reader.read_closely(_promising(ranked(group(passages)), budget))
    _correct_unread(leaders, skimmed)

    likely_shown = ranked(group(passages))[: top + Settings.spare_entries]
    reader.read_closely(_doubtful(leaders, likely_shown))
    _correct_unread(leaders, skimmed)


def before_showing(rumour: Rumour) -> list[Passage]:
    """Its unread passages that are the likeliest to head it, or to deny it."""
    unread = [each for each in rumour.passages if not each.is_read_closely]
    typical = sorted(unread, key=lambda each: -each.typicality)
    denying = sorted(unread, key=lambda each: -each.denial * math.sqrt(len(each.places)))
    chosen = typical[: Settings.headlines_read]
    read = [each for each in rumour.passages if each.is_read_closely]
    chosen += itertools.islice(_with_new_words(denying, read + chosen), Settings.denials_read)
    return chosen


def _with_new_words(passages: list[Passage], read: list[Passage]) -> Iterator[Passage]:
    """So a campaign's many shuffles of a few words can't crowd out the copy that adds "never"."""
    seen = {word for each in read for word in each.plain.casefold().split()}
    for passage in passages:
        if new := set(passage.plain.casefold().split()) - seen:
            seen |= new
            yield passage


def give_own_vectors(passages: Sequence[Passage], reader: Reader) -> None:
    """To those that were only skimmed, and were too unpromising to keep one."""
    for block in chunks((each for each in passages if each.vector is None), _BLOCK):
        vectors = reader.models.skim([each.plain for each in block]).vectors.astype(np.float16)
        for passage, vector in zip(block, vectors, strict=True):
            passage.vector, passage.leader = vector, None


def _skim(passages: Sequence[Passage], reader: Reader) -> None:
    """Their vectors are not kept, since a million would fill a laptop's memory."""
    for block in chunks(reader.steps(passages, "skimming"), _BLOCK):
        scores = reader.models.skim([each.plain for each in block])
        chances = zip(*grades_in(scores), scores.denial.tolist(), strict=True)
        for passage, (worthiness, routine, denial) in zip(block, chances, strict=True):
            passage.worthiness, passage.routine, passage.denial = worthiness, routine, denial


def _gather_behind_leaders(passages: Sequence[Passage], reader: Reader) -> list[Passage]:
    """Best first, a passage becomes a leader, with a vector, unless it is a near copy of one.

    Once there are leaders enough, the rest follow one that is fairly near, or are left out.
    """

    def promise(passage: Passage) -> float:
        return passage.merit * len(passage.places) ** (Settings.spread_exponent * passage.is_claim)

    leaders: list[Passage] = []
    of_leaders = vectors_of([])
    best_first = sorted(passages, key=promise, reverse=True)
    for block in chunks(reader.steps(best_first, "gathering"), _BLOCK):
        vectors = reader.models.skim([each.plain for each in block]).vectors
        nearest, closeness = nearest_of(vectors, of_leaders)
        has_room = len(leaders) < Settings.most_leaders
        within_block = vectors @ vectors.T if has_room else None
        for at, passage in enumerate(block):
            if closeness[at] >= (Settings.near_copy if has_room else Settings.may_follow):
                passage.leader = leaders[nearest[at]]
            elif within_block is not None:
                passage.vector = vectors[at].astype(np.float16)
                # The rest of the block may be nearer to it than to any earlier leader.
                nearest[within_block[at] > closeness] = len(leaders)
                np.maximum(closeness, within_block[at], out=closeness)
                leaders.append(passage)
        if has_room:
            of_leaders = vectors_of(leaders)
    return leaders


def _promising(rough: list[Rumour], budget: int) -> list[Passage]:
    """Some leaders of each rough group in turn, evenly spaced from its best to its worst."""
    chosen: list[Passage] = []
    for rumour in rough:
        leaders = [each for each in rumour.passages if not each.leader]
        leaders.sort(key=lambda each: -each.merit)
        spacing = round(len(leaders) ** (1 - Settings.share_read_exponent))
        chosen += leaders[::spacing]
        if len(chosen) >= budget:
            break
    return chosen


def _correct_unread(leaders: list[Passage], skimmed: NDArray[np.float32]) -> None:
    """Estimate the vector that the rumour model would give, from its errors on like passages.

    This is kernel ridge regression, with the cube of the student's cosine as the kernel.
    """
    read = [at for at, each in enumerate(leaders) if each.is_read_closely][: Settings.most_fitted]
    unread = [at for at, each in enumerate(leaders) if not each.is_read_closely]
    if not read:
        return

    def kernel(rows: list[int]) -> NDArray[np.float32]:
        cosines = skimmed[rows] @ skimmed[read].T
        return cosines * cosines * cosines

    guesses = Settings.trust_in_student * skimmed
    errors = vectors_of(leaders[at] for at in read) - guesses[read]
    ridge = Settings.correction_ridge * np.eye(len(read), dtype=np.float32)
    weights = np.linalg.solve(kernel(read) + ridge, errors)
    for rows in chunks(unread, _BLOCK):
        estimates = guesses[rows] + kernel(rows) @ weights
        estimates /= np.linalg.norm(estimates, axis=1, keepdims=True) ** Settings.restored_length
        for at, estimate in zip(rows, estimates.astype(np.float16), strict=True):
            leaders[at].vector = estimate


def _doubtful(leaders: list[Passage], rumours: list[Rumour]) -> list[Passage]:
    """The unread leaders that lie nearest to the border of one of these rumours."""
    unread = [each for each in leaders if not each.is_read_closely]
    _, closeness = nearest_of(vectors_of(unread), np.array([each.mean for each in rumours]))
    from_border = np.abs(closeness - Settings.same_rumour)
    nearest = np.argsort(from_border, kind="stable")[: Settings.read_per_entry * len(rumours)]
    return [unread[at] for at in nearest if from_border[at] <= Settings.skimming_error]
