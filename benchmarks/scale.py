"""Time and peak memory as the input grows, for reading, cleaning, training and mining.

    python -m benchmarks.scale
    python -m benchmarks.scale --only mine

The posts are generated, all different and eight words long. `mine` gets one long comment, made of
the starter set's. The model is the tiny BERT, so that what grows with the data isn't hidden behind
the model's own size. `graph` needs the corpora, and trains bert-base.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import (
    Cost,
    corpus,
    print_machine,
    print_table,
    run_claimbert,
    run_python,
    write_jsonl,
)
from bert.hub import find_checkpoint
from data.graphs.reader import read_arguments
from data.starter import starter_file
from tokenizer import WordPieceTokenizer

_READ = "import sys, data; print(sum(1 for _ in data.read_records(sys.argv[1:])))"
_SIZES = {
    "read": (100_000, 1_000_000),
    "clean": (10_000, 100_000),
    "train": (2_000, 20_000),
}


def write_posts(path: Path, count: int) -> Path:
    pieces = WordPieceTokenizer.from_pretrained(find_checkpoint("tiny")).pieces
    words, generator = [piece for piece in pieces if piece.isalpha()], random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("id,text,label\n")
        for number in range(count):
            file.write(f"{number},{' '.join(generator.choices(words, k=8))},{number % 2}\n")
    return path


def on_rows(scratch: Path) -> Iterator[tuple[str, str, Cost]]:
    model, out = scratch / "model", scratch / "out.csv"
    for job, sizes in _SIZES.items():
        for size in sizes:
            data = write_posts(scratch / "posts.csv", size)
            commands: dict[str, list[object]] = {
                "clean": [data, "--split", "--out", out],
                "train": ["--stage", "claim", "--init", "tiny", "--data", data, "--epochs", 1],
            }
            commands["train"] += ["--out", model, "--overwrite"]
            is_read = job == "read"
            cost = run_python("-c", _READ, data) if is_read else run_claimbert(job, *commands[job])
            yield job, f"{size:,} rows", cost


def on_one_comment(scratch: Path) -> Iterator[tuple[str, str, Cost]]:
    model, path = scratch / "graph", scratch / "comment.txt"
    run_claimbert("train", "--stage", "graph", "--init", "tiny", "--out", model)
    text = " ".join(graph.text for graph in read_arguments([starter_file("graph")]))
    for size in (10_000, 100_000, 1_000_000):
        path.write_text((text * (size // len(text) + 1))[:size], encoding="utf-8")
        more = ["--whole-files", "--out", scratch / "graph.json"]
        yield "mine", f"{size:,} characters", run_claimbert("mine", "--model", model, path, *more)


def on_long_comments(scratch: Path) -> Iterator[tuple[str, str, Cost]]:
    """Memory peaks on the longest comments, so a short run on those stands for a whole one."""
    graphs = sorted(read_arguments([corpus("cdcp") / "train"]), key=lambda graph: -len(graph.text))
    data = write_jsonl(scratch / "long.jsonl", (graph.to_json() for graph in graphs[:12]))
    more = ["--data", data, "--epochs", 1, "--precision", "fp32", "--out", scratch / "base"]
    yield (
        "train a graph model, bert-base",
        "CDCP's 12 longest",
        run_claimbert("train", "--stage", "graph", *more),
    )


def main() -> None:
    parts = {"rows": on_rows, "mine": on_one_comment, "graph": on_long_comments}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            [job, size, f"{cost.seconds:.1f}", f"{cost.gigabytes * 1000:.0f}"]
            for name in ([only] if only else parts)
            for job, size, cost in parts[name](Path(scratch))
        ]
    print_table(["Job", "Input", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
