"""What a digest costs, from file to file, and how far its cascade agrees with `--exhaustive`.

    python -m benchmarks.digest sizes      10,000 to a million posts, beside `ready-tiny`'s predict
    python -m benchmarks.digest peer       100,000 real posts, beside sentence-transformers
    python -m benchmarks.digest agreement  the same posts, with and without the cascade
    python -m benchmarks.digest hard       a spam campaign, and very long posts

The real posts are an event's tweets among tweets about anything. The cascade's settings were
chosen on `--split val`, which shares no post with the others.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.common import (
    Cost,
    corpus,
    print_machine,
    print_table,
    run_claimbert,
    run_python,
    write_jsonl,
)
from benchmarks.files import write_tweets
from bert.hub import find_checkpoint
from claimbert import ready
from data import Columns, read_records

EVENTS = {"val": "2013_west_texas_explosion.csv", "test": "2013_alberta_floods.csv"}
SPAM = "Leaked files prove that the mayor sold 40% of the city's water to a foreign bank"
# As its manual clusters a corpus, with the default threshold and the smallest BERT that we use.
PEER = """
import json, sys
from sentence_transformers import SentenceTransformer, util

texts = [json.loads(line)["text"] for line in open(sys.argv[2], encoding="utf-8")]
model = SentenceTransformer(sys.argv[1], device="cpu")
util.community_detection(model.encode(texts, batch_size=64, convert_to_tensor=True))
"""


def real_posts(split: str) -> list[str]:
    event = read_records([corpus("events") / EVENTS[split]], Columns(text="tweet"))
    others = [record.text for record in read_records([corpus("tweeteval") / "tweets.txt"])]
    random.Random(0).shuffle(others)
    posts = [record.text for record in event]
    return posts + others[90_000:] if split == "val" else (posts + others)[:100_000]


def write_posts(path: Path, texts: Iterable[str]) -> Path:
    return write_jsonl(path, ({"id": str(n), "text": text} for n, text in enumerate(texts)))


def digest(posts: Path, *flags: str) -> tuple[Cost, list[dict[str, Any]]]:
    cost = run_claimbert("digest", posts, "--out", out := posts.with_name("out.json"), *flags)
    return cost, json.loads(out.read_bytes())["claims"]


def cells(cost: Cost) -> list[str]:
    return [f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}"]


def sizes(folder: Path, args: argparse.Namespace) -> None:
    rows = []
    for count in args.sizes:
        posts = write_tweets(folder / "posts.csv", count)
        tiny = run_claimbert("predict", posts, "--model", "ready-tiny", "--out", folder / "out.csv")
        cost, _ = digest(posts)
        rows.append(
            [f"{count:,}", *cells(cost), *cells(tiny), f"{cost.seconds / tiny.seconds:.2f}"]
        )
    print_table(["Posts", "Digest, s", "Peak GB", "predict, s", "Peak GB", "Ratio"], rows)


def peer(folder: Path, args: argparse.Namespace) -> None:
    posts = write_posts(folder / "posts.jsonl", real_posts(args.split))
    small = find_checkpoint(ready.BASE["name"], revision=ready.BASE["revision"])
    costs = {"digest": digest(posts)[0], "peer": run_python("-c", PEER, small, posts)}
    print_table(["", "Seconds", "Peak GB"], ([name, *cells(each)] for name, each in costs.items()))


def count_ratios(found: list[dict[str, Any]], expected: list[dict[str, Any]]) -> list[float]:
    """For each expected entry whose headline is a wording of one found, their counts' ratio."""
    counts = {w["text"]: entry["count"] for entry in found for w in (entry, *entry["wordings"])}
    return [counts[entry["text"]] / entry["count"] for entry in expected if entry["text"] in counts]


def agreement(folder: Path, args: argparse.Namespace) -> None:
    posts = write_posts(folder / "posts.jsonl", real_posts(args.split))
    (quick, found), (slow, expected) = digest(posts), digest(posts, "--exhaustive")
    print_table(["", "Seconds", "Peak GB"], [["cascade", *cells(quick)], ["all", *cells(slow)]])
    ratios = sorted(count_ratios(found, expected))
    close = sum(abs(ratio - 1) <= 0.1 for ratio in ratios)
    print(f"{len(ratios)} of {len(expected)} entries are the same; {close} counts are within 10%")
    print("counts, over the exhaustive ones:", *(f"{ratio:.2f}" for ratio in ratios), "\n")


def hard(folder: Path, args: argparse.Namespace) -> None:
    real, draw = real_posts(args.split), random.Random(0)
    words = [word for text in real[-2000:] for word in text.split() if word.isalpha()]
    spam = [f"{SPAM} {' '.join(draw.sample(words, 2))}" for _ in range(20_000)]
    template = [SPAM.replace("40%", f"{n} tons") for n in range(20_000)]
    files = {
        "20,000 real posts": real[:20_000],
        "those and 20,000 near copies": real[:20_000] + spam,
        "those and 20,000 of one template": real[:20_000] + template,
        "those, joined into 20 posts": ["\n".join(real[n:20_000:20]) for n in range(20)],
    }
    rows = []
    for name, texts in files.items():
        cost, entries = digest(write_posts(folder / "posts.jsonl", texts))
        counted = sum(entry["count"] for entry in entries if SPAM in entry["text"])
        rows.append([name, *cells(cost), f"{counted:,}"])
    print_table(["", "Seconds", "Peak GB", "Near copies counted"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (sizes, peer, agreement, hard)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--split", choices=EVENTS, default="test")
    parser.add_argument("--sizes", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    args = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.parts:
            parts[name](Path(scratch), args)


if __name__ == "__main__":
    main()
