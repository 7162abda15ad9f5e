"""`--seeds`, `--folds` and `--group-column`: the same run several times, and one table of scores.

OUT/runs.json          what was asked for
    fold-1.jsonl       the rows, with the first fold marked as the test split
    seed-0-fold-1/     an ordinary model folder
    scores.json        the table
    predictions.jsonl  each row, as predicted by the model that held it out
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
from typing import Any, NamedTuple

from claimbert.evaluation.out_of_fold import HeldOut, out_of_fold_scores, predictions
from claimbert.evaluation.report import print_tables
from claimbert.evaluation.runs import FORMAT_VERSION, Run, plan_of, runs_in, summary, warn_of_leaks
from claimbert.evaluation.scoring import Evaluation, EvaluationSettings, evaluate
from claimbert.models.folder import INFO, RUNS, holds_model, read_json
from claimbert.output.files import locked, write_text
from claimbert.output.tables import with_columns, write_rows
from claimbert.training import old_runs
from claimbert.training.folds import Folds, Item, deal, without_copies_of_tests
from claimbert.training.launch import Given, check_folder
from claimbert.training.leaks import find_leaks
from claimbert.training.next_command import suggestions
from claimbert.training.settings import COPIES_LEFT_OUT, VERSION, Count, Settings
from data import Columns, read_records
from data.download import locate
from data.errors import InputError
from data.graphs import ArgumentGraph
from data.graphs.reader import read_arguments
from data.starter import starter_file

Plan = dict[str, Any]  # what runs.json holds
SCORES, PREDICTIONS = "scores.json", "predictions.jsonl"
_LABELLED_STAGES = ("claim", "stance", "graph", "pair")

log = logging.getLogger(__name__)


class Repeats(NamedTuple):
    """The options that ask for more than one run."""

    seeds: Count = None
    folds: Count = None
    group_column: str | None = None


def applies(given: Given, asked: Repeats) -> bool:
    if asked != Repeats() or _folds_of_init(given):
        return True
    if (exists := Path(given["out"], RUNS).exists()) and not given.get("resume"):
        raise InputError(f"{given['out']} holds several runs; choose another --out, or --resume")
    return exists


def repeat(run_stage: Callable[[Given], None], given: Given, asked: Repeats) -> None:
    folder = Path(given["out"])
    check_folder(folder, given)
    with locked(folder / ".lock", f"another run is using {folder}"), suggestions(False):
        old, resumed = plan_of(folder), bool(given.get("resume"))
        plan = _settle(folder, old, given, asked)
        given, folds = plan["given"], None
        is_labelled = given["stage"] in _LABELLED_STAGES
        if plan["folds"] or plan["group_column"]:
            folds = _deal(plan, is_labelled)
            plan |= {"folds": len(folds.folds), "groups": [fold.groups for fold in folds.folds]}
        has_test = is_labelled and bool(folds or any(map(_is_for_testing, _read(given))))
        if taken := _results(folder, plan) - _results(folder, old):
            raise InputError(f"{folder} has a {min(taken).name} of its own; choose another --out")
        runs = runs_in(folder, plan)
        settings = [_settings_of(run, given, folds) for run in runs]
        if folds:
            plan["leaks"] = find_leaks(folds.records, folds.folds, settings, given.get("data", []))
        warn_of_leaks(plan)

        def train(number: int) -> Evaluation | None:
            log.info("run %d of %d: %s", number + 1, len(runs), runs[number].folder)
            run_stage(settings[number])
            return _test(settings[number]) if has_test else None

        with _changing_plan(folder, old, plan, keeps_runs=resumed and bool(old)):
            if folds:
                folds.write(runs)
            tests = [train(0)]
        tests += map(train, range(1, len(runs)))

        scores = list(map(_scores_of, runs, tests))
        table = {"format_version": FORMAT_VERSION, **summary(runs, scores)}
        if folds and has_test:
            held_out = [HeldOut(run, test) for run, test in zip(runs, tests, strict=True) if test]
            table |= out_of_fold_scores(held_out)
            if "pooled" in table:
                _write_predictions(folds, held_out, folder / PREDICTIONS)
        write_text(folder / SCORES, json.dumps(table, indent=2) + "\n")
    print_tables(table)
    warn_of_leaks(plan)  # again, as the first warning has long scrolled away


def _folds_of_init(given: Given) -> Plan | None:
    """The plan of `--init`, if that is a folder of folds."""
    plan = plan_of(given["init"]) if "init" in given else None
    return plan if plan and plan["folds"] else None


def _deal(plan: Plan, is_labelled: bool) -> Folds:
    """Folds of all the rows but the test split."""
    given, everything = plan["given"], _read(plan["given"])
    items = [item for item in everything if item.split != "test"]
    if tested := len(everything) - len(items):
        remedy = "--split-column none lets them in"
        log.info("%s rows of the test split are in no fold; %s", f"{tested:,}", remedy)
    if tested and given["version"] >= COPIES_LEFT_OUT:
        items = without_copies_of_tests(everything, given["stage"])
    if is_labelled and not any(map(_is_labelled, items)):
        raise InputError("each fold is scored by its labels, and no training row has one")
    init = given["init"] if _folds_of_init(given) else None
    folds = deal(items, plan["folds"], plan["group_column"], given.get("seed", 0), init)
    if is_labelled and plan["group_column"]:
        folds.check_labels(plan["group_column"], binary=bool(given.get("binary")))
        if folds.topic_names_the_group:
            log.info("the topic would give the group away, so the model does not read it")
    return folds


def _settings_of(run: Run, given: Given, folds: Folds | None) -> Given:
    own = {**given, "seed": run.seed, "out": str(run.folder), "resume": run.folder.exists()}
    if folds:
        columns = {"topic": "none"} if folds.topic_names_the_group else {}
        own |= {"data": [str(run.fold_file)], "columns": columns}
    if "init" in given and (before := plan_of(given["init"])):
        # Each fold goes on from its own model, and so does each seed, unless there was only one.
        seed = before["given"].get("seed", 0) if before["seeds"] == 1 else run.seed
        name = f"seed-{seed}-fold-{run.fold}" if before["folds"] else f"seed-{seed}"
        own["init"] = str(Path(given["init"], name))
    return own


def _scores_of(run: Run, test: Evaluation | None) -> dict[str, Any]:
    validation = read_json(run.folder / INFO)["training"]["validation"]
    scores = {f"validation_{name}": value for name, value in validation.items()}
    return scores | (test.scores if test else {})


def _write_predictions(folds: Folds, held_out: Sequence[HeldOut], path: Path) -> None:
    """Seed by seed, in the data's order, with the columns that the user gave."""
    found = {}
    for each in held_out:
        fold = folds.folds[(each.run.fold or 1) - 1]
        for line, added in zip(each.lines(), predictions(each), strict=True):
            found[each.run.seed, fold.rows[line]] = added
    renamed: set[str] = set()
    rows = (
        with_columns(folds.records[row].fields, found[seed, row], renamed)
        for seed, row in sorted(found)
    )
    write_rows(rows, path)


