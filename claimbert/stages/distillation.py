"""`--stage claim --teacher MODEL`: knowledge distillation (Hinton et al. 2015).

The student learns to give the teacher's probabilities, which say more than a label does: how sure
to be. No label is read, so any pile of posts will do.
"""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from bert.heads import BertForSequenceClassification
from bert.packed import Tokens, pack, to_device
from claimbert.models.classifier import Classifier, softmax, text_logits
from claimbert.models.loader import TrainedModel
from claimbert.models.text import CHUNK, chunks
from claimbert.output.files import replacing
from claimbert.output.terminal import progress_bar
from claimbert.stages import claim
from claimbert.training.dataset import data_hash, source_of
from claimbert.training.loop import Task, fit
from claimbert.training.output import Output
from claimbert.training.settings import Settings
from claimbert.training.start import StartingModel
from claimbert.training.world import World
from data import Record
from data.download import cache_folder
from data.duplicates import duplicate_key
from data.errors import InputError
from data.splits import assign_splits
from tokenizer import normalize_tweet

HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 2000

log = logging.getLogger(__name__)


def train(settings: Settings, start: StartingModel, output: Output, world: World) -> None:
    teacher = TrainedModel(str(settings.data.teacher), "claim")
    taught, uses_topics = teacher.info, teacher.info.uses_topics
    splits = split_rows(claim.read_claims(settings, output), uses_topics, settings)
    windows = [claim.windows_of(rows, start.preprocessor, uses_topics) for rows in splits]
    output.begin(
        data_hash([ascii(teacher.checksums), *(ascii(w) for each in windows for w in each)])
    )

    classifier = Classifier(teacher, str(world.device), world.precision)
    examples, held_out = (
        list(map(Example, inputs, teacher_probabilities(classifier, rows, world)))
        for rows, inputs in zip(splits, windows, strict=True)
    )
    del classifier  # the teacher may be far larger than the student

    model = claim.with_head(start.encoder(), taught.labels, start, settings)
    if start.saved.folder and not settings.model.vocab:
        # Words that the posts lack would keep their vectors while the others moved away.
        model.bert.embeddings.requires_grad_(False)
    task = Distillation(model, taught.labels, examples, held_out)
    figures = fit(task, settings, output, world).best

    corpora = {*taught.corpora, *(row.corpus for row in splits[0] if row.corpus)}
    kept = ("claim_meaning", "thresholds", "graded", "uses_topics", "starter_only")
    info = {name: getattr(taught, name) for name in kept} | {"corpora": sorted(corpora)}
    claim.save(task, figures, settings, start, output, **info)
    claim.suggest_predicting({str(row.topic) for row in splits[0] if uses_topics}, settings)


# The data


class Example(NamedTuple):
    windows: list[Tokens]
    target: NDArray[np.float32]  # the teacher's probability of each class


def split_rows(
    records: list[Record], uses_topics: bool, settings: Settings
) -> tuple[list[Record], list[Record]]:
    """Training and validation rows: each text once, and none that the test split has."""

    def key(row: Record) -> str:
        return f"{row.topic if uses_topics else ''} {duplicate_key(row.text, normalize_tweet)}"

    distinct: dict[str, Record] = {}
    for row in sorted(records, key=lambda row: {"test": 0, "val": 1}.get(row.split or "", 2)):
        if normalize_tweet(row.text):
            distinct.setdefault(key(row), row)
    train = [row for row in distinct.values() if row.split in ("train", None)]
    val = [row for row in distinct.values() if row.split == "val"]
    if uses_topics and (blank := next((row for row in train + val if not row.topic), None)):
        raise InputError(
            f"{blank.where}: the teacher was trained with topics, and the row has none"
        )
    if train and not val:
        share = min(HELD_OUT_SHARE, MOST_HELD_OUT / len(train))
        unlabelled = [replace(row, label=None) for row in train]
        drawn = assign_splits(unlabelled, {"train": 1 - share, "val": share}, settings.seed, key)
        pairs = list(zip(train, drawn, strict=True))
        train, val = ([row for row, split in pairs if split == name] for name in ("train", "val"))
    if not (train and val):
        raise InputError(
            f"{source_of(settings)} has too few different texts outside its test split"
        )
    return train, val


def teacher_probabilities(
    teacher: Classifier, rows: list[Record], world: World
) -> NDArray[np.float32]:
    """The teacher's pass. Each chunk's result is cached, for a resumed run or the next student."""
    (folder := cache_folder() / "teacher-1").mkdir(parents=True, exist_ok=True)

    def of_chunk(chunk: list[Record], bar: tqdm) -> NDArray[np.float32]:
        inputs = claim.windows_of(chunk, teacher.preprocessor, teacher.info.uses_topics)
        identity = ascii([teacher.saved.checksums, world.precision, inputs])
        path = folder / f"{hashlib.sha256(identity.encode()).hexdigest()}.npy"
        if not path.exists():
            found = [list(each.values()) for each in teacher.probabilities(inputs)]
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.save(file, np.array(found, np.float32))
        bar.update(len(chunk) * world.size)
        return np.load(path)

    with progress_bar(desc="teacher", total=len(rows), unit=" rows", is_long=True) as bar:
        results = world.map(lambda some: [of_chunk(c, bar) for c in some], [*chunks(rows, CHUNK)])
    return np.concatenate(results)


# A batch, its loss and the score


class Distillation(Task):
    def __init__(
        self,
        model: BertForSequenceClassification,
        labels: list[str],
        examples: list[Example],
        held_out: list[Example],
    ) -> None:
        super().__init__()
        self.model, self.labels, self.examples, self.held_out = model, labels, examples, held_out
        self.lengths = np.array([len(example.windows[0].ids) for example in examples])

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        examples = [self.examples[index] for index in indices]
        logits = self.model(pack([example.windows[0] for example in examples], self.device))
        targets = to_device(np.stack([example.target for example in examples]), self.device)
        return cross_entropy(logits.float(), targets, reduction="sum")

    def validate(self, world: World) -> dict[str, float]:
        """The KL divergence from the teacher, and how often the two pick the same class."""
        texts, targets = zip(*self.held_out, strict=True)
        logits = world.map(lambda some: text_logits(self.model, some, self.labels), texts)
        teacher, student = np.stack(targets), softmax(np.stack(logits))
        divergence = (teacher * np.log((teacher + 1e-12) / (student + 1e-12))).sum(1)
        agrees = teacher.argmax(1) == student.argmax(1)
        return {"kl_loss": float(divergence.mean()), "agreement": float(agrees.mean())}
