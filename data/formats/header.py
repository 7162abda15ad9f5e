"""Find a table's header under any title lines, and turn the rows below it into named columns."""

import logging
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import Any

from data import limits
from data.cells import is_date
from data.errors import InputError
from data.names import is_usual
from data.records import Columns, Row

log = logging.getLogger(__name__)

_MAX_TITLE_ROWS = 30
_MAX_WARNINGS = 3
_TITLE = re.compile(r":$|\d \w|\w \d")  # "Source:", "3 March"
_TOTAL = re.compile(
    r"(?i)\s*((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|итого|合计):?\s*"
)
_SUM = re.compile(r"[\d\s.,'’%+-]+[kKmM]?")
_UNIT = re.compile(r"\s*[^\s\d]{1,20}(?: [^\s\d]{1,12})?\s*")  # "%", "(UTC)", "per day"


def is_blank(cells: Sequence[Any]) -> bool:
    for cell in cells:  # noqa: SIM110  # twice as fast as any(), and it runs for every row
        if cell is not None and str(cell).strip():
            return False
    return True


def find_header(sample: Sequence[Sequence[Any]], columns: Columns) -> tuple[int, int]:
    """Which of the first rows is the header, and how many usual column names it has."""
    rows = {at: cells for at, cells in enumerate(sample) if not is_blank(cells)}
    if not rows or not columns.header:
        return next(iter(rows), 0), 0
    filled = {
        at: {n: str(cell).strip() for n, cell in enumerate(cells[:200]) if not is_blank([cell])}
        for at, cells in islice(rows.items(), _MAX_TITLE_ROWS)
    }
    usual = {  # "Topic:" belongs to a title
        at: [name for name in names.values() if is_usual(name, columns) and name[-1] != ":"]
        for at, names in filled.items()
    }
    several = statistics.mode(map(len, filled.values())) > 1
    best = max(filled, key=lambda at: (len(usual[at]), several and len(filled[at]) > 1))
    if not usual[best] and _is_over_an_index(sample[best - 1 : best + 1] if best else []):
        return best - 1, 0
    names = filled[best]
    if len(usual[best]) < len(names) and columns.text not in usual[best]:
        # A value such as "tweet" makes no header under a row that is as full and is no title.
        for at in (at for at in filled if at < best and max(names) in filled[at]):
            is_title = any(map(_TITLE.search, filled[at].values()))
            if len(filled[at]) >= max(2, len(names) - 1) and not is_title:
                return at, len(usual[at])
    return best, len(usual[best])


def _is_over_an_index(pair: Sequence[Sequence[Any]]) -> bool:
    """pandas and R give no name to the column that numbers the rows."""
    if not pair or len(pair[0]) != len(pair[1]) or is_blank(pair[0][-1:]):
        return False
    return is_blank(pair[0][:1]) and str(pair[1][0]) in ("0", "1")


def named_rows(
    rows: Iterable[tuple[int, list[Any]]], start: int, columns: Columns, name: str, ragged: bool
) -> Iterator[tuple[int, Row]]:
    """The rows below the header on line `start`, less blank rows and repeats of the header.

    A sheet is `ragged`: it stores no empty cells at a row's end, and may have notes further right.
    """
    rows = iter(rows)
    for line, cells in rows:
        if line >= start:
            break
        if not is_blank(cells):
            log.info("%s, line %d: skipped a line above the header", name, line)
    else:
        return
    if len(cells) > limits.MAX_COLUMNS:
        raise InputError(f"{name}, line {line}: over {limits.MAX_COLUMNS:,} columns, the limit")
    header = cells if columns.header else list(range(1, len(cells) + 1))
    names = _distinct(header + [""] * 50 if ragged else header)
    named = {at for at, cell in enumerate(header) if not is_blank([cell])}
    needed, short_rows = 0 if ragged else max(named, default=-1) + 1, 0
    body = _without_units(rows, name) if columns.header else chain([(line, cells)], rows)
    for line, cells in body:
        # In a table of one column, an empty cell that was written down is an empty post.
        if is_blank(cells) and not len(cells) == len(names) == 1:
            continue
        if cells == header and len(names) > 1:
            log.info("%s, line %d: skipped a repeat of the header", name, line)
            continue
        if _is_a_total(cells):
            log.info("%s, line %d: skipped a row of totals", name, line)
            continue
        if not is_blank(cells[len(names) :]):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells, but the header has {len(names)}; "
                "put quotes around a text that holds the delimiter, or name it with --delimiter"
            )
        if len(cells) < needed and (short_rows := short_rows + 1) <= _MAX_WARNINGS:
            message = "%s, line %d: only %d of %d cells; the rest are read as blank"
            log.warning(message, name, line, len(cells), needed)
        padded = enumerate(cells + [""] * (len(header) - len(cells)))
        # Spreadsheets export empty columns that nobody sees.
        yield line, {names[at]: cell for at, cell in padded if at in named or not is_blank([cell])}
    if short_rows > _MAX_WARNINGS:
        log.warning("%s: %s rows in all have too few cells", name, f"{short_rows:,}")


def _without_units(
    rows: Iterator[tuple[int, list[Any]]], name: str
) -> Iterator[tuple[int, list[Any]]]:
    """The rows below a header, less a first one that only gives the units of its columns."""
    top = list(islice(rows, 2))
    if len(top) == 2 and _are_units(top[0][1], below=top[1][1]):
        line, _ = top.pop(0)
        log.info("%s, line %d: skipped a row of units", name, line)
    return chain(top, rows)


def _are_units(cells: Sequence[Any], below: Sequence[Any]) -> bool:
    """Whether there is a word such as "%" or "UTC" above some figures, and nothing above a text."""
    has_gap = has_unit = False
    for cell, lower in zip_longest(cells, below):
        if is_blank([cell]):
            has_gap |= not is_blank([lower])
        elif _UNIT.fullmatch(str(cell)) and (_SUM.fullmatch(str(lower)) or is_date(str(lower))):
            has_unit = True
        else:
            return False
    return has_gap and has_unit


def _is_a_total(cells: Sequence[Any]) -> bool:
    """A word such as "Total", and then only sums, with a gap. A post's row has no such gap."""
    for at, cell in enumerate(cells):  # noqa: B007
        if cell != "":
            break
    else:
        return False
    if not _TOTAL.fullmatch(str(cell)):
        return False
    sums = [str(other) for other in cells[at + 1 :] if not is_blank([other])]
    return 0 < len(sums) < len(cells) - 1 and all(map(_SUM.fullmatch, sums))


def _distinct(header: list[Any]) -> list[str]:
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for number, cell in enumerate(header, 1):
        name = stem = f"column_{number}" if is_blank([cell]) else str(cell).strip()
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)
