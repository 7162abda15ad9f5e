"""Collections of posts that people labelled into rumours, and how a digest is scored on them.

They are PHEME's events (Zubiaga et al. 2016) and MiDe22's topics (Toraman et al. 2024).
"""

import functools
import gzip
import json
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.common import corpus

Row = dict[str, Any]
SPLITS = {
    "train": ["charliehebdo", "sydneysiege", "Refugees", "Misc"],
    "val": ["sydneysiege", "Misc"],  # left out of training while settings were chosen
    "test": ["ferguson", "Covid"],
}
# Whose replies a collection is hidden among. MiDe22 has none of its own.
REPLIES = {"Refugees": "charliehebdo", "Misc": "sydneysiege", "Covid": "ferguson"}
BIGGEST = 10  # rumours of a collection, which a digest should find
HAY = 10  # posts in the haystack for each one of the collection


@functools.cache
def rows_of(name: str) -> list[Row]:
    """The rows of a file among the corpora, such as "stories/pheme.jsonl"."""
    content = corpus(name).read_bytes()
    content = gzip.decompress(content) if name.endswith(".gz") else content
    return [json.loads(line) for line in content.splitlines()]


def collection(name: str) -> list[Row]:
    """Rows with `id`, `text`, `created_at` and `story`, and a `retweet_count` or a `stance`."""
    rows = rows_of("stories/pheme.jsonl") + rows_of("stories/mide22.jsonl")
    return [row for row in rows if row["event"] == name]


def in_haystack(name: str) -> list[Row]:
    """A collection among ten times as many posts: half replies, and half tweets about anything.

    Only the collection has dates and counts of retweets. They would give it away, so they go.
    """
    needles = collection(name)
    event = REPLIES.get(name, name)
    replies = rows_of("stories/pheme_replies.jsonl.gz")
    replies_to_it = [row["text"] for row in replies if row["event"] == event]
    tweets = (corpus("tweeteval") / "tweets.txt").read_text(encoding="utf-8").splitlines()
    rows = [{"id": row["id"], "text": row["text"]} for row in needles]
    for kind, texts in {"reply": replies_to_it, "tweet": tweets}.items():
        random.Random(0).shuffle(texts)
        drawn = texts[: len(needles) * HAY // 2]
        rows += [{"id": f"{kind}-{number}", "text": text} for number, text in enumerate(drawn)]
    random.Random(0).shuffle(rows)
    return rows


@dataclass(frozen=True)
class Listed:
    """An entry of a top twenty."""

    head: str  # the id of the post that heads it
    ids: frozenset[str]  # of all its posts, with those that are listed under it


@dataclass(frozen=True)
class Found:
    """One of the biggest rumours, which heads an entry."""

    held: float  # the share of the rumour's posts that its first entry holds
    purity: float  # the share of that entry's labelled posts that belong to the rumour


def stories_in(name: str) -> dict[str, str]:
    """The rumour of each post that has one, by the post's id."""
    return {row["id"]: row["story"] for row in collection(name) if row["story"]}


def rumours_found(entries: Sequence[Listed], stories: Mapping[str, str]) -> list[Found]:
    found = []
    for story, size in Counter(stories.values()).most_common(BIGGEST):
        first = next((entry for entry in entries if stories.get(entry.head) == story), None)
        if first:
            labels = [stories[id] for id in first.ids if id in stories]
            found.append(Found(labels.count(story) / size, labels.count(story) / len(labels)))
    return found


def b_cubed_f1(groups: Mapping[str, object], stories: Mapping[str, str]) -> float:
    """Over the labelled posts (Bagga and Baldwin 1998). A post with no group stands alone."""
    pairs = [(groups.get(id, id), story) for id, story in stories.items()]
    in_both = Counter(pairs)
    in_group = Counter(group for group, _ in pairs)
    in_story = Counter(story for _, story in pairs)
    precision = np.mean([in_both[pair] / in_group[pair[0]] for pair in pairs])
    recall = np.mean([in_both[pair] / in_story[pair[1]] for pair in pairs])
    return float(2 * precision * recall / (precision + recall))
