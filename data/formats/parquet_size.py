"""Measure what a Parquet file unpacks to, without unpacking it.

The header of each page gives its size, but not that of the values in it. A page may hold a long
text once, and say that a million rows repeat it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BufferedIOBase
from typing import Any

from data import limits
from data.errors import InputError
from data.formats.parquet_pages import pages_of

_VALUE_BYTES = 8  # the least that any value takes, even a blank
_LIST_ITEM_BYTES = 100  # as a Python object. A row's lists can't be read in parts.
_MOST_ROWS, _BATCH_BYTES = 2**16, 25_000_000  # in one batch
# Encodings, as parquet.thrift numbers them: DELTA_BYTE_ARRAY; PLAIN_DICTIONARY and RLE_DICTIONARY.
_BY_PREFIX, _BY_DICTIONARY = 7, {2, 8}


@dataclass
class _Chunk:
    """What the pages of one column in one row group add up to."""

    size: int = 0
    values: int = 0
    encodings: set[int | None] = field(default_factory=set)


def check_size(pa: Any, file: BufferedIOBase, name: str) -> None:
    """Refuse a file that unpacks to more than a zip may. `pa` is the pyarrow package."""
    packed = file.seek(0, 2)
    footer = pa.parquet.read_metadata(file)
    groups: list[list[_Chunk]] = []
    size = 0
    for group in map(footer.row_group, range(footer.num_row_groups)):
        groups.append([])
        for at in range(footer.num_columns):
            chunk = _measured(file, group.column(at))
            groups[-1].append(chunk)
            size += _least_bytes(chunk, footer.schema.column(at).length, group.num_rows)
            _check(name, size, packed)
    size = 0
    for number, chunks in enumerate(groups):
        for part in _text_bytes(pa, file, footer, number, chunks):
            size += part
            _check(name, size, packed)


def _measured(file: BufferedIOBase, entry: Any) -> _Chunk:
    """By the pages themselves, since the footer's `entry` for them may be false."""
    chunk = _Chunk()
    for page in pages_of(file, entry):
        chunk.size += page.size
        chunk.values += page.values
        chunk.encodings.add(page.encoding)
    return chunk


def _least_bytes(chunk: _Chunk, value_width: int, rows: int) -> int:
    of_values = chunk.values * max(_VALUE_BYTES, value_width)
    of_lists = max(0, chunk.values - rows) * _LIST_ITEM_BYTES
    return max(chunk.size, of_values) + of_lists


def _text_bytes(
    pa: Any, file: BufferedIOBase, footer: Any, group: int, all_chunks: list[_Chunk]
) -> Iterator[int]:
    """The size of a row group's texts that repeat others, in parts that are each safe to read."""

    def batches(columns: list[int], rows: int, packed: list[int]) -> Iterator[list[Any]]:
        """The arrays in each batch. Those that are `packed` stay as a dictionary and indexes."""
        reads = {"pre_buffer": False, "buffer_size": 2**16, "read_dictionary": packed}
        table = pa.parquet.ParquetFile(file, metadata=footer, **reads)
        paths = [footer.schema.column(at).path for at in columns]
        for batch in table.iter_batches(rows, [group], paths, use_threads=False) if paths else ():
            yield [leaf for column in batch.columns for leaf in _leaves(pa, column)]

    chunks = {
        at: chunk
        for at, chunk in enumerate(all_chunks)
        if footer.schema.column(at).physical_type == "BYTE_ARRAY"
    }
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
    longest_row = 1 + sum(chunks[at].size for at in by_prefix)
    for array in next(batches(flat, 1, packed=flat), []):
        if pa.types.is_dictionary(array.type):
            longest_row += max(_lengths(array.dictionary).to_pylist(), default=0)
        else:  # Arrow gives no dictionary for such types as JSON
            longest_row += max(chunks[at].size for at in flat)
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
        for member in array.flatten():
            yield from _leaves(pa, member)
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
