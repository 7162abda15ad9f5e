"""Flatten each site's posts into plain rows with the same columns.

Each module has `posts(value, unread)`: the rows in a JSON object, or None if it is not that site's.
What it leaves out is counted in `unread`. A flat row has none of the keys that mark a site's
shapes, so reading one again never unescapes its text twice.
"""

import html
import re
from collections.abc import Container
from datetime import UTC, datetime
from typing import Any

from data.records import Row

COLUMNS = ("id", "text", "created_at", "author", "lang", "conversation_id", "parent_id")


def flat_row(post: Row, restated: Container[str], **columns: Any) -> Row:
    """`columns`, then the post's other plain values and any label, less the `restated` keys."""
    row = dict.fromkeys((*COLUMNS, "reposts", "url")) | columns
    row |= {key: str(row[key]) for key in row if key.endswith("id") and row[key] is not None}
    others = ((k, v) for k, v in post.items() if k not in row and k not in restated)
    return row | {k: v for k, v in others if k == "label" or not isinstance(v, dict | list)}


def iso_time(seconds: Any) -> Any:
    """A Unix time, in seconds or milliseconds, as X's API writes times; anything else as it is."""
    try:
        scale = 1000 if float(seconds) > 1e11 else 1
        return f"{datetime.fromtimestamp(float(seconds) / scale, UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    except (TypeError, ValueError, OverflowError, OSError):
        return seconds


def paragraphs(*parts: Any) -> str:
    return "\n\n".join(filter(None, (str(part or "").strip() for part in parts)))


def unescape(text: str) -> str:
    """Undo the only three escapes that X and Reddit make."""
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def from_html(text: str) -> str:
    """The text of the sanitised HTML that a server sends, with its paragraphs and line breaks."""
    text = re.sub(r"<br ?/?>|</li>", "\n", re.sub(r"</(?:p|blockquote|pre|h\d)>", "\n\n", text))
    text = re.sub(r"</?[a-z]+\d?(?: [\w-]+=[^<>]*+)?>", "", text)
    return html.unescape(re.sub(r"\n{3,}", "\n\n", text))


def at(value: Any, path: str) -> list[Any]:
    """Everything at a dotted path, which may lead through lists."""
    found = [value]
    for key in [path] if path in as_object(value) else path.split("."):
        parts = (item[key] for item in objects(found) if item.get(key) is not None)
        found = [item for part in parts for item in (part if isinstance(part, list) else [part])]
    return found


def as_object(value: Any) -> Row:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Row]:
    """The objects in a list, or the one object."""
    return [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, dict)]
