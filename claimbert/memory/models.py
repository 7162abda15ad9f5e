"""A store's models. Its scores and vectors mean nothing to others, so it keeps its first ones."""

import dataclasses
import functools
import json
from pathlib import Path

from claimbert import ready
from claimbert.memory.store import Store
from claimbert.models.comparer import ClaimComparer
from claimbert.models.languages import ENGLISH, MULTILINGUAL, choose_model, comparer_for, ready_for
from claimbert.models.loader import SavedModel
from claimbert.predicting.rows import Job, Scorer
from data.errors import InputError


@functools.lru_cache(1)
class Models:
    def __init__(self, record: str, job: Job) -> None:
        """The `record` is the JSON of their names and of their weights' checksums."""
        (claim, *others), _ = json.loads(record)
        self.record, self.scorer = record, Scorer(dataclasses.replace(job, model=claim), None)
        self.scorer.require_claims()
        self.language = MULTILINGUAL if others[0].startswith(MULTILINGUAL) else None
        self.comparer = ClaimComparer.load(*others, device=job.device, precision=job.precision)


def record_for(store: Store, job: Job, rescoring: bool = False, foreign: float = 0) -> str:
    """Of the models that the job names, else the store's own, else those for the new posts.

    `foreign` is the share of those posts that is not in English.
    """
    kept, kept_weights = json.loads(store.one("models") or "[[], []]")
    claim = choose_model(job.model or next(iter(kept), None), foreign) or ENGLISH
    is_kept = kept and (not job.model or claim not in ready.ALL)  # the comparer, that is
    names = (claim, *(kept[1:] if is_kept else comparer_for(ready_for(claim, foreign))))
    weights = [[each.checksums, each.info and each.info.base] for each in map(SavedModel, names)]
    if kept and kept_weights != weights and not rescoring:
        raise InputError(
            f"{store.path} was scored with other weights, which {', '.join(kept)} had at the time. "
            "To score it again, and keep its keys, marks and notes, run: "
            f"claimbert digest --db {store.path} --rescore --model {names[0]}"
        )
    return json.dumps([[str(Path(n).resolve()) if Path(n).is_dir() else n for n in names], weights])
