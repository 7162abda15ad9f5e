"""Telegram Desktop's JSON export, of one chat or of a whole account."""

from collections import Counter
from collections.abc import Iterator

from data.masking import masked
from data.platforms import as_object, flat_row, iso_time, objects, paragraphs
from data.records import Row

_RESTATED = ("type", "from", "date_unixtime", "reply_to_message_id")
_SHARED = ("group", "channel")  # how the types end of all chats but private ones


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


def _is_message(value: Row) -> bool:
    return value.get("type") in ("message", "service", "unsupported")


def _text(value: object) -> str:
    """Styled parts are joined, and the blocks of a rich message are paragraphs. Struck ones go."""
    if not isinstance(value, dict):
        return "".join(map(_text, value)) if isinstance(value, list) else str(value or "")
    if value.get("type") == "strikethrough":
        return ""
    keys = ("title", "caption", "blocks", "items", "rows", "cells")
    blocks = [_text(block) for key in keys for block in objects(value.get(key))]
    return paragraphs(_text(value.get("text")), *blocks) if blocks else _text(value.get("text"))


def _chat(chat: Row, prefix: str, unread: Counter[str]) -> Iterator[Row]:
    roots: dict[str | None, str] = {}
    has_links = str(chat.get("type")).endswith(("channel", "supergroup"))
    for message in objects(chat.get("messages")):
        if message.get("type") in ("service", "unsupported"):
            unread["service messages, such as joins and pins"] += 1
            continue
        own, poll = f"{prefix}{message.get('id')}", as_object(message.get("poll"))
        text = _text(message.get("text") or message.get("rich_message") or poll.get("question"))
        is_reply = message.get("reply_to_message_id") and "reply_to_peer_id" not in message
        parent = f"{prefix}{message['reply_to_message_id']}" if is_reply else None
        roots[own] = roots.get(parent, parent or own)
        yield flat_row(
            {"chat": chat.get("name"), "chat_id": chat.get("id")} | message,
            _RESTATED,
            id=own,
            text=text if chat.get("type") == "public_channel" else masked(text),
            created_at=iso_time(message.get("date_unixtime")) or message.get("date"),
            author=message.get("from"),
            conversation_id=roots[own],
            parent_id=parent,
            url=f"https://t.me/c/{chat.get('id')}/{message.get('id')}" if has_links else None,
        )
