"""What a digest costs, as whole processes with the same threads.

    python -m benchmarks.digest peer      10,000 real tweets, beside sentence-transformers and --db
    python -m benchmarks.digest match     200 posts against 10,000 checks, with a cold cache
    python -m benchmarks.digest sizes     1,000 to a million posts, beside `ready-tiny`'s predict
    python -m benchmarks.digest hard      a spam campaign, and very long posts

The real tweets are an event's, half of them on the subject. No model learnt from those of the
test split, and the settings were chosen on `--split val`.
"""

import argparse
import json
import os
import random
import statistics
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks.claims import snopes_tweets
from benchmarks.common import (
    Cost,
    corpus,
    print_machine,
    print_table,
    run_claimbert,
    run_python,
    spliced,
    spread,
    write_jsonl,
)
from bert.hub import find_checkpoint
from claimbert import ready
from data import Columns, read_records

EVENTS = {"val": "2013_west_texas_explosion.csv", "test": "2013_alberta_floods.csv"}
SPAM = "Leaked files prove that the mayor sold 40% of the city's water to a foreign bank"
# As its manual clusters and searches, with its defaults and the smallest BERT that we use.
_PEER = """
import csv, json, sys
from sentence_transformers import SentenceTransformer, util

texts = [json.loads(line)["text"] for line in open(sys.argv[2], encoding="utf-8")]
model = SentenceTransformer(sys.argv[1], device="cpu")
vectors = model.encode(texts, batch_size=64, convert_to_tensor=True)
"""
CLUSTERING = _PEER + "util.community_detection(vectors)"
SEARCHING = (
    _PEER
    + """
rows = csv.DictReader(open(sys.argv[3], encoding="utf-8"), delimiter="\\t")
checks = [f"{row['vclaim']} {row['title']}" for row in rows]
util.semantic_search(vectors, model.encode(checks, batch_size=64, convert_to_tensor=True), top_k=5)
"""
)


def real_posts(split: str, count: int = 10_000) -> list[str]:
    """The event's tweets, then tweets about anything, and past those, halves of two spliced."""
    event = read_records([corpus("events") / EVENTS[split]], Columns(text="tweet"))
    others = [record.text for record in read_records([corpus("tweeteval") / "tweets.txt"])]
    random.Random(0).shuffle(others)
    posts = [*(record.text for record in event), *others]
    return [*posts[:count], *spliced(posts, max(count - len(posts), 0))]


def write_posts(path: Path, texts: Iterable[str]) -> Path:
    return write_jsonl(path, ({"id": f"p{n}", "text": text} for n, text in enumerate(texts)))


def digest(posts: Path, *flags: object) -> Cost:
    return run_claimbert("digest", posts, "--out", posts.with_name("out.json"), *flags)


def cells(cost: Cost) -> list[str]:
    return [f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}"]


def take_turns(contenders: dict[str, Callable[[int], Cost]], rounds: int) -> None:
    """Each is given the round's number. The first is the peer."""
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for number in range(rounds):
        for name, run in contenders.items():
            costs[name].append(run(number))
    seconds = {name: [cost.seconds for cost in some] for name, some in costs.items()}
    peers = statistics.mean(next(iter(seconds.values())))
    rows = [
        [
            name,
            spread(seconds[name], 1),
            f"{max(cost.gigabytes for cost in some):.2f}",
            f"{peers / statistics.mean(seconds[name]):.2f}",
        ]
        for name, some in costs.items()
    ]
    print_table(["", "Seconds", "Peak GB", "Speed, over the peer's"], rows)


def small_bert() -> Path:
    return find_checkpoint(ready.BASE["name"], revision=ready.BASE["revision"])


def peer(folder: Path, args: argparse.Namespace) -> None:
    posts = write_posts(folder / "posts.jsonl", real_posts(args.split))
    contenders: dict[str, Callable[[int], Cost]] = {
        "sentence-transformers": lambda _: run_python("-c", CLUSTERING, small_bert(), posts),
        "digest": lambda _: digest(posts),
        "digest --db": lambda number: digest(posts, "--db", folder / f"{number}.db"),
        "digest --exhaustive": lambda _: digest(posts, "--exhaustive"),
    }
    take_turns(contenders, args.rounds)


def match(folder: Path, args: argparse.Namespace) -> None:
    tweets = snopes_tweets("dev" if args.split == "test" else "train", signed=False)[:200]
    posts = write_posts(folder / "posts.jsonl", (text for text, _ in tweets))
    checks = corpus("snopes") / "verified_claims.docs.tsv"

    def ours(number: int) -> Cost:
        os.environ["CLAIMBERT_CACHE"] = str(folder / f"cache-{number}")
        return run_claimbert("match", posts, "--checked", checks, "--out", folder / "out.jsonl")

    def theirs(_: int) -> Cost:
        return run_python("-c", SEARCHING, small_bert(), posts, checks)

    take_turns({"sentence-transformers": theirs, "match": ours, "match, again": ours}, args.rounds)


def sizes(folder: Path, args: argparse.Namespace) -> None:
    rows = []
    for count in args.sizes:
        posts = write_posts(folder / "posts.jsonl", real_posts(args.split, count))
        tiny = run_claimbert("predict", posts, "--model", "ready-tiny", "--out", folder / "out.csv")
        cost = digest(posts)
        ratio = f"{cost.seconds / tiny.seconds:.2f}"
        rows.append([f"{count:,}", *cells(cost), *cells(tiny), ratio])
    print_table(["Posts", "Digest, s", "Peak GB", "predict, s", "Peak GB", "Ratio"], rows)


def hard(folder: Path, args: argparse.Namespace) -> None:
    real, draw = real_posts(args.split, 20_000), random.Random(0)
    words = [word for text in real[-2000:] for word in text.split() if word.isalpha()]
    spam = [f"{SPAM} {' '.join(draw.sample(words, 2))}" for _ in range(20_000)]
    template = [f"{SPAM.replace('40%', f'{n} tons')}." for n in range(20_000)]
    files = {
        "20,000 real posts": real,
        "those and 20,000 near copies": real + spam,
        "those and 20,000 of one template": real + template,
        "those, joined into 20 posts": ["\n".join(real[n::20]) for n in range(20)],
        "one post of 400 sentences of a template": [" ".join(template[:400])],
    }
    rows = []
    for name, texts in files.items():
        cost = digest(write_posts(folder / "posts.jsonl", texts))
        entries = json.loads((folder / "out.json").read_bytes())["claims"]
        counted = sum(each["total"] for each in entries if "Leaked files" in each["text"])
        rows.append([name, *cells(cost), f"{counted:,}"])
    print_table(["", "Seconds", "Peak GB", "Near copies counted"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (peer, match, sizes, hard)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--split", choices=EVENTS, default="test")
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000, 100_000, 1_000_000])
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts:
            parts[name](Path(scratch), args)


if __name__ == "__main__":
    main()
