"""Write argument graphs as JSON, JSON Lines, Graphviz DOT or a self-contained page."""

import itertools
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from claimbert.analyst.pages.page import as_json, as_page, choose_format, write_output
from claimbert.output.terminal import printable
from data.graphs import FORMAT, SUPPORT_NAMES, VERSION, ArgumentGraph, without_implied

_FILLS = ("#d9e8ff", "#d3f0d9", "#ffdcd8", "#f3dcf7", "#fbe8bf", "#c8f0f2", "#e4edc4", "#e5e1ff")


def check_graph_format(path: Path | None) -> str:
    """Refuse, before any work is done, a name that picks no format. Returns the extension."""
    return choose_format(path, (".json", ".jsonl", ".dot", ".html"))


def write_graphs(graphs: Iterable[ArgumentGraph], path: Path | None, threshold: float) -> None:
    """Write `graphs` in the format that `path` names, or as JSON to standard output.

    Links less probable than `threshold` are left out, except from the page, whose slider starts
    at `threshold` and can bring them back.
    """
    extension = check_graph_format(path)
    threshold = float(threshold)
    if extension != ".html":
        graphs = (graph.above(threshold) for graph in graphs)
    if extension == ".dot":
        text = "\n".join(_dot_lines(list(graphs))) + "\n"
    elif extension == ".jsonl":
        text = "".join(as_json({"version": VERSION} | graph.to_json()) for graph in graphs)
    else:
        document = {
            "format": FORMAT,
            "version": VERSION,
            "threshold": round(threshold, 4),  # as the links' probabilities are
            "graphs": [graph.to_json() for graph in graphs],
        }
        if extension == ".html":
            text = as_page("arguments", document | {"support_names": SUPPORT_NAMES})
        else:
            text = as_json(document, indent=2)
    write_output(text, path)


def _dot_lines(graphs: list[ArgumentGraph]) -> Iterator[str]:
    """One drawing, with a frame around each comment and conclusions above their reasons."""
    types = sorted({span.type for graph in graphs for span in graph.propositions})
    fills = dict(zip(types, itertools.cycle(_FILLS), strict=False))
    yield "digraph arguments {"
    yield '  graph [rankdir=BT, labelloc=b, color=gray, fontname="Helvetica"];'
    yield '  node [shape=box, style="rounded,filled", fontname="Helvetica"];'
    yield '  edge [fontname="Helvetica", fontsize=11];'
    for number, graph in enumerate(graphs, start=1):
        yield f"  subgraph cluster_{number} {{"
        yield f"    label={_dot_label(graph.id or f'Comment {number}')};"
        for index, span in enumerate(graph.propositions):
            label = _dot_label(f"{index + 1} {span.type}", *textwrap.wrap(graph.text_of(span), 40))
            yield f'    p{number}_{index} [label={label}, fillcolor="{fills[span.type]}"];'
        for link in without_implied(graph.links):
            probability = "" if link.probability is None else f" {link.probability:.2f}"
            label = _dot_label(link.type + probability)
            style = "" if link.is_support else ", style=dashed, arrowhead=tee"
            yield f"    p{number}_{link.source} -> p{number}_{link.target} [label={label}{style}];"
        yield "  }"
    yield "}"


def _dot_label(*lines: str) -> str:
    """Quoted lines. Graphviz acts on backslashes and on HTML entities, so both are escaped."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
