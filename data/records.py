"""The record that every file is read into, and the options that steer the reading."""

import re
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]
# Each role that a column can have, with its standard name, which is its attribute of a Record.
STANDARD_NAMES = {role: role for role in ("text", "label", "id", "topic", "split", "lang")}
STANDARD_NAMES |= {"parent": "parent_id", "conversation": "conversation_id"}
REMOVED = re.compile(  # what a site leaves in place of a post
    r"\s*(\[ ?([Rr]emoved|[Dd]eleted)( by .*)? ?\]|NaN|This message was deleted|You deleted this"
    r" message|This (Post|Tweet) (was deleted|is (from an? (suspended|account that)|unavailable)"
    r"|violated the)[^.]*|@\w+['’]s account (is temporarily unavailable|has been withheld)[^.]*)"
    r"\.?( Learn more\.?)?\s*".replace(" ", r"\s")
)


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

    def flags(self) -> dict[str, str | None]:
        """The command's flag for each option that is set, with its value if it takes one."""
        flags: dict[str, str | None] = {}
        for name, value in vars(self).items():
            flag = name.replace("_", "-").replace("quoted", "quoting")
            if isinstance(value, str):
                flags[f"--{flag}-column" if name in STANDARD_NAMES else f"--{flag}"] = value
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
