"""Read a Parquet file, a batch of rows at a time."""

import base64
import io
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote
from zipfile import ZipExtFile

from data.errors import InputError, import_extra
from data.formats.parquet_size import check_size
from data.platforms import x
from data.records import Row
from data.sources import Source

import_pyarrow = partial(import_extra, "pyarrow.parquet", "Parquet files", "parquet")
_NESTED_BY_X = {"public_metrics", "referenced_tweets", "referenced_posts", "user", "entities"}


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
        check_size(pa, file, source.name)
        # Small reads bound the memory, but they step back, which in a zip means starting again.
        reads = {"pre_buffer": False, "buffer_size": 0 if isinstance(file, ZipExtFile) else 2**16}
        table = pa.parquet.ParquetFile(file, coerce_int96_timestamp_unit="us", **reads)
        for name in (names := list(map(Column, table.schema_arrow.names))):
            if names.count(name) > 1:
                raise ValueError(f"two columns are named {name!r}")
            vars(name)["type"] = table.schema_arrow.field(name).type
        keys = {k: None if v.startswith("__HIVE_DEF") else v for k, v in pairs if k not in names}
        may_be_from_x = any(
            field.name in _NESTED_BY_X and pa.types.is_nested(field.type)
            for field in table.schema_arrow
        )
        for batch in table.iter_batches(1024, use_threads=False):
            for cells in zip(*(_values(pa, column) for column in batch.columns), strict=True):
                row = dict(zip(names, cells, strict=True), **keys)
                if may_be_from_x and (posts := x.posts(row, Counter(), {})):
                    yield from posts
                else:
                    yield row
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(f"{source.name} can't be read as Parquet: {error}") from None


def _values(pa: Any, column: Any) -> list[Any]:
    """Python's own times stop at microseconds. Arrow gives finer ones only as pandas' objects."""
    try:
        return list(column.to_pylist(maps_as_pydicts="strict"))
    except ValueError:
        coarser = column.cast(_in_microseconds(pa, column.type), safe=False)
        return list(coarser.to_pylist(maps_as_pydicts="strict"))


def _in_microseconds(pa: Any, kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_in_microseconds(pa, field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_in_microseconds(pa, kind.value_type))
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    if pa.types.is_duration(kind):
        return pa.duration("us")
    return pa.time64("us") if pa.types.is_time64(kind) else kind
