"""From CSV to CSV, start-up included: the ready models against each other and ONNX Runtime.

    python -m benchmarks.files --rows 100000
    python -m benchmarks.files --rows 1000000 --rounds 1 --only ready-tiny

Each post is the first half of one of CheckThat's tweets and the second half of another, so the
posts are of real length and nearly all differ. `ready` is given a fiftieth as many.
"""

import argparse
import csv
import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks import onnx_peer
from benchmarks.common import (
    Cost,
    corpus,
    print_machine,
    print_table,
    run_claimbert,
    run_python,
    spliced,
    spread,
)
from bert import BertForSequenceClassification
from claimbert.models.loader import TrainedModel
from data import read_records

PEER_BATCH = 32


def write_tweets(path: Path, count: int) -> Path:
    tweets = spliced([record.text for record in read_records([corpus("checkthat")])], count)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(itertools.chain([("id", "text")], enumerate(tweets)))
    return path


def export_ready_tiny(folder: Path) -> None:
    saved = TrainedModel("ready-tiny", "claim")
    model = BertForSequenceClassification(saved.encoder(), len(saved.info.labels))
    saved.load_head(model.classifier, "classifier")
    model.save_pretrained(folder)
    saved.tokenizer.save_pretrained(folder)
    onnx_peer.export_tokenizer(folder)
    onnx_peer.export(folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="as the table names them")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        folder, out, few = Path(scratch), Path(scratch, "out.csv"), args.rows // 50
        posts = write_tweets(folder / "posts.csv", args.rows)
        ours = partial(run_claimbert, "predict", "--out", out, "--model")
        field: dict[str, tuple[int, Callable[[], Cost]]] = {
            "ready-tiny": (args.rows, partial(ours, "ready-tiny", posts)),
            "ready": (few, partial(ours, "ready", write_tweets(folder / "few.csv", few))),
        }
        for precision in ("fp32", "int8"):
            more = [folder / f"{precision}.onnx", posts, out, torch.get_num_threads(), PEER_BATCH]
            peer = partial(run_python, "-m", "benchmarks.onnx_peer", *more)
            field[f"onnx-{precision}"] = (args.rows, peer)
        field = {name: field[name] for name in args.only or field}
        if any(name.startswith("onnx") for name in field):
            export_ready_tiny(folder)
        turns = [{name: run() for name, (_, run) in field.items()} for _ in range(args.rounds)]
    rows = []
    for name, (count, _) in field.items():
        speeds = spread([count / turn[name].seconds for turn in turns], 0)
        rows.append(
            [name, f"{count:,}", speeds, f"{max(t[name].gigabytes for t in turns) * 1000:.0f}"]
        )
    print_table(["", "Posts", "Posts a second (range)", "Peak MB"], rows)


if __name__ == "__main__":
    main()
