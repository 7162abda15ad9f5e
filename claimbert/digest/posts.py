"""What the digest keeps of each row: its text, and where and when it appeared. Never its author."""

import contextlib
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from data import Record
from data.cleaning import copies_of
from data.names import bare
from data.records import Row

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Post:
    id: str
    text: str
    topic: str | None
    copies: int  # more than 1 if `claimbert clean` merged some into it
    reposts: int
    date: str | None
    url: str | None
    speaker: str | None
    time: str | None  # into the recording
    before: str = ""  # in speech, the neighbouring sentences
    after: str = ""


def read_posts(records: Iterable[tuple[Record, str | None]]) -> list[Post]:
    """A post for each record and its topic. One that two exports both hold counts once."""
    posts: dict[tuple[str, str], Post] = {}
    for _, rows in itertools.groupby(records, lambda row: row[0].source):
        previous = None
        for record, topic in rows:
            row, time = record.fields, _column(record.fields, "time")
            post = Post(
                record.id or str(len(posts) + 1),
                record.text,
                topic,
                copies_of(record),
                _count(_column(row, "reposts retweetcount retweets repostcount shares")),
                _date(_column(row, "createdat date datetime timestamp time published")),
                web_address(row),
                _column(row, "speaker"),
                time if re.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?", time or "") else None,
            )
            if previous and {"speaker", "time"} <= row.keys() and previous.speaker == post.speaker:
                previous.after, post.before = post.text, previous.text
            previous = posts.setdefault((post.id, post.text), post)
    return list(posts.values())


def web_address(row: Row) -> str | None:
    """The row's link, provided that it is http or https."""
    link = _column(row, "url tweeturl posturl permalink link reviewurl") or ""
    return link if _WEB_ADDRESS.fullmatch(link) else None


def _column(row: Row, names: str) -> str | None:
    found: dict[str, Any] = {
        bare(name): value for name, value in row.items() if value not in (None, "")
    }
    return next((str(found[name]).strip() for name in names.split() if name in found), None)


def _count(cell: str | None) -> int:
    digits = re.fullmatch(r"(\d{1,3}(?:[, ]\d{3})+|\d{1,15})(?:\.0)?", cell or "", re.ASCII)
    return int(re.sub(r"\D", "", digits[1])) if digits else 0


def _date(cell: str | None) -> str | None:
    """In UTC, to the minute. A date such as 01/02/2024 could mean two days, and is left out."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if cell else ():
        with contextlib.suppress(ValueError, OverflowError):
            moment = parse(cell or "")
            return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%d %H:%M}"
    return None
