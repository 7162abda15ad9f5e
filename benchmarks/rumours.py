"""Does the digest find the rumours that people labelled, and hold each one's posts?

    python -m benchmarks.rumours                         all the parts, on the test split
    python -m benchmarks.rumours found haystack --split train
    python -m benchmarks.rumours found denials --translations covid-es.jsonl

Of each collection's ten biggest rumours, those that head an entry of the top 20 are *found*. *Held*
is the share of such a rumour's posts that its first entry holds, and *purity* the share of that
entry's labelled posts that belong to it. Both are means over the rumours found. B-cubed F1 scores
the whole grouping, at the threshold that each method uses.

The peer clusters sentence-transformers' vectors by average linkage, and puts the biggest first.
"""

import argparse
import functools
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import stories
from benchmarks.claims import figure, match
from benchmarks.common import print_table
from benchmarks.stories import Listed, Row
from bert.hub import find_checkpoint
from claimbert import ready
from claimbert.analyst.digest import shortlist
from claimbert.analyst.digest.entries import entry
from claimbert.analyst.digest.models import Models, Options, choose
from claimbert.analyst.digest.passages import passages_in
from claimbert.analyst.digest.pipeline import rumours_among
from claimbert.analyst.digest.ranking import ranked
from claimbert.analyst.digest.records import Post, Rumour, Side, posts_of
from claimbert.analyst.digest.scoring import Reader

TOP = 20
PEER_THRESHOLD = 0.54


@dataclass(frozen=True)
class Result:
    entries: list[Listed]  # the top 20
    groups: dict[str, object]  # of each post that is in one


def rumours_in(rows: Sequence[Row], exhaustive: bool = False) -> list[Rumour]:
    """The pipeline's steps, as `claimbert digest` runs them."""
    posts = [Post(row["id"], row["text"], reposts=row.get("retweet_count") or 0) for row in rows]
    choice = choose("", [post.text for post in posts])
    reader = Reader(_models(choice, Options(exhaustive=exhaustive)))
    passages = passages_in(posts)
    shortlist.score(passages, reader, TOP)
    return rumours_among(passages, [], [], reader, TOP)


_models = functools.cache(Models)


def result_of(rumours: list[Rumour]) -> Result:
    entries = [
        Listed(entry(rumour, False)["post"]["id"], frozenset(post.id for post in rumour.posts))
        for rumour in rumours[:TOP]
    ]
    return Result(entries, {post.id: each for each in reversed(rumours) for post in each.posts})


def ours(rows: Sequence[Row]) -> dict[str, Result]:
    rumours = rumours_in(rows)
    by_size = result_of(sorted(rumours, key=lambda rumour: -len(rumour.posts)))
    digest = Result(result_of(ranked(rumours)).entries, by_size.groups)
    return {"the digest": digest, "its groups, biggest first": by_size}


def exhaustive(rows: Sequence[Row]) -> dict[str, Result]:
    rumours = rumours_in(rows, exhaustive=True)
    return {"--exhaustive": Result(result_of(ranked(rumours)).entries, result_of(rumours).groups)}


def peer(rows: Sequence[Row]) -> dict[str, Result]:
    from scipy.cluster.hierarchy import fcluster, linkage
    from sentence_transformers import SentenceTransformer

    folder = find_checkpoint(ready.BASE["name"], revision=ready.BASE["revision"])
    texts = [re.sub(r"https?:\S+|@\w+", "", row["text"]) for row in rows]
    vectors = SentenceTransformer(str(folder)).encode(texts, normalize_embeddings=True)
    labels = fcluster(linkage(vectors, "average", "cosine"), 1 - PEER_THRESHOLD, "distance")
    ids, entries = np.array([row["id"] for row in rows]), []
    for label, _ in Counter(labels).most_common(TOP):
        members = vectors[labels == label]
        head = ids[labels == label][np.argmax(members @ members.mean(0))]
        entries.append(Listed(str(head), frozenset(ids[labels == label].tolist())))
    return {"the peer": Result(entries, dict(zip(ids.tolist(), labels, strict=True)))}


Method = Callable[[Sequence[Row]], dict[str, Result]]


