"""Step 1, read: files -> posts. Which of them are one and the same is for identity.py to say."""

import itertools
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from claimbert.analyst.digest.identity import checksum
from claimbert.analyst.digest.records import Post
from claimbert.analyst.digest.reposts import RETWEET, original_within
from claimbert.output.terminal import bar
from data import Columns
from data.cells import BLANKS, CLOCK, DATE_ORDERS, WEB_ADDRESS, read_counts, read_dates
from data.cleaning import copies_of
from data.columns import first_cell, question
from data.doubts import Doubt, empty_roles, warn
from data.masking import masked, without_sender
from data.reader import ROUNDED_ID, records_of, sources_of
from data.records import SPREAD_NAMES, Layout, Record

_MIDNIGHT = re.compile(r"[T ]00:00(:00(\.0+)?)?$")  # as a spreadsheet writes a day
_WHATSAPP = "a WhatsApp chat"
_CHAT_NAMES = {
    "(?i)whatsapp": _WHATSAPP,
    "^Direct Messages - ": "a Discord chat",
    r"^\w+_\d{15,}(\.zip)?$": "a Messenger chat",
}
PASTED = "pasted text.txt"  # the name under which the app sends what the user pasted

TopicOf = Callable[[Record], str | None]
_OWN_TOPIC: TopicOf = operator.attrgetter("topic")


@dataclass(frozen=True)
class Export:
    """One file's posts, in its order."""

    name: str  # of what the user gave, which may be a folder or a zip, as it can be shown
    posts: list[Post]


class _Cell(NamedTuple):
    post: Post
    text: str
    line: int


def read_exports(
    paths: Iterable[str], columns: Columns, topic_of: TopicOf = _OWN_TOPIC
) -> list[Export]:
    exports = []
    announced: set[str] = set()
    for path, sources in sources_of(paths):
        of_files = (records_of(source, columns, announced) for source in sources)
        records = bar(itertools.chain.from_iterable(of_files), "reading", unit=" rows")
        for source, in_file in itertools.groupby(records, lambda record: record.source):
            first = next(in_file)
            whole_file = itertools.chain([first], in_file)  # noqa: B031
            is_chat = source.lower().endswith(".txt") and "author" in first.fields
            given = shown_name(str(path))
            name = _WHATSAPP if is_chat and given != PASTED else given
            exports.append(Export(name, posts_of_one_file(whole_file, topic_of)))
    return exports


def texts_in(exports: Iterable[Export]) -> list[str]:
    return [post.text for export in exports for post in export.posts]


def shown_name(path: str) -> str:
    """A file's name without its folders. Chat apps name an export after the other person."""
    name = Path(path).name
    return next((chat for pattern, chat in _CHAT_NAMES.items() if re.search(pattern, name)), name)


def posts_of_one_file(records: Iterable[Record], topic_of: TopicOf = _OWN_TOPIC) -> list[Post]:
    """Dates and counts come last, since one cell can settle how to read its whole column."""
    posts: list[Post] = []
    dates: list[_Cell] = []
    counts: list[_Cell] = []
    layout = Layout()
    for record in records:
        if record.layout is not layout:
            layout = record.layout
            _ask_about_ties(record)
        cells = _cells(record)
        is_speech = "speaker" in layout.in_turn and "time" in layout.in_turn
        date, time = _date_and_time(cells, is_speech)
        post = _post(record, cells, topic_of(record), time)
        if date:
            dates.append(_Cell(post, date, record.line))
        if count := cells.get("reposts"):
            counts.append(_Cell(post, count, record.line))
        if post.original_id and (posted := cells.get("original_date")):
            post.original = original_within(post)
            dates.append(_Cell(post.original, posted, record.line))
        if is_speech and posts and posts[-1].speaker == post.speaker:
            posts[-1].after = post.text
            post.before = posts[-1].text
        posts.append(post)
    for doubt in empty_roles(layout):
        warn(record.source, doubt)

    moments = read_dates({cell.text for cell in dates}, layout.date_order)
    for cell in dates:
        cell.post.date = moments[cell.text]
    if unread := _unread(dates, moments):
        is_order = any(read_dates([unread[0].text], each)[unread[0].text] for each in DATE_ORDERS)
        remedy = "write them as 2026-03-25 22:00 +01:00, or settle 01/02/2026 with --date-order"
        option = "date_order" if is_order else "date"
        warn(record.source, Doubt(_left_out("dates", unread), option, remedy))

    numbers = read_counts({cell.text for cell in counts})
    for cell in counts:
        cell.post.reposts = numbers[cell.text] or 0
    if unread := _unread(counts, numbers):
        remedy = "write them as whole numbers, such as 1200"
        warn(record.source, Doubt(_left_out("counts of reposts", unread), "reposts", remedy))
    return posts


def _ask_about_ties(record: Record) -> None:
    for role, names in record.layout.ties.items():
        if role in SPREAD_NAMES:
            raise question(record.source, role, names)


def _post(record: Record, cells: dict[str, str], topic: str | None, time: str | None) -> Post:
    # A document's id is its path, which is private, and differs for each upload.
    id = shown_name(record.source) if record.id == record.source else record.id
    original_id, link = cells.get("original_id"), cells.get("link")
    is_marked = cells.get("is_repost", "").lower() in ("true", "1", "yes")
    is_pasted = record.source.endswith(PASTED)  # perhaps from a chat, with its sender's number
    return Post(
        id=id or "",
        text=masked(without_sender(record.text)) if is_pasted else record.text,
        topic=topic,
        copies=copies_of(record),
        url=link if link and WEB_ADDRESS.fullmatch(link) else None,
        speaker=cells.get("speaker"),
        time=time,
        export_id=None if ROUNDED_ID.fullmatch(id or "") else id,
        channel_checksum=checksum(cells.get("channel"), record.text),
        author_checksum=checksum(cells.get("author"), record.text),
        is_repost=is_marked or bool(original_id or RETWEET.match(record.text)),
        original_id=original_id,
    )


def _date_and_time(cells: dict[str, str], is_speech: bool) -> tuple[str | None, str | None]:
    """A column of clock times holds the time into a recording, or else the date's time of day."""
    date, time = cells.get("date"), cells.get("time")
    if not time or not CLOCK.fullmatch(time):
        return date, None
    if not date or date == time:
        return None, time
    if is_speech:
        return date, time
    day = _MIDNIGHT.sub("", date)
    return (date if re.search(r":|\d{9}", day) else f"{day} {time}"), None


def _cells(record: Record) -> dict[str, str]:
    """The cells that aren't blank, by role. A date or a count whose formula failed is kept."""
    cells = {}
    for role, names in record.layout.in_turn.items():
        cell = first_cell(record.fields, names)
        if cell and (role in ("date", "reposts") or cell[0] != "#" or cell.lower() not in BLANKS):
            cells[role] = cell
    return cells


def _unread(cells: list[_Cell], values: Mapping[str, object]) -> list[_Cell]:
    return [cell for cell in cells if values[cell.text] is None]


def _left_out(what: str, cells: list[_Cell]) -> str:
    example = f"as on line {cells[0].line}, {cells[0].text[:40]!r}"
    return f"left out ({len(cells):,}): {what} that are unreadable or ambiguous, {example}"
