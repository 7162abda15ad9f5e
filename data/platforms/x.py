"""X's posts: API v2 in its "tweet" or "post" names, twarc2, API v1.1 and the account archive."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any

from data.platforms import as_object, iso_time, objects, unescape
from data.records import Row

_PAGE_KEYS = {"data", "includes", "meta", "errors", "__twarc", "__claimbert"}
_STREAM_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"}
_V2_MARKS = {"edit_history_tweet_ids", "referenced_tweets", "note_tweet", "__twarc"}
_V2_MARKS |= {"edit_history_post_ids", "referenced_posts", "note_post"}
# What a flat row restates or has no use for. Any other key, such as a label, is kept.
_V2_DROPPED = _V2_MARKS | {"public_metrics", "entities", "context_annotations", "attachments"}
_V2_DROPPED |= {"edit_controls", "display_text_range", "in_reply_to_user", "media_metadata"}
_V1_DROPPED = {
    *("id_str", "full_text", "truncated", "extended_tweet", "display_text_range", "user"),
    *("entities", "extended_entities", "retweeted_status", "quoted_status", "edit_info"),
    *("in_reply_to_status_id", "in_reply_to_status_id_str", "in_reply_to_user_id_str"),
    *("quoted_status_id", "quoted_status_id_str", "quoted_status_permalink", "metadata"),
}


def posts(value: Row, unread: Counter[str], notes: Mapping[str, str]) -> list[Row] | None:
    """`notes` is from `archive_notes`."""
    if _is_post(value):
        return [_flat_v1(value, notes) if "id_str" in value else _flat_v2(value, {}, {})]
    if not _is_page(value) and not (len(value) == 1 and value.keys() <= _STREAM_NOTICES):
        return None
    includes, data = as_object(value.get("includes")), objects(value.get("data"))
    users = _by_id(includes.get("users"))
    included = _by_id(includes.get("tweets") or includes.get("posts")) | _by_id(data)
    rows = [_flat_v2(post, users, included) for post in data if "text" in post]
    unread["entries with no post, such as errors or users"] += not rows
    return rows


def archive_notes(items: Iterable[Any]) -> dict[str, str]:
    """The long texts in an archive's note-tweet.js, by the time that ties each to its post."""
    notes = {}
    for note in (as_object(as_object(item).get("noteTweet")) for item in items):
        text = as_object(note.get("core") or note.get("noteTweetResults")).get("text")
        notes[str(note.get("createdAt"))[:19]] = unescape(text) if isinstance(text, str) else ""
    return notes


def iso_date(written: Any) -> Any:
    """Such as "Sun Mar 01 09:00:00 +0000 2026" in ISO 8601, and anything else as it is."""
    moment = parsedate_tz(str(written))
    return iso_time(mktime_tz(moment)) if moment and moment[0] < 9999 else written


def _is_page(value: Row) -> bool:
    """Whether `value` is a whole reply from API v2. It may hold users, or only errors."""
    if "data" not in value or "text" in value:
        return bool(value) and value.keys() <= _PAGE_KEYS
    items = objects(value["data"])
    if len(value.keys() & _PAGE_KEYS) > 1:  # others wrap rows in "data" too, but without these
        return all("id" in item and ("text" in item or "username" in item) for item in items)
    return bool(items) and all(map(_is_post, items))


def _is_post(value: Row) -> bool:
    if "id_str" in value:
        return "full_text" in value or "text" in value
    nested = (value.get("public_metrics"), "author_id" in value and value.get("author"))
    marked = any(isinstance(part, dict) for part in nested) or not _V2_MARKS.isdisjoint(value)
    return marked and "id" in value and "text" in value


def _flat_v2(post: Row, users: Mapping[str, Row], included: Mapping[str, Row]) -> Row:
    references = post.get("referenced_tweets") or post.get("referenced_posts")
    by_type = {str(reference.get("type")): reference for reference in objects(references)}
    retweeted = by_type.get("retweeted", {})
    original = included.get(str(retweeted.get("id")), retweeted)  # twarc2 merges it in place
    author = post.get("author") or users.get(str(post.get("author_id")))
    row = {
        "id": post.get("id"),
        "text": _whole_text(post, original),
        "created_at": post.get("created_at"),
        "author_id": post.get("author_id"),
        "author": author.get("username") if isinstance(author, dict) else author,
        "lang": post.get("lang"),
        "conversation_id": post.get("conversation_id"),
        "parent_id": by_type.get("replied_to", {}).get("id") or post.get("parent_id"),
        "quoted_id": by_type.get("quoted", {}).get("id"),
        "retweeted_id": retweeted.get("id"),
        "retweeted_created_at": original.get("created_at"),
    }
    for key, count in as_object(post.get("public_metrics")).items():
        row.setdefault("retweet_count" if key == "repost_count" else key, count)
    return _completed(row, post, _V2_DROPPED)


def _flat_v1(post: Row, notes: Mapping[str, str]) -> Row:
    user, original = as_object(post.get("user")), as_object(post.get("retweeted_status"))
    created_at = iso_date(post.get("created_at"))
    text, note = _whole_text(post, original), notes.get(str(created_at)[:19], "")
    # A thread's posts can share a second, so the note must also begin as the post does.
    body = text if note.startswith("@") else re.sub(r"^(@\w+ )+", "", text)
    author = user.get("screen_name") or post.get("author") or (None if user else post.get("user"))
    row = {
        "id": post["id_str"],
        "text": text.removesuffix(body) + note if note and note[:10] == body[:10] else text,
        "created_at": created_at,
        "author_id": user.get("id_str") or user.get("id") or post.get("author_id"),
        "author": author,
        "lang": post.get("lang"),
        "conversation_id": post.get("conversation_id_str") or post.get("conversation_id"),
        "parent_id": post.get("in_reply_to_status_id_str") or post.get("in_reply_to_status_id"),
        "quoted_id": post.get("quoted_status_id_str") or post.get("quoted_status_id"),
        "retweeted_id": original.get("id_str"),
        "retweeted_created_at": original.get("created_at"),
    }
    return _completed(row, post, _V1_DROPPED)


def _completed(row: Row, post: Row, dropped: Container[str]) -> Row:
    row |= {key: str(row[key]) for key in row if key.endswith("id") and row[key] is not None}
    row |= {key: item for key, item in post.items() if key not in row and key not in dropped}
    count = re.fullmatch(r"(\d{1,19})(\.0)?", str(row.get("retweet_count")))  # text, in an archive
    row.setdefault("reposts", count and int(count[1]))
    row.setdefault("url", f"https://x.com/i/status/{row['id']}")
    return row


def _whole_text(post: Row, retweeted: Row) -> str:
    """A retweet's own text is cut short, so its "RT @name: " goes before the original's."""
    text = _text(post)
    if original := _text(retweeted):
        text = (prefix[0] if (prefix := re.match(r"RT @\w+: ", text)) else "") + original
    return unescape(text)


def _text(post: Row) -> str:
    long = as_object(post.get("note_tweet") or post.get("note_post") or post.get("extended_tweet"))
    texts = (part.get(key) for part in (long, post) for key in ("full_text", "text"))
    return str(next(filter(None, texts), ""))


def _by_id(value: Any) -> dict[str, Row]:
    return {str(item["id"]): item for item in objects(value) if "id" in item}
