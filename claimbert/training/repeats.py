"""`--seeds` and `--folds`: the same run several times, and one table of the scores.

OUT/runs.json          what was asked for
    fold-1.jsonl       the rows, with the first fold marked as the test split
    seed-0-fold-1/     an ordinary model folder
    scores.json        the table
"""

import json
import logging
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from claimbert.evaluation.report import print_tables
from claimbert.evaluation.runs import FORMAT_VERSION, Run, plan_of, runs_in, summary
from claimbert.evaluation.scoring import EvaluationSettings, evaluate
from claimbert.models.folder import INFO, RUNS, holds_model, read_json
from claimbert.output.files import locked, write_text
from claimbert.output.tables import json_line
from claimbert.training.launch import check_folder
from claimbert.training.next_command import suggestions
from claimbert.training.settings import Settings
from data import Columns, Record, read_records
from data.download import locate
from data.duplicates import duplicate_key
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.renaming import standard_row
from data.splits import assign_splits
from data.starter import starter_file
from tokenizer import normalize_tweet

Items = Sequence[Record | ArgumentGraph]
_LABELLED_STAGES = ("claim", "stance", "graph")

log = logging.getLogger(__name__)


def applies(given: Mapping[str, Any], seeds: int | None, folds: int | None) -> bool:
    if seeds is not None or folds is not None:
        return True
    if (exists := Path(given["out"], RUNS).exists()) and not given.get("resume"):
        raise InputError(f"{given['out']} holds several runs; choose another --out, or --resume")
    return exists


def repeat(
    run_stage: Callable[[Mapping[str, Any]], None],
    given: Mapping[str, Any],
    seeds: int | None,
    folds: int | None,
) -> None:
    folder = Path(given["out"])
    check_folder(folder, given)
    with locked(folder / ".lock", f"another run is using {folder}"), suggestions(False):
        plan = _settle(folder, given, seeds, folds)
        runs, given = runs_in(folder, plan), plan["given"]
        data, columns = given.get("data", []), Columns(**given.get("columns", {}))
        items = _read(given["stage"], data, columns)
        if plan["folds"]:
            _write_folds(items, runs[: plan["folds"]], given.get("seed", 0))
        write_text(folder / RUNS, json.dumps(plan, indent=2) + "\n")
        has_test = plan["folds"] or any(map(_is_labelled_test, items))

        scores = []
        for number, run in enumerate(runs, start=1):
            log.info("run %d of %d: %s", number, len(runs), run.folder)
            own = {**given, "seed": run.seed, "out": str(run.folder), "resume": True}
            if run.fold:
                data, columns = [str(run.fold_file)], Columns()
                own |= {"data": data, "columns": {}}
            if "init" in given and plan_of(given["init"]):  # each seed goes on from its own
                own["init"] = str(Path(given["init"], f"seed-{run.seed}"))
            run_stage(own)
            validation = read_json(run.folder / INFO)["training"]["validation"]
            scores.append({f"validation_{name}": value for name, value in validation.items()})
            if has_test:
                topic, device = given.get("hold_out_topic"), given.get("device", "auto")
                settings = EvaluationSettings(
                    str(run.folder), data, columns, "test", only_topic=topic, device=device
                )
                scores[-1] |= evaluate(settings).scores
        table = {"format_version": FORMAT_VERSION, **summary(runs, scores)}
        write_text(folder / "scores.json", json.dumps(table, indent=2) + "\n")
    print_tables(table)


def _settle(
    folder: Path, given: Mapping[str, Any], seeds: int | None, folds: int | None
) -> dict[str, Any]:
    """The plan: from a resumed one, and what is given now. `--overwrite` discards the old runs."""
    old = plan_of(folder)
    chosen = {name: given[name] for name in given.keys() - {"resume", "overwrite", "out"}}
    if resumed := given.get("resume") and old:
        if folds not in (None, old["folds"]):
            raise InputError(
                f"can't resume {folder}: --folds was {old['folds']} and is now {folds}"
            )
        chosen, folds = old["given"] | chosen, old["folds"]
        seeds = old["seeds"] if seeds is None else seeds
    for name, count, least in (("seeds", seeds, 1), ("folds", folds, 2)):
        if count is not None and not (isinstance(count, int) and count >= least):
            raise InputError(f"--{name} must be a whole number from {least} up, not {count!r}")
    Settings.from_flat({**chosen, "out": str(folder)})  # refuses a bad value
    if chosen["stage"] == "vocab":
        raise InputError("a vocabulary is the same for every seed; drop --seeds and --folds")
    if folds and (chosen["stage"] not in _LABELLED_STAGES or "val" in chosen):
        raise InputError("--folds is for --stage claim, stance or graph, without --val")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("--seeds and --folds use one process; start them without torchrun")
    if holds_model(folder) or (folder / "checkpoint").exists():
        raise InputError(f"{folder} holds a single run; choose another --out")
    plan = {"format_version": FORMAT_VERSION, "seeds": seeds or 1, "folds": folds, "given": chosen}
    if not old:
        ours = [path for run in runs_in(folder, plan) for path in (run.folder, run.fold_file)]
        if taken := [path for path in (folder / "scores.json", *ours) if path.exists()]:
            raise InputError(f"{folder} has a {taken[0].name} of its own; choose another --out")
    elif not resumed:
        if not given.get("overwrite"):
            raise InputError(f"{folder} already holds runs; --resume them, or --overwrite")
        for run in runs_in(folder, old):
            shutil.rmtree(run.folder, ignore_errors=True)
            run.fold_file.unlink(missing_ok=True)
        (folder / "scores.json").unlink(missing_ok=True)
    return plan


def _read(stage: str, data: list[str], columns: Columns) -> Items:
    if stage not in _LABELLED_STAGES:
        return []
    paths = locate(data) or [starter_file(stage)]
    return read_arguments(paths, columns) if stage == "graph" else [*read_records(paths, columns)]


def _is_labelled_test(item: Record | ArgumentGraph) -> bool:
    return item.split == "test" and bool(isinstance(item, ArgumentGraph) or item.label)


def _write_folds(items: Items, runs: Sequence[Run], seed: int) -> None:
    """Deal out all but the test split. Duplicates, and each conversation, share a fold."""
    items = [item for item in items if item.split != "test"]
    records = [item if isinstance(item, Record) else Record(item.text) for item in items]
    shares = {str(run.fold): 1.0 for run in runs}
    drawn = assign_splits(records, shares, seed, lambda r: duplicate_key(r.text, normalize_tweet))
    if len(set(drawn)) < len(runs):
        raise InputError(f"the data has too few different texts for {len(runs)} folds")
    rows = [standard_row(item) if isinstance(item, Record) else item.to_json() for item in items]
    for run in runs:
        text = "".join(
            json_line(row | {"split": "test" if fold == str(run.fold) else "train"}) + "\n"
            for row, fold in zip(rows, drawn, strict=True)
        )
        if not run.fold_file.exists():
            write_text(run.fold_file, text)
        elif run.fold_file.read_bytes() != text.encode():
            raise InputError(
                f"can't resume {run.folder.parent}: the data or the seed differs from what "
                f"{run.fold_file.name} was made with; restore it, or start again with --overwrite"
            )
