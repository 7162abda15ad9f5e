"""Receive files, and show how they would be read before anything is added."""

import contextlib
import itertools
import re
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from fastapi import UploadFile

from claimbert.analyst.app.notices import Notice, listening, notice_of
from claimbert.analyst.digest.checks import as_check
from claimbert.analyst.digest.reading import posts_of_one_file
from claimbert.models import languages
from data import Columns, read_records
from data.checked import looks_like_checks, read_checked
from data.contents import sample_columns
from data.errors import InputError
from data.formats import read_rows
from data.reader import sources_in
from data.records import Row

Kind = Literal["posts", "checked"]
_KINDS = {"posts": "posts, as it has no verdicts", "checked": "a list of fact-checks"}
_ROWS_READ, _ROWS_SHOWN, _FILES_SHOWN, _TEXT_SHOWN = 2000, 4, 5, 300
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)[\d¹²³]) *(\..*)?")  # in any folder


@dataclass
class Preview:
    kind: Kind
    rows: list[Row] = field(default_factory=list)  # the first, as they were read
    columns: dict[str, str] = field(default_factory=dict)  # each with a cell of it
    chosen: dict[str, str] = field(default_factory=dict)  # each role's column
    is_english: bool = True
    notices: list[Notice] = field(default_factory=list)
    failure: Notice | None = None  # it can't be added so


@contextlib.contextmanager
def received(files: list[UploadFile]) -> Iterator[list[str]]:
    """Their paths. A name is never a path."""
    paths = []
    with tempfile.TemporaryDirectory(prefix="claimbert-upload-") as scratch:
        for file in files:
            name = re.sub(r".*[/\\]|[^\w .()+,-]", "", file.filename or "").strip(". ")
            name = name[:40] + name[40:][-20:]
            if _WINDOWS_DEVICE.fullmatch(name):
                name = f"_{name}"
            paths.append(str(Path(tempfile.mkdtemp(dir=scratch), name or "upload")))
            Path(paths[-1]).write_bytes(file.file.read())
        yield paths


def columns_in(path: str, columns: Columns) -> dict[str, str]:
    """Each with its first cell that isn't blank. There are none if the file can't be read."""
    with contextlib.suppress(ValueError, IndexError):
        rows = [row for _, row in itertools.islice(read_rows(sources_in(path)[0], columns), 50)]
        return {
            each.name: str(next((cell for cell in each.values if cell), ""))[:60]
            for each in sample_columns(rows)
        }
    return {}


def preview(paths: list[str], columns: Columns, kind: Kind | None) -> Preview:
    """Unless the `kind` is given, the files' columns tell it."""
    seem: dict[str, Kind] = {p: "checked" if looks_like_checks(p) else "posts" for p in paths}
    shown = Preview(kind or seem[paths[0]], columns=columns_in(paths[0], columns))
    for path in (path for path in paths if seem[path] != shown.kind):
        problem = f"{Path(path).name} looks like {_KINDS[seem[path]]}"
        shown.notices.append(Notice(problem, "kind", problem))

    count = _ROWS_SHOWN if len(paths) == 1 else 2
    read = _posts if shown.kind == "posts" else _checks
    with listening(shown.notices):
        try:
            for number, path in enumerate(paths):
                rows, chosen = read(path, columns)
                texts = [row["text"] for row in rows]
                shown.is_english &= languages.foreign_share(texts) < languages.SWITCH_FROM
                shown.chosen = shown.chosen or chosen
                for row in rows[:count] if number < _FILES_SHOWN else ():
                    shown.rows.append(row | {"text": row["text"][:_TEXT_SHOWN]})
        except ValueError as error:
            shown.failure = notice_of(error)
    return shown


def _posts(path: str, columns: Columns) -> tuple[list[Row], dict[str, str]]:
    records = list(itertools.islice(read_records([path], columns), _ROWS_READ))
    if not any(record.text.strip() for record in records):
        raise InputError(f"{path} holds no text")
    parts = ("text", "date", "url", "reposts", "speaker", "time")
    rows = [
        {name: getattr(post, name) for name in parts}
        for _, of_one_file in itertools.groupby(records, lambda record: record.source)
        for post in posts_of_one_file(of_one_file)
        if post.text.strip()
    ]
    return rows, records[0].layout.chosen


def _checks(path: str, columns: Columns) -> tuple[list[Row], dict[str, str]]:
    return [asdict(as_check(row)) for row in read_checked(path, columns.text)[:_ROWS_READ]], {}
