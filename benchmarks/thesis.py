"""Rebuild Table 6.1 of Baker (2022) under its recipe and ours, and find what hurt its TT.

    python -m benchmarks.thesis --init tiny --seeds 3
    python -m benchmarks.thesis --init base --seeds 1 --only '?T-default' '?T-paper'

A task's first letter says whether BERT is Untrained or Trained further, and its second whether
the data is UKP or Tweets. CheckThat stands in for Baker's private tweets, and is scored on
dev_test; UKP is scored on val, as in Baker 2022. Run again, the command resumes.
"""

import argparse
import contextlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import claimbert
from benchmarks.common import corpus, gain, pretraining_texts, print_table, spread, write_jsonl
from claimbert.commands.process import tune_for_torch
from claimbert.models.folder import read_json
from claimbert.models.new_vocabulary import rows_by_piece
from claimbert.output.no_trace import leaving_no_trace
from claimbert.stages import baker, mlm, run_stage
from claimbert.training.repeats import Repeats, repeat
from tokenizer import split_sentences


@dataclass(frozen=True)
class Cell:
    task: str
    recipe: str
    change: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # for every stage that it runs
    mlm: dict[str, Any] = field(default_factory=dict)  # names in `baker` to swap for that stage
    nsp: dict[str, Any] = field(default_factory=dict)
    long_documents: bool = False
    vocabulary: str = "new"  # of a TT: "new", "added" to Google's, or Google's "kept"

    @property
    def on_tweets(self) -> bool:
        return self.task in ("UT", "TT")

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.task, self.recipe, *self.change.split()]))


CELLS = [
    *(Cell(task, recipe) for recipe in ("paper", "default") for task in ("UU", "TU", "UT", "TT")),
    Cell("Ref", "paper", settings={"schedule": "linear"}),
    # Each of these changes Baker's TT in the way that one explanation calls for. First ours:
    Cell("TT", "paper", "vectors carried", mlm={"rows_by_position": rows_by_piece}),
    Cell("TT", "paper", "real MLM", mlm={"BagOfWords": mlm.MaskedLM}),
    Cell(
        "TT",
        "paper",
        "vectors and real MLM",
        mlm={"rows_by_position": rows_by_piece, "BagOfWords": mlm.MaskedLM},
    ),
    # And Baker's own:
    Cell(
        "TT",
        "paper",
        "no cuts at commas",
        mlm={"split_at_punctuation": None},
        nsp={"split_at_punctuation": split_sentences},
    ),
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


def prepare(args: argparse.Namespace) -> None:
    """The texts to pre-train on, and the vocabularies, which every cell and seed share."""
    for name, corpora in (("tweets", ("checkthat", "tweeteval", "lesa")), ("ukp", ("ukp",))):
        texts = pretraining_texts(*corpora)
        write_jsonl(args.out / f"{name}.jsonl", ({"text": text} for text in texts))
        long = (text for text in texts if len(split_sentences(text)) > 1)
        write_jsonl(args.out / f"{name}-long.jsonl", ({"text": text} for text in long))
    for name, settings in VOCABULARIES.items():
        given = {"init": args.init, "out": args.out / f"vocab-{name}", "overwrite": True}
        claimbert.train("vocab", args.out / "tweets.jsonl", **given, **settings)


def run_changed(cell: Cell, given: Mapping[str, Any]) -> None:
    """A stage, with whatever the cell changes in it."""
    swapped = {"mlm": cell.mlm, "nsp": cell.nsp}.get(given["stage"])
    with patch.multiple(baker, **swapped) if swapped else contextlib.nullcontext():
        run_stage(given)


def run_cell(cell: Cell, args: argparse.Namespace) -> dict[str, str]:
    """Train each stage with every seed, and return their validation figures."""
    start, figures = {"init": args.init}, {}

    def stage(name: str, data: Path, figure: str, **more: Any) -> None:
        out = args.out / cell.name / name
        given: dict[str, Any] = {
            "stage": name,
            "recipe": cell.recipe,
            "data": [str(data)],
            "out": str(out),
        }
        given |= {**start, **cell.settings, **more, "resume": True}
        with leaving_no_trace():
            repeat(partial(run_changed, cell), given, Repeats(args.seeds))
        start.clear()
        start["init"] = str(out)
        runs = read_json(out / "scores.json")["runs"]
        figures[name] = spread([run[f"validation_{figure}"] for run in runs])

    if cell.task in ("TU", "TT"):
        name = "tweets" if cell.on_tweets else "ukp"
        texts = args.out / f"{name}{'-long' * cell.long_documents}.jsonl"
        if cell.on_tweets and cell.vocabulary != "kept":
            start["vocab"] = str(args.out / f"vocab-{cell.recipe}-{cell.vocabulary}")
        stage("mlm", texts, "mlm_accuracy", max_steps=args.steps, batch_size=16)
        if cell.on_tweets or cell.recipe == "paper":  # UKP has pairs only when cut at commas
            stage("nsp", texts, "nsp_accuracy", max_steps=max(1, args.steps // 3), batch_size=16)
    data = corpus("checkthat" if cell.on_tweets else "ukp")
    stage("claim", data, "macro_f1", binary=not cell.on_tweets, max_steps=args.claim_steps)
    return figures


def row_of(cell: Cell, cells: list[Cell], figures: dict[str, str], out: Path) -> list[str]:
    """The cell's figures, with its gain over UU or UT: of the same recipe, if that was run."""
    untrained, names = "UT" if cell.on_tweets else "UU", [each.name for each in cells]
    bases = [f"{untrained}-{recipe}" for recipe in (cell.recipe, "default")]
    base = next((name for name in bases if name in names), cell.name)
    data, split = ("checkthat", "test") if cell.on_tweets else ("ukp", "val")
    baseline = out / base / "claim" if base != cell.name else None
    found = claimbert.evaluate(
        out / cell.name / "claim", corpus(data), split=split, baseline=baseline
    )
    return [
        *(cell.task, cell.recipe, cell.change),
        *(figures.get(stage, "") for stage in ("mlm", "nsp", "claim")),
        *(spread([run[name] for run in found["runs"]]) for name in ("accuracy", "macro_f1")),
        f"{gain(found)} over {base}" if baseline else "",
    ]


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
    parser.add_argument("--out", type=Path, default=Path("runs/thesis"))
    args = parser.parse_args()
    args.out /= "-".join(
        map(str, filter(None, [Path(args.init).name, args.steps, args.claim_steps]))
    )
    tune_for_torch("claim")
    cells = [c for c in CELLS if any(fnmatch(c.name, pattern) for pattern in args.only)]
    with contextlib.redirect_stdout(sys.stderr):  # so that the table is all that is printed
        if not (args.out / "ready").exists():
            prepare(args)
            (args.out / "ready").touch()
        figures = {cell.name: run_cell(cell, args) for cell in cells}
    header = ["Task", "Recipe", "Change", "MLM", "NSP", "Macro-F1 in validation"]
    rows = [row_of(cell, cells, figures[cell.name], args.out) for cell in cells]
    print_table([*header, "Accuracy", "Macro-F1", "Gain"], rows)


if __name__ == "__main__":
    main()
