"""Read a store as a digest. No model runs here, but for the user's taste, which is linear."""

import json
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal

import numpy as np

from claimbert.digest.building import FORMAT_VERSION
from claimbert.memory.linking import as_vectors
from claimbert.memory.store import SQL, Store
from claimbert.models.comparer import CONFLICT
from data.errors import InputError
from data.records import Row

TASTED = 400  # the best claims, among which taste may change the order
TASTE_WEIGHT, RIDGE = 4.0, 4.0  # chosen on the validation events of benchmarks/app.py


@dataclass(frozen=True)
class View:
    top: int = 20
    day: date | Literal["latest", "all"] = "latest"
    mark: Literal["open", "keep", "follow", "dismiss", "any"] = "open"
    q: str = ""
    taste: bool = True
    brief: bool = False  # only each claim's first posts and wordings
    key: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.top <= 10**7 or len(self.q) > 200:
            raise InputError("top is from 1 to 10,000,000, and a search has up to 200 characters")


def ranking(store: Store, view: View, most: int) -> list[Row]:
    """New and growing claims lead, except over all days."""
    end, (_, start, previous, *_) = "9", [row[0] for row in store.run("period_ends")] + [""] * 3
    if isinstance(view.day, date):
        end, start, previous = (f"{view.day - timedelta(days)} 24" for days in range(3))
    terms = {f"term{n}": term for n, term in enumerate(view.q.casefold().split())}
    words = " AND ".join(f"instr(words, :{name})" for name in terms) or "1"
    given = {"start": start, "previous": previous, "end": end, "most": most, "day": str(view.day)}
    rows = store.execute(SQL["ranking"].format(words=words), vars(view) | terms | given)
    return list(map(dict, rows))


def listing(store: Store, view: View) -> dict[str, Any]:
    """A claim that is listed under an entry gets none of its own, unless the user asks for it."""

    def entry(number: int) -> Row:
        return json.loads(store.one("entry", number, view.brief and not view.key))

    store.execute("BEGIN")  # so that an addition can't finish halfway through
    ranked = ranking(store, view, max(TASTED, view.top * 20))
    ranked[:TASTED] = _by_taste(store, ranked[:TASTED]) if view.taste else ranked[:TASTED]
    entries, listed = list[Row](), set[int]()
    for row in ranked:
        if len(entries) < view.top and (row["mark"] or row["number"] not in listed):
            near = store.run("related", row["number"], bool(view.key) or row["mark"] == "dismiss")
            near = [each for each in near if each[1] == CONFLICT or each[0] not in listed]
            if view.mark == "open" and not view.q:
                listed |= {row["number"], *(number for number, _ in near)}
            related = [entry(n) | {"relation": relation, "checked": None} for n, relation in near]
            own = {"status": row["status"], "moved": row.get("moved", 0), "related": related}
            entries.append(entry(row["number"]) | own)
    summary = json.loads(store.one("summary"))
    store.commit()
    return {"format_version": FORMAT_VERSION, **summary, "claims": entries}


def _by_taste(store: Store, ranked: list[Row]) -> list[Row]:
    """Ridge regression from a claim's vector to 1 if it is kept or followed, -1 if dismissed."""
    if not (marks := dict(map(tuple, store.run("marks")))) or not ranked:
        return ranked
    numbers = json.dumps([*marks, *(row["number"] for row in ranked)])
    vectors = as_vectors([vector for (vector,) in store.run("vectors", numbers)])
    marked, listed = np.split(vectors - vectors[len(marks) :].mean(0), [len(marks)])
    gram = marked @ marked.T + RIDGE * np.eye(len(marks))
    liking = listed @ (marked.T @ np.linalg.solve(gram, list(marks.values())))
    scores = [row["score"] for row in ranked] * np.exp(TASTE_WEIGHT * liking)
    order = np.lexsort([-scores, [not row["leads"] for row in ranked]]).tolist()
    return [ranked[old] | {"moved": old - new} for new, old in enumerate(order)]
