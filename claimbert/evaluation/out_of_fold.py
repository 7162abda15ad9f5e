"""A folder of folds as one result: each row is predicted by the model that held it out.

Folds differ in size, and a small one may lack a class, so the mean of their scores can mislead.
*Pooled* scores are those of all the held-out predictions together.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from claimbert.evaluation import group_intervals, metrics
from claimbert.evaluation.runs import GROUP, Run
from claimbert.evaluation.scoring import Evaluation
from data import Record
from data.errors import InputError
from data.records import Row

Scores = dict[str, Any]


class HeldOut(NamedTuple):
    """A run, and how it did on the rows that it held out."""

    run: Run
    evaluation: Evaluation

    def lines(self) -> list[int]:
        """Where each scored row lies in the fold's file, from 0."""
        return [item.line - 1 for item in self.evaluation.items if isinstance(item, Record)]


def out_of_fold_scores(folds: Sequence[HeldOut]) -> Scores:
    """The key `pooled` and, if the folds hold out groups, `groups`. Only for classifiers."""
    labels = folds[0].evaluation.scores.get("labels")
    if not labels:
        return {}
    if any(fold.evaluation.scores["labels"] != labels for fold in folds):
        raise InputError("the folds have different classes; give a rare class more rows, or none")
    by_seed = defaultdict(list)
    for fold in folds:
        by_seed[fold.run.seed].append(fold)
    seeds = list(by_seed.values())
    outcomes = np.stack([np.concatenate([f.evaluation.outcomes for f in own]) for own in seeds])
    scores: Scores = {"pooled": _pooled_scores(joined(folds), outcomes, labels)}

    rows_of_group = defaultdict(list)
    names = [name for fold in seeds[0] for name in _group_names(fold)]
    for row, name in enumerate(names):
        rows_of_group[name].append(row)
    if None not in rows_of_group:
        samples = group_intervals.resampled(outcomes, names, len(labels))
        scores["pooled"] = group_intervals.widened(scores["pooled"], samples, len(rows_of_group))
        scores["groups"] = [
            {"group": name, **_group_scores(outcomes[:, rows], labels)}
            for name, rows in sorted(rows_of_group.items())
        ]
    return scores


def joined(folds: Sequence[HeldOut]) -> Evaluation:
    """All the runs' predictions as one evaluation. A row comes once for each seed."""
    evaluations = [fold.evaluation for fold in folds]
    return replace(
        evaluations[0],
        folder=folds[0].run.folder.parent,
        items=[item for each in evaluations for item in each.items],
        outcomes=np.concatenate([each.outcomes for each in evaluations]),
        probabilities=np.concatenate([np.asarray(each.probabilities) for each in evaluations]),
    )


def _group_names(fold: HeldOut) -> list[Any]:
    rows = fold.run.fold_rows()
    return [rows[line].get(GROUP) for line in fold.lines()]


def _pooled_scores(whole: Evaluation, outcomes: NDArray[Any], labels: list[str]) -> Scores:
    """`outcomes` is (seeds, rows, 2). More seeds are not more rows, so they narrow no interval."""
    seeds, rows, _ = outcomes.shape
    truth, predicted = whole.outcomes.T
    scores = metrics.summarise(truth, predicted, labels) | {"n": rows, "seeds": seeds}
    scores["calibration_error"] = metrics.calibration_error(np.asarray(whole.probabilities), truth)
    if seeds == 1:
        return scores
    random, samples = np.random.default_rng(0), []
    for _ in range(metrics.RESAMPLES):
        some_seeds, some_rows = (random.integers(count, size=count) for count in (seeds, rows))
        samples.append(metrics.mean_of_seeds(outcomes[some_seeds][:, some_rows], len(labels)))
    for name, value in metrics.mean_of_seeds(outcomes, len(labels)).items():
        scores[name] = value
        scores[f"{name}_interval"] = metrics.interval([sample[name] for sample in samples])
    return scores


def _group_scores(outcomes: NDArray[Any], labels: list[str]) -> Scores:
    truth = outcomes[0, :, 0]
    support = np.bincount(truth, minlength=len(labels)).tolist()
    return {
        "n": len(truth),
        "support": dict(zip(labels, support, strict=True)),
        **metrics.mean_of_seeds(outcomes, len(labels)),
    }


def predictions(fold: HeldOut) -> Iterator[Row]:
    """The columns that predictions.jsonl adds to each row that this run held out."""
    run, evaluation = fold
    labels, probabilities = evaluation.scores["labels"], np.asarray(evaluation.probabilities)
    for (truth, predicted), chances in zip(evaluation.outcomes, probabilities, strict=True):
        yield {
            "seed": run.seed,
            "fold": run.fold,
            "true_label": labels[truth],
            "prediction": labels[predicted],
            **{f"p_{label}": round(float(p), 6) for label, p in zip(labels, chances, strict=True)},
        }
