"""Find the files inside folders and zips, and open each as bytes or as text.

Nothing is ever unpacked to disk, so no name in an archive can write anywhere.
"""

import codecs
import contextlib
import errno
import gzip
import io
import logging
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from data import limits

log = logging.getLogger(__name__)

BYTE_ORDER_MARK = "\ufeff"
_PIECE_CHARACTERS = 1 << 20
_NOT_DATA = re.compile(r"\.|~\$|__MACOSX$|__pycache__$|(readme|licen[cs]e)(\.\w+)?$", re.IGNORECASE)
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
# What zipfile and gzip raise for damaged data, whichever byte is at fault.
_ARCHIVE_FAULTS = (
    *(zipfile.BadZipFile, gzip.BadGzipFile, zlib.error),
    *(EOFError, NotImplementedError, UnicodeDecodeError),
)


@dataclass(frozen=True)
class Source:
    """One file, wherever it lies. It can be opened again and again, unless it is a pipe."""

    name: str  # for messages
    path: PurePosixPath  # from the folder or zip that the user named down to the file, less ".gz"
    named: bool  # by the user, and not just found in a folder or zip
    _open: Callable[[], contextlib.AbstractContextManager[IO[bytes]]]
    _packing: float = 1.0  # its size in its zip over its size unpacked
    beside: Callable[[str], "Source | None"] = lambda name: None  # finds a file in the same folder

    @contextlib.contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The file's bytes, unpacked if they are gzip."""
        try:
            with self._open() as raw:
                packed = _Counted(raw)
                stream: io.BufferedReader[Any] = io.BufferedReader(packed)
                if stream.peek(2)[:2] == b"\x1f\x8b":

                    def check(unpacked: int) -> None:
                        limits.check_expansion(self.name, unpacked, packed.count * self._packing)

                    stream = io.BufferedReader(_Counted(gzip.GzipFile(fileobj=stream), check))
                yield stream
        except _ARCHIVE_FAULTS as error:
            raise _damaged(self.name, error) from None

    def read_text(self, encoding: str | None = None) -> str:
        """The whole of a small file, with its line ends as they are."""
        pieces, size = [], 0
        with self.open() as stream:
            for piece in decode(stream, self.name, encoding):
                pieces.append(piece)
                if (size := size + len(piece)) > limits.MAX_ROW_CHARACTERS:
                    raise limits.row_too_long(self.name, 1)
        return "".join(pieces).removeprefix(BYTE_ORDER_MARK)


def walk(paths: Iterable[str | Path]) -> Iterator[Source]:
    """Each file in `paths`, which are files, folders, zips or "-" for standard input, by name."""
    for given in paths:
        path = Path(given)
        if str(given) == "-":
            stdin = contextlib.nullcontext(sys.stdin.buffer)
            yield Source("standard input", PurePosixPath(), True, lambda: stdin)  # noqa: B023
        elif path.is_dir():
            yield from _folder(path)
        elif not path.exists():
            raise FileNotFoundError(errno.ENOENT, "no such file or folder", str(path))
        elif path.suffix.lower() == ".zip":
            yield from _zip(path, PurePosixPath())
        else:
            yield _file(path, PurePosixPath(), named=True)


def decode(stream: io.BufferedReader, name: str, encoding: str | None = None) -> Iterator[str]:
    """The text a line at a time, a very long line in pieces. A byte-order mark is left in.

    The mark names the encoding. Without one it is UTF-8, or for a line that isn't, Windows-1252.
    """
    head = stream.peek(4)
    encoding = encoding or next((e for m, e in _WIDE_ENCODINGS.items() if head.startswith(m)), None)
    if not encoding and b"\0" in head[:16]:
        raise ValueError(f"{name} is not text; if it is UTF-16, pass --encoding utf-16-le")
    try:
        errors = "strict" if encoding else "surrogateescape"
        text = io.TextIOWrapper(stream, encoding or "utf-8", errors, newline="")
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}; try utf-8 or cp1252") from None
    line, warned = 1, False
    try:
        while piece := text.readline(_PIECE_CHARACTERS):
            if not piece.isascii() and not encoding and _UNDECODED_BYTE.search(piece):
                piece = piece.encode("utf-8", errors).decode("cp1252", "replace")
                if not warned:
                    message = (
                        "%s, line %d: not UTF-8, so read as Windows-1252; --encoding names another"
                    )
                    log.warning(message, name, line)
                    warned = True
            line += piece[-1] in "\r\n"
            yield piece
    except UnicodeError:
        raise ValueError(
            f"{name}, line {line} or soon after: not {encoding} text; name another --encoding"
        ) from None


