"""Read marked-up arguments from files, folders and zips: CDCP, brat, and `mine`'s own JSON."""

import contextlib
import logging
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from data.errors import InputError
from data.formats.json_stream import file_values
from data.graphs import ArgumentGraph
from data.graphs.brat import parse_brat
from data.graphs.cdcp import parse_cdcp
from data.graphs.json_format import graph_entries, parse_graph
from data.names import split_named, split_of_path
from data.records import DEFAULTS, Columns
from data.sources import STANDARD_INPUT, Source, report_skipped, walk

log = logging.getLogger(__name__)

Graphs = list[ArgumentGraph]
_CDCP, _BRAT = ".ann.json", ".ann"
_FORMATS = "CDCP (.txt with .ann.json), brat (.txt with .ann), or the JSON that `mine` writes"


def read_arguments(paths: Iterable[str | Path], columns: Columns = DEFAULTS) -> Graphs:
    """Every graph in `paths`. One that names no split takes it from its file's or folder's name."""
    if refused := [flag for flag in columns.flags() if flag != "--encoding"]:
        raise InputError(f"marked-up arguments have no use for {', '.join(refused)}; leave it out")
    graphs: dict[tuple[str, int], ArgumentGraph] = {}
    notes: Counter[str] = Counter()
    for path in [paths] if isinstance(paths, str | Path) else paths:
        read = [(source.name, _read(source, columns.encoding, notes)) for source in walk(path)]
        # Keyed, because `folder/*` names each document twice: as text and as annotation.
        found = {(each.where, n): each for _, some in read for n, each in enumerate(some or [])}
        graphs |= found
        # A brat folder, named file by file, also holds settings and documents not yet begun.
        if not found and Path(path).suffix not in (".txt", _BRAT, ".conf"):
            raise InputError(f"{path} holds no marked-up arguments; give {_FORMATS}")
        report_skipped([name for name, some in read if some is None], "not marked-up arguments")
    for note, count in notes.items():
        log.warning("%s: %d", note, count)
    if not graphs:
        raise InputError(f"nothing is marked up in the given files; give {_FORMATS}")
    return list(_with_one_spelling(list(graphs.values())))


def _with_one_spelling(graphs: Graphs) -> Iterator[ArgumentGraph]:
    """Types come from the data, so without this a typed "Fact" would be a class beside "fact"."""
    of_spans = _usual_spellings("proposition", (p.type for g in graphs for p in g.propositions))
    of_links = _usual_spellings("link", (link.type for g in graphs for link in g.links))
    for graph in graphs:
        spans = [replace(span, type=of_spans[span.type]) for span in graph.propositions]
        links = [replace(link, type=of_links[link.type]) for link in graph.links]
        yield replace(graph, propositions=spans, links=links)


def _usual_spellings(kind: str, types: Iterable[str]) -> dict[str, str]:
    commonest: dict[str, str] = {}
    usual = {}
    totals: Counter[str] = Counter()
    for name, count in Counter(types).most_common():
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        usual[name] = commonest.setdefault(plain, name)
        totals[usual[name]] += count
        if usual[name] != name:
            log.warning("the %s type %r is read as %r", kind, name, usual[name])
    counts = ", ".join(f"{name} {count:,}" for name, count in totals.most_common())
    log.info("%s types: %s", kind, counts or "none")  # where a misspelt one shows up
    return usual


def _read(source: Source, encoding: str | None, notes: Counter[str]) -> Graphs | None:
    """The graphs that one file stands for, or None if it is not in a format that we know."""
    name = source.path.name
    for ending in (_CDCP, _BRAT):
        if name.endswith(ending):
            stem = name.removesuffix(ending)
            if (text := source.beside(f"{stem}.txt")) is None:
                raise InputError(f"{source.name} marks up {stem}.txt; put that file beside it")
            return _pair(text, source, encoding, notes)
    if name.endswith(".txt"):
        stem = name.removesuffix(".txt")
        if annotation := source.beside(stem + _CDCP) or source.beside(stem + _BRAT):
            return _pair(source, annotation, encoding, notes) if source.named else []
        if source.named:
            raise InputError(f"{source.name} has no {stem}.ann beside it; give {_FORMATS}")
        return None
    if source.path.stem.endswith(".txt"):  # CDCP comes with a parser's output, as in 1.txt.json
        return []
    is_json = source.path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return _read_json(source, encoding, notes) if is_json or source.name == STANDARD_INPUT else None


def _pair(text: Source, annotation: Source, encoding: str | None, notes: Counter[str]) -> Graphs:
    words = text.read_text(encoding)
    if annotation.path.name.endswith(_CDCP):
        values = [value for _, value in file_values(annotation, encoding)]
        with _blame(annotation.name):
            graph = parse_cdcp(words, values[0] if len(values) == 1 else None)
    else:
        marks = annotation.read_text(encoding)
        with _blame(annotation.name):
            graph = parse_brat(words, marks, notes)
        if not graph.propositions:  # brat makes an empty .ann for each text before work starts
            notes["brat documents with nothing marked were left out"] += 1
            return []
    # A document is named for its subject, so "drug-test" gives no split, though "test_07" does.
    names = [*reversed(text.path.parent.parts), text.path.stem.rstrip("0123456789-_ ")]
    split = next(filter(None, map(split_named, names)), None)
    return [replace(graph, id=text.path.stem, split=split, where=annotation.name)]


def _read_json(source: Source, encoding: str | None, notes: Counter[str]) -> Graphs | None:
    graphs: Graphs = []
    for line, value in file_values(source, encoding):
        ours = isinstance(value, dict) and value.keys() & {"graphs", "propositions"}
        if not (ours or graphs or source.named):
            return None
        with _blame(source.name):
            entries = graph_entries(value)
        for number, entry in enumerate(entries, start=1):
            place = f"line {line}" if entry is value else f"graph {number}"
            name = entry.get("id") if isinstance(entry, dict) else None
            where = f"{source.name}, {place}" + ("" if name is None else f" (id {name})")
            with _blame(where):
                graph = parse_graph(entry, notes)
                split = split_named(graph.split or "")
                if graph.split and not split:
                    raise InputError(f"the split {graph.split!r} has to be train, val or test")
            graphs.append(replace(graph, split=split or split_of_path(source.path), where=where))
    return graphs


@contextlib.contextmanager
def _blame(where: str) -> Iterator[None]:
    """Put the file's name before a parser's complaint, which may start with its line."""
    try:
        yield
    except ValueError as error:
        joint = "," if str(error).startswith("line ") else ":"
        raise InputError(f"{where}{joint} {error}") from None
