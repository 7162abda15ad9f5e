"""What the app's database costs as it grows, and what marks teach it.

    python -m benchmarks.app scale
    python -m benchmarks.app taste --split val

`scale` adds 10,006 tweets to an empty database. It then stands in for 30 days of them by 30 copies
of its rows, each with other keys, dates and texts, and with noise in its vectors. Then it adds the
tweets once more, while a client lists, searches and marks.
`taste` mixes four events, marks 30 claims of a first day, and looks at the next day's top 20.
"""

import argparse
import csv
import json
import os
import random
import socket
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import requests
import torch
import uvicorn

from benchmarks.common import corpus, print_machine, print_table
from claimbert.app.routes import make_app
from claimbert.digest.posts import distinct_rows
from claimbert.memory.adding import adding
from claimbert.memory.copies import read_files
from claimbert.memory.linking import as_vectors
from claimbert.memory.listing import View, listing
from claimbert.memory.store import Store, opened
from claimbert.predicting.rows import Job
from data import Columns, read_records
from data.records import Row

EVENTS = {
    "val": ("colorado_floods", "glasgow_helicopter_crash", "bohol_earthquake", "singapore_haze"),
    "test": ("australia_bushfire", "la_airport_shootings", "ny_train_crash", "typhoon_yolanda"),
}
DAYS, POSTS_A_DAY = 30, 300  # of `scale`; of each event in `taste`
# How each column of a copy differs from the original's. A column that is not here stays as it is.
_MOVED = "datetime({0}, -:copy || ' days')"
_COPIED = {
    "addition": ":copy",
    "claim": "claim + :claims",
    "other": "other + :claims",
    "number": "number + :posts",
    "key": "key + :copy",
    "sentence": "sentence + :copy",
    "plain": "json_quote(json_extract(plain, '$') || ' (' || :copy || ')')",
    "post": "iif(typeof(post) = 'integer', post + :posts, post)",
    "moment": _MOVED.format("moment"),
    "first": _MOVED.format("first"),
}
_TABLES = ("posts", "post_keys", "sentences", "words", "places", "entries", "relations")


def add(db: Path, job: Job, path: Path) -> float:
    """The CPU seconds of this thread for reading and adding a file, with the models loaded."""
    with opened(db) as store, adding(store, job) as addition:
        start = time.thread_time()
        addition.posts(read_files([str(path)], Columns(), None))
    return time.thread_time() - start


def multiply(store: Store, first: Path) -> None:
    store.execute("ATTACH ? AS one", [str(first)])
    [(claims, posts)] = store.execute(
        "SELECT (SELECT count(*) FROM one.claims), count(*) FROM one.posts"
    )
    vectors = as_vectors([row[0] for row in store.execute("SELECT vector FROM one.vectors")])
    generator = np.random.default_rng(0)
    for copy in range(1, DAYS + 1):
        sizes = {"copy": copy, "claims": (copy - 1) * claims, "posts": (copy - 1) * posts}
        store.execute("BEGIN")
        store.run("begin_addition", copy)
        for table in _TABLES:
            names = [row["name"] for row in store.execute(f"PRAGMA table_info({table})")]
            rows = ", ".join(_COPIED.get(name, name) for name in names)
            store.execute(f"INSERT INTO {table} SELECT {rows} FROM one.{table}", sizes)
        noise = generator.normal(size=vectors.shape) / np.sqrt(vectors.shape[1])
        moved = vectors + noise * generator.uniform(0.5, 1.5, (len(vectors), 1))
        moved = (moved / np.linalg.norm(moved, axis=1, keepdims=True)).astype("<f2")
        store.write("add_vectors", enumerate(moved, sizes["claims"] + 1), copy)
        [(models, ended)] = store.execute(
            f"SELECT models, {_MOVED.format('ended')} FROM one.additions", sizes
        )
        store.run("finish_addition", models, "[]", json.dumps({ended[:10]: posts}), ended, True)
        store.commit()


def ask(root: str, generator: random.Random, times: dict[str, list[float]]) -> None:
    """The requests that the page makes."""
    word = generator.choice(["explosion", "dead texas", "nursing home", "ammonia"])
    mark = {"mark": generator.choice(["keep", "dismiss"])}
    for name, method, path, body in [
        ("list", "GET", "claims?brief=true", None),
        ("list all days", "GET", "claims?brief=true&day=all", None),
        ("search", "GET", f"claims?brief=true&mark=any&q={word}", None),
        ("mark", "PUT", f"claims/c{generator.randint(1, 20_000)}/mark", mark),
    ]:
        start = time.perf_counter()
        answer = requests.request(method, root + path, json=body, params={"token": "t"}, timeout=60)
        answer.raise_for_status()
        times[name].append(1000 * (time.perf_counter() - start))


