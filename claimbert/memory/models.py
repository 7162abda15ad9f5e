"""A store's models. Its scores and vectors mean nothing to others, so it keeps its first ones."""

import dataclasses
import functools
import json
from pathlib import Path

from claimbert.memory.store import Store
from claimbert.models.comparer import ClaimComparer
from claimbert.models.loader import SavedModel
from claimbert.predicting.rows import Job, Scorer
from data.errors import InputError

READY = ("ready", "ready-pair", "ready-vectors")  # a claim model, and the comparer's two


@functools.lru_cache(1)
class Models:
    def __init__(self, record: str, job: Job) -> None:
        """The `record` is the JSON of their names and of their weights' checksums."""
        (claim, *others), _ = json.loads(record)
        self.record, self.scorer = record, Scorer(dataclasses.replace(job, model=claim), None)
        self.scorer.require_claims()
        self.comparer = ClaimComparer.load(*others, device=job.device, precision=job.precision)


def record_for(store: Store, job: Job, rescoring: bool = False) -> str:
    """Of the models that the job names, or else of the store's own."""
    kept, kept_weights = json.loads(store.one("models") or "[[], []]")
    names = (job.model, *READY[1:]) if job.model else kept or READY
    weights = [[each.checksums, each.info and each.info.base] for each in map(SavedModel, names)]
    if kept and kept_weights != weights and not rescoring:
        raise InputError(
            f"{store.path} was scored with other weights, which {', '.join(kept)} had at the time. "
            "To score it again, and keep its keys, marks and notes, run: "
            f"claimbert digest --db {store.path} --rescore --model {names[0]}"
        )
    return json.dumps([[str(Path(n).resolve()) if Path(n).is_dir() else n for n in names], weights])
