"""Fit the linear head by which a digest weighs a claim's vector, and write it into the package.

    python -m benchmarks.newsworthiness

It is a ridge regression on headlines that a model graded from 0 to 2 (docs/labels.md). The figure
is the number of good headlines among a collection's best 20, by a head that never saw its source.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import labelled
from benchmarks.common import print_table
from claimbert import ClaimDetector, Embedder
from claimbert.digest.finding import Sentence
from claimbert.digest.grouping import newsworthiness
from claimbert.models.comparer import HEAD
from claimbert.models.text import plain

RIDGE, TOP = 1.0, 20


def fit(vectors: NDArray[Any], grades: NDArray[Any]) -> NDArray[np.float32]:
    """The bias, and then the weights."""
    centred = vectors - vectors.mean(0)
    gram = centred.T @ centred + RIDGE * np.eye(vectors.shape[1])
    weights = np.linalg.solve(gram, centred.T @ grades)
    return np.array([grades.mean() - vectors.mean(0) @ weights, *weights], np.float32)


def scored(texts: list[str]) -> list[Sentence]:
    grades = ClaimDetector(ClaimDetector.load("ready")._classifier, each_grade=True)
    rows = grades.predict_rows(texts)
    return [Sentence("", [], row["p_check_worthy"], row["p_routine"]) for row in rows]


def main() -> None:
    rows = labelled.headlines()
    texts, grades = [row["text"] for row in rows], np.array([int(row["grade"]) for row in rows])
    sources, collections = (np.array([r[key] for r in rows]) for key in ("source", "collection"))
    vectors = Embedder.load(HEAD.parent.name).embed(map(plain, texts))
    np.save(HEAD, fit(vectors, grades))

    sentences = scored(texts)
    merit, weight = np.array([each.merit for each in sentences]), np.empty(len(rows))
    for held_out in (sources == source for source in set(sources)):
        head = fit(vectors[~held_out], grades[~held_out])
        weight[held_out] = newsworthiness(sentences, vectors, head)[held_out]

    def good(scores: NDArray[Any]) -> str:
        groups = (collections == each for each in set(collections))
        best = [grades[group][np.argsort(-scores[group])[:TOP]] for group in groups]
        return f"{np.mean([np.count_nonzero(each) for each in best]):.1f}"

    figures = [str(len(set(collections))), good(merit), good(merit * weight)]
    print_table(["Collections", "Good by merit", "Good with the head"], [figures])


if __name__ == "__main__":
    main()
