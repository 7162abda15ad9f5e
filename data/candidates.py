"""Rank a file's columns for one role: first by what they hold, and then by their names."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from data.cells import is_date_as_number, read_dates
from data.contents import Kind, Sampled, is_prose
from data.roles import OWNERS, POST_ROLES, TITLES, Naming, Role, bare, words_in

_WORDY = (Kind.PROSE, Kind.PHRASES, Kind.WORDS)
_PICTURE_OR_FILM = re.compile(r"(?i)\.(jpe?g|png|gif|webp|svg|mp[34])\b")
_HAS_ONLY_FIGURES = re.compile(r"[\W_]*\d[\W\d_eE]*$")
_OTHER_ROLES_NAMES = {name for role in ("label", "topic") for name in POST_ROLES[role].ranks}
_OTHER_ROLES_NAMES |= {*OWNERS.split(), "speaker"}


@dataclass(frozen=True)
class Candidates:
    """What a file has for one role."""

    best: list[Sampled] = field(default_factory=list)  # several, if they fit equally
    named: list[Sampled] = field(default_factory=list)  # all that are clearly named, best first
    passed_over: list[Sampled] = field(default_factory=list)  # only their contents suit the role


@dataclass(frozen=True)
class Context:
    """What is chosen already, and helps to choose the rest."""

    text: Sampled
    id: Sampled | None = None


def least(ranks: Mapping[str, Any], columns: Sequence[Sampled]) -> list[Sampled]:
    """The columns with the lowest rank, of those that have one."""
    lowest = min(ranks.values(), default=None)
    return [column for column in columns if column.name in ranks and ranks[column.name] == lowest]


def for_text(role: Role, columns: Sequence[Sampled]) -> list[Sampled]:
    """The prose with the best name. In a file without any, short texts under a usual name."""
    usual = {c.name: role.ranks[bare(c.name)] for c in columns if bare(c.name) in role.ranks}
    prose = [column for column in columns if column.kind == Kind.PROSE and not column.is_constant]
    own_prose = [c for c in prose if c.name in usual or not _is_anothers(c, role)]
    if not own_prose:
        return _without_prose(usual, columns, prose)

    best = least({c.name: _text_rank(c, role, own_prose) for c in own_prose}, columns)
    best_rank = usual.get(best[0].name, len(role.usual))
    better_named = [c for c in columns if usual.get(c.name, best_rank) < best_rank]
    for column in better_named:
        is_varied = len(column.distinct) > len(column.filled) / 2
        is_certain = usual[column.name] == 0 and bare(column.name) in ("text", "claim")
        if is_certain and is_varied and column.kind in _WORDY:
            return [column]
    rivals = [c for c in better_named if usual[c.name] == 0 and _may_be_posts(c)]
    if bare(best[0].name) != "text":  # a few remarks under "comments" are not the posts
        rivals += [c for c in own_prose if len(c.filled) > 5 * len(best[0].filled)]
    return [column for column in columns if column in best or column in rivals]


def _is_anothers(column: Sampled, role: Role) -> bool:
    words = words_in(column.name)
    is_a_profile = "description" in words and not words.isdisjoint(OWNERS.split())
    is_against = role.fit(column.name).naming == Naming.AGAINST
    return is_a_profile or is_against or bare(column.name) in _OTHER_ROLES_NAMES


def _text_rank(column: Sampled, role: Role, prose: Sequence[Sampled]) -> float:
    """A usual name, then a word such as "body" in a name, then a title, and then any name."""
    title_rank = role.ranks["title"]
    if (rank := role.ranks.get(bare(column.name))) is not None:
        return rank
    naming = role.fit(column.name).naming
    if naming == Naming.SILENT:
        return title_rank + 1
    titles = [each for each in prose if bare(each.name) in TITLES.split()]
    says_more = all(_size(column) > _size(title) for title in titles)
    is_telling = not words_in(column.name).isdisjoint(role.telling.split())
    return title_rank + (-0.5 if is_telling and says_more else 0.5) + naming / 10


def _size(column: Sampled) -> int:
    return sum(map(len, column.filled))


def _may_be_posts(column: Sampled) -> bool:
    """For a column without varied prose: very short posts, or one post that was often copied."""
    if "text" in words_in(column.name):
        return column.kind in _WORDY
    return column.kind == Kind.PHRASES and not column.is_constant


def _without_prose(
    usual: Mapping[str, int], columns: Sequence[Sampled], others_prose: list[Sampled]
) -> list[Sampled]:
    """`others_prose` is named as something else, such as the author's biography."""
    named = [column for column in columns if column.name in usual]
    wordy = [column for column in named if column.kind in _WORDY or column.mostly(is_prose, 0)]
    if wordy:
        return least({column.name: usual[column.name] for column in wordy}, columns)
    if others_prose:
        return [column for column in named if column.kind == Kind.BLANK] + others_prose
    # An empty file, or a list of links, gets its own message later.
    rest = [c for c in named if c.kind != Kind.NESTED and not c.mostly(_HAS_ONLY_FIGURES.match)]
    return least({column.name: usual[column.name] for column in rest}, columns)


