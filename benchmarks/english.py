"""How much of each corpus is taken for another language than English.

    CLAIMBERT_CORPORA=path/to/corpora python -m benchmarks.english [--fit]

`--fit` first writes tokenizer/language.bin anew. Its English words are from ClaimBuster, Reddit
and the tweets on Hurricane Sandy. Its other words are drawn from the multilingual vocabulary, which
spans a hundred languages, so no text in another language that is scored here was fitted on.
"""

import argparse
import json
import math
import random
from collections import Counter
from pathlib import Path

import regex
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.common import corpus
from bert.hub import find_checkpoint
from claimbert import ready
from data import Columns, read_records
from tokenizer import language

SAMPLE = 1000  # texts of each file, evenly spaced
FILES = {  # each pattern, and its text column where that has no usual name
    **dict.fromkeys(("checkthat/*train*", "claimbuster/*", "claimify/*", "lesa/*", "ukp/*")),
    **dict.fromkeys(("policlaim/test/*", "rumoureval/*", "snopes/*.tsv", "tweeteval/*.txt")),
    "posts/reddit/*.csv": "title",
    "posts/polis/*": "comment-body",
    "posts/ucc.csv": None,
    "posts/kazemi.tsv": "iclaim",
    "events/*.csv": None,
    "events/small/*": None,
    **dict.fromkeys(("checkthat-multi/*train*", "germeval/*", "normalised-claims/*")),
}


def texts_of(path: Path, column: str | None = None) -> list[str]:
    return [record.text for record in read_records(str(path), Columns(text=column))]


def english_words() -> Counter[str]:
    texts = texts_of(corpus("claimbuster"))[::4]
    texts += texts_of(corpus("events") / "2012_sandy_hurricane.csv")
    for path in sorted(corpus("posts").glob("reddit/*.csv")):
        texts += texts_of(path, "title")
    rows = (corpus("posts") / "goemotions.tsv").read_text(encoding="utf-8").splitlines()
    texts += [row.partition("\t")[0] for row in rows]
    return Counter(word.lower() for text in texts for word in language.words_to_judge(text))


def other_words(english: Counter[str]) -> Counter[str]:
    """Words of one piece or two, each piece drawn by its probability."""
    folder = find_checkpoint(ready.MULTI["name"], weights=False, revision=ready.MULTI["revision"])
    listed = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    draw = random.Random(0)

    def drawn(pattern: str) -> list[str]:
        fitting = {piece: math.exp(s) for piece, s in listed if regex.fullmatch(pattern, piece)}
        return draw.choices(list(fitting), list(fitting.values()), k=200_000)

    pairs = zip(drawn(r"▁[\p{Latin}]+"), drawn(r"[\p{Latin}]+"), strict=True)
    words = [start[1:] + end * (draw.random() < 0.4) for start, end in pairs]
    words += ["ж" * draw.randint(1, 12) for _ in range(10_000)]
    return Counter(word.lower() for word in words if word[1:] or not word.isascii())


def fit() -> None:
    english = english_words()
    sides = [english, other_words(english)]
    buckets = [language.features(word) for side in sides for word in side]
    flat = torch.tensor([bucket for each in buckets for bucket in each])
    owners = torch.repeat_interleave(torch.tensor(list(map(len, buckets))))
    is_other = torch.tensor([float(side is not english) for side in sides for _ in side])
    shares = torch.cat([torch.tensor(list(side.values())) / side.total() for side in sides])
    weights = torch.zeros(language.BUCKETS, requires_grad=True)
    optimizer = torch.optim.Adam([weights], lr=0.05)
    for _ in range(150):
        odds = torch.zeros(len(buckets)).index_add(0, owners, weights[flat])
        loss = binary_cross_entropy_with_logits(odds, is_other, reduction="none")
        optimizer.zero_grad()
        (loss @ shares + 5e-6 * weights.square().sum()).backward()
        optimizer.step()
    stored = (weights.detach() * language.UNIT).round().clamp(-127, 127).to(torch.int8)
    language.WEIGHTS.write_bytes(stored.numpy().tobytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fit", action="store_true", help="fit the weights first")
    if parser.parse_args().fit:
        fit()
    print("| File | Texts | Not English |\n|---|---|---|")
    for pattern, column in FILES.items():
        folder, _, inside = pattern.partition("/")
        for path in sorted(corpus(folder).glob(inside)):
            texts = texts_of(path, column)
            texts = texts[:: max(1, len(texts) // SAMPLE)]
            share = sum(not language.is_english(text) for text in texts) / len(texts)
            print(f"| {folder}: {path.name} | {len(texts):,} | {share:.1%} |")


if __name__ == "__main__":
    main()
