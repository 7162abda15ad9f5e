"""Reddit's submissions and comments, from dumps and from the API's listings."""

import re
from collections import Counter

from data.conversations import plain_id
from data.platforms import as_object, flat_row, iso_time, objects, paragraphs, unescape
from data.records import REMOVED, Row

_RESTATED = {"title", "selftext", "selftext_html", "body", "body_html"}
_MARKDOWN = re.compile(  # a link, bold text, an escape, and words that were struck out
    r"\[([^\[\]]*+)\]\((https?://[^\s\[]+)\)|\*\*(\w[^*\n]*+)\*\*|\\([!-/:-@\[-`{-~])|~~[^~\n]+~~ ?"
)
_QUOTATION = re.compile(r"(?m)^ *>(?![!\d]).*\n?")  # but neither a spoiler nor ">50% of them"


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    kind, data = value.get("kind"), as_object(value.get("data"))
    if kind == "more" and data:
        unread['"more" stubs, whose comments Reddit did not send'] += 1
        return []
    if kind == "Listing" or (kind in ("t1", "t3") and data):
        rows = [] if kind == "Listing" else [flat_post(data | value)]
        for thing in objects(data.get("children") or data.get("replies")):
            found = posts(thing, unread)
            unread["entries that are no posts"] += found is None
            rows += found or []
        return rows
    parent = str(value.get("parent_id"))
    is_comment = value.keys() & {"link_id", "subreddit"} or parent.startswith(("t1_", "t3_"))
    if not is_submission(value) and not (is_comment and "body" in value and "text" not in value):
        return None
    replies = (posts(reply, unread) or [] for reply in objects(value.get("replies")))
    return [flat_post(value), *(row for rows in replies for row in rows)]


def is_submission(row: Row) -> bool:
    marked = "selftext" in row or "is_self" in row or row.keys() >= {"subreddit", "permalink"}
    return marked and "title" in row and "text" not in row


def flat_post(post: Row) -> Row:
    title, body = post.get("title"), post.get("selftext") or post.get("body")
    parts = unescape(str(title or "")), plain(str(body or ""), is_reply=not title)
    link = re.sub(r"^/", "https://www.reddit.com/", str(post.get("permalink") or ""))
    return flat_row(
        {"linked_url": post.get("url")} | post,
        _RESTATED,
        id=post.get("id"),
        text=paragraphs(*(part for part in parts if not REMOVED.fullmatch(part))),
        created_at=iso_time(post.get("created_utc")),
        author=post.get("author"),
        lang=post.get("lang"),
        conversation_id=post.get("id") if title else plain_id(str(post.get("link_id") or "")),
        parent_id=plain_id(str(post.get("parent_id") or "")),
        reposts=post.get("num_crossposts"),
        url=link or None,
    )


def plain(body: str, is_reply: bool) -> str:
    """Without Markdown. What a reply quotes is not its author's claim."""
    body = unescape(body).replace("&#x200B;", "").replace("&nbsp;", " ")
    body = _QUOTATION.sub("", body) if is_reply else body
    body = _MARKDOWN.sub(lambda match: " ".join(filter(None, match.groups())), body)
    return re.sub(r"\n{3,}", "\n\n", body)
