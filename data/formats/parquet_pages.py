"""Read the header of each page in a Parquet file.

Arrow unpacks a page by its own header, and doesn't compare that with the file's footer. It has no
call that gives the headers, which are structs in Thrift's compact protocol.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from io import SEEK_CUR, BufferedIOBase
from typing import Any

# Thrift's types. A page's header has no others.
_STOP, _TRUE, _FALSE, _BYTES, _STRUCT = 0, 1, 2, 8, 12
_INTEGERS = (4, 5, 6)
# The fields of a PageHeader, as parquet.thrift numbers them.
_TYPE, _UNPACKED_SIZE, _PACKED_SIZE = 1, 2, 3
# For each type of page that holds values: the field of its inner struct, and that one's encoding.
_DATA_PAGES = {0: (5, 2), 3: (8, 4)}
_VALUES = 1  # in either inner struct
_MOST_DEPTH = 3
_DAMAGED = "a page's header is damaged"


@dataclass(frozen=True)
class Page:
    size: int  # in bytes, unpacked and with its header
    values: int = 0  # a dictionary's are not counted
    encoding: int | None = None  # of those values, as parquet.thrift numbers it


def pages_of(file: BufferedIOBase, chunk: Any) -> Iterator[Page]:
    """The pages that Arrow would read. `chunk` is the footer's entry for a row group's column."""
    position = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
    values = 0
    while values < chunk.num_values:
        file.seek(position)
        header = _struct(file)
        packed, unpacked = _count(header, _PACKED_SIZE), _count(header, _UNPACKED_SIZE)
        header_size = file.tell() - position
        page = Page(header_size + max(packed, unpacked))
        if (kind := _count(header, _TYPE)) in _DATA_PAGES:
            inner, encoding = _DATA_PAGES[kind]
            data = header.get(inner)
            page = Page(page.size, _count(data, _VALUES), _count(data, encoding))
        yield page
        position += header_size + packed
        values += page.values


def _count(struct: object, field: int) -> int:
    value = struct.get(field) if isinstance(struct, dict) else None
    if not isinstance(value, int) or value < 0:
        raise ValueError(_DAMAGED)
    return value


def _struct(file: BufferedIOBase, depth: int = 1) -> dict[int, Any]:
    """Its whole numbers and its inner structs, each under its field's number."""
    fields: dict[int, Any] = {}
    number = 0
    while (mark := _byte(file)) != _STOP:
        step, kind = divmod(mark, 16)
        number = number + step if step else _signed(file)
        if kind in _INTEGERS:
            fields[number] = _signed(file)
        elif kind == _STRUCT and depth < _MOST_DEPTH:
            fields[number] = _struct(file, depth + 1)
        elif kind == _BYTES:
            file.seek(_unsigned(file), SEEK_CUR)
        elif kind not in (_TRUE, _FALSE):
            raise ValueError(_DAMAGED)
    return fields


def _signed(file: BufferedIOBase) -> int:
    """Thrift counts 0, -1, 1, -2, 2, ..."""
    half, is_negative = divmod(_unsigned(file), 2)
    return -half - 1 if is_negative else half


def _unsigned(file: BufferedIOBase) -> int:
    """Seven bits a byte, the lowest first. The eighth bit says that more follow."""
    number = 0
    for shift in range(0, 64, 7):
        goes_on, bits = divmod(_byte(file), 128)
        number |= bits << shift
        if not goes_on:
            return number
    raise ValueError(_DAMAGED)


def _byte(file: BufferedIOBase) -> int:
    if not (byte := file.read(1)):
        raise ValueError(_DAMAGED)
    return byte[0]
