"""`--stage claim` on several corpora at once, or on from a model that grades claims.

Corpora know different things: one says claim or not, another how check-worthy. So an example has
the set of classes that its label allows, and the loss is minus the log of their summed probability.
With one class in each set, that is the cross-entropy of `claim.py`.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from torch import Tensor

from bert.heads import BertForSequenceClassification
from bert.packed import Tokens, pack, to_device
from claimbert.evaluation import metrics
from claimbert.models.classifier import softmax, text_logits
from claimbert.stages import claim
from claimbert.training.dataset import SHARES, data_hash, source_of
from claimbert.training.loop import Task, fit
from claimbert.training.output import Output
from claimbert.training.settings import Settings
from claimbert.training.start import StartingModel
from claimbert.training.world import World
from data import Record
from data.duplicates import duplicate_key
from data.errors import InputError
from data.labels import TWO_CLASSES, classes_of, labelled
from data.mixing import GRADES, Grades, rows_per_epoch, scale_of, split_corpora
from data.splits import balance
from tokenizer import normalize_tweet

OWN = "own"  # all the files that are no known corpus count as one
_THREE_CLASSES = ({"not_factual", "unimportant", "check_worthy"}, {"none", "for", "against"})

log = logging.getLogger(__name__)


def applies(records: list[Record], settings: Settings, start: StartingModel) -> bool:
    """Labels of the user's own, or that every corpus shares, stay as they are, in `claim.py`."""
    trained_on = (r for r in records if r.label is not None and r.split in ("train", None))
    classes = defaultdict(set)
    for (corpus, _), name in classes_of({(r.corpus, r.label or "") for r in trained_on}).items():
        classes[corpus].add(name)
    if settings.version == 1 or not classes or (len(classes) == 1 and not _is_graded(start)):
        return False
    if not all(scale_of(corpus, names) for corpus, names in classes.items()):
        log.warning("some labels are not grades of claim, so each is a class of its own")
        return False
    one_scheme = any(set().union(*classes.values()) <= scheme for scheme in _THREE_CLASSES)
    return _is_graded(start) or settings.data.binary or not one_scheme


def _is_graded(start: StartingModel) -> bool:
    return bool(start.saved.info and start.saved.info.graded)


def train(
    records: list[Record], settings: Settings, start: StartingModel, output: Output, world: World
) -> None:
    corpora, scales = on_one_scale(records)
    knows_worth = any(each in ({1}, {2}) for scale in scales.values() for each in scale.values())
    graded = (knows_worth or _is_graded(start)) and not settings.data.binary
    labels = GRADES if graded else list(TWO_CLASSES)
    train, val = split_rows(corpora, [row for row in records if row.split == "test"], settings)
    topics = claim.topics_of(train, val)

    def example(row: Record, windows: list[Tokens]) -> Example:
        grades = scales[row.corpus or OWN][str(row.label)]
        allowed = frozenset(min(grade, len(labels) - 1) for grade in grades)
        return Example(windows, allowed, row.corpus or OWN)

    examples, held_out = (
        list(map(example, rows, claim.windows_of(rows, start.preprocessor, bool(topics))))
        for rows in (train, val)
    )
    examples = merged(examples, [(_key(row), row.topic if topics else None) for row in train])
    output.begin(data_hash([ascii(labels), *map(Example.spelt, examples + held_out)]))
    model = claim.with_head(start.encoder(), labels, start, settings)
    task = Mixture(model, labels, examples, held_out, settings)

    figures = fit(task, settings, output, world).best
    info = claim.claim_info(train, list(TWO_CLASSES), topics, settings, start)
    claim.save(task, figures, settings, start, output, graded=graded, **info)
    claim.suggest_predicting(topics, settings)


# The data


class Example(NamedTuple):
    windows: list[Tokens]
    allowed: Grades
    corpus: str

    def spelt(self) -> str:
        return f"{[*map(tuple, self.windows)]} {sorted(self.allowed)} {self.corpus}"


def _key(record: Record) -> str:
    return duplicate_key(record.text, normalize_tweet)


def on_one_scale(
    records: list[Record],
) -> tuple[dict[str, list[Record]], dict[str, dict[str, Grades]]]:
    """Each corpus's labelled rows, and the grades that each of its classes allows."""
    corpora: dict[str, list[Record]] = defaultdict(list)
    for record in (record for record in records if record.split != "test"):
        corpora[record.corpus or OWN].append(record)
    scales = {}
    for name, rows in corpora.items():
        corpora[name], classes = labelled(rows)
        if not (scale := scale_of(name, classes)):
            raise InputError(f"{rows[0].source}: the labels {classes} are not grades of claim")
        scales[name] = scale
        read_as = (f"{c} as {' or '.join(GRADES[g] for g in sorted(scale[c]))}" for c in classes)
        log.info("%s: reading %s", name, "; ".join(read_as))
    return corpora, scales


