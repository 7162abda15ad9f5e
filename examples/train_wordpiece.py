"""Learn a WordPiece vocabulary in the plainest way, and print each merge.

    python examples/train_wordpiece.py [POSTS.txt]

Every word starts as single characters. Then the commonest pair of neighbours is joined into a new
piece, again and again. `tokenizer/merges.py` makes the same merges, without counting afresh.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from tokenizer import WordPieceTokenizer, normalize_tweet
from tokenizer.vocabulary import CONTROLS, PLACEHOLDERS
from tokenizer.words import WordSplitter

STARTER_POSTS = Path(__file__).resolve().parent.parent / "data/starter/posts.jsonl"  # model-written
MERGES = 300


def merges(word_counts: Counter[str]) -> Iterator[tuple[str, str, str, int]]:
    """Each merge in turn: its two parts, the new piece, and how often the pair occurred."""
    spellings = {word: characters(word) for word in word_counts}
    while True:
        pair_counts: Counter[tuple[str, str]] = Counter()
        for word, pieces in spellings.items():
            for pair in pairwise(pieces):
                pair_counts[pair] += word_counts[word]
        if not pair_counts:
            return  # every word is one piece
        left, right = max(sorted(pair_counts), key=lambda pair: pair_counts[pair])
        joined = left + right.removeprefix("##")
        for pieces in spellings.values():
            for at in range(len(pieces) - 1):
                if pieces[at : at + 2] == [left, right]:
                    pieces[at : at + 2] = [joined]
        yield left, right, joined, pair_counts[left, right]


def characters(word: str) -> list[str]:
    """hug -> h ##u ##g, where ## marks a piece that continues a word."""
    return [word[0]] + [f"##{character}" for character in word[1:]]


def count_words(posts: list[str]) -> Counter[str]:
    """[RT], [MEN], [TAG] and [URL] are whole tokens from the start, so they are not counted."""
    splitter = WordSplitter(lowercase=True)
    texts = [normalize_tweet(post, hashtag_words=True) for post in posts]
    words = [word for text in texts for word in splitter.split(text)]
    return Counter(word for word in words if word not in PLACEHOLDERS)


def main(path: Path = STARTER_POSTS, count: int = MERGES) -> None:
    posts = path.read_text(encoding="utf-8").splitlines()
    if path.suffix == ".jsonl":
        posts = [json.loads(line)["text"] for line in posts]
    word_counts = count_words(posts)

    alphabet = {piece for word in word_counts for piece in characters(word)}
    vocabulary = [*CONTROLS, *PLACEHOLDERS, *sorted(alphabet)]
    for number, (left, right, joined, times) in enumerate(merges(word_counts), start=1):
        print(f"{number:>4}  {left} + {right} -> {joined}  ({times} times)")
        if joined not in vocabulary:  # two different pairs can spell the same piece
            vocabulary.append(joined)
        if number == count:
            break

    post = "RT @amy: The council is rethinking bike lanes #SafeStreets https://t.co/x1"
    encoding = WordPieceTokenizer(vocabulary).encode(normalize_tweet(post, hashtag_words=True))
    print(f"\nWith these {len(vocabulary)} pieces:", *encoding.tokens)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else STARTER_POSTS)
