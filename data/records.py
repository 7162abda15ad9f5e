"""The record that every file is read into, and the options that steer the reading."""

import re
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]
# Each role that a column can have, with its standard name, which is its attribute of a Record.
STANDARD_NAMES = {role: role for role in ("text", "label", "id", "topic", "split", "lang")}
STANDARD_NAMES |= {"parent": "parent_id", "conversation": "conversation_id"}
# The roles that only a digest reads, each with its standard name, which a site's rows have.
SPREAD_NAMES = {"date": "created_at", "link": "url", "reposts": "reposts"}
ROLES = (*STANDARD_NAMES, *SPREAD_NAMES)  # each is a field of `Columns`, and has a flag
REMOVED = re.compile(  # what a site leaves in place of a post
    r"\s*(\[ ?([Rr]emoved|[Dd]eleted)( by .*)? ?\]|NaN|This message was deleted|You deleted this"
    r" message|This (Post|Tweet) (was deleted|is (from an? (suspended|account that)|unavailable)"
    r"|violated the)[^.]*|@\w+['’]s account (is temporarily unavailable|has been withheld)[^.]*)"
    r"\.?( Learn more\.?)?\s*".replace(" ", r"\s")
)


def value_at(row: Row, name: str) -> Any:
    """`row[name]` or None. A name such as "post.body" reaches into nested JSON."""
    if name in row or "." not in name:
        return row.get(name)
    value: Any = row
    for step in name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


@dataclass(frozen=True)
class Columns:
    """What to use in place of the reader's own choices. The name "none" turns a column off."""

    text: str | None = None
    label: str | None = None
    id: str | None = None
    topic: str | None = None
    split: str | None = None
    lang: str | None = None
    parent: str | None = None
    conversation: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header: bool = True  # without one, the columns are named 1, 2, 3, ...
    quoted: bool | None = None  # whether a table's quotation marks wrap cells or are just text
    whole_files: bool = False  # a plain-text file is one document, and not a post on each line
    transcript: bool = False  # a plain-text file has turns that start with "SPEAKER:"
    posts_at: str | None = None  # the dotted path to the posts in JSON
    date_order: str | None = None  # "dmy", "mdy" or "ymd", for a date such as 01/02/26
    date: str | None = None
    link: str | None = None
    reposts: str | None = None

    def flags(self) -> dict[str, str | None]:
        """The command's flag for each option that is set, with its value if it takes one."""
        flags: dict[str, str | None] = {}
        for name, value in vars(self).items():
            flag = name.replace("_", "-").replace("quoted", "quoting")
            if isinstance(value, str):
                flags[f"--{flag}-column" if name in ROLES else f"--{flag}"] = value
            elif value != getattr(Columns, name):
                flags[f"--{flag}" if value else f"--no-{flag}"] = None
        return flags


DEFAULTS = Columns()


@dataclass(frozen=True)
class Layout:
    """What the reader made of one file's columns."""

    chosen: dict[str, str] = field(default_factory=dict)  # a role, such as "text", to its column
    corpus: str | None = None
    # Why no column is the label. It is an error only to the commands that need labels.
    label_trouble: str | None = None
    label_ambiguous: bool = False  # several could be, as against none
    # If the file's name gave the split: a clause that says so, and how to undo it.
    split_hint: str | None = None
    date_order: str | None = None  # as the user gave it
    given: frozenset[str] = frozenset()  # the roles that the user settled
    # For what a Record has no attribute, such as the date or the author: where a row may hold it.
    in_turn: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The roles that are empty because several columns fit equally. A command that needs one asks.
    ties: dict[str, list[str]] = field(default_factory=dict)
    # Those that are empty, though these columns hold the right sort of value.
    passed_over: dict[str, list[str]] = field(default_factory=dict)


@dataclass(slots=True)
class Record:
    """One post, comment or sentence."""

    text: str
    fields: Row = field(default_factory=dict)  # the row's own columns, in order
    source: str = ""
    line: int = 0
    label: str | None = None  # as the file spells it, until `data.labels.labelled` has seen it
    id: str | None = None
    topic: str | None = None
    split: str | None = None  # "train", "val" or "test"
    lang: str | None = None
    parent_id: str | None = None
    conversation_id: str | None = None
    corpus: str | None = None
    layout: Layout = field(default=Layout(), repr=False, compare=False)

    @property
    def where(self) -> str:
        return f"{self.source}, line {self.line}"
