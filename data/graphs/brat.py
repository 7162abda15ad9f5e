"""Read one document in brat's standoff format: a text, and the marks in its `.ann` file.

Each marked span (`T`) is a proposition and each relation (`R`) a link from its first argument to
its second, with the types as marked. Attributes, notes and events have no place in a graph.
"""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from data.errors import InputError
from data.graphs import ArgumentGraph, Proposition, assemble, excerpt

_SPAN = re.compile(r"(T\S*)\s+(\S+) +(\d+ +\d+(?: *; *\d+ +\d+)*)(?:\s(.*))?")
_RELATION = re.compile(r"R\S*\s+(\S+)\s+(\S+):(\S+)\s+(\S+):(\S+)(?:\t.*)?")
_UNUSED = re.compile(r"#|\*\s|[AMEN]\d+\s")
_EXAMPLES = "'T1<tab>Claim 0 9<tab>Cats purr' or 'R1<tab>supports Arg1:T2 Arg2:T1'"

Span = tuple[int, int]
Fragments = list[Span]


class _Mark(NamedTuple):
    line: int
    type: str
    fragments: Fragments
    quoted: str


def parse_brat(text: str, annotation: str, notes: Counter[str]) -> ArgumentGraph:
    """The graph of one document. What it can't carry over exactly is counted in `notes`."""
    marks: dict[str, _Mark] = {}
    links = []
    for number, line in enumerate(re.split(r"\r\n?|\n", annotation), start=1):
        line = line.strip()
        if span := _SPAN.fullmatch(line):
            name, span_type, offsets, quoted = span.groups("")
            if name in marks:
                raise InputError(f"line {number}: {name} is defined twice; rename one of them")
            ends = [int(offset) for offset in re.findall(r"\d+", offsets)]
            fragments = list(zip(ends[::2], ends[1::2], strict=True))
            marks[name] = _Mark(number, span_type, fragments, quoted)
        elif relation := _RELATION.fullmatch(line):
            link_type, role, source, _, target = relation.groups()
            if role == "Arg2":
                source, target = target, source
            links.append((source, target, link_type, None))
        elif _UNUSED.match(line):
            notes["brat attributes, notes and events were left out"] += 1
        elif line:
            raise InputError(f"line {number}: {excerpt(line)} is not a brat line like {_EXAMPLES}")
    located = _locate(text, marks)
    spans = {name: _one_span(text, name, located, notes) for name in marks}
    propositions = {name: Proposition(*spans[name], mark.type) for name, mark in marks.items()}
    return assemble(text, propositions, links)


def _locate(text: str, marks: dict[str, _Mark]) -> dict[str, Fragments]:
    """Each mark's fragments as positions in `text`, checked against the words that it quotes.

    Offsets drift when a file gains or loses its carriage returns or its byte-order mark after it
    was marked, or when the tool counted an emoji as two. The quotes tell which of these happened.
    """
    failures = []
    for origin, line_end, emoji in itertools.product((0, 1), (None, 1, 2), (1, 2)):
        positions = _positions(text, origin, line_end, emoji)
        located = {}
        for name, mark in marks.items():
            fragments = [(positions.get(a, -1), positions.get(b, -1)) for a, b in mark.fragments]
            words = " ".join(text[start:end] for start, end in fragments).split()
            inside = all(0 <= start <= end for start, end in fragments)
            if not inside or (mark.quoted and words != mark.quoted.split()):
                failures.append((name, mark, " ".join(words) if inside else ""))
                break
            located[name] = sorted(fragments)
        else:
            return located
    name, mark, found = max(failures, key=lambda failure: failure[1].line)  # the nearest miss
    cause = f"{name} quotes {excerpt(mark.quoted)}, but its offsets give {excerpt(found)}"
    remedy = "restore the .txt file as it was marked, or correct the offsets"
    raise InputError(f"line {mark.line}: {cause}; {remedy}")


def _positions(text: str, origin: int, line_end: int | None, emoji: int) -> dict[int, int]:
    """Map offsets to positions, where a line's end and an emoji each count for this many."""
    positions, offset = {}, origin
    for unit in re.finditer(r"\r\n|.", text, re.DOTALL):
        positions[offset] = unit.start()
        if unit[0].endswith("\n"):
            positions[offset + 1] = unit.end() - 1  # a span may stop between \r and \n
            offset += line_end or len(unit[0])
        else:
            offset += emoji if ord(unit[0]) > 0xFFFF else 1
    return {0: 0} | positions | {offset: len(text)}


def _one_span(text: str, name: str, located: dict[str, Fragments], notes: Counter[str]) -> Span:
    """A proposition is one stretch of text, so a span marked in fragments has to become one."""
    fragments = located[name]
    start, end = fragments[0][0], max(end for _, end in fragments)
    if not any(text[a:b].strip() for (_, a), (b, _) in itertools.pairwise(fragments)):
        return start, end  # brat itself breaks a span at the end of a line
    others = (part for other, parts in located.items() if other != name for part in parts)
    if any(start < b and a < end for a, b in others):
        notes["spans in fragments around another span were cut to their longest fragment"] += 1
        return max(fragments, key=lambda fragment: fragment[1] - fragment[0])
    notes["spans in fragments now include the words between the fragments"] += 1
    return start, end
