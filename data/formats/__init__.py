"""Tell what format a file is in, and hand it to the reader for that format."""

import io
import json
import logging
import re
from collections.abc import Iterator
from itertools import chain, islice

from data import limits
from data.columns import answered
from data.decoding import Text
from data.errors import InputError
from data.formats import delimited, speech, whatsapp
from data.formats.documents import read_document, read_telegram_page
from data.formats.json_rows import read_json
from data.formats.json_stream import ASSIGNMENT
from data.formats.parquet import read_parquet
from data.formats.sheets import read_workbook
from data.names import bare
from data.platforms import reddit, sites
from data.records import Columns, Row
from data.sources import Source

log = logging.getLogger(__name__)

_TABLES, _CAPTIONS = {".csv", ".tsv", ".tab"}, {".vtt", ".srt"}
_JSON = {".json", ".jsonl", ".ndjson", ".jsonld"}
DATA_SUFFIXES = _TABLES | _JSON | _CAPTIONS | {".txt", ".xlsx", ".parquet"}  # in a folder or zip
DOCUMENT_SUFFIXES = {".html", ".htm", ".pdf", ".docx"}  # read in one that holds nothing else
_TELEGRAM_PAGE = re.compile(rb'(?s)\W*<.*?class="history".*?class="message (default|service)')
_SAVE_AS = "save it as CSV, JSON Lines or .xlsx"
_OTHER_FORMATS = {  # by their first bytes: what each is, and the remedy
    rb"\xd0\xcf\x11\xe0": f"an old Excel or Word file, or one with a password; {_SAVE_AS}",
    rb'(?is)\W*<(!doctype )?html.*class="(from_name|chatlog__|[^"]*_a6-g)|\W*={60}\s+Guild: ': (
        "a chat in which senders can't be told from messages; export it as JSON"
    ),
    rb"SQLite format 3": f"a database; {_SAVE_AS}",
    rb"\x89PNG|\xff\xd8\xff": f"a picture; {_SAVE_AS}",
    # Reddit's dumps are packed with a window that zstd refuses by default.
    rb"\x28\xb5\x2f\xfd": "a zstd archive; unpack it with zstd -d --long=31",
    rb"BZh91AY": "a bzip2 archive; unpack it with bzip2 -d",
    rb"\xfd7zXZ": "an xz archive; unpack it with xz -d",
    rb"(?s).{257}ustar[\0 ]": "a tar archive; unpack it with tar -xf",
}


def read_rows(source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    """Each row with its line. Where the name leaves the format in doubt, its content tells."""
    name, suffix = source.name, source.path.suffix.lower()
    with source.open() as stream:
        start = stream.peek(16)
        is_telegram = _TELEGRAM_PAGE.match(start[:10_000])
        for magic, kind in _OTHER_FORMATS.items():
            if re.match(magic, start) and not is_telegram:
                raise InputError(f"{name} is {kind}")
        is_page = suffix == ".htm" or re.match(rb"(?i)\W*<(!doctype )?html[\s>]", start)
        kind = ".pdf" if start.startswith(b"%PDF-") else ".html" if is_page else suffix
        rows: Iterator[tuple[int, Row]]
        if is_telegram:
            rows = iter(read_telegram_page(stream.read(), name, columns.encoding))
        elif kind in DOCUMENT_SUFFIXES:
            text = read_document(stream.read(), kind, name, columns.encoding)
            whole = iter([(1, {"id": name, "text": text})])
            rows = speech.read_transcript(text.splitlines()) if columns.transcript else whole
        elif suffix == ".parquet" or start.startswith(b"PAR1\x15"):
            rows = enumerate(read_parquet(stream, source), 1)
        elif start.startswith(b"PK\x03\x04"):
            rows = read_workbook(stream.read(), columns, name)
        else:
            rows = _text_rows(Text(stream, name, columns.encoding), source, columns)
        first = list(islice(rows, 5))
        rows, names = chain(first, rows), {bare(name) for _, row in first for name in row}
        if not columns.text and any(speech.is_timed(row) for _, row in first):
            rows = speech.read_segments(rows)
        for line, row in rows:
            if not columns.text and reddit.is_submission(row):  # a table has its text in two parts
                row = reddit.flat_post(row)
            elif not columns.text and "postcreated" in names:
                row = sites.from_table(row)
            elif not columns.text and row.keys() >= {"body", "subreddit"}:
                row["body"] = reddit.plain(str(row["body"] or ""), is_reply=True)
            yield line, answered(row) if columns.label in (None, "label") else row


def _text_rows(text: Text, source: Source, columns: Columns) -> Iterator[tuple[int, Row]]:
    suffix = source.path.suffix.lower()
    head = list(islice(io.StringIO(text.head, newline=""), 1000))
    told = columns.text or columns.delimiter or not columns.header
    if whatsapp.is_chat(head) and not columns.delimiter:
        return whatsapp.read_chat(text)
    if columns.whole_files and suffix not in DATA_SUFFIXES - {".txt"} | {".js"}:
        return iter([(1, {"id": text.name, "text": text.read(limits.MAX_ROW_CHARACTERS + 1)})])
    if suffix in _CAPTIONS or speech.CAPTIONS.match(text.head):
        return speech.read_captions(text)
    has_headings = sum(bool(speech.HEADING.match(line)) for line in head) > len(head) / 5
    if (columns.transcript or (has_headings and not told)) and suffix not in _TABLES | _JSON:
        return speech.read_transcript(text)
    if suffix in _JSON | {".js"} or _is_json(text.head):
        return read_json(text, source, columns)
    dialect = delimited.sniff(head, columns, "\t" if suffix in (".tsv", ".tab") else ",")
    if suffix in _TABLES or told or dialect.convincing:
        return delimited.read_table(text, head, dialect, columns)
    log.info("%s: plain text, one post on each line that isn't blank", text.name)
    return ((at, {"text": line.rstrip("\r\n")}) for at, line in enumerate(text, 1) if line.strip())


def _is_json(head: str) -> bool:
    """Whether a text is JSON, perhaps damaged, and not a post that starts with a bracket."""
    if ASSIGNMENT.match(head) or re.match(r'[\s\[]*\{\s*"[^"\n]*"\s*:', head):
        return True
    if not re.match(r"\s*[\[{]\s*([\[\]{}\"]|$)", head):
        return False
    try:
        json.loads(head)
    except json.JSONDecodeError as error:
        return error.pos > 1000 or (error.msg == "Extra data" and head[error.pos] in "[{")
    except (RecursionError, ValueError):
        pass  # the reader of JSON names the fault
    return True
