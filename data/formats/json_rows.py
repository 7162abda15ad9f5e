"""Find the rows in JSON: a known site's posts, plain objects, their replies and their wrappers."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any

from data.columns import value_at
from data.decoding import Text
from data.errors import InputError
from data.formats.json_stream import file_values, json_values
from data.formats.speech import segments_in
from data.names import RANKS, bare, is_usual, split_named
from data.platforms import as_object, at, bluesky, objects, reddit, sites, telegram, x, x_web
from data.records import Columns, Row
from data.sources import Source

log = logging.getLogger(__name__)

_SITES = (x_web.posts, reddit.posts, bluesky.posts, sites.posts, telegram.posts)
_REPLIES = ("replies", "comments", "children")
# Beside a list with one of these names, a "title" or a "message" is about the file.
_WRAPPERS = {"data", "posts", "tweets", "statuses", "items", "results", "records", "rows"}
_WRAPPERS |= {"messages", "entries"}


def read_json(text: Text, source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row in a JSON or JSON Lines file, with the line on which its value starts."""
    notes = source.beside("note-tweet.js") if source.path.suffix == ".js" else None
    finder = _Finder(columns, x.archive_notes(v for _, v in file_values(notes)) if notes else {})
    found = not columns.posts_at
    for line, value in json_values(text):
        items = at(value, columns.posts_at) if columns.posts_at else [value]
        finder.unread[f"entries with nothing at {columns.posts_at!r}"] += not items
        found = found or bool(items)
        for item in items:
            yield from ((line, row) for row in finder.rows(item, f"{text.name}, line {line}"))
    if not found:
        raise InputError(f"{text.name} has nothing at {columns.posts_at!r}; check --posts-at")
    for what, count in (+finder.unread).items():
        log.warning("%s: not read (%s): %s", text.name, f"{count:,}", what)


