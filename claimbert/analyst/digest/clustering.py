"""Average-linkage clustering of unit vectors, without an n x n matrix.

Two groups are as alike as the mean cosine between their members, which is the dot product of their
mean vectors. So a group is only a mean and a weight. The plain algorithm merges the likest two
groups, again and again. But a merged group is never liker to a third than both its parts were.
So any two groups that are each other's nearest will be merged in the end, and every such pair can
be merged at once, round by round, with the same result.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]
_BLOCK = 1024  # rows of cosines that are held at a time
_SOUGHT_PER_MERGER = 32


def average_linkage(
    means: Floats,
    weights: Floats,
    threshold: float,
    kinds: Indices | None = None,
    may_join: NDArray[np.bool_] | None = None,
) -> Indices:
    """For each point, its group: the index of the group's first point.

    Groups are merged while their mean cosine is at least `threshold`. If each point has one of
    the `kinds`, then `may_join[a, b]` says which can merge. A group has its members' highest kind.
    """
    means, weights = means.copy(), weights.copy()
    kinds = np.zeros(len(means), np.intp) if kinds is None else kinds.copy()
    merged_into = np.arange(len(means))
    nearest = np.zeros(len(means), np.intp)
    closeness = np.full(len(means), np.inf, np.float32)  # to its nearest; at most that, if stale
    is_stale = np.ones(len(means), bool)  # its nearest has to be sought again
    active = np.arange(len(means))  # the groups that may yet merge
    sought_at_once = len(means)

    def seek_nearest(groups: Indices) -> None:
        def rule_out(cosines: Floats, rows: slice) -> None:
            cosines[np.arange(len(cosines)), np.searchsorted(active, groups[rows])] = -1  # itself
            if may_join is not None:
                allowed = may_join[kinds[groups[rows]]]
                for row in np.flatnonzero(~allowed.all(1)):
                    cosines[row, ~allowed[row, kinds[active]]] = -1

        columns, closeness[groups] = nearest_of(means[groups], means[active], rule_out)
        nearest[groups], is_stale[groups] = active[columns], False

    while len(active) > 1:
        # In a tight group, as of spam, most points have the same nearest, and each merger makes
        # them all stale. So when few merge, only those that may be the closest are sought again.
        stale = active[is_stale[active]]
        seek_nearest(stale[np.argsort(-closeness[stale], kind="stable")[:sought_at_once]])
        active = active[closeness[active] >= threshold]  # the others never will be near enough

        fresh = active[~is_stale[active]]
        is_mutual = (nearest[nearest[fresh]] == fresh) & ~is_stale[nearest[fresh]]
        firsts = fresh[is_mutual & (fresh < nearest[fresh])]
        seconds = nearest[firsts]
        if len(fresh) and not len(firsts):
            # The closest pair of all is mutual too, unless a tie or rounding hides that.
            best = active[closeness[active].argmax()]
            if not is_stale[best]:
                firsts, seconds = np.sort([best, nearest[best]])[:, None]
        sought_at_once = _SOUGHT_PER_MERGER * max(len(firsts), 1)

        totals = weights[firsts] + weights[seconds]
        means[firsts] += (means[seconds] - means[firsts]) * (weights[seconds] / totals)[:, None]
        weights[firsts] = totals
        kinds[firsts] = np.maximum(kinds[firsts], kinds[seconds])
        merged_into[seconds] = firsts

        has_merged = np.zeros(len(means), bool)
        has_merged[firsts] = has_merged[seconds] = True
        is_stale |= has_merged | has_merged[nearest]
        active = active[merged_into[active] == active]

    while (merged_into[merged_into] != merged_into).any():
        merged_into = merged_into[merged_into]
    return merged_into


def nearest_of(
    vectors: Floats, among: Floats, adjust: Callable[[Floats, slice], None] | None = None
) -> tuple[Indices, Floats]:
    """For each vector, the row of `among` that has the highest cosine with it, and that cosine."""
    nearest = np.zeros(len(vectors), np.intp)
    closeness = np.full(len(vectors), -1, np.float32)
    for start in range(0, len(vectors) if len(among) else 0, _BLOCK):
        rows = slice(start, start + _BLOCK)
        cosines = vectors[rows] @ among.T
        if adjust:
            adjust(cosines, rows)
        nearest[rows] = cosines.argmax(1)
        closeness[rows] = cosines[np.arange(len(cosines)), nearest[rows]]
    return nearest, closeness
