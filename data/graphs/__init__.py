"""Argument graphs: the propositions in a text, the links between them, and their JSON form.

Offsets count code points, so `text[start:end]` is the proposition. A graph need not be a tree:
a proposition may support several others or none, and links may form cycles.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from data.errors import InputError

FORMAT = "claimbert-arguments"
VERSION = 1
# Support is the one relation that carries along a chain. Corpora spell it in these ways.
SUPPORT_NAMES = ("support", "supports")
# A link as a file gives it: the names of its source and target, its type and its probability.
NamedLink = tuple[str, str, str, float | None]


@dataclass(frozen=True)
class Proposition:
    """A stretch of the text that makes one point. A model gives the probability of its type."""

    start: int
    end: int
    type: str
    probability: float | None = None


@dataclass(frozen=True)
class Link:
    """Proposition number `source` supports (or attacks, ...) proposition number `target`."""

    source: int
    target: int
    type: str = "support"
    probability: float | None = None

    @property
    def is_support(self) -> bool:
        return self.type.casefold() in SUPPORT_NAMES


@dataclass(frozen=True)
class ArgumentGraph:
    """One text, with its propositions in reading order (none overlap) and its links."""

    text: str
    propositions: Sequence[Proposition]
    links: Sequence[Link]
    id: str | None = None
    split: str | None = None
    where: str = field(default="", compare=False)  # the file it came from, for messages

    def __post_init__(self) -> None:
        object.__setattr__(self, "propositions", tuple(self.propositions))
        object.__setattr__(self, "links", tuple(self.links))
        for span in self.propositions:
            if not 0 <= span.start < span.end <= len(self.text):
                raise InputError(
                    f"the proposition at {span.start}-{span.end} is empty or lies outside the "
                    f"text, which has {len(self.text)} characters; correct its offsets"
                )
        for first, second in pairwise(self.propositions):
            if first.end > second.start:
                cause = f"{self._describe(first)} overlaps or follows {self._describe(second)}"
                raise InputError(f"the proposition {cause}; shorten or remove one of them")
        for link in self.links:
            if not all(0 <= end < len(self.propositions) for end in (link.source, link.target)):
                raise InputError(f"the link {link.source} to {link.target} names no proposition")
            if link.source == link.target:
                looped = self._describe(self.propositions[link.source])
                raise InputError(f"the proposition {looped} is linked to itself; remove that link")

    def text_of(self, proposition: Proposition) -> str:
        return self.text[proposition.start : proposition.end]

    def above(self, threshold: float) -> "ArgumentGraph":
        """This graph without the links whose probability is under `threshold`."""
        links = [k for k in self.links if k.probability is None or k.probability >= threshold]
        return replace(self, links=links)

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`.

        Each proposition's `id` is its position. Links are read back by id, so that a person can
        add or delete a proposition without renumbering the rest.
        """
        propositions = [
            {"id": number, "start": span.start, "end": span.end, "text": self.text_of(span)}
            | _judgement(span)
            for number, span in enumerate(self.propositions)
        ]
        links = [{"source": k.source, "target": k.target} | _judgement(k) for k in self.links]
        names = {"id": self.id, "split": self.split} if self.split else {"id": self.id}
        return names | {"text": self.text, "propositions": propositions, "links": links}

    def _describe(self, span: Proposition) -> str:
        return f"{excerpt(self.text_of(span))} ({span.start}-{span.end})"


def _judgement(item: Proposition | Link) -> dict[str, Any]:
    if item.probability is None:
        return {"type": item.type}
    return {"type": item.type, "probability": round(float(item.probability), 4)}


def excerpt(text: str) -> str:
    """`text` in quotes, short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def assemble(
    text: str, propositions: Mapping[str, Proposition], links: Iterable[NamedLink]
) -> ArgumentGraph:
    """Make a graph of propositions that have names and come in any order.

    White space is trimmed from each span, because a model's spans start and end on tokens.
    """
    names = sorted(propositions, key=lambda name: propositions[name].start)
    numbers = {name: number for number, name in enumerate(names)}
    numbered = {}
    for source, target, link_type, probability in links:
        for name in (source, target):
            if name not in numbers:
                cause = f"the link from {source} to {target} names {name}"
                remedy = "remove the link or add the proposition"
                raise InputError(f"{cause}, which is not a proposition; {remedy}")
        key = numbers[source], numbers[target], link_type  # a link given twice is one link
        numbered[key] = Link(*key, probability)
    spans = [_trimmed(text, propositions[name]) for name in names]
    return ArgumentGraph(text, spans, [numbered[key] for key in sorted(numbered)])


def _trimmed(text: str, span: Proposition) -> Proposition:
    if not 0 <= span.start < span.end <= len(text):
        return span  # the graph refuses it, under the offsets that the user wrote
    words = text[span.start : span.end]
    start = span.end - len(words.lstrip())
    return replace(span, start=start, end=start + len(words.strip()))


def transitive_closure(links: Iterable[Link]) -> list[Link]:
    """The links, and those they imply: if a supports b and b supports c, then a supports c.

    An attack implies nothing, and a pair that is already linked, in any way, stays as it is.
    """
    links = list(links)
    supported = _supported(links)
    linked = {(link.source, link.target) for link in links}
    spelling = {link.source: link.type for link in links if link.is_support}
    for source, name in spelling.items():
        targets = _reachable(source, supported) - {source}
        links += [Link(source, to, name) for to in targets if (source, to) not in linked]
    return sorted(links, key=lambda link: (link.source, link.target))


def without_implied(links: Iterable[Link]) -> list[Link]:
    """The links, less each support that the remaining ones imply.

    Links in a cycle can imply each other, so they go one at a time, the least probable first.
    """
    links = list(links)
    supported = _supported(links)
    for link in sorted(links, key=lambda k: 1 if k.probability is None else k.probability):
        if link.is_support:
            supported[link.source].discard(link.target)
            if link.target not in _reachable(link.source, supported):
                supported[link.source].add(link.target)
    return [k for k in links if not k.is_support or k.target in supported[k.source]]


def _supported(links: Iterable[Link]) -> dict[int, set[int]]:
    targets = defaultdict(set)
    for link in links:
        if link.is_support:
            targets[link.source].add(link.target)
    return targets


def _reachable(start: int, targets: dict[int, set[int]]) -> set[int]:
    seen, waiting = {start}, [start]
    while waiting:
        new = targets[waiting.pop()] - seen
        seen |= new
        waiting += new
    return seen
