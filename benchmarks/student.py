"""Teach the student of `ready-rumours`, and write it into that model's folder.

    python -m benchmarks.student

The teacher reads some unlabelled texts from open sources, and the student learns to give the same
outputs. Its table starts as the teacher's vector for each token alone, so that it can also read
the words that those texts lack.
"""

import argparse
import random
from collections.abc import Collection
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from benchmarks import labelled, stories
from benchmarks.rumour_examples import (
    UNTAUGHT,
    as_read,
    denials_and_look_alikes,
    examples,
    fiction_and_dramatic_rumours,
    hard_posts,
    missed_kinds,
)
from claimbert import ready
from claimbert.models.rumour_model import RumourModel, Scores
from claimbert.models.student import StudentNetwork
from claimbert.models.text import chunks

WIDTH = 224  # columns of the table, at a byte each
BATCH, EPOCHS = 256, 12
TABLE_RATE, NETWORK_RATE = 6e-3, 2e-3
MOST_FROM_A_SOURCE = 12_000
TIMED_ON = {"alberta"}  # the speed benchmark's posts
OTHERS = {"written", "claimbuster"}  # only the labelled ones, as some debates are test data


def unlabelled_texts(left_out: Collection[str], count: int) -> list[str]:
    """All that the teacher learnt from, and more up to `count`."""
    generator = random.Random(0)
    sources = [
        list(labelled.sentences_of(name) if name == "reddit-text" else labelled.posts_of(name))
        for name in sorted(labelled.OPEN - UNTAUGHT - TIMED_ON - OTHERS)
    ]
    sources.append([row["text"] for row in stories.rows_of("stories/mediaeval.jsonl.gz")])
    replies = stories.rows_of("stories/pheme_replies.jsonl.gz")
    replies = [row for row in replies if row["split"] == "train" and row["event"] not in left_out]
    sources.append([row["text"] for row in replies])
    posts = [
        post
        for source in sources
        for post in generator.sample(source, min(len(source), MOST_FROM_A_SOURCE))
    ]
    generator.shuffle(posts)
    taught = missed_kinds() + hard_posts() + denials_and_look_alikes(english=True)
    taught += fiction_and_dramatic_rumours()
    texts = [each.text for each in taught + examples(english=True, left_out=left_out)]
    distinct = dict.fromkeys([*texts, *map(as_read, posts)])
    return [text for text in distinct if len(text.split()) > 2][:count]


def read_all(teacher: RumourModel, texts: list[str], saved: Path) -> Scores:
    if not saved.exists():
        parts = [teacher.score(some) for some in chunks(tqdm(texts, mininterval=30), 4096)]
        saved.parent.mkdir(parents=True, exist_ok=True)
        np.savez(
            saved,
            vectors=np.concatenate([each.vectors for each in parts]),
            grades=np.concatenate([each.grades for each in parts]),
            denial=np.concatenate([each.denial for each in parts]),
        )
    return Scores(**np.load(saved))


def first_network(of_tokens: Tensor) -> StudentNetwork:
    """At first, it gives a text the mean of the teacher's vectors for its tokens, centred."""
    centred = of_tokens - of_tokens.mean(0)
    components = torch.linalg.svd(centred, full_matrices=False).Vh[:WIDTH]  # (WIDTH, H)
    network = StudentNetwork(len(of_tokens), WIDTH, of_tokens.size(1))
    with torch.no_grad():
        table = centred @ components.T
        network.table.copy_(table / table.std())
        network.vector.weight.zero_()
        network.vector.weight[:, :WIDTH] = components.T
    return network


def teach(network: StudentNetwork, texts: list[list[int]], teachers: Scores) -> None:
    vectors, grades, denial = map(torch.from_numpy, vars(teachers).values())
    rest = [weight for name, weight in network.named_parameters() if name != "table"]
    groups = [{"params": [network.table], "lr": TABLE_RATE}, {"params": rest, "lr": NETWORK_RATE}]
    optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    steps = EPOCHS * -(-len(texts) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: 1 - step / steps)
    for _ in tqdm(range(EPOCHS), mininterval=30):
        for rows in torch.randperm(len(texts)).split(BATCH):
            outputs = network([texts[row] for row in rows.tolist()])
            loss = (
                4 * (1 - (outputs.vectors * vectors[rows]).sum(1)).mean()
                + functional.cross_entropy(outputs.grades, grades[rows])
                + functional.binary_cross_entropy_with_logits(outputs.denial, denial[rows])
            )
            loss.backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--teacher", type=Path, default=ready.FOLDER / "ready-rumours")
    parser.add_argument("--texts", type=int, default=70_000)
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="EVENT")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/student"), help="the teacher's outputs"
    )
    args = parser.parse_args()
    teacher = RumourModel(args.teacher)
    tokenizer = teacher.preprocessor.tokenizer
    words = [piece.removeprefix("##") for piece in tokenizer.pieces]
    of_tokens = read_all(teacher, words, args.out / "tokens.npz").vectors
    texts = unlabelled_texts(args.leave_out, args.texts)
    of_texts = read_all(teacher, texts, args.out / "texts.npz")

    torch.manual_seed(0)
    network = first_network(torch.from_numpy(of_tokens))
    teach(network, tokenizer.encode_ids(texts), of_texts)
    network.save(args.teacher)


if __name__ == "__main__":
    main()
