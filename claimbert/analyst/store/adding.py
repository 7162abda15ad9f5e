"""Add posts, checks or a claim of the user's own to a database."""

from collections.abc import Callable, Mapping

from claimbert.analyst.digest import pipeline, shortlist
from claimbert.analyst.digest.checks import without_repeats
from claimbert.analyst.digest.identity import sort_out
from claimbert.analyst.digest.passages import passages_in
from claimbert.analyst.digest.ranking import rank_of
from claimbert.analyst.digest.reading import PASTED, Export
from claimbert.analyst.digest.records import UNDECIDED, Check, Post, Rumour
from claimbert.analyst.store import additions, holdings, marks
from claimbert.analyst.store.editing import Editor
from claimbert.analyst.store.facts import check_in, check_row, post_row, stored_checks
from claimbert.analyst.store.rumours import StoredRumours, claims_continued, rumours_with
from data.records import Row

TYPED = "typed"  # the id of a claim of the user's own, which is stored as a post of 0 copies


def add_posts(
    editor: Editor, exports: list[Export], is_demo: bool = False, replaces: int | None = None
) -> int:
    """Returns the number of new posts. `replaces` is an addition that is about to be removed."""
    database, stored = editor.database, StoredRumours(editor.database)
    as_stored: dict[Post, Row] = {}

    def stored_under(key: int) -> list[Post]:
        posts = stored.posts.under_key(key)
        as_stored.update((post, post_row(post)) for post in posts if post not in as_stored)
        return posts

    dates = [post.date for export in exports for post in export.posts if post.date]
    names = list(dict.fromkeys(export.name for export in exports))
    last = database.cell("SELECT coalesce(max(number), 0) FROM posts")
    with database.reading():
        found = sort_out(pipeline.rows_of(exports), stored_under, last)
    updated = [post for post in found.again if post_row(post) != as_stored[post]]
    # Any other addition is recorded even if it has nothing new, so that it keeps its posts.
    namesakes = set(additions.named(database, "posts", names)) - {replaces}
    is_repeat = any(holdings.are_the_same(database, each, found.again) for each in namesakes)
    if is_repeat and not (found.new or updated):
        return 0

    newly_dated = [post for post in updated if post.date != as_stored[post]["date"]]
    last_moment = _place_in_time(found.new + newly_dated, dates)
    if names == [PASTED]:  # pasted text is not one of the story's periods
        last_moment = None
    about = {"last_moment": last_moment, "is_dated": bool(dates), "is_demo": is_demo}

    def write_facts() -> None:
        addition = additions.record(database, "posts", names, **about)
        holdings.record(database, addition, found.again)
        stored.posts.add(found.new, addition)
        for post in updated:
            stored.posts.update(post)
        keys = [(key, post.number) for key, posts in found.by_key.items() for post in posts]
        database.executemany("REPLACE INTO post_keys VALUES (?, ?)", sorted(keys))

    changed = rumours_with(database, (post.number for post in updated))
    _add(editor, found.new, changed, stored, write_facts)
    return len(found.new)


def follow(editor: Editor, text: str) -> str:
    """Follow a claim that the user typed, which heads the rumour it joins. Returns the key."""
    database, stored = editor.database, StoredRumours(editor.database)
    post = Post(TYPED, text, copies=0, moment=additions.now())

    def write_facts() -> None:
        stored.posts.add([post], additions.record(database, "typed claim", []))

    saved = _add(editor, [post], set(), stored, write_facts)
    [number] = (number for number, rumour in saved.items() if post in rumour.posts)
    if marks.decisions_in(database).get(number, UNDECIDED).mark != "keep":
        marks.change(database, marks.key_of(number), mark="follow")
    return marks.key_of(number)


def add_checks(
    editor: Editor,
    name: str,
    checks: list[Check],
    is_demo: bool = False,
    replaces: int | None = None,
) -> int:
    """A list never replaces another, even of the same name. Returns the number of new checks."""
    database, stored = editor.database, StoredRumours(editor.database)
    checks, known = without_repeats(checks), stored_checks(database)
    new = [check for check in checks if check not in known]
    for earlier in () if new else set(additions.named(database, "checks", [name])) - {replaces}:
        rows = database.rows("SELECT * FROM checks WHERE addition = ?", earlier)
        if set(checks) == set(map(check_in, rows)):
            return 0
    changed = {}
    if new:
        rumours = {n: stored.load(n) for n in database.column("SELECT number FROM rumours")}
        changed = _match_again(editor, rumours, without_repeats([*known, *checks]))
    with database.writing():
        addition = additions.record(database, "checks", [name], is_demo=is_demo)
        database.insert_all("checks", ({"addition": addition, **check_row(c)} for c in checks))
        editor.save_again(changed, stored)
    return len(new)


def _place_in_time(posts: list[Post], dates_in_export: list[str]) -> str | None:
    """Give each post its moment, which is never in the future. Returns the latest of them."""
    now = additions.now()
    for_the_undated = max(dates_in_export, default=now)
    for post in posts:
        post.moment = min(post.date or for_the_undated, now)
    return max((str(post.moment) for post in posts), default=None)


def _add(
    editor: Editor,
    posts: list[Post],
    changed: set[int],
    stored: StoredRumours,
    write_facts: Callable[[], None],
) -> dict[int, Rumour]:
    """Run the pipeline on new posts, and save the rumours that they begin or change."""
    database, reader = editor.database, editor.reader
    checks = stored_checks(database)
    passages = passages_in(reader.steps(posts, "splitting"))
    passages, grown = stored.extend_stored(passages)
    shortlist.score(passages, reader, editor.top)
    while True:
        decided_before = marks.decisions_in(database)
        known = stored.known(changed | grown)
        rumours = pipeline.rumours_among(passages, known, list(checks), reader, editor.top)
        rumours.sort(key=lambda rumour: -rank_of(rumour).score)
        merged = [n for each in rumours if len(each.known) > 1 for n in claims_continued(each)]
        with database.writing():
            decided_now = marks.decisions_in(database)
            if any(decided_now.get(number) != decided_before.get(number) for number in merged):
                continue  # the user has just marked one, which may forbid its merger
            write_facts()
            steps = reader.steps(rumours, "saving")
            return {stored.save(each, claims_continued(each), checks): each for each in steps}


def _match_again(
    editor: Editor, rumours: Mapping[int, Rumour], checks: list[Check]
) -> dict[int, Rumour]:
    """Returns those that have or had a match, and those that were read more closely."""
    had_match = {number for number, rumour in rumours.items() if rumour.matches}
    were_read = {number for number, each in rumours.items() if each.headline.is_read_closely}
    pipeline.match(list(rumours.values()), checks, editor.reader)
    are_read = {number for number, each in rumours.items() if each.headline.is_read_closely}
    changed = had_match | (are_read - were_read)
    return {n: rumour for n, rumour in rumours.items() if rumour.matches or n in changed}
