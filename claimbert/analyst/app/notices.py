"""Warnings and errors, in the page's words: they name its fields, and never a flag."""

import contextlib
import logging
import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from data.errors import ColumnQuestion

# For each flag that a message may name: the option that it sets, and the page's label for that.
_FIELDS = {
    **{f"--{role}-column": (role, role.capitalize()) for role in ("date", "link", "reposts", "id")},
    "--text-column": ("text", "Text"),
    "--checked-text-column": ("text", "Text"),
    "--date-order": ("date_order", "Order of dates"),
    "--encoding": ("encoding", "Encoding"),
    "--delimiter": ("delimiter", "Delimiter"),
    "--sheet": ("sheet", "Sheet"),
    "--posts-at": ("posts_at", "List of posts"),
    "--no-header": ("header", "The first row is a post"),
    "--whole-files": ("whole_files", "It is one text"),
    "--transcript": ("transcript", "It is a transcript"),
    "--quoting": ("quoted", "Quotation marks"),
    "--no-quoting": ("quoted", "Quotation marks"),
    "--model": ("language", "Language"),
}
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*(?: ready[\w-]*)?")
_UPLOAD_FOLDER = re.compile(r"(?:[A-Z]:)?[/\\][^'\"\n]*?claimbert-upload-\w+[/\\]\w+[/\\]")


@dataclass(frozen=True)
class Notice:
    problem: str
    option: str | None  # of an upload, which would settle it
    message: str  # as the command line would give it


def notice_of(cause: logging.LogRecord | Exception) -> Notice:
    message = cause.getMessage() if isinstance(cause, logging.LogRecord) else str(cause)
    message = _UPLOAD_FOLDER.sub("", message)
    if doubt := getattr(cause, "doubt", None):
        return Notice(message.removesuffix(f"; {doubt.remedy}"), doubt.option, message)

    def field_of(flag: str) -> tuple[str, str] | None:
        return _FIELDS.get(flag.partition(" ")[0])

    first, *remedies = message.split("; ")
    at_hand = [each for each in remedies if all(map(field_of, _FLAG.findall(each)))]
    problem = "; ".join([first, *at_hand])
    options = [field[0] for field in map(field_of, _FLAG.findall(problem)) if field]
    for flag in _FLAG.findall(problem):
        if field := field_of(flag):
            problem = problem.replace(flag, f"“{field[1]}”", 1)
    option = cause.role if isinstance(cause, ColumnQuestion) else next(iter(options), None)
    return Notice(problem, option, message)


@contextlib.contextmanager
def listening(notices: list[Notice]) -> Iterator[None]:
    """Gather the warnings that this thread gives, each once."""
    thread = threading.get_ident()

    class Gatherer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread and (notice := notice_of(record)) not in notices:
                notices.append(notice)

    logging.root.addHandler(handler := Gatherer(logging.WARNING))
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
