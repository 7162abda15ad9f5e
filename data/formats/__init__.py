"""Tell what format a file is in, and hand it to the reader for that format."""

import io
import logging
import re
from collections.abc import Iterator
from itertools import islice

from data.decoding import Text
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
    rb"\xd0\xcf\x11\xe0": "an old Excel or Word file, or one with a password",
    rb"%PDF-": "a PDF",
    rb"PAR1|SQLite format 3": "a Parquet file or a database",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"(?s)BZh91AY|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": "a bzip2, xz, zstd or tar archive",
}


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
            if re.match(magic, start):
                remedy = "unpack it" if "archive" in kind else "save it as CSV, JSON Lines or .xlsx"
                raise InputError(f"{name} is {kind}; {remedy}")
        yield from _text_rows(Text(stream, name, columns.encoding), source, columns)


def _text_rows(text: Text, source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    suffix = source.path.suffix.lower()
    if suffix in _JSON or ASSIGNMENT.match(text.head) or _JSON_START.match(text.head):
        return read_json(text, source, columns)
    head = list(islice(io.StringIO(text.head, newline=""), 1000))
    dialect = delimited.sniff(head, columns, "\t" if suffix in (".tsv", ".tab") else ",")
    told = columns.text or columns.delimiter or not columns.header
    if suffix in _TABLES or told or dialect.convincing:
        return delimited.read_table(text, head, dialect, columns)
    log.info("%s: plain text, one post on each line that isn't blank", text.name)
    return ((at, {"text": line.rstrip("\r\n")}) for at, line in enumerate(text, 1) if line.strip())
