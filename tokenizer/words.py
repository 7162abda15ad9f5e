"""Cut text into words as BERT does, before WordPiece cuts the words into pieces.

BERT's rules all concern one character at a time: drop it, lower-case it, strip its accent, or
stand it apart as a word of its own. So they fit in one table from a character to its replacement,
and splitting a text is `str.translate` followed by `str.split`.
"""

import functools
import re
import string
import unicodedata
from collections.abc import Iterator

from tokenizer.vocabulary import MASK, PLACEHOLDERS

# Chinese is written without spaces, so each ideograph counts as a word. The ranges are those of
# the reference, which leaves out U+2B820 to U+2B91F.
_IDEOGRAPH = re.compile(
    "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002b81f"
    "\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)
_UNPRINTABLE = {"Cc", "Cf", "Co", "Cs"}  # control, format, private use, half a surrogate pair


class WordSplitter(dict[int, str]):
    """Cuts text into words. It is itself the table, filled in as new characters are met."""

    def __init__(
        self,
        lowercase: bool,
        strip_accents: bool | None = None,
        split_chinese: bool = True,
        placeholders: tuple[str, ...] = PLACEHOLDERS,
    ) -> None:
        self.lowercase = lowercase
        self.strip_accents = lowercase if strip_accents is None else strip_accents
        self.split_chinese = split_chinese
        self.placeholders = placeholders

    def __missing__(self, code_point: int) -> str:
        self[code_point] = replacement = self._replace(chr(code_point))
        return replacement

    def _replace(self, character: str) -> str:
        if character in "\t\n\r":
            return " "
        if character == "\ufffd" or unicodedata.category(character) in _UNPRINTABLE:
            return ""
        if character.isspace():
            return " "
        text = f" {character} " if self.split_chinese and _IDEOGRAPH.match(character) else character
        if self.strip_accents:
            parts = unicodedata.normalize("NFD", text)
            text = "".join(part for part in parts if unicodedata.category(part) != "Mn")
        if self.lowercase:
            text = text.lower()
        return "".join(f" {part} " if _is_punctuation(part) else part for part in text)

    def split(self, text: str) -> list[str]:
        """The words of `text`. A placeholder is one word, and keeps its capitals."""
        if "[" not in text:
            return text.translate(self).split()
        words: list[str] = []
        for index, part in enumerate(split_at_placeholders(text, self.placeholders)):
            words += [part] if index % 2 else part.translate(self).split()
        return words

    def split_aligned(self, text: str, allow_mask: bool = False) -> Iterator[tuple[str, list[int]]]:
        """The same words, each with the position in `text` that each of its characters is from."""
        start = 0
        for index, part in enumerate(split_at_placeholders(text, self.placeholders, allow_mask)):
            replacements = part if index % 2 else [self[ord(character)] for character in part]
            origins = [at for at, new in enumerate(replacements, start) for _ in new]
            for word in re.finditer("[^ ]+", "".join(replacements)):
                yield word[0], origins[word.start() : word.end()]
            start += len(part)


def split_at_placeholders(
    text: str, placeholders: tuple[str, ...], allow_mask: bool = False
) -> list[str]:
    """The parts with odd indices are the placeholders, and the rest are the text between them."""
    return _any_of((*placeholders, MASK) if allow_mask else placeholders).split(text)


@functools.cache
def _any_of(tokens: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("({})".format("|".join(map(re.escape, tokens))))


def _is_punctuation(character: str) -> bool:
    # BERT counts every ASCII symbol, though Unicode doesn't call $, + or ^ punctuation.
    return character in string.punctuation or unicodedata.category(character).startswith("P")
