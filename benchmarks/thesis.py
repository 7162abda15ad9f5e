"""Rebuild Table 6.1 of Baker (2022) under its recipe and ours, and find what hurt its TT.

    python -m benchmarks.thesis --init tiny --seeds 3
    python -m benchmarks.thesis --init base --seeds 1 --only '?T-default' '?T-paper'

A task's first letter says whether BERT is Untrained or Trained further, and its second whether
the data is UKP or Tweets. CheckThat stands in for Baker's private tweets, and is scored on
dev_test; UKP is scored on val, as in Baker 2022. Run again, the command resumes.
"""

import argparse
import contextlib
import json
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import key
from benchmarks.common import corpus, print_table, spread, write_jsonl
from claimbert.commands.process import tune_for_torch
from claimbert.evaluation import metrics
from claimbert.evaluation.scoring import EvaluationSettings, evaluate
from claimbert.models.embeddings import rows_by_piece
from claimbert.models.folder import INFO, read_json
from claimbert.stages import baker, mlm, train
from claimbert.training.launch import launch
from data import read_records
from tokenizer import split_sentences


@dataclass(frozen=True)
class Cell:
    task: str
    recipe: str
    change: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # for every stage that it runs
    mlm: dict[str, Any] = field(default_factory=dict)  # what `baker.train_mlm` does otherwise
    nsp: dict[str, Any] = field(default_factory=dict)
    long_documents: bool = False
    vocabulary: str = "new"  # of a TT: "new", "added" to Google's, or Google's "kept"

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.task, self.recipe, *self.change.split()]))


CELLS = [
    *(Cell(task, recipe) for recipe in ("paper", "default") for task in ("UU", "TU", "UT", "TT")),
    Cell("Ref", "paper", settings={"schedule": "linear"}),
    # Each of these changes Baker's TT in the way that one explanation calls for. First ours:
    Cell("TT", "paper", "vectors carried", mlm={"resize": rows_by_piece}),
    Cell("TT", "paper", "real MLM", mlm={"objective": mlm.MaskedLM}),
    Cell(
        "TT",
        "paper",
        "vectors and real MLM",
        mlm={"resize": rows_by_piece, "objective": mlm.MaskedLM},
    ),
    # And Baker's own:
    Cell("TT", "paper", "no cuts at commas", mlm={"split": None}, nsp={"split": split_sentences}),
    Cell("TT", "paper", "long documents", long_documents=True),
    # Our TT with less of a change to the vocabulary:
    Cell("TT", "default", "pieces added", vocabulary="added"),
    Cell("TT", "default", "vocabulary kept", vocabulary="kept"),
]
VOCABULARIES: dict[str, dict[str, Any]] = {
    "paper-new": {"recipe": "paper"},
    "default-new": {},
    "default-added": {"add_pieces": 2000},
}
FIGURES = {
    "mlm_accuracy": "MLM",
    "nsp_accuracy": "NSP",
    "validation": "Macro-F1 in validation",
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
}


def write_corpora(out: Path) -> None:
    """The texts to pre-train on, less any that is, or duplicates, a validation or test text."""
    for name, task, others in (("tweets", "checkthat", ("tweeteval", "lesa")), ("ukp", "ukp", ())):
        records = list(read_records(map(corpus, (task, *others))))
        barred = {key(record) for record in records if record.split in ("val", "test")}
        texts = [r.text for text, r in {key(r): r for r in records}.items() if text not in barred]
        write_jsonl(out / f"{name}.jsonl", ({"text": text} for text in texts))
        long = (text for text in texts if len(split_sentences(text)) > 1)
        write_jsonl(out / f"{name}-long.jsonl", ({"text": text} for text in long))


def train_vocabularies(args: argparse.Namespace) -> None:
    """The trainer is deterministic, so every cell and seed can share these."""
    given = {"stage": "vocab", "init": args.init, "data": [str(args.out / "tweets.jsonl")]}
    for name, settings in VOCABULARIES.items():
        with contextlib.redirect_stdout(sys.stderr):
            train(given | settings | {"out": str(args.out / f"vocab-{name}"), "overwrite": True})


