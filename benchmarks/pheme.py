"""Is a tweet a rumour? PHEME, with each event held out in turn.

    python -m benchmarks.pheme

It sets TF-IDF beside the tiny BERT, as it comes and after mlm and nsp on each fold's own tweets.
Models stay in --out. Run again, it resumes, and trains nothing twice.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.common import corpus, gain, print_machine, print_table, run_claimbert, write_jsonl

Scores = dict[str, Any]
FP32 = ["--precision", "fp32"]


def write_tweets(path: Path) -> Path:
    """A tweet is a rumour if the journalists put it into a story."""
    rows = map(json.loads, corpus("stories/pheme.jsonl").read_bytes().splitlines())
    labelled = (
        {"text": row["text"], "event": row["event"], "label": "rumour" if row["story"] else "other"}
        for row in rows
    )
    return write_jsonl(path, labelled)


def with_interval(scores: Scores, name: str) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(scores[name], *scores[f"{name}_interval"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=3, help="of fine-tuning (default: 3)")
    parser.add_argument("--epochs", type=int, default=2, help="of fine-tuning (default: 2)")
    parser.add_argument("--mlm-steps", type=int, default=400)
    parser.add_argument("--nsp-steps", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path("runs/pheme"))
    args = parser.parse_args()
    tweets = write_tweets(args.out / "tweets.jsonl")

    def train(name: str, stage: str, init: object, *more: object) -> Path:
        folder = args.out / name
        common = ["--data", tweets, "--init", init, "--out", folder, "--resume"]
        run_claimbert("train", "--stage", stage, *common, *more, *FP32)
        return folder

    def compare(model: Path, baseline: object) -> Scores:
        command = ["evaluate", "--model", model, "--baseline", baseline, "--json", *FP32]
        return json.loads(run_claimbert(*command).output)

    by_event = ["--group-column", "event"]
    # The classes are weighted as the baseline's are.
    fine_tuning = ["--epochs", args.epochs, "--batch-size", 32, "--balance", "weights"]
    seeds = ["--seeds", args.seeds]
    plain = train("tiny", "claim", "tiny", *by_event, *fine_tuning, *seeds)
    mlm = train("mlm", "mlm", "tiny", *by_event, "--max-steps", args.mlm_steps)
    nsp = train("nsp", "nsp", mlm, "--max-steps", args.nsp_steps)
    adapted = train("adapted", "claim", nsp, *fine_tuning, *seeds)
    at_random = train("random", "claim", "tiny", "--folds", 5, *fine_tuning)

    tiny, after = compare(plain, "tfidf"), compare(adapted, "tfidf")
    columns = {"TF-IDF": tiny["baseline"], "tiny": tiny, "tiny after mlm and nsp": after}
    rows = []
    for groups in zip(*(scores["groups"] for scores in columns.values()), strict=True):
        name, size, rumours = groups[0]["group"], groups[0]["n"], groups[0]["support"]["rumour"]
        rows.append([name, size, rumours, *(f"{group['macro_f1']:.3f}" for group in groups)])
    pooled = [with_interval(scores["pooled"], "macro_f1") for scores in columns.values()]
    rows.append(["pooled", tiny["pooled"]["n"], "", *pooled])
    rows.append(["gain over TF-IDF", "", "", "", gain(tiny), gain(after)])
    rows.append(["gain over tiny", "", "", "", "", gain(compare(adapted, plain))])
    mixed = compare(at_random, "tfidf")
    pooled = [with_interval(scores["pooled"], "macro_f1") for scores in (mixed["baseline"], mixed)]
    rows.append(["five random folds, one seed", "", "", *pooled, ""])
    print_machine()
    print_table(["Macro-F1", "tweets", "rumours", *columns], rows)
    print(f"always the majority: {tiny['pooled']['majority_baseline']['macro_f1']:.3f}")


if __name__ == "__main__":
    main()
