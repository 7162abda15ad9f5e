"""Deal a run's rows into folds, for cross-validation: at random, or by `--group-column`.

A stage that starts from a folder of folds keeps to them. So a row that one stage holds out is held
out by every stage of that fold's chain.
"""

import functools
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from claimbert.evaluation.runs import GROUP, Run, plan_of, runs_in
from claimbert.models.text import text_pair
from claimbert.output.files import write_text
from claimbert.output.tables import json_line
from claimbert.training.dataset import text_key
from data import Record
from data.cells import BLANKS
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.labels import classes_of
from data.names import standard_row
from data.records import value_at
from data.splits import assign_splits, split_groups, threads_of, tied_rows

Item = Record | ArgumentGraph

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fold:
    """The rows of one run, as numbers of items."""

    rows: list[int]  # in the data's order
    held_out: set[int]  # those of them that are its test split
    groups: list[str] = field(default_factory=list)  # the names of the groups that it holds out


@dataclass(frozen=True)
class Folds:
    items: Sequence[Item]
    records: Sequence[Record]  # the same; of a graph, only its text
    names: Sequence[str | None]  # each one's group
    folds: list[Fold]

    @functools.cached_property
    def topic_names_the_group(self) -> bool:
        """Whether each topic lies in a single group, so that to read it is to be told the group."""
        pairs = {(row.topic, name) for row, name in zip(self.records, self.names, strict=True)}
        groups_of_topic = Counter(topic for topic, name in pairs if topic and name)
        return set(groups_of_topic.values()) == {1}

    def check_labels(self, column: str, binary: bool) -> None:
        """Each labelled row needs a group, and each fold a model that has met its classes."""
        for record, group in zip(self.records, self.names, strict=True):
            if record.label and not group:
                raise InputError(f"{record.where}: the row has a label, but no {column!r}")
        classes = classes_of({(row.corpus, row.label) for row in self.records if row.label})
        folds_of_class = defaultdict(list)
        for fold in self.folds:
            rows = [self.records[row] for row in fold.held_out]
            found = {classes[row.corpus, row.label] for row in rows if row.label}
            if not found:
                remedy = "leave the group blank in rows that are not to be scored"
                raise InputError(f"the group {fold.groups[0]!r} has no labelled row; {remedy}")
            for name in found:
                folds_of_class[name].append(fold)
        for name, (fold, *others) in sorted(folds_of_class.items()):
            if not others and not binary:
                cause = f"the label {name!r} occurs only in {', '.join(fold.groups):.200}"
                raise InputError(f"{cause}, so the fold that holds that out can't learn it")

    def write(self, runs: Sequence[Run]) -> None:
        """A file for each fold, with the rows that it holds out marked as the test split."""
        rows = []
        for item, name in zip(self.items, self.names, strict=True):
            row = standard_row(item) if isinstance(item, Record) else item.to_json()
            rows.append(row | {GROUP: name} if name else row)
        for fold, run in zip(self.folds, runs, strict=False):  # the runs of the first seed
            splits = {row: "test" if row in fold.held_out else "train" for row in fold.rows}
            lines = (json_line(rows[row] | {"split": split}) for row, split in splits.items())
            _write_or_check(run.fold_file, "".join(f"{line}\n" for line in lines))


def without_copies_of_tests(items: Sequence[Item], stage: str) -> list[Item]:
    """The rows that are neither in the test split nor a copy of a row that is."""

    def key(item: Item) -> tuple[str, str | None]:
        beside = None
        if isinstance(item, Record) and stage == "pair":
            beside = text_pair(item)
        elif isinstance(item, Record) and stage == "stance":  # "Wrong!" is said of many posts
            beside = item.conversation_id or item.parent_id
        return text_key(Record(item.text)), beside

    tested = {key(item) for item in items if item.split == "test"}
    others = [item for item in items if item.split != "test"]
    kept = [item for item in others if key(item) not in tested]
    if copies := len(others) - len(kept):
        log.info("left out %d rows that have the text of a test row", copies)
    return kept


def deal(
    items: Sequence[Item], count: int | None, column: str | None, seed: int, init: str | None
) -> Folds:
    """`count` folds, or without it one for each group. `init` is a folder of folds to follow."""
    records = [item if isinstance(item, Record) else Record(item.text) for item in items]
    if not column:
        no_names = [None] * len(items)
        return Folds(items, records, no_names, _random_folds(records, count or 0, seed, init))
    names = _group_names(records, column)
    dealt = _groups_of(init, names) if init else _deal_groups(records, names, count, seed)
    return Folds(items, records, names, _group_folds(records, names, dealt))


# At random


def _random_folds(records: Sequence[Record], count: int, seed: int, init: str | None) -> list[Fold]:
    """Classes are in proportion. Duplicates, and each conversation, share a fold."""
    shares = {str(number): 1.0 for number in range(1, count + 1)}
    drawn = [int(name) for name in assign_splits(records, shares, seed, text_key)]
    if init:
        drawn = _as_dealt_before(records, drawn, init)
    if len(set(drawn)) < count:
        raise InputError(f"the data has too few different texts for {count} folds")
    rows = list(range(len(records)))
    return [Fold(rows, {row for row in rows if drawn[row] == n}) for n in range(1, count + 1)]


