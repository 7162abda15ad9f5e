"""The labelling screen: one post at a time, one key for each."""

import math
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence

from claimbert.analyst.labelling.answers import Answers
from claimbert.output.screen import wrap
from data import Record
from data.corpora import DEFINITION
from data.labels import CLAIM, NO_CLAIM

_ANSWERS = {"c": CLAIM, "y": CLAIM, "1": CLAIM, "n": NO_CLAIM, "0": NO_CLAIM, "s": None}
_QUIT_KEYS = ("q", "\x04")
_KEY_HELP = "[c] claim   [n] not a claim   [s] skip   [u] undo   [q] quit"
_CLEAR, _BOLD, _PLAIN = "\x1b[H\x1b[2J", "\x1b[1m", "\x1b[0m"
_MAX_WIDTH = 90


def ask(posts: Sequence[Record], answers: Answers, split: str, keys: Iterator[str]) -> None:
    """Show each post and save its answer, until the posts run out or the user quits."""
    given: list[str | None] = []
    note, page = "", 0
    while len(given) < len(posts):
        post = posts[len(given)]
        heading = f"Post {len(given) + 1:,} of {len(posts):,} ({split}). Saved: {tally(answers)}."
        print(_CLEAR + _screen(heading, post, page, note), end="", flush=True)
        key = next(keys, "q").lower()
        if key in _QUIT_KEYS:
            return
        if key in _ANSWERS:
            answers.add(post, _ANSWERS[key], split)
            given.append(_ANSWERS[key])
            note, page = f"Last answer: {given[-1] or 'skip'}", 0
        elif key == "u" and given:
            label = given.pop()
            answers.take_back(posts[len(given)], label)
            note, page = f"Took back: {label or 'skip'}", 0
        elif key == "u":
            note = "Nothing to undo in this sitting"
        elif key == " ":
            page += 1


def tally(answers: Answers) -> str:
    counts = Counter(row["label"] for row in answers.rows)
    return f"{counts[CLAIM]:,} claim, {counts[NO_CLAIM]:,} not, {answers.skipped:,} skipped"


def _screen(heading: str, post: Record, page: int, note: str) -> str:
    size = shutil.get_terminal_size()
    width = max(10, min(size.columns - 1, _MAX_WIDTH))
    rule = "-" * width
    above = [*wrap(heading, width), "", *wrap(DEFINITION, width), rule]
    if post.topic:
        above += wrap(f"Topic: {post.topic}", width)[:1]
    key_help = [_KEY_HELP] if len(_KEY_HELP) <= width else wrap(_KEY_HELP, width)
    text = wrap(post.text, width)
    height = max(3, size.lines - len(above) - len(key_help) - 3)
    pages = math.ceil(len(text) / height)
    start = page % pages * height
    more = f"[space] more (page {page % pages + 1} of {pages})" if pages > 1 else ""
    shown = [f"{_BOLD}{line}{_PLAIN}" for line in text[start : start + height]]
    return "\n".join([*above, *shown, more, rule, *key_help, note])
