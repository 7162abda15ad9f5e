"""Read the JSON that `claimbert mine` writes, after a person may have corrected it."""

from collections import Counter
from dataclasses import replace
from typing import Any

from data.errors import InputError
from data.graphs import VERSION, ArgumentGraph, Proposition, assemble, excerpt
from data.platforms import as_object

_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    list: "a list in square brackets",
    str | int: "a whole number or text in quotes",
    int | float: "a number",
}


def graph_entries(value: Any) -> list[Any]:
    """The graphs in a value at the top of a file: a whole document's, or the one on a line."""
    if isinstance(value, dict) and "graphs" in value:
        _check_version(value)
        return _value(value, "graphs", list, "the file")
    return [value]


def parse_graph(entry: Any, notes: Counter[str]) -> ArgumentGraph:
    """The inverse of `ArgumentGraph.to_json`, allowing for the edits of a person."""
    _check_version(entry)
    text = _value(entry, "text", str, "the graph")
    propositions: dict[str, Proposition] = {}
    end = 0
    for position, item in enumerate(_value(entry, "propositions", list, "the graph")):
        name = _name(item, "id", f"proposition {position}", default=position)
        what = f"proposition {name}"
        if name in propositions:
            raise InputError(f"two propositions have the id {name}; give one of them another")
        start, end = _find_span(text, item, what, end, notes)
        propositions[name] = Proposition(start, end, _type(item, what), _probability(item, what))
    links = []
    for item in _value(entry, "links", list, "the graph"):
        source, target = (_name(item, key, "a link") for key in ("source", "target"))
        link_type = _type(item, "a link", default="support")
        links.append((source, target, link_type, _probability(item, "a link")))
    graph, own_id = assemble(text, propositions, links), _name(entry, "id", "the graph", default="")
    split = _value(entry, "split", str, "the graph", default="")
    return replace(graph, id=own_id or None, split=split or None)


def _find_span(text: str, item: Any, what: str, after: int, notes: Counter[str]) -> tuple[int, int]:
    """A proposition's offsets. Its words alone will do, since nobody should count characters."""
    words = _value(item, "text", str, what, default="")
    if not words or item.get("start") is not None or item.get("end") is not None:
        start, end = _value(item, "start", int, what), _value(item, "end", int, what)
        if not words or words.strip() == text[start:end].strip():
            return start, end
        # Mending a typo moves all that follows it. Any other mismatch could mean either side.
        if end - start != len(words) or text.count(words, after) != 1:
            raise InputError(
                f"{what} has the text {excerpt(words)}, but its offsets give "
                f'{excerpt(text[start:end])}; delete its "start" and "end" to go by its text'
            )
        notes["propositions found by their text, which has moved from their offsets"] += 1
    start = text.find(words, 0 if text.count(words) == 1 else after)
    if start < 0:
        cause = f"{what}, {excerpt(words)}, is not in the text after the proposition before it"
        raise InputError(f"{cause}; copy its words exactly, and list the propositions in order")
    return start, start + len(words)


def _check_version(document: Any) -> None:
    if (version := as_object(document).get("version", VERSION)) not in (VERSION, str(VERSION)):
        cause = f"it has format version {version}, and this claimbert reads version {VERSION}"
        raise InputError(f"{cause}; upgrade claimbert")


def _value(item: Any, key: str, kind: Any, what: str, default: Any = None) -> Any:
    if not isinstance(item, dict):
        raise InputError(f"{what} has to be an object in braces, not {excerpt(str(item))}")
    value = default if item.get(key) is None else item[key]
    if value is None:
        raise InputError(f'{what} has no "{key}"; write it as `claimbert mine` does')
    if isinstance(value, float) and value.is_integer():  # as a data frame writes 6
        value = int(value)
    if not isinstance(value, kind) or isinstance(value, bool):
        raise InputError(f'the "{key}" of {what} has to be {_KINDS[kind]}, not {value!r:.40}')
    return value


def _name(item: Any, key: str, what: str, default: Any = None) -> str:
    return str(_value(item, key, str | int, what, default))


def _type(item: Any, what: str, default: str | None = None) -> str:
    if not (name := _value(item, "type", str, what, default).strip()):
        raise InputError(f'{what} has a blank "type"; give it one')
    return name


def _probability(item: Any, what: str) -> float | None:
    if item.get("probability") is None:
        return None
    return _value(item, "probability", int | float, what)
