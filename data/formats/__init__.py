"""Tell what format a file is in, and hand it to the reader for that format."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, islice

from data.decoding import BYTE_ORDER_MARK, decode, whole_lines
from data.errors import InputError
from data.formats import delimited
from data.formats.json_rows import read_json
from data.formats.json_stream import ASSIGNMENT
from data.formats.sheets import read_workbook
from data.records import Columns, Row
from data.sources import Source

log = logging.getLogger(__name__)

_TABLES = {".csv", ".tsv", ".tab"}
_JSON = {".json", ".jsonl", ".ndjson", ".js"}
DATA_SUFFIXES = (_TABLES | _JSON | {".txt", ".xlsx"}) - {".js"}  # what is read in a folder or zip
_JSON_START = re.compile(r'\s*(\{\s*("|\}|$)|\[\s*(\{|"|\]|$))')
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel or Word file, or one with a password",
    b"%PDF-": "a PDF",
    b"PAR1": "a Parquet file",
    b"SQLite format 3": "a database",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"BZh91AY": "packed by bzip2",
    b"\xfd7zXZ": "packed by xz",
    b"\x28\xb5\x2f\xfd": "packed by zstd",
}
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 1_000_000


def read_rows(source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row with its line. Where the name leaves the format in doubt, its content tells."""
    name, suffix = source.name, source.path.suffix.lower()
    if columns.whole_files and suffix not in _TABLES | _JSON | {".xlsx"}:
        yield 1, {"id": name, "text": source.read_text(columns.encoding)}
        return
    with source.open() as stream:
        start = stream.peek(16)
        if start.startswith(b"PK\x03\x04"):
            yield from read_workbook(stream.read(), columns, name)
            return
        for magic, kind in _OTHER_FORMATS.items():
            if start.startswith(magic):
                raise InputError(f"{name} is {kind}; save it as CSV, JSON Lines or .xlsx")
        pieces = decode(stream, name, columns.encoding)
        head = _head(pieces)
        has_mark = bool(head) and head[0].startswith(BYTE_ORDER_MARK)
        if has_mark:
            head[0] = head[0].lstrip(BYTE_ORDER_MARK)
        opening = "".join(head)[:1000]
        if suffix in _JSON or ASSIGNMENT.match(opening) or _JSON_START.match(opening):
            yield from read_json(chain(head, pieces), source, columns)
            return
        lines = whole_lines(chain(head, pieces), name)
        head = _head(lines)
        dialect = delimited.sniff(head, columns, suffix)
        told = columns.text or columns.delimiter or not columns.header
        if suffix in _TABLES or told or dialect.convincing:
            # Our own tables start with the mark. In others, a leading apostrophe is the author's.
            table = chain(head, lines)
            yield from delimited.read_table(table, dialect, columns, name, guarded=has_mark)
        else:
            log.info("%s: plain text, one post on each line that isn't blank", name)
            for number, line in enumerate(chain(head, lines), 1):
                if line.strip():
                    yield number, {"text": line.rstrip("\r\n")}


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        head.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return head