def whole_lines(pieces: Iterable[str], name: str) -> Iterator[str]:
    """Join what `decode` cut, up to the limit on a row's size."""
    start, number = "", 1
    for piece in pieces:
        start += piece
        if len(start) > limits.MAX_ROW_CHARACTERS:
            raise limits.row_too_long(name, number)
        if piece.endswith(("\n", "\r")):
            yield start
            start, number = "", number + 1
    if start:
        yield start


def open_zip(file: Path | IO[bytes], name: str, size: int) -> zipfile.ZipFile:
    """Open a zip of `size` bytes, after holding its table of contents against the limits."""
    try:
        archive = zipfile.ZipFile(file)
    except (*_ARCHIVE_FAULTS, ValueError) as error:
        raise _damaged(name, error) from None
    members = archive.infolist()
    if len(members) > limits.MAX_ARCHIVE_FILES:
        raise ValueError(
            f"{name} holds over {limits.MAX_ARCHIVE_FILES:,} files, which is the limit"
        )
    # zipfile stops each member at its declared size, so the declared sizes can be trusted.
    limits.check_expansion(name, sum(member.file_size for member in members), size)
    for member in members:
        if re.search(r"^[/\\]|^[A-Za-z]:|(^|[/\\])\.\.([/\\]|$)", member.filename):
            raise ValueError(f"{name}: {member.filename!r} points outside the zip; don't trust it")
        if not member.filename or member.header_offset < 0:
            raise _damaged(name, "bad table of contents")
        if member.flag_bits & 1:
            raise ValueError(f"{name} needs a password; unpack it yourself and name the result")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods without any bound on memory.
            raise ValueError(f"{name} is not packed by Deflate; unpack it and name the result")
    return archive


def report_skipped(names: list[str], reason: str) -> None:
    """Say in one line which files were passed over."""
    if names:
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        log.info("skipped %s%s: %s", ", ".join(names[:3]), more, reason)


def _file(path: Path, folder: PurePosixPath, named: bool) -> Source:
    def beside(name: str) -> Source | None:
        other = path.with_name(name)
        return _file(other, folder, named=False) if other.is_file() else None

    return Source(
        str(path), _less_gz(folder / path.name), named, lambda: path.open("rb"), 1, beside
    )


def _folder(root: Path) -> Iterator[Source]:
    def fail(error: OSError) -> None:
        raise error

    skipped: list[str] = []
    for parent, folders, files in os.walk(root, onerror=fail):
        passed = {n for n in folders if _NOT_DATA.match(n) or Path(parent, n).is_symlink()}
        passed |= {n for n in files if _NOT_DATA.match(n) or not Path(parent, n).is_file()}
        skipped += sorted(str(Path(parent, name)) for name in passed)
        folders[:] = sorted(set(folders) - passed)
        inside = PurePosixPath(root.resolve().name, *Path(parent).relative_to(root).parts)
        for path in sorted(Path(parent, name) for name in set(files) - passed):
            if path.suffix.lower() == ".zip":
                yield from _zip(path, inside)
            else:
                yield _file(path, inside, named=False)
    report_skipped(skipped, "hidden, a README, a licence or a link to a folder")


def _zip(path: Path, folder: PurePosixPath) -> Iterator[Source]:
    archive = open_zip(path, str(path), path.stat().st_size)  # closed when its last Source goes
    members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}

    def source(inner: PurePosixPath) -> Source:
        member = members[inner]
        return Source(
            f"{path}/{inner}",
            _less_gz(folder / path.stem / inner),
            False,
            lambda: archive.open(member),
            min(1, member.compress_size / max(1, member.file_size)),
            lambda name: source(inner.parent / name) if inner.parent / name in members else None,
        )

    skipped = []
    for inner in sorted(inner for inner, member in members.items() if not member.is_dir()):
        if any(_NOT_DATA.match(part) for part in inner.parts):
            skipped.append(f"{path}/{inner}")
        else:
            yield source(inner)
    report_skipped(skipped, "hidden, a README or a licence")


def _less_gz(path: PurePosixPath) -> PurePosixPath:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _damaged(name: str, cause: object) -> ValueError:
    return ValueError(f"{name} is damaged or cut off ({cause}); fetch or export it again")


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
