"""Add posts, checks or a claim of the user's own to a database.

The models' work is done first, and then all of a change is written in one transaction.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from claimbert.digest import pipeline, shortlist
from claimbert.digest.checks import without_repeats
from claimbert.digest.identity import sort_out
from claimbert.digest.models import Options
from claimbert.digest.passages import passages_in
from claimbert.digest.ranking import rank_of
from claimbert.digest.reading import PASTED, Export, texts_in
from claimbert.digest.records import Check, CheckList, Post, Rumour
from claimbert.digest.scoring import Reader
from claimbert.output.terminal import Steps, bar
from claimbert.predicting.partial import saved_work
from claimbert.store import marks
from claimbert.store.database import Database
from claimbert.store.facts import check_row, post_row, stored_checks
from claimbert.store.listing import View, listing, unsettled
from claimbert.store.models import is_derived, models_for, needs_rebuilding
from claimbert.store.opening import opened
from claimbert.store.rebuilding import rebuild
from claimbert.store.removing import demo_additions, remove
from claimbert.store.rumours import StoredRumours, claims_continued
from data.records import Row

TYPED = "typed"  # the id of a claim of the user's own, which is stored as a post of 0 copies

log = logging.getLogger(__name__)


def add_and_list(
    path: Path,
    exports: list[Export],
    lists: list[CheckList],
    options: Options,
    top: int,
    rescore: bool,
) -> Row:
    """What `claimbert digest --db` does. A listing that is ready to show runs no model."""
    view = View(top, taste=False)
    with opened(path) as database:
        is_changed = exports or lists or rescore or options.model
        if is_changed or not is_derived(database) or unsettled(database, view):
            with editing(database, options, texts_in(exports), top, rescore=rescore) as editor:
                for name, checks in lists:
                    editor.add_checks(name, checks)
                if exports:
                    log.info("added %s new posts to %s", f"{editor.add_posts(exports):,}", path)
                editor.settle_view(view)
        return listing(database, view)


@contextlib.contextmanager
def editing(
    database: Database,
    options: Options,
    texts: Sequence[str] = (),
    top: int = 20,
    steps: Steps = bar,
    rescore: bool = False,
) -> Iterator["Editor"]:
    """Wait for any other program that is adding to it, and rebuild it if its models have changed.

    The `texts` that will be added choose the language of a database that has no posts yet.
    """
    path = database.path.resolve()
    with (
        FileLock(path.with_name(f".{path.name}.adding")),
        saved_work(path, strict=False) as partial,
    ):
        reader = Reader(models_for(database, options, texts), steps, partial)
        if rescore or needs_rebuilding(database, reader.models):
            rebuild(database, reader, top)
        yield Editor(database, reader, top)


class Editor:
    def __init__(self, database: Database, reader: Reader, top: int) -> None:
        """The best `top` rumours of each change are made ready to show."""
        self._database, self._reader, self._top = database, reader, top

    def add_posts(self, exports: list[Export], is_demo: bool = False) -> int:
        """Returns the number of new posts."""
        database, stored = self._database, StoredRumours(self._database)
        as_stored: dict[Post, Row] = {}

        def stored_under(key: int) -> list[Post]:
            posts = stored.posts.under_key(key)
            as_stored.update((post, post_row(post)) for post in posts if post not in as_stored)
            return posts

        dates = [post.date for export in exports for post in export.posts if post.date]
        last = database.cell("SELECT coalesce(max(number), 0) FROM posts")
        with database.reading():
            found = sort_out([export.posts for export in exports], stored_under, last)
        updated = [post for post in dict.fromkeys(found.again) if post_row(post) != as_stored[post]]
        if not (found.new or updated or self._outlives_the_demo(is_demo)):
            return 0

        now = _now()
        undated = min(max(dates, default=now), now)
        for post in found.new:
            post.moment = min(post.date or undated, now)
        names = list(dict.fromkeys(export.name for export in exports))
        moments = [str(post.moment) for post in found.new if names != [PASTED]]
        about = {"last_moment": max(moments, default=None), "is_dated": bool(dates)}

        def write_facts() -> None:
            addition = self._record("posts", names, about | {"is_demo": is_demo})
            stored.posts.add(found.new, addition)
            for post in updated:
                stored.posts.update(post)
            numbers = stored.posts.numbers
            keys = sorted(
                (key, numbers[post]) for key, posts in found.by_key.items() for post in posts
            )
            database.executemany("REPLACE INTO post_keys VALUES (?, ?)", keys)
            again = [(numbers[post], addition) for post in found.again]
            database.executemany("REPLACE INTO held_again VALUES (?, ?)", again)

        query = "SELECT rumour FROM places JOIN passages ON number = passage WHERE post = ?"
        changed = {
            n for post in updated for n in database.column(query, stored.posts.numbers[post])
        }
        self._add(found.new, changed, stored, write_facts)
        return len(found.new)

    def follow(self, text: str) -> str:
        """Follow a claim that the user typed, which heads the rumour it joins. Returns the key."""
        stored = StoredRumours(self._database)
        post = Post(TYPED, text, copies=0, moment=_now())

        def write_facts() -> None:
            stored.posts.add([post], self._record("typed claim", [], {}))

        saved = self._add([post], set(), stored, write_facts)
        [number] = (number for number, rumour in saved.items() if post in rumour.posts)
        if marks.marks_in(self._database).get(number, marks.UNMARKED).mark != "keep":
            marks.change(self._database, marks.key_of(number), mark="follow")
        return marks.key_of(number)

    def add_checks(self, name: str, checks: list[Check], is_demo: bool = False) -> None:
        """A list never replaces another, even of the same name."""
        database, stored = self._database, StoredRumours(self._database)
        known = stored_checks(database)
        if not self._outlives_the_demo(is_demo):
            checks = [check for check in without_repeats(checks) if check not in known]
        if not checks:
            return
        rumours = {n: stored.load(n) for n in database.column("SELECT number FROM rumours")}
        changed = self._match_again(rumours, without_repeats([*known, *checks]))
        with database.writing():
            addition = self._record("checks", [name], {"is_demo": is_demo})
            database.insert_all("checks", ({"addition": addition, **check_row(c)} for c in checks))
            self._save_again(changed, stored)

    def settle_view(self, view: View) -> None:
        """Read closely whatever a view would show that has only been skimmed or not compared."""
        while numbers := unsettled(self._database, view):
            stored = StoredRumours(self._database)
            rumours = {number: stored.load(number) for number in numbers}
            pipeline.settle(list(rumours.values()), self._reader)
            with self._database.writing():
                self._save_again(rumours, stored)

    def remove_demo(self) -> None:
        """Whatever else was added stays, with the marks and notes of its rumours."""
        with self._database.writing():
            for addition in demo_additions(self._database):
                remove(self._database, addition)

    def _outlives_the_demo(self, is_demo: bool) -> bool:
        """Then an addition is recorded even if the demo has brought all that it holds."""
        return not is_demo and bool(demo_additions(self._database))

    def _add(
        self,
        posts: list[Post],
        changed: set[int],
        stored: StoredRumours,
        write_facts: Callable[[], None],
    ) -> dict[int, Rumour]:
        """Run the pipeline on new posts, and save the rumours that they begin or change."""
        database, reader = self._database, self._reader
        checks = stored_checks(database)
        passages = passages_in(reader.steps(posts, "splitting"))
        passages, grown = stored.extend_stored(passages)
        shortlist.score(passages, reader, self._top)
        while True:
            marks_before = marks.marks_in(database)
            known = stored.known(changed | grown)
            rumours = pipeline.rumours_among(passages, known, list(checks), reader, self._top)
            rumours.sort(key=lambda rumour: -rank_of(rumour).score)
            merged = [
                n for rumour in rumours if len(rumour.known) > 1 for n in claims_continued(rumour)
            ]
            with database.writing():
                marks_now = marks.marks_in(database)
                if any(marks_now.get(number) != marks_before.get(number) for number in merged):
                    continue  # the user has just marked one, which may forbid its merger
                write_facts()
                steps = reader.steps(rumours, "saving")
                return {
                    stored.save(rumour, claims_continued(rumour), checks): rumour
                    for rumour in steps
                }

    def _match_again(self, rumours: Mapping[int, Rumour], checks: list[Check]) -> dict[int, Rumour]:
        """Returns those that have or had a match, and those that were read more closely."""
        had_match = {number for number, rumour in rumours.items() if rumour.matches}
        were_read = {number for number, each in rumours.items() if each.headline.is_read_closely}
        pipeline.match(list(rumours.values()), checks, self._reader)
        are_read = {number for number, each in rumours.items() if each.headline.is_read_closely}
        changed = had_match | (are_read - were_read)
        return {n: rumour for n, rumour in rumours.items() if rumour.matches or n in changed}

    def _save_again(self, rumours: Mapping[int, Rumour], stored: StoredRumours) -> None:
        checks = stored_checks(self._database)
        for number, rumour in rumours.items():
            stored.save(rumour, [number], checks)

    def _record(self, kind: str, names: list[str], about: Mapping[str, object]) -> int:
        addition = self._database.insert("additions", {"kind": kind, "added_at": _now(), **about})
        self._database.insert_all("files", ({"addition": addition, "name": each} for each in names))
        return addition


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
