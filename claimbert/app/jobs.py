"""The work that takes time: reading an upload, and then adding it while the page stays usable."""

import contextlib
import io
import logging
import re
import secrets
import sqlite3
import tempfile
import threading
import traceback
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fastapi import HTTPException, UploadFile

from claimbert.digest.models import Options
from claimbert.store.adding import Editor, editing
from claimbert.store.listing import View
from claimbert.store.opening import opened
from data import Columns
from data.columns import paths_in, value_at
from data.formats import read_rows
from data.reader import sources_in
from data.records import Row

_READY_TO_SHOW = 40  # entries after each job. Others are read closely when they are opened.


class Jobs(dict[str, Row]):
    """They run one at a time, in a thread of their own."""

    def __init__(self, db: Path, options: Options) -> None:
        self._db, self._options, self._pool = db, options, ThreadPoolExecutor(1)

    @contextlib.asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """A job that is no longer listed stops at its next step."""
        yield
        self.clear()
        self._pool.shutdown(cancel_futures=True)

    def start(
        self,
        name: str,
        warnings: list[str],
        work: Callable[[Editor], Any],
        texts: Sequence[str] = (),
    ) -> Row:
        """The `texts` are those of the posts that it will add."""
        job: Row = {"id": secrets.token_hex(4), "name": name, "state": "waiting"}
        self[job["id"]], job["warnings"] = job, warnings

        def steps(items: Sequence[Any], doing: str) -> Iterator[Any]:
            for done, item in enumerate(items):
                if job["id"] not in self:
                    raise InterruptedError("the server was stopped")
                job.update(doing=doing, done=done, total=len(items))
                yield item

        def run() -> None:
            job["state"] = "running"
            try:
                with (
                    opened(self._db) as database,
                    editing(database, self._options, texts, steps=steps) as editor,
                ):
                    job["result"] = work(editor)
                    try:
                        editor.settle_view(View(_READY_TO_SHOW))
                    except (OSError, sqlite3.Error) as error:  # the work itself is done and saved
                        warnings.append(f"some claims could not be read closely: {error}")
                job["state"] = "done"
            except Exception as error:
                job.update(state="failed", error=str(error))
                if not isinstance(error, OSError | ValueError):
                    traceback.print_exc()

        self._pool.submit(run)
        return dict(job)


@contextlib.contextmanager
def received(files: list[UploadFile], columns: Columns) -> Iterator[tuple[list[str], Any]]:
    """Their paths, and a function that gives the reader's warnings. A name is never a path."""
    paths, said, thread = list[str](), io.StringIO(), threading.get_ident()
    with tempfile.TemporaryDirectory() as scratch:
        for file in files:
            name = re.sub(r".*[/\\]|[^\w .()+,-]", "", file.filename or "").strip(". ")
            name = name[:40] + name[40:][-20:]
            paths.append(str(Path(tempfile.mkdtemp(dir=scratch), name or "upload")))
            Path(paths[-1]).write_bytes(file.file.read())

        def shown(message: object) -> str:
            return re.sub(rf"{re.escape(scratch)}.\w+.", "", str(message))

        handler = logging.StreamHandler(said)
        handler.addFilter(lambda each: each.thread == thread and each.levelno >= logging.WARNING)
        logging.root.addHandler(handler)
        try:
            yield paths, lambda: shown(said.getvalue()).splitlines()
        except ValueError as error:
            first: Row = {}  # from whose cells the text can be chosen
            with contextlib.suppress(ValueError, StopIteration):
                _, first = next(read_rows(sources_in(paths[0])[0], columns))
            cells = {name: str(value_at(first, name))[:60] for name in paths_in(first)}
            raise HTTPException(422, {"error": shown(error), "columns": cells}) from None
        finally:
            logging.root.removeHandler(handler)
