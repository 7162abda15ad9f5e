"""Our encoder and vocabulary trainer against the tokenizers library, on TweetEval's tweets.

    CLAIMBERT_CORPORA=path/to/corpora python -m benchmarks.tokenizing

Both sides get the same normalised tweets, and take turns. The library has two threads and we
have one. Every twentieth tweet is held out of training, to measure pieces per word on.
"""

import argparse
import gc
import os
import platform
import statistics
import time
from collections.abc import Callable
from typing import Any

import tokenizers

from benchmarks.common import corpus, spread
from bert.hub import find_checkpoint
from tokenizer import WordPieceTokenizer, normalize_tweet, train_vocabulary
from tokenizer.trainer import coverage
from tokenizer.vocabulary import CONTROLS, PLACEHOLDERS

SIZE = 30522


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=2, help="turns for each side (default 2)")
    rounds = max(1, parser.parse_args().rounds)
    os.environ.update(RAYON_NUM_THREADS="2", TOKENIZERS_PARALLELISM="true")
    path = corpus("tweeteval") / "tweets.txt"
    tweets = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    google = WordPieceTokenizer.from_pretrained(find_checkpoint("base"))

    print(
        f"{len(tweets):,} tweets; {platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}; tokenizers {tokenizers.__version__}\n"
    )
    seconds, texts = timed(lambda: [normalize_tweet(tweet) for tweet in tweets])
    print(f"normalize_tweet: {len(texts) / seconds:,.0f} tweets a second\n")
    compare_encoders(google, texts, rounds)
    compare_trainers(google, texts, rounds)


def compare_encoders(google: WordPieceTokenizer, texts: list[str], rounds: int) -> None:
    our_times, their_times = [], []
    for _ in range(rounds):
        cold = WordPieceTokenizer(google.pieces)
        seconds, ids = timed(cold.encode_ids, texts)
        our_times.append(seconds)
        seconds, encodings = timed(peer(google.ids).encode_batch_fast, texts)
        their_times.append(seconds)
        equal = sum(ours == theirs.ids for ours, theirs in zip(ids, encodings, strict=True))
        del ids, encodings

    print("| Encoder | Seconds | Tweets a second |\n|---|---|---|")
    for name, times in ("encode_ids, cold", our_times), ("encode_batch_fast", their_times):
        print(f"| {name} | {spread(times, 2)} | {len(texts) / statistics.mean(times):,.0f} |")
    speed = statistics.mean(their_times) / statistics.mean(our_times)
    print(f"\nSpeed: {speed:.2f} times the library's")
    print(f"Same ids: {equal:,} of {len(texts):,} tweets\n")


def compare_trainers(google: WordPieceTokenizer, texts: list[str], rounds: int) -> None:
    held_out = texts[::20]
    train = [text for index, text in enumerate(texts) if index % 20]
    our_times, their_times = [], []
    for _ in range(rounds):
        seconds, our_pieces = timed(train_vocabulary, train, SIZE)
        our_times.append(seconds)
        seconds, their_pieces = timed(train_peer, train)
        their_times.append(seconds)
    seconds, likely_pieces = timed(lambda: train_vocabulary(train, SIZE, score="likelihood"))

    print(f"| {SIZE:,} pieces | Seconds | Pieces per word | Unknown words |\n|---|---|---|---|")
    fits = []
    for name, duration, pieces in (
        ("frequency", spread(our_times, 2), our_pieces),
        ("tokenizers", spread(their_times, 2), their_pieces),
        ("likelihood", f"{seconds:.2f} (one run)", likely_pieces),
        ("Google's", "", google.pieces),
    ):
        fits.append(fit := coverage(WordPieceTokenizer(pieces), held_out))
        print(f"| {name} | {duration} | {fit.pieces_per_word:.4f} | {fit.unknown_rate:.3%} |")
    cost = statistics.mean(our_times) / statistics.mean(their_times)
    excess = fits[0].pieces_per_word / fits[1].pieces_per_word - 1
    print(f"\nTraining time: {cost:.2f} times the library's")
    print(f"Pieces per word on {len(held_out):,} held-out tweets: {excess:+.2%}")


def peer(ids: dict[str, int] | None = None) -> Any:
    """The library's uncased BERT tokenizer, told about the placeholders."""
    reference = tokenizers.BertWordPieceTokenizer(ids)
    reference.add_special_tokens(list(PLACEHOLDERS))
    return tokenizers.Tokenizer.from_str(reference.to_str())


def train_peer(texts: list[str]) -> list[str]:
    reference = peer()
    trainer = tokenizers.trainers.WordPieceTrainer(
        vocab_size=SIZE, special_tokens=[*CONTROLS, *PLACEHOLDERS], show_progress=False
    )
    reference.train_from_iterator(texts, trainer)
    ids = reference.get_vocab()
    return sorted(ids, key=ids.get)


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


if __name__ == "__main__":
    main()
