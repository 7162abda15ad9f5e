"""Mastodon's posts: statuses from the API, and the ActivityPub outbox of an account's archive."""

import html
import re
from collections import Counter
from typing import Any

from data.platforms import as_object, flat_row, objects, paragraphs
from data.records import Row

_STATUS_KEYS = {"in_reply_to_id", "reblog", "reblogs_count", "spoiler_text"}


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    is_status = value.keys() & _STATUS_KEYS or "acct" in as_object(value.get("account"))
    if "content" in value and is_status:
        return [_status(value)]
    if "ancestors" in value and "descendants" in value:
        return [
            _status(each) for key in ("ancestors", "descendants") for each in objects(value[key])
        ]
    if "orderedItems" in value:  # likes.json and bookmarks.json hold only addresses
        items = objects(value["orderedItems"])
        return [row for item in items for row in posts(item, unread) or []]
    note = as_object(value.get("object", value))
    if note.get("type") in ("Note", "Question") and "content" in note:
        audience = f"{note.get('to', 'Public')} {note.get('cc')}"
        if "Public" in audience or "/followers" in audience:
            return [_note(note)]
    elif not ("type" in value and ("inbox" in value or value.keys() >= {"actor", "object"})):
        return None
    unread["direct messages, profiles, and boosts that are only an address"] += 1
    return []


def _status(status: Row) -> Row:
    status = status | as_object(status.get("reblog"))  # a boost has no text of its own
    return flat_row(
        status,
        {"content", "language", *_STATUS_KEYS},
        id=status.get("id"),
        text=paragraphs(status.get("spoiler_text"), _plain(status.get("content"))),
        created_at=status.get("created_at"),
        author=as_object(status.get("account")).get("acct") or status.get("author"),
        lang=status.get("language") or status.get("lang"),
        parent_id=status.get("in_reply_to_id"),
        reposts=status.get("reblogs_count"),
        url=status.get("url") or status.get("uri"),
    )


def _note(note: Row) -> Row:
    return flat_row(
        note,
        ("content", "summary", "type", "published", "inReplyTo", "attributedTo", "conversation"),
        id=note.get("id"),
        text=paragraphs(note.get("summary"), _plain(note["content"])),
        created_at=note.get("published"),
        author=str(note.get("attributedTo", "")).rpartition("/")[2] or None,
        lang=next(iter(as_object(note.get("contentMap"))), None),
        conversation_id=note.get("conversation"),
        parent_id=note.get("inReplyTo"),
        reposts=as_object(note.get("shares")).get("totalItems"),
        url=note.get("url") or note.get("id"),
    )


def _plain(content: Any) -> str:
    """The text of the sanitised HTML that a server sends, with its paragraphs and line breaks."""
    text = re.sub(r"</(?:p|blockquote|pre|h\d)>", "\n\n", str(content or ""))
    text = re.sub(r"<br ?/?>|</li>", "\n", text)
    return html.unescape(re.sub(r"\n{3,}", "\n\n", re.sub(r"</?[a-z][^<>]*+>", "", text)))
