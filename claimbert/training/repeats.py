"""`--seeds` and `--folds`: the same run several times, and one table of the scores.

OUT/runs.json          what was asked for
    fold-1.jsonl       the rows, with the first fold marked as the test split
    seed-0-fold-1/     an ordinary model folder
    scores.json        the table
"""

import contextlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

from claimbert.evaluation.report import print_tables
from claimbert.evaluation.runs import FORMAT_VERSION, Run, plan_of, runs_in, summary
from claimbert.evaluation.scoring import EvaluationSettings, evaluate
from claimbert.models.folder import INFO, RUNS, holds_model, read_json
from claimbert.output.files import locked, write_text
from claimbert.output.tables import json_line
from claimbert.training import old_runs
from claimbert.training.dataset import text_key
from claimbert.training.launch import Given, check_folder
from claimbert.training.next_command import suggestions
from claimbert.training.settings import VERSION, Count, Settings
from data import Columns, Record, read_records
from data.download import locate
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.names import standard_row
from data.splits import assign_splits
from data.starter import starter_file

Items = Sequence[Record | ArgumentGraph]
Plan = dict[str, Any]  # what runs.json holds
_LABELLED_STAGES = ("claim", "stance", "graph", "pair")

log = logging.getLogger(__name__)


def applies(given: Given, seeds: Count, folds: Count) -> bool:
    if seeds is not None or folds is not None:
        return True
    if (exists := Path(given["out"], RUNS).exists()) and not given.get("resume"):
        raise InputError(f"{given['out']} holds several runs; choose another --out, or --resume")
    return exists


def repeat(run_stage: Callable[[Given], None], given: Given, seeds: Count, folds: Count) -> None:
    folder = Path(given["out"])
    check_folder(folder, given)
    with locked(folder / ".lock", f"another run is using {folder}"), suggestions(False):
        old, resumed = plan_of(folder), bool(given.get("resume"))
        plan = _settle(folder, old, given, seeds, folds)
        runs, given = runs_in(folder, plan), plan["given"]
        items = _read(given) if given["stage"] in _LABELLED_STAGES else []
        has_test = plan["folds"] or any(i.split == "test" for i in filter(_is_labelled, items))

        def scores_of(run: Run) -> dict[str, Any]:
            log.info("run %d of %d: %s", runs.index(run) + 1, len(runs), run.folder)
            run_stage(own := _settings_of(run, given))
            validation = read_json(run.folder / INFO)["training"]["validation"]
            scores = {f"validation_{name}": value for name, value in validation.items()}
            return scores | (_test_scores(own) if has_test else {})

        with _changing_plan(folder, old, plan, keeps_runs=resumed and bool(old)):
            if plan["folds"]:
                _write_folds(items, runs[: plan["folds"]], given.get("seed", 0))
            scores = [scores_of(runs[0])]
        scores += map(scores_of, runs[1:])
        table = {"format_version": FORMAT_VERSION, **summary(runs, scores)}
        write_text(folder / "scores.json", json.dumps(table, indent=2) + "\n")
    print_tables(table)


def _settings_of(run: Run, given: Given) -> Given:
    own = {**given, "seed": run.seed, "out": str(run.folder), "resume": True}
    if run.fold:
        own |= {"data": [str(run.fold_file)], "columns": {}}
    if "init" in given and plan_of(given["init"]):  # each seed goes on from its own
        own["init"] = str(Path(given["init"], f"seed-{run.seed}"))
    return own


def _test_scores(own: Given) -> dict[str, Any]:
    columns, topic = Columns(**own.get("columns", {})), own.get("hold_out_topic")
    settings = EvaluationSettings(own["out"], own.get("data", []), columns, "test")
    return evaluate(replace(settings, only_topic=topic, device=own.get("device", "auto"))).scores


