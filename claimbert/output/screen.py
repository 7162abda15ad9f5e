"""Lay out users' text in a terminal's columns, where an emoji or a Chinese character takes two."""

import shutil
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import chain, islice, zip_longest
from typing import Any

from claimbert.output.terminal import printable
from data.names import is_usual
from data.records import Columns

_GAP = "  "
_MIN_TEXT_WIDTH, _MAX_OTHER_WIDTH, _SAMPLE_ROWS = 48, 24, 50


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_character_width, text))


def wrap(text: str, width: int) -> list[str]:
    """`text`, made safe to print, as lines of at most `width` columns."""
    lines = []
    for paragraph in text.replace("\r\n", "\n").split("\n"):
        line, used = "", 0
        for word in printable(paragraph.replace("\t", " ")).split():
            # A word that is wider than the line, such as a link, may break anywhere.
            parts = [word] if width_of(word) <= width else list(word)
            for index, part in enumerate(parts):
                gap = " " if line and index == 0 else ""
                if line and used + len(gap) + width_of(part) > width:
                    lines.append(line)
                    line, used, gap = "", 0, ""
                line, used = line + gap + part, used + len(gap) + width_of(part)
        lines.append(line)
    return lines


def show_table(rows: Iterable[Mapping[str, Any]]) -> None:
    """Print the columns that fit, with the text wrapped whole."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    needs = {name: width_of(printable(name)) for row in sample for name in row}
    if not needs:
        return
    for row in sample:
        for name, value in row.items():
            needs[name] = max(needs[name], width_of(printable(as_cell(value))))
    widths = _share_out(needs, shutil.get_terminal_size().columns - 1)
    _print_row({name: name for name in widths}, widths)
    print(_GAP.join("-" * width for width in widths.values()))
    for row in chain(sample, rows):
        _print_row(row, widths)
        needs.update(dict.fromkeys(row, 0))
    if hidden := [name for name in needs if name not in widths]:
        note = f"(no room for {', '.join(hidden)}; --out or a pipe gets every column)"
        print(*wrap(note, shutil.get_terminal_size().columns - 1), sep="\n")


def _share_out(needs: dict[str, int], room: int) -> dict[str, int]:
    """The width of each column that fits: the text and the results first, then the rest."""
    results = [name for name in needs if name == "prediction" or name.startswith("p_")]
    others = [name for name in needs if name not in results] or results
    named = [name for name in others if is_usual(name, Columns(), ["text"])]
    text = max(named or others, key=needs.__getitem__)
    widths = {}
    for name in (*results, *others):
        # The text gives way to the results, but not to the other columns.
        reserved = min(needs[text], _MIN_TEXT_WIDTH // 3 if name in results else _MIN_TEXT_WIDTH)
        width = max(1, min(needs[name], _MAX_OTHER_WIDTH))
        fits = needs[name] <= _MAX_OTHER_WIDTH or name in results
        if name != text and fits and room - width - len(_GAP) >= reserved:
            widths[name] = width
            room -= width + len(_GAP)
    widths[text] = max(2, min(needs[text], room))
    return {name: widths[name] for name in needs if name in widths}


def _print_row(row: Mapping[str, Any], widths: dict[str, int]) -> None:
    cells = [wrap(as_cell(row.get(name)), width) for name, width in widths.items()]
    for parts in zip_longest(*cells, fillvalue=""):
        sized = zip(parts, widths.values(), strict=True)
        print(_GAP.join(part + " " * (width - width_of(part)) for part, width in sized).rstrip())


def as_cell(value: Any) -> str:
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)


def _character_width(character: str) -> int:
    if character == "\ufe0f":  # it turns the narrow symbol before it into a wide emoji
        return 1
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
