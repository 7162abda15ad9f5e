"""Decide which column holds the text, the label, the id and the rest, from their usual names."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from data import corpora
from data.errors import InputError
from data.names import RANKS, bare, split_named
from data.records import Columns, Layout, Row

_NOT_A_NUMBER = re.compile(r"[^\d\s.,+-]")
_LIST_OF_ONE = re.compile(r"""\[(['"]?)([^'",\[\]]*)\1\]""")
_LAST_RESORT = 10  # added to a rank


def choose(sample: Sequence[Row], columns: Columns, where: str) -> Layout:
    """Give each role its column, going by the names and values in the first rows of a file."""
    names = list(dict.fromkeys(name for row in sample for name in row))
    paths = list(dict.fromkeys(path for row in sample[:200] for path in paths_in(row)))
    if len(paths) > 30:  # the list is cut, so the longest texts come first
        paths.sort(key=lambda path: -str(value_at(sample[0], path)).count(" "))
    listed = ", ".join(repr(path[:60]) for path in paths[:30]) + (", ..." if paths[30:] else "")
    chosen = {}
    corpus = corpora.recognise(names, where)
    for role in RANKS:
        wanted = getattr(columns, role) or (corpus and corpora.CORPORA[corpus].roles.get(role))
        if wanted is not None and (name := _named(wanted, names, sample)):
            chosen[role] = name
        elif wanted is not None and (role == "text" or wanted.lower() != "none"):
            message = f"--{role}-column names {wanted!r}, but the columns are {listed}"
            raise InputError(f"{where}: {message}")
    if not columns.header and len(names) == 1:
        chosen["text"] = names[0]
    label_trouble, label_ambiguous = None, False
    for role in (role for role in RANKS if role not in chosen and not getattr(columns, role)):
        found = _candidates(role, [name for name in names if name not in chosen.values()], sample)
        trouble = f"no column has a usual name for the {role}; the columns are {listed}"
        if found:
            trouble = f"{' and '.join(map(repr, found))} could each be the {role}"
        trouble = f"{where}: {trouble}; pick one with --{role}-column"
        if role == "text" and len(found) != 1:
            hint = " (and add --no-header if those are not names)"
            if any(isinstance(value, list) for value in sample[0].values()):
                hint = ", or pick a list of posts with --posts-at"
            raise InputError(trouble + hint if columns.header and not found else trouble)
        if role == "label" and len(found) != 1:
            label_trouble, label_ambiguous = trouble, bool(found)
        elif found:
            chosen[role] = found[0]
    in_order = {role: chosen[role] for role in RANKS if role in chosen}
    return Layout(in_order, corpus, label_trouble, label_ambiguous, date_order=columns.date_order)


def value_at(row: Row, name: str) -> Any:
    """`row[name]` or None. A name such as "post.body" reaches into nested JSON."""
    if name in row or "." not in name:
        return row.get(name)
    value: Any = row
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def only_label(value: Any) -> Any:
    """The label in a list of one, or None for an empty list. In a table, the list is text."""
    if isinstance(value, str) and (cell := _LIST_OF_ONE.fullmatch(value.strip())):
        return cell[2]
    value = value.get("choices", value) if isinstance(value, dict) else value  # Label Studio
    return next(iter(value), None) if isinstance(value, list) and len(value) < 2 else value


def answered(row: Row) -> Row:
    """In Prodigy's rows, `label` is the question that was put. The label comes from the answer."""
    if "answer" not in row or not row.keys() & {"_input_hash", "_task_hash", "_view_id"}:
        return row
    asked = row.get("label")
    opposite = re.sub(r"(?i)^not no[nt]?[\W_]+", "", f"not {asked}") if asked else None
    label = {"accept": row.get("accept", asked), "reject": opposite}.get(str(row["answer"]))
    return {k: v for k, v in row.items() if k != "answer"} | {"label": label}


def paths_in(row: Row) -> Iterator[str]:
    """The names in a row, with dotted ones for what is nested."""
    for name, value in row.items():
        nested = isinstance(value, dict) and value
        yield from (f"{name}.{path}" for path in paths_in(value)) if nested else [name]


def _named(wanted: str, names: list[str], sample: Sequence[Row]) -> str | None:
    if wanted in names or any(value_at(row, wanted) is not None for row in sample):
        return wanted
    return next((name for name in names if bare(name) == bare(wanted) != ""), None)


def _candidates(role: str, names: list[str], sample: Sequence[Row]) -> list[str]:
    """The columns with the best name for `role`, of those whose values suit it."""
    ranks = {}
    for name in names:
        if (rank := RANKS[role].get(bare(name))) is None:
            continue
        values = [row[name] for row in sample if row.get(name) not in (None, "")]
        if role == "text":  # "comments" may be a count, and "claim" a label
            wordy = any(isinstance(value, str) and _NOT_A_NUMBER.search(value) for value in values)
            rank += 0 if wordy else _LAST_RESORT
        elif role == "split" and values and not any(split_named(str(value)) for value in values):
            continue  # a column named "set" may mean anything
        elif role == "label" and (rank == 0 or any(values)):  # labelling tools write lists
            values = [only_label(value) for value in values]
        if not values or not all(isinstance(value, dict | list) for value in values):
            ranks[name] = rank
    return [name for name, rank in ranks.items() if rank == min(ranks.values())]
