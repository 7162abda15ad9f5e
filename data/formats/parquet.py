"""Read a Parquet file, a batch of rows at a time."""

import base64
import io
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote
from zipfile import ZipExtFile

from data.errors import InputError, import_extra
from data.records import Row
from data.sources import Source

import_pyarrow = partial(import_extra, "pyarrow.parquet", "Parquet files", "parquet")


class Column(str):
    """A column's name, whose attribute `type` carries its Arrow type from reader to writer."""


def spelt(value: Any) -> str:
    """Text for a value that JSON has no type for: ISO 8601 for a time, and Base64 for bytes."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def read_parquet(stream: Any, source: Source) -> Iterator[Row]:
    """Its rows. Spark leaves a partition's value out of them, in a folder such as `lang=en`."""
    pa, file = import_pyarrow(), stream.raw.stream  # under the buffer, which can't seek
    if not (isinstance(file, io.BufferedReader | ZipExtFile) and file.seekable()):
        raise InputError(f"{source.name}: Parquet can't be piped or gzipped; name the plain file")
    pairs = (map(unquote, part.split("=", 1)) for part in source.path.parent.parts if "=" in part)
    try:
        # Small reads bound the memory, but they step back, which in a zip means starting again.
        reads = {"pre_buffer": False, "buffer_size": 0 if isinstance(file, ZipExtFile) else 2**16}
        table = pa.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us", **reads)
        for name in (names := list(map(Column, table.schema_arrow.names))):
            if names.count(name) > 1:
                raise ValueError(f"two columns are named {name!r}")
            vars(name)["type"] = table.schema_arrow.field(name).type
        keys = {k: None if v.startswith("__HIVE_DEF") else v for k, v in pairs if k not in names}
        for batch in table.iter_batches(1024, use_threads=False):
            columns = (column.to_pylist(maps_as_pydicts="strict") for column in batch.columns)
            for cells in zip(*columns, strict=True):
                yield dict(zip(names, cells, strict=True), **keys)
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{source.name} can't be read as Parquet: {error}") from None
