"""Say what a column holds, from a sample of its cells: prose, dates, links, counts and so on."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any

from data.cells import BLANKS, CLOCK, WEB_ADDRESS, is_count, is_date
from data.records import Row

_JUDGED = 24  # of a column's distinct cells, spread over the sample
_JUDGED_CHARACTERS = 400  # of each
_NUMBER = re.compile(r"[\d\s.,+-]+|\d[.,]?\d*[eE]\+?\d+")
_LONG_ID = re.compile(r"""['="]*\d{15,}"?|[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}""")
_FLAGS = {"true", "false", "yes", "no"}
_SERIALISED = re.compile(r"""\[\s*[\[{'"]|\{\s*['"]|<a href=""")  # a list or an object, as text
_WORD = re.compile(r"[^\W\d_]\S*")
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff]")  # Thai, Chinese...
_PROSE_WORDS, _PROSE_UNSPACED_LETTERS = 4, 8


class Kind(Enum):
    BLANK = auto()
    NESTED = auto()  # lists, objects or bytes
    FLAGS = auto()  # true or false
    LONG_IDS = auto()
    COUNTS = auto()
    NUMBERS = auto()  # of any other sort
    CLOCKS = auto()  # times of day, or into a recording
    DATES = auto()  # that are written out. As numbers, they can't be told from counts.
    LINKS = auto()
    PROSE = auto()
    PHRASES = auto()  # such as names, or very short posts
    WORDS = auto()


@dataclass(frozen=True)
class Sampled:
    """One column of a file's first rows."""

    name: str  # with dots, if it lies nested
    values: list[Any]  # one for each row

    @cached_property
    def cells(self) -> list[str]:
        """Each value as text, which is empty for a blank."""
        cells = ("" if value is None else str(value).strip() for value in self.values)
        return ["" if len(cell) < 9 and cell.lower() in BLANKS else cell for cell in cells]

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def distinct(self) -> list[str]:
        return list(dict.fromkeys(self.filled))

    @property
    def is_constant(self) -> bool:
        return len(self.distinct) == 1 and len(self.filled) > 1

    @cached_property
    def kind(self) -> Kind:
        if not self.filled:
            return Kind.BLANK
        values = (value for value, cell in zip(self.values, self.cells, strict=True) if cell)
        if all(isinstance(value, dict | list | bytes) for value in values):
            return Kind.NESTED
        for kind, test in _SHAPES.items():
            if self.mostly(test):
                return kind
        if self.mostly(is_prose, share=0.3):
            return Kind.PROSE
        return Kind.PHRASES if any(" " in cell for cell in self.distinct) else Kind.WORDS

    def mostly(self, test: Callable[[str], object], share: float = 0.6) -> bool:
        """Whether over `share` of the distinct cells pass."""
        step = -(-len(self.distinct) // _JUDGED) or 1
        judged = [cell[:_JUDGED_CHARACTERS] for cell in self.distinct[::step]]
        return sum(bool(test(cell)) for cell in judged) > share * len(judged)

    def beside(self, other: "Sampled") -> list[tuple[str, str]]:
        """The two columns' cells, in the rows where both have one."""
        return [pair for pair in zip(self.cells, other.cells, strict=True) if all(pair)]

    def is_shared_between(self, text: "Sampled") -> bool:
        """Whether different posts often have the same value here, as they have the same author."""
        return len({cell for cell, _ in self.beside(text)}) < 0.9 * len(set(self.beside(text)))

    @property
    def numbers_the_rows(self) -> bool:
        first = self.cells[0]
        return first in ("0", "1") and all(
            cell == str(number) for number, cell in enumerate(self.cells, int(first))
        )


def is_prose(cell: str) -> bool:
    if _SERIALISED.match(cell):
        return False
    has_words = len(_WORD.findall(cell)) >= _PROSE_WORDS
    return has_words or len(_UNSPACED_SCRIPT.findall(cell)) >= _PROSE_UNSPACED_LETTERS


_SHAPES: dict[Kind, Callable[[str], object]] = {  # the first that most cells have
    Kind.FLAGS: lambda cell: cell.lower() in _FLAGS,
    Kind.LONG_IDS: _LONG_ID.fullmatch,
    Kind.COUNTS: is_count,
    Kind.CLOCKS: CLOCK.fullmatch,
    Kind.DATES: is_date,
    Kind.NUMBERS: _NUMBER.fullmatch,
    Kind.LINKS: WEB_ADDRESS.fullmatch,
}


def sample_columns(rows: Sequence[Row]) -> list[Sampled]:
    """Every column of `rows`, in order. Each part of a nested object is a column of its own."""
    values: dict[str, list[Any]] = {}
    for at, row in enumerate(rows):
        for path, value in leaves(row):
            if path not in values:
                values[path] = [None] * len(rows)
            values[path][at] = value
    return [Sampled(path, column) for path, column in values.items()]


def leaves(row: Row) -> Iterator[tuple[str, Any]]:
    """The values in a row, each with its name, which is dotted for what is nested."""
    for name, value in row.items():
        if isinstance(value, dict) and value:
            yield from ((f"{name}.{path}", leaf) for path, leaf in leaves(value))
        else:
            yield name, value