def print_found(title: str, collections: dict[str, list[Row]], methods: list[Method]) -> None:
    results = {
        name: {label: result for method in methods for label, result in method(rows).items()}
        for name, rows in collections.items()
    }
    table = []
    for label in next(iter(results.values())):
        found, scores = [], []
        for name, by_method in results.items():
            labels = stories.stories_in(name)
            found.append(stories.rumours_found(by_method[label].entries, labels))
            scores.append(stories.b_cubed_f1(by_method[label].groups, labels))
        every = [each for some in found for each in some]
        table.append(
            [
                label,
                f"{len(every)} ({' + '.join(str(len(some)) for some in found)})",
                figure(np.mean, [each.held for each in every]) if every else "",
                figure(np.mean, [each.purity for each in every]) if every else "",
                f"{np.mean(scores):.2f} ({', '.join(f'{each:.2f}' for each in scores)})",
            ]
        )
    of = f"Found, of {stories.BIGGEST * len(collections)}"
    print_table([f"{title}: {', '.join(collections)}", of, "Held", "Purity", "B-cubed F1"], table)


def print_denials(collections: dict[str, list[Row]]) -> None:
    """Only MiDe22 says which posts correct a rumour, and only of the posts that are in one."""
    table = []
    for name, rows in collections.items():
        if "stance" in rows[0]:
            rumours = rumours_in(rows)
            shown = {p.id for each in rumours for p in posts_of(each.on_side(Side.DENIES))}
            in_rumours = [row for row in rows if row["story"]]
            said = [row["id"] in shown for row in in_rumours]
            gold = [row["stance"] == "corrects" for row in in_rumours]
            precision = figure(lambda gold, said: gold[said].mean(), gold, said)
            recall = figure(lambda gold, said: said[gold].mean(), gold, said)
            table.append(
                [name, f"{sum(gold)} of {len(gold)}", precision, recall, len(shown) - sum(said)]
            )
    print_table(
        ["Denials", "Posts that correct", "Precision", "Recall", "Shown, in no rumour"], table
    )


def print_debates(split: str) -> None:
    """ClaimRank (Gencheva et al. 2017) says which sentences any of nine outlets checked."""
    rows = stories.rows_of("debates/claimrank.jsonl")
    rows = [row for row in rows if row["split"] == ("test" if split == "test" else "train")]
    table = []
    for event in dict.fromkeys(row["event"] for row in rows):
        sentences = [row for row in rows if row["event"] == event]
        checked = {row["id"] for row in sentences if row["n_checkers"]}
        heads = {each.head for each in result_of(ranked(rumours_in(sentences))).entries}
        longest = {row["id"] for row in sorted(sentences, key=lambda r: -len(r["text"]))[:TOP]}
        share = f"{len(checked)} of {len(sentences)}"
        table.append([event, share, len(heads & checked), len(longest & checked)])
    print_table(["Debate", "Checked", "In the top 20", "Among the 20 longest"], table)


def translated(path: Path) -> dict[str, list[Row]]:
    """The collections that a file translates, as JSON Lines with `id` and `text`."""
    texts = {row["id"]: row["text"] for row in map(json.loads, path.read_bytes().splitlines())}
    names = [name for names in stories.SPLITS.values() for name in names]
    return {
        name: [row | {"text": texts[row["id"]]} for row in stories.collection(name)]
        for name in names
        if stories.collection(name)[0]["id"] in texts
    }


def main() -> None:
    parts = ["found", "haystack", "denials", "debates", "match"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--split", choices=stories.SPLITS, default="test")
    parser.add_argument("--translations", type=Path, metavar="FILE", help="of a collection's posts")
    args = parser.parse_args()
    logging.getLogger("claimbert").setLevel(logging.ERROR)
    names = stories.SPLITS[args.split]
    collections = {name: stories.collection(name) for name in names}
    collections = translated(args.translations) if args.translations else collections
    if "found" in args.parts:
        print_found("Alone", collections, [ours, peer])
    if "haystack" in args.parts:
        haystacks = {name: stories.in_haystack(name) for name in names}
        print_found("In a haystack", haystacks, [ours, exhaustive, peer])
    if "denials" in args.parts:
        print_denials(collections)
    if "debates" in args.parts:
        print_debates(args.split)
    if "match" in args.parts:
        match(args.split)


if __name__ == "__main__":
    main()
