"""Read an Excel workbook, and escape the characters that its XML can't hold."""

import datetime
import io
import logging
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

from data.archives import open_zip
from data.errors import InputError, import_extra
from data.formats.header import find_header, is_blank, named_rows
from data.records import Columns, Row

log = logging.getLogger(__name__)
import_openpyxl = partial(import_extra, "openpyxl", "Excel files", "xlsx")

MAX_SHEET_ROWS = 1_048_576
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_UNREADABLE = "{} can't be read as a workbook ({}); save it again, or as CSV"


def escape(text: str) -> str:
    """`text` as a workbook stores it, with `_x001B_` for a control character."""
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def read_workbook(content: bytes, columns: Columns, name: str) -> Iterator[tuple[int, Row]]:
    """The rows of the sheet that `columns` names, or else of the one that looks most like posts."""
    openpyxl = import_openpyxl()
    if "[Content_Types].xml" not in open_zip(io.BytesIO(content), name, len(content)).namelist():
        raise InputError(f"{name} is a zip but no workbook; name it .zip, or save it as .xlsx")
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InputError(_UNREADABLE.format(name, error)) from None
    if columns.sheet is not None and columns.sheet not in sheets:
        raise InputError(f"{name} has no sheet {columns.sheet!r}, only {str(list(sheets))[1:-1]}")
    headers = {}
    for title in sheets if columns.sheet is None else [columns.sheet]:
        if not all(map(is_blank, sample := list(islice(_cells(sheets[title], name), 100)))):
            headers[title] = find_header(sample, columns)
    if not headers:
        return
    title = max(headers, key=lambda t: (sheets[t].sheet_state == "visible", min(2, headers[t][1])))
    if others := ", ".join(repr(other) for other in headers if other != title):
        message = "%s: reading the sheet %r and not %s; --sheet picks another"
        log.warning(message, name, title, others)
    rows = enumerate(_cells(sheets[title], name), 1)
    yield from named_rows(rows, headers[title][0] + 1, columns, name, ragged=True)


def _cells(sheet: Any, name: str) -> Iterator[list[Any]]:
    try:
        sheet.reset_dimensions()  # some writers state too few rows, and the rest would be lost
        for values in islice(sheet.iter_rows(values_only=True), MAX_SHEET_ROWS):
            yield [_plain(value) for value in values]
    except Exception as error:
        raise InputError(_UNREADABLE.format(name, error)) from None


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else str(value) if isinstance(value, datetime.timedelta) else value
