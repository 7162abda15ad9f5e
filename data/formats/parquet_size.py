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
_MOST_ROWS, _BATCH_BYTES = 2**16, 25_000_000  # in one batch
_BY_PREFIX, _BY_DICTIONARY = "DELTA_BYTE_ARRAY", {"RLE_DICTIONARY", "PLAIN_DICTIONARY"}


def check_size(pa: Any, file: BufferedIOBase, name: str) -> None:
    """Refuse a file that unpacks to more than a zip may. `pa` is the pyarrow package."""
    packed = file.seek(0, 2)
    footer = pa.parquet.read_metadata(file)
    groups = range(footer.num_row_groups)
    _check(name, sum(_declared_bytes(footer, group) for group in groups), packed)
    size = 0
    for group in groups:
        for part in _text_bytes(pa, file, footer, group):
            size += part
            _check(name, size, packed)


def _declared_bytes(footer: Any, number: int) -> int:
    group, size = footer.row_group(number), 0
    for at in range(footer.num_columns):
        chunk, width = group.column(at), max(_VALUE_BYTES, footer.schema.column(at).length)
        size += max(chunk.total_uncompressed_size, chunk.num_values * width)
        size += max(0, chunk.num_values - group.num_rows) * _LIST_ITEM_BYTES
    return size


def _text_bytes(pa: Any, file: BufferedIOBase, footer: Any, group: int) -> Iterator[int]:
    """The size of a row group's texts that repeat others, in parts that are each safe to read."""

    def batches(columns: list[int], rows: int, packed: list[int]) -> Iterator[list[Any]]:
        """The arrays in each batch. Those that are `packed` stay as a dictionary and indexes."""
        reads = {"pre_buffer": False, "buffer_size": 2**16, "read_dictionary": packed}
        table = pa.parquet.ParquetFile(file, metadata=footer, **reads)
        paths = [footer.schema.column(at).path for at in columns]
        for batch in table.iter_batches(rows, [group], paths, use_threads=False) if paths else ():
            yield [leaf for column in batch.columns for leaf in _leaves(pa, column)]

    chunks = {at: footer.row_group(group).column(at) for at in range(footer.num_columns)}
    chunks = {at: chunk for at, chunk in chunks.items() if chunk.physical_type == "BYTE_ARRAY"}
    by_prefix = [at for at, chunk in chunks.items() if _BY_PREFIX in chunk.encodings]
    by_dictionary = [
        at
        for at, chunk in chunks.items()
        if at not in by_prefix and not _BY_DICTIONARY.isdisjoint(chunk.encodings)
    ]
    # One row's list may be of any length, so it is measured while it is packed.
    in_lists = [at for at in by_dictionary if footer.schema.column(at).max_repetition_level]
    flat = [at for at in by_dictionary if at not in in_lists]

    # No text is longer than its pages, or than the longest in its dictionary.
    longest_row = 1 + sum(chunks[at].total_uncompressed_size for at in by_prefix)
    for array in next(batches(flat, 1, packed=flat), []):
        if pa.types.is_dictionary(array.type):
            longest_row += max(_lengths(array.dictionary).to_pylist(), default=0)
        else:  # Arrow gives no dictionary for such types as JSON
            longest_row += max(chunks[at].total_uncompressed_size for at in flat)
    rows = min(_MOST_ROWS, max(1, _BATCH_BYTES // longest_row))
    for arrays in batches(sorted(flat + by_prefix + in_lists), rows, packed=in_lists):
        yield sum(_unpacked_bytes(pa, array) for array in arrays)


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


def _lengths(texts: Any) -> Any:
    from pyarrow.compute import binary_length

    return binary_length(texts.cast("large_binary"))


def _unpacked_bytes(pa: Any, array: Any) -> int:
    if not pa.types.is_dictionary(array.type):
        return int(array.nbytes)
    return int(_lengths(array.dictionary).take(array.indices).sum(min_count=0).as_py())
