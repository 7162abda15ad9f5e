"""Rebuild reply trees from posts that name their parents.

Exports are untidy: rows come out of order or twice, parents have been deleted, and ids can form
a cycle. Every post still ends up in exactly one tree. Nothing recurses, so a tree may be any depth.
"""

import itertools
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from data.records import Record

log = logging.getLogger(__name__)

# Forums and spreadsheets write these for "none". They are ids only where a post has such an id.
NO_PARENT = {"0", "-1", "null", "none", "nan", "na", "n/a", "root"}


@dataclass(frozen=True)
class Post:
    """A post in its tree. `parent` is a position in the conversation's posts; the root has none."""

    record: Record
    parent: int | None
    depth: int
    copies: int = 1  # how many rows had this id and this text
    parent_missing: bool = False  # it answers a post that isn't here, so it hangs from the root


@dataclass(frozen=True)
class Conversation:
    """Posts in reading order: the root, then each reply followed by the replies to it."""

    id: str
    posts: list[Post]

    @property
    def root_missing(self) -> bool:
        """Whether `posts[0]` is only the earliest reply, standing in for a root that is lost."""
        return self.posts[0].parent_missing


@dataclass(eq=False)
class _Node:
    record: Record
    row: int
    id: str | None
    parent_id: str | None
    conversation_id: str | None
    copies: int = 1
    parent: "_Node | None" = None
    replies: "list[_Node]" = field(default_factory=list)


def build_conversations(records: Iterable[Record]) -> list[Conversation]:
    """Sort `records` into conversations, in the order of each one's first row."""
    records = list(records)
    if not _files_reuse_ids(records):
        return _build(records)
    log.info("the files use the same ids for different posts, so each file is read by itself")
    return [
        replace(each, id=f"{source}:{each.id}")
        for source, rows in itertools.groupby(records, lambda record: record.source)
        for each in _build(rows)
    ]


def _files_reuse_ids(records: list[Record]) -> bool:
    """Whether most ids that several files share stand for different texts, and not for edits."""
    first: dict[object, Record] = {}
    differs = []
    for record in (record for record in records if record.id):
        other = first.setdefault((record.conversation_id, record.id), record)
        if other.source != record.source:
            differs.append(other.text != record.text)
    return sum(differs) > max(1, len(differs) / 2)


def _build(records: Iterable[Record]) -> list[Conversation]:
    notes: Counter[str] = Counter()
    nodes = _merge_repeats(records, notes)
    _find_parents(nodes, notes)
    _break_cycles(nodes, notes)
    # Tweet and forum ids count up over time. Other ids don't, which leaves the order of the rows.
    if all(node.id and node.id.isdecimal() for node in nodes):
        nodes.sort(key=lambda node: (len(node.id or ""), node.id))
    for node in nodes:
        if node.parent:
            node.parent.replies.append(node)

    tops = defaultdict(list)
    first_row: dict[str, int] = {}
    for top in (node for node in nodes if not node.parent):
        tree = _reading_order(top)
        named = next((node.conversation_id for node in tree if node.conversation_id), None)
        name = named or top.parent_id or top.id or f"row-{top.row}"
        tops[name].append(top)
        first_row[name] = min(first_row.get(name, top.row), *(node.row for node in tree))
    names = sorted(tops, key=first_row.__getitem__)
    conversations = [_join(name, tops[name], notes) for name in names]
    for note, count in notes.items():
        log.warning("%s: %d", note, count)
    return conversations


def plain_id(name: str | None) -> str | None:
    """An id without Reddit's `t1_` or `t3_`, or the `.0` that a column with blanks picks up."""
    return re.sub(r"^t[13]_|(?<=\d)\.0$", "", (name or "").strip()) or None


def _merge_repeats(records: Iterable[Record], notes: Counter[str]) -> list[_Node]:
    nodes = [
        _Node(r, row, plain_id(r.id), plain_id(r.parent_id), plain_id(r.conversation_id))
        for row, r in enumerate(records, start=1)
    ]
    ids = {node.id for node in nodes}
    distinct: dict[object, _Node] = {}
    for node in nodes:
        means_none = (node.parent_id or "").lower() in NO_PARENT and node.parent_id not in ids
        if means_none or node.parent_id == node.id:  # two ways to mark a root
            node.parent_id = None
        key = (node.conversation_id, node.id, node.record.text) if node.id else node.row
        first = distinct.setdefault(key, node)
        if first is not node:
            notes["repeated rows, merged with the first of the same id and text"] += 1
            first.copies += 1
            first.parent_id = first.parent_id or node.parent_id
        elif not node.id:
            notes["posts without an id, which no reply can name"] += 1
    return list(distinct.values())


def _find_parents(nodes: list[_Node], notes: Counter[str]) -> None:
    # Some forums number the posts of each conversation from 1, so ids are looked up within it.
    within: dict[tuple[str | None, str], _Node] = {}
    anywhere: dict[str, _Node] = {}
    for node in nodes:
        if node.id:
            anywhere.setdefault(node.id, node)
            if within.setdefault((node.conversation_id, node.id), node) is not node:
                notes["posts kept although an earlier one with other text has their id"] += 1
    for node in nodes:
        if name := node.parent_id:
            elsewhere = within.get((None, name)) if node.conversation_id else anywhere.get(name)
            node.parent = within.get((node.conversation_id, name)) or elsewhere


def _break_cycles(nodes: list[_Node], notes: Counter[str]) -> None:
    reached_from: dict[_Node, _Node] = {}
    for start in nodes:
        path = []
        node: _Node | None = start
        while node and node not in reached_from:
            reached_from[node] = start
            path.append(node)
            node = node.parent
        if node and reached_from[node] is start and path:  # this climb has met itself
            cycle = path[path.index(node) :]
            first = min(cycle, key=lambda n: (n.id != n.conversation_id, n.row))
            first.parent = first.parent_id = None
            notes["cycles of replies, each cut at its first post"] += 1


def _join(name: str, tops: list[_Node], notes: Counter[str]) -> Conversation:
    """Make one tree of a conversation's pieces, by hanging the others from the root."""
    root = min(tops, key=lambda node: (node.id != name, node.parent_id is not None))
    if root.id == name:
        root.parent_id = None
    if root.parent_id:
        notes["conversations whose first post is missing, so the earliest reply stands in"] += 1
    for top in (top for top in tops if top is not root):
        root.replies.append(top)
        if top.parent_id:
            notes["replies to a missing post, placed under their conversation's first"] += 1
    posts: list[Post] = []
    positions: dict[_Node, int] = {}
    for node in _reading_order(root):
        parent = None if node is root else positions[node.parent or root]
        depth = 0 if parent is None else posts[parent].depth + 1
        parent_missing = bool(node.parent_id and not node.parent)
        positions[node] = len(posts)
        posts.append(Post(node.record, parent, depth, node.copies, parent_missing))
    return Conversation(name, posts)


def _reading_order(top: _Node) -> list[_Node]:
    order, waiting = [], [top]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(order[-1].replies)
    return order
