"""Read JSON one value at a time, from JSON Lines, one long array or an archive's JavaScript."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from data import limits
from data.decoding import Text
from data.errors import InputError
from data.sources import Source

log = logging.getLogger(__name__)

ASSIGNMENT = re.compile(r"\s*(?:window\.YTD|Grailbird)\.[\w.]+\s*=")
_TOKEN = re.compile(r"[^\s\ufeff]|\Z")  # files that were joined have a byte-order mark each
_DECODER = json.JSONDecoder(parse_constant=lambda name: None)  # pandas writes a blank as NaN
_CONTROL = re.compile(r"(?<!\\)((?:\\\\)*)\\x(?=[01][0-9A-F])")  # Telegram wrote \x0C
_CHUNK = 1 << 16


def file_values(source: Source, encoding: str | None = None) -> Iterator[tuple[int, Any]]:
    with source.open() as stream:
        yield from json_values(Text(stream, source.name, encoding))


def json_values(text: Text) -> Iterator[tuple[int, Any]]:
    """Each value at the top of the text, with its line. An array there gives its items."""

    def invalid(line: int, cause: str) -> InputError:
        return InputError(f"{text.name}, line {line}: not valid JSON ({cause}); export it again")

    buffer, line = text.read(_CHUNK), 1
    at = assignment.end() if (assignment := ASSIGNMENT.match(buffer)) else 0
    in_array = after_value = False
    while token := _TOKEN.search(buffer, at):
        line, at = line + buffer.count("\n", at, token.start()), token.start()
        if token[0] == ("]" if in_array else "["):
            in_array, after_value, at = not in_array, in_array, at + 1
            continue
        if after_value and token[0] in (",", ";"):
            after_value, at = not in_array, at + 1
            continue
        if token[0] and in_array and after_value:
            raise invalid(line, "a comma is missing")
        try:
            value, end = _DECODER.raw_decode(buffer, at)
            brackets = buffer.count("{", at, end) + buffer.count("[", at, end)
            if brackets > limits.MAX_JSON_DEPTH and _depth(value) > limits.MAX_JSON_DEPTH:
                raise RecursionError
        except json.JSONDecodeError as error:
            if buffer.startswith("\\x", error.pos) and _CONTROL.search(buffer, at, error.pos + 4):
                buffer, at = _CONTROL.sub(r"\1\\u00", buffer[at:]), 0
                continue
            rest, in_string = buffer[error.pos :].strip(), "Unterminated" in error.msg
            if in_string or len(rest) < 20:  # more text can mend only the last token
                if len(buffer) - at > limits.MAX_JSON_CHARACTERS:
                    raise limits.row_too_long(text.name, line, limits.MAX_JSON_CHARACTERS) from None
                if more := text.read(max(_CHUNK, len(buffer) - at)):  # doubling keeps it linear
                    buffer, at = buffer[at:] + more, 0
                    continue
                if not token[0]:
                    break
                if "\n" not in buffer[at:].strip() and (in_string or not rest.endswith("}")):
                    if in_array or not after_value:
                        raise invalid(line, "it is cut off or is not JSON at all") from None
                    message = "%s, line %d: the last line is cut off, and is left out"
                    return log.warning(message, text.name, line)
            cause = f"{error.msg.removesuffix(' at').lower()} at {rest[:20]!r}"
            raise invalid(line + buffer.count("\n", at, error.pos), cause) from None
        except RecursionError:
            raise invalid(line, f"nested past the limit of {limits.MAX_JSON_DEPTH}") from None
        except ValueError:
            raise invalid(line, "a number has thousands of digits") from None
        yield line, value
        line, at, after_value = line + buffer.count("\n", at, end), end, True
    if in_array:
        raise invalid(line, "it ends before its array closes")


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
    return depth