def _as_dealt_before(records: Sequence[Record], drawn: list[int], init: str) -> list[int]:
    """A text that `init` held out stays in that fold, along with the rows that it is tied to."""
    plan = plan_of(init) or {}
    fold_of_text = {}
    for number, run in enumerate(runs_in(init, plan)[: plan["folds"]], start=1):
        for row in run.fold_rows():
            if row["split"] == "test":
                fold_of_text[text_key(Record(str(row.get("text") or "")))] = number
    leaders = tied_rows(records, text_key)
    fold_of_leader: dict[int, int] = {}
    for leader, record in zip(leaders, records, strict=True):
        if (key := text_key(record)) and key in fold_of_text:
            fold_of_leader.setdefault(leader, fold_of_text[key])
    return [fold_of_leader.get(leader, own) for leader, own in zip(leaders, drawn, strict=True)]


# By group


def _group_names(records: Sequence[Record], column: str) -> list[str | None]:
    """Each row's group. A row with none is never held out."""
    names: list[str | None] = []
    for record in records:
        for role in ("text", "label"):
            if record.layout.chosen.get(role) == column:
                raise InputError(f"{record.source}: --group-column {column} is the {role} itself")
        value = value_at(record.fields, column)
        if isinstance(value, list | dict):
            raise InputError(
                f"{record.where}: {column!r} holds several values; a row has one group"
            )
        name = "" if value is None else str(value).strip()
        names.append(None if name.lower() in BLANKS else name)
    if records and not any(names):
        columns = ", ".join(map(repr, records[0].fields))
        cause = f"no row has a value under --group-column {column!r}; the columns are {columns}"
        raise InputError(f"{records[0].source}: {cause}")
    if count := names.count(None):
        log.info("%d rows have no %r, so every fold trains on them", count, column)
    return names


def _deal_groups(
    records: Sequence[Record], names: Sequence[str | None], count: int | None, seed: int
) -> list[list[str]]:
    """The groups of each fold: one each, or else dealt so as to even out sizes and classes."""
    groups = sorted({name for name in names if name})
    if len(groups) < (count or 2):
        needed = f"{count or 2} folds need at least as many groups"
        raise InputError(f"{needed}, and the data has {len(groups)}: {', '.join(groups):.200}")
    if count is None or count == len(groups):
        return [[name] for name in groups]
    grouped = [(name, record.label) for name, record in zip(names, records, strict=True) if name]
    first_rows: dict[str, int] = {}
    leaders = [first_rows.setdefault(name, row) for row, (name, _) in enumerate(grouped)]
    shares = {str(number): 1.0 for number in range(count)}
    drawn = split_groups(leaders, [label for _, label in grouped], shares, seed)
    return [[name for name in groups if drawn[first_rows[name]] == fold] for fold in shares]


def _groups_of(init: str, names: Sequence[str | None]) -> list[list[str]]:
    """The groups of each fold of `init`, which have to be this data's."""
    dealt = (plan_of(init) or {})["groups"]
    present = {name for name in names if name}
    remedy = "give both stages the same groups, and leave the group blank in any extra text"
    if unknown := present.difference(*dealt):
        raise InputError(f"no fold of {init} holds out the group {min(unknown)!r}; {remedy}")
    for groups in dealt:
        if present.isdisjoint(groups):
            raise InputError(f"{init} holds out {groups[0]!r}, which this data lacks; {remedy}")
    return dealt


def _group_folds(
    records: Sequence[Record], names: Sequence[str | None], dealt: list[list[str]]
) -> list[Fold]:
    """A row that shares a text or a conversation with a held-out one is not trained on either."""
    texts, threads = [text_key(record) for record in records], threads_of(records)
    folds = []
    for number, groups in enumerate(dealt, start=1):
        wanted = set(groups)
        held_out = {row for row, name in enumerate(names) if name in wanted}
        held_texts = {texts[row] for row in held_out} - {""}
        held_threads = {threads[row] for row in held_out}
        rows = [
            row
            for row in range(len(records))
            if row in held_out or not (texts[row] in held_texts or threads[row] in held_threads)
        ]
        if left_out := len(records) - len(rows):
            reason = "share a text or a conversation with the rows that it holds out"
            log.info("fold %d leaves out %d training rows that %s", number, left_out, reason)
        folds.append(Fold(rows, held_out, groups))
    return folds


def _write_or_check(path: Path, text: str) -> None:
    if not path.exists():
        write_text(path, text)
    elif path.read_bytes() != text.encode():
        cause = f"the data or the seed differs from what {path.name} was made with"
        remedy = "restore it, or start again with --overwrite"
        raise InputError(f"can't resume {path.parent}: {cause}; {remedy}")
