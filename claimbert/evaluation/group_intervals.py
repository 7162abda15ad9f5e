"""Intervals for rows that come in groups, such as the posts about one event.

Rows of one group tend to be right or wrong together, so resampling rows would give too narrow an
interval. The cluster bootstrap resamples whole groups. With few groups, the spread that it finds is
itself unsure, and Student's t allows for that.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.evaluation import metrics
from claimbert.evaluation.metrics import Floats


def resampled(outcomes: NDArray[Any], groups: Sequence[str], classes: int) -> dict[str, Floats]:
    """Each main figure, on each resample of the groups and the seeds.

    `outcomes` is (seeds, rows, 2). Every call draws alike, so two models' samples are paired.
    """
    names, group_of_row = np.unique(groups, return_inverse=True)
    confusions = np.zeros((len(outcomes), len(names), classes, classes), np.int64)
    for seed, run in enumerate(outcomes):
        np.add.at(confusions[seed], (group_of_row, run[:, 0], run[:, 1]), 1)
    for_groups, for_seeds = np.random.default_rng(0).spawn(2)
    samples = []
    for _ in range(metrics.RESAMPLES):
        some_groups = for_groups.integers(len(names), size=len(names))
        some_seeds = for_seeds.integers(len(outcomes), size=len(outcomes))
        samples.append(confusions[:, some_groups].sum(1)[some_seeds])
    stacked = np.stack(samples)  # (resamples, seeds, classes, classes)
    return {
        "macro_f1": metrics.macro_f1(stacked).mean(1),
        "accuracy": metrics.accuracy(stacked).mean(1),
    }


def widened(
    scores: Mapping[str, Any], samples: Mapping[str, Floats], group_count: int, lowest: float = 0
) -> dict[str, Any]:
    """`scores`, with intervals that allow for other groups as well as for other rows."""
    found = {**scores, "groups_resampled": group_count}
    reach = t_quantile(group_count - 1) * np.sqrt(group_count / (group_count - 1))
    for name, values in samples.items():
        margin = float(reach * values.std())
        low, high = scores[f"{name}_interval"]  # of rows, in case the groups agree by chance
        low, high = min(low, scores[name] - margin), max(high, scores[name] + margin)
        found[f"{name}_interval"] = [max(low, lowest), min(high, 1.0)]
    return found


def t_quantile(degrees_of_freedom: int) -> float:
    """The value that 95% of Student's t lies within, by simulation."""
    draws = np.random.default_rng(0).standard_t(degrees_of_freedom, 1_000_000)
    return float(np.quantile(np.abs(draws), 0.95))
