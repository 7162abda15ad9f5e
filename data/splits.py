"""Divide rows into splits by seed, so that nothing that belongs together is parted.

`assign_splits` wraps functions that work on plain sequences, which `claimbert clean` fills with
hashes so that a million rows fit in memory.
"""

import random
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Mapping, Sequence

from data.conversations import NO_PARENT, plain_id
from data.errors import InputError
from data.records import Record


def assign_splits(
    records: Sequence[Record], shares: Mapping[str, float], seed: int, key: Callable[[Record], str]
) -> list[str]:
    """A split's name for each record, in the proportions of `shares` within each label.

    Records with the same `key`, or in the same conversation, get the same split.
    """
    labels = [record.label for record in records]
    return split_groups(tied_rows(records, key), labels, shares, seed)


def tied_rows(records: Sequence[Record], key: Callable[[Record], str]) -> Sequence[int]:
    """For each record, the first that it is tied to, by `key` or by conversation."""
    return _tied_by([key(record) for record in records], records)


def threads_of(records: Sequence[Record]) -> Sequence[int]:
    """For each record, the first of its conversation."""
    return _tied_by([None] * len(records), records)


def _tied_by(texts: Sequence[Hashable], records: Sequence[Record]) -> Sequence[int]:
    ids = [plain_id(record.id) for record in records]
    known_ids = set(ids)
    return group_rows(texts, [thread_of(record, known_ids) for record in records], ids)


def thread_of(record: Record, known_ids: Container[str | None] = ()) -> str | None:
    """The id that ties a record to its conversation. Older formats give only the parent's.

    A parent such as 0 or -1 marks a first post, unless it is one of `known_ids`.
    """
    if record.conversation_id:
        return plain_id(record.conversation_id)
    parent = plain_id(record.parent_id)
    return None if (parent or "").lower() in NO_PARENT and parent not in known_ids else parent


def group_rows(
    texts: Sequence[Hashable], threads: Sequence[Hashable], ids: Sequence[Hashable]
) -> Sequence[int]:
    """For each row, the first row that it is tied to through any chain of texts and threads.

    A row is also tied to the thread that bears its id. An empty value ties nothing.
    """
    leaders = array("l", range(len(texts)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]  # shorten the chain for next time
            row = leaders[row]
        return row

    def tie(one: int, other: int) -> None:
        first, second = sorted((leader(one), leader(other)))
        leaders[second] = first

    def tie_equal(values: Sequence[Hashable]) -> dict[Hashable, int]:
        """Tie the rows that have the same value, and return the first row of each value."""
        first_rows: dict[Hashable, int] = {}
        for row, value in enumerate(values):
            if value and (first := first_rows.setdefault(value, row)) != row:
                tie(first, row)
        return first_rows

    tie_equal(texts)
    first_in_thread = tie_equal(threads)
    for row, own_id in enumerate(ids):
        if own_id in first_in_thread:
            tie(first_in_thread[own_id], row)
    return array("l", map(leader, range(len(texts))))


def split_groups(
    groups: Sequence[int], labels: Sequence[Hashable], shares: Mapping[str, float], seed: int
) -> list[str]:
    """A split's name for each row, where `groups` is from `group_rows`.

    Groups are dealt out in random order, each to the split that is furthest behind in its labels.
    """
    shares = {name: share for name, share in shares.items() if share > 0}
    if not shares:
        raise InputError("at least one split needs a share above zero")
    followers: dict[int, list[Hashable]] = defaultdict(list)
    for row, group in enumerate(groups):
        if row != group:
            followers[group].append(labels[row])

    def size(group: int) -> int:
        return 1 + len(followers.get(group, ()))

    order = [row for row, group in enumerate(groups) if row == group]
    random.Random(seed).shuffle(order)
    # A large group dealt late could not be made up for. The rest keep their random order, or the
    # small splits would get only short conversations.
    order.sort(key=lambda group: -size(group) if size(group) > len(groups) / 50 else 0)
    dealt: dict[str, Counter[Hashable]] = {name: Counter() for name in shares}
    splits = [""] * len(groups)
    for group in order:
        members = Counter([labels[group], *followers.get(group, ())])
        fullness = {
            name: sum(n * (dealt[name][label] + n / 2) for label, n in members.items()) / share
            for name, share in shares.items()
        }
        splits[group] = min(fullness, key=fullness.__getitem__)
        dealt[splits[group]].update(members)
    # A split that is still empty takes the smallest group of the split that has most groups.
    for name in sorted(shares, key=shares.__getitem__, reverse=True):
        held = Counter(splits[group] for group in order)
        if not held[name] and held and max(held.values()) > 1:
            richest = held.most_common(1)[0][0]
            splits[min((g for g in reversed(order) if splits[g] == richest), key=size)] = name
    return [splits[group] for group in groups]


def balanced_rows(labels: Sequence[Hashable], seed: int) -> list[int]:
    """The numbers of as many rows of each label as the rarest has. Unlabelled rows get no place."""
    rows: dict[Hashable, list[int]] = defaultdict(list)
    for row, label in enumerate(labels):
        if label is not None:
            rows[label].append(row)
    rarest = min(map(len, rows.values()), default=0)
    generator = random.Random(seed)
    return sorted(row for some in rows.values() for row in generator.sample(some, rarest))
