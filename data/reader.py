"""The one reader behind every command: files of any format in, a stream of records out."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from data import corpora, limits
from data.columns import choose, value_at
from data.errors import InputError
from data.formats import DATA_SUFFIXES, read_rows
from data.names import is_usual, split_named, split_of_path
from data.records import Columns, Layout, Record, Row
from data.sources import Source, report_skipped, walk

log = logging.getLogger(__name__)

_NO_OVERRIDES = Columns()
# Of an account archive only the posts are read, never the direct messages that lie beside them.
_ARCHIVE_POSTS = re.compile(r"tweets?(-part\d+)?\.js")
_SAMPLE_ROWS = 200
_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
_BLANKS |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}  # a failed formula
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+?\d+|\d{16,}\.0")
_WRAPPED_ID = re.compile(r"""'(\d+)|="(\d+)"|(\d{1,15})\.0""")


def read_records(paths: Iterable[str | Path], columns: Columns = _NO_OVERRIDES) -> Iterator[Record]:
    """Every row of `paths`, in order: files, folders, zips, or "-" for standard input."""
    announced: set[str] = set()
    for path in [paths] if isinstance(paths, str | Path) else paths:
        skipped, found = [], False
        for source in walk(path):
            known = source.path.suffix.lower() in DATA_SUFFIXES
            if source.named or known or _ARCHIVE_POSTS.fullmatch(source.path.name):
                found = True
                yield from _records(source, columns, announced)
            else:
                skipped.append(source.name)
        report_skipped(skipped, "not named like a file of posts")
        if not found:
            raise InputError(f"{path} holds no file of posts ({', '.join(sorted(DATA_SUFFIXES))})")


def _records(source: Source, columns: Columns, announced: set[str]) -> Iterator[Record]:
    rows = read_rows(source, columns)
    first = list(islice(rows, _SAMPLE_ROWS))
    if not first:
        log.warning("%s holds no rows", source.name)
        return
    sample = [row for _, row in first]
    layout = choose(sample, columns, source.name)
    names = {name for row in sample for name in row}
    builder = _Builder(source)
    _announce(layout, source, announced)
    if builder.file_split and "split" not in layout.chosen:
        log.info("%s: the %s split, by its name", source.name, builder.file_split)
    for line, row in chain(first, rows):
        if not names.issuperset(row):  # in JSON a key, such as a label, can first appear anywhere
            if any(is_usual(name, columns) for name in row.keys() - names):
                sample.append(row)
                layout = choose(sample, columns, f"{source.name}, line {line}")
                _announce(layout, source, announced)
            names.update(row)
        yield builder.record(row, line, layout)
    builder.report()


def _announce(layout: Layout, source: Source, announced: set[str]) -> None:
    choices = ", ".join(f"{role} = {name!r}" for role, name in layout.chosen.items())
    choices += f" (laid out like the {layout.corpus} corpus)" if layout.corpus else ""
    if choices not in announced and list(layout.chosen.values()) != ["text"]:
        announced.add(choices)
        log.info("%s: columns %s", source.name, choices)


class _Builder:
    """Makes one file's records, and warns of each kind of oddity once."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.file_split = split_of_path(source.path)
        self.oddities: Counter[str] = Counter()

    def record(self, row: Row, line: int, layout: Layout) -> Record:
        text = value_at(row, layout.chosen["text"])
        if isinstance(text, dict | list):
            raise InputError(
                f"{self.name}, line {line}: {layout.chosen['text']!r} holds nested data and not "
                "text; pick the text with --text-column, as in post.body"
            )
        if isinstance(text, str) and len(text) > limits.MAX_ROW_CHARACTERS:
            raise limits.row_too_long(self.name, line)
        if text is None and layout.chosen["text"] not in row:
            self.warn(
                "no text", line, f"no {layout.chosen['text']!r}, so the post is read as empty"
            )
        values = {
            role: _string(value_at(row, name))
            for role, name in layout.chosen.items()
            if role != "text"
        }
        split = split_named(named) if (named := values.get("split")) else self.file_split
        if named and not split:
            self.warn("an unknown split", line, f"the split {named!r} is not train, val or test")
        corpus = row.get("corpus")
        return Record(
            text="" if text is None else str(text),
            fields=row,
            source=self.name,
            line=line,
            label=values.get("label"),
            id=self.identifier(values.get("id"), line),
            topic=values.get("topic"),
            split=split,
            lang=values.get("lang"),
            parent_id=self.identifier(values.get("parent"), line),
            conversation_id=self.identifier(values.get("conversation"), line),
            corpus=corpus if isinstance(corpus, str) and corpus in corpora.NAMES else layout.corpus,
            layout=layout,
        )

    def identifier(self, value: str | None, line: int) -> str | None:
        if value is None or value.isdigit():
            return value
        if wrapped := _WRAPPED_ID.fullmatch(value):  # the ways of keeping an id from a spreadsheet
            return wrapped[wrapped.lastindex or 0]
        if _ROUNDED_ID.fullmatch(value):
            self.warn(
                "a damaged id",
                line,
                f"a spreadsheet has damaged the id {value} by rounding it; "
                "export it again with the id column formatted as text",
            )
        return value

    def warn(self, kind: str, line: int, message: str) -> None:
        self.oddities[kind] += 1
        if self.oddities[kind] == 1:
            log.warning("%s, line %d: %s", self.name, line, message)

    def report(self) -> None:
        for kind, count in self.oddities.items():
            if count > 1:
                log.warning("%s: %s, %s times in all", self.name, kind, f"{count:,}")


def _string(value: Any) -> str | None:
    text = "" if value is None else str(value).strip()
    return None if text.lower() in _BLANKS else text
