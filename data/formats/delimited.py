"""Read CSV and TSV in whichever dialect they come, and guard the cells that we write.

The hard case is a TSV without quoting whose texts begin with a quotation mark: the csv module
then joins rows without complaint. So quotes are parsed strictly, and are taken as plain text where
that fails or where it would join lines that are each a whole row.
"""

import csv
import logging
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from data import limits
from data.errors import InputError
from data.formats.header import find_header, is_blank, named_rows
from data.records import Columns, Row

log = logging.getLogger(__name__)

_DELIMITERS = ",\t;|"
_SAMPLE_ROWS = 100
# What a spreadsheet would run as a formula, under any number of guarding apostrophes.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]\d+(\.\d*)?([eE][+-]?\d+)?")
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')


@dataclass(frozen=True)
class Dialect:
    """How one table is written."""

    delimiter: str
    header_line: int
    width: int
    quoted: bool | None  # None: its first lines don't tell
    spaced: bool  # a space follows each delimiter
    convincing: bool  # enough to call it a table when the file's name doesn't


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def sniff(head: Sequence[str], columns: Columns, suffix: str) -> Dialect:
    """Choose the delimiter under which the first lines look most like a table of posts."""
    # The csv module's limit is far too low, and ours gives the better message.
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_ROW_CHARACTERS))
    expected = "\t" if suffix in (".tsv", ".tab") else ","
    options = []
    for delimiter in columns.delimiter or _DELIMITERS:
        reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        lines, sample = [1], []
        for cells in islice(reader, _SAMPLE_ROWS):
            sample.append(cells[: limits.MAX_COLUMNS + 1])
            lines.append(reader.line_num + 1)
        at, names = find_header(sample, columns)
        header = sample[at] if sample else []
        below = [cells for cells in sample[at + 1 :] if not is_blank(cells)]
        fit = sum(len(cells) == len(header) for cells in below) / len(below) if below else 1
        merit = (
            names,
            len(header) > 1 and fit > 0.5,
            len(header) > 1 and fit,
            delimiter == expected,
        )
        convincing = names > 0 and (
            fit >= 0.8 and (bool(below) or names > 1) if len(header) > 1 else at == 0
        )
        options.append((merit, delimiter, lines[at], len(header), convincing))
    _, delimiter, header_line, width, convincing = max(options, key=lambda option: option[0])
    table = head[header_line - 1 :]
    quoted = columns.quoted
    if quoted is None and table and table[0].startswith('"') and columns.header:
        quoted = True
    elif quoted is None and delimiter == "\t" and _has_bare_quotes(table, width):
        quoted = False
    spaced = width > 1 and columns.header and table[0].count(f"{delimiter} ") == width - 1
    spaced = spaced and all(f"{delimiter} " in line for line in table[1:2] if line.strip())
    return Dialect(delimiter, header_line, width, quoted, spaced, convincing)


def read_table(
    lines: Iterable[str], dialect: Dialect, columns: Columns, name: str, guarded: bool
) -> Iterator[tuple[int, Row]]:
    """Each row with its first line's number. `guarded` undoes `guard` in every cell."""
    rows = _cells(_Lines(lines, name), dialect, name)
    if guarded:
        rows = ((line, [unguard(cell) for cell in cells]) for line, cells in rows)
    return named_rows(rows, dialect.header_line, columns, name)


def _has_bare_quotes(lines: Sequence[str], width: int) -> bool:
    """Whether these are whole rows of a TSV, with a quote that no quoting writer would leave."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    return all(len(cells) == width for cells in rows) and any(
        '"' in cell and not _QUOTED_CELL.fullmatch(cell) for cells in rows for cell in cells
    )


def _cells(lines: "_Lines", dialect: Dialect, name: str) -> Iterator[tuple[int, list[str]]]:
    delimiter, quoted = dialect.delimiter, dialect.quoted
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=dialect.spaced)
    warned = False
    while (line := lines.start_row()) is not None:
        cells = line.rstrip("\r\n").split(delimiter) if line.strip() else []
        if dialect.spaced:
            cells = [cell.lstrip(" ") for cell in cells]
        if '"' in line and quoted is not False and lines.number >= dialect.header_line:
            lines.put_back(keep=0)
            try:
                parsed = next(reader)
            except csv.Error:
                parsed = None
            may_be_unquoted = delimiter == "\t" and not quoted and len(cells) == dialect.width
            joined = len(lines.taken) > 1
            if may_be_unquoted and (
                parsed is None
                or (joined and dialect.width > 1 and _has_bare_quotes(lines.taken, dialect.width))
            ):
                log.info("%s, line %d: from here on, quotes are read as text", name, lines.number)
                lines.put_back(keep=1)
                quoted = False
            elif parsed is not None:
                cells = parsed
            elif joined or lines.ended or (len(cells) != dialect.width > 1):
                raise InputError(
                    f"{name}, line {lines.number}: a quoted cell doesn't close properly; double "
                    'each quote inside it (""), or pass --no-quoting if quotes are just text here'
                )
            elif not warned:
                log.warning("%s, line %d: stray quotes are kept as text", name, lines.number)
                warned = True
        if dialect.width == 1 and len(cells) > 1:  # with one column, nothing is a delimiter
            cells = [delimiter.join(cells)]
        yield lines.number, cells


class _Lines:
    """Feeds lines to the csv module, and remembers the current row's so as to read them again."""

    def __init__(self, lines: Iterable[str], name: str) -> None:
        self.unread, self.name = iter(lines), name
        self.waiting: deque[str] = deque()
        self.taken: list[str] = []
        self.number = 1  # of the current row's first line
        self.size = 0
        self.ended = False

    def start_row(self) -> str | None:
        self.number += len(self.taken)
        self.taken, self.size = [], 0
        return next(self, None)

    def put_back(self, keep: int) -> None:
        self.waiting.extendleft(reversed(self.taken[keep:]))
        del self.taken[keep:]
        self.size = 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self.waiting.popleft() if self.waiting else next(self.unread, None)
        self.ended = line is None
        if line is None:
            raise StopIteration
        self.taken.append(line)
        self.size += len(line)
        if self.size > limits.MAX_ROW_CHARACTERS:
            raise limits.row_too_long(self.name, self.number)
        return line
