"""Read a PDF's lines with their places and sizes, and without the marks of its footnotes."""

import io
import logging
import math
import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Any

import pypdf
from pypdf.errors import DependencyError, FileNotDecryptedError
from pypdf.generic import ContentStream, NameObject

from data.errors import InputError, missing_extra
from data.formats.printed_lines import Line, as_paragraphs
from data.formats.raised import raised

log = logging.getLogger(__name__)

Matrix = tuple[float, float, float, float, float, float]
_SHOWS_TEXT = (b"Tj", b"TJ", b"'", b'"')
_SHAPED_LETTER = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]")  # ligatures, and Arabic's forms
_NOTE_MARK = re.compile(r"[\d*†‡§\[(][\d*†‡§\[\](), –-]*")
# A raised figure after one of these is a power. After anything else it marks a footnote.
_BASE = re.compile(r"(?:(?<![\d.,])(?:10|2)|(?<![^\W\d])(?<!['’])(?:[kcdmµμn]m|ft|mi|[b-z]))$")


@dataclass(frozen=True)
class _Piece:
    """Some text in one size, at one height above the foot of the page."""

    text: str
    height: float
    size: float


def paragraphs(content: bytes, name: str) -> list[str]:
    try:
        pages = [_lines(page) for page in pypdf.PdfReader(io.BytesIO(content)).pages]
    except FileNotDecryptedError:
        raise InputError(f"{name} needs a password; open it, and save a copy without one") from None
    except DependencyError:
        raise missing_extra(f"{name}: encrypted PDFs", "documents") from None
    if any(pages) and (blank := pages.count([])):
        log.warning("%s: not read (%d): pages with no text, such as scans", name, blank)
    return as_paragraphs([lines for lines in pages if lines])


def _lines(page: pypdf.PageObject) -> list[Line]:
    foot, page_height = float(page.mediabox.bottom), float(page.mediabox.height)
    lines = []
    for row in _rows(_pieces(page)):
        main = max(row, key=lambda piece: len(piece.text.strip()))
        in_margin = not 0.15 * page_height < main.height - foot < 0.85 * page_height
        lines.append(Line(_text(row), main.height, main.size, in_margin))
    return [line for line in lines if line.text]


def _rows(pieces: list[_Piece]) -> list[list[_Piece]]:
    """The pieces of each line. pypdf breaks a line where a figure is raised far, and we don't."""
    broken: list[list[_Piece]] = [[]]
    for piece in pieces:
        first, *others = (replace(piece, text=text) for text in piece.text.split("\n"))
        broken[-1].append(first)
        broken += ([each] for each in others)
    rows: list[list[_Piece]] = []
    for row in filter(_inked, broken):
        if rows and _goes_on(_inked(rows[-1]), _inked(row)[0]):
            rows[-1] += row
        else:
            rows.append(row)
    return rows


def _inked(row: list[_Piece]) -> list[_Piece]:
    return [piece for piece in row if piece.text.strip()]


def _goes_on(row: list[_Piece], piece: _Piece) -> bool:
    """Whether `piece` is a mark above the end of `row`, or comes back down from one to its line."""
    if _is_mark(piece, row[-1]):
        return True
    return len(row) > 1 and _is_mark(row[-1], piece) and row[-2].height == piece.height


def _is_mark(piece: _Piece, beside: _Piece) -> bool:
    """Whether `piece` is short, and raised: a power, a footnote's mark or the "th" of 4th."""
    rise = (piece.height - beside.height) / (beside.size or 1)
    is_raised = 0.15 < rise < 0.8 if piece.size < 0.9 * beside.size else 0.25 < rise < 0.45
    is_short = _NOTE_MARK.fullmatch(piece.text.strip()) or len(piece.text.split()) == 1
    return is_raised and bool(is_short)


def _text(row: list[_Piece]) -> str:
    first, *others = _inked(row)
    # A footnote starts with its mark.
    level = others[0] if others and _is_mark(first, others[0]) else first
    text = marks = ""
    for piece in row:
        if piece.text.strip() and _is_mark(piece, level):
            marks += piece.text
            continue
        text += _written(marks, text) + piece.text
        marks = ""
        if piece.text.strip() and piece.size >= 0.9 * level.size:
            level = piece
    text += _written(marks, text)
    text = _SHAPED_LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), text)
    return " ".join(text.split())


def _written(marks: str, before: str) -> str:
    """What stands for raised text. A footnote's mark goes, and a power stays."""
    stands_apart = before.endswith(" ") or marks.startswith(" ")
    if not marks or stands_apart or _BASE.search(before) or not _NOTE_MARK.fullmatch(marks):
        return raised(marks)
    return " " if marks.endswith(" ") else ""


def _pieces(page: pypdf.PageObject) -> list[_Piece]:
    """The page's text as pypdf gives it, piece by piece."""
    pieces: list[_Piece] = []
    rise = height = 0.0
    scale = 1.0

    def after_operator(operator: bytes, operands: list[Any], outer: Matrix, inner: Matrix) -> None:
        nonlocal rise, height, scale
        if operator == b"Ts":
            rise = float(operands[0])
        elif operator in _SHOWS_TEXT:
            to_page = pypdf.Transformation(outer)
            placed = pypdf.Transformation(inner).transform(to_page)
            height = placed.apply_on((0, rise))[1]
            scale = math.hypot(*placed.ctm[2:4])

    def on_text(text: str, outer: Matrix, inner: Matrix, font: Any, size: float) -> None:
        if text:
            pieces.append(_Piece(text, round(height, 1), abs(size) * scale))

    _restate_fonts(page)
    page.extract_text(visitor_operand_after=after_operator, visitor_text=on_text)
    return pieces


def _restate_fonts(page: pypdf.PageObject) -> None:
    """pypdf ends a piece where a font is set, so set it again wherever text is scaled or raised."""
    if page.get_contents() is None:
        return
    contents = ContentStream(page["/Contents"], page.pdf, "bytes")
    operations = []
    font = scale = None
    for operands, operator in contents.operations:
        if font and (operator == b"Ts" or (operator == b"Tm" and operands[:4] != scale)):
            operations.append((font, b"Tf"))
        operations.append((operands, operator))
        if operator in (b"Tf", b"Q"):  # after Q, an earlier font holds again
            font = operands
        elif operator == b"Tm":
            scale = operands[:4]
    contents.operations = operations
    page[NameObject("/Contents")] = contents
