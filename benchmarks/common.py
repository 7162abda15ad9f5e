"""What the benchmarks share: the corpora, measured runs of the command line, and tables."""

import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple


def corpus(name: str) -> Path:
    if not os.environ.get("CLAIMBERT_CORPORA"):
        sys.exit("set CLAIMBERT_CORPORA to the folder of public corpora (docs/corpora.md)")
    return Path(os.environ["CLAIMBERT_CORPORA"], name)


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


def print_machine() -> None:
    print(f"{time.strftime('%Y-%m-%d')}, {platform.platform()}, {os.cpu_count()} cores\n")