def for_id(role: Role, columns: Sequence[Sampled], context: Context) -> Candidates:
    """One that tells the posts apart. Failing that, any with a usual name."""
    ranks: dict[str, tuple[bool, int]] = {}
    for column in columns:
        if column.kind == Kind.NESTED:
            continue
        is_own = bool(column.filled) and not column.is_shared_between(context.text)
        if (rank := role.ranks.get(bare(column.name))) is not None:
            ranks[column.name] = (not is_own, rank)
            continue
        naming = role.fit(column.name).naming
        is_full = len(column.beside(context.text)) >= 0.9 * len(context.text.filled) > 0
        is_named = naming <= Naming.LOOSE and column.kind in _KINDS_OF_ID
        is_long = naming == Naming.SILENT and column.kind == Kind.LONG_IDS
        if is_own and is_full and (is_named or is_long):
            ranks[column.name] = (False, len(role.usual) + naming)
    best = least(ranks, columns)
    return Candidates(best[:1] if best and bare(best[0].name) in role.ranks else best)


_KINDS_OF_ID = (Kind.LONG_IDS, Kind.COUNTS, Kind.NUMBERS, Kind.WORDS)


def for_date(role: Role, columns: Sequence[Sampled], context: Context) -> Candidates:
    """Where all posts have one and the same, it is likely to be the time of the export."""

    def suits(column: Sampled) -> bool:
        is_named = role.fit(column.name).naming <= Naming.LOOSE
        return column.kind == Kind.DATES or (is_named and column.mostly(is_date_as_number))

    def is_suspect(column: Sampled) -> bool:
        return column.is_constant and not context.text.is_constant

    readable = [c for c in columns if c.kind not in (Kind.CLOCKS, Kind.FLAGS)]
    found = _ranked(role, readable, suits, is_suspect, Naming.SILENT)
    best = [c for c in found.best if not any(_is_the_day_of(c, other) for other in found.best)]
    return replace(found, best=best)


def _is_the_day_of(days: Sampled, times: Sampled) -> bool:
    """As "created_date" may be of "created_at"."""
    if days is times:
        return False
    day_of, time_of = read_dates(days.distinct), read_dates(times.distinct)
    pairs = [(day_of[day], time_of[time]) for day, time in days.beside(times)]
    is_finer = any(day != time for day, time in pairs)
    return is_finer and all(time and day == f"{time[:10]} 00:00" for day, time in pairs)


def for_link(role: Role, columns: Sequence[Sampled], context: Context) -> Candidates:
    """An address that holds the post's id is the post's own. One that posts share may not be."""

    def suits(column: Sampled) -> bool:
        return column.kind == Kind.LINKS and not column.mostly(_PICTURE_OR_FILM.search)

    def is_suspect(column: Sampled) -> bool:
        is_sparse = len(column.filled) < len(context.text.filled) / 2
        is_nameless = role.fit(column.name).naming == Naming.SILENT
        return column.is_shared_between(context.text) or (is_sparse and is_nameless)

    def holds_the_id(column: Sampled) -> bool:
        pairs = column.beside(context.id) if context.id else []
        return bool(pairs) and all(len(id) > 5 and id in link for link, id in pairs)

    own = [c for c in columns if suits(c) and holds_the_id(c) and not is_suspect(c)]
    found = _ranked(role, own, suits, is_suspect, Naming.SILENT)
    if found.best:  # any one of them leads to the post
        return Candidates(found.best[:1], found.named)
    return _ranked(role, columns, suits, is_suspect, Naming.SILENT)


