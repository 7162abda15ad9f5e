"""What the digest keeps of each row: its text, and where and when it appeared. Never its author."""

import itertools
import logging
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from claimbert.digest.cells import read_counts, read_dates
from data.cleaning import copies_of
from data.names import bare
from data.reader import BLANKS, ROUNDED_ID
from data.records import Record, Row

log = logging.getLogger(__name__)

# The usual names of each column, as `bare` gives them. An earlier one wins.
_DATE = "createdat createdutc createdtime createtime creationtime postcreated publishedat postedat "
_DATE += "date timestamp datetime timestampms published created postdate tweetdate datecreated "
_DATE += "dateposted pubdate time"
_REPOSTS = "reposts retweetcount retweets repostcount shares sharecount sharescount retweetscount "
_REPOSTS += "publicmetricsretweetcount reblogscount forwards"
_LINK = "url tweeturl posturl permalink link reviewurl sourceurl"
_ORIGINAL_ID = "retweetedid retweetedstatusid referencedtweetsretweetedid"
_SOURCE = "chatid channelid chat channel platform"
_AUTHOR = "author username screenname userscreenname authorusername user"

_WEB_ADDRESS = re.compile(r"https?://[^\s/\\]\S*", re.IGNORECASE)
_CLOCK = re.compile(r"\d+:\d\d(:\d\d)?(\.\d+)?(\s?[ap]m)?", re.IGNORECASE)
_RETWEET = re.compile(r"\s*RT @(\w+):? ")
_CHAT_NAMES = {
    "(?i)whatsapp": "a WhatsApp chat",
    "^Direct Messages - ": "a Discord chat",
    r"^\w+_\d{15,}(\.zip)?$": "a Messenger chat",
}
LONG_ID = 15  # characters. No two sources share an id as long as this.
_OPENING = 30  # letters of a text, which a retweet never cuts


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
    is_repost: bool = False
    original: "Post | None" = None  # of a repost, if the files hold it
    original_key: Hashable = None  # the same for all reposts of one original, held or not


class PostRow(NamedTuple):
    """A post with the cells that identify it and its original, which the digest does not keep."""

    post: Post
    id: str | None
    source: str | None
    author: str | None
    original_id: str | None
    is_speech: bool


Cells = list[tuple[Post, str, int]]  # of one column: each with its post and its line


def read_posts(records: Iterable[tuple[Record, str | None]]) -> list[Post]:
    """A post for each record and its topic. One that two exports both hold counts once."""
    find_originals(rows := distinct_rows(records))
    return [row.post for row in rows]


def distinct_rows(records: Iterable[tuple[Record, str | None]]) -> list[PostRow]:
    rows: list[PostRow] = []
    known: dict[Hashable, PostRow] = {}
    for name, in_file in itertools.groupby(records, lambda pair: pair[0].source):
        previous, repeats = None, Counter[Hashable]()
        for row in _rows(name, in_file):
            post, keys = row.post, _keys(row, repeats)
            found = (known[key] for key in keys if key in known)
            first = next((other for other in found if not differ(row, other)), row)
            known |= dict.fromkeys(keys, first)
            if first is row:
                rows.append(row)
                post.id = post.id or str(len(rows))
            else:
                merge(first.post, post)
            if previous and row.is_speech and previous.speaker == post.speaker:
                previous.after, post.before = post.text, previous.text
            previous = first.post
    return rows


def spread(posts: Iterable[Post]) -> tuple[int, int]:
    """The number of posts, and of reposts. A retweet repeats its original's count of reposts."""
    copies: dict[Hashable, int] = {}
    reposts: dict[Hashable, int] = defaultdict(int)
    for post in posts:
        copies[_identity(post)] = post.copies
        original = post.original or post
        key = original.original_key or _identity(original)
        reposts[key] = max(reposts[key], post.reposts, original.reposts)
    return sum(copies.values()), sum(reposts.values())


def web_address(row: Row) -> str | None:
    """The row's link, provided that it is http or https."""
    return _link(_cells(row))


def shown_name(path: str) -> str:
    """A file's name, for the digest. Chat apps name an export after the other person."""
    name = Path(path).name
    return next((chat for pattern, chat in _CHAT_NAMES.items() if re.search(pattern, name)), name)


def _cells(row: Row) -> dict[str, str]:
    cells = ((bare(name), str(value).strip()) for name, value in row.items() if value is not None)
    return {  # a date or a count whose formula failed is unreadable, and not blank
        name: cell
        for name, cell in cells
        if cell.lower() not in BLANKS or (cell[:1] == "#" and name in f"{_DATE} {_REPOSTS}".split())
    }


def _first(cells: dict[str, str], names: str) -> str | None:
    return next((cells[name] for name in names.split() if name in cells), None)


def _link(cells: dict[str, str]) -> str | None:
    link = _first(cells, _LINK) or ""
    return link if _WEB_ADDRESS.fullmatch(link) else None


