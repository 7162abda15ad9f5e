"""The one reader behind every command: files of any format in, a stream of records out."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from data import corpora, limits
from data.cells import BLANKS
from data.columns import choose, only_label, value_at
from data.companions import without_companions, without_direct_messages
from data.doubts import Doubt, doubts, warn
from data.errors import InputError
from data.formats import DATA_SUFFIXES, DOCUMENT_SUFFIXES, read_rows
from data.names import is_usual, split_named, split_of_path
from data.records import DEFAULTS, REMOVED, STANDARD_NAMES, Columns, Layout, Record
from data.roles import DETAILS, POST_ROLES, Naming, Role, bare
from data.sources import Source, report_skipped, walk

log = logging.getLogger(__name__)

SAMPLE_ROWS = 200  # from which the columns are chosen
ROUNDED_ID = re.compile(r"\d([.,]\d+[eE]\+?|[eE]\+)\d+|\d{16,}\.0")  # Reddit has "7e463"
_WRAPPED_ID = re.compile(r"""'(\d+)|="(\d+)"|(\d{1,15})\.0""")  # to keep it from a spreadsheet
_ESCAPED = re.compile(r"""\Ab(['"]).*\1\Z|\\x[c-f][0-9a-f]\\x[89ab]|(?<!\\)\\n(?:\\n|[A-Z@#])""")
_DELTA_LOGS = (f"_delta_log/{0:020}.json", "_delta_log/_last_checkpoint")
# A kind of oddity, and the warning for its first case in a file.
_ODDITIES = {
    "no text": "no {!r}, so the post is read as empty",
    "an unknown split": "the split {!r} is not train, val or test",
    "a damaged id": "a spreadsheet has damaged the id {} by rounding it; "
    "export it again with the id column formatted as text",
    "escaped text": "the text {}... was saved with Python's escapes, as when bytes (b'...') "
    "are written without decoding, and is read as it stands; export it again as text",
}


def read_records(paths: Iterable[str | Path], columns: Columns = DEFAULTS) -> Iterator[Record]:
    """Every row of `paths`, in order: files, folders, zips, or "-" for standard input."""
    announced: set[str] = set()
    for _, sources in sources_of([paths] if isinstance(paths, str | Path) else paths):
        for source in sources:
            yield from records_of(source, columns, announced)


def sources_of(paths: Iterable[str | Path]) -> list[tuple[str | Path, list[Source]]]:
    """Each path with its files to read.

    A shell turns `export/*` into many paths. So those in one folder are judged together, and what
    would be left out of `export` is left out of them.
    """
    walked = [(path, list(walk(path))) for path in paths]
    by_folder: dict[Path, dict[str, Source]] = defaultdict(dict)
    for path, sources in walked:
        by_folder[Path(path).parent] |= {source.name: source for source in sources}
    remaining: list[Source] = []
    for siblings in by_folder.values():
        kept = without_companions(list(siblings.values()))
        _refuse_versioned_tables(kept)
        remaining += kept
    wanted = {source.name for source in without_direct_messages(remaining)}

    chosen = []
    for path, sources in walked:
        kept = [source for source in sources if source.name in wanted]
        holds_only_companions = sources and wanted and not kept
        if not holds_only_companions:
            chosen.append((path, _with_posts(kept, path)))
    return chosen


def sources_in(path: str | Path) -> list[Source]:
    """The files to read, of a path that is given alone."""
    [(_, sources)] = sources_of([path])
    return sources


def _with_posts(sources: list[Source], path: str | Path) -> list[Source]:
    """Documents that lie beside posts are attachments or reports."""
    found = [s for s in sources if s.named or _holds_posts(s)]
    found = found or [s for s in sources if s.path.suffix.lower() in DOCUMENT_SUFFIXES]
    skipped = sorted({s.name for s in sources} - {s.name for s in found})
    report_skipped(skipped, "not named like a file of posts")
    if not found:
        raise InputError(f"{path} holds no file of posts ({', '.join(sorted(DATA_SUFFIXES))})")
    return found


def _refuse_versioned_tables(sources: list[Source]) -> None:
    """Such a table keeps its deleted and outdated rows in Parquet files beside the live ones."""
    parts = [source for source in sources if source.path.suffix == ".parquet"]
    if not parts:
        return
    cause = "whose files also hold rows that were deleted or changed"
    remedy = "export its current rows as one Parquet or CSV file, and name that"
    for source in sources:
        if "_delta_log" in source.path.parts:
            raise InputError(f"{source.name} belongs to a Delta table, {cause}; {remedy}")
        if source.path.parent.name == "metadata" and source.name.endswith(".metadata.json"):
            raise InputError(f"{source.name} belongs to an Iceberg table, {cause}; {remedy}")
    of_a_table = [part for part in parts if any(map(part.beside, _DELTA_LOGS))]
    if len(of_a_table) > 1:  # as from `table/*.parquet`
        raise InputError(f"{of_a_table[0].name} belongs to a Delta table, {cause}; {remedy}")
    for part in of_a_table:
        warn(part.name, Doubt(f"it is part of a Delta table, {cause}", None, remedy))


