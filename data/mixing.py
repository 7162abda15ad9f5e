"""Several corpora as one training set: one scale for their labels, clean splits, fair shares."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

from data.errors import InputError
from data.records import Record
from data.splits import assign_splits

GRADES = ["no_claim", "unimportant", "check_worthy"]
Grades = frozenset[int]  # those of `GRADES` that a label allows

_ALLOWED = {
    **dict.fromkeys(("no_claim", "not_factual", "none"), (0,)),
    **dict.fromkeys(("claim", "for", "against"), (1, 2)),  # a two-class label knows no more
    "unimportant": (1,),
    "check_worthy": (2,),
}
_MOST_REPEATS = 3  # of a small corpus's rows in one epoch

log = logging.getLogger(__name__)


def scale_of(corpus: str | None, classes: Collection[str]) -> dict[str, Grades] | None:
    """The grades that each of a corpus's classes allows, or None if they aren't about claims."""
    if corpus in ("checkthat-1c", "checkthat-1d"):
        raise InputError(f"the labels of {corpus} are not about claims; train on it by itself")
    allowed: dict[str, tuple[int, ...]] = dict(_ALLOWED)
    if corpus == "checkthat-1a":  # all its rows are claims
        allowed = {"no_claim": (1,), "claim": (2,)}
    elif "check_worthy" in classes and "unimportant" not in classes:
        allowed["claim"] = (1,)
    return (
        {name: frozenset(allowed[name]) for name in classes} if {*classes} <= {*allowed} else None
    )


def split_corpora(
    corpora: Mapping[str, list[Record]],
    tests: Iterable[Record],
    shares: Mapping[str, float] | None,
    seed: int,
    key: Callable[[Record], str],
) -> tuple[dict[str, list[Record]], dict[str, list[Record]]]:
    """Each corpus's training rows, and its validation rows, drawn in `shares` if it has none.

    A text that any corpus holds out is held out of them all.
    """
    train, val, test_keys = {}, {}, set(map(key, tests))
    for name, records in corpora.items():
        train[name] = [record for record in records if record.split in ("train", None)]
        val[name] = [record for record in records if record.split == "val"]
        if shares and not val[name]:
            drawn = list(
                zip(train[name], assign_splits(train[name], shares, seed, key), strict=True)
            )
            train[name], val[name] = ([r for r, s in drawn if s == split] for split in shares)
        val[name] = [record for record in val[name] if key(record) not in test_keys]
    held_out = test_keys | {key(record) for records in val.values() for record in records}
    for name, records in train.items():
        train[name] = [record for record in records if key(record) not in held_out]
        if left_out := len(records) - len(train[name]):
            log.info("%s: left out %d training rows whose text is held out", name, left_out)
    return train, val


def rows_per_epoch(sizes: Counter[str]) -> dict[str, int]:
    """Shares go by the root of each corpus's size, so that a large one doesn't drown a small."""
    unit = sizes.total() / sum(map(math.sqrt, sizes.values()))
    return {name: min(_MOST_REPEATS * n, round(unit * math.sqrt(n))) for name, n in sizes.items()}
