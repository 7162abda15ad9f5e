"""Turn a file's bytes into text, in the encoding that charset_normalizer finds."""

import codecs
import io
import logging
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from data import limits
from data.errors import InputError

log = logging.getLogger(__name__)

BYTE_ORDER_MARK = "\ufeff"
SAMPLE_BYTES = 2_000_000
# Offered together, Windows-1252 can outscore valid UTF-8 that has unusual characters.
_ENCODINGS = (["utf_8"], ["utf_16", "utf_32"], ["cp1252"])
_BAD_BYTE = re.compile("[\udc80-\udcff]++(?!\\Z)")  # at the very end, it is a cut-off character


class Text:
    """A stream of text. `head` is a preview of its start, which reading gives again."""

    def __init__(self, stream: io.BufferedReader, name: str, encoding: str | None = None) -> None:
        sample = stream.peek(SAMPLE_BYTES)
        self.name, self.line = name, 1
        self.has_mark = sample.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))
        self.encoding = encoding or _detect(sample, name)
        try:
            self.head = sample.decode(self.encoding, "replace").lstrip(BYTE_ORDER_MARK)
        except LookupError:
            raise InputError(f"there is no encoding {encoding!r}; try utf-8 or cp1252") from None
        self._stream = io.TextIOWrapper(stream, self.encoding, "surrogateescape", newline="")

    def read(self, size: int, one_line: bool = False) -> str:
        """Up to `size` more characters, with line ends as they are."""
        try:
            text = self._stream.readline(size) if one_line else self._stream.read(size)
        except UnicodeError:
            raise self._undecodable(f"{self.line} or soon after") from None
        if not text.isascii() and (bad := _BAD_BYTE.search(text)):
            raise self._undecodable(self.line + text.count("\n", 0, bad.start()))
        text = text.lstrip(BYTE_ORDER_MARK) if self.line == 1 else text
        self.line += 1 if one_line else text.count("\n")
        return text

    def __iter__(self) -> Iterator[str]:
        while line := self.read(limits.MAX_ROW_CHARACTERS + 1, one_line=True):
            if len(line) > limits.MAX_ROW_CHARACTERS:
                raise limits.row_too_long(self.name, self.line - 1)
            if "\udc80" <= line[-1] <= "\udcff":
                raise self._undecodable(self.line - 1)
            yield line

    def _undecodable(self, line: int | str) -> InputError:
        cause = f"not {self.encoding} text; mend it, or name the file's encoding with --encoding"
        return InputError(f"{self.name}, line {line}: {cause}")


def _detect(sample: bytes, name: str) -> str:
    # A sample, or JSON Lines that were cut off, may end partway through a character.
    cuts = range(4 if len(sample) == SAMPLE_BYTES or sample.startswith(b"{") else 1)
    matches = (
        from_bytes(sample[: len(sample) - cut], cp_isolation=encodings).best()
        for encodings in _ENCODINGS
        for cut in cuts
    )
    match = next(filter(None, matches), None)
    if match is None or "\0" in str(match)[:16]:
        remedy = "name it with --encoding, such as utf-8, cp1251 or utf-16-le"
        raise InputError(f"{name}: its encoding is unknown or mixed, or it is not text; {remedy}")
    if match.encoding == "cp1252":
        log.warning("%s: not UTF-8, so read as Windows-1252; --encoding names another", name)
    return match.encoding.replace("_", "-")
