"""The one rule for when two rows are the same post: in one file, in several, or in a database.

Two rows can be one post only if they have the same text and share a sign: an id, a link or a date.
Rows that have no link or date also have their neighbours for a sign, since exports that overlap
keep their order. A text with one of its signs makes a *key*, by which a copy is looked up. The two
rows are then one post, unless something else that both have disagrees.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from claimbert.analyst.digest.records import Post

LONG_ID = 15  # characters. No two sources share an id as long as this.


@dataclass
class Sorted:
    """Some exports' rows, sorted into posts."""

    new: list[Post] = field(default_factory=list)
    again: dict[Post, Post] = field(default_factory=dict)  # stored posts, each with its row here
    by_key: dict[int, tuple[Post, ...]] = field(default_factory=dict)


def sort_out(
    exports: Sequence[Sequence[Post]],
    stored_under: Callable[[int], Iterable[Post]] | None = None,
    last_number: int = 0,
) -> Sorted:
    """Keep each post once. What a later copy adds, such as more reposts, is merged into it.

    A database gives the posts that it has `stored_under` a key, and the number of its last.
    """
    result = Sorted()
    is_alone = len(exports) == 1 and not stored_under

    def earlier_copy(row: Post, keys: list[int]) -> Post | None:
        for key in keys:
            for post in result.by_key.get(key, ()):
                if is_same(row, post):
                    return post
            for stored in stored_under(key) if stored_under else ():
                if is_same(row, stored):
                    result.again[stored] = row
                    return stored
        return None

    for rows in exports:
        for row, own_keys, sought_keys in _with_keys(rows, is_alone):
            post = earlier_copy(row, sought_keys)
            if post:
                _merge(post, row)
            else:
                post = row
                result.new.append(post)
                post.id = post.id or str(last_number + len(result.new))
            for key in own_keys:
                if post not in (others := result.by_key.get(key, ())):
                    result.by_key[key] = (*others, post)
    return result


def is_same(one: Post, other: Post) -> bool:
    """For two rows that share a key."""
    if one.export_id == other.export_id and len(one.export_id or "") >= LONG_ID:
        return True
    pairs = [
        (one.export_id, other.export_id),
        (one.channel_checksum, other.channel_checksum),
        (one.url, other.url),
        (one.date, other.date),
    ]
    if not (one.export_id and other.export_id):  # their link may be an article that both share
        pairs.append((one.author_checksum, other.author_checksum))
    return not any(ours and theirs and ours != theirs for ours, theirs in pairs)


def checksum(name: str | None, text: str) -> str | None:
    """16 bits tell two senders of one text apart, and are too few to say who either was."""
    return name and str(hashed(name, text, size=2))


def hashed(*parts: object, size: int = 8) -> int:
    """Databases hold these, so neither this function nor the parts of a key may change."""
    digest = hashlib.blake2b(ascii(parts).encode(), digest_size=size).digest()
    return int.from_bytes(digest, signed=True)


def _with_keys(rows: Sequence[Post], is_alone: bool) -> Iterator[tuple[Post, list[int], list[int]]]:
    """Each of one file's rows, with its own keys, and those under which to seek a copy of it.

    A row loses its `export_id` if the file's ids only count its rows.
    Within one file, only an id or a link can find a copy. So a file that `is_alone` needs no more.
    """
    is_numbered = _only_count_the_rows([row.export_id for row in rows])
    whole_file = 0 if is_alone else hashed([row.text for row in rows])
    times_seen: Counter[int] = Counter()
    for at, row in enumerate(rows):
        own, sought = [], []
        if row.export_id:
            own.append(hashed(row.text, ("id", row.export_id)))
        if is_numbered:  # such an id says nothing about another file
            row.export_id = None
        else:
            sought += own
        link: list[object] = [(row.url, row.author_checksum)] if row.url else []
        for sign in link if is_alone else _signs(rows, at, whole_file):
            # A message can be sent twice in a minute. The second then matches only a second.
            first_key = hashed(row.text, (sign, 1))
            times_seen[first_key] += 1
            nth = times_seen[first_key]
            key = first_key if nth == 1 else hashed(row.text, (sign, nth))
            own.append(key)
            sought.append(key)
            if nth > 1 and sign in link:
                sought.append(first_key)  # but a link that comes twice is one post
        yield row, own, sought


def _signs(rows: Sequence[Post], at: int, whole_file: int) -> list[object]:
    row = rows[at]
    if row.url or row.date:
        authors = dict.fromkeys([row.author_checksum, None])
        return [(cell, author) for cell in (row.url, row.date) if cell for author in authors]
    steps = (step for step in (-1, 1) if 0 <= at + step < len(rows))
    neighbours = [(step, rows[at + step].text) for step in steps]
    return [whole_file, *(each for each in neighbours if each[1] != row.text)]


def _only_count_the_rows(ids: list[str | None]) -> bool:
    return any(all(id == str(n) for n, id in enumerate(ids, first)) for first in (0, 1))


def _merge(post: Post, again: Post) -> None:
    """Counts only grow, so the higher one is the later export's."""
    post.reposts = max(post.reposts, again.reposts)
    post.copies = max(post.copies, again.copies)
    post.date = post.date or again.date
    post.url = post.url or again.url
    post.original = post.original or again.original
    post.before = post.before or again.before
    post.after = post.after or again.after
