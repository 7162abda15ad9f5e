"""What the database costs as it grows, whether adding in parts matters, and what marks teach it.

    python -m benchmarks.app scale
    python -m benchmarks.app parts
    python -m benchmarks.app taste --split val

`scale` stores 300,000 posts, as ten days of 30,000. It then adds an event's 10,000 tweets, and
times the requests that the page makes. `parts` adds a collection in five parts, in order of date,
and compares that with adding it at once. `taste` mixes four events, marks 30 claims of a first day,
and looks at the next day's top 20.
"""

import argparse
import csv
import random
import socket
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import requests
import uvicorn

from benchmarks import stories
from benchmarks.common import corpus, print_machine, print_table, spliced, write_jsonl
from benchmarks.digest import digest, real_posts
from claimbert import make_digest
from claimbert.analyst.app.routes import make_app
from claimbert.analyst.digest.models import Options
from claimbert.analyst.store import marks
from claimbert.analyst.store.listing import listing
from claimbert.analyst.store.opening import opened
from claimbert.analyst.store.views import View
from data import read_records
from data.records import Row

EVENTS = {
    "val": ("colorado_floods", "glasgow_helicopter_crash", "bohol_earthquake", "singapore_haze"),
    "test": ("australia_bushfire", "la_airport_shootings", "ny_train_crash", "typhoon_yolanda"),
}
DAYS, POSTS_A_DAY = 10, 30_000  # of `scale`
PARTS = 5
POSTS_OF_AN_EVENT = 300  # on each day of `taste`


def write_day(folder: Path, day: int, texts: list[str]) -> Path:
    rows = (
        {"id": f"{day}-{n}", "text": text, "date": f"2026-03-{day:02} {n % 24:02}:{n % 60:02}"}
        for n, text in enumerate(texts)
    )
    return write_jsonl(folder / "day.jsonl", rows)


def scale(folder: Path, split: str) -> None:
    event = real_posts(split)
    posts = real_posts("val" if split == "test" else "test", 128_000)
    posts += [row["text"] for row in stories.rows_of("stories/pheme_replies.jsonl.gz")]
    posts += spliced(posts, DAYS * POSTS_A_DAY - len(posts))
    random.Random(0).shuffle(posts)
    db = folder / "full.db"
    for day in range(DAYS):
        make_digest(write_day(folder, day + 1, posts[day::DAYS]), db=db)
    print(f"{len(posts):,} posts take {db.stat().st_size / 1e6:.0f} MB")

    today = write_day(folder, DAYS + 1, event)
    costs = {"digest": digest(today), "digest --db": digest(today, "--db", db)}
    rows = [[name, f"{each.seconds:.1f}", f"{each.gigabytes:.2f}"] for name, each in costs.items()]
    print_table(["10,000 more", "Seconds", "Peak GB"], rows)
    time_requests(db)


def time_requests(db: Path) -> None:
    server = uvicorn.Server(
        uvicorn.Config(make_app(db, Options(), "t", "127.0.0.1"), log_config=None)
    )
    listener, generator = socket.create_server(("127.0.0.1", 0)), random.Random(0)
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    root = f"http://127.0.0.1:{listener.getsockname()[1]}/api/"
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(20):
        word = generator.choice(["flood", "calgary mayor", "zoo", "hostages"])
        mark = {"mark": generator.choice(["keep", "dismiss"])}
        for name, method, path, body in [
            ("list", "GET", "claims?brief=true", None),
            ("list all days", "GET", "claims?brief=true&day=all", None),
            ("search", "GET", f"claims?brief=true&mark=any&q={word}", None),
            ("mark", "PUT", f"claims/c{generator.randint(1, 2000)}/mark", mark),
        ]:
            start = time.perf_counter()
            answer = requests.request(
                method, root + path, json=body, params={"token": "t"}, timeout=60
            )
            answer.raise_for_status()
            times[name].append(1000 * (time.perf_counter() - start))
    rows = [
        [name, *(f"{ms:.0f}" for ms in np.percentile(each, [50, 95]))]
        for name, each in times.items()
    ]
    print_table(["Request", "Median, ms", "95th percentile"], rows)


def parts(folder: Path, split: str) -> None:
    """B-cubed F1 of one grouping against the other, and of each against people's labels."""

    def groups(db: Path, exports: list[list[Row]]) -> dict[str, str]:
        for rows in exports:
            make_digest(
                [{name: row[name] for name in ("id", "text", "created_at")} for row in rows], db=db
            )
        with opened(db) as database:
            entries = listing(database, View(10_000, mark="any"))["claims"]
        return {id: e["key"] for e in entries for each in (e, *e["related"]) for id in each["ids"]}

    table = []
    for name in stories.SPLITS[split]:
        rows = sorted(stories.collection(name), key=lambda row: row["created_at"])
        size = -(-len(rows) // PARTS)
        at_once = groups(folder / f"{name}.db", [rows])
        exports = [rows[start : start + size] for start in range(0, len(rows), size)]
        in_parts = groups(folder / f"{name}-parts.db", exports)
        labels = stories.stories_in(name)
        pairs = [(in_parts, at_once), (at_once, labels), (in_parts, labels)]
        table.append([name, *(f"{stories.b_cubed_f1(*pair):.2f}" for pair in pairs)])
    print_table(["", "In parts, against at once", "At once, against people", "In parts"], table)


def taste(folder: Path, split: str) -> None:
    """A subject is an event, or a kind of information as the corpus's annotators labelled it."""
    days: list[list[Row]] = [[], []]
    subjects = {}
    for event in EVENTS[split]:
        path = corpus("events") / f"small/2013_{event}.csv"
        with path.open(encoding="utf-8") as file:
            kinds = {row[0]: row[3] for row in csv.reader(file)}
        for n, record in enumerate(list(read_records([path]))[: 2 * POSTS_OF_AN_EVENT]):
            subjects[record.id] = {"event": event, "kind": kinds[str(record.id)]}
            days[n // POSTS_OF_AN_EVENT].append({"id": record.id, "text": record.text})

    def about(claim: Row, sort: str) -> str:
        return subjects[claim["post"]["id"]][sort]

    db = folder / f"{split}.db"
    seen = make_digest(days[0], top=10_000, db=db)["claims"]
    make_digest(days[1], db=db)
    rows = []
    with opened(db) as database:
        for sort in ("event", "kind"):
            for subject, _ in Counter(about(each, sort) for each in seen).most_common(4):
                liked = [each for each in seen if about(each, sort) == subject][:15]
                others = [each for each in seen if about(each, sort) != subject][: 30 - len(liked)]
                for each in liked + others:
                    marks.change(database, each["key"], mark="keep" if each in liked else "dismiss")
                shares = []
                for is_on in (False, True):
                    top = listing(database, View(50, taste=is_on))["claims"]
                    unmarked = [each for each in top if not each["mark"]][:20]
                    shares.append(np.mean([about(each, sort) == subject for each in unmarked]))
                rows.append([sort, subject, *(f"{share:.2f}" for share in shares)])
                database.execute("UPDATE claims SET mark = NULL")
    print_table(["Sort", "Subject", "Share of the top 20", "With taste"], rows)


def main() -> None:
    jobs = {job.__name__: job for job in (scale, parts, taste)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--split", choices=EVENTS, default="test")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the databases")
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.jobs:
            jobs[name](args.keep or Path(scratch), args.split)


if __name__ == "__main__":
    main()
