"""X's posts as its own web app receives them, bare or as Zeeschuimer saves them."""

import re
from collections import Counter

from data.platforms import as_object, at, flat_row, unescape
from data.platforms.x import iso_date
from data.records import Row


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    """Only `rest_id` is safe. A browser turns the other ids into numbers, which rounds them."""
    post = _unwrapped(value["data"] if "item_id" in value and "data" in value else value)
    legacy = as_object(post.get("legacy"))
    if "full_text" not in legacy:
        return None
    original = _unwrapped(as_object(legacy.get("retweeted_status_result")).get("result"))
    text = _text(post)
    if whole := _text(original):  # a retweet's own text is cut short
        text = (prefix[0] if (prefix := re.match(r"RT @\w+: ", text)) else "") + whole
    post_id = post.get("rest_id") or legacy.get("id_str") or value.get("item_id")
    user = as_object(next(iter(at(post, "core.user_results.result")), None))
    row = flat_row(
        {key: value[key] for key in value.keys() & {"label"}} | post,
        ("legacy",),
        id=post_id,
        text=unescape(text).strip(),
        created_at=iso_date(legacy.get("created_at")),
        author=next(iter(at(user, "core.screen_name") + at(user, "legacy.screen_name")), None),
        lang=legacy.get("lang"),
        conversation_id=legacy.get("conversation_id_str"),
        parent_id=legacy.get("in_reply_to_status_id_str"),
        reposts=legacy.get("retweet_count"),
        url=f"https://x.com/i/status/{post_id}" if post_id else None,
        retweeted_id=original.get("rest_id"),
        retweeted_created_at=iso_date(as_object(original.get("legacy")).get("created_at")),
    )
    return [row]


def _unwrapped(value: object) -> Row:
    """A post whose replies are limited lies one level down."""
    post = as_object(value)
    return post if "legacy" in post else as_object(post.get("tweet"))


def _text(post: Row) -> str:
    texts = at(post, "note_tweet.note_tweet_results.result.text") + at(post, "legacy.full_text")
    return str(texts[0]) if texts else ""
