"""Score the ready claim and pair models, on labelled sentences and pairs and on public corpora.

    python -m benchmarks.claims sentences pairs match       the test splits
    python -m benchmarks.claims sentences --split val --models ready runs/mine
    python -m benchmarks.claims pairs --split val           also lists thresholds to choose from

Intervals are 95%, by the bootstrap over rows.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import labelled
from benchmarks.common import corpus, print_table
from claimbert import ClaimComparer, ClaimDetector
from claimbert.analyst.digest.check_index import CheckIndex
from claimbert.analyst.digest.checks import as_check
from claimbert.analyst.digest.matching import match_posts
from claimbert.analyst.digest.models import Choice, Models, Options
from claimbert.analyst.digest.scoring import Reader
from claimbert.evaluation import metrics
from data import Columns, read_records
from data.checked import read_checked
from data.labels import labelled as with_classes

Array = NDArray[Any]


def figure(measure: Callable[..., Any], *columns: Sequence[Any] | Array) -> str:
    arrays = [np.asarray(each) for each in columns]
    draws = np.random.default_rng(0).integers(len(arrays[0]), size=(1000, len(arrays[0])))
    interval = metrics.interval([measure(*(each[draw] for each in arrays)) for draw in draws])
    return "{:.3f} ({:.2f} to {:.2f})".format(float(measure(*arrays)), *interval)


def macro_f1(gold: Array, found: Array) -> float:
    return float(metrics.macro_f1(metrics.confusion_matrix(gold, found, 2)))


def average_precision(gold: Array, scores: Array) -> float:
    hits = gold[np.argsort(-scores, kind="stable")]
    return float((hits.cumsum() / np.arange(1, len(hits) + 1))[hits].mean())


def auc(gold: Array, scores: Array) -> float:
    return float(np.sign(scores[gold, None] - scores[~gold]).mean() + 1) / 2


def sentence_scores(model: str, split: str) -> dict[str, str]:
    detector, scores = ClaimDetector.load(model, precision="fp32"), {}

    def predict(texts: list[str]) -> tuple[Array, Array]:
        found = detector.predict(texts)
        worthy = [each.probabilities["check_worthy"] for each in found]
        return np.array([each.label == "claim" for each in found]), np.array(worthy)

    rows = labelled.sentences(split)
    parts = (
        {"training sources": "1", "two unseen events": "2"} if split == "test" else {"val": "12"}
    )
    for name, batches in parts.items():
        some = [row for row in rows if row["batch"] in batches]
        claims, worthy = predict([row["text"] for row in some])
        name = f"{len(some)} sentences, {name}"
        gold = [row["label"] != "no_claim" for row in some]
        scores[f"{name}: claim macro-F1"] = figure(macro_f1, gold, claims)
        gold = [(row["label"], row["stands_alone"]) == ("check_worthy", "yes") for row in some]
        scores[f"{name}: check-worthy and alone, AP"] = figure(average_precision, gold, worthy)

    tweets, speeches = (
        with_classes(r for r in read_records([corpus(name)]) if r.split == split)[0]
        for name in ("checkthat", "policlaim")
    )
    claims, worthy = predict([row.text for row in tweets])
    scores["CheckThat, macro-F1"] = figure(macro_f1, [r.label == "claim" for r in tweets], claims)
    ids = {r.id for r in read_records([corpus("checkthat-1a")]) if r.label == "1"}
    scores["task 1A among those, AUC"] = figure(auc, [row.id in ids for row in tweets], worthy)
    claims, _ = predict([row.text for row in speeches])
    right = claims == [row.label == "claim" for row in speeches]
    return scores | {"PoliClaim, accuracy": figure(np.mean, right)}


def sentences(models: list[str], split: str) -> None:
    scores = [sentence_scores(model, split) for model in models]
    print_table([split, *models], [(name, *(each[name] for each in scores)) for name in scores[0]])


def pairs(comparer: ClaimComparer, split: str) -> None:
    """With the test split, the validation split is scored too. It chose the thresholds."""
    rows, table = labelled.pairs(*{split, "val"}), []
    found = comparer.compare([(row["text"], row["text_pair"]) for row in rows])
    gold, said = np.array([row["label"] for row in rows]), np.array([each.label for each in found])
    chance = np.array([each.probabilities.get("same", 0) for each in found])
    parts = np.array(
        [f"{r['split']}, {'written' if r['batch'] == 'written' else 'real'}" for r in rows]
    )
    for part in sorted(set(parts)):
        true, told = gold[own := parts == part], said[own]
        table.append(
            (
                f"{part} ({own.sum()}; {np.mean(true == 'same'):.0%} same)",
                figure(np.mean, true[told == "same"] == "same"),
                figure(np.mean, told[true == "same"] == "same"),
                f"{average_precision(true == 'same', chance[own]):.3f}",
                f"{np.sum(told[true == 'conflict'] == 'same')} of {np.sum(true == 'conflict')}",
                f"{np.mean(told[true == 'conflict'] == 'conflict'):.2f}",
                f"{np.mean(true[told == 'conflict'] == 'conflict'):.2f}",
            )
        )
    names = ["same: precision", "recall", "AP", "conflicts called same", "conflict: recall"]
    print_table(["Pairs", *names, "precision"], table)
    if split == "val":
        is_same, chance = (each[parts == "val, real"] for each in (gold == "same", chance))
        choices = [
            (
                f"{at:.2f}",
                f"{is_same[chance >= at].mean():.3f}",
                f"{(chance >= at)[is_same].mean():.3f}",
            )
            for at in np.arange(0.4, 0.9, 0.05)
        ]
        print_table(["Threshold for same", "Precision", "Recall"], choices)


def snopes_tweets(split: str, signed: bool) -> list[tuple[str, set[str]]]:
    """Each with the ids of its claims. They end in "— Name (@handle) date", which exports lack."""
    folder, claims = corpus("snopes") / split, dict[str, set[str]]()
    for line in (folder / "tweet-vclaim-pairs.qrels").read_text().splitlines():
        claims.setdefault(line.split()[0], set()).add(line.split()[2])
    records = read_records([folder / "tweets.queries.tsv"], Columns(id="column_1"))
    signature = "$^" if signed else r"—[^—]*\(@\w+\) \w+ \d+, \d+\s*$"
    return [(re.sub(signature, "", r.text), claims[str(r.id)]) for r in records]


def match(split: str) -> None:
    """Its settings were chosen on the train tweets, which serve as its validation split."""
    checks = read_checked(str(corpus("snopes") / "verified_claims.docs.tsv"))
    models, rows = Models(Choice(), Options()), []
    index = CheckIndex(list(map(as_check, checks)), Reader(models))
    for name, signed in (("as distributed", True), ("unsigned", False)):
        texts, gold = zip(
            *snopes_tweets("dev" if split == "test" else "train", signed), strict=True
        )
        found = match_posts(texts, index, models, 5)
        hits = np.array(
            [[m.check.id in ids for m in ms] for ms, ids in zip(found, gold, strict=True)]
        )
        precisions = (hits * hits.cumsum(1) / np.arange(1, 6)).sum(1) / [*map(len, gold)]
        related = np.array([[each.relation != "different" for each in some] for some in found])
        shares = (f"{related[which].mean():.0%}" for which in (hits, ~hits))
        rows.append((name, figure(np.mean, precisions), *shares))
    print_table(["Tweets", "MAP@5", "Right matches called same or conflict", "Wrong ones"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="+", choices=("sentences", "pairs", "match"))
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--models", nargs="+", default=["ready", "ready-open", "ready-tiny"])
    parser.add_argument("--comparer", nargs=2, default=(), metavar=("PAIR_MODEL", "VECTORS"))
    args = parser.parse_args()
    if "sentences" in args.jobs:
        sentences(args.models, args.split)
    if "pairs" in args.jobs:
        pairs(ClaimComparer.load(*args.comparer, precision="fp32"), args.split)
    if "match" in args.jobs:
        match(args.split)


if __name__ == "__main__":
    main()
