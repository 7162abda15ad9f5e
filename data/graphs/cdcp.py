"""Read one comment of the Cornell eRulemaking corpus (CDCP; Park and Cardie 2018).

Published scores follow the protocol of Niculae, Park and Cardie (2017), and so does this module:

1. Reasons and evidence are pooled as one kind of link, support.
2. Where a run of propositions gives support together, the run becomes one proposition. If that
   would swallow the start or the target of another link, the run's link is dropped instead.
3. The links are closed transitively.
"""

from dataclasses import replace
from typing import Any

from data.errors import InputError
from data.graphs import ArgumentGraph, Proposition, assemble, transitive_closure

# A merged run takes the first of these types that any of its members has.
_PRECEDENCE = ("policy", "value", "testimony", "reference", "fact")


def parse_cdcp(text: str, annotation: Any) -> ArgumentGraph:
    """The graph of `NNNNN.txt`, given the parsed content of its `NNNNN.ann.json`."""
    try:
        spans = zip(annotation["prop_offsets"], annotation["prop_labels"], strict=True)
        propositions = {
            number: Proposition(int(start), int(end), label.strip())
            for number, ((start, end), label) in enumerate(spans)
        }
        pooled = (annotation["reasons"] or []) + (annotation["evidences"] or [])
        runs = [(range(first, last + 1), int(target)) for (first, last), target in pooled]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            "not a CDCP annotation, which has as many prop_labels as prop_offsets, and reasons "
            "and evidences of the form [[first, last], target]"
        ) from None
    for run, target in runs:
        if not run or any(end not in propositions for end in (run[0], run[-1], target)):
            raise InputError(
                f"the link [[{run.start}, {run.stop - 1}], {target}] does not fit the "
                f"{len(propositions)} propositions, which are numbered from 0"
            )

    kept = [(run, target) for run, target in runs if _can_merge(run, runs)]
    for run in {run for run, _ in kept}:
        members = [propositions.pop(number) for number in run]
        types = [member.type for member in members]
        merged_type = next((name for name in _PRECEDENCE if name in types), types[0])
        propositions[run.start] = Proposition(members[0].start, members[-1].end, merged_type)
    named = {str(number): proposition for number, proposition in propositions.items()}
    links = [(str(run.start), str(target), "support", None) for run, target in kept]
    graph = assemble(text, named, links)
    return replace(graph, links=transitive_closure(graph.links))


def _can_merge(run: range, links: list[tuple[range, int]]) -> bool:
    swallows = (to in run or (other != run and other.start in run) for other, to in links)
    return len(run) == 1 or not any(swallows)
