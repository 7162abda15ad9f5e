"""Measure what a Parquet file unpacks to, without unpacking it.

Its footer gives the size of its pages, but not of the values in them. A page may hold a long text
once, and say that a million rows repeat it.
"""

from collections.abc import Iterator
from io import BufferedIOBase
from typing import Any

from data import limits
from data.errors import InputError

_VALUE_BYTES = 8  # the least that any value takes, even a blank
_LIST_ITEM_BYTES = 100  # as a Python object. A row's lists can't be read in parts.
_DICTIONARY_ROWS = 2**16


def check_size(pa: Any, file: BufferedIOBase, name: str) -> None:
    """Refuse a file that unpacks to more than a zip may. `pa` is the pyarrow package."""
    packed = file.seek(0, 2)
    footer = pa.parquet.read_metadata(file)
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    size = 0
    by_dictionary, by_prefix = [], []  # the columns whose texts may be far larger than their pages
    largest_page = 1
    for at in range(footer.num_columns):
        chunks = [group.column(at) for group in groups]
        width = max(_VALUE_BYTES, footer.schema.column(at).length)
        for group, chunk in zip(groups, chunks, strict=True):
            size += max(chunk.total_uncompressed_size, chunk.num_values * width)
            size += max(0, chunk.num_values - group.num_rows) * _LIST_ITEM_BYTES
        if footer.schema.column(at).physical_type == "BYTE_ARRAY":
            encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
            if "DELTA_BYTE_ARRAY" in encodings:
                by_prefix.append(at)
                largest_page = max(largest_page, *(c.total_uncompressed_size for c in chunks))
            elif encodings & {"RLE_DICTIONARY", "PLAIN_DICTIONARY"}:
                by_dictionary.append(at)
    _check(name, size, packed)

    paths = [footer.schema.column(at).path for at in range(footer.num_columns)]
    table = pa.parquet.ParquetFile(
        file, metadata=footer, read_dictionary=by_dictionary, pre_buffer=False, buffer_size=2**16
    )
    # No text is longer than its pages, so this many rows are safe to unpack at once.
    safe_rows = max(1, limits.FREE_EXPANSION_BYTES // largest_page)
    size = 0
    for columns, rows in ((by_dictionary, _DICTIONARY_ROWS), (by_prefix, safe_rows)):
        wanted = [paths[at] for at in columns]
        for batch in table.iter_batches(rows, columns=wanted, use_threads=False) if wanted else ():
            for column in batch.columns:
                size += sum(_unpacked_bytes(pa, leaf) for leaf in _leaves(pa, column))
            _check(name, size, packed)


def _check(name: str, size: int, packed: int) -> None:
    try:
        limits.check_expansion(name, size, packed)
    except InputError as error:  # its remedy is for an archive
        cause = str(error).rpartition("; ")[0]
        raise InputError(f"{cause}; if you trust it, save it as CSV or JSON Lines") from None


def _leaves(pa: Any, array: Any) -> Iterator[Any]:
    """The plain arrays inside one of structs, lists or maps."""
    if isinstance(array, pa.ExtensionArray):
        yield from _leaves(pa, array.storage)
    elif pa.types.is_struct(array.type):
        for field in array.flatten():
            yield from _leaves(pa, field)
    elif pa.types.is_nested(array.type):
        yield from _leaves(pa, array.values)
    else:
        yield array


def _unpacked_bytes(pa: Any, array: Any) -> int:
    if not pa.types.is_dictionary(array.type):
        return int(array.nbytes)
    import pyarrow.compute as compute

    lengths = compute.binary_length(array.dictionary)
    return int(compute.sum(lengths.take(array.indices), min_count=0).as_py())
