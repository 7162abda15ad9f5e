"""How far several people's labels agree, where each file holds one person's."""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import mean

MOST_PAIRS_SHOWN = 15

log = logging.getLogger(__name__)


def cohens_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Agreement beyond chance (Cohen 1960): 1 is perfect, and 0 no more than chance would give.

    It is undefined if both gave one and the same label throughout.
    """
    first, second = (Counter(labels) for labels in zip(*pairs, strict=True))
    observed = sum(one == other for one, other in pairs) / len(pairs)
    expected = sum(first[label] * second[label] for label in first) / len(pairs) ** 2
    return (observed - expected) / (1 - expected) if expected < 1 else None


def report(posts: Iterable[Mapping[str, str]]) -> None:
    """Say how each two files agree on the posts that both label. A post maps files to classes."""
    shared = defaultdict(list)
    for classes in posts:
        for one, other in itertools.combinations(sorted(classes), 2):
            shared[one, other].append((classes[one], classes[other]))
    kappas = {files: cohens_kappa(pairs) for files, pairs in shared.items()}
    for files, pairs in sorted(shared.items(), key=lambda item: -len(item[1]))[:MOST_PAIRS_SHOWN]:
        same, kappa = sum(one == other for one, other in pairs), kappas[files]
        shown = "is undefined, with one class" if kappa is None else f"{kappa:.3f}"
        message = "%s and %s agree on %s of the %s posts that both label: Cohen's kappa %s"
        log.info(message, *files, f"{same:,}", f"{len(pairs):,}", shown)
    if len(defined := [kappa for kappa in kappas.values() if kappa is not None]) > 1:
        log.info("mean kappa of %d pairs (Light 1971): %.3f", len(defined), mean(defined))
