"""Find the rows in JSON: objects, strings, X's pages and posts, and the wrappers put around them."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from data import posts
from data.columns import is_usual, split_named, value_at
from data.json_stream import json_values
from data.records import Columns, Row
from data.sources import Source, decode

log = logging.getLogger(__name__)

_STREAM_NOTICES = {"delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning"}


def read_json(pieces: Iterable[str], source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row in a JSON or JSON Lines file, with the line on which its value starts."""
    notes = _archive_notes(source)
    without_posts: Counter[str] = Counter()
    for line, value in json_values(pieces, source.name):
        found = False
        for row in _rows(value, columns, notes, f"{source.name}, line {line}"):
            found = True
            yield line, row
        without_posts["count"] += not found
    if count := without_posts["count"]:
        log.info("%s: entries that hold no post, such as errors or users: %d", source.name, count)


def _rows(value: Any, columns: Columns, notes: Mapping[str, str], where: str) -> Iterator[Row]:
    if isinstance(value, str) or value is None:
        yield {"text": value}
    elif not isinstance(value, dict):
        kind = "a list" if isinstance(value, list) else repr(value)[:20]
        raise ValueError(f'{where}: {kind} is not a post; write each as {{"text": "..."}}')
    elif posts.is_post(value):
        yield posts.flat_post(value, notes)
    elif _has_text(value, columns):
        yield value
    elif posts.is_page(value):
        yield from posts.page_posts(value)
    elif isinstance(inner := value.get("tweet"), dict):  # an archive's entry
        yield from _rows(
            inner | {k: v for k, v in value.items() if k != "tweet"}, columns, notes, where
        )
    elif len(value) == 1 and value.keys() <= _STREAM_NOTICES:
        return
    elif (items := _unwrapped(value, columns, where)) is not None:
        for item in items:
            yield from _rows(item, columns, notes, where)
    else:
        yield value


def _has_text(value: Any, columns: Columns) -> bool:
    if not isinstance(value, dict):
        return False
    if columns.text and isinstance(value_at(value, columns.text), str):
        return True
    return any(
        isinstance(v, str) and is_usual(k, columns, ["text"]) for k, v in value.items()
    ) and not any(
        isinstance(v, list)
        and v
        and k in _WRAPPER_KEYS
        and not isinstance(value.get("text"), str)
        and _has_text(v[0], columns)
        for k, v in value.items()
    )


_WRAPPER_KEYS = {"data", "posts", "tweets", "statuses", "items", "results", "records", "rows"}


def _unwrapped(value: Row, columns: Columns, where: str) -> list[Any] | None:
    """The rows inside an object that is not itself a row, if it has a shape that we know."""
    names, table = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(table, list):  # pandas, orient="split"
        if not all(isinstance(cells, list) and len(cells) == len(names) for cells in table):
            return None
        return [dict(zip(map(str, names), cells, strict=True)) for cells in table]
    lists = {
        key: items
        for key, items in value.items()
        if isinstance(items, list) and any(_has_text(item, columns) for item in items[:100])
    }
    if len(lists) == 1:  # {"statuses": [...], "count": 2}
        return next(iter(lists.values()))
    if lists and all(split_named(key) for key in lists):  # {"train": [...], "test": [...]}
        return [
            i | {"split": key} if isinstance(i, dict) else i for key in lists for i in lists[key]
        ]
    if lists:
        raise ValueError(
            f"{where}: {' and '.join(map(repr, lists))} each hold posts; save one to a file of its own"
        )
    parts = list(value.values())
    if any(is_usual(key, columns, ["text"]) for key in value):  # a column at a time
        if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
        if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts) and all(
            key.isdigit() for key in parts[0]
        ):
            return [{name: part[key] for name, part in value.items()} for key in parts[0]]
    if len(parts) > 1 and all(_has_text(part, columns) for part in parts):  # keyed by id
        return [part if "id" in part else {"id": key} | part for key, part in value.items()]
    if len(parts) == 1 and isinstance(parts[0], dict):
        return parts
    if any(key in _WRAPPER_KEYS and part == [] for key, part in value.items()):
        return []
    return None


def _archive_notes(source: Source) -> dict[str, str]:
    notes = source.beside("note-tweet.js") if source.path.suffix == ".js" else None
    if notes is None:
        return {}
    with notes.open() as stream:
        values = json_values(decode(stream, notes.name), notes.name)
        return posts.archive_notes(value for _, value in values)
