"""`--stage claim`: fine-tune a classifier that says whether a text makes a claim."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bert.heads import BertForSequenceClassification
from bert.model import BertModel
from bert.packed import Tokens, pack, to_device
from claimbert.evaluation import metrics
from claimbert.models.classifier import softmax, text_logits
from claimbert.models.new_vocabulary import Resize, rows_by_piece
from claimbert.models.text import Preprocessor
from claimbert.training.dataset import data_hash, is_starter_only, read_data, split_data
from claimbert.training.loop import Task, fit
from claimbert.training.next_command import suggest, suggest_evaluating
from claimbert.training.output import Output
from claimbert.training.settings import Settings
from claimbert.training.start import StartingModel
from claimbert.training.world import World
from data import Record
from data.corpora import DEFINITION, meaning_of_claim
from data.errors import InputError
from data.labels import labelled

# A class's weight in the loss is its rarity to this power.
WEIGHT_POWERS = {"none": 0.0, "sample": 0.0, "soft": 0.5, "weights": 1.0}

log = logging.getLogger(__name__)


def train(
    records: list[Record],
    settings: Settings,
    start: StartingModel,
    output: Output,
    world: World,
    resize: Resize = rows_by_piece,
) -> None:
    records, labels = labelled(records, binary=settings.data.binary)
    splits = split_data(settings, records, lambda record: record.text)
    topics = topics_of(*splits)
    examples, held_out = (
        as_examples(rows, windows_of(rows, start.preprocessor, bool(topics)), labels)
        for rows in splits
    )
    output.begin(hash_of(labels, examples, held_out))
    model = with_head(start.encoder(resize), labels, start, settings)
    task = Classification(model, labels, examples, held_out, settings)

    figures = fit(task, settings, output, world).best
    info = claim_info(splits[0], labels, topics, settings, start)
    save(task, figures, settings, start, output, **info)
    if settings.data.paths and any(record.split == "test" for record in records):
        suggest_evaluating(settings)
    else:
        suggest_predicting(topics, settings)


# The data


class Example(NamedTuple):
    windows: list[Tokens]  # training reads the first, and validation all
    label: int


def read_claims(settings: Settings, output: Output) -> list[Record]:
    records, held_out = list(read_data(settings)), settings.data.hold_out_topic
    topics = sorted({record.topic for record in records if record.topic})
    if held_out and held_out not in topics:
        raise InputError(f"no row has the topic {held_out!r}; the topics are {topics}")
    records = [record for record in records if not held_out or record.topic != held_out]
    output.note_splits(record.split for record in records)
    return records


def topics_of(train: list[Record], val: list[Record]) -> set[str]:
    """The training rows' topics, unless there is only one, which would tell the model nothing."""
    topics = {record.topic for record in train if record.topic}
    if len(topics) < 2:
        return set()
    log.info("%d topics, so each input is the pair (topic, text)", len(topics))
    if blank := next((record for record in (*train, *val) if not record.topic), None):
        raise InputError(
            f"{blank.where}: the topic is blank, where other rows have one; fill it in, "
            "or train without topics with --topic-column none"
        )
    return topics


def windows_of(
    rows: Sequence[Record], preprocessor: Preprocessor, uses_topics: bool
) -> list[list[Tokens]]:
    texts = preprocessor.pieces(row.text for row in rows)
    if not uses_topics:
        return [preprocessor.windows(text) for text in texts]
    return list(
        map(preprocessor.windows, texts, preprocessor.pieces(row.topic or "" for row in rows))
    )


def as_examples(rows: list[Record], inputs: list[list[Tokens]], labels: list[str]) -> list[Example]:
    return list(map(Example, inputs, (labels.index(str(row.label)) for row in rows)))


def hash_of(labels: list[str], train: Iterable[Example], val: Iterable[Example]) -> str:
    def spelt(example: Example) -> str:
        windows = (f"Tokens(ids={ids}, first_length={first})" for ids, first in example.windows)
        return f"Example(windows=[{', '.join(windows)}], label={example.label})"

    return data_hash([ascii(labels), *map(spelt, train), "'val'", *map(spelt, val)])


