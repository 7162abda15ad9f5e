"""The work that takes time, which is done one job after another while the page stays usable."""

import contextlib
import secrets
import sqlite3
import traceback
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from claimbert.analyst.app.notices import Notice, listening, notice_of
from claimbert.analyst.digest.models import Options
from claimbert.analyst.store.editing import Editor, editing
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.views import View
from data.records import Row

_READY_TO_SHOW = 40  # entries after a change of the posts. Others are read when they are opened.
Kind = Literal["posts", "checked", "claims", "removal", "correction", "read"]


@dataclass
class Job:
    kind: Kind
    name: str
    notices: list[Notice] = field(default_factory=list)
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    doing: str | None = None
    done: int | None = None
    total: int | None = None
    result: Any = None
    failure: Notice | None = None

    def as_json(self) -> Row:
        described = {name: value for name, value in asdict(self).items() if value is not None}
        described["warnings"] = [each.message for each in self.notices]
        return described | ({"error": self.failure.message} if self.failure else {})


class Jobs(dict[str, Job]):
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
        job: Job,
        work: Callable[[Editor], Any],
        texts: Sequence[str] = (),
        options: Options | None = None,
    ) -> Row:
        """The `texts` are those of the posts that it will add."""
        self[job.id] = job
        described = job.as_json()
        self._pool.submit(self._run, job, work, texts, options or self._options)
        return described

    def _run(
        self, job: Job, work: Callable[[Editor], Any], texts: Sequence[str], options: Options
    ) -> None:
        def steps(items: Sequence[Any], doing: str) -> Iterator[Any]:
            for done, item in enumerate(items):
                if job.id not in self:
                    raise InterruptedError("the server was stopped")
                job.doing, job.done, job.total = doing, done, len(items)
                yield item

        job.state = "running"
        try:
            with (
                listening(job.notices),
                opened(self._db) as database,
                editing(database, options, texts, steps=steps) as editor,
            ):
                job.result = work(editor)
                if job.kind in ("posts", "checked", "removal"):
                    _make_ready_to_show(editor, job)
            job.state = "done"
        except Exception as error:
            job.failure, job.state = notice_of(error), "failed"
            if not isinstance(error, OSError | ValueError):
                traceback.print_exc()


def _make_ready_to_show(editor: Editor, job: Job) -> None:
    """The work itself is done and saved, whatever happens here."""
    try:
        editor.settle_view(View(_READY_TO_SHOW))
        editor.settle_view(View(_READY_TO_SHOW, mark="keep"))
    except (OSError, ValueError, sqlite3.Error) as error:
        message = f"some claims could not be read closely: {error}"
        job.notices.append(Notice(message, None, message))
