"""Keep the finished part of a long `predict` or `digest`, so that a stopped run need not redo it.

`OUT.partial` has a line for each chunk of rows: its results, and a hash of everything that they
depend on (the model, the options and the texts). Work is reused only where the hashes agree.
"""

import contextlib
import json
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from claimbert.output.files import locked
from data.errors import InputError

VERSION = 1
log = logging.getLogger(__name__)


class Partial:
    def __init__(self, file: IO[bytes], path: Path, strict: bool) -> None:
        self._file, self._path, self._strict = file, path, strict

    def recall_or_do(self, key: str, work: Callable[[], list[Any]]) -> list[Any]:
        """The next chunk's results: from the file if they are there, or else from `work`."""
        position, line = self._file.tell(), self._file.readline()
        try:
            saved = json.loads(line) if line.endswith(b"\n") else None
        except ValueError:
            saved = None  # a kill cut it off
        if isinstance(saved, dict):
            if (saved.get("version"), saved.get("key")) == (VERSION, key):
                if position == 0:
                    log.info("resuming from %s", self._path)
                return saved["results"]
            if self._strict:
                cause = "the input, the model or the options have changed"
                remedy = "leave out --resume to start again"
                raise InputError(f"can't resume from {self._path}: {cause}; {remedy}")
        self._file.seek(position)
        self._file.truncate()
        results = work()
        self._file.write(json.dumps({"version": VERSION, "key": key, "results": results}).encode())
        self._file.write(b"\n")
        self._file.flush()
        return results


@contextlib.contextmanager
def saved_work(out: Path | None, strict: bool) -> Iterator[Partial | None]:
    """The saved work for `out`, which is removed once the block has finished."""
    if not out or (out.exists() and not out.is_file()):  # a device or a pipe
        yield None
        return
    path = out.with_name(f"{out.name}.partial")
    lock = out.with_name(f".{out.name}.lock")
    with contextlib.ExitStack() as cleanup, locked(lock, f"another run is writing {out}"):
        cleanup.callback(lock.unlink, missing_ok=True)
        try:
            with path.open("a+b") as file:
                file.seek(0)
                yield Partial(file, path, strict)
        except KeyboardInterrupt:
            raise KeyboardInterrupt("stopped; the same command continues from here") from None
        except (ValueError, OSError):
            if not path.stat().st_size:
                path.unlink()
            raise
        path.unlink()