def _test(own: Given) -> Evaluation:
    columns, topic = Columns(**own.get("columns", {})), own.get("hold_out_topic")
    settings = EvaluationSettings(own["out"], own.get("data", []), columns, "test")
    return evaluate(replace(settings, only_topic=topic, device=own.get("device", "auto")))


def _settle(folder: Path, old: Plan | None, given: Given, asked: Repeats) -> Plan:
    """The plan: from a resumed one, and what is given now."""
    seeds, folds, column = asked
    if column is not None and not (isinstance(column, str) and column):
        raise InputError(f"--group-column must be a column's name, not {column!r}")
    for name, count, least in (("seeds", seeds, 1), ("folds", folds, 2)):
        is_count = isinstance(count, Integral) and count is not True and count >= least
        if count is not None and not is_count:
            raise InputError(f"--{name} must be a whole number from {least} up, not {count!r}")
    chosen = {name: given[name] for name in given.keys() - {"resume", "overwrite", "out"}}
    if old and given.get("resume"):
        chosen = old_runs.PLAN | old["given"] | chosen
        seeds, folds = seeds or old["seeds"], folds or old["folds"]
        column = column or old.get("group_column")
        for name, was, now in (
            ("folds", old["folds"], folds),
            ("group-column", old.get("group_column"), column),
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
    if before := _folds_of_init(chosen):
        theirs = before.get("group_column")
        if folds not in (None, before["folds"]) or (column and not theirs):
            kind = f"by {theirs!r}" if theirs else "at random"
            cause = f"{chosen['init']} has {before['folds']} folds, dealt {kind}"
            raise InputError(
                f"{cause}, and this stage follows them; drop --folds and --group-column"
            )
        folds, column = before["folds"], column or theirs
    if (folds or column) and "val" in chosen:
        raise InputError("each fold sets its own validation rows aside; drop --val")
    if column and (chosen["stage"] == "graph" or "hold_out_topic" in chosen):
        raise InputError("--group-column goes with neither --stage graph nor --hold-out-topic")
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("--seeds and --folds use one process; start them without torchrun")
    if holds_model(folder) or (folder / "checkpoint").exists():
        raise InputError(f"{folder} holds a single run; choose another --out")
    counts = {"seeds": int(seeds or 1), "folds": folds and int(folds), "group_column": column}
    return {"format_version": FORMAT_VERSION, **counts, "given": {"version": VERSION} | chosen}


def _results(folder: Path, plan: Plan | None) -> set[Path]:
    """Those of the plan's models, folds and scores that exist."""
    if not plan:
        return set()
    paths = [path for run in runs_in(folder, plan) for path in (run.folder, run.fold_file)]
    paths.append(folder / SCORES)
    if "groups" in plan:  # which folds have had for as long as they have had predictions
        paths.append(folder / PREDICTIONS)
    return {path for path in paths if path.exists()}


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


def _read(given: Given) -> Sequence[Item]:
    stage, columns = given["stage"], Columns(**given.get("columns", {}))
    paths = locate(given.get("data", [])) or [starter_file(stage)]
    return read_arguments(paths, columns) if stage == "graph" else [*read_records(paths, columns)]


def _is_labelled(item: Item) -> bool:
    return bool(isinstance(item, ArgumentGraph) or item.label)


def _is_for_testing(item: Item) -> bool:
    return item.split == "test" and _is_labelled(item)
