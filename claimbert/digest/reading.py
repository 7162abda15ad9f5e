"""Step 1, read: files -> posts. Which of them are one and the same is for identity.py to say."""

import itertools
import logging
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from claimbert.digest.cells import read_counts, read_dates
from claimbert.digest.identity import checksum
from claimbert.digest.records import Post
from claimbert.digest.reposts import RETWEET, original_within
from claimbert.output.terminal import bar
from data import Columns, read_records
from data.cleaning import copies_of
from data.names import bare
from data.reader import BLANKS, ROUNDED_ID
from data.records import Record, Row

log = logging.getLogger(__name__)

# The usual names of each column, as `bare` gives them. An earlier one wins.
_DATE = """createdat createdutc createdtime createtime creationtime postcreated publishedat postedat
date timestamp datetime timestampms published created postdate tweetdate datecreated dateposted
pubdate time""".split()  # noqa: SIM905
_REPOSTS = """reposts retweetcount retweets repostcount shares sharecount sharescount retweetscount
publicmetricsretweetcount reblogscount forwards""".split()  # noqa: SIM905
_LINK = ["url", "tweeturl", "posturl", "permalink", "link", "reviewurl", "sourceurl"]
_IS_REPOST = ["isretweet", "isrepost"]
_ORIGINAL_ID = ["retweetedid", "retweetedstatusid", "referencedtweetsretweetedid"]
_CHANNEL = ["chatid", "channelid", "chat", "channel", "platform"]
_AUTHOR = ["author", "username", "screenname", "userscreenname", "authorusername", "user"]

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
_CLOCK = re.compile(r"\d+:\d\d(:\d\d)?(\.\d+)?(\s?[ap]m)?", re.IGNORECASE)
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
    for path in paths:
        records = bar(read_records([path], columns), "reading", unit=" rows")
        for source, in_file in itertools.groupby(records, lambda record: record.source):
            first = next(in_file)
            whole_file = itertools.chain([first], in_file)  # noqa: B031
            is_chat = source.lower().endswith(".txt") and "author" in first.fields
            name = _WHATSAPP if is_chat and shown_name(path) != PASTED else shown_name(path)
            exports.append(Export(name, posts_of_one_file(whole_file, topic_of)))
    return exports


def texts_in(exports: Iterable[Export]) -> list[str]:
    return [post.text for export in exports for post in export.posts]


def shown_name(path: str) -> str:
    """A file's name without its folders. Chat apps name an export after the other person."""
    name = Path(path).name
    return next((chat for pattern, chat in _CHAT_NAMES.items() if re.search(pattern, name)), name)


def web_address(row: Row) -> str | None:
    """The row's link, provided that it is http or https."""
    return _link(_cells(row))


def posts_of_one_file(records: Iterable[Record], topic_of: TopicOf = _OWN_TOPIC) -> list[Post]:
    """Dates and counts come last, since one cell can settle how to read its whole column."""
    posts: list[Post] = []
    dates: list[_Cell] = []
    counts: list[_Cell] = []
    for record in records:
        cells = _cells(record.fields)
        is_speech = {"speaker", "time"} <= record.fields.keys()
        date, time = _date_and_time(cells, is_speech)
        post = _post(record, cells, topic_of(record), time)
        if date:
            dates.append(_Cell(post, date, record.line))
        if count := _first(cells, _REPOSTS):
            counts.append(_Cell(post, count, record.line))
        if post.original_id and (posted := cells.get("retweetedcreatedat")):
            post.original = original_within(post)
            dates.append(_Cell(post.original, posted, record.line))
        if is_speech and posts and posts[-1].speaker == post.speaker:
            posts[-1].after = post.text
            post.before = posts[-1].text
        posts.append(post)

    moments = read_dates({cell.text for cell in dates}, record.layout.date_order)
    for cell in dates:
        cell.post.date = moments[cell.text]
    remedy = "write them as 2026-03-25 22:00 +01:00, or settle 01/02/2026 with --date-order"
    _warn_of_unread(record.source, "dates", dates, moments, remedy)

    numbers = read_counts({cell.text for cell in counts})
    for cell in counts:
        cell.post.reposts = numbers[cell.text] or 0
    remedy = "write them as whole numbers, such as 1200"
    _warn_of_unread(record.source, "counts of reposts", counts, numbers, remedy)
    return posts


def _post(record: Record, cells: dict[str, str], topic: str | None, time: str | None) -> Post:
    # A document's id is its path, which is private, and differs for each upload.
    id = shown_name(record.source) if record.id == record.source else record.id
    original_id = _first(cells, _ORIGINAL_ID)
    is_marked = (_first(cells, _IS_REPOST) or "").lower() in ("true", "1", "yes")
    return Post(
        id=id or "",
        text=record.text,
        topic=topic,
        copies=copies_of(record),
        url=_link(cells),
        speaker=cells.get("speaker"),
        time=time,
        export_id=None if ROUNDED_ID.fullmatch(id or "") else id,
        channel_checksum=checksum(_first(cells, _CHANNEL), record.text),
        author_checksum=checksum(_first(cells, _AUTHOR), record.text),
        is_repost=is_marked or bool(original_id or RETWEET.match(record.text)),
        original_id=original_id,
    )


def _date_and_time(cells: dict[str, str], is_speech: bool) -> tuple[str | None, str | None]:
    """A column of clock times holds the time into a recording, or else the date's time of day."""
    time = cells.pop("time") if _CLOCK.fullmatch(cells.get("time", "")) else None
    date = _first(cells, _DATE)
    if date and time and not is_speech and not re.search(r":|\d{9}", date):
        return f"{date} {time}", None
    return date, time


def _cells(row: Row) -> dict[str, str]:
    """The cells that aren't blank. A date or a count whose formula failed is unreadable instead."""
    cells = {}
    for column, value in row.items():
        name, cell = bare(column), "" if value is None else str(value).strip()
        has_failed = cell.startswith("#") and (name in _DATE or name in _REPOSTS)
        if has_failed or cell.lower() not in BLANKS:
            cells[name] = cell
    return cells


def _first(cells: dict[str, str], names: list[str]) -> str | None:
    for name in names:
        if name in cells:
            return cells[name]
    return None


def _link(cells: dict[str, str]) -> str | None:
    link = _first(cells, _LINK)
    return link if link and _WEB_ADDRESS.fullmatch(link) else None


def _warn_of_unread(
    source: str, what: str, cells: list[_Cell], values: Mapping[str, object], remedy: str
) -> None:
    if unread := [cell for cell in cells if values[cell.text] is None]:
        message = "%s: left out (%s): %s that are unreadable or ambiguous, as on line %d, %.40r; %s"
        log.warning(
            message, source, f"{len(unread):,}", what, unread[0].line, unread[0].text, remedy
        )
