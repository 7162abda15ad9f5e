"""When does pre-training help? COVID-19 tweets as the text, and 100, 400 or all labels.

    python -m benchmarks.adaptation --init tiny --seeds 5 --plot docs/images/pretraining.png
    python -m benchmarks.adaptation --init base --seeds 3 --only mlm --labels 100

Each kind of pre-training is run once, and each seed draws its own labels from CheckThat's train.
The epoch is picked on dev. Run again, the command resumes.
"""

import argparse
import contextlib
import random
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import claimbert
from benchmarks.common import corpus, gain, pretraining_texts, print_table, spread
from claimbert.commands.process import tune_for_torch
from claimbert.output.no_trace import leaving_no_trace
from claimbert.stages import run_stage
from claimbert.training.repeats import Repeats, repeat
from data import read_records
from data.options import as_paths

CELLS = {
    "none": "none",
    "mlm": "masked words",
    "nsp": "masked words, then the next sentence",
    "own": "masked words, with our own vocabulary",
}
OWN_PIECES = 8000  # the corpus has about half a million words
# At its default rate the tiny BERT underfits a few labels, which would flatter any head start.
FEW_LABELS_LR = 6e-4
Results = dict[tuple[str, str], dict[str, Any]]  # by cell and number of labels


def pretrain(cell: str, args: argparse.Namespace) -> str | Path:
    if cell == "none":
        return args.init
    texts = [{"text": text} for text in pretraining_texts("checkthat", "lesa")]
    given = {"init": args.init, "out": args.out / cell, "resume": True, "batch_size": 16}
    if cell == "nsp":
        given["init"] = pretrain("mlm", args)
        return claimbert.train("nsp", texts, max_steps=args.steps // 3, **given)
    if cell == "own":
        more = {"out": args.out / "vocab", "vocab_size": OWN_PIECES}
        given["vocab"] = claimbert.train("vocab", texts, **given | more)
    return claimbert.train("mlm", texts, max_steps=args.steps, **given)


def fine_tune(init: str | Path, labels: str, out: Path, args: argparse.Namespace) -> None:
    rows = [
        {"text": r.text, "label": r.label, "split": r.split}
        for r in read_records([corpus("checkthat")])
    ]
    train, val = ([row for row in rows if row["split"] == name] for name in ("train", "val"))

    def on_a_sample(given: Mapping[str, Any]) -> None:
        some = train if labels == "all" else random.Random(given["seed"]).sample(train, int(labels))
        run_stage({**given, "data": as_paths(some + val)})

    given = {"stage": "claim", "init": str(init), "out": str(out), "resume": True}
    if labels != "all" and args.init == "tiny":
        given["lr"] = FEW_LABELS_LR
    with leaving_no_trace():
        repeat(on_a_sample, given | {"data": as_paths(val)}, Repeats(args.seeds))


def plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="labelled tweets", ylabel="macro-F1 on CheckThat's dev_test")
    sizes = list(dict.fromkeys(labels for _, labels in results))
    for number, cell in enumerate(dict.fromkeys(cell for cell, _ in results)):
        places = [n + 0.06 * (number - 1.5) for n in range(len(sizes))]
        means = [results[cell, labels]["mean"]["macro_f1"] for labels in sizes]
        [line] = axes.plot(places, means, "o-", label=CELLS[cell])
        for place, labels in zip(places, sizes, strict=True):
            seeds = [run["macro_f1"] for run in results[cell, labels]["runs"]]
            axes.plot([place] * len(seeds), seeds, ".", color=line.get_color(), alpha=0.4)
    axes.set_xticks(range(len(sizes)), sizes)
    axes.legend(title="Pre-training (small dots are seeds)")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--init", default="tiny")
    parser.add_argument("--seeds", type=int, default=5, help="how many (default: 5)")
    parser.add_argument("--steps", type=int, default=10_000, help="of MLM; NSP gets a third")
    parser.add_argument("--only", nargs="+", choices=CELLS, default=CELLS, help="beside none")
    parser.add_argument("--labels", nargs="+", default=["100", "400", "all"])
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    parser.add_argument("--out", type=Path, default=Path("runs/adaptation"))
    args = parser.parse_args()
    args.out /= f"{Path(args.init).name}-{args.steps}"
    tune_for_torch("claim")

    results: Results = {}
    rows = []
    for cell in dict.fromkeys(["none", *args.only]):
        with contextlib.redirect_stdout(sys.stderr):
            init = pretrain(cell, args)
            for labels in args.labels:
                fine_tune(init, labels, folder := args.out / f"{cell}-{labels}", args)
                baseline = args.out / f"none-{labels}" if cell != "none" else None
                found = claimbert.evaluate(folder, corpus("checkthat"), baseline=baseline)
                dev = claimbert.evaluate(folder, corpus("checkthat"), split="dev")["mean"]
                results[cell, labels] = found
                scores = spread([run["macro_f1"] for run in found["runs"]])
                rows.append([CELLS[cell], labels, f"{dev['macro_f1']:.3f}", scores, gain(found)])
    print_table(["Pre-training", "Labels", "Macro-F1 on dev", "On dev_test", "Gain"], rows)
    if args.plot:
        plot(results, args.plot)


if __name__ == "__main__":
    main()