def _settle(folder: Path, old: Plan | None, given: Given, seeds: Count, folds: Count) -> Plan:
    """The plan: from a resumed one, and what is given now."""
    for name, count, least in (("seeds", seeds, 1), ("folds", folds, 2)):
        is_count = isinstance(count, Integral) and count is not True and count >= least
        if count is not None and not is_count:
            raise InputError(f"--{name} must be a whole number from {least} up, not {count!r}")
    chosen = {name: given[name] for name in given.keys() - {"resume", "overwrite", "out"}}
    if old and given.get("resume"):
        chosen = old_runs.PLAN | old["given"] | chosen
        seeds, folds = seeds or old["seeds"], folds or old["folds"]
        for name, was, now in (
            ("folds", old["folds"], folds),
            ("seed", old["given"].get("seed", 0), chosen.get("seed", 0)),
            ("seeds", max(old["seeds"], seeds), seeds),  # there may be more, but not fewer
        ):
            if was != now:
                raise InputError(f"can't resume {folder}: --{name} was {was} and is now {now}")
    elif old and not given.get("overwrite"):
        raise InputError(f"{folder} already holds runs; --resume them, or --overwrite")
    Settings.from_dict({**chosen, "out": str(folder)})  # refuses a bad value
    if chosen["stage"] == "vocab":
        raise InputError("a vocabulary is the same for every seed; drop --seeds and --folds")
    if folds and (chosen["stage"] not in _LABELLED_STAGES or "val" in chosen):
        raise InputError("--folds is for --stage claim, stance, graph or pair, without --val")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("--seeds and --folds use one process; start them without torchrun")
    if holds_model(folder) or (folder / "checkpoint").exists():
        raise InputError(f"{folder} holds a single run; choose another --out")
    counts = {"seeds": int(seeds or 1), "folds": folds and int(folds)}
    plan = {"format_version": FORMAT_VERSION, **counts, "given": {"version": VERSION} | chosen}
    if taken := _results(folder, plan) - _results(folder, old):
        raise InputError(f"{folder} has a {min(taken).name} of its own; choose another --out")
    return plan


def _results(folder: Path, plan: Plan | None) -> set[Path]:
    """Those of the plan's models, folds and scores that exist."""
    if not plan:
        return set()
    paths = [path for run in runs_in(folder, plan) for path in (run.folder, run.fold_file)]
    return {path for path in (*paths, folder / "scores.json") if path.exists()}


@contextlib.contextmanager
def _changing_plan(folder: Path, old: Plan | None, plan: Plan, keeps_runs: bool) -> Iterator[None]:
    """Some bad input shows only as the first run starts, and then the folder is put back."""
    aside, first = folder / ".replaced", runs_in(folder, plan)[0].folder
    shutil.rmtree(aside, ignore_errors=True)
    aside.mkdir()
    replaced = set() if keeps_runs else _results(folder, old)
    for path in replaced:
        path.rename(aside / path.name)
    write_text(folder / RUNS, json.dumps(plan, indent=2) + "\n")
    before = _results(folder, plan)
    try:
        yield
    except Exception:
        has_learnt = holds_model(first) or any(first.glob("checkpoint/*.pt"))
        if first in before or not has_learnt:
            for path in _results(folder, plan) - before:
                path.rename(aside / f"refused-{path.name}")
            for path in replaced:
                (aside / path.name).rename(path)
            if old:
                write_text(folder / RUNS, json.dumps(old, indent=2) + "\n")
            else:
                (folder / RUNS).unlink()
        raise
    finally:
        shutil.rmtree(aside)


def _read(given: Given) -> Items:
    stage, columns = given["stage"], Columns(**given.get("columns", {}))
    paths = locate(given.get("data", [])) or [starter_file(stage)]
    return read_arguments(paths, columns) if stage == "graph" else [*read_records(paths, columns)]


def _is_labelled(item: Record | ArgumentGraph) -> bool:
    return bool(isinstance(item, ArgumentGraph) or item.label)


def _write_folds(items: Items, runs: Sequence[Run], seed: int) -> None:
    """Deal out all but the test split. Duplicates, and each conversation, share a fold."""
    items = [item for item in items if item.split != "test"]
    if not any(map(_is_labelled, items)):
        raise InputError("--folds scores each fold by its labels, and no training row has one")
    records = [item if isinstance(item, Record) else Record(item.text) for item in items]
    shares = {str(run.fold): 1.0 for run in runs}
    drawn = assign_splits(records, shares, seed, text_key)
    if len(set(drawn)) < len(runs):
        raise InputError(f"the data has too few different texts for {len(runs)} folds")
    rows = [standard_row(item) if isinstance(item, Record) else item.to_json() for item in items]
    for run in runs:
        splits = ({"split": "test" if fold == str(run.fold) else "train"} for fold in drawn)
        text = "".join(json_line(row | to) + "\n" for row, to in zip(rows, splits, strict=True))
        if not run.fold_file.exists():
            write_text(run.fold_file, text)
        elif run.fold_file.read_bytes() != text.encode():
            cause = f"the data or the seed differs from what {run.fold_file.name} was made with"
            remedy = "restore it, or start again with --overwrite"
            raise InputError(f"can't resume {run.folder.parent}: {cause}; {remedy}")
