"""Write files so that a crash or a full disk never leaves half of one under its final name."""

import contextlib
import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from data.errors import InputError
from data.sources import expand

COLLECTED = b'{"__claimbert"'  # how each line that `claimbert collect` writes begins


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to write to. It becomes `path` only if the block finishes."""
    if path.exists() and not path.is_file():  # a device or a pipe can't be replaced, only written
        yield path
        return
    path = path.resolve()  # write through a symbolic link, not over it
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    for stale in path.parent.glob(f".{glob.escape(path.name)}.[0-9]*.tmp"):  # left by a kill
        with contextlib.suppress(OSError):
            stale.unlink()
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` as UTF-8, whole or not at all."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def labelling_lock(path: Path) -> Path:
    """The lock that `claimbert label` leaves beside its answers, which also marks them as such."""
    return path.with_name(f".{path.name}.labelling")


def check_output(path: Path, inputs: Iterable[str | Path] = (), writer: str | None = None) -> None:
    """Refuse, before any work is done, an output that can't be written or that is an input.

    Labels took time and collected posts cost money, so only their own `writer` may touch them.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if writer != "label" and path.exists() and labelling_lock(path).exists():
        raise InputError(f"{path} holds answers from claimbert label; write somewhere else")
    if writer != "collect" and path.is_file():
        with path.open("rb") as file:
            if file.read(len(COLLECTED)) == COLLECTED:
                raise InputError(f"{path} holds posts from claimbert collect; write somewhere else")
    names = ("/dev/stdin" if name == "-" else name for name in inputs)
    for source in (each for name in names for each in expand(name)):
        same = path.is_file() and source.exists() and path.samefile(source)
        if same or (source.is_dir() and path.resolve().is_relative_to(source.resolve())):
            where = "is" if same else "lies inside"
            raise InputError(f"{path} {where} the input {source}; write somewhere else")
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{path} can't be written; check its folder's permissions")


@contextlib.contextmanager
def locked(path: Path, busy_message: str) -> Iterator[None]:
    """Hold a lock, which the system frees when the process dies. The file stays, as a marker."""
    try:
        lock = FileLock(path).acquire(blocking=False)
    except Timeout:
        raise InputError(busy_message) from None
    try:
        with lock:
            yield
    finally:
        path.touch()  # on some systems, releasing deletes it
