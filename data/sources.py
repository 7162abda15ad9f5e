"""Find the files inside folders and zips, and open them. Nothing is ever unpacked to disk."""

import contextlib
import errno
import glob
import io
import logging
import os
import posixpath
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from data import archives, limits
from data.decoding import Text
from data.errors import InputError
from data.memory import Rows

log = logging.getLogger(__name__)

STANDARD_INPUT = "standard input"  # the name of the source that "-" gives
_BLOCK_BYTES = 1 << 18
_NOT_DATA = re.compile(r"(?i)\.|~\$|(__MACOSX|__pycache__|_temporary|(readme|licen[cs]e)(\.\w+)?)$")


@dataclass(frozen=True)
class Source:
    """One file, wherever it lies. It can be opened again and again, unless it is a pipe."""

    name: str  # for messages
    path: PurePosixPath  # from the folder or zip that the user named down to the file, less ".gz"
    named: bool  # by the user, and not just found in a folder or zip
    open_raw: Callable[[], contextlib.AbstractContextManager[IO[bytes]]]
    beside: Callable[[str], "Source | None"] = lambda name: None  # finds a file by a relative path
    ratio: float = 1.0  # its compressed size in a zip, over its size

    @contextlib.contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The file's bytes, decompressed if they are gzip."""
        try:
            with self.open_raw() as raw:
                yield archives.decompressed(raw, self.name, self.ratio)
        except (*archives.FAULTS, UnicodeDecodeError) as error:  # the last is a member's name
            raise archives.damaged(self.name, error) from None

    def read_text(self, encoding: str | None = None) -> str:
        """The whole of a small file, with its line ends as they are."""
        whole = io.StringIO(newline="")
        with self.open() as stream:
            for line in Text(stream, self.name, encoding):
                whole.write(line)
                if whole.tell() > limits.MAX_ROW_CHARACTERS:
                    raise limits.row_too_long(self.name, 1)
        return whole.getvalue()


def walk(given: str | Path) -> Iterator[Source]:
    """Each file in `given`, in order of name: a file, a folder, a zip or "-" for standard input."""
    skipped: list[str] = []
    if str(given) == "-":
        stdin = contextlib.nullcontext(sys.stdin.buffer)
        yield Source(STANDARD_INPUT, PurePosixPath(), True, lambda: stdin)
    elif isinstance(given, Rows):
        yield Source(given, PurePosixPath("rows.jsonl"), True, lambda: io.BytesIO(given.content))
    elif paths := expand(given):
        for path in paths:
            yield from _walk(path, PurePosixPath(), True, skipped)
    else:
        raise FileNotFoundError(errno.ENOENT, "no such file or folder", str(given))
    report_skipped(skipped, "hidden, a README, a licence or a link to a folder")


def expand(given: str | Path) -> list[Path]:
    """The path if it exists, or else what its * and ? match, since cmd doesn't expand them."""
    if Path(given).exists():
        return [Path(given)]
    return sorted(map(Path, glob.glob(str(given).replace("[", "[[]"))))


def report_skipped(names: list[str], reason: str) -> None:
    if names:
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        log.info("skipped %s%s: %s", ", ".join(names[:3]), more, reason)


def _walk(path: Path, folder: PurePosixPath, named: bool, skipped: list[str]) -> Iterator[Source]:
    if path.is_dir():
        inside = folder / path.resolve().name
        for each in sorted(path.iterdir(), key=lambda each: (each.is_dir(), each)):
            is_real = each.is_file() or (each.is_dir() and not each.is_symlink())
            if is_real and not _NOT_DATA.match(each.name):
                yield from _walk(each, inside, False, skipped)
            else:
                skipped.append(str(each))
    elif path.suffix.lower() == ".zip":
        yield from _zip(path, folder, skipped)
    else:
        yield _file(path, folder, named)


def _file(path: Path, folder: PurePosixPath, named: bool) -> Source:
    def beside(name: str) -> Source | None:
        return _file(path.parent / name, folder, False) if (path.parent / name).is_file() else None

    def open_raw() -> IO[bytes]:
        return _unheld(path) if path.is_file() else path.open("rb")  # a pipe opens only once

    return Source(str(path), _less_gz(folder / path.name), named, open_raw, beside)


def _zip(path: Path, folder: PurePosixPath, skipped: list[str]) -> Iterator[Source]:
    archive = archives.open_zip(_unheld(path), str(path), path.stat().st_size)
    members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}

    def source(inner: PurePosixPath) -> Source:
        def beside(name: str) -> Source | None:
            other = PurePosixPath(posixpath.normpath(inner.parent / name))
            return source(other) if other in members else None

        member, place = members[inner], _less_gz(folder / path.stem / inner)
        ratio = min(1, member.compress_size / max(1, member.file_size))
        return Source(f"{path}/{inner}", place, False, lambda: archive.open(member), beside, ratio)

    for inner in sorted(inner for inner, member in members.items() if not member.is_dir()):
        if any(map(_NOT_DATA.match, inner.parts)):
            skipped.append(f"{path}/{inner}")
        else:
            yield source(inner)


def _less_gz(path: PurePosixPath) -> PurePosixPath:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _unheld(path: Path) -> IO[bytes]:
    return io.BufferedReader(_UnheldFile(path), _BLOCK_BYTES)


class _UnheldFile(io.RawIOBase):
    """A file that is open only while a block of it is being read.

    Rows are read lazily, so whoever stops early, as at an error, leaves a reader waiting. Windows
    would refuse to delete or replace a file that such a reader held.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.status, self.position = path.absolute(), path.stat(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.status.st_size}
        if origins[whence] + offset < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self.position = origins[whence] + offset
        return self.position

    def readinto(self, buffer: Any) -> int:
        with self.path.open("rb", buffering=0) as file:
            now = self.path.stat()  # a network drive may number one file anew
            if now.st_ino != self.status.st_ino and now.st_mtime_ns != self.status.st_mtime_ns:
                raise InputError(f"{self.path} was replaced while it was being read; try again")
            file.seek(self.position)
            count = file.readinto(buffer)
        self.position += count
        return count
