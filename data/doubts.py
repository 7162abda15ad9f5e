"""Doubts about how a file was read. Each is a warning that a page can show in its own words."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from data.contents import sample_columns
from data.formats.speech import SPEAKER
from data.records import Layout, Row, value_at

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Doubt:
    problem: str  # in plain words, which name no flag
    option: str | None  # the field of `Columns` that would settle it
    remedy: str  # as the command line puts it


def warn(where: str, doubt: Doubt) -> None:
    """The log's record carries it, as its attribute `doubt`."""
    log.warning("%s: %s; %s", where, doubt.problem, doubt.remedy, extra={"doubt": doubt})


_COLUMN = "if the posts are in another column, name it with --text-column"
_LOG = "for speech add --transcript, for a table --delimiter, and export a chat as JSON"
_MARKUP = r"""(?s).*?(</[a-zA-Z][\w:]*>|<[a-z]+ [\w-]+=["'])|<[a-z!?][^<>]*>|\[?\{\s*["']|\{?\\\w"""
_DATE = r"\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?:\d\d|(\d\d? )?[A-Z][a-z]+ (\d\d?, )?\d{4}"
_TAGS = "save a web page as .html, JSON as .json, and posts without tags"
# What texts may be in place of posts: a pattern, the share that shows it, an option and a remedy.
_SHAPES = {
    "are domain names or links": (
        r"(https?://\S+|([\w-]+\.)+[a-z]{2,}(/\S*)?)$",
        0.5,
        "text",
        _COLUMN,
    ),
    "are single words": (r"[^\s\u0e00-\u109f\u2e80-\u9fff]{1,40}$", 0.5, "text", _COLUMN),
    "are markup": (_MARKUP, 0.5, None, _TAGS),
    "start with a date or a time": (rf"\W{{0,3}}({_DATE})", 0.4, "transcript", _LOG),
}
_HOLDS = {"id": "ids", "date": "dates", "link": "web addresses", "reposts": "counts"}


def doubts(rows: Sequence[Row], column: str, was_named: bool) -> Iterator[Doubt]:
    """What is odd about the texts in `column`, whichever reader gave them."""
    texts = [text[:2000] for row in rows if (text := str(value_at(row, column) or "").strip())]
    for what, (pattern, share, option, remedy) in _SHAPES.items():
        found = [text for text in texts if re.match(pattern, text)]
        if len(found) > max(3 if "single" in what else 1, share * len(texts)):
            yield Doubt(f"many texts {what}, such as {found[0][:40]!r}", option, remedy)
            break
    is_plain = all(row.keys() == {"text"} for row in rows)
    broken = sum(bool(re.search(r"[\w,]$", a)) and b[0].islower() for a, b in pairwise(texts))
    is_prose = any(text[0].isupper() for text in texts) and any("." in text for text in texts)
    if is_plain and sum(bool(SPEAKER.match(text)) for text in texts) > max(1, len(texts) / 4):
        remedy = "if its lines start with who speaks, add --transcript"
        yield Doubt("it looks like a transcript", "transcript", remedy)
    elif is_plain and is_prose and broken > max(1, len(texts) / 3):
        remedy = "add --whole-files, or for speech --transcript"
        yield Doubt("lines look wrapped in mid-sentence", "whole_files", remedy)
    elif broken > len(texts) / 5 and any(name.lower().startswith("start") for name in rows[0]):
        remedy = "to join them, keep only start, end and text"
        yield Doubt("its rows look like pieces of speech", None, remedy)
    length = median([len(text) for text in texts] or [0])
    for other in [] if was_named else sample_columns(rows):
        cells = [cell for cell in other.values if isinstance(cell, str)]
        longer = {cell for cell in cells if len(cell[:2000]) > 2 * length and cell.count(" ") > 6}
        if len(longer) > len(rows) / 2 and other.name != column:
            problem = f"{other.name!r} holds longer texts than {column!r}, and is not read"
            yield Doubt(problem, "text", _COLUMN)


def empty_roles(layout: Layout) -> Iterator[Doubt]:
    """A doubt for each role of a post that is empty, though an unused column would fit."""
    for role, holds in _HOLDS.items():
        if names := layout.ties.get(role) or layout.passed_over.get(role):
            listed = ", ".join(repr(name[:60]) for name in names[:5])
            problem = f"no column was taken for the {role}, though there are {holds} in {listed}"
            remedy = f"name it with --{role}-column, or say --{role}-column none"
            yield Doubt(problem, role, remedy)
