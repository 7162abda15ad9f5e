"""Read claims that have been checked already: any table, or ClaimReview JSON."""

import json
from collections.abc import Iterator
from itertools import islice

from data.cells import BLANKS, WEB_ADDRESS
from data.claim_review import claim_reviews
from data.columns import choose, first_cell
from data.contents import Kind, Sampled
from data.doubts import Doubt, warn
from data.errors import InputError
from data.formats import read_rows
from data.formats.parquet import spelt
from data.reader import SAMPLE_ROWS, records_of, sources_in
from data.records import DEFAULTS, Columns, Layout, Row, value_at
from data.roles import CHECK_ROLES, words_in
from data.sources import Source

_PUBLIC = ("verdict", "title", "publisher", "date", "link")
_REVIEW_LAYOUT = Layout(in_turn={part: (part,) for part in _PUBLIC} | {"link": ("url",)})
# Words in the names of columns: one that only a verdict has, and those that a list of checks has.
_VERDICT_WORDS = {"verdict", "ruling", "veracity", "textual", "truth"}
_CHECK_WORDS = {"claim", "vclaim", "statement", "fact", "factcheck", "checker", "factchecker"}


class CheckRow(Row):
    """A check with all its columns, which also knows the parts of it that may be shown."""

    def __init__(self, columns: Row, public: dict[str, str]) -> None:
        super().__init__(columns)
        self.public = public  # whichever of a verdict, title, publisher, date and link it has


def read_checked(path: str, text_column: str | None = None) -> list[CheckRow]:
    """A row for each claim: its `id`, its `text`, and the file's other columns."""
    rows: list[CheckRow] = []
    try:
        for source in sources_in(path):
            reviews = None if text_column else claim_reviews(source)
            if reviews is None:
                rows += _table(source, text_column)
            else:
                rows += (CheckRow(each, _public(each, _REVIEW_LAYOUT)) for each in reviews)
    except InputError as error:
        error.args = (str(error).replace("--text-column", "--checked-text-column"),)
        raise
    for number, row in enumerate(rows, start=1):
        row["id"] = str(row["id"] or number)
    if not (rows := [row for row in rows if row["text"].strip()]):
        raise InputError(f"{path} holds no checked claims")
    return rows


def as_check_rows(rows: list[Row]) -> list[CheckRow]:
    """For rows that `read_checked` gave, and that were then stored as plain JSON."""
    layout = choose(rows[:SAMPLE_ROWS], Columns(text="text"), "a list of checks", CHECK_ROLES)
    return [CheckRow(row, _public(row, layout)) for row in rows]


def looks_like_checks(path: str) -> bool:
    """Whether `path` is a list of fact-checks, as against posts or a file that can't be read."""
    try:
        source = sources_in(str(path))[0]
        if claim_reviews(source):
            return True
        rows = [row for _, row in islice(read_rows(source, DEFAULTS), SAMPLE_ROWS)]
        layout = choose(rows, DEFAULTS, source.name, CHECK_ROLES) if rows else Layout()
    except InputError:
        return False
    if not (name := layout.chosen.get("verdict")) or layout.corpus:
        return False
    verdicts = Sampled(name, [value_at(row, name) for row in rows])
    if verdicts.kind not in (Kind.FLAGS, Kind.WORDS, Kind.PHRASES, Kind.PROSE):
        return False  # numbers are a classifier's labels, or a shop's stars
    if words_in(name) & _VERDICT_WORDS:
        return True
    others = [each for each in rows[0] if each != name]
    return any(words_in(each) & _CHECK_WORDS for each in others) and (
        "label" not in words_in(name) or "link" in layout.chosen
    )


def _table(source: Source, text_column: str | None) -> Iterator[CheckRow]:
    layout = Layout()
    for record in records_of(source, Columns(text=text_column), set(), CHECK_ROLES):
        layout = record.layout
        used = (layout.chosen["text"], layout.chosen.get("id", "column_1"))
        fields = json.loads(json.dumps(record.fields, default=spelt), parse_constant=lambda _: None)
        kept = ((name, cell) for name, cell in fields.items() if name not in used)
        own = {f"input_{name}" if name in ("id", "text") else name: cell for name, cell in kept}
        row = {"id": record.id or fields.get(used[1]), "text": record.text, **own}
        yield CheckRow(row, _public(fields, layout))
    for part in _PUBLIC:
        if names := layout.ties.get(part) or layout.passed_over.get(part):
            listed = " or ".join(repr(name[:60]) for name in names[:5])
            problem = f"no column was taken for a check's {part}, though {listed} would fit"
            warn(source.name, Doubt(problem, None, f"to have one shown, rename it {part!r}"))


def _public(row: Row, layout: Layout) -> dict[str, str]:
    cells = {part: first_cell(row, layout.in_turn.get(part, ())) for part in _PUBLIC}
    parts = {part: cell for part, cell in cells.items() if cell and cell.lower() not in BLANKS}
    if not WEB_ADDRESS.fullmatch(parts.get("link", "")):
        parts.pop("link", None)
    return parts
