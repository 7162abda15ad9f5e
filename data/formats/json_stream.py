"""Read JSON one value at a time, from JSON Lines, one long array or an archive's JavaScript."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from typing import Any

from data import limits
from data.errors import InputError

log = logging.getLogger(__name__)

ASSIGNMENT = re.compile(r"\s*(?:window\.YTD|Grailbird)\.[\w.]+\s*=")
_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined have a byte-order mark each
_SHORT_TOKEN = 20
_DECODER = json.JSONDecoder(parse_constant=lambda name: None)  # pandas writes a blank as NaN


def json_values(pieces: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    """Each value at the top of the text, with its line. An array there gives its items."""
    text = _Text(pieces, name)
    if text.peek() and (assignment := ASSIGNMENT.match(text.buffer, text.at)):
        text.advance(assignment.end())
    first = True
    while character := text.peek():
        if character in ",;" and not first:
            text.advance(text.at + 1)
        elif character == "[":
            yield from _items(text)
        else:
            line = text.line
            try:
                value = text.value()
            except _CutOff:
                if first:
                    raise
                log.warning("%s, line %d: the last line is cut off, and is left out", name, line)
                return
            yield line, value
        first = False


def _items(text: "_Text") -> Iterator[tuple[int, Any]]:
    text.advance(text.at + 1)
    while (character := text.peek()) != "]":
        if not character:
            raise text.invalid(text.line, "it ends before its array closes")
        yield text.line, text.value()
        if (character := text.peek()) == ",":
            text.advance(text.at + 1)
        elif character not in ("]", ""):
            raise text.invalid(text.line, "a comma is missing")
    text.advance(text.at + 1)


class _CutOff(InputError):
    """The text ends partway through a line of JSON."""


class _Text:
    """A window on the text that grows only until it holds the next value."""

    def __init__(self, pieces: Iterable[str], name: str) -> None:
        self.pieces, self.name = iter(pieces), name
        self.buffer, self.at, self.line = "", 0, 1

    def advance(self, to: int) -> None:
        self.line += self.buffer.count("\n", self.at, to)
        self.at = to

    def peek(self) -> str:
        """Skip spaces and give the next character, or "" at the end."""
        while True:
            space = _SPACE.match(self.buffer, self.at)
            self.advance(space.end() if space else self.at)
            if self.at < len(self.buffer) or not self._grow():
                return self.buffer[self.at : self.at + 1]

    def value(self) -> Any:
        where = f"{self.name}, line {self.line}"
        while True:
            try:
                value, end = _DECODER.raw_decode(self.buffer, self.at)
                break
            except json.JSONDecodeError as error:
                # More text can mend only a fault in the last token, and only a string is long.
                rest = self.buffer[error.pos :].strip()
                if "\n" in rest or (len(rest) > _SHORT_TOKEN and "Unterminated" not in error.msg):
                    raise self._explain(error, at_end=False) from None
                if len(self.buffer) - self.at > limits.MAX_ROW_CHARACTERS:
                    raise limits.row_too_long(self.name, self.line) from None
                if not self._grow():
                    raise self._explain(error, at_end=True) from None
            except RecursionError:
                raise _too_deep(where) from None
            except ValueError:
                raise InputError(f"{where}: a number has thousands of digits; quote it") from None
        if end - self.at > limits.MAX_ROW_CHARACTERS:
            raise limits.row_too_long(self.name, self.line)
        brackets = self.buffer.count("{", self.at, end) + self.buffer.count("[", self.at, end)
        if brackets > limits.MAX_JSON_DEPTH and _depth(value) > limits.MAX_JSON_DEPTH:
            raise _too_deep(where)
        self.advance(end)
        return value

    def invalid(self, line: int, cause: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{self.name}, line {line}: not valid JSON ({cause}); mend or export it again")

    def _explain(self, error: json.JSONDecodeError, at_end: bool) -> InputError:
        line = self.line + self.buffer.count("\n", self.at, error.pos)
        rest = self.buffer[error.pos :].strip()
        one_line = "\n" not in self.buffer[self.at :].strip()
        if at_end and one_line and (not rest.endswith("}") or "Unterminated" in error.msg):
            return self.invalid(self.line, "it is cut off or is not JSON at all", _CutOff)
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        cause += f" at {rest[:20]!r}" if rest else " at the end"
        if line != self.line:
            cause += f", in the value that starts on line {self.line}"
        return self.invalid(line, cause)

    def _grow(self) -> bool:
        """Double what is unread, so that parsing a long value again and again stays linear."""
        parts = [self.buffer[self.at :]]
        wanted = len(parts[0])
        for piece in self.pieces:
            parts.append(piece)
            if (wanted := wanted - len(piece)) < 0:
                break
        if len(parts) > 1:
            self.buffer, self.at = "".join(parts), 0
        return len(parts) > 1


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
    return depth


def _too_deep(where: str) -> InputError:
    return InputError(
        f"{where}: JSON nested past the limit of {limits.MAX_JSON_DEPTH} levels; flatten it"
    )
