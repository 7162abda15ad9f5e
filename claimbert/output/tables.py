"""Write rows as CSV, TSV, JSON, JSON Lines, Parquet or a workbook, or show them in a terminal."""

import contextlib
import csv
import gzip
import io
import itertools
import json
import logging
import math
import pickle
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from claimbert.output.files import replacing
from claimbert.output.screen import show_table
from data.cleaning import temporary_space
from data.decoding import BYTE_ORDER_MARK
from data.errors import InputError
from data.formats import parquet, sheets
from data.formats.delimited import guard
from data.records import Row

log = logging.getLogger(__name__)

Rows = Iterable[Mapping[str, Any]]
Names = Iterable[str]

_FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=parquet.spelt)
# JSON allows these as they are, but some programs end a line at them and terminals obey others.
_RISKY_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_NULLABLE = {"pandas_type": "int64", "numpy_type": "Int64"}
_ROW_GROUP = 8192
_SPREADSHEET_DIGITS = 15
_SPREADSHEET_CELL_CHARACTERS = 32_767


def check_format(path: Path) -> None:
    """Refuse, before any work is done, a name whose extension we can't write."""
    if _format(path) == ".xlsx":
        sheets.import_openpyxl()
    elif _format(path) == ".parquet":
        parquet.import_pyarrow()


def write_rows(
    rows: Rows, path: Path | None, header: Names = (), widths: Mapping[str, int] | None = None
) -> int:
    """Write `rows` in the format that `path` names, whole or not at all, and count them.

    Without a path, a terminal gets a table and a pipe gets JSON Lines. A table starts with
    the columns in `header`, so that it has some even when there are no rows. With `widths`, in
    characters, a workbook's cells wrap.
    """
    counter = itertools.count()
    rows = (row for row, _ in zip(rows, counter, strict=False))  # each row advances the counter
    if path is None and sys.stdout.isatty():
        show_table(rows)
    elif path is None:
        sys.stdout.writelines(json_line(row) + "\n" for row in rows)
    elif _format(path) == ".xlsx":
        _write_workbook(rows, header, path, widths or {})
    elif _format(path) == ".parquet":
        _write_parquet(rows, header, path)
    else:
        _write_text(rows, header, path)
    return next(counter)


def with_columns(fields: Row, added: Row, renamed: set[str]) -> Row:
    """The row's own columns, then the new ones. One of its own with a new one's name is kept."""
    row = {}
    for name, value in fields.items():
        kept = name
        while kept in added or (kept != name and kept in fields):
            kept = f"input_{kept}"
        if kept != name and name not in renamed:
            renamed.add(name)
            log.warning("the input already has a column %r, which is kept as %r", name, kept)
        row[kept] = value
    return row | added


def json_line(row: Mapping[str, Any]) -> str:
    """`row` as one line of strict JSON, without the line's end. Its text is kept exactly."""
    try:
        line = _ENCODER.encode(row if isinstance(row, dict) else dict(row))
    except (ValueError, TypeError):
        line = _ENCODER.encode(_finite(dict(row)))
    return _RISKY_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _format(path: Path) -> str:
    name = path.name.lower()
    kind = Path(name.removesuffix(".gz")).suffix
    if not kind and path.exists() and not path.is_file():  # such as /dev/stdout
        return ".jsonl"
    if kind not in _FORMATS or name.endswith((".xlsx.gz", ".parquet.gz")):
        remedy = "use .csv, .tsv, .jsonl, .json (each also with .gz), .xlsx or .parquet"
        raise InputError(f"{path}: the extension picks the format; {remedy}")
    return kind


def _write_text(rows: Rows, header: Names, path: Path) -> None:
    kind, packed = _format(path), path.suffix.lower() == ".gz"
    with replacing(path) as scratch, scratch.open("wb") as raw:
        # Without a name or a time in the gzip header, the same rows give the same bytes.
        stream: Any = gzip.GzipFile("", "wb", 6, raw, mtime=0) if packed else raw
        with io.TextIOWrapper(stream, "utf-8", "backslashreplace", newline="") as file:
            if kind in (".csv", ".tsv"):
                _write_table(rows, header, file, scratch, "," if kind == ".csv" else "\t")
            elif kind == ".json":
                file.write("[")
                for number, row in enumerate(rows):
                    file.write((",\n" if number else "\n") + json_line(row))
                file.write("\n]\n")
            else:
                file.writelines(json_line(row) + "\n" for row in rows)


@contextlib.contextmanager
def _rectangular(
    rows: Rows, header: Names, beside: Path
) -> Iterator[tuple[list[str], Iterator[list[Any]]]]:
    """The header and each row's cells. The last row may add a column, so all wait on disk."""
    names: dict[str, Any] = dict.fromkeys(header)
    folder = None if beside.exists() and not beside.is_file() else beside.parent  # not a device's
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=folder) as spool:
        for row in rows:
            names.update(row)
            spool.write(json_line(row) + "\n")
        spool.seek(0)
        yield list(names), (list(map(json.loads(line).get, names)) for line in spool)


