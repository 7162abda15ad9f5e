"""`--stage mlm`: masked language modelling. Hide some tokens, and learn to say what they were.

    shown    [CLS] bike [MASK] halved crashes [SEP]
    target              lanes

`train` is the whole stage. Below it come its parts, in the order that it uses them.
"""

import logging
from collections.abc import Sequence, Sized
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from bert.heads import BertPretrainer
from bert.model import BertModel
from bert.packed import PackedBatch, Tokens, pack, to_device
from bert.shortcut import with_shortcut
from claimbert.models.guessing import mask_guesses
from claimbert.models.text import Preprocessor, chunks
from claimbert.output.terminal import describe
from claimbert.training.launch import StartingModel, TrainingRun
from claimbert.training.loop import Task, evaluating, fit
from claimbert.training.next_command import suggest_stage
from claimbert.training.pretraining_text import Corpus, read_corpus
from claimbert.training.settings import MASK_RATE, Settings
from claimbert.training.world import World
from data.errors import InputError
from tokenizer.base import Tokenizer

VALIDATION = 2**32 - 1  # an "epoch" of its own, so that held-out masks never change
Figures = dict[str, float]

log = logging.getLogger(__name__)


def train(run: TrainingRun) -> None:
    settings, start, output, _ = run
    corpus = read_corpus(run)
    output.begin(corpus.hash)
    model = with_heads(start.encoder(), start)
    task = MaskedLM(model, corpus, settings)

    fit_and_save(task, run)  # the loop, which calls `MaskedLM.forward`
    suggest_stage(settings, "claim", "--init", output.folder)


def with_heads(bert: BertModel, start: StartingModel) -> BertPretrainer:
    """The encoder with BERT's two pre-training heads: the starting model's, if it has them."""
    model = BertPretrainer(bert)
    for name in ("masked_words", "next_sentence"):
        if start.saved.has_head(name):
            start.saved.load_head(model.get_submodule(name), name)
        elif start.saved.folder and name == "masked_words":
            log.info("%s has no masked-word head, so that starts from nothing", start.saved.name)
    return model


# The data


