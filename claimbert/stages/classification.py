"""Fine-tune a classifier. The claim, stance and pair stages make examples, and hand them here."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bert.heads import BertForSequenceClassification
from bert.model import BertModel
from bert.packed import pack, to_device
from bert.shortcut import with_shortcut
from claimbert.evaluation import metrics
from claimbert.models.classifier import softmax, text_logits
from claimbert.models.embedder import BiEncoder
from claimbert.training.dataset import is_starter_only
from claimbert.training.examples import Examples, Sampler, balanced
from claimbert.training.launch import TrainingRun
from claimbert.training.loop import Task, fit
from claimbert.training.settings import Settings
from claimbert.training.world import World

log = logging.getLogger(__name__)


class Classification(Task):
    def __init__(
        self, model: Any, labels: list[str], train: Examples, val: Examples, settings: Settings
    ) -> None:
        super().__init__()
        self.model, self.labels, self.held_out = model, labels, val
        self.examples = balanced(train, labels, settings.balance)
        if long := sum(len(each.windows) > 1 for each in train if not settings.vectors):
            message = "%d training rows pass --max-length %d, and teach by their first window only"
            log.info(message, long, settings.max_length)
        self.sampler = Sampler(train, settings.seed)
        self.lengths = self.sampler.lengths

    def logits(self, examples: Examples) -> Tensor:
        if isinstance(self.model, BiEncoder):
            return self.model([each.windows for each in examples])
        batch = pack([each.windows[0] for each in examples], self.device)
        return self.model(with_shortcut(self.model, batch))

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        """The cross-entropy: minus the log of the probability given to the right answer."""
        examples = [self.examples[self.sampler.draw(index, epoch)] for index in indices]
        log_probabilities = self.logits(examples).float().log_softmax(1)  # (B, classes)
        targets = to_device(np.stack([each.target for each in examples]), self.device)
        if targets.dtype == torch.bool:  # a label: any class that it allows is right
            losses = -log_probabilities.masked_fill(~targets, -np.inf).logsumexp(1)
        else:  # a teacher: each class is as right as its probability
            losses = -(targets * log_probabilities).sum(1)
        weights = np.array([each.weight for each in examples], np.float32)
        return (losses * to_device(weights, self.device)).sum()

    def validate(self, world: World) -> dict[str, float]:
        inputs = [each.windows for each in self.held_out]
        logits = np.stack(world.map(lambda x: text_logits(self.model, x, self.labels), inputs))
        found, targets = softmax(logits), np.stack([each.target for each in self.held_out])
        if targets.dtype != bool:
            divergence = (targets * np.log((targets + 1e-12) / (found + 1e-12))).sum(1)
            agrees = targets.argmax(1) == found.argmax(1)
            return {"kl_loss": float(divergence.mean()), "agreement": float(agrees.mean())}
        sources = np.array([each.source for each in self.held_out])
        confusions = {
            name: self.confusion(name, found[sources == name], targets[sources == name])
            for name in dict.fromkeys(sources.tolist())
        }
        return {
            "macro_f1": float(np.mean([metrics.macro_f1(each) for each in confusions.values()])),
            **{f"{k}_macro_f1": float(metrics.macro_f1(v)) for k, v in confusions.items() if k},
            "accuracy": float(np.mean([metrics.accuracy(each) for each in confusions.values()])),
            "loss": float(-np.log((found * targets).sum(1) + 1e-12).mean()),
            "temperature": metrics.best_temperature(logits, targets),
        }

    def confusion(self, source: str, found: NDArray[Any], targets: NDArray[Any]) -> NDArray[Any]:
        """A source is judged by its own labels, each of which may allow several classes."""
        true = {tuple(target) for target in targets}
        taught = {tuple(each.target) for each in self.examples if each.source == source}
        own = sorted(true | {each for each in taught if not (targets & each).any()}, reverse=True)
        if len(own) == 1:  # a corpus of claims alone is still judged against the rest
            own.append(tuple(~targets[0]))
        gold = [own.index(tuple(target)) for target in targets]
        return metrics.confusion_matrix(gold, (found @ np.array(own).T).argmax(1), len(own))


def with_head(
    bert: BertModel, labels: list[str], run: TrainingRun
) -> BertForSequenceClassification:
    """A classifier, which goes on from the starting model's if that has the same labels."""
    model, saved = BertForSequenceClassification(bert, len(labels)), run.start.saved
    goes_on = saved.info and (saved.info.stage, saved.info.labels) == (run.settings.stage, labels)
    if goes_on and saved.has_head("classifier"):
        saved.load_head(model.classifier, "classifier")
    return model


def fit_and_save(task: Classification, run: TrainingRun, **info: Any) -> None:
    """`info` is what the model's folder says of it, beside its labels."""
    settings, start, output, _ = run
    figures = fit(task, run).best
    if isinstance(task.model, BertForSequenceClassification):
        # Temperature scaling goes into the weights, so every program that loads them is calibrated.
        for weight in task.model.classifier.parameters():
            weight.detach().div_(figures.get("temperature", 1.0))
    sizes = {"train": len(task.examples), "val": len(task.held_out)}
    info = {"starter_only": is_starter_only(settings, start.saved.info), **info}
    output.facts |= {"sizes": sizes, "validation": figures}
    output.save(task.model, start.preprocessor, labels=task.labels, **info)