def _rows(name: str, records: Iterable[tuple[Record, str | None]]) -> list[PostRow]:
    """One file's rows. Dates and counts come last, since one cell can settle how to read all."""
    rows, order = [], None
    dated: Cells = []
    counted: Cells = []
    for record, topic in records:
        cells, order = _cells(record.fields), record.layout.date_order
        time = cells.pop("time") if _CLOCK.fullmatch(cells.get("time", "")) else None
        date, is_speech = _first(cells, _DATE), {"speaker", "time"} <= record.fields.keys()
        if date and time and not is_speech and not re.search(r":|\d{9}", date):
            date, time = f"{date} {time}", None  # the time of day has a column of its own
        link, speaker, copies = _link(cells), cells.get("speaker"), copies_of(record)
        post = Post(record.id or "", record.text, topic, copies, 0, None, link, speaker, time)
        original_id = _first(cells, _ORIGINAL_ID)
        marked = (_first(cells, "isretweet isrepost") or "").lower() in ("true", "1", "yes")
        post.is_repost = marked or bool(original_id or _RETWEET.match(post.text))
        if original_id and (posted := cells.get("retweetedcreatedat")):
            text, link = _RETWEET.sub("", post.text, 1), f"https://x.com/i/status/{original_id}"
            post.original = Post(original_id, text, topic, 1, 0, None, link, None, None)
            dated.append((post.original, posted, record.line))
        if date:
            dated.append((post, date, record.line))
        if count := _first(cells, _REPOSTS):
            counted.append((post, count, record.line))
        own_id = None if ROUNDED_ID.fullmatch(post.id) else record.id
        source, author = _first(cells, _SOURCE), _first(cells, _AUTHOR)
        rows.append(PostRow(post, own_id, source, author, original_id, is_speech))
    dates = read_dates({cell for _, cell, _ in dated}, order)
    remedy = "write them as 2026-03-25 22:00 +01:00, or settle 01/02/2026 with --date-order"
    _fill("date", dated, dates, name, remedy)
    counts = read_counts({cell for _, cell, _ in counted})
    _fill("reposts", counted, counts, name, "write them as whole numbers, such as 1200")
    return rows


def _fill(field: str, cells: Cells, values: Mapping[str, object], name: str, remedy: str) -> None:
    """Set one field of each post to its cell's value, and warn of the cells that have none."""
    for post, cell, _ in cells:
        if values[cell] is not None:
            setattr(post, field, values[cell])
    if unread := [(line, cell) for _, cell, line in cells if values[cell] is None]:
        what = "dates" if field == "date" else "counts of reposts"
        message = "%s: left out (%s): %s that are unreadable or ambiguous, as on line %d, %.40r; %s"
        log.warning(message, name, f"{len(unread):,}", what, *unread[0], remedy)


def _keys(row: PostRow, repeats: Counter[Hashable]) -> list[Hashable]:
    """What a post is known by. The text is part of it, as many files just number their rows."""
    post = row.post
    keys: list[Hashable] = [(row.id, post.text, row.source), (row.id, post.text)] if row.id else []
    if post.url:
        keys += [(post.url, post.text, post.date), (post.url, post.text)]
    elif not row.id and row.author and post.date:  # a chat's message, which may be sent twice
        repeats[message := (row.author, post.date, post.text)] += 1
        keys.append((message, repeats[message]))
    return keys


def differ(one: PostRow, other: PostRow) -> bool:
    """Whether two rows that share a key are two posts all the same."""
    pairs = [(one.id, other.id), (one.source, other.source), (one.post.url, other.post.url)]
    if one.id and one.id == other.id and len(one.id) >= LONG_ID:
        return False
    if not (one.id and other.id):  # their link may be that of an article which both share
        pairs += [(one.author, other.author), (one.post.date, other.post.date)]
    return any(a and b and a != b for a, b in pairs)


def merge(post: Post, again: Post) -> None:
    """Counts only grow, so the higher one is the later export's."""
    post.reposts, post.copies = max(post.reposts, again.reposts), max(post.copies, again.copies)
    post.date, post.url = post.date or again.date, post.url or again.url
    post.original = post.original or again.original


def _identity(post: Post) -> Hashable:
    """The same for a post before and after an edit."""
    return (post.id, post.url) if post.url else post


def _letters(text: str) -> str:
    """What a retweet keeps of a text: its links change, and its last word may be cut short."""
    return re.sub(r"\S*(?:…|\.\.\.)\s*$|https?:\S*|&amp;|\W", "", text).casefold()


def find_originals(rows: list[PostRow]) -> None:
    """Tie each repost to its original: by the id that it names, or else by its text."""
    reposts: dict[tuple[str | None, str, str], list[Post]] = defaultdict(list)
    for row in (row for row in rows if row.post.is_repost):
        lead = _RETWEET.match(row.post.text)
        letters = _letters(row.post.text[lead.end() if lead else 0 :])
        reposts[row.original_id, lead[1].casefold() if lead else "", letters].append(row.post)
    originals = [row for row in rows if reposts and not row.post.is_repost]
    by_id = {row.id: row.post for row in originals if row.id}
    by_text = sorted((_letters(row.post.text), at) for at, row in enumerate(originals))
    for (named, handle, letters), posts in reposts.items():
        beyond = letters + ("\U0010ffff" if len(letters) >= _OPENING else "\0")
        alike = by_text[bisect_left(by_text, (letters,)) : bisect_left(by_text, (beyond,))]
        rivals = [originals[at] for _, at in alike if letters and not named]
        original = by_id.get(named) if named else _retweeted(rivals, handle, posts[0].reposts)
        for post in posts:
            post.original = original or post.original
            post.original_key = named or (handle, letters[:_OPENING])
            if post.original and not original:
                post.original.original_key = named


def _retweeted(rows: list[PostRow], handle: str, reposts: int) -> Post | None:
    """Of the rows that start as a retweet of `handle` does, the likeliest to be its original."""
    by = {row.post: (row.author or "").lstrip("@").casefold() for row in rows}
    possible = (p for p in by if by[p] in (handle, "") or not handle or p.reposts == reposts > 0)
    return min(possible, key=lambda p: (by[p] != handle, abs(p.reposts - reposts)), default=None)
