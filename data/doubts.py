"""Ask whether the first texts of a file look like posts, whichever reader gave them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import median

from data.columns import paths_in, value_at
from data.formats.speech import SPEAKER
from data.records import Row

_COLUMN = "if the posts are in another column, name it with --text-column"
_LOG = "for speech add --transcript, for a table --delimiter, and export a chat as JSON"
_MARKUP = r"""(?s).*?(</[a-zA-Z][\w:]*>|<[a-z]+ [\w-]+=["'])|<[a-z!?][^<>]*>|\[?\{\s*["']|\{?\\\w"""
_DATE = r"\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d\d?:\d\d|(\d\d? )?[A-Z][a-z]+ (\d\d?, )?\d{4}"
# What texts may be in place of posts: a pattern, the share of them that shows it, and the remedy.
_SHAPES = {
    "are domain names or links": (r"(https?://\S+|([\w-]+\.)+[a-z]{2,}(/\S*)?)$", 0.5, _COLUMN),
    "are single words": (r"[^\s\u0e00-\u109f\u2e80-\u9fff]{1,40}$", 0.5, _COLUMN),
    "are markup": (_MARKUP, 0.5, "save a web page as .html, JSON as .json, and posts without tags"),
    "start with a date or a time": (rf"\W{{0,3}}({_DATE})", 0.4, _LOG),
}


def doubts(rows: Sequence[Row], column: str, was_named: bool) -> Iterator[str]:
    """What is odd about the texts in `column`, each with its likely cause and its remedy."""
    texts = [text[:2000] for row in rows if (text := str(value_at(row, column) or "").strip())]
    for what, (pattern, share, remedy) in _SHAPES.items():
        found = [text for text in texts if re.match(pattern, text)]
        if len(found) > max(3 if "single" in what else 1, share * len(texts)):
            yield f"many texts {what}, such as {found[0][:40]!r}; {remedy}"
            break
    is_plain = all(row.keys() == {"text"} for row in rows)
    broken = sum(bool(re.search(r"[\w,]$", a)) and b[0].islower() for a, b in pairwise(texts))
    is_prose = any(text[0].isupper() for text in texts) and any("." in text for text in texts)
    if is_plain and sum(bool(SPEAKER.match(text)) for text in texts) > max(1, len(texts) / 4):
        yield "if its lines start with who speaks, add --transcript"
    elif is_plain and is_prose and broken > max(1, len(texts) / 3):
        yield "lines look wrapped in mid-sentence; add --whole-files, or for speech --transcript"
    elif broken > len(texts) / 5 and any(name.lower().startswith("start") for name in rows[0]):
        yield "its rows look like pieces of speech; to join them, keep only start, end and text"
    length = median([len(text) for text in texts] or [0])
    for name in [] if was_named else dict.fromkeys(path for row in rows for path in paths_in(row)):
        cells = [cell for row in rows if isinstance(cell := value_at(row, name), str)]
        longer = {cell for cell in cells if len(cell[:2000]) > 2 * length and cell.count(" ") > 6}
        if len(longer) > len(rows) / 2 and name != column:
            yield f"{name!r} holds longer texts than {column!r}, and is not read; {_COLUMN}"
