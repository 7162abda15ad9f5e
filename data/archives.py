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
from data.decoding import SAMPLE_BYTES
from data.errors import InputError

# What zipfile and gzip raise for damaged data.
FAULTS = (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError)


def open_zip(file: Path | IO[bytes], name: str, size: int) -> zipfile.ZipFile:
    """Open a zip of `size` bytes, after checking its table of contents against the limits."""
    try:
        archive = zipfile.ZipFile(file)
    except (*FAULTS, ValueError) as error:
        raise damaged(name, error) from None
    members = archive.infolist()
    if len(members) > limits.MAX_ARCHIVE_FILES:
        raise InputError(f"{name} holds over {limits.MAX_ARCHIVE_FILES:,} files, the limit")
    # zipfile stops each member at its declared size, and bounds memory only for these methods.
    limits.check_expansion(name, sum(member.file_size for member in members), size)
    for member in members:
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is not packed by Deflate; unpack it and name the result")
        if re.search(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)", member.filename):
            raise InputError(f"{name}: {member.filename!r} points outside the zip; don't trust it")
        if not member.filename or member.header_offset < 0:
            raise damaged(name, "bad table of contents")
        if member.flag_bits & 1:
            raise InputError(f"{name} needs a password; unpack it yourself and name the result")
    return archive


def decompressed(raw: IO[bytes], name: str, ratio: float) -> io.BufferedReader:
    """`raw`, decompressed if it is gzip. `ratio` is the compression of a zip around it."""
    source = _Counted(raw, lambda size: None)
    stream: io.BufferedReader[Any] = io.BufferedReader(source, SAMPLE_BYTES)
    if stream.peek(2).startswith(b"\x1f\x8b"):
        file = gzip.GzipFile(fileobj=stream)
        inner = _Counted(file, lambda size: limits.check_expansion(name, size, source.size * ratio))
        return io.BufferedReader(inner, SAMPLE_BYTES)
    return stream


def damaged(name: str, cause: object) -> InputError:
    return InputError(f"{name} is damaged or cut off ({cause}); fetch or export it again")


class _Counted(io.RawIOBase):
    """Counts the bytes read from a stream, and passes the total to `check` as it grows."""

    def __init__(self, stream: Any, check: Callable[[int], None]) -> None:
        self.stream, self.check, self.size = stream, check, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.size += (count := self.stream.readinto(buffer))
        self.check(self.size)
        return count