def split_rows(
    corpora: dict[str, list[Record]], tests: list[Record], settings: Settings
) -> tuple[list[Record], list[Record]]:
    shares = None if settings.data.val else SHARES
    train, val = split_corpora(corpora, tests, shares, settings.seed, _key)
    if settings.data.balance == "sample":
        train = {name: balance(rows, settings.seed) for name, rows in train.items()}
    if not (any(train.values()) and any(val.values())):
        raise InputError(f"{source_of(settings)} has too few different texts to set some aside")
    return list(chain(*train.values())), list(chain(*val.values()))


def merged(examples: list[Example], keys: Sequence[Hashable]) -> list[Example]:
    """A text that two corpora label, and agree on, is one example that knows what both do."""
    first: dict[Hashable, int] = {}
    kept: list[Example] = []
    for example, key in zip(examples, keys, strict=True):
        at = first.setdefault(key, len(kept))
        if (
            at < len(kept)
            and kept[at].corpus != example.corpus
            and kept[at].allowed & example.allowed
        ):
            kept[at] = kept[at]._replace(allowed=kept[at].allowed & example.allowed)
        else:
            kept.append(example)
    return kept


# A batch, its loss and the score


class Mixture(Task):
    """The loop deals out slots. Each corpus fills its slots with its next rows, epoch by epoch."""

    def __init__(
        self,
        model: BertForSequenceClassification,
        labels: list[str],
        examples: list[Example],
        held_out: list[Example],
        settings: Settings,
    ) -> None:
        super().__init__()
        self.model, self.labels, self.examples, self.held_out = model, labels, examples, held_out
        sizes = Counter(each.corpus for each in examples)
        self.quotas = rows_per_epoch(sizes)
        shares = (f"{name} {self.quotas[name]:,} (it has {n:,})" for name, n in sizes.items())
        log.info("rows in an epoch: %s", ", ".join(shares))
        random, corpora = (
            np.random.default_rng(settings.seed),
            np.array([e.corpus for e in examples]),
        )
        self.orders = {name: random.permutation(np.flatnonzero(corpora == name)) for name in sizes}
        self.slots = [(name, n) for name, quota in self.quotas.items() for n in range(quota)]
        first_epoch = (self.example(slot, 0) for slot in range(len(self.slots)))
        self.lengths = np.array([len(each.windows[0].ids) for each in first_epoch])

        # `--balance` works within each corpus, and leaves the mean weight of its rows at 1.
        counts = Counter((each.corpus, each.allowed) for each in examples)
        power, totals = claim.WEIGHT_POWERS[settings.data.balance], dict.fromkeys(sizes, 0.0)
        for (corpus, _), count in counts.items():
            totals[corpus] += count ** (1 - power)
        self.weights = {k: n**-power * sizes[k[0]] / totals[k[0]] for k, n in counts.items()}

    def example(self, slot: int, epoch: int) -> Example:
        corpus, number = self.slots[slot]
        order = self.orders[corpus]
        return self.examples[order[(epoch * self.quotas[corpus] + number) % len(order)]]

    def as_masks(self, sets: Sequence[Grades]) -> np.ndarray:
        return np.array([[n in allowed for n in range(len(self.labels))] for allowed in sets])

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        examples = [self.example(index, epoch) for index in indices]
        logits = self.model(pack([each.windows[0] for each in examples], self.device)).float()
        allowed = to_device(self.as_masks([each.allowed for each in examples]), self.device)
        losses = -logits.log_softmax(1).masked_fill(~allowed, -np.inf).logsumexp(1)
        weights = np.array([self.weights[e.corpus, e.allowed] for e in examples], np.float32)
        return (losses * to_device(weights, self.device)).sum()

    def validate(self, world: World) -> dict[str, float]:
        """Each corpus's macro-F1, over the classes that it has, and first their mean."""
        texts = [each.windows for each in self.held_out]
        logits = np.stack(world.map(lambda some: text_logits(self.model, some, self.labels), texts))
        probabilities, figures = softmax(logits), {}
        for corpus in dict.fromkeys(each.corpus for each in self.held_out):
            rows = [n for n, each in enumerate(self.held_out) if each.corpus == corpus]
            seen = {each.allowed for each in self.examples + self.held_out if each.corpus == corpus}
            own = {self.held_out[n].allowed for n in rows}
            classes = sorted(own | {s for s in seen if not any(s & o for o in own)}, key=sorted)
            if len(classes) == 1:  # a corpus of claims alone is still judged against the rest
                classes.append(frozenset(range(len(self.labels))) - classes[0])
            gold = [classes.index(self.held_out[n].allowed) for n in rows]
            predicted = (probabilities[rows] @ self.as_masks(classes).T).argmax(1)
            confusion = metrics.confusion_matrix(gold, predicted, len(classes))
            figures[f"{corpus}_macro_f1"] = float(metrics.macro_f1(confusion))
        allowed = self.as_masks([each.allowed for each in self.held_out])
        return {
            "macro_f1": float(np.mean(list(figures.values()))),
            **figures,
            "loss": float(-np.log((probabilities * allowed).sum(1) + 1e-12).mean()),
            "temperature": metrics.best_temperature(logits, allowed),
        }
