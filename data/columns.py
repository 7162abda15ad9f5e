"""Decide which column holds the text, the label, the id and the rest, from their usual names."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any

from data import corpora
from data.records import Columns, Layout, Record, Row

# For each role, groups of names in lower case without spaces or punctuation. An earlier group wins.
_USUAL_NAMES = {
    "text": (
        "text fulltext tweettext posttext commenttext messagetext tweet tweets post posts sentence "
        "sentences content rawcontent tweetcontent postcontent body message comment comments texts",
        "statement claimtext claim utterance selftext caption",
        "headline title",
    ),
    "label": (
        "label",
        "labels classlabel goldlabel class claim isclaim hasclaim annotation verdict gold",
        "stance target",
    ),
    "id": ("idstr tweetid postid statusid", "id", "commentid sentenceid messageid sentencehash"),
    "topic": ("topic",),
    "split": ("split", "set", "partition subset"),
    "lang": ("lang", "language tweetlanguage languagecode"),
    "parent": (
        "parentid inreplytostatusidstr",
        "inreplytostatusid inreplytotweetid inreplytoid referencedtweetsrepliedtoid",
        "replytoid parent replyto inreplyto",
    ),
    "conversation": ("conversationid", "threadid rootid linkid conversation thread"),
}
_RANKS = {
    role: {name: rank for rank, group in enumerate(groups) for name in group.split()}
    for role, groups in _USUAL_NAMES.items()
}
# What `standard_row` calls each role's column, which is also its attribute of a Record.
_STANDARD_NAMES = {role: role for role in _RANKS} | {
    "parent": "parent_id",
    "conversation": "conversation_id",
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "dev", "valid", "validation", "development"), "val"),
    **dict.fromkeys(("test", "testing", "devtest"), "test"),
}
_NOT_A_NUMBER = re.compile(r"[^\d\s.,+-]")
_LAST_RESORT = 10  # added to a rank


@functools.lru_cache(maxsize=4096)
def bare(name: str) -> str:
    """A name without case, spaces, punctuation or the "(2)" that marks a repeat."""
    return re.sub(r" \(\d+\)$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def is_usual(name: str, columns: Columns, roles: Iterable[str] = _RANKS) -> bool:
    """Whether `name` is a usual name for one of `roles`, or the one that the user gave it."""
    key = bare(name)
    return bool(key) and any(
        key in _RANKS[role] or key == bare(getattr(columns, role) or "") for role in roles
    )


def choose(sample: Sequence[Row], columns: Columns, where: str) -> Layout:
    """Give each role its column, going by the names and values in the first rows of a file."""
    names = list(dict.fromkeys(name for row in sample for name in row))
    listed = ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if names[30:] else "")
    chosen = {}
    for role in _RANKS:
        wanted = getattr(columns, role)
        if wanted is not None and (name := _named(wanted, names, sample)):
            chosen[role] = name
        elif wanted is not None and (role == "text" or wanted.lower() != "none"):
            message = f"--{role}-column names {wanted!r}, but the columns are {listed}"
            raise ValueError(f"{where}: {message}")
    if not columns.header and len(names) == 1:
        chosen["text"] = names[0]
    label_trouble, label_ambiguous = None, False
    for role in (role for role in _RANKS if role not in chosen and getattr(columns, role) is None):
        found = _candidates(role, [name for name in names if name not in chosen.values()], sample)
        trouble = f"no column has a usual name for the {role}; the columns are {listed}"
        if found:
            trouble = f"{' and '.join(map(repr, found))} could each be the {role}"
        trouble = f"{where}: {trouble}; pick one with --{role}-column"
        if role == "text" and len(found) != 1:
            hint = " (and add --no-header if those are not names)"
            raise ValueError(trouble + hint if columns.header and not found else trouble)
        if role == "label" and len(found) != 1:
            label_trouble, label_ambiguous = trouble, bool(found)
        elif found:
            chosen[role] = found[0]
    in_order = {role: chosen[role] for role in _RANKS if role in chosen}
    return Layout(in_order, corpora.recognise(names), label_trouble, label_ambiguous)


def value_at(row: Row, name: str) -> Any:
    """`row[name]` or None. A name such as "post.body" reaches into nested JSON."""
    if name in row or "." not in name:
        return row.get(name)
    value: Any = row
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def split_named(value: str) -> str | None:
    """The split, of train, val and test, that `value` is a usual spelling of."""
    return _SPLITS.get(bare(value))


def split_of_path(path: PurePosixPath) -> str | None:
    """The split that a word in the file's name gives, or else the whole name of a folder."""
    stem = re.sub(r"dev[\W_]test", "test", path.stem.lower())
    splits = {_SPLITS[word] for word in re.findall(r"[^\W\d_]+", stem) if word in _SPLITS}
    if splits:
        return splits.pop() if len(splits) == 1 else None
    return next(filter(None, map(split_named, reversed(path.parent.parts))), None)


def standard_row(record: Record) -> Row:
    """The record's columns, renamed so that they read back the same with no options.

    Each chosen column takes its standard name. One that could be mistaken for it gets "original_"
    in front.
    """
    chosen = record.layout.chosen or {"text": "text"}
    names = _renaming(tuple(record.fields), tuple(chosen.items()))
    row = {names[name]: value for name, value in record.fields.items()}
    for role in chosen:
        name = _STANDARD_NAMES[role]
        if name not in row or name.endswith("id"):  # it lay nested, or may have been a number
            row[name] = getattr(record, name)
    if record.topic:
        row["topic"] = record.topic
    if record.split:
        row["split"] = record.split
    if record.corpus:  # the renamed header no longer tells it
        row.setdefault("corpus", record.corpus)
    return row


def set_aside(name: str, taken: Iterable[str]) -> str:
    """A new name for a column that has to make way."""
    name, taken = f"original_{name}", set(taken)
    return set_aside(name, taken) if name in taken else name


@functools.lru_cache(maxsize=256)
def _renaming(names: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, str]:
    renamed = {name: _STANDARD_NAMES[role] for role, name in chosen}
    for name in names:
        if name not in renamed:
            key = bare(name)
            rival = any(_RANKS[role].get(key) == 0 for role in _RANKS) or key == "id"
            renamed[name] = set_aside(name, (*names, *renamed.values())) if rival else name
    return renamed


def _named(wanted: str, names: list[str], sample: Sequence[Row]) -> str | None:
    if wanted in names or any(value_at(row, wanted) is not None for row in sample):
        return wanted
    return next((name for name in names if bare(name) == bare(wanted) != ""), None)


def _candidates(role: str, names: list[str], sample: Sequence[Row]) -> list[str]:
    """The columns with the best name for `role`, of those whose values suit it."""
    ranks = {}
    for name in names:
        if (rank := _RANKS[role].get(bare(name))) is None:
            continue
        values = [row[name] for row in sample if row.get(name) not in (None, "")]
        if role == "text":  # "comments" may be a count, and "claim" a label
            wordy = any(isinstance(value, str) and _NOT_A_NUMBER.search(value) for value in values)
            rank += 0 if wordy else _LAST_RESORT
        elif role == "split" and values and not any(split_named(str(value)) for value in values):
            continue  # a column named "set" may mean anything
        if not values or not all(isinstance(value, dict | list) for value in values):
            ranks[name] = rank
    return [name for name, rank in ranks.items() if rank == min(ranks.values())]
