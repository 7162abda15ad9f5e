"""Flatten posts from X into plain rows that hold each post's whole text.

X has had several shapes: API v2 (which says "tweet" or, since 2026, "post" in its keys), twarc2's
flattening of it, API v1.1, and the account archive. A flat row has none of the keys that mark these
shapes, so reading one again never unescapes its text twice.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from data.records import Row

_PAGE_KEYS = {"data", "includes", "meta", "errors", "__twarc", "__claimbert"}
_V2_MARKS = {
    *("edit_history_tweet_ids", "referenced_tweets", "note_tweet", "__twarc"),
    *("edit_history_post_ids", "referenced_posts", "note_post"),
}
# What a flat row restates or has no use for. Any other key, such as a label, is kept.
_V2_DROPPED = _V2_MARKS | {
    *("public_metrics", "entities", "context_annotations", "attachments", "edit_controls"),
    *("display_text_range", "in_reply_to_user", "media_metadata"),
}
_V1_DROPPED = {
    *("id_str", "full_text", "truncated", "extended_tweet", "display_text_range", "user"),
    *("entities", "extended_entities", "retweeted_status", "quoted_status", "edit_info"),
    *("in_reply_to_status_id", "in_reply_to_status_id_str", "in_reply_to_user_id_str"),
    *("quoted_status_id", "quoted_status_id_str", "quoted_status_permalink", "metadata"),
}
_RETWEET_PREFIX = re.compile(r"RT @\w+: ")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def is_page(value: Row) -> bool:
    """Whether `value` is a whole reply from API v2. It may hold users, or only errors."""
    if "data" not in value:
        return bool(value) and value.keys() <= _PAGE_KEYS
    items = _objects(value["data"])
    if "text" in value:
        return False
    if len(value.keys() & _PAGE_KEYS) > 1:  # others wrap rows in "data" too, but without these
        return all("id" in item and ("text" in item or "username" in item) for item in items)
    return bool(items) and all(map(is_post, items))


def is_post(value: Row) -> bool:
    """Whether `value` is a post in one of X's shapes."""
    if "id_str" in value:
        return "full_text" in value or "text" in value
    if "id" not in value or "text" not in value:
        return False
    nested = isinstance(value.get("public_metrics"), dict) or (
        "author_id" in value and isinstance(value.get("author"), dict)
    )
    return nested or not _V2_MARKS.isdisjoint(value)


def page_posts(page: Row) -> Iterator[Row]:
    """The posts of one reply from API v2 as flat rows, joined with the page's `includes`."""
    includes = _object(page.get("includes"))
    users = _by_id(includes.get("users"))
    included = _by_id(includes.get("tweets") or includes.get("posts")) | _by_id(page.get("data"))
    for post in _objects(page.get("data")):
        if "text" in post:
            yield _flat_v2(post, users, included)


def flat_post(post: Row, notes: Mapping[str, str]) -> Row:
    """A post that `is_post` accepts, as a flat row. `notes` is from `archive_notes`."""
    return _flat_v1(post, notes) if "id_str" in post else _flat_v2(post, {}, {})


def archive_notes(items: Iterable[Any]) -> dict[str, str]:
    """The long texts in an archive's note-tweet.js, by the time that ties each to its post."""
    notes = {}
    for item in items:
        note = _object(_object(item).get("noteTweet"))
        text = _object(note.get("core") or note.get("noteTweetResults")).get("text")
        if isinstance(text, str):
            notes[str(note.get("createdAt"))[:19]] = text
    return notes


def _flat_v2(post: Row, users: Mapping[str, Row], included: Mapping[str, Row]) -> Row:
    references = post.get("referenced_tweets") or post.get("referenced_posts")
    by_type = {str(reference.get("type")): reference for reference in _objects(references)}
    retweeted = by_type.get("retweeted", {})
    original = included.get(str(retweeted.get("id")), retweeted)  # twarc2 merges it in place
    author = post.get("author") or users.get(str(post.get("author_id")))
    row = {
        "id": _id(post.get("id")),
        "text": _whole_text(_v2_text(post), _v2_text(original)),
        "created_at": post.get("created_at"),
        "author_id": _id(post.get("author_id")),
        "author": author.get("username") if isinstance(author, dict) else author,
        "lang": post.get("lang"),
        "conversation_id": _id(post.get("conversation_id")),
        "parent_id": _id(by_type.get("replied_to", {}).get("id") or post.get("parent_id")),
        "quoted_id": _id(by_type.get("quoted", {}).get("id")),
        "retweeted_id": _id(retweeted.get("id")),
    }
    for key, count in _object(post.get("public_metrics")).items():
        row.setdefault("retweet_count" if key == "repost_count" else key, count)
    return row | {k: v for k, v in post.items() if k not in row and k not in _V2_DROPPED}


def _flat_v1(post: Row, notes: Mapping[str, str]) -> Row:
    user, original = _object(post.get("user")), _object(post.get("retweeted_status"))
    created_at = _iso_time(post.get("created_at"))
    text = _whole_text(_v1_text(post), _v1_text(original))
    note = notes.get(str(created_at)[:19], "")
    # A thread's posts can share a second, so the note must also begin as the post does.
    mentions = re.match(r"(@\w+ )*", text)
    lead = mentions[0] if mentions and not note.startswith("@") else ""
    if note and _unescape(note)[:10] == text[len(lead) :][:10]:
        text = lead + _unescape(note)
    row = {
        "id": _id(post["id_str"]),
        "text": text,
        "created_at": created_at,
        "author_id": _id(user.get("id_str") or user.get("id") or post.get("author_id")),
        "author": user.get("screen_name")
        or post.get("author")
        or (None if user else post.get("user")),
        "lang": post.get("lang"),
        "conversation_id": _id(post.get("conversation_id_str") or post.get("conversation_id")),
        "parent_id": _id(
            post.get("in_reply_to_status_id_str") or post.get("in_reply_to_status_id")
        ),
        "quoted_id": _id(post.get("quoted_status_id_str") or post.get("quoted_status_id")),
        "retweeted_id": _id(original.get("id_str")),
    }
    return row | {k: v for k, v in post.items() if k not in row and k not in _V1_DROPPED}


def _v2_text(post: Row) -> Any:
    return _object(post.get("note_tweet") or post.get("note_post")).get("text") or post.get("text")


def _v1_text(post: Row) -> Any:
    extended = _object(post.get("extended_tweet")).get("full_text")
    return extended or post.get("full_text") or post.get("text")


def _whole_text(own: Any, retweeted: Any) -> str:
    """A retweet's own text is cut short, so its "RT @name: " goes before the original's."""
    text = "" if own is None else str(own)
    if retweeted:
        prefix = _RETWEET_PREFIX.match(text)
        text = f"{prefix[0] if prefix else ''}{retweeted}"
    return _unescape(text)


def _unescape(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _iso_time(value: Any) -> Any:
    """A time such as "Sun Mar 01 09:00:00 +0000 2026" as API v2 writes it; any other as it is."""
    try:
        _, month, rest = value.split(" ", 2)  # %b would follow the user's locale
        moment = datetime.strptime(f"{_MONTHS.index(month) + 1} {rest}", "%m %d %H:%M:%S %z %Y")
        return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    except (AttributeError, ValueError, OverflowError):
        return value


def _id(value: Any) -> str | None:
    return None if value is None else str(value)


def _object(value: Any) -> Row:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Row]:
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, dict)]


def _by_id(value: Any) -> dict[str, Row]:
    return {str(item["id"]): item for item in _objects(value) if "id" in item}