def with_head(
    bert: BertModel, labels: list[str], start: StartingModel, settings: Settings
) -> BertForSequenceClassification:
    """A classifier, which goes on from the starting model's if that has the same labels."""
    model, before = BertForSequenceClassification(bert, len(labels)), start.saved.info
    if before and (before.stage, before.labels) == (settings.stage, labels):
        start.saved.load_head(model.classifier, "classifier")
    return model


# A batch, its loss and the score


class Classification(Task):
    class_weights: Tensor

    def __init__(
        self,
        model: BertForSequenceClassification,
        labels: list[str],
        examples: Sequence[Example],
        held_out: Sequence[Example],
        settings: Settings,
    ) -> None:
        super().__init__()
        self.model, self.labels, self.examples, self.held_out = model, labels, examples, held_out
        self.lengths = np.array([len(example.windows[0].ids) for example in examples])
        if long := sum(len(example.windows) > 1 for example in examples):
            message = "%d training rows pass --max-length %d, and teach by their first window only"
            log.info(message, long, settings.model.max_length)

        tally = Counter(example.label for example in examples)
        counts = np.array([tally[index] for index in range(len(labels))])
        log.info("training rows: %s", ", ".join(map("{:,} {}".format, counts, labels)))
        if missing := [label for index, label in enumerate(labels) if not tally[index]]:
            log.warning("no training row is labelled %s, so it can't be learnt", ", ".join(missing))
        weights = np.maximum(counts, 1) ** -WEIGHT_POWERS[settings.data.balance]
        weights /= np.average(weights, weights=counts)  # so that the mean example weighs 1
        self.register_buffer("class_weights", torch.tensor(weights).float(), persistent=False)

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        examples = [self.examples[index] for index in indices]
        logits = self.model(pack([example.windows[0] for example in examples], self.device))
        gold = to_device([example.label for example in examples], self.device)
        return cross_entropy(logits.float(), gold, self.class_weights, reduction="sum")

    def validate(self, world: World) -> dict[str, float]:
        texts, gold = zip(*self.held_out, strict=True)
        logits = np.stack(world.map(lambda some: text_logits(self.model, some, self.labels), texts))
        confusion = metrics.confusion_matrix(gold, logits.argmax(1), len(self.labels))
        return {
            "macro_f1": float(metrics.macro_f1(confusion)),
            "accuracy": float(metrics.accuracy(confusion)),
            "loss": float(-np.log(softmax(logits)[range(len(gold)), gold] + 1e-12).mean()),
            "temperature": metrics.best_temperature(logits, gold),
        }


# Saving


def claim_info(
    train: list[Record],
    labels: list[str],
    topics: set[str],
    settings: Settings,
    start: StartingModel,
) -> dict[str, Any]:
    meanings = sorted(filter(None, {meaning_of_claim(record.corpus) for record in train}))
    is_starter = is_starter_only(settings, start.saved.info)
    unstated = DEFINITION if is_starter else "as its training data has it"
    return {
        "claim_meaning": settings.data.meaning or "; or ".join(meanings) or unstated,
        "uses_topics": bool(topics),
        "thresholds": {"claim": 0.5} if labels == ["no_claim", "claim"] else {},
        "corpora": sorted(filter(None, {record.corpus for record in train})),
    }


def save(
    task: Any,  # a `Classification`, or a task with the same attributes
    figures: dict[str, float],
    settings: Settings,
    start: StartingModel,
    output: Output,
    **info: Any,
) -> None:
    # Temperature scaling goes into the weights, so every program that loads them is calibrated.
    with torch.no_grad():
        for weight in task.model.classifier.parameters():
            weight.div_(figures.get("temperature", 1.0))
    sizes = {"train": len(task.examples), "val": len(task.held_out)}
    info = {
        "labels": task.labels,
        "starter_only": is_starter_only(settings, start.saved.info),
        **info,
    }
    facts = {"sizes": sizes, "validation": figures}
    output.save(task.model, start.preprocessor, facts, "BertForSequenceClassification", **info)


def suggest_predicting(topics: set[str], settings: Settings) -> None:
    topic = ["--topic", min(topics)] if topics else []
    suggest("predict", "--model", settings.out, *topic, "--text", "Rents doubled in a year.")