class _Finder:
    """Finds one file's rows, and counts what it leaves `unread`."""

    def __init__(self, columns: Columns, notes: dict[str, str]) -> None:
        self.columns, self.notes, self.unread, self.ids_made = columns, notes, Counter[str](), 0

    def rows(self, value: Any, where: str) -> list[Row]:
        if isinstance(value, str) or value is None:
            return [{"text": value}]
        if isinstance(value, list) and value == objects(value):  # one page of several
            return [row for item in value for row in self.rows(item, where)]
        if not isinstance(value, dict):
            kind = "a list" if isinstance(value, list) else repr(value)[:20]
            raise InputError(f'{where}: {kind} is not a post; write each as {{"text": "..."}}')
        if (rows := self._site_rows(value, self.unread)) is not None:
            return rows
        if not any(isinstance(part, dict | list) for part in value.values()):
            return [value]
        if not self.columns.text and (rows := segments_in(value)):
            return rows
        places, own = self._places(value), self._text_key(value)
        lists = [path for path, is_list in places.items() if is_list]
        is_wrapper = not _WRAPPERS.isdisjoint(path.split(".")[0] for path in lists)
        wraps = is_wrapper and own != (self.columns.text or "text")
        if (own and not wraps) or ("replies" in lists and _ranked(value, "id", self.columns.id)):
            return self._with_replies(value)
        if isinstance(value.get("tweet"), dict):  # an entry of X's account archive
            beside = {key: item for key, item in value.items() if key != "tweet"}
            return self.rows(value["tweet"] | beside, where)
        if not lists:
            return self._without_list(value, places, where)
        splits = [path.rpartition(".")[2] for path in lists]
        self.unread.update(_named(path) for path in places if path not in lists)
        self.unread[f"the {own!r} beside the list of posts"] += bool(own)
        parts = ([row for item in at(value, to) for row in self.rows(item, where)] for to in lists)
        if all(map(split_named, splits)):  # {"train": [...], "test": [...]}
            named = zip(splits, parts, strict=True)
            return [row | {"split": split} for split, rows in named for row in rows]
        if len(lists) > 1:
            listed = " and ".join(map(repr, lists[:30]))
            raise InputError(f"{where}: {listed} each hold posts; pick one with --posts-at")
        return next(parts)

    def _without_list(self, value: Row, places: dict[str, bool], where: str) -> list[Row]:
        if (rows := _from_data_frame(value, self.columns)) is not None:
            return rows
        if len(value) > 1 and places.keys() == value.keys():  # keyed by id
            return self.rows([{"id": key} | post for key, post in value.items()], where)
        if len(value) == 1 and "text" not in value and (inner := as_object(*value.values())):
            return self.rows(inner, where)
        return [] if any(value[key] == [] for key in value.keys() & _WRAPPERS) else [value]

    def _site_rows(self, value: Row, unread: Counter[str]) -> list[Row] | None:
        rows, named = x.posts(value, unread, self.notes), self.columns.text or "text"
        if rows is None and (named == "text" or not self._text_key(value)):  # else the user knows
            found = (posts(value, unread) for posts in _SITES)
            return next((rows for rows in found if rows == [] or (rows and named in rows[0])), None)
        return rows

    def _text_key(self, value: Row) -> str | None:
        """The key of the object's own text, if it has one."""
        if self.columns.text and isinstance(value_at(value, self.columns.text), str):
            return self.columns.text
        keys = [key for key, item in value.items() if isinstance(item, str)]
        return next(iter(_ranked(keys, "text", self.columns.text)), None)

    def _places(self, value: Row) -> dict[str, bool]:
        """The dotted path to each post inside `value`, and whether it leads to a list of them."""
        places: dict[str, bool] = {}
        for key, part in value.items():
            is_list = isinstance(part, list)
            items = objects(part[:200] if is_list else part)
            if any(self._site_rows(item, Counter()) or self._text_key(item) for item in items):
                places[key] = is_list
                continue
            for item in items:
                places |= {f"{key}.{to}": is_list or of for to, of in self._places(item).items()}
        return places

    def _with_replies(self, post: Row) -> list[Row]:
        """A post, then the replies nested in it, which take its names for the text and the id."""
        places = [path for path, is_list in self._places(post).items() if is_list]
        followed = [path for path in places if path.split(".")[0] in _REPLIES]
        self.unread.update(_named(path) for path in places if path not in followed)
        replies = [reply for path in followed for reply in at(post, path)]
        gone = {path.split(".")[0] for path in followed} | {"replies"}
        for key in set(_REPLIES) - {path.split(".")[0] for path in places}:
            self.unread[_named(key)] += isinstance(post.get(key), list) and bool(post[key])
        rows = [{k: v for k, v in post.items() if k not in gone or not isinstance(v, list | dict)}]
        if not replies:
            return rows
        text_key, id_key = self._text_key(post), [*_ranked(post, "id", self.columns.id), "id"][0]
        if post.get(id_key) is None:
            self.ids_made += 1
            rows[0][id_key] = f"post-{self.ids_made}"
        parent_key = self.columns.parent or "parent_id"
        for reply in (dict(r) if isinstance(r, dict) else {"text": r} for r in replies):
            own_ids = [k for k in _ranked(reply, "id", self.columns.id) if k != id_key]
            if own_ids and reply.get(id_key) in (None, post.get(id_key)):  # post_id, comment_id
                reply[id_key] = reply.pop(own_ids[0])
            if text_key and (own := self._text_key(reply) or "") in reply:
                reply[text_key] = reply.pop(own)
            rows += self._with_replies(reply | {parent_key: rows[0][id_key]})
        return rows


def _ranked(keys: Any, role: str, given: str | None) -> list[str]:
    """Those of `keys` that could name the column for `role`, the best first."""
    ranks = RANKS[role] | {bare(given): -1} if given else RANKS[role]
    return sorted((key for key in keys if bare(key) in ranks), key=lambda key: ranks[bare(key)])


def _named(path: str) -> str:
    return f"what look like posts at {path!r}; --posts-at reads those instead"


def _from_data_frame(value: Row, columns: Columns) -> list[Row] | None:
    """The rows of a table that pandas or the like wrote as one object."""
    names, table = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(table, list):  # the names, then the rows' cells
        fits = all(isinstance(cells, list) and len(cells) == len(names) for cells in table)
        return [dict(zip(map(str, names), cells, strict=True)) for cells in table] if fits else None
    if not any(is_usual(name, columns, ["text"]) for name in value):
        return None
    parts = list(value.values())  # a column each, as a list or by row number
    if all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    alike = all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts)
    if alike and all(map(str.isdigit, parts[0])):
        return [{name: part[number] for name, part in value.items()} for number in parts[0]]
    return None
