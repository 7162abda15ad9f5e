"""What is particular to Meta's exports of chats: their encoding, and their notices."""

import contextlib

import regex

from data.records import Row

_NOTICE_TYPES = ("Subscribe", "Unsubscribe", "Call")
_NAME = r"\p{Lu}[\p{L}\p{M}.'’-]*(?: \p{L}[\p{L}\p{M}.'’-]*){0,4}"
_DEEDS = regex.compile(
    r"(?:sent (?:an attachment|a live location)|(?:unsent|liked) a message"
    r"|(?:left|joined) the (?:group|call)"
    rf"|(?:added|removed) (?:you|{_NAME})(?:(?:,| and) (?:{_NAME}|\d+ others))*"
    r" (?:to|from) the group|named the group .*|changed the group photo"
    r"|set (?:the|your|his|her|their own) nickname .*"
    r"|(?:started|missed) (?:a|an|your) (?:video |audio )?(?:call|chat)(?: from .{1,60})?)\.?"
)
_REACTION = regex.compile(r"(?i)(?:.{1,60} )?reacted \P{L}+ to your message\.?|liked a message")


def decoded(text: str) -> str:
    """Meta writes each byte of UTF-8 as a character."""
    with contextlib.suppress(UnicodeError):
        return text.encode("latin-1").decode()
    return text


def is_notice(message: Row) -> bool:
    """Whether Meta wrote it. Newer exports show that only by telling of the sender, by name."""
    sender = decoded(str(message.get("sender_name") or message.get("senderName") or "")).strip()
    if not sender:
        return False
    if message.get("type") in _NOTICE_TYPES or "call_duration" in message:
        return True
    content = decoded(str(message.get("content") or "")).strip()
    subjects = (f"{name} " for name in (sender, sender.split()[0], "You", "A contact"))
    deeds = (content.removeprefix(each) for each in subjects if content.startswith(each))
    return bool(_REACTION.fullmatch(content)) or any(map(_DEEDS.fullmatch, deeds))
