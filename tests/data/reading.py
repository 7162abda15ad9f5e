"""Helpers for the tests of reading."""

import json
from pathlib import Path

from claimbert.analyst.digest.identity import sort_out
from claimbert.analyst.digest.reading import read_exports
from claimbert.analyst.digest.reposts import tie_to_originals
from data import Columns, read_records
from data.conversations import build_conversations

CASES = Path(__file__).with_name("cases")


def case(name, **columns):
    return list(read_records([CASES / name], Columns(**columns)))


def texts(records):
    return [record.text for record in records]


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


def trees(records):
    """Each conversation's ids in order, with a dot for each level of depth."""
    return [
        " ".join(f"{'.' * post.depth}{post.record.id}" for post in conversation.posts)
        for conversation in build_conversations(records)
    ]


def posts_in(*paths, **columns):
    """As a digest reads them."""
    exports = read_exports(map(str, paths), Columns(**columns))
    posts = sort_out([export.posts for export in exports]).new
    tie_to_originals(posts)
    return posts