class Passages:
    """Each text, cut where it would pass the model's length, so that none of it goes unread."""

    def __init__(self, corpus: Corpus, held_out: bool) -> None:
        self._corpus = corpus
        texts = corpus.sentences[corpus.held_out == held_out]
        room = corpus.preprocessor.rules.max_length - 2
        parts = -(-(texts["end"] - texts["start"]) // room)
        number_in_text = np.arange(parts.sum()) - np.repeat(parts.cumsum() - parts, parts)
        self._starts = np.repeat(texts["start"], parts) + room * number_in_text
        self.lengths = np.minimum(np.repeat(texts["end"], parts) - self._starts, room)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> Tokens:
        start, end = self._starts[index], self._starts[index] + self.lengths[index]
        return self._corpus.preprocessor.join(self._corpus.tokens(start, end))


# A batch


class Masked(NamedTuple):
    ids: list[int]  # what the model sees
    positions: list[int]  # where it must guess
    targets: list[int]  # what was there


class MaskedBatch(NamedTuple):
    inputs: PackedBatch
    positions: Tensor  # among the batch's T tokens
    targets: Tensor


class Masker:
    """Hides a share of a text's tokens, `rate`, for the model to guess."""

    def __init__(
        self, tokenizer: Tokenizer, whole_words: bool = False, rate: float = MASK_RATE
    ) -> None:
        self.tokenizer, self.whole_words, self.rate = tokenizer, whole_words, rate
        self._ordinary = [i for i in range(len(tokenizer)) if i not in tokenizer.special_ids]

    def __call__(self, ids: Sequence[int], random: np.random.Generator) -> Masked:
        """Of the chosen tokens, 80% become [MASK], 10% a random piece, and 10% stay.

        [MASK] never occurs after pre-training, so the model must learn to doubt the tokens that it
        can see as well.
        """
        positions = self.choose(ids, random)
        shown = list(ids)
        for position, draw in zip(positions, random.random(len(positions)), strict=True):
            if draw < 0.8:
                shown[position] = self.tokenizer.mask_id
            elif draw < 0.9:
                shown[position] = self._ordinary[random.integers(len(self._ordinary))]
        return Masked(shown, positions, [ids[position] for position in positions])

    def choose(self, ids: Sequence[int], random: np.random.Generator) -> list[int]:
        """The positions to hide, in order: at least one, and never a special token's."""
        units = self._units(ids)
        wanted = max(1, round(self.rate * sum(map(len, units))))
        order = [units[index] for index in random.permutation(len(units))]
        positions: list[int] = []
        for unit in order:
            if len(positions) + len(unit) <= wanted:
                positions += unit
        return sorted(positions or (order[0] if order else []))

    def _units(self, ids: Sequence[int]) -> list[list[int]]:
        """The positions that may be chosen, in the groups that are chosen together."""
        units: list[list[int]] = []
        for position, token in enumerate(ids):
            if token in self.tokenizer.special_ids:
                continue
            continues = self.whole_words and self.tokenizer.continues_word(token)
            if continues and units and units[-1][-1] == position - 1:
                units[-1].append(position)
            else:
                units.append([position])
        return units

    def batch(
        self, inputs: list[Tokens], generators: list[np.random.Generator], device: torch.device
    ) -> MaskedBatch:
        shown, positions, targets, offset = [], [], [], 0
        for tokens, random in zip(inputs, generators, strict=True):
            masked = self(tokens.ids, random)
            shown.append(tokens._replace(ids=masked.ids))
            positions += [offset + position for position in masked.positions]
            targets += masked.targets
            offset += len(tokens.ids)
        tensors = to_device(np.array([positions, targets], np.int64), device)
        return MaskedBatch(pack(shown, device), *tensors)


class Maskers(NamedTuple):
    training: Masker
    validation: Masker

    def of_epoch(self, epoch: int) -> Masker:
        return self.validation if epoch == VALIDATION else self.training


def maskers(tokenizer: Tokenizer, settings: Settings) -> Maskers:
    """Validation hides 15% whatever `--mask-rate` is, so that runs can be compared."""
    return Maskers(
        training=Masker(tokenizer, settings.whole_words, settings.mask_rate),
        validation=Masker(tokenizer, settings.whole_words, MASK_RATE),
    )


def generators(seed: int, epoch: int, indices: Sequence[int]) -> list[np.random.Generator]:
    """One for each example, so that its masks are new each epoch, and the same in any batch."""
    return [np.random.default_rng([seed, epoch, index]) for index in indices]


# The loss and the score


def logits_of(model: BertPretrainer, inputs: PackedBatch, masked: Tensor) -> tuple[Tensor, Tensor]:
    """Word logits (masked tokens, vocabulary), and next-sentence logits (B, 2)."""
    return model(with_shortcut(model, inputs, masked), masked)


class PretrainingTask(Task):
    """What this stage's task shares with the next sentence's."""

    examples: Sized
    held_out: Sized
    most_validated = 1000  # examples

    def totals(self, indices: list[int]) -> dict[str, list[float]]:
        """For these held-out examples, the `loss_and_hits` of "mlm", of "nsp" or of both."""
        raise NotImplementedError

    def validate(self, world: World) -> Figures:
        """The means of `totals`, over a fixed sample of the held-out examples."""
        count, figures = len(self.held_out), {}
        sample = np.random.default_rng(0).choice(count, min(count, self.most_validated), False)
        batches = list(chunks(sorted(sample.tolist()), 32))
        found = world.map(lambda some: list(map(self.totals, some)), batches)
        for task in found[0]:
            *sums, targets = np.sum([batch[task] for batch in found], axis=0).tolist()
            for name, total in zip(("loss", "accuracy", "chance"), sums, strict=True):
                figures[f"{task}_{name}"] = total / max(targets, 1)
        return figures


class MaskedLM(PretrainingTask):
    examples: Passages
    held_out: Passages

    def __init__(self, model: BertPretrainer, corpus: Corpus, settings: Settings) -> None:
        super().__init__()
        self.model, self.seed, self.tokenizer = model, settings.seed, corpus.preprocessor.tokenizer
        self.examples = Passages(corpus, held_out=False)
        self.held_out = Passages(corpus, held_out=True) or self.examples
        self.lengths = self.examples.lengths
        self.maskers = maskers(self.tokenizer, settings)
        self.targets_per_example = max(1.0, settings.mask_rate * float(self.lengths.mean()))
        self.commonest = corpus.commonest()
        self.shown = {t: ids_with_mask(t, corpus.preprocessor) for t in settings.show}
        model.bert.pooler.requires_grad_(False)  # these two serve only the next sentence
        model.next_sentence.requires_grad_(False)

    def batch(self, passages: Passages, indices: Sequence[int], epoch: int) -> MaskedBatch:
        inputs = [passages[index] for index in indices]
        masker = self.maskers.of_epoch(epoch)
        return masker.batch(inputs, generators(self.seed, epoch, indices), self.device)

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        batch = self.batch(self.examples, indices, epoch)
        logits, _ = logits_of(self.model, batch.inputs, batch.positions)
        loss = cross_entropy(logits.float(), batch.targets, reduction="sum")
        # Dividing by a constant, and not by this batch's count, gives every target equal weight.
        return loss / self.targets_per_example

    def totals(self, indices: list[int]) -> dict[str, list[float]]:
        batch = self.batch(self.held_out, indices, VALIDATION)
        logits, _ = logits_of(self.model, batch.inputs, batch.positions)
        return {"mlm": loss_and_hits(logits, batch.targets, self.commonest[0])}

    def show_progress(self, world: World) -> None:
        for text, ids in self.shown.items() if world.is_first else ():
            with evaluating(self, world):
                guesses = mask_guesses(self.model, self.tokenizer, ids)
            log.info("  %s  %s", text, " | ".join(guesses))


def ids_with_mask(text: str, preprocessor: Preprocessor) -> list[int]:
    tokenizer, longest = preprocessor.tokenizer, preprocessor.rules.max_length
    ids = tokenizer.encode(preprocessor.normalize(text), max_length=longest, allow_mask=True).ids
    if tokenizer.mask_id not in ids:
        raise InputError(f"--show {text!r} has no [MASK] to guess")
    return ids


def loss_and_hits(logits: Tensor, targets: Tensor, commonest: int) -> list[float]:
    """The summed loss; how often the model is right, and the commonest answer; and of how many."""
    loss = cross_entropy(logits.float(), targets, reduction="sum")
    right, by_chance = (logits.argmax(1) == targets).sum(), (targets == commonest).sum()
    return [float(loss), float(right), float(by_chance), len(targets)]


# Training and saving


def fit_and_save(task: PretrainingTask, run: TrainingRun) -> None:
    """The held-out figures are printed, and kept, from before training and from after it."""
    if task.held_out is task.examples:
        log.warning("the corpus is too small to hold any out, so it is scored on what it trains on")
    with evaluating(task, run.world):
        before = task.validate(run.world)
    if run.world.is_first:
        print(f"held-out, before: {describe(before)}", flush=True)
    task.show_progress(run.world)

    after = fit(task, run).best
    if run.world.is_first:
        print(f"held-out, after: {describe(after)}")

    model = task.get_submodule("model")
    for name in ("masked_words", "next_sentence"):
        was_trained = model.get_parameter(f"{name}.bias").requires_grad
        if not (was_trained or run.start.saved.has_head(name)):
            delattr(model, name)  # or its random weights would pass for trained ones
    sizes = {"train": len(task.lengths), "val": min(len(task.held_out), task.most_validated)}
    run.output.facts |= {"sizes": sizes, "validation_before": before, "validation": after}
    run.output.save(model, run.start.preprocessor)
