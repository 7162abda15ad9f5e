"""Read an Excel workbook, and escape the characters that its XML can't hold."""

import datetime
import io
import logging
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from types import ModuleType
from typing import Any

from data.archives import open_zip
from data.errors import InputError
from data.formats.header import find_header, is_blank, named_rows
from data.records import Columns, Row

log = logging.getLogger(__name__)

MAX_SHEET_ROWS = 1_048_576
_SPARE_COLUMNS = 50
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def import_openpyxl() -> ModuleType:
    """openpyxl, or an error that names the extra."""
    try:
        import openpyxl
    except ImportError:
        remedy = 'in the claimbert folder, run pip install -e ".[xlsx]"'
        raise InputError(f"Excel files need the xlsx extra; {remedy}") from None
    return openpyxl


def escape(text: str) -> str:
    """`text` as a workbook stores it, with `_x001B_` for a control character."""
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def read_workbook(content: bytes, columns: Columns, name: str) -> Iterator[tuple[int, Row]]:
    """The rows of the sheet that `columns` names, or else of the one that looks most like posts."""
    openpyxl = import_openpyxl()
    with open_zip(io.BytesIO(content), name, len(content)) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise InputError(
                f"{name} is a zip but no Excel workbook; name it .zip, or save it as .xlsx"
            )
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise _unreadable(name, error) from None
    if columns.sheet is not None and columns.sheet not in sheets:
        raise InputError(
            f"{name} has no sheet {columns.sheet!r}, only {', '.join(map(repr, sheets))}"
        )
    headers = {}
    for title in sheets if columns.sheet is None else [columns.sheet]:
        sample = [cells for _, cells in islice(_cells(sheets[title], name), 100)]
        if not all(map(is_blank, sample)):
            headers[title] = find_header(sample, columns)
    if not headers:
        return
    title = max(
        headers,
        key=lambda title: (sheets[title].sheet_state == "visible", min(2, headers[title][1])),
    )
    if others := [repr(other) for other in headers if other != title]:
        message = "%s: reading the sheet %r and not %s; --sheet picks another"
        log.warning(message, name, title, ", ".join(others))
    header_line = headers[title][0] + 1
    yield from named_rows(
        _padded(_cells(sheets[title], name), header_line), header_line, columns, name
    )


def _cells(sheet: Any, name: str) -> Iterator[tuple[int, list[Any]]]:
    try:
        sheet.reset_dimensions()  # some writers state too few rows, and the rest would be lost
        rows = islice(sheet.iter_rows(values_only=True), MAX_SHEET_ROWS)
        for line, values in enumerate(rows, 1):
            yield line, [_plain(value) for value in values]
    except Exception as error:
        raise _unreadable(name, error) from None


def _padded(
    rows: Iterator[tuple[int, list[Any]]], header_line: int
) -> Iterator[tuple[int, list[Any]]]:
    """A sheet stores no empty cells at a row's end, and a note may lie beyond the header's."""
    width = 0
    for line, cells in rows:
        if line == header_line:
            width = len(cells)
            cells = cells + [""] * _SPARE_COLUMNS
        yield line, cells + [""] * (width - len(cells))


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return str(value)
    return "" if value is None else value


def _unreadable(name: str, error: Exception) -> InputError:
    return InputError(f"{name} can't be read as a workbook ({error}); save it again, or as CSV")
