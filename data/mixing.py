"""Several corpora as one training set: one scale for their labels, and fair shares.

Corpora know different things: one says claim or not, another how check-worthy. So a label allows a
set of grades, and a model learns only that one of them is right.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from data.errors import InputError
from data.labels import TWO_CLASSES, classes_of, labelled
from data.records import Record

GRADES = ["no_claim", "unimportant", "check_worthy"]
FIVE_GRADES = ["no_claim", "unimportant", "routine", "check_worthy", "fragment"]  # docs/labels.md
OWN = "own"  # all the files that are no known corpus count as one

_LESSER = ("unimportant", "routine", "fragment")
_ALLOWED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("no_claim", "not_factual", "none"), ("no_claim",)),
    **dict.fromkeys(("claim", "for", "against"), (*_LESSER, "check_worthy")),
    **{grade: (grade,) for grade in ("routine", "check_worthy", "fragment")},
    "unimportant": _LESSER,
    "trivial": ("unimportant",),
}
_THREE_CLASSES = ({"not_factual", "unimportant", "check_worthy"}, {"none", "for", "against"})
_MOST_REPEATS = 3  # of a small corpus's rows in one epoch

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scale:
    labels: list[str]  # the model's classes
    # For each corpus, the grades that each label allows. None: a label is one of the classes.
    grades: dict[str, dict[str, tuple[str, ...]]] | None = None

    @property
    def is_graded(self) -> bool:
        return bool(self.grades) and "check_worthy" in self.labels

    def source(self, row: Record) -> str:
        return (row.corpus or OWN) if self.grades else ""

    def classes(self, source: str, label: str) -> Sequence[str]:
        if not self.grades:
            return [label]
        grades = self.grades[source][label]
        if self.is_graded:  # of three grades, the middle one is whatever isn't check-worthy
            return [*dict.fromkeys(g if g in self.labels else "unimportant" for g in grades)]
        return ["no_claim" if "no_claim" in grades else "claim"]


def labelled_on_one_scale(
    records: list[Record], grades: list[str] | None, binary: bool, may_grade: bool
) -> tuple[list[Record], Scale]:
    """The labelled rows, and their classes. `grades` are those of the model that goes on."""
    if not (may_grade and _needs_grades(records, bool(grades), binary)):
        rows, labels = labelled(records, binary=binary)
        return rows, Scale(labels)
    corpora: dict[str, list[Record]] = defaultdict(list)
    for record in (record for record in records if record.split != "test"):
        corpora[record.corpus or OWN].append(record)
    kept: list[Record] = []
    allowed = {}
    for name, rows in corpora.items():
        rows, classes = labelled(rows)
        if not (own := _grades_of(name, classes)):
            raise InputError(f"{rows[0].source}: the labels {classes} are not grades of claim")
        kept, allowed[name] = kept + rows, own
    known = {each for own in allowed.values() for each in own.values()}
    if not grades and known & {("routine",), ("fragment",)}:
        grades = FIVE_GRADES
    elif not grades and known & {_LESSER, ("unimportant",), ("check_worthy",)}:
        grades = GRADES
    scale = Scale(list(grades if grades and not binary else TWO_CLASSES), allowed)
    for name, own in allowed.items():
        read_as = (f"{label} as {' or '.join(scale.classes(name, label))}" for label in own)
        log.info("%s: reading %s", name, "; ".join(read_as))
    return kept + [record for record in records if record.split == "test"], scale


def _needs_grades(records: list[Record], has_grades: bool, binary: bool) -> bool:
    """Labels of the user's own, or that every corpus shares, stay as they are."""
    trained_on = (r for r in records if r.label is not None and r.split in ("train", None))
    classes = defaultdict(set)
    for (corpus, _), name in classes_of({(r.corpus, r.label or "") for r in trained_on}).items():
        classes[corpus].add(name)
    if not classes or (len(classes) == 1 and not has_grades):
        return False
    if not all(_grades_of(corpus, names) for corpus, names in classes.items()):
        log.warning("some labels are not grades of claim, so each is a class of its own")
        return False
    one_scheme = any(set().union(*classes.values()) <= scheme for scheme in _THREE_CLASSES)
    return has_grades or binary or not one_scheme


def _grades_of(corpus: str | None, classes: Collection[str]) -> dict[str, tuple[str, ...]] | None:
    """The grades that each of a corpus's classes allows, or None if they aren't about claims."""
    if corpus in ("checkthat-1c", "checkthat-1d"):
        raise InputError(f"the labels of {corpus} are not about claims; train on it by itself")
    allowed = dict(_ALLOWED)
    if corpus == "checkthat-1a":  # all its rows are claims
        allowed = {"no_claim": _LESSER, "claim": ("check_worthy",)}
    elif corpus == "checkthat-spanish":
        allowed = {"no_claim": ("no_claim", *_LESSER), "claim": ("check_worthy",)}
    elif "check_worthy" in classes and not {"unimportant", "trivial"} & {*classes}:
        allowed["claim"] = _LESSER
    if "routine" in classes:
        allowed["unimportant"] = ("unimportant",)
    return {name: allowed[name] for name in classes} if {*classes} <= {*allowed} else None


def rows_per_epoch(sizes: Counter[str]) -> dict[str, int]:
    """Shares go by the root of each corpus's size, so that a large one doesn't drown a small."""
    unit = sizes.total() / sum(map(math.sqrt, sizes.values()))
    return {name: min(_MOST_REPEATS * n, round(unit * math.sqrt(n))) for name, n in sizes.items()}
