"""Compare two models on the same rows, by the paired bootstrap.

Both are scored on each resample of the rows, so what makes a sample hard for both cancels out. The
interval of their difference is then far narrower than either model's own.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.evaluation import group_intervals, metrics
from claimbert.evaluation.graphs import f1
from claimbert.evaluation.runs import GROUP
from claimbert.evaluation.scoring import Evaluation
from data import Record
from data.errors import InputError


def difference(model: Sequence[Evaluation], baseline: Sequence[Evaluation]) -> dict[str, Any]:
    """Each main figure of the model less the baseline's, with a 95% interval.

    A side may be several runs, which are then resampled too. So are the groups that folds held out.
    """
    (rows, these), (other_rows, those) = _replicates(model), _replicates(baseline)
    labels = model[0].scores.get("labels")  # a graph model has none
    if labels != baseline[0].scores.get("labels"):
        raise InputError("the two models have different classes; for claim models, add --binary")
    if not (labels or all("link_f1" in side[0].scores for side in (model, baseline))):
        raise InputError("graph models are compared by their links, and there are none to score")
    if sorted(rows) != sorted(other_rows):
        cause = "the two models were not scored on the same rows and true labels"
        remedy = "give --data, and --label-column if they were trained on different columns"
        raise InputError(f"{cause}; {remedy}")
    mine, theirs = (sorted(range(len(rows)), key=each.__getitem__) for each in (rows, other_rows))
    those = those[:, np.array(theirs)[np.argsort(mine)]]  # in the model's order of rows

    def figures(outcomes: NDArray[Any]) -> dict[str, float]:
        """For (seeds, rows, ...) outcomes, each figure's mean over the seeds."""
        if not labels:
            return {"link_f1": float(np.mean(f1(outcomes)))}
        return metrics.mean_of_seeds(outcomes, len(labels))

    def gains(first: NDArray[Any], second: NDArray[Any]) -> dict[str, float]:
        less = figures(second)
        return {name: value - less[name] for name, value in figures(first).items()}

    random, samples = np.random.default_rng(0), []
    for _ in range(metrics.RESAMPLES):
        some, seeds = (random.integers(n, size=n) for n in (len(rows), len(these)))
        others = seeds if len(those) == len(these) else random.integers(len(those), size=len(those))
        samples.append(gains(these[seeds][:, some], those[others][:, some]))
    found = gains(these, those)
    scores = found | {f"{k}_interval": metrics.interval([s[k] for s in samples]) for k in found}

    items = [item for each in _by_seed(model)[0] for item in each.items]
    groups: list[Any] = [item.fields.get(GROUP) for item in items if isinstance(item, Record)]
    if not labels or not all(groups) or len(set(groups)) < 2:
        return scores
    own, other = (group_intervals.resampled(side, groups, len(labels)) for side in (these, those))
    by_group = {name: own[name] - other[name] for name in found}
    return group_intervals.widened(scores, by_group, len(set(groups)), lowest=-1)


def _replicates(evaluations: Sequence[Evaluation]) -> tuple[list[tuple[str, int]], NDArray[Any]]:
    """Each row's text and truth, and each seed's outcomes."""
    seeds = _by_seed(evaluations)
    texts = [item.text for each in seeds[0] for item in each.items]
    outcomes = np.stack([np.concatenate([each.outcomes for each in own]) for own in seeds])
    truth = outcomes[0, :, 1 if evaluations[0].info.stage == "graph" else 0]
    return list(zip(texts, truth.tolist(), strict=True)), outcomes


def _by_seed(evaluations: Sequence[Evaluation]) -> list[list[Evaluation]]:
    """Runs that were scored on their own folds pool by seed. Any other run stands alone."""
    on_own_folds = any(each.settings.data != evaluations[0].settings.data for each in evaluations)
    seeds = defaultdict(list)
    for number, each in enumerate(evaluations):
        seeds[each.info.training["settings"]["seed"] if on_own_folds else number].append(each)
    return list(seeds.values())
