"""Read the ids of posts on X, as datasets share them: a bare list, or a table with labels."""

import logging
import re
from dataclasses import replace

from data.columns import choose, value_at
from data.errors import InputError
from data.formats import read_rows
from data.names import split_named, split_of_path
from data.records import Columns, Row
from data.sources import STANDARD_INPUT, Source, walk

log = logging.getLogger(__name__)

_KEPT = ("label", "topic", "split")
_ID = re.compile(
    r"""(?:https?://)?(?:\w+\.)?(?:x|twitter)\.com/[\w/]+?/status(?:es)?/(\d{1,19})(?:[/?#].*)?
    | '?(\d{1,19}) | =?"(\d{1,19})"  # perhaps wrapped, to keep a spreadsheet from rounding it
    """,
    re.ASCII | re.VERBOSE,
)
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+?\d+|\d+\.0")


def post_id(text: str) -> str:
    """The id in `text`, which is an id or a link to a post."""
    if match := _ID.fullmatch(text.strip()):
        return str(int(match[match.lastindex or 0]))
    if _ROUNDED.fullmatch(text.strip()):
        cause = f"the id {text} was stored as a decimal number, as by a spreadsheet"
        remedy = "export it again with the id column formatted as text"
        raise InputError(f"{cause}, and may have lost digits; {remedy}")
    raise InputError(f"{text[:60]!r} is not a post's id, nor a link to a post")


def read_post_ids(path: str, columns: Columns) -> dict[str, dict[str, str]]:
    """Each id in a file, in order, with whichever of a label, topic and split its row has."""
    wanted: dict[str, dict[str, str]] = {}
    blank, disputed = [], []
    for source in walk(path):
        rows, chosen = _read_table(source, columns)
        for line, row in rows:
            where = f"{source.name}, line {line}"
            values = {role: value_at(row, name) for role, name in chosen.items()}
            cells = {role: str(cell).strip() for role, cell in values.items() if cell is not None}
            if not cells.get("id"):
                blank.append(where)
                continue
            try:
                each = post_id(cells["id"])
            except ValueError as error:
                raise InputError(f"{where}: {error}") from None
            split = cells.get("split", "")
            cells["split"] = split_named(split) or split or split_of_path(source.path) or ""
            kept = {role: cells[role] for role in _KEPT if cells.get(role)}
            if wanted.setdefault(each, kept) != kept:
                disputed.append(where)
    if blank:
        log.warning("%s: skipped a row with no id (%d in all)", blank[0], len(blank))
    if disputed:
        message = "%s: a repeated id keeps its first label, topic and split (%d in all)"
        log.warning(message, disputed[0], len(disputed))
    if not wanted:
        raise InputError(f"{path} holds no ids")
    return wanted


def _read_table(source: Source, columns: Columns) -> tuple[list[tuple[int, Row]], dict[str, str]]:
    """The rows, and the columns that hold the id and what is kept with it."""
    rows = list(read_rows(source, columns))
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    header_is_data = not names or _ID.fullmatch(names[0]) or _ROUNDED.fullmatch(names[0])
    if columns.header and header_is_data:
        if source.name == STANDARD_INPUT:  # it can't be read again
            raise InputError(f"{source.name} holds no ids under a header; try --no-header")
        return _read_table(source, replace(columns, header=False))
    if not rows:
        return [], {}
    # `choose` insists on a text column, and these files usually have none.
    sample = [row | {"text": ""} for _, row in rows]
    layout = choose(sample, replace(columns, text="text"), source.name)
    chosen = {role: name for role, name in layout.chosen.items() if role in ("id", *_KEPT)}
    if len(names) == 1 or not columns.header:
        chosen = {"id": names[0]} | chosen
    if "id" not in chosen:
        remedy = f"pick one of {', '.join(map(repr, names[:30]))} with --id-column"
        raise InputError(f"{source.name}: no column has a usual name for the id; {remedy}")
    log.info("%s: columns %s", source.name, ", ".join(f"{r} = {n!r}" for r, n in chosen.items()))
    if "label" not in chosen and columns.label is None and len(names) > len(chosen):
        log.warning("%s: no label is kept; to keep one, name it with --label-column", source.name)
    return rows, chosen
