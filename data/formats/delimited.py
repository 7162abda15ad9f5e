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
from itertools import chain, islice
from typing import NamedTuple

from data import limits
from data.decoding import Text
from data.errors import InputError
from data.formats.header import find_header, is_blank, named_rows
from data.records import Columns, Row

log = logging.getLogger(__name__)

# What a spreadsheet would run as a formula, under any number of guarding apostrophes.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NUMBER = re.compile(r"[+-]\d+(\.\d*)?([eE][+-]?\d+)?")
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')


class Dialect(NamedTuple):
    """One way to read a table. Of two, the greater fits better."""

    usual_names: int  # in the header
    fit: float  # the share of rows that have as many cells as the header, if that is several
    expected: bool  # from the file's name
    delimiter: str
    header_line: int
    width: int
    convincing: bool  # enough to call it a table when the file's name doesn't


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def sniff(head: Sequence[str], columns: Columns, expected: str) -> Dialect:
    """Choose the delimiter under which the first lines look most like a table of posts."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ROW_CHARACTERS))

    def dialect(delimiter: str) -> Dialect:
        reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
        ends = [(cells, reader.line_num) for cells in islice(reader, 100)] or [([], 0)]
        rows = [cells for cells, _ in ends]
        at, names = find_header(rows, columns)
        width, line = len(rows[at]), ends[at - 1][1] + 1 if at else 1
        below = [len(cells) for cells in rows[at + 1 :] if not is_blank(cells)]
        fit = 0 if width < 2 else below.count(width) / len(below) if below else 1
        convincing = names > 0 and (fit >= 0.8 and len(below) + names > 1 if width > 1 else at == 0)
        return Dialect(names, fit, delimiter == expected, delimiter, line, width, convincing)

    return max(map(dialect, columns.delimiter or ",\t;|"), key=lambda option: option[:3])


def read_table(
    text: Text, head: Sequence[str], dialect: Dialect, columns: Columns
) -> Iterator[tuple[int, Row]]:
    """Each row with its first line's number."""
    rows = _cells(text, head[dialect.header_line - 1 :] or [""], dialect, columns)
    if text.has_mark:  # as our own tables have. In others, a leading apostrophe is the author's.
        rows = ((line, list(map(_unguard, cells))) for line, cells in rows)
    return named_rows(rows, dialect.header_line, columns, text.name, ragged=False)


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _has_bare_quotes(lines: Sequence[str], width: int) -> bool:
    """Whether these are whole rows of a TSV, with a quote that no quoting writer would leave."""
    rows = [line.rstrip("\r\n").split("\t") for line in lines if line.strip()]
    bare = ('"' in cell and not _QUOTED_CELL.fullmatch(cell) for cells in rows for cell in cells)
    return all(len(cells) == width for cells in rows) and any(bare)


def _cells(
    text: Text, head: Sequence[str], dialect: Dialect, columns: Columns
) -> Iterator[tuple[int, list[str]]]:
    delimiter, width, quoted = dialect.delimiter, dialect.width, columns.quoted
    if quoted is None and head[0].startswith('"') and columns.header:
        quoted = True
    elif quoted is None and delimiter == "\t" and _has_bare_quotes(head, width):
        quoted = False
    spaced = columns.header and head[0].count(f"{delimiter} ") == width - 1 > 0
    spaced = spaced and all(f"{delimiter} " in line for line in head[1:2] if line.strip())
    lines, put_back, number, warned = iter(text), deque[str](), 1, False

    def next_line() -> str:
        return put_back.popleft() if put_back else next(lines, "")

    def more(taken: list[str], size: int = 0) -> Iterator[str]:
        """The further lines of a quoted row, noted in `taken`. The file's end is noted as ""."""
        for line in iter(next_line, ""):
            if (size := size + len(line)) > limits.MAX_ROW_CHARACTERS:
                raise limits.row_too_long(text.name, number)
            taken.append(line)
            yield line
        taken.append("")

    def parse(row: Iterable[str]) -> list[str] | None:
        try:
            return next(csv.reader(row, delimiter=delimiter, strict=True, skipinitialspace=spaced))
        except csv.Error:
            return None

    while line := next_line():
        taken = [line]
        cells = line.rstrip("\r\n").split(delimiter) if line.strip() else []
        cells = [cell.lstrip(" ") for cell in cells] if spaced else cells
        if '"' in line and quoted is not False and number >= dialect.header_line:
            parsed = parse(chain([line], more(taken, len(line))))
            if parsed is None and quoted and any('\\"' in each for each in taken):
                put_back.extendleft(reversed(taken[1:]))  # R and MySQL write \" for a quote
                taken = [line]
                row = chain([line], more(taken, len(line)))
                parsed = parse(each.replace('\\"', '""') for each in row)
            joins_rows = len(taken) > 1 and width > 1 and _has_bare_quotes(taken, width)
            may_be_unquoted = delimiter == "\t" and not quoted and len(cells) == width
            if may_be_unquoted and (parsed is None or joins_rows):
                log.info("%s, line %d: from here on, quotes are read as text", text.name, number)
                put_back.extend(taken[1:])
                taken, quoted = [line], False
            elif parsed is not None:
                cells = parsed
            elif len(taken) > 1 or len(cells) != width > 1:
                raise InputError(
                    f"{text.name}, line {number}: a quoted cell doesn't close properly; double "
                    'each quote inside it (""), or pass --no-quoting if quotes are just text here'
                )
            elif not warned:
                log.warning("%s, line %d: stray quotes are kept as text", text.name, number)
                warned = True
        yield number, [delimiter.join(cells)] if width == 1 and cells else cells
        number += len(taken)
