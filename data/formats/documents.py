"""Read the text of a web page, a PDF or a Word file, with the libraries of the documents extra."""

import io
import logging
import re
import warnings

from data.errors import InputError, missing_extra

log = logging.getLogger(__name__)

# Unlike python-docx's `paragraphs`, these hold tables and tracked insertions, such as a "not".
_PARAGRAPHS, _RUNS = "//w:p[not(ancestor::w:p)]", ".//w:r[not(ancestor::w:txbxContent)]"


def read_document(content: bytes, kind: str, name: str, encoding: str | None) -> str:
    """The text of a ".html", ".pdf" or ".docx", with a blank line between paragraphs."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about proxies, which we don't use
            import docx
            import pypdf
            import trafilatura
    except ImportError:
        raise missing_extra(f"{name}: HTML, PDF and Word files", "documents") from None
    try:
        if kind == ".pdf":
            parts = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(content)).pages]
        elif kind == ".docx":
            paragraphs = docx.Document(io.BytesIO(content)).element.xpath(_PARAGRAPHS)
            parts = ["".join(run.text for run in each.xpath(_RUNS)) for each in paragraphs]
        else:
            page = content.decode(encoding) if encoding else content
            parts = (trafilatura.extract(page, include_comments=False) or "").splitlines()
    except Exception as error:  # each library lets through whatever its parsers raise
        raise InputError(f"{name} can't be read as {kind} ({error}); save it again") from None
    if not (kept := [part.strip() for part in parts if part.strip()]):
        raise InputError(f"{name} has no text that can be read; if it is a scan, run OCR on it")
    if kind == ".pdf" and (blank := len(parts) - len(kept)):
        log.warning("%s: not read (%d): pages with no text, such as scans", name, blank)
    text = ("\n" if kind == ".pdf" else "\n\n").join(kept)  # a sentence runs on over pages
    return re.sub(r"(?<!\n) *\n(?=[a-z\d])", " ", text)
