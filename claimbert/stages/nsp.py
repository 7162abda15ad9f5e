"""`--stage nsp`: next sentence prediction. Learn whether one text follows another.

    [CLS] bike lanes work . [SEP] they halved crashes . [SEP]      follows
    [CLS] bike lanes work . [SEP] she sang in italian . [SEP]      unrelated

As in BERT, masked language modelling goes on beside it, unless `--nsp-alone` is given.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from bert.heads import BertPretrainer
from bert.packed import Tokens, pack, to_device
from claimbert.stages import mlm
from claimbert.training.dataset import source_of
from claimbert.training.launch import TrainingRun
from claimbert.training.next_command import suggest_stage
from claimbert.training.pretraining_text import Corpus, read_corpus
from claimbert.training.world import World
from data.errors import InputError

FOLLOWS, UNRELATED = 0, 1  # the classes of Google's next-sentence head
Halves = tuple[NDArray[Any], ...]  # true pairs: first halves, second halves, and which are held out
Splits = tuple["Pairs", "Pairs"]  # training and held-out pairs
Guesses = tuple[Tensor, Tensor]  # logits, and the true classes


def train(run: TrainingRun) -> None:
    settings, start, output, _ = run
    corpus = read_corpus(run, start.preprocessor.sentences)
    pairs = split_pairs(corpus, [consecutive(corpus), replies(corpus)], run)
    output.begin(corpus.hash)
    model = mlm.with_heads(start.encoder(), start)
    maskers = mlm.maskers(start.preprocessor.tokenizer, settings)
    task = NextSentence(model, pairs, settings.seed, None if settings.nsp_alone else maskers)
    mlm.fit_and_save(task, run)
    suggest_stage(settings, "claim", "--init", output.folder)


# The data


def consecutive(corpus: Corpus) -> Halves:
    """Two sentences in a row."""
    sentences = corpus.sentences
    first = np.flatnonzero(sentences["document"][:-1] == sentences["document"][1:])
    return sentences[first], sentences[first + 1], corpus.held_out[first]


def replies(corpus: Corpus) -> Halves:
    """A whole post, and a whole reply to it."""
    document = corpus.sentences["document"]
    numbers, firsts, counts = np.unique(document, return_index=True, return_counts=True)
    documents, posts = corpus.documents[numbers], corpus.sentences[firsts]
    posts["end"], posts["hash"] = corpus.sentences["end"][firsts + counts - 1], documents["hash"]
    by_id = np.argsort(documents["id"], kind="stable")
    parent = by_id[np.searchsorted(documents["id"][by_id], documents["parent"]) % len(by_id)]
    found = (documents["id"][parent] == documents["parent"]) & (documents["parent"] != 0)
    reply = np.flatnonzero(found & (documents["parent"] != documents["id"]))
    held_out = corpus.held_out[firsts]
    return posts[parent[reply]], posts[reply], held_out[reply] | held_out[parent[reply]]


class Pairs:
    """Every true pair, and as many false ones, which are drawn afresh each time.

    A false pair takes its second half from another true pair, so that the second half alone gives
    nothing away.
    """

    def __init__(self, corpus: Corpus, true: list[Halves], held_out: bool) -> None:
        self.corpus, room = corpus, corpus.preprocessor.room(pair=True)
        first, second, in_held_out = (np.concatenate(column) for column in zip(*true, strict=True))
        # Truth goes by content: a repeated sentence has all the successors of all its copies.
        self._true = np.unique(_key(first, second))
        self._first, self._second = first[in_held_out == held_out], second[in_held_out == held_out]
        self._others = second[np.unique(second["hash"], return_index=True)[1]]
        if not held_out or len(self._second) > 20:
            self._others = self._second

        # A first half that everything follows can have no false pair, so it is of no use.
        known, successors = np.unique(self._true >> np.uint64(32), return_counts=True)
        followed_by = successors[np.searchsorted(known, self._first["hash"].astype(np.uint64))]
        useful = followed_by < len(np.unique(self._others["hash"]))
        self._first, self._second = self._first[useful], self._second[useful]
        sizes = [half["end"] - half["start"] for half in (self._first, self._second)]
        # Both kinds get the true pair's length, so that sorting by length mixes them evenly.
        self.lengths = np.minimum(np.repeat(sizes[0] + sizes[1], 2), room)

    def __len__(self) -> int:
        return len(self.lengths)

    def draw(self, index: int, random: np.random.Generator) -> tuple[Tokens, int]:
        """The input, and its class: even indices are true pairs."""
        pair, relation = divmod(index, 2)
        first, second = self._first[pair], self._second[pair]
        while relation == UNRELATED and self._follows(first, second):
            second = self._others[random.integers(len(self._others))]
        halves = (self.corpus.tokens(half["start"], half["end"]) for half in (first, second))
        return self.corpus.preprocessor.join(*halves), relation

    def _follows(self, first: Any, second: Any) -> bool:
        key = _key(first, second)
        return bool(self._true[np.searchsorted(self._true, key) % len(self._true)] == key)


def _key(first: Any, second: Any) -> Any:
    return first["hash"].astype(np.uint64) << np.uint64(32) | second["hash"].astype(np.uint64)


def split_pairs(corpus: Corpus, true: list[Halves], run: TrainingRun) -> Splits:
    train, held_out = (Pairs(corpus, true, each) for each in (False, True))
    if not train:
        raise InputError(
            f"{source_of(run.settings)} has no sentence pairs to learn from, or too few: they come "
            "from texts of several sentences, and from replies (with id and parent columns). "
            "Add such texts, or skip this stage and go on to --stage claim"
        )
    return train, held_out or train


# A batch, its loss and the score


class NextSentence(mlm.PretrainingTask):
    """With `maskers`, BERT's own pre-training: each pair is masked too, and the losses added."""

    examples: Pairs
    held_out: Pairs

    def __init__(
        self, model: BertPretrainer, pairs: Splits, seed: int, maskers: mlm.Maskers | None = None
    ) -> None:
        super().__init__()
        self.examples, self.held_out = pairs
        self.model, self.seed, self.lengths = model, seed, self.examples.lengths
        self.maskers = maskers
        self.commonest = {"nsp": FOLLOWS, "mlm": self.examples.corpus.commonest()[0]}
        mask_rate = maskers.training.rate if maskers else 0.0
        self.targets_per_example = max(1.0, mask_rate * float(self.lengths.mean()))
        model.masked_words.requires_grad_(maskers is not None)

    def guess(self, pairs: Pairs, indices: Sequence[int], epoch: int) -> dict[str, Guesses]:
        generators = mlm.generators(self.seed, epoch, indices)
        inputs, classes = zip(*map(pairs.draw, indices, generators), strict=True)
        relations = to_device(classes, self.device)
        if not self.maskers:
            no_masks = relations[:0]
            _, logits = mlm.logits_of(self.model, pack(inputs, self.device), no_masks)
            return {"nsp": (logits, relations)}
        batch = self.maskers.of_epoch(epoch).batch(list(inputs), generators, self.device)
        word_logits, pair_logits = mlm.logits_of(self.model, batch.inputs, batch.positions)
        return {"mlm": (word_logits, batch.targets), "nsp": (pair_logits, relations)}

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        losses = {
            task: cross_entropy(logits.float(), targets, reduction="sum")
            for task, (logits, targets) in self.guess(self.examples, indices, epoch).items()
        }
        return losses.get("mlm", 0) / self.targets_per_example + losses["nsp"]

    def totals(self, indices: list[int]) -> dict[str, list[float]]:
        found = self.guess(self.held_out, indices, mlm.VALIDATION)
        return {task: mlm.loss_and_hits(*found[task], self.commonest[task]) for task in found}

    def validate(self, world: World) -> mlm.Figures:
        figures = super().validate(world)
        both = {"loss": figures["mlm_loss"] + figures["nsp_loss"]} if self.maskers else {}
        return both | figures
