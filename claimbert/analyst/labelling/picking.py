"""Choose the posts to label: in the file's order, at random, or those a model is least sure of."""

import heapq
import logging
import math
import time
from collections.abc import Iterable
from itertools import takewhile
from typing import TYPE_CHECKING

from tqdm import tqdm

from claimbert.analyst.labelling.answers import Answers, post_key
from data import Record
from data.duplicates import fingerprint
from data.errors import InputError

if TYPE_CHECKING:
    from claimbert.models.detector import ClaimDetector

log = logging.getLogger(__name__)

# With the time that a model takes to load, these bring the first post up within a minute.
_READING_SECONDS, _SCORING_SECONDS = 10, 25
_BATCH_SIZE = 8
Posts = Iterable[tuple[int, Record]]  # each after its key


def waiting(records: Iterable[Record], answers: Answers, split: str, revisit: bool) -> Posts:
    """Each post that may join `split`, once, with its key. `revisit` brings back skipped ones.

    A test sample may draw a training post too, or it would not represent the file.
    """
    seen = {0, *(map(post_key, answers.tests) if split == "test" else answers.seen)}
    held_out = 0
    for record in records:
        if (key := post_key(record)) in seen or (not revisit and answers.was_skipped(record)):
            continue
        seen.add(key)
        if split == "train" and answers.is_beside_a_test(record):
            held_out += 1
        else:
            yield key, record
    if held_out:
        log.info("left out, as their conversations hold test posts: %d", held_out)


def random_sample(posts: Posts, size: int, seed: int) -> list[Record]:
    """`size` posts, each as likely as any other.

    They are those whose hash is lowest, so a later run carries on with the same sample, whatever
    the order of the rows, and a larger sample holds a smaller one.
    """
    lowest = heapq.nsmallest(size, posts, key=lambda post: fingerprint(f"{seed} {post[0]}"))
    return [record for _, record in lowest]


def rest_of_sample(
    posts: Posts, answers: Answers, size: int, seed: int, may_move: bool
) -> list[Record]:
    """The posts to label, for the answers to hold a test sample of `size`."""
    drawn = random_sample(posts, size - len(answers.tests), seed)
    if answered := [record for record in drawn if post_key(record) in answers.seen]:
        if not may_move:
            raise InputError(
                f"{answers.path}: a fair sample includes {len(answered):,} of the posts that you "
                "labelled for training; add --move-to-test to make them test rows, and then train "
                "again any model that learnt from this file"
            )
        answers.move_to_test(answered)
        log.info("moved %d labelled posts from training to the sample", len(answered))
    return [record for record in drawn if post_key(record) not in answers.seen]


def least_certain(posts: Posts, detector: "ClaimDetector", size: int, seed: int) -> list[Record]:
    """A random pool of at most `size` posts, cut to what can be scored in time, hardest first."""
    deadline = time.monotonic() + _READING_SECONDS
    pool = random_sample(takewhile(lambda _: time.monotonic() < deadline, posts), size, seed)
    if time.monotonic() >= deadline:
        log.info("the file is long, so the pool comes from its first part")
    if detector.uses_topics and (bare := next((r for r in pool if not r.topic), None)):
        raise InputError(f"{bare.where}: the model needs a topic; give --topic or --topic-column")
    deadline = time.monotonic() + _SCORING_SECONDS
    margins: list[float] = []
    with tqdm(desc="scoring", total=len(pool), unit=" posts", leave=False, disable=None) as bar:
        while batch := pool[len(margins) : len(margins) + _BATCH_SIZE]:
            topics = [record.topic or "" for record in batch] if detector.uses_topics else None
            predictions = detector.predict([record.text for record in batch], topics=topics)
            margins += [_margin(each.probabilities, detector.labels) for each in predictions]
            bar.update(len(batch))
            if time.monotonic() >= deadline:
                break
    log.info("the model scored %d posts; those that it is least sure of come first", len(margins))
    return [pool[at] for at in sorted(range(len(margins)), key=margins.__getitem__)]


def _margin(probabilities: dict[str, float], labels: Iterable[str]) -> float:
    """How far the likeliest class leads the next."""
    top = heapq.nlargest(2, (probabilities[label] for label in labels if probabilities))
    return top[0] - top[1] if len(top) == 2 else math.inf
