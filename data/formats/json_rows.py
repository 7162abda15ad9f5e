"""Find the rows in JSON: objects, strings, X's pages and posts, and the wrappers around them."""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

from data.columns import value_at
from data.decoding import Text
from data.errors import InputError
from data.formats.json_stream import file_values, json_values
from data.names import is_usual, split_named
from data.platforms import x
from data.records import Columns, Row
from data.sources import Source

log = logging.getLogger(__name__)

_WRAPPER_KEYS = {"data", "posts", "tweets", "statuses", "items", "results", "records", "rows"}
_STREAM_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"}


def read_json(text: Text, source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row in a JSON or JSON Lines file, with the line on which its value starts."""
    notes = _archive_notes(source)
    without_posts = 0
    for line, value in json_values(text):
        rows = _rows(value, columns, notes, f"{source.name}, line {line}")
        without_posts += not rows
        yield from ((line, row) for row in rows)
    if without_posts:
        log.info(
            "%s: entries with no post, such as errors or users: %d", source.name, without_posts
        )


def _rows(value: Any, columns: Columns, notes: Mapping[str, str], where: str) -> list[Row]:
    if isinstance(value, str) or value is None:
        return [{"text": value}]
    if not isinstance(value, dict):
        kind = "a list" if isinstance(value, list) else repr(value)[:20]
        raise InputError(f'{where}: {kind} is not a post; write each as {{"text": "..."}}')
    if x.is_post(value):
        return [x.flat_post(value, notes)]
    if x.is_page(value):
        return list(x.page_posts(value))
    if _is_row(value, columns) or (items := _unwrapped(value, columns, where)) is None:
        return [value]
    return [row for item in items for row in _rows(item, columns, notes, where)]


def _is_row(value: Any, columns: Columns) -> bool:
    """Whether `value` is an object with a text of its own."""
    if not isinstance(value, dict):
        return False
    if isinstance(value_at(value, columns.text or "text"), str):
        return True
    # Beside a list of posts, a "title" or a "message" is about the file.
    if any(_holds_rows(value[key], columns) for key in value.keys() & _WRAPPER_KEYS):
        return False
    return any(isinstance(v, str) and is_usual(key, columns, ["text"]) for key, v in value.items())


def _holds_rows(items: Any, columns: Columns) -> bool:
    return isinstance(items, list) and any(_is_row(item, columns) for item in items[:20])


def _unwrapped(value: Row, columns: Columns, where: str) -> list[Any] | None:
    """What lies inside an object that is not itself a row, if it has a shape that we know."""
    if isinstance(value.get("tweet"), dict):  # an entry of an account archive
        return [value["tweet"] | {key: item for key, item in value.items() if key != "tweet"}]
    if len(value) == 1 and value.keys() <= _STREAM_NOTICES:
        return []
    lists = [key for key, items in value.items() if _holds_rows(items, columns)]
    if lists and all(map(split_named, lists)):  # {"train": [...], "test": [...]}
        items = ((key, item) for key in lists for item in value[key])
        return [item | {"split": key} if isinstance(item, dict) else item for key, item in items]
    if len(lists) > 1:
        listed = " and ".join(map(repr, lists))
        raise InputError(f"{where}: {listed} each hold posts; save one to a file of its own")
    if lists:  # {"statuses": [...], "count": 2}
        return list(value[lists[0]])
    if (rows := _from_data_frame(value, columns)) is not None:
        return rows
    parts = list(value.values())
    if len(parts) == 1 and isinstance(parts[0], dict):  # {"result": {...}}
        return parts if _is_row(parts[0], columns) else _unwrapped(parts[0], columns, where)
    if len(parts) > 1 and all(_is_row(part, columns) for part in parts):  # keyed by id
        return [part if "id" in part else {"id": key} | part for key, part in value.items()]
    return [] if any(value[key] == [] for key in value.keys() & _WRAPPER_KEYS) else None


def _from_data_frame(value: Row, columns: Columns) -> list[Row] | None:
    """The rows of a table that pandas or the like wrote as one object."""
    names, table = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(table, list):  # the names, then the rows' cells
        if not all(isinstance(cells, list) and len(cells) == len(names) for cells in table):
            return None
        return [dict(zip(map(str, names), cells, strict=True)) for cells in table]
    if not any(is_usual(name, columns, ["text"]) for name in value):
        return None
    parts = list(value.values())  # a column each, as a list or by row number
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    alike = all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts)
    if alike and all(map(str.isdigit, parts[0])):
        return [{name: part[number] for name, part in value.items()} for number in parts[0]]
    return None


def _archive_notes(source: Source) -> dict[str, str]:
    notes = source.beside("note-tweet.js") if source.path.suffix == ".js" else None
    return x.archive_notes(value for _, value in file_values(notes)) if notes else {}