def for_reposts(role: Role, columns: Sequence[Sampled], context: Context) -> Candidates:
    """Counts all look alike, so only a name can choose one."""

    def is_a_mark(column: Sampled) -> bool:
        """Under "retweet", 0 and 1 say whether the post is one."""
        words = words_in(column.name)
        is_plural = any(word.endswith("s") or word in role.harmless.split() for word in words)
        return not is_plural and set(column.distinct) <= {"0", "1"}

    def suits(column: Sampled) -> bool:
        is_named = role.fit(column.name).naming <= Naming.LOOSE
        return column.kind == Kind.COUNTS and (is_named or not column.numbers_the_rows)

    never = (Kind.FLAGS, Kind.LINKS, Kind.LONG_IDS, Kind.PROSE)
    readable = [column for column in columns if column.kind not in never and not is_a_mark(column)]
    found = _ranked(role, readable, suits, lambda column: False, Naming.LOOSE)
    unknown = [
        column
        for column in found.passed_over
        if role.fit(column.name).naming != Naming.AGAINST and set(column.distinct) - {"0", "1"}
    ]
    return Candidates(found.best, found.named, unknown)


def for_words(role: Role, columns: Sequence[Sampled], context: Context) -> Candidates:
    """A check's verdict, title or publisher. Prose under a doubtful name may be a private note."""

    def suits(column: Sampled) -> bool:
        is_clear = _naming(role, column) == Naming.CLEAR
        return column.kind in (Kind.FLAGS, Kind.WORDS, Kind.PHRASES) or (
            is_clear and column.kind == Kind.PROSE
        )

    is_verdict = bool(role.telling)
    loosest = Naming.LOOSE if is_verdict else Naming.CLEAR
    found = _ranked(role, columns, suits, lambda column: False, loosest)
    return Candidates(found.best, found.named)


def _naming(role: Role, column: Sampled) -> Naming:
    return Naming.CLEAR if bare(column.name) in role.ranks else role.fit(column.name).naming


def _ranked(
    role: Role,
    columns: Sequence[Sampled],
    suits: Callable[[Sampled], bool],
    is_suspect: Callable[[Sampled], bool],
    loosest: Naming,
) -> Candidates:
    """A clear name counts even over blank or unreadable cells, if no other name has good ones."""
    ranks: dict[str, tuple[float, ...]] = {}
    passed_over = []
    for column in (column for column in columns if column.kind != Kind.NESTED):
        naming, fit = _naming(role, column), role.fit(column.name)
        order = (role.ranks.get(bare(column.name), len(role.usual)), *fit[1:])
        too_weak = Naming.LOOSE if column.is_constant else Naming.SILENT  # for suspect cells
        if not suits(column):
            if naming == Naming.CLEAR:
                ranks[column.name] = (Naming.LOOSE + 0.5, column.kind == Kind.BLANK, *order)
        elif naming > loosest or (is_suspect(column) and naming >= too_weak):
            passed_over.append(column)
        else:
            ranks[column.name] = (naming, is_suspect(column), *order)
    named = [c for c in columns if c.name in ranks and _naming(role, c) == Naming.CLEAR]
    named.sort(key=lambda column: ranks[column.name])
    best = least(ranks, columns)
    if best and not suits(best[0]):
        nameless = [c for c in columns if c.name in ranks and suits(c)]
        return Candidates(best[:1], named, nameless + passed_over)
    if best and best[0].is_constant and is_suspect(best[0]):
        best += [c for c in columns if c.name in ranks and suits(c) and not is_suspect(c)]
    return Candidates(best, named, [] if best else passed_over)
