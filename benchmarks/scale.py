"""Time and peak memory as the input grows, for reading, training and predicting.

    python -m benchmarks.scale

The posts are generated, all different and eight words long. The model is the tiny BERT, so that
what grows with the data isn't hidden behind the model's own size.
"""

import random
import tempfile
from pathlib import Path

from benchmarks.common import print_machine, print_table, run_claimbert, run_python
from bert.hub import find_checkpoint
from tokenizer import WordPieceTokenizer

_READ = "import sys, data; print(sum(1 for _ in data.read_records(sys.argv[1:])))"
_SIZES = {
    "read": (100_000, 1_000_000),
    "clean": (10_000, 100_000),
    "train": (2_000, 20_000),
    "predict": (10_000, 100_000, 1_000_000),
}


def write_posts(path: Path, count: int) -> Path:
    pieces = WordPieceTokenizer.from_pretrained(find_checkpoint("tiny")).pieces
    words, generator = [piece for piece in pieces if piece.isalpha()], random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write("id,text,label\n")
        for number in range(count):
            file.write(f"{number},{' '.join(generator.choices(words, k=8))},{number % 2}\n")
    return path


def main() -> None:
    print_machine()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        model, out = Path(scratch, "model"), Path(scratch, "out.csv")
        for job, sizes in _SIZES.items():
            for size in sizes:
                data = write_posts(Path(scratch, "posts.csv"), size)
                commands: dict[str, list[object]] = {
                    "clean": [data, "--split", "--out", out],
                    "train": ["--stage", "claim", "--init", "tiny", "--data", data, "--epochs", 1],
                    "predict": ["--model", model, data, "--out", out],
                }
                commands["train"] += ["--out", model, "--overwrite"]
                is_read = job == "read"
                cost = (
                    run_python("-c", _READ, data) if is_read else run_claimbert(job, *commands[job])
                )
                rows.append(
                    [job, f"{size:,}", f"{cost.seconds:.1f}", f"{cost.gigabytes * 1000:.0f}"]
                )
    print_table(["Job", "Rows", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
