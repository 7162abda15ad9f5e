"""Read a chat that WhatsApp has exported, from Android or iOS, in any country's form."""

import logging
import re
from collections.abc import Iterator

from data.decoding import Text
from data.platforms import anonymous, flat_row
from data.records import REMOVED, Row

log = logging.getLogger(__name__)

_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\ufeff]")  # of direction
# A message that was pasted from another chat has no year.
_DAY = r"\u200f?\d{1,4}\u200f?[./-] ?\d\d?\u200f?(?:[./-] ?\d{0,4}\.?|(?=,.{5,12}\]))(?!\d)"
_CLOCK, _WORDS = r"\d\d?(?:(?:[:.]| h )\d\d){1,2}", r"[^\d\[\]:–\n-]{0,14}?"  # such as " p. m."
_STAMP = rf"(?:{_DAY}{_WORDS}{_CLOCK}|{_CLOCK}{_WORDS}{_DAY}){_WORDS}"
# Android puts a dash after the time, and iOS brackets around it. A notice has no sender.
_SENDER = r'(?:[^"“\n]|["“][^"”:\n]*["”])+?'
_START = rf"[\u200e\u200f\ufeff \t]*(?:\[({_STAMP})\]|({_STAMP})\s[-–])\s(?:({_SENDER}):(?!\S))?"
_NOTICE = re.compile(
    r"(?m) ?<(?:[^<>\d\n]{1,50}|[^<>\n]*\.\w{3,4})>$"  # <Media omitted>, <attached: 1.jpg>
    r"|^.*\.(?:jpe?g|png|webp|mp[34]|opus|m4a|pdf|docx?|xlsx?|vcf)(?: \([^()\n]+\)| •.*)?$"
    r"|^(?:\w+ omitted|null|Missed \w+ call|POLL:|OPTION: .*|location: http.*)$"
    r"|^Messages and calls are end-to-end encrypted.*"
)


def is_chat(lines: list[str]) -> bool:
    starts = [re.match(_START, line) for line in lines if line.strip()]
    is_usual = any(starts[:1]) or sum(map(bool, starts)) > len(starts) / 2
    return is_usual and any(start and start[3] for start in starts)


def read_chat(text: Text) -> Iterator[tuple[int, Row]]:
    """Each message with its first line. `created_at` is as the phone wrote it."""
    content = "\n".join(line.rstrip() for line in text)
    starts = list(re.finditer(f"(?m)^{_START}", content))
    above = content[: starts[0].start() if starts else None]
    line, unread = 1 + above.count("\n"), int(bool(above.strip()))
    for start, end in zip(starts, [*(each.start() for each in starts[1:]), None], strict=False):
        said = re.sub(f"^(?:{_START})+", "", content[start.end() : end]).strip()  # pasted messages
        if start[1]:  # iOS starts its own words with a direction mark, in any language
            said = re.sub("\u200e.*" if start[0][0] == "\u200e" else "^\u200e.*", "", said)
        said = anonymous(_NOTICE.sub("", _MARKS.sub("", said).strip())).strip()
        if start[3] and said and not REMOVED.fullmatch(said):
            date, sender = (_MARKS.sub("", part) for part in (start[1] or start[2], start[3]))
            yield line, flat_row({}, (), text=said, created_at=date, author=sender.strip())
        else:
            unread += 1
        line += content.count("\n", start.start(), end)
    if unread:
        log.warning("%s: not read (%d): notices, attachments, deleted messages", text.name, unread)
