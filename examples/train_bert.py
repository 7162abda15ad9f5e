"""Pre-train the tiny BERT on masked words and the next sentence, then fine-tune it to find claims.

    python examples/train_bert.py

This is `train.py --stage nsp` and then `--stage claim`, on padded tensors and with no bookkeeping.
In the shapes, B is the number of texts in a batch, L their length in tokens, and H the hidden size.
"""

import json
import math
import random
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from bert.heads import BertForSequenceClassification, BertPretrainer
from tokenizer import Encoding, WordPieceTokenizer, normalize_tweet, split_sentences

POSTS = Path(__file__).resolve().parent.parent / "data/starter/posts.jsonl"  # model-written
BATCH_SIZE, MAX_LENGTH, MASK_RATE = 16, 128, 0.15
FOLLOWS, UNRELATED = 0, 1


class Batch(NamedTuple):
    ids: Tensor  # (B, L)
    is_real: Tensor  # (B, L) false at padding
    segments: Tensor  # (B, L) 0 in the first text, 1 in the second
    classes: Tensor  # (B) the right answer for each text


def padded(examples: list[tuple[Encoding, int]]) -> Batch:
    def grid(rows: list[list[int]]) -> Tensor:
        return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)

    ids = grid([text.ids for text, _ in examples])
    is_real = grid([[1] * len(text.ids) for text, _ in examples]).bool()
    segments = grid([text.type_ids for text, _ in examples])
    return Batch(ids, is_real, segments, torch.tensor([answer for _, answer in examples]))


def in_batches(examples: list[tuple[Encoding, int]], dice: random.Random) -> list[Batch]:
    mixed = dice.sample(examples, len(examples))
    return [padded(mixed[at : at + BATCH_SIZE]) for at in range(0, len(mixed), BATCH_SIZE)]


def sentence_pairs(posts: list[str], dice: random.Random) -> list[tuple[str, str, int]]:
    """Each two sentences in a row, and the first of them again with some other second."""
    sentences = [[post[start:end] for start, end in split_sentences(post)] for post in posts]
    true = [pair for own in sentences for pair in pairwise(own)]
    pairs = []
    for first, second in true:
        other = dice.choice([each for _, each in true if each != second])
        pairs += [(first, second, FOLLOWS), (first, other, UNRELATED)]
    return pairs


def hide(ids: Tensor, wordpiece: WordPieceTokenizer, dice: random.Random) -> tuple[Tensor, Tensor]:
    """Choose 15% of each text's tokens. Returns the ids to show, and where to guess: (B, L)."""
    shown, is_chosen = ids.clone(), torch.zeros_like(ids, dtype=torch.bool)
    ordinary = [piece for piece in range(len(wordpiece)) if piece not in wordpiece.special_ids]
    for row, text in enumerate(ids.tolist()):
        places = [at for at, piece in enumerate(text) if piece not in wordpiece.special_ids]
        count = min(len(places), max(1, round(MASK_RATE * len(places))))
        for at in dice.sample(places, count):
            is_chosen[row, at] = True
            choices = [wordpiece.mask_id, dice.choice(ordinary), text[at]]
            shown[row, at] = dice.choices(choices, weights=[80, 10, 10])[0]
    return shown, is_chosen


def pretraining_loss(
    model: BertPretrainer, batch: Batch, shown: Tensor, is_chosen: Tensor, masks_per_text: float
) -> Tensor:
    output = model.bert(shown, batch.is_real, batch.segments)  # states (B, L, H), pooled (B, H)
    word_logits = model.word_logits(output.last_hidden_state[is_chosen])  # (masks, vocabulary)
    word_loss = cross_entropy(word_logits, batch.ids[is_chosen], reduction="sum")
    pair_loss = cross_entropy(model.next_sentence(output.pooler_output), batch.classes)
    # Divided by the usual number of masks, each mask counts the same in any batch.
    return word_loss / (masks_per_text * len(shown)) + pair_loss


def claim_loss(model: BertForSequenceClassification, batch: Batch) -> Tensor:
    return cross_entropy(model(batch.ids, batch.is_real, batch.segments), batch.classes)


def train(model: nn.Module, steps: list[Any], loss_of: Callable[..., Tensor], lr: float) -> None:
    """Move the weights once for each of `steps`, which holds the arguments of `loss_of`."""
    matrices, others = ([w for w in model.parameters() if w.ndim == n] for n in (2, 1))
    groups = [{"params": matrices, "weight_decay": 0.01}, {"params": others, "weight_decay": 0.0}]
    optimizer = torch.optim.AdamW(groups, fused=True)
    total, warmup, recent = len(steps), math.ceil(0.1 * len(steps)), []
    model.train()
    for step, arguments in enumerate(steps):
        for group in optimizer.param_groups:  # the rate rises to `lr`, and then falls towards 0
            group["lr"] = lr * min((step + 1) / warmup, (total - step) / (total - warmup))
        loss = loss_of(model, *arguments)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        recent.append(loss.item())
        if len(recent) == 25:
            print(f"  step {step + 1} of {total}: mean loss {sum(recent) / 25:.2f}", flush=True)
            recent.clear()


def main(epochs: int = 3) -> float:
    dice, wordpiece = random.Random(0), WordPieceTokenizer.from_pretrained("tiny")
    torch.manual_seed(0)  # for dropout, and the classifier's first weights
    rows = [json.loads(line) for line in POSTS.read_bytes().splitlines()]

    def encode(*texts: str) -> Encoding:
        first, *second = (normalize_tweet(text, hashtag_words=True) for text in texts)
        return wordpiece.encode(first, second[0] if second else None, MAX_LENGTH)

    def labelled(split: str) -> list[tuple[Encoding, int]]:
        own = [row for row in rows if row["split"] == split]
        return [(encode(row["text"]), int(row["label"] == "claim")) for row in own]

    print("Pre-training, on the training posts without their labels")
    posts, steps = [row["text"] for row in rows if row["split"] == "train"], []
    for _ in range(epochs):  # each has new false pairs and new masks
        pairs = [(encode(a, b), answer) for a, b, answer in sentence_pairs(posts, dice)]
        usual = MASK_RATE * sum(len(text.ids) - 3 for text, _ in pairs) / len(pairs)
        steps += [(b, *hide(b.ids, wordpiece, dice), usual) for b in in_batches(pairs, dice)]
    pretrainer = BertPretrainer.from_pretrained("tiny")
    train(pretrainer, steps, pretraining_loss, lr=2e-4)

    print("Fine-tuning: the same encoder, under a new head")
    classifier, examples = BertForSequenceClassification(pretrainer.bert), labelled("train")
    batches = [(batch,) for _ in range(epochs) for batch in in_batches(examples, dice)]
    train(classifier, batches, claim_loss, lr=5e-4)

    test = padded(labelled("test"))
    with torch.no_grad():
        said = classifier.eval()(test.ids, test.is_real, test.segments).argmax(1)
    accuracy = (said == test.classes).float().mean().item()
    print(f"Accuracy on {len(said)} test posts: {accuracy:.2f}, where guessing gets 0.50")
    return accuracy


if __name__ == "__main__":
    main()
