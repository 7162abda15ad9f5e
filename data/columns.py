"""Give each role its column: the text, the label, the id, the date and the rest.

contents.py says what a column holds, roles.py what its name means, and candidates.py ranks the
columns by both. Here the user's own choices come first, and a tie becomes a question.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from data import candidates, corpora
from data.candidates import Candidates, Context
from data.cells import BLANKS, read_dates
from data.contents import Kind, Sampled, leaves, sample_columns
from data.errors import ColumnQuestion
from data.names import split_named
from data.platforms import COLUMNS as SITE_COLUMNS
from data.records import STANDARD_NAMES, Columns, Layout, Row
from data.records import value_at as value_at
from data.roles import DETAILS, POST_ROLES, TIME, Naming, Role, bare

_LIST_OF_ONE = re.compile(r"""\[(['"]?)([^'",\[\]]*)\1\]""")
_MOST_ROWS, _MOST_LISTED = 1000, 30
_BY_CONTENT: dict[str, Callable[[Role, Sequence[Sampled], Context], Candidates]] = {
    "id": candidates.for_id,
    "date": candidates.for_date,
    "link": candidates.for_link,
    "reposts": candidates.for_reposts,
    **dict.fromkeys(("verdict", "title", "publisher"), candidates.for_words),
}


def choose(
    sample: Sequence[Row], columns: Columns, where: str, roles: Mapping[str, Role] = POST_ROLES
) -> Layout:
    """From a file's first rows. It asks at once about the text; other `ties` are in the result."""
    table = _Table(sample[:_MOST_ROWS], where)
    corpus = corpora.recognise(table.names, where)
    given = {role: name for role in roles if (name := getattr(columns, role, None))}
    wanted = (corpora.CORPORA[corpus].roles if corpus else {}) | given
    chosen = table.named({role: name for role, name in wanted.items() if role in roles})
    if "text" not in chosen:
        chosen["text"] = table.text(roles["text"], chosen, columns.header)

    ties: dict[str, list[str]] = {}
    passed_over: dict[str, list[str]] = {}
    in_turn: dict[str, tuple[str, ...]] = {role: (name,) for role, name in chosen.items()}
    for role in (role for role in roles if role not in chosen and role not in given):
        found = table.candidates(role, roles[role], chosen)
        if len(found.best) > 1 and (role == "label" or not _agree(found.best)):
            ties[role] = [column.name for column in found.best]
        elif found.best:
            chosen[role] = found.best[0].name
            in_turn[role] = _with_stand_ins(found.best[0], found.named)
        if found.passed_over and not table.is_from_a_site:
            passed_over[role] = [column.name for column in found.passed_over]

    label_trouble = None
    if "label" in ties:
        label_trouble = str(question(where, "label", ties["label"]))
    elif "label" not in chosen and "label" not in given:
        label_trouble = str(table.nothing_fits("label", "no column has a usual name for the label"))
    in_turn = {role: names for role, names in in_turn.items() if role not in STANDARD_NAMES}
    return Layout(
        chosen={role: chosen[role] for role in roles if role in chosen},
        corpus=corpus,
        label_trouble=label_trouble,
        label_ambiguous="label" in ties,
        date_order=columns.date_order,
        given=frozenset(given),
        in_turn=in_turn | table.details(),
        ties=ties,
        passed_over=passed_over,
    )


def question(where: str, role: str, names: list[str]) -> ColumnQuestion:
    """For columns that fit equally."""
    rivals = " and ".join(repr(name[:60]) for name in names[:_MOST_LISTED])
    message = f"{where}: {rivals} could each be the {role}; pick one with --{role}-column"
    return ColumnQuestion(message, role, names)


def first_cell(row: Row, names: Sequence[str]) -> str | None:
    """The first of these columns that the row fills. A failed formula counts, to be reported."""
    for name in names:
        value = row[name] if name in row else value_at(row, name)
        if value is not None:
            cell = str(value).strip()
            if cell.lower() not in BLANKS or cell.startswith("#"):
                return cell
    return None


class _Table:
    """A file's first rows, by column."""

    def __init__(self, rows: Sequence[Row], where: str) -> None:
        self.rows, self.where = rows, where
        self.names = list(dict.fromkeys(name for row in rows for name in row))
        self.columns = sample_columns(rows)
        # A site's reader has given such rows their standard names.
        self.is_from_a_site = set(self.names) >= {*SITE_COLUMNS, "reposts", "url"}

    def column(self, name: str) -> Sampled:
        return Sampled(name, [value_at(row, name) for row in self.rows])

    def named(self, wanted: Mapping[str, str]) -> dict[str, str]:
        """The column that each name stands for, whatever its case. "none" may stand for none."""
        chosen = {}
        for role, name in wanted.items():
            alike = [each for each in self.names if bare(each) == bare(name) != ""]
            if name in self.names or any(value_at(row, name) is not None for row in self.rows):
                chosen[role] = name
            elif alike:
                chosen[role] = alike[0]
            elif role == "text" or name.lower() != "none":
                message = f"--{role}-column names {name!r}, but the columns are {self._listed()}"
                raise ColumnQuestion(f"{self.where}: {message}", role, self._offered())
        return chosen

    def text(self, role: Role, chosen: Mapping[str, str], has_header: bool) -> str:
        is_plain_or_speech = set(self.names) in ({"text"}, {"text", "speaker", "time"})
        if self.is_from_a_site or is_plain_or_speech:
            return "text"
        if len(self.names) == 1 and not has_header:
            return self.names[0]
        found = candidates.for_text(role, self._unused(chosen))
        is_usual = any(bare(column.name) in role.ranks for column in found)
        if not found or (has_header and not is_usual and self._header_is_data()):
            cause = "no column has a usual name for the text"
            cause += ", and the first row looks like a post" if found else " or holds prose"
            hint = " (and add --no-header if those are not names)" if has_header else ""
            if any(isinstance(value, list) for value in self.rows[0].values()):
                hint = ", or pick a list of posts with --posts-at"
            raise self.nothing_fits("text", cause, hint)
        if any(column.cells != found[0].cells for column in found):
            raise question(self.where, "text", [column.name for column in found])
        return found[0].name

    def candidates(self, name: str, role: Role, chosen: Mapping[str, str]) -> Candidates:
        unused = self._unused(chosen)
        if name not in _BY_CONTENT:
            return Candidates(self._with_usual_name(name, role, chosen))
        if self.is_from_a_site:
            unused = [
                column
                for column in unused
                if bare(column.name) in role.ranks or role.fit(column.name).naming == Naming.CLEAR
            ]
            standard = [c for c in unused if c.name in (*SITE_COLUMNS, "reposts", "url")]
            if standard and (standard[0].filled or name == "id"):
                return Candidates(standard[:1], unused)
        id_column = self.column(chosen["id"]) if "id" in chosen else None
        return _BY_CONTENT[name](role, unused, Context(self.column(chosen["text"]), id_column))

    def details(self) -> dict[str, tuple[str, ...]]:
        """The columns for each of `DETAILS`, and for the time."""
        by_key = {bare(name): name for name in self.names}
        found = {
            detail: tuple(by_key[key] for key in usual.split() if key in by_key)
            for detail, usual in DETAILS.items()
        }
        clocks = [c for c in self.columns if TIME.fit(c.name).naming == Naming.CLEAR]
        clocks = [
            column
            for column in clocks
            if column.kind == Kind.CLOCKS
            or (bare(column.name) == "time" and (found["speaker"] or column.kind != Kind.DATES))
        ]
        found["time"] = tuple(sorted((column.name for column in clocks), key=TIME.fit))
        return {detail: names for detail, names in found.items() if names}

    def nothing_fits(self, role: str, cause: str, hint: str = "") -> ColumnQuestion:
        remedy = f"pick one with --{role}-column{hint}"
        message = f"{self.where}: {cause}; the columns are {self._listed()}; {remedy}"
        return ColumnQuestion(message, role, self._offered())

    def _unused(self, chosen: Mapping[str, str]) -> list[Sampled]:
        return [column for column in self.columns if column.name not in chosen.values()]

    def _with_usual_name(self, name: str, role: Role, chosen: Mapping[str, str]) -> list[Sampled]:
        """For the roles whose values may be anything, so that only a whole name can be trusted."""
        usual = [each for each in self.names if bare(each) in role.ranks]
        columns = [self.column(each) for each in usual if each not in chosen.values()]
        ranks = {}
        for column in columns:
            rank = role.ranks[bare(column.name)]
            values = [value for value in column.values if value not in (None, "")]
            if name == "split" and values and not any(split_named(str(v)) for v in values):
                continue  # a column named "set" may mean anything
            if name == "label" and (rank == 0 or any(values)):  # labelling tools write lists
                values = [only_label(value) for value in values]
            if not values or not all(isinstance(value, dict | list) for value in values):
                ranks[column.name] = rank
        best = candidates.least(ranks, columns)
        return best if name == "label" else best[:1]

    def _header_is_data(self) -> bool:
        """Whether a name is like the cells below it. A DataFrame may number its columns."""
        kinds = (Kind.PROSE, Kind.DATES, Kind.LINKS, Kind.LONG_IDS, Kind.COUNTS)
        if self.names == [str(number) for number in range(len(self.names))]:
            return False
        return any(
            column.kind in kinds
            and Sampled("", [column.name]).kind == column.kind
            and (" " in column.name or not column.name.isidentifier())
            for column in self.columns
        )

    def _offered(self) -> list[str]:
        """A long list is cut when it is shown, so there the longest texts come first."""
        columns = self.columns
        if len(columns) > _MOST_LISTED:
            columns = sorted(columns, key=lambda column: -str(column.values[0]).count(" "))
        return [column.name for column in columns]

    def _listed(self) -> str:
        names = self._offered()
        listed = ", ".join(repr(name[:60]) for name in names[:_MOST_LISTED])
        return f"{listed}, ..." if len(names) > _MOST_LISTED else listed


def _agree(columns: Sequence[Sampled]) -> bool:
    """Whether they say the same wherever two are filled, as one time in two spellings does."""
    for other in columns[1:]:
        for pair in columns[0].beside(other):
            if pair[0] != pair[1]:
                first, second = read_dates(pair).values()
                if first is None or first != second:
                    return False
    return True


def _with_stand_ins(best: Sampled, others: Sequence[Sampled]) -> tuple[str, ...]:
    """A merged export may have "retweets" in some rows, and "shares" in the rest."""
    stand_ins = [other.name for other in others if not best.beside(other)]
    return tuple(dict.fromkeys([best.name, *stand_ins]))


def only_label(value: Any) -> Any:
    """The label in a list of one, or None for an empty list. In a table, the list is text."""
    if isinstance(value, str) and (cell := _LIST_OF_ONE.fullmatch(value.strip())):
        return cell[2]
    value = value.get("choices", value) if isinstance(value, dict) else value  # Label Studio
    return next(iter(value), None) if isinstance(value, list) and len(value) < 2 else value


def answered(row: Row) -> Row:
    """In Prodigy's rows, `label` is the question that was put. The label comes from the answer."""
    if "answer" not in row or not row.keys() & {"_input_hash", "_task_hash", "_view_id"}:
        return row
    asked = row.get("label")
    opposite = re.sub(r"(?i)^not no[nt]?[\W_]+", "", f"not {asked}") if asked else None
    label = {"accept": row.get("accept", asked), "reject": opposite}.get(str(row["answer"]))
    return {k: v for k, v in row.items() if k != "answer"} | {"label": label}


def paths_in(row: Row) -> Iterator[str]:
    """The names in a row, with dotted ones for what is nested."""
    return (path for path, _ in leaves(row))