def _holds_posts(source: Source) -> bool:
    """Neither the direct messages in an archive from X, nor the attachments in Telegram's."""
    exports = (source.beside(f"{up}/result.json") for up in ("..", "../../.."))
    if source.path.parent.name == "files" and any(exports):
        return False
    is_archive = re.fullmatch(r"tweets?(-part\d+)?\.js", source.path.name)
    return bool(is_archive) or source.path.suffix.lower() in DATA_SUFFIXES


def records_of(
    source: Source, columns: Columns, announced: set[str], roles: Mapping[str, Role] = POST_ROLES
) -> Iterator[Record]:
    rows = read_rows(source, columns)
    if not (first := list(islice(rows, SAMPLE_ROWS))):
        return log.warning("%s holds no rows", source.name)
    sample = [row for _, row in first]
    names = {name for row in sample for name in row}
    file_split, hint, oddities = split_of_path(source.path), None, Counter[str]()
    has_split_column = any(is_usual(name, DEFAULTS, ["split"]) for name in names)
    if (columns.split or "").lower() == "none" and not has_split_column:
        file_split = None

    def lay_out(where: str) -> Layout:
        layout = choose(sample, columns, where, roles)
        choices = _described(layout)
        if choices not in announced and list(layout.chosen.values()) != ["text"]:
            announced.add(choices)
            log.info("%s: columns %s", source.name, choices)
        return layout

    layout = lay_out(source.name)
    for doubt in doubts(sample, layout.chosen["text"], bool(columns.text or layout.corpus)):
        warn(source.name, doubt)
    if file_split and "split" not in layout.chosen:
        remedy = "--split-column none undoes that"
        hint = f"{source.name}: the {file_split} split, by its name; {remedy}"
        log.info("%s", hint)
    layout = replace(layout, split_hint=hint)
    for line, row in chain(first, rows):
        if not names.issuperset(row):  # in JSON a key, such as a label, can first appear anywhere
            if any(_has_a_role(name, columns, roles) for name in row.keys() - names):
                sample.append(row)
                layout = replace(lay_out(f"{source.name}, line {line}"), split_hint=hint)
            names.update(row)
        record = Record("", row, source.name, line, split=file_split, layout=layout)
        for kind, value in _fill(record).items():
            oddities[kind] += 1
            if oddities[kind] == 1:
                log.warning("%s: %s", record.where, _ODDITIES[kind].format(value))
        yield record
    for kind in (kind for kind, count in oddities.items() if count > 1):
        log.warning("%s: %s, %s times in all", source.name, kind, f"{oddities[kind]:,}")


def _described(layout: Layout) -> str:
    """Such as: text = 'Body', reposts = 'Retweets' or 'Shares'."""
    names = {role: layout.in_turn.get(role, (name,)) for role, name in layout.chosen.items()}
    for detail in ("speaker", "time"):
        if own := tuple(
            n for n in layout.in_turn.get(detail, ()) if n not in names.get("date", ())
        ):
            names[detail] = own
    choices = ", ".join(f"{role} = {' or '.join(map(repr, each))}" for role, each in names.items())
    return f"{choices} (laid out like the {layout.corpus} corpus)" if layout.corpus else choices


def _has_a_role(name: str, columns: Columns, roles: Mapping[str, Role]) -> bool:
    is_detail = any(bare(name) in usual.split() for usual in DETAILS.values())
    is_clear = any(role.fit(name).naming == Naming.CLEAR for role in roles.values())
    return is_detail or is_clear or is_usual(name, columns)


def _fill(record: Record) -> dict[str, str]:
    """Fill in a record from its fields, and return the oddities met, each with its value."""
    row, chosen, oddities = record.fields, record.layout.chosen, {}
    text = value_at(row, chosen["text"])
    if isinstance(text, dict | list | bytes):
        cause = "holds nested data or bytes; pick the text with --text-column, as in post.body"
        raise InputError(f"{record.where}: {chosen['text']!r} {cause}")
    if text is None and chosen["text"] not in row:
        oddities["no text"] = chosen["text"]
    record.text = "" if text is None or REMOVED.fullmatch(str(text)) else str(text)
    if len(record.text) > limits.MAX_ROW_CHARACTERS:
        raise limits.row_too_long(record.source, record.line)
    if ("\\" in record.text or record.text.startswith("b")) and _ESCAPED.search(record.text):
        oddities["escaped text"] = repr(record.text[:30])
    for role, name in chosen.items():
        if role == "text" or role not in STANDARD_NAMES:
            continue
        value = only_label(value_at(row, name)) if role == "label" else value_at(row, name)
        if value is None or (cell := str(value).strip()).lower() in BLANKS:
            continue
        if role in ("id", "parent", "conversation") and not cell.isdigit():
            if wrapped := _WRAPPED_ID.fullmatch(cell):
                cell = wrapped[wrapped.lastindex or 0]
            elif ROUNDED_ID.fullmatch(cell):
                oddities["a damaged id"] = cell
        elif role == "split" and not split_named(cell):
            oddities["an unknown split"] = cell
        setattr(record, STANDARD_NAMES[role], split_named(cell) if role == "split" else cell)
    corpus = str(row.get("corpus"))
    record.corpus = corpus if corpus in corpora.CORPORA else record.layout.corpus
    return oddities
