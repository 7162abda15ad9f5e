"""Matching and grouping on the Snopes tweets, and what a digest costs beside predicting.

    python -m benchmarks.digest match group
    python -m benchmarks.digest scale

Matching's settings were chosen on the train tweets, and grouping's on the tweets whose claim has an
even number. The others are scored.
"""

import argparse
import itertools
import json
import random
import re
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import corpus, print_machine, print_table, run_claimbert, write_jsonl
from claimbert import Embedder
from claimbert.digest.grouping import group
from claimbert.digest.matching import STRONG, Matcher
from claimbert.digest.wording import plain
from claimbert.evaluation import metrics
from data import Columns, read_records
from data.checked import read_checked

Tweet = tuple[str, set[str]]  # its text, and the ids of the claims that it repeats


def tweets(split: str, signed: bool = False) -> list[Tweet]:
    """They end in "— Name (@handle) date", which real exports lack."""
    folder, claims = corpus("snopes") / split, dict[str, set[str]]()
    for line in (folder / "tweet-vclaim-pairs.qrels").read_text().splitlines():
        claims.setdefault(line.split()[0], set()).add(line.split()[2])
    records = read_records([folder / "tweets.queries.tsv"], Columns(id="column_1"))
    signature = "$^" if signed else r"—[^—]*\(@\w+\) \w+ \d+, \d+\s*$"
    return [(re.sub(signature, "", r.text), claims[str(r.id)]) for r in records]


def with_interval(values: list[float]) -> str:
    draws = np.random.default_rng(0).choice(values, (metrics.RESAMPLES, len(values))).mean(1)
    return "{:.3f} ({:.3f} to {:.3f})".format(float(np.mean(values)), *metrics.interval(draws))


def match() -> None:
    checked = read_checked(str(corpus("snopes") / "verified_claims.docs.tsv"))
    matcher, rows = Matcher(checked, Embedder.load()), []
    for signed in (True, False):
        dev, precisions, strong, false_alarms = tweets("dev", signed), [], [], []
        for (_, gold), found in zip(
            dev, matcher.nearest([text for text, _ in dev], 5), strict=True
        ):
            hits = np.array([each["id"] in gold for each in found])
            precisions.append((hits * hits.cumsum() / np.arange(1, 6)).sum() / len(gold))
            strong += [hits[0]] * (found[0]["score"] >= STRONG)
            false_alarms.append(found[hits.argmin()]["score"] >= STRONG)  # were its claim not there
        shares = (
            f"{len(strong) / len(dev):.0%}",
            with_interval(strong),
            f"{np.mean(false_alarms):.0%}",
        )
        rows.append(
            ("as distributed" if signed else "unsigned", with_interval(precisions), *shares)
        )
    print_table(["dev", "MAP@5", "Strong", "Precision if strong", "A wrong claim is strong"], rows)


def pair_scores(groups: list[list[int]], gold: list[set[str]]) -> tuple[float, float, int]:
    """Precision, recall, and the number of true pairs."""
    true = {(a, b) for a, b in itertools.combinations(range(len(gold)), 2) if gold[a] & gold[b]}
    found = {pair for each in groups for pair in itertools.combinations(sorted(set(each)), 2)}
    return len(true & found) / max(len(found), 1), len(true & found) / len(true), len(true)


def half(remainder: int) -> list[Tweet]:
    return [
        each for each in tweets("train") + tweets("dev") if min(map(int, each[1])) % 2 == remainder
    ]


def grouping() -> None:
    scored = half(1)
    texts, gold = [plain(text) for text, _ in scored], [claims for _, claims in scored]
    groups = {"whole tweets": group(texts, Embedder.load().embed(texts))}
    with tempfile.TemporaryDirectory() as scratch:
        rows = ({"id": str(number), "text": text} for number, (text, _) in enumerate(scored))
        output = run_claimbert("digest", write_jsonl(Path(scratch, "a.jsonl"), rows), "--top", 9999)
    groups["`digest`"] = [
        list(map(int, each["ids"])) for each in json.loads(output.output)["claims"]
    ]
    table = [
        (name, *(f"{x:.3g}" for x in pair_scores(each, gold))) for name, each in groups.items()
    ]
    print_table([f"{len(scored)} tweets", "Pair precision", "Pair recall", "True pairs"], table)


def scale(sizes: list[int]) -> None:
    """Distinct real sentences and tweets: ClaimBuster's, and TweetEval's for the rest."""
    texts = list(
        dict.fromkeys(r.text for r in read_records([corpus("claimbuster"), corpus("tweeteval")]))
    )
    random.Random(0).shuffle(texts)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for size in sizes:
            posts = write_jsonl(
                Path(scratch, "posts.jsonl"), ({"text": text} for text in texts[:size])
            )
            first, second = (
                run_claimbert(
                    command, posts, "--model", "ready", "--out", Path(scratch, "out.json")
                )
                for command in ("predict", "digest")
            )
            seconds = (
                f"{first.seconds:.0f}",
                f"{second.seconds:.0f}",
                f"{second.seconds / first.seconds:.2f}",
            )
            rows.append((f"{size:,}", *seconds, f"{second.gigabytes:.2f}"))
    print_machine()
    print_table(["Posts", "predict, s", "digest, s", "Ratio", "digest, peak GB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="+", choices=("match", "group", "scale"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    args = parser.parse_args()
    for job in args.jobs:
        {"match": match, "group": grouping, "scale": lambda: scale(args.sizes)}[job]()


if __name__ == "__main__":
    main()
