"""Read a web page, a PDF or a Word file, with the libraries of the documents extra.

A document's text is what a person sees. The module for each format prepares what its library reads,
so that struck and hidden words are gone, and a raised figure doesn't join the one before it.
"""

import contextlib
import warnings
from collections.abc import Iterator

from data.errors import InputError, missing_extra
from data.formats.raised import with_plain_formulas
from data.records import Row


def read_document(content: bytes, kind: str, name: str, encoding: str | None) -> str:
    """The text of a ".html", ".pdf" or ".docx", with a blank line between paragraphs."""
    with _reading(name, kind):
        from data.formats import pdf, web_page, word

        if kind == ".pdf":
            paragraphs = pdf.paragraphs(content, name)
        elif kind == ".docx":
            paragraphs = word.paragraphs(content, name)
        else:
            paragraphs = web_page.paragraphs(content, name, encoding)
    if not (text := "\n\n".join(filter(None, map(str.strip, paragraphs)))):
        raise InputError(f"{name} has no text that can be read; if it is a scan, run OCR on it")
    return with_plain_formulas(text)


def read_telegram_page(content: bytes, name: str, encoding: str | None) -> list[tuple[int, Row]]:
    """Each message on a page of Telegram's HTML export, with its line."""
    with _reading(name, ".html"):
        from data.formats import telegram_page

        return telegram_page.messages(content, name, encoding)


@contextlib.contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    """Inside this the libraries are there, and whatever they raise names the file."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about proxies, which we don't use
            import docx  # noqa: F401
            import pypdf  # noqa: F401
            import trafilatura  # noqa: F401
    except ImportError:
        raise missing_extra(f"{name}: HTML, PDF and Word files", "documents") from None
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library lets through whatever its parsers raise
        raise InputError(f"{name} can't be read as {kind} ({error}); save it again") from None