def scale(scratch: Path, job: Job) -> None:
    tweets = corpus("events") / "2013_west_texas_explosion.csv"
    first, full = scratch / "first.db", scratch / "full.db"
    if not first.exists():
        print(f"the first addition: {add(first, job, tweets):.0f} CPU seconds", flush=True)
    with opened(full) as store:
        if not store.one("last_post"):
            multiply(store, first)
        held = json.loads(store.one("summary"))
    print(f"{held['posts']:,} posts, {held['found']:,} claims, {full.stat().st_size / 1e6:.0f} MB")

    sys.setswitchinterval(0.0005)  # as `claimbert serve` does
    server = uvicorn.Server(uvicorn.Config(make_app(full, job, "t", "127.0.0.1"), log_config=None))
    listener, generator = socket.create_server(("127.0.0.1", 0)), random.Random(0)
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    root = f"http://127.0.0.1:{listener.getsockname()[1]}/api/"
    idle, busy = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    with opened(full), ThreadPoolExecutor(1) as pool:
        for _ in range(20):
            ask(root, generator, idle)
        later = pool.submit(add, full, job, tweets)
        while not later.done():
            ask(root, generator, busy)
            time.sleep(4)
    print(f"the later addition: {later.result():.0f} CPU seconds; load {os.getloadavg()[1]:.1f}")
    rows = [
        [
            name,
            *(
                " / ".join(f"{ms:.0f}" for ms in np.percentile(t[name], [50, 95, 100]))
                for t in (idle, busy)
            ),
        ]
        for name in idle
    ]
    print_table(["ms: median / 95th percentile / most", "Idle", "While adding"], rows)


def taste(scratch: Path, job: Job, split: str) -> None:
    """A subject is an event, or a kind of information as the corpus's annotators labelled it."""
    days, subjects = ([], []), {}  # type: ignore[var-annotated]
    for event in EVENTS[split]:
        path = corpus("events") / f"small/2013_{event}.csv"
        with path.open(encoding="utf-8") as file:
            kinds = {row[0]: row[3] for row in csv.reader(file)}
        records = list(read_records([path]))
        for n, record in enumerate(records[: 2 * POSTS_A_DAY]):
            subjects[record.id] = {"event": event, "kind": kinds[str(record.id)]}
            days[n // POSTS_A_DAY].append((record, None))

    def about(claim: Row, sort: str) -> str:
        return subjects[claim["post"]["id"]][sort]

    with opened(scratch / f"{split}.db") as store:
        for day in days:
            with adding(store, job) as addition:
                addition.posts([("day", distinct_rows(day))])
        [(_, ended)] = store.execute("SELECT min(number), ended FROM finished")
        old = {row[0] for row in store.execute("SELECT key FROM claims WHERE first <= ?", [ended])}
        everything = listing(store, View(10_000, "all", taste=False))["claims"]
        seen, rows = [each for each in everything if each["key"] in old], []
        for sort in ("event", "kind"):
            for subject, _ in Counter(about(each, sort) for each in seen).most_common(4):
                liked = [each for each in seen if about(each, sort) == subject][:15]
                others = [each for each in seen if about(each, sort) != subject][: 30 - len(liked)]
                for each in liked + others:
                    store.run("mark", "keep" if each in liked else "dismiss", None, each["key"])
                tops = (listing(store, View(50, taste=on))["claims"] for on in (False, True))
                unmarked = ([each for each in top if not each["mark"]][:20] for top in tops)
                shares = [
                    np.mean([about(each, sort) == subject for each in top]) for top in unmarked
                ]
                rows.append([sort, subject, *(f"{share:.2f}" for share in shares)])
                store.execute("UPDATE claims SET mark = NULL")
    print_table(["Sort", "Subject", "Share of the top 20", "With taste"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=("scale", "taste"))
    parser.add_argument("--split", choices=EVENTS, default="test")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the databases")
    args = parser.parse_args()
    torch.set_num_threads(1)  # so that one thread's CPU time is all of it
    job = Job("", "cpu", args.precision, None, None, True, each_grade=True)
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        scale(folder, job) if args.part == "scale" else taste(folder, job, args.split)


if __name__ == "__main__":
    main()
