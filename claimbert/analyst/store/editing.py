"""The right to change a database's rumours, which one program has at a time.

In every change the models' work is done first, and then all is written in one transaction.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from filelock import FileLock, Timeout

from claimbert.analyst.digest import pipeline
from claimbert.analyst.digest.models import Options
from claimbert.analyst.digest.records import Rumour
from claimbert.analyst.digest.scoring import Reader
from claimbert.analyst.digest.sides import find_sides
from claimbert.analyst.predicting.partial import saved_work
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.facts import stored_checks
from claimbert.analyst.store.models import models_for, needs_rebuilding
from claimbert.analyst.store.rebuilding import rebuild
from claimbert.analyst.store.rumours import StoredRumours
from claimbert.analyst.store.views import View, in_view
from claimbert.output.terminal import Steps, bar


@dataclass(frozen=True)
class Editor:
    database: Database
    reader: Reader
    top: int  # the best so many rumours of each addition are made ready to show

    def settle_view(self, view: View) -> None:
        """Read closely whatever a view would show that has only been skimmed or not compared."""
        while numbers := unsettled(self.database, view):
            stored = StoredRumours(self.database)
            rumours = {number: stored.load(number) for number in numbers}
            pipeline.settle(list(rumours.values()), self.reader)
            with self.database.writing():
                self.save_again(rumours, stored)

    def make_ready(self, rumours: Sequence[Rumour]) -> None:
        """Work out afresh the sides and checks of rumours whose passages the user has changed."""
        for rumour in rumours:
            find_sides(rumour)
        pipeline.settle(rumours, self.reader)
        if checks := list(stored_checks(self.database)):
            pipeline.match(rumours, checks, self.reader)

    def save_again(self, rumours: Mapping[int, Rumour], stored: StoredRumours) -> None:
        """The caller holds a transaction."""
        checks = stored_checks(self.database)
        for number, rumour in rumours.items():
            stored.save(rumour, [number], checks)


@contextlib.contextmanager
def editing(
    database: Database,
    options: Options,
    texts: Sequence[str] = (),
    top: int = 20,
    steps: Steps = bar,
    rescore: bool = False,
) -> Iterator[Editor]:
    """Wait for any other program that is changing it, and rebuild it if its models have changed.

    The `texts` that will be added choose the language of a database that has no posts yet.
    """
    path = database.path.resolve()
    lock = FileLock(path.with_name(f".{path.name}.adding"))
    with _acquired(lock, steps), saved_work(path, strict=False) as partial:
        reader = Reader(models_for(database, options, texts), steps, partial)
        if rescore or needs_rebuilding(database, reader.models):
            rebuild(database, reader, top)
        yield Editor(database, reader, top)


def unsettled(database: Database, view: View) -> list[int]:
    """The rumours in a view that are yet to be read closely."""
    with database.reading():
        return [each.number for each in in_view(database, view) if not each.is_settled]


def _acquired(lock: FileLock, steps: Steps) -> contextlib.AbstractContextManager[object]:
    """Waiting is a step like any other, at which a job can be stopped."""
    while True:
        with contextlib.suppress(Timeout):
            return lock.acquire(timeout=0.5)
        list(steps([lock], "waiting"))
