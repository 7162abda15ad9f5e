"""Turn a file's bytes into lines of text, in whichever encoding they come."""

import codecs
import io
import logging
import re
from collections.abc import Iterable, Iterator

from data import limits
from data.errors import InputError

log = logging.getLogger(__name__)

BYTE_ORDER_MARK = "\ufeff"
_PIECE_CHARACTERS = 1 << 20
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def decode(stream: io.BufferedReader, name: str, encoding: str | None = None) -> Iterator[str]:
    """The text a line at a time, a very long line in pieces. A byte-order mark is left in.

    The mark names the encoding. Without one it is UTF-8, or for a line that isn't, Windows-1252.
    """
    head = stream.peek(4)
    encoding = encoding or next((e for m, e in _WIDE_ENCODINGS.items() if head.startswith(m)), None)
    if not encoding and b"\0" in head[:16]:
        raise InputError(f"{name} is not text; if it is UTF-16, pass --encoding utf-16-le")
    try:
        errors = "strict" if encoding else "surrogateescape"
        text = io.TextIOWrapper(stream, encoding or "utf-8", errors, newline="")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}; try utf-8 or cp1252") from None
    line, warned = 1, False
    try:
        while piece := text.readline(_PIECE_CHARACTERS):
            if not piece.isascii() and not encoding and _UNDECODED_BYTE.search(piece):
                piece = piece.encode("utf-8", errors).decode("cp1252", "replace")
                if not warned:
                    message = (
                        "%s, line %d: not UTF-8, so read as Windows-1252; --encoding names another"
                    )
                    log.warning(message, name, line)
                    warned = True
            line += piece[-1] in "\r\n"
            yield piece
    except UnicodeError:
        raise InputError(
            f"{name}, line {line} or soon after: not {encoding} text; name another --encoding"
        ) from None


def whole_lines(pieces: Iterable[str], name: str) -> Iterator[str]:
    """Join what `decode` cut, up to the limit on a row's size."""
    start, number = "", 1
    for piece in pieces:
        start += piece
        if len(start) > limits.MAX_ROW_CHARACTERS:
            raise limits.row_too_long(name, number)
        if piece.endswith(("\n", "\r")):
            yield start
            start, number = "", number + 1
    if start:
        yield start
