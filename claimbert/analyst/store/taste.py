"""Move rumours up that are like those the user keeps, and down that are like those they dismiss."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from claimbert.analyst.digest.settings import Settings
from claimbert.analyst.store.database import Database
from claimbert.analyst.store.marks import decisions_in


def taste_factors(database: Database, rumours: Sequence[int]) -> list[float]:
    """What to multiply each one's score by.

    It is a ridge regression from a rumour's vector to 1 if it is kept or followed, and to -1 if it
    is dismissed. There are fewer marks than dimensions, so it is solved in its dual form.
    """
    marks = {number: each.mark for number, each in decisions_in(database).items() if each.mark}
    liked = {number: -1 if mark == "dismiss" else 1 for number, mark in marks.items()}
    latest = list(liked)[-Settings.marks_for_taste :]
    if not (latest and rumours):
        return [1.0] * len(rumours)
    listed, marked = _directions(database, rumours), _directions(database, latest)
    centre = listed.mean(0)
    listed, marked = listed - centre, marked - centre
    gram = marked @ marked.T + Settings.taste_ridge * np.eye(len(latest))
    weights = marked.T @ np.linalg.solve(gram, [liked[number] for number in latest])
    return np.exp(Settings.taste_weight * (listed @ weights)).tolist()


def _directions(database: Database, rumours: Sequence[int]) -> NDArray[np.float32]:
    query = "SELECT mean FROM summaries WHERE rumour = ?"
    means = np.array([np.frombuffer(database.cell(query, n), "<f2") for n in rumours], np.float32)
    return means / np.linalg.norm(means, axis=1, keepdims=True)
