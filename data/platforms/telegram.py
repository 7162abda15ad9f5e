"""Telegram Desktop's JSON export, of one chat or of a whole account."""

import re
from collections import Counter
from collections.abc import Iterator

from data.masking import MENTION, masked
from data.platforms import as_object, flat_row, iso_time, objects, paragraphs
from data.records import Row

_RESTATED = ("type", "from", "date_unixtime", "reply_to_message_id")
_SHARED = ("group", "channel")  # how the types end of all chats but private ones
_USERNAME = re.compile(r"(?<![\w/=])@[A-Za-z]\w{3,31}\b", re.ASCII)  # but not inside a link


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    if "list" in as_object(value.get("chats") or value.get("left_chats")):
        lists = (as_object(value.get(key)).get("list") for key in ("chats", "left_chats"))
        chats = [chat for each in lists for chat in objects(each)]
        shared = [chat for chat in chats if str(chat.get("type")).endswith(_SHARED)]
        unread["private chats; to read one, export it alone"] += len(chats) - len(shared)
        # Chats number their messages separately.
        return [row for chat in shared for row in _chat(chat, f"{chat.get('id')}/", unread)]
    if "type" in value and any(map(_is_message, objects(value.get("messages")))):
        return list(_chat(value, "", unread))
    if _is_message(value) and value.keys() & {"text_entities", "from_id", "actor_id"}:
        return [row | {"conversation_id": None} for row in _chat({"messages": value}, "", unread)]
    return None


def masked_message(text: str) -> str:
    """As `masked`, and without Telegram's usernames."""
    return _USERNAME.sub(MENTION, masked(text))


def _is_message(value: Row) -> bool:
    return value.get("type") in ("message", "service", "unsupported")


def _text(value: object, is_public: bool) -> str:
    """Styled parts are joined, and the blocks of a rich message are paragraphs. Struck ones go."""
    if isinstance(value, list):
        return "".join(_text(part, is_public) for part in value)
    if not isinstance(value, dict):
        return str(value or "")
    if value.get("type") == "strikethrough":
        return ""
    if value.get("type") == "mention_name" and not is_public:  # of someone with no username
        return MENTION
    keys = ("title", "caption", "blocks", "items", "rows", "cells")
    blocks = [_text(block, is_public) for key in keys for block in objects(value.get(key))]
    text = _text(value.get("text"), is_public)
    return paragraphs(text, *blocks) if blocks else text


def _chat(chat: Row, prefix: str, unread: Counter[str]) -> Iterator[Row]:
    roots: dict[str | None, str] = {}
    is_public = chat.get("type") == "public_channel"
    has_links = str(chat.get("type")).endswith(("channel", "supergroup"))
    for message in objects(chat.get("messages")):
        if message.get("type") in ("service", "unsupported"):
            unread["service messages, such as joins and pins"] += 1
            continue
        own, poll = f"{prefix}{message.get('id')}", as_object(message.get("poll"))
        said = message.get("text") or message.get("rich_message") or poll.get("question")
        text = _text(said, is_public)
        is_reply = message.get("reply_to_message_id") and "reply_to_peer_id" not in message
        parent = f"{prefix}{message['reply_to_message_id']}" if is_reply else None
        roots[own] = roots.get(parent, parent or own)
        yield flat_row(
            {"chat": chat.get("name"), "chat_id": chat.get("id")} | message,
            _RESTATED,
            id=own,
            text=text if is_public else masked_message(text),
            created_at=iso_time(message.get("date_unixtime")) or message.get("date"),
            author=message.get("from"),
            conversation_id=roots[own],
            parent_id=parent,
            url=f"https://t.me/c/{chat.get('id')}/{message.get('id')}" if has_links else None,
        )