def run_cell(cell: Cell, seed: int, args: argparse.Namespace) -> dict[str, Any]:
    folder = args.out / f"{cell.name}-{seed}"
    if (folder / "result.json").exists():
        return read_json(folder / "result.json")
    tune_for_torch()
    sys.stdout = sys.stderr  # in this worker, so that the table is all that is printed
    on_tweets, result = cell.task in ("UT", "TT"), {}
    start: dict[str, Any] = {"init": args.init}

    def stage(name: str, data: Path, **more: Any) -> dict[str, Any]:
        given = {"stage": name, "recipe": cell.recipe, "seed": seed, "data": [str(data)]}
        given |= {**start, **cell.settings, **more, "out": str(folder / name), "resume": True}
        if name == "mlm" and cell.mlm:
            with launch(given) as run:
                baker.train_mlm(*run, **cell.mlm)
        elif name == "nsp" and cell.nsp:
            with launch(given) as run:
                baker.train_nsp(*run, **cell.nsp)
        else:
            train(given)
        start.clear()
        start["init"] = str(folder / name)
        return read_json(folder / name / INFO)["training"].get("validation", {})

    if cell.task in ("TU", "TT"):
        name = "tweets" if on_tweets else "ukp"
        texts = args.out / f"{name}{'-long' * cell.long_documents}.jsonl"
        if on_tweets and cell.vocabulary != "kept":
            start["vocab"] = str(args.out / f"vocab-{cell.recipe}-{cell.vocabulary}")
        budget = {"max_steps": args.steps, "batch_size": 16}  # the same for both recipes
        result["mlm_accuracy"] = stage("mlm", texts, **budget)["mlm_accuracy"]
        if on_tweets or cell.recipe == "paper":  # UKP has pairs only when it is cut at commas
            budget["max_steps"] = max(1, args.steps // 3)
            result["nsp_accuracy"] = stage("nsp", texts, **budget)["nsp_accuracy"]
    data = corpus("checkthat" if on_tweets else "ukp")
    cut_short = {"max_steps": args.claim_steps} if args.claim_steps else {}
    result["validation"] = stage("claim", data, binary=not on_tweets, **cut_short)["macro_f1"]
    found = evaluate(
        EvaluationSettings(start["init"], [str(data)], split="test" if on_tweets else "val")
    )
    assert found.probabilities is not None
    result |= {name: found.scores[name] for name in ("accuracy", "macro_f1")}
    result["gold"] = [record.label == "claim" for record in found.records]
    result["predicted"] = found.probabilities.argmax(1).tolist()
    (folder / "result.json").write_text(json.dumps(result))
    return result


def paired_difference(these: list[dict[str, Any]], those: list[dict[str, Any]]) -> str:
    """The gain in mean macro-F1, with a 95% interval from resampling the rows and the seeds."""
    gold, random = np.array(these[0]["gold"]), np.random.default_rng(0)
    predicted = np.array([[run["predicted"] for run in side] for side in (these, those)])

    def gain(rows: Any, seeds: Any) -> float:
        confusions = [
            [metrics.confusion_matrix(gold[rows], side[seed][rows], 2) for seed in seeds]
            for side in predicted
        ]
        first, second = metrics.macro_f1(np.array(confusions)).mean(1)
        return first - second

    sizes = (len(gold), len(these))
    draws = [gain(*(random.integers(n, size=n) for n in sizes)) for _ in range(metrics.RESAMPLES)]
    low, high = metrics.interval(draws)
    return f"{gain(*map(np.arange, sizes)):+.3f} ({low:+.3f} to {high:+.3f})"


def print_results(cells: list[Cell], results: dict[str, list[dict[str, Any]]]) -> None:
    """A row for each cell, with its gain over UU or UT: of the same recipe, if that was run."""
    rows = []
    for cell in cells:
        runs = results[cell.name]
        row = [spread([run[name] for run in runs]) if name in runs[0] else "" for name in FIGURES]
        untrained = "UT" if cell.task in ("UT", "TT") else "UU"
        bases = [f"{untrained}-{recipe}" for recipe in (cell.recipe, "default")]
        base = next((name for name in bases if name in results), cell.name)
        gain = f"{paired_difference(runs, results[base])} over {base}" if base != cell.name else ""
        rows.append([cell.task, cell.recipe, cell.change, *row, gain])
    print_table(["Task", "Recipe", "Change", *FIGURES.values(), "Gain"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--init", default="tiny")
    parser.add_argument("--seeds", type=int, default=3, help="how many (default: 3)")
    parser.add_argument("--steps", type=int, default=1000, help="of MLM; NSP gets a third as many")
    parser.add_argument("--claim-steps", type=int, help="cut fine-tuning short, for a trial run")
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="CELL", help="as in 'TT-paper*'"
    )
    parser.add_argument("--jobs", type=int, default=1, help="cells at once, for a large machine")
    parser.add_argument("--out", type=Path, default=Path("runs/thesis"))
    args = parser.parse_args()
    args.out /= "-".join(
        map(str, filter(None, [Path(args.init).name, args.steps, args.claim_steps]))
    )
    if not (args.out / "ready").exists():
        write_corpora(args.out)
        train_vocabularies(args)
        (args.out / "ready").touch()

    cells = [c for c in CELLS if any(fnmatch(c.name, pattern) for pattern in args.only)]
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        pending = {
            (c.name, s): pool.submit(run_cell, c, s, args) for s in range(args.seeds) for c in cells
        }
    results = {c.name: [pending[c.name, s].result() for s in range(args.seeds)] for c in cells}

    print_results(cells, results)


if __name__ == "__main__":
    main()
