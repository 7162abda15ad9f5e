"""Run the examples in docs/scaling.md on local clusters of two workers, against one process.

    pip install "ray[data]" pyspark    # Spark also needs Java 17
    python -m benchmarks.cluster --rows 200000

The posts are spliced from real tweets. The single process, and each worker, has one thread. A time
includes loading the model, starting the Python workers, reading and writing. Starting the cluster
is timed apart. Both clusters listen on 127.0.0.1 only. Ray is started by the example's own text,
which keeps it from probing the clouds' metadata addresses.
"""

import argparse
import contextlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import corpus, print_machine, print_table, spliced
from data import read_records

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-5  # a batch's other texts change the order of a sum, and so its last digits
PARTS = 8
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": str(ROOT),
    "PYSPARK_PYTHON": sys.executable,
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "SPARK_SCALA_VERSION": "2.13",
}
ALONE = """
import claimbert, os, pyarrow as pa, pyarrow.parquet as pq

detector = claimbert.ClaimDetector.load("ready-tiny", precision="fp32")
os.mkdir("out")
for part in os.listdir("posts"):
    posts = pq.read_table(f"posts/{part}").to_pylist()
    found = detector.predict_rows(post["text"] for post in posts)
    pq.write_table(pa.Table.from_pylist([a | b for a, b in zip(posts, found)]), f"out/{part}")
"""


@contextlib.contextmanager
def ray_cluster(start: str) -> Iterator[dict[str, Any]]:
    """`start` is the part of the example that starts Ray."""
    names: dict[str, Any] = {}
    exec(start, names)
    try:
        yield names
    finally:
        names["ray"].shutdown()


@contextlib.contextmanager
def spark_cluster() -> Iterator[dict[str, Any]]:
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local-cluster[2,1,1024]")  # workers, cores, megabytes
    with builder.config("spark.ui.enabled", "false").getOrCreate() as spark:
        yield {"spark": spark}


def examples() -> tuple[str, str, str]:
    """The manual's code: Ray's, cut in two where the job begins, and Spark's."""
    manual = (ROOT / "docs/scaling.md").read_text(encoding="utf-8")
    with_ray, with_spark = re.findall(r"(?s)```python\n(.*?)```", manual)
    job_begins = with_ray.index("def predict")
    return with_ray[:job_begins], with_ray[job_begins:], with_spark


def write_posts(count: int) -> None:
    tweets = [record.text for record in read_records([corpus("checkthat")])]
    texts = [None, "", *spliced(tweets, count - 2)]
    ids = [*range(2**60, 2**60 + count - 1), None]  # pandas would round those beside the null
    table = pa.table({"id": ids, "text": texts})
    Path("posts").mkdir()
    size = -(-count // PARTS)
    for part in range(PARTS):
        pq.write_table(table.slice(part * size, size), f"posts/part-{part}.parquet")


def largest_difference(found: pa.Table, expected: pa.Table) -> float:
    """Between two probabilities of one row. Anything else must be equal."""
    exact = ["id", "text", "prediction"]
    if found.select(exact).to_pylist() != expected.select(exact).to_pylist():
        sys.exit("the ids, texts or predictions differ from one process's")
    pairs = zip(found["p_claim"].to_pylist(), expected["p_claim"].to_pylist(), strict=True)
    largest = max((abs(a - b) for a, b in pairs if a != b), default=0.0)
    if largest > TOLERANCE:
        sys.exit(f"a probability differs from one process's by {largest}")
    return largest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="ready-tiny", help="a ready name, or an absolute path")
    parser.add_argument("--rows", type=int, default=200_000)
    args = parser.parse_args()
    os.environ.update(ENVIRONMENT)
    import torch  # now, so that the first run isn't the only one to pay for it

    torch.set_num_threads(1)
    start_ray, with_ray, with_spark = examples()
    runs: dict[str, tuple[Any, str]] = {
        "one process": (contextlib.nullcontext({}), ALONE),
        "Ray Data": (ray_cluster(start_ray), with_ray),
        "Spark": (spark_cluster(), with_spark),
    }
    results = []
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_posts(args.rows)
        for name, (cluster, code) in runs.items():
            start = time.perf_counter()
            with cluster as names:
                ready = time.perf_counter()
                exec(code.replace('"ready-tiny"', repr(args.model)), names)
                seconds = time.perf_counter() - ready
            rows = pq.read_table(Path("out").rename(name)).sort_by("id")
            results.append((name, ready - start, seconds, rows))
    _, _, alone, expected = results[0]
    print_machine()
    print_table(
        [f"{args.rows:,} posts, {args.model}", "Start", "Job", "Speed-up", "Largest difference"],
        [
            [
                name,
                f"{start:.0f} s",
                f"{job:.0f} s",
                f"{alone / job:.2f}",
                f"{largest_difference(rows, expected):.6f}",
            ]
            for name, start, job, rows in results
        ],
    )


if __name__ == "__main__":
    main()
