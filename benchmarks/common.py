"""What the benchmarks share: the corpora, measured runs of the command line, and tables."""

import json
import os
import platform
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from data import Record, read_records
from data.duplicates import duplicate_key
from tokenizer import normalize_tweet

# The checkpoint that the multilingual ready models adapt.
MULTI = {
    "name": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "revision": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}


def corpus(name: str) -> Path:
    if not os.environ.get("CLAIMBERT_CORPORA"):
        sys.exit("set CLAIMBERT_CORPORA to the folder of public corpora (docs/corpora.md)")
    return Path(os.environ["CLAIMBERT_CORPORA"], name)


def key(record: Record) -> str:
    return duplicate_key(record.text, normalize_tweet)


def pretraining_texts(*corpora: str) -> list[str]:
    """The corpora's distinct texts, less any that is, or duplicates, a validation or test text."""
    records = list(read_records(map(corpus, corpora)))
    barred = {key(record) for record in records if record.split in ("val", "test")}
    return [r.text for text, r in {key(r): r for r in records}.items() if text not in barred]


def spliced(tweets: Sequence[str], count: int) -> Iterator[str]:
    """New tweets of real length, each the first half of one and the second half of another."""
    words, generator = [tweet.split(" ") for tweet in tweets], random.Random(0)
    for one, other in (generator.choices(words, k=2) for _ in range(count)):
        yield " ".join(one[: len(one) // 2] + other[len(other) // 2 :])


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # the process's peak resident memory
    output: str


# A child's peak memory starts from its parent's, so a small process stands between them.
_MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen([sys.executable, *sys.argv[1:]]).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss, end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run_python(*arguments: object) -> Cost:
    """Run Python with these arguments in a process of its own (on Linux or macOS)."""
    command = [sys.executable, "-c", _MEASURE, *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    output, _, last = result.stdout.rpartition("\n")
    seconds, peak = map(float, last.split())
    return Cost(seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024), output)


def run_claimbert(*arguments: object) -> Cost:
    return run_python("-m", "claimbert", *arguments)


def write_jsonl(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean and, if there are several values, their range."""
    mean, low, high = (f"{f(values):.{digits}f}" for f in (statistics.mean, min, max))
    return f"{mean} ({low} to {high})" if len(values) > 1 else mean


def gain(scores: dict[str, Any]) -> str:
    """The gain in macro-F1 over the baseline, if there was one, with its paired interval."""
    if not (found := scores.get("difference")):
        return ""
    return "{:+.3f} ({:+.3f} to {:+.3f})".format(found["macro_f1"], *found["macro_f1_interval"])


def print_machine() -> None:
    print(f"{time.strftime('%Y-%m-%d')}, {platform.platform()}, {os.cpu_count()} cores\n")
