"""A folder of several runs, as `--seeds` and `--folds` make: its list, and their mean scores."""

import json
import logging
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from claimbert.models.folder import RUNS, read_json
from data.errors import InputError

FORMAT_VERSION = 1
GROUP = "fold_group"  # in a fold's file, the column with the name from `--group-column`

log = logging.getLogger(__name__)


class Run(NamedTuple):
    folder: Path
    seed: int
    fold: int | None  # from 1

    @property
    def fold_file(self) -> Path:
        """The run's rows, with those that it holds out marked as the test split."""
        return self.folder.with_name(f"fold-{self.fold}.jsonl")

    def fold_rows(self) -> list[dict[str, Any]]:
        try:
            return [json.loads(line) for line in self.fold_file.read_bytes().splitlines()]
        except ValueError as error:
            raise InputError(f"{self.fold_file} is damaged ({error}); train again") from None


def plan_of(folder: str | Path) -> dict[str, Any] | None:
    """What runs.json holds: `seeds`, `folds`, and the settings that were `given`.

    Folds may also have a `group_column`, each one's `groups`, and any `leaks` that were found.
    """
    if not (path := Path(folder, RUNS)).is_file():
        return None
    plan, needed = read_json(path), {"seeds", "folds", "given"}
    if plan.get("format_version") != FORMAT_VERSION or not needed <= plan.keys():
        raise InputError(f"{path} is damaged or from a newer claimbert")
    return plan


def warn_of_leaks(plan: Mapping[str, Any]) -> None:
    for leak in plan.get("leaks", ()):
        log.warning("%s", leak)


def runs_in(folder: str | Path, plan: Mapping[str, Any]) -> list[Run]:
    first, folds = plan["given"].get("seed", 0), plan["folds"]
    return [
        Run(Path(folder, f"seed-{seed}-fold-{fold}" if fold else f"seed-{seed}"), seed, fold)
        for seed in range(first, first + plan["seeds"])
        for fold in (range(1, folds + 1) if folds else [None])
    ]


def summary(runs: Sequence[Run], scores: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Each run's scores, and the mean and the sample standard deviation of each figure."""
    names = [k for k in scores[0] if all(isinstance(each.get(k), float) for each in scores)]
    columns = {name: [each[name] for each in scores] for name in names}
    places = [{"run": run.folder.name, "seed": run.seed, "fold": run.fold} for run in runs]
    return {
        "runs": [{**place, **each} for place, each in zip(places, scores, strict=True)],
        "mean": {name: statistics.fmean(values) for name, values in columns.items()},
        "sd": {name: statistics.stdev(values) for name, values in columns.items() if runs[1:]},
    }
