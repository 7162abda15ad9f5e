"""Keep a post without its author, and know it again in a later export."""

import dataclasses
import hashlib
import itertools
import json
from collections import Counter
from collections.abc import Iterator

from claimbert.digest.posts import LONG_ID, Post, PostRow, differ, distinct_rows, shown_name
from claimbert.models.languages import foreign_share, ready_for
from data import Columns, read_records

Files = list[tuple[str, list[PostRow]]]  # each one's name and rows


def read_files(paths: list[str], columns: Columns, topic: str | None) -> Files:
    files = []
    for path, records in itertools.groupby(read_records(paths, columns), lambda row: row.source):
        name = shown_name(path)  # a document's id is its path, which differs for each upload
        rows = (dataclasses.replace(row, id=name) if row.id == path else row for row in records)
        files.append((name, distinct_rows((row, topic or row.topic) for row in rows)))
    return files


def not_in_english(files: Files, model: str) -> float:
    return foreign_share([row.post.text for _, rows in files for row in rows], ready_for(model))


def hashed(*parts: object, size: int = 8) -> int:
    digest = hashlib.blake2b(ascii(parts).encode(), digest_size=size).digest()
    return int.from_bytes(digest, signed=True)


def as_stored(row: PostRow) -> str:
    return json.dumps([dataclasses.astuple(row.post), *row[1:]])


def from_stored(text: str) -> PostRow:
    fields, *rest = json.loads(text)
    post = Post(*fields)
    post.original = post.original and Post(*fields[-2])
    return PostRow(post, *rest)


def with_keys(rows: list[PostRow]) -> Iterator[tuple[PostRow, list[int], list[int]]]:
    """Each of one file's rows, with no names in it, its keys, and those to seek a copy by.

    Ids that count up from 0 or 1 say nothing about another file. A row with no id, link or date
    is known by its neighbours, since exports that overlap keep their order.
    """
    ids, texts = [row.id for row in rows], [row.post.text for row in rows]
    is_numbered = any(ids == [str(n + first) for n in range(len(ids))] for first in (0, 1))
    whole, repeats = hashed(texts), Counter[object]()
    for at, row in enumerate(rows):
        text, url, date = row.post.text, row.post.url, row.post.date
        # 16 bits tell two senders of one text apart, and are too few to say who either was.
        source, author = (name and str(hashed(name, text, size=2)) for name in row[2:4])
        keys: list[object] = [("id", row.id)] if row.id else []
        cells = filter(None, (url, date))
        signs: list[object] = [(cell, who) for cell in cells for who in {None, author}]
        near = [(step, texts[at + step]) for step in (-1, 1) if 0 <= at + step < len(rows)]
        for sign in signs or [whole, *(each for each in near if each[1] != text)]:
            repeats[text, sign] += 1
            keys.append((sign, repeats[text, sign]))
        row = row._replace(id=None if is_numbered else row.id, source=source, author=author)
        yield row, (hashes := [hashed(text, key) for key in keys]), hashes[is_numbered:]


def is_copy(row: PostRow, stored: PostRow) -> bool:
    dates = {row.post.date, stored.post.date} - {None}
    return not differ(row, stored) and (len(dates) < 2 or len(row.id or "") >= LONG_ID)
