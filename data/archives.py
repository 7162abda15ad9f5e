"""Open zips and gzip streams, and refuse those that are damaged or unsafe to unpack."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from data import limits
from data.errors import InputError

# What zipfile and gzip raise for damaged data, whichever byte is at fault.
FAULTS = (
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(EOFError, NotImplementedError, UnicodeDecodeError),
)


def open_zip(file: Path | IO[bytes], name: str, size: int) -> zipfile.ZipFile:
    """Open a zip of `size` bytes, after holding its table of contents against the limits."""
    try:
        archive = zipfile.ZipFile(file)
    except (*FAULTS, ValueError) as error:
        raise damaged(name, error) from None
    members = archive.infolist()
    if len(members) > limits.MAX_ARCHIVE_FILES:
        raise InputError(
            f"{name} holds over {limits.MAX_ARCHIVE_FILES:,} files, which is the limit"
        )
    # zipfile stops each member at its declared size, so the declared sizes can be trusted.
    limits.check_expansion(name, sum(member.file_size for member in members), size)
    for member in members:
        if re.search(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)", member.filename):
            raise InputError(f"{name}: {member.filename!r} points outside the zip; don't trust it")
        if not member.filename or member.header_offset < 0:
            raise damaged(name, "bad table of contents")
        if member.flag_bits & 1:
            raise InputError(f"{name} needs a password; unpack it yourself and name the result")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without any bound on memory.
            raise InputError(f"{name} is not packed by Deflate; unpack it and name the result")
    return archive


def gunzipped(raw: IO[bytes], name: str, packing: float) -> io.BufferedReader:
    """`raw`, unpacked if it is gzip. `packing` is what a zip around it has already shrunk it to."""
    packed = _Counted(raw)
    stream: io.BufferedReader[Any] = io.BufferedReader(packed)
    if stream.peek(2)[:2] != b"\x1f\x8b":
        return stream

    def check(unpacked: int) -> None:
        limits.check_expansion(name, unpacked, packed.count * packing)

    return io.BufferedReader(_Counted(gzip.GzipFile(fileobj=stream), check))


def damaged(name: str, cause: object) -> InputError:
    return InputError(f"{name} is damaged or cut off ({cause}); fetch or export it again")


class _Counted(io.RawIOBase):
    """Counts the bytes read from a stream, and shows the total to `check` as it grows."""

    def __init__(self, stream: Any, check: Callable[[int], None] = lambda count: None) -> None:
        self.stream, self.check, self.count = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self.stream.readinto(buffer)
        self.count += size
        self.check(self.count)
        return size
