"""SentencePiece's normaliser: a table of replacements, mostly Unicode's NFKC, stored as a trie.

The trie is a double array. Each unit is a 32-bit number, which packs the byte that leads to it,
whether a key ends there, and an offset. The child for a byte is at `position ^ offset ^ byte`.
After the array come the replacements, each ended by a zero byte.
"""

import base64
import struct
from collections.abc import Iterator, Sequence

import regex

_GRAPHEME = regex.compile(r"\X")
_LONGEST_KEY = 5  # bytes. The reference looks a longer grapheme up one character at a time.


class CharacterMap(dict[str, str]):
    """Maps a grapheme to its replacement. It is filled in as new ones are met."""

    def __init__(self, encoded: str) -> None:
        stored = base64.b64decode(encoded)
        size = int.from_bytes(stored[:4], "little")
        self._units = struct.unpack_from(f"<{size // 4}I", stored, 4)
        self._replacements = stored[4 + size :]

    def normalize(self, text: str) -> str:
        return "".join(map(self.__getitem__, _graphemes(text)))

    def origins(self, text: str, start: int) -> Iterator[tuple[int, int]]:
        """The span that each character of `normalize(text)` is from, if `text` is at `start`."""
        for grapheme in _graphemes(text):
            end = start + len(grapheme)
            if self[grapheme] == grapheme:
                yield from ((at, at + 1) for at in range(start, end))
            else:
                yield from [(start, end)] * len(self[grapheme])
            start = end

    def __missing__(self, grapheme: str) -> str:
        key = grapheme.encode(errors="surrogatepass")
        found = self._look_up(key) if len(key) <= _LONGEST_KEY else None
        if found is None:
            found = grapheme if len(grapheme) == 1 else "".join(self[each] for each in grapheme)
        self[grapheme] = found
        return found

    def _look_up(self, key: bytes) -> str | None:
        """The replacement for the shortest start of `key` that has one."""
        position = _offset(self._units[0])
        for byte in key.partition(b"\0")[0]:
            position ^= byte
            unit = self._units[position]
            if unit & 0x800000FF != byte:
                break
            position ^= _offset(unit)
            if unit & 0x100:
                start = self._units[position] & 0x7FFFFFFF
                return self._replacements[start : self._replacements.index(0, start)].decode()
        return None


def _graphemes(text: str) -> Sequence[str]:
    """Each character with its combining marks. Most words have none."""
    return text if text.isascii() or text.isalpha() else _GRAPHEME.findall(text)


def _offset(unit: int) -> int:
    return unit >> 10 << (8 if unit & 0x200 else 0)
