"""Compare two models on the same rows, by the paired bootstrap.

Both are scored on each resample of the rows, so what makes a sample hard for both cancels out. The
interval of their difference is then far narrower than either model's own.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.arguments.scores import f1
from claimbert.evaluation import metrics
from claimbert.evaluation.scoring import Evaluation
from data.errors import InputError


def difference(model: Sequence[Evaluation], baseline: Sequence[Evaluation]) -> dict[str, Any]:
    """Each main figure of the model less the baseline's, with a 95% interval.

    A side may be several runs. A seed's folds then count as one, and seeds are resampled too.
    """
    (rows, these), (other_rows, those) = _by_seed(model), _by_seed(baseline)
    labels = model[0].scores.get("labels")  # a graph model has none
    if rows != other_rows or labels != baseline[0].scores.get("labels"):
        raise InputError(
            "the two models were not scored on the same rows and labels; give --data, and add "
            "--binary if their classes differ"
        )

    def figures(outcomes: NDArray[Any]) -> dict[str, Any]:
        """For (seeds, rows, ...) outcomes, each figure by seed."""
        if not labels:
            return {"link_f1": f1(outcomes)}
        confusions = np.stack(
            [metrics.confusion_matrix(o[:, 0], o[:, 1], len(labels)) for o in outcomes]
        )
        return {"macro_f1": metrics.macro_f1(confusions), "accuracy": metrics.accuracy(confusions)}

    def gains(first: NDArray[Any], second: NDArray[Any]) -> dict[str, float]:
        less = figures(second)
        return {k: float(np.mean(v) - np.mean(less[k])) for k, v in figures(first).items()}

    random, samples = np.random.default_rng(0), []
    for _ in range(metrics.RESAMPLES):
        some, seeds = (random.integers(n, size=n) for n in (len(rows), len(these)))
        others = seeds if len(those) == len(these) else random.integers(len(those), size=len(those))
        samples.append(gains(these[seeds][:, some], those[others][:, some]))
    found = gains(these, those)
    return found | {f"{k}_interval": metrics.interval([s[k] for s in samples]) for k in found}


def _by_seed(evaluations: Sequence[Evaluation]) -> tuple[list[str], NDArray[Any]]:
    """The texts that were scored, and each seed's outcomes on them."""
    seeds = defaultdict(list)
    for each in evaluations:
        seeds[each.info.training["settings"]["seed"]].append(each)
    texts = [item.text for each in next(iter(seeds.values())) for item in each.items]
    return texts, np.stack([np.concatenate([e.outcomes for e in own]) for own in seeds.values()])
