"""Read a page of Telegram Desktop's HTML export, which is what it writes unless asked for JSON."""

import logging
import re

from lxml import html

from data.formats.web_page import keep_what_shows, parsed
from data.masking import MENTION
from data.platforms import flat_row
from data.platforms.telegram import masked_message
from data.records import Row

log = logging.getLogger(__name__)

_DATE = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)(?: UTC([+-]\d\d:\d\d))?")
_TEXT = ".//div[@class='text' or @class='question bold']"  # the second is a poll's


def messages(content: bytes, name: str, encoding: str | None) -> list[tuple[int, Row]]:
    """Each message with its line, in the columns of the JSON export, but with no sender."""
    page = parsed(content, name, encoding)
    keep_what_shows(page)
    rows: list[tuple[int, Row]] = []
    roots: dict[str | None, str] = {}
    notices = 0
    for message in page.find_class("message"):
        number = message.get("id", "").removeprefix("message")
        if "service" in message.classes:
            notices += not number.startswith("-")  # those only show the day
            continue
        parent = _parent(message)
        roots[number] = roots.get(parent, parent or number)
        columns = {"id": number, "text": _text(message), "created_at": _date(message)}
        row = flat_row({}, (), **columns, conversation_id=roots[number], parent_id=parent)
        rows.append((message.sourceline, row))
    if notices:
        log.warning("%s: not read (%d): service messages, such as joins and pins", name, notices)
    return rows


def _text(message: html.HtmlElement) -> str:
    for line_break in message.iter("br"):
        line_break.tail = f"\n{line_break.tail or ''}"
    for name in message.xpath(".//a[contains(@onclick, 'ShowMentionName')]"):
        name.clear(keep_tail=True)
        name.text = MENTION
    parts = (part.text_content().strip() for part in message.xpath(_TEXT))
    return masked_message("\n\n".join(parts))


def _date(message: html.HtmlElement) -> str | None:
    """In ISO 8601, since Telegram always puts the day first. Older exports name no zone."""
    written = message.xpath("string(.//div[contains(@class, 'date')]/@title)")
    if not (date := _DATE.fullmatch(written)):
        return str(written) or None
    day, month, year, time, zone = date.groups("")
    return f"{year}-{month}-{day}T{time}{zone}"


def _parent(message: html.HtmlElement) -> str | None:
    link = message.xpath("string(.//div[contains(@class, 'reply_to')]/a/@href)")
    return link.partition("#go_to_message")[2] or None
