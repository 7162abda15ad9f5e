"""Scores for classifiers. Nearly all are functions of the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from claimbert.models.classifier import softmax

RESAMPLES = 2000
Floats = NDArray[np.float64]


def confusion_matrix(gold: ArrayLike, predicted: ArrayLike, classes: int) -> NDArray[np.int64]:
    """Rows are the true classes, and columns the predicted ones."""
    cells = np.asarray(gold, dtype=np.int64) * classes + np.asarray(predicted, dtype=np.int64)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """A ratio of counts, in which 0 of 0 is 0."""
    return np.asarray(top) / np.maximum(bottom, 1)


def class_f1(confusion: NDArray[Any]) -> Floats:
    """Each class's F1, for one matrix or a stack of them."""
    return ratio(2 * confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-1) + confusion.sum(-2))


def macro_f1(confusion: NDArray[Any]) -> Floats:
    """The mean F1 of the classes that occur, as a true label or as a prediction."""
    occurs = (confusion.sum(-1) + confusion.sum(-2)) > 0
    return ratio(class_f1(confusion).sum(-1), occurs.sum(-1))


def accuracy(confusion: NDArray[Any]) -> Floats:
    return ratio(confusion.trace(axis1=-2, axis2=-1), confusion.sum((-2, -1)))


def mean_of_seeds(outcomes: NDArray[Any], classes: int) -> dict[str, float]:
    """The main figures, from each seed's true and predicted classes: (seeds, rows, 2)."""
    confusions = np.stack([confusion_matrix(run[:, 0], run[:, 1], classes) for run in outcomes])
    return {
        "macro_f1": float(macro_f1(confusions).mean()),
        "accuracy": float(accuracy(confusions).mean()),
    }


def interval(samples: ArrayLike) -> list[float]:
    """The range that holds the middle 95% of the samples."""
    return np.quantile(np.asarray(samples), [0.025, 0.975]).tolist()


def summarise(gold: ArrayLike, predicted: ArrayLike, labels: Sequence[str]) -> dict[str, Any]:
    confusion = confusion_matrix(gold, predicted, len(labels))
    total, support, right = confusion.sum(), confusion.sum(1), confusion.diagonal()
    # The bootstrap: drawing rows with replacement is a multinomial draw over the cells.
    draws = np.random.default_rng(0).multinomial(total, confusion.ravel() / total, RESAMPLES)
    samples = draws.reshape(RESAMPLES, *confusion.shape)
    always = np.zeros_like(confusion)
    always[:, support.argmax()] = support
    columns = {
        "precision": ratio(right, confusion.sum(0)),
        "recall": ratio(right, support),
        "f1": class_f1(confusion),
        "support": support,
    }
    return {
        "n": int(total),
        "accuracy": float(accuracy(confusion)),
        "macro_f1": float(macro_f1(confusion)),
        # Each mistake is one false positive and one false negative, so micro-F1 is accuracy.
        "micro_f1": float(accuracy(confusion)),
        "accuracy_interval": interval(accuracy(samples)),
        "macro_f1_interval": interval(macro_f1(samples)),
        "per_class": {
            label: {name: column[index].item() for name, column in columns.items()}
            for index, label in enumerate(labels)
        },
        "labels": list(labels),
        "confusion": confusion.tolist(),
        "majority_baseline": {
            "label": labels[support.argmax()],
            "accuracy": float(accuracy(always)),
            "macro_f1": float(macro_f1(always)),
        },
    }


def reliability(probabilities: Floats, gold: ArrayLike) -> tuple[Any, ...]:
    """For each tenth of confidence that has rows: their count, mean confidence and accuracy."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == gold
    band = np.minimum((confidence * 10).astype(int), 9)
    counts, sure, correct = (np.bincount(band, weights) for weights in (None, confidence, right))
    return tuple(v[counts > 0] for v in (counts, ratio(sure, counts), ratio(correct, counts)))


def calibration_error(probabilities: Floats, gold: ArrayLike) -> float:
    """Expected calibration error: how far confidence is from accuracy, on average."""
    counts, confidence, correct = reliability(probabilities, gold)
    return float(np.average(np.abs(confidence - correct), weights=counts))


def best_temperature(logits: NDArray[Any], gold: ArrayLike) -> float:
    """The divisor of the logits that makes the true labels most likely. It changes no decision.

    The range is bounded, because a few rows that are all right would call for endless confidence.
    """
    allowed = np.asarray(gold)  # each row's class, or a mask of the classes that its label allows
    allowed = allowed if allowed.ndim == 2 else np.eye(logits.shape[1])[allowed]
    candidates = np.geomspace(0.5, 8, 121)
    likelihoods = [np.log((softmax(logits / t) * allowed).sum(1) + 1e-12).sum() for t in candidates]
    return float(candidates[np.argmax(likelihoods)])
