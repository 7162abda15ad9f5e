"""Telegram Desktop's JSON export, of one chat or of a whole account."""

from collections import Counter
from collections.abc import Iterator

from data.platforms import as_object, flat_row, iso_time, objects
from data.records import Row

_RESTATED = ("type", "from", "date_unixtime", "reply_to_message_id")


def posts(value: Row, unread: Counter[str]) -> list[Row] | None:
    if "list" in as_object(value.get("chats") or value.get("left_chats")):
        lists = (as_object(value.get(key)).get("list") for key in ("chats", "left_chats"))
        chats = [chat for each in lists for chat in objects(each)]
        # Chats number their messages separately.
        return [row for chat in chats for row in _chat(chat, f"{chat.get('id')}/", unread)]
    if "type" in value and any(map(_is_message, objects(value.get("messages")))):
        return list(_chat(value, "", unread))
    if _is_message(value) and value.keys() & {"text_entities", "from_id", "actor_id"}:
        return [row | {"conversation_id": None} for row in _chat({"messages": value}, "", unread)]
    return None


def _is_message(value: Row) -> bool:
    return value.get("type") in ("message", "service", "unsupported")


def _chat(chat: Row, prefix: str, unread: Counter[str]) -> Iterator[Row]:
    roots: dict[str | None, str] = {}
    has_links = str(chat.get("type")).endswith(("channel", "supergroup"))
    for message in objects(chat.get("messages")):
        if message.get("type") in ("service", "unsupported"):
            unread["service messages, such as joins and pins"] += 1
            continue
        text, own = message.get("text"), f"{prefix}{message.get('id')}"
        parts = text if isinstance(text, list) else [text]
        parts = parts if text else [as_object(message.get("poll")).get("question")]
        is_reply = message.get("reply_to_message_id") and "reply_to_peer_id" not in message
        parent = f"{prefix}{message['reply_to_message_id']}" if is_reply else None
        roots[own] = roots.get(parent, parent or own)
        yield flat_row(
            {"chat": chat.get("name")} | message,
            _RESTATED,
            id=own,
            text="".join(str((p.get("text") if isinstance(p, dict) else p) or "") for p in parts),
            created_at=iso_time(message.get("date_unixtime")) or message.get("date"),
            author=message.get("from"),
            conversation_id=roots[own],
            parent_id=parent,
            url=f"https://t.me/c/{chat.get('id')}/{message.get('id')}" if has_links else None,
        )
