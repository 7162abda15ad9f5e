"""Step 3, group: passages and known rumours -> rumours.

The passages that make a claim are clustered, with each known rumour as one more weighted point.
Those that make none, such as "is it true about the mayor?", then join a group that is near enough.
They form no group of their own, so prayers and greetings never add up to a rumour.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.clustering import Floats, Indices, average_linkage, nearest_of
from claimbert.analyst.digest.records import (
    UNDECIDED,
    Decided,
    KnownRumour,
    Passage,
    Post,
    Rumour,
    vectors_of,
)
from claimbert.analyst.digest.settings import Settings

_NEW, _UNDECIDED = 0, 1  # kinds of point. Each of the user's decisions is a further kind.


def group(passages: Sequence[Passage], known: Sequence[KnownRumour] = ()) -> list[Rumour]:
    """The rumours that are new, or have changed."""
    weights = Counter(each.leader or each for each in passages)
    leaders = [each for each in weights if each.vector is not None]
    known = _within_reach(known, leaders)

    rumour_of = _clustered(known, leaders, weights)
    for each in known:
        rumour_of[each].known.append(each)
    for passage in passages:
        if rumour := rumour_of.get(passage.leader or passage):
            rumour.passages.append(passage)
    changed = list(filter(_has_changed, dict.fromkeys(rumour_of.values())))
    for rumour in changed:
        rumour.passages[:0] = [passage for each in rumour.known for passage in each.passages()]
    return _with_messages_whole(changed)


def _may_begin_a_rumour(passage: Passage) -> bool:
    return passage.is_claim or passage.places[0].post.is_typed


def _clustered(
    known: Sequence[KnownRumour], passages: list[Passage], weights: Counter[Passage]
) -> dict[Passage | KnownRumour, Rumour]:
    """A rumour, as yet empty, for each known one and each claim, and for the others near enough."""
    claims = list(filter(_may_begin_a_rumour, passages))
    points: list[Passage | KnownRumour] = [*known, *claims]
    if not points:
        return {}
    means = np.array([each.mean for each in known] + [each.vector for each in claims], np.float32)
    sizes = np.array(
        [each.weight for each in known] + [weights[each] for each in claims], np.float32
    )
    labels = average_linkage(
        means, sizes, Settings.same_rumour, *_what_may_join(known, len(claims))
    )
    may_deny = [each.denial >= Settings.denial_if_conflicting for each in claims]
    _part_weak_pairs(labels, means, sizes, np.array([False] * len(known) + may_deny))
    _, labels = np.unique(labels, return_inverse=True)  # now they count from 0
    rumours = [Rumour([]) for _ in range(labels.max() + 1)]
    rumour_of = {point: rumours[label] for point, label in zip(points, labels, strict=True)}

    group_means = np.zeros((len(rumours), means.shape[1]), np.float32)
    shares = sizes / np.bincount(labels, sizes).astype(np.float32)[labels]
    np.add.at(group_means, labels, means * shares[:, None])
    others = [each for each in passages if each not in rumour_of]
    nearest, closeness = nearest_of(vectors_of(others), group_means)
    for passage, label, cosine in zip(others, nearest, closeness, strict=True):
        if cosine >= Settings.same_rumour:
            rumour_of[passage] = rumours[label]
    return rumour_of


def _part_weak_pairs(
    labels: Indices, means: Floats, sizes: Floats, may_deny: NDArray[np.bool_]
) -> None:
    """The ship's age and its captain's are worded alike, and no third post shows them to be one.

    A denial need not be so near, since it seldom repeats the details of what it denies.
    """
    points = np.arange(len(labels))  # a group's label is its first point
    is_second = (labels != points) & (np.bincount(labels, sizes)[labels] == 2)
    for second in np.flatnonzero(is_second & ~may_deny & ~may_deny[labels]):
        if means[second] @ means[labels[second]] < Settings.same_pair:
            labels[second] = second


def _within_reach(known: Sequence[KnownRumour], passages: list[Passage]) -> list[KnownRumour]:
    """A group's mean cosine with a known rumour is never above that of its nearest member."""
    if not (known and passages):
        return [each for each in known if each.has_changed]
    _, closeness = nearest_of(
        np.array([each.mean for each in known], np.float32), vectors_of(passages)
    )
    is_near = closeness >= Settings.same_rumour
    return [each for each, near in zip(known, is_near, strict=True) if near or each.has_changed]


def _what_may_join(known: Sequence[KnownRumour], new: int) -> tuple[Indices, NDArray[np.bool_]]:
    """Rumours that the user marked, noted or titled differently stay apart.

    One that they dismissed or corrected takes only new posts. This gives each point a kind, and
    says which kinds may join. A group has its members' highest kind, so decisions come last.
    """
    kind_of: dict[Decided | int, int] = {UNDECIDED: _UNDECIDED}
    kinds, closed = [], []
    for rumour in known:
        is_closed = rumour.decided.mark == "dismiss" or rumour.decided.is_corrected
        decision = rumour.number if rumour.decided.is_corrected else rumour.decided
        kinds.append(kind_of.setdefault(decision, len(kind_of) + 1))
        if is_closed:
            closed.append(kinds[-1])
    may_join = np.eye(len(kind_of) + 1, dtype=bool)
    may_join[:, [_NEW, _UNDECIDED]] = may_join[[_NEW, _UNDECIDED], :] = True
    may_join[closed, _UNDECIDED] = may_join[_UNDECIDED, closed] = False
    return np.array(kinds + [_NEW] * new, np.intp), may_join


def _has_changed(rumour: Rumour) -> bool:
    return bool(rumour.passages) or len(rumour.known) > 1 or rumour.known[0].has_changed


def _with_messages_whole(rumours: list[Rumour]) -> list[Rumour]:
    """A long message that is forwarded is one rumour, though it was cut into several claims."""
    by_posts: dict[frozenset[Post] | Rumour, Rumour] = {}
    for rumour in rumours:
        posts = rumour.posts
        is_decided = any(each.decided != UNDECIDED for each in rumour.known)
        is_forwarded = len(posts) > 1 and not is_decided and all(map(_is_message, posts))
        first = by_posts.setdefault(frozenset(posts) if is_forwarded else rumour, rumour)
        if first is not rumour:
            first.passages += rumour.passages
            first.known += rumour.known
    return list(by_posts.values())


def _is_message(post: Post) -> bool:
    return not post.is_speech and len(post.text) <= Settings.longest_message