def _write_table(rows: Rows, header: Names, file: IO[str], path: Path, delimiter: str) -> None:
    with _rectangular(rows, header, path) as (names, table):
        file.write(BYTE_ORDER_MARK)  # without it Excel reads UTF-8 as Windows-1252
        # Many TSVs have no quoting. A quoted header tells a reader that this one has.
        quoting: Any = csv.QUOTE_ALL if delimiter == "\t" else csv.QUOTE_MINIMAL
        if names:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerow(map(guard, names))
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerows([guard(_as_text(cell)) for cell in cells] for cells in table)


def fitting_a_sheet(rows: Rows) -> Iterator[Mapping[str, Any]]:
    """The rows, up to the first that a workbook can't hold."""
    for number, row in enumerate(rows, 1):
        longest = max((len(sheets.escape(_as_text(value))) for value in row.values()), default=0)
        if longest > _SPREADSHEET_CELL_CHARACTERS or number >= sheets.MAX_SHEET_ROWS:
            raise InputError(
                f"row {number:,} doesn't fit: a sheet holds {sheets.MAX_SHEET_ROWS:,} rows and "
                f"{_SPREADSHEET_CELL_CHARACTERS:,} characters a cell; write .csv or .json"
            )
        yield row


def _write_workbook(rows: Rows, header: Names, path: Path, widths: Mapping[str, int]) -> None:
    book = sheets.import_openpyxl().Workbook(write_only=True)
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet("posts")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        long_id = isinstance(value, int) and abs(value) >= 10**_SPREADSHEET_DIGITS
        written = WriteOnlyCell(sheet)
        if value is None or (isinstance(value, int | float) and not long_id):
            written.value = value
        else:
            written.value = sheets.escape(_as_text(value))
            written.data_type = "s"  # or openpyxl would store "=cmd()" as a formula
        if widths:
            written.alignment = Alignment(wrap_text=True, vertical="top")
        return written

    content, rows = io.BytesIO(), fitting_a_sheet(rows)
    with replacing(path) as scratch:
        with _rectangular(rows, header, scratch) as (names, table), temporary_space():
            for number, name in enumerate(names if widths else (), start=1):
                sheet.column_dimensions[get_column_letter(number)].width = widths.get(name, 9)
            for values in itertools.chain([names], table):
                sheet.append(list(map(cell, values)))
            book.save(content)  # a zip that fails on disk complains again as it is collected
        scratch.write_bytes(content.getbuffer())


def _write_parquet(rows: Rows, header: Names, path: Path) -> None:
    """The last row may add a column or widen a type, so all wait on disk, in row groups."""
    pa, rows = parquet.import_pyarrow(), iter(rows)
    types = {name: getattr(name, "type", pa.null()) for name in header}
    with replacing(path) as scratch, tempfile.TemporaryFile(dir=scratch.parent) as spool:
        while group := list(itertools.islice(rows, _ROW_GROUP)):
            for name in dict.fromkeys(itertools.chain.from_iterable(group)):
                types[name] = _widened(types.get(name), name, [row.get(name) for row in group])
            pickle.dump(group, spool)
        spool.seek(0)
        if mixed := [name for name in types if re.search("^mixed|struct<>", str(types[name]))]:
            log.warning("%s: no one type of Parquet's suits %s, so they are text", path, mixed)
        # Without this hint, pandas reads whole numbers with a blank as floats, and so rounds ids.
        whole = [{"name": name, **_NULLABLE} for name in types if types[name] == pa.int64()]
        hint = {"pandas": json.dumps({"columns": whole, "index_columns": []})}
        schema = pa.schema(types | dict.fromkeys(mixed, pa.string()), hint)
        with pa.parquet.ParquetWriter(scratch, schema) as writer:
            while spool.peek(1) and (group := pickle.load(spool)):
                for row, name in itertools.product(group, mixed):
                    if row.get(name) is not None:
                        row[name] = _as_text(row[name]).encode(errors="backslashreplace")
                try:
                    writer.write_table(pa.Table.from_pylist(group, schema))
                except (ValueError, TypeError, OverflowError) as error:
                    raise InputError(f"{path}: a column mixes types ({error}); use .json") from None


def _widened(known: Any, name: str, cells: list[Any]) -> Any:
    """An Arrow type that holds both `cells` and the `known` type's values, or else "mixed"."""
    pa, own = parquet.import_pyarrow(), getattr(name, "type", None)
    mixed = known == "mixed" or {bool, float} <= set(map(type, cells))  # True would become 1.0
    for kind in () if mixed else (own, None):  # its own type if it still fits, or Arrow's choice
        with contextlib.suppress(pa.ArrowException, ValueError, TypeError, OverflowError):
            array = pa.array(cells, kind)
            if kind is None or repr(array.to_pylist(maps_as_pydicts="strict")) == repr(cells):
                both = [pa.schema({name: each}) for each in (known, array.type) if each is not None]
                return pa.unify_schemas(both, promote_options="permissive").types[0]
    return "mixed"


def _as_text(value: Any) -> str:
    if isinstance(value, dict | list | tuple | int | float):
        return _ENCODER.encode(_finite(value))
    return "" if value is None else parquet.spelt(value)


def _finite(value: Any) -> Any:
    """`value` with null for each NaN and infinity, which JSON doesn't have, and text for keys."""
    if isinstance(value, dict):
        return {_as_text(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
