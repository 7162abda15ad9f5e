"""`--recipe paper` for mlm, nsp and claim: where Baker (2022) departs from BERT.

- A new vocabulary is laid over the old embeddings by position.
- Sentences end at every full stop, comma and semicolon.
- Masked words are predicted as a bag of words, from [CLS].
- The next sentence is learned alone, by a new head, and never from replies.

Its hyperparameters are in `claimbert/training/recipes.py`.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from bert.heads import BertPretrainer
from bert.model import initialise
from bert.shortcut import with_shortcut
from claimbert.stages import mlm, nsp
from claimbert.training.launch import TrainingRun
from claimbert.training.next_command import suggest_stage
from claimbert.training.pretraining_text import Corpus, read_corpus
from claimbert.training.settings import Settings
from tokenizer.base import Tokenizer
from tokenizer.sentences import split_at_punctuation


def rows_by_position(table: Tensor, old: Tokenizer, new: Tokenizer) -> Tensor:
    """New ids over old rows, so that each piece starts with some other piece's embedding."""
    return table[torch.arange(len(new)) % len(table)]


class BagOfWords(mlm.MaskedLM):
    """From [CLS] alone, a new layer says which words were masked, wherever they were."""

    def __init__(self, model: BertPretrainer, corpus: Corpus, settings: Settings) -> None:
        super().__init__(model, corpus, settings)
        config = model.bert.config
        self.bag = nn.ModuleDict({"words": nn.Linear(config.hidden_size, config.vocab_size)})
        initialise(self.bag, config)
        model.masked_words.requires_grad_(False)
        model.bert.pooler.requires_grad_(True)

    def guess(self, batch: mlm.MaskedBatch) -> tuple[Tensor, Tensor, Tensor]:
        """The summed loss, each text's logits (B, vocabulary), and the text of each masked word."""
        inputs = with_shortcut(self.model, batch.inputs, masked=batch.positions[:0])
        logits = self.bag["words"](self.model.bert(inputs).pooler_output).float()
        texts = torch.bucketize(batch.positions, batch.inputs.starts, right=True) - 1
        bag = torch.zeros_like(logits)
        bag[texts, batch.targets] = 1
        loss = nn.functional.binary_cross_entropy_with_logits(logits, bag, reduction="none")
        return loss.mean(1).sum(), logits, texts

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        return self.guess(self.batch(self.examples, indices, epoch))[0]

    def totals(self, indices: list[int]) -> dict[str, list[float]]:
        """A word counts as right if it is among the top k, where k different words were masked."""
        batch = self.batch(self.held_out, indices, mlm.VALIDATION)
        loss, logits, texts = self.guess(batch)
        ranks = (logits[texts] >= logits[texts, batch.targets][:, None]).sum(1)
        sizes = torch.stack([texts, batch.targets]).unique(dim=1)[0].bincount()
        right = float((ranks <= sizes[texts]).sum())
        words = zip(batch.targets.tolist(), sizes[texts].tolist(), strict=True)
        by_chance = sum(word in self.commonest[:k] for word, k in words)
        return {"mlm": [float(loss) * self.targets_per_example, right, by_chance, len(texts)]}


def train_mlm(run: TrainingRun) -> None:
    settings, start, output, _ = run
    corpus = read_corpus(run, split_at_punctuation)
    output.begin(corpus.hash)
    model = mlm.with_heads(start.encoder(rows_by_position), start)
    mlm.fit_and_save(BagOfWords(model, corpus, settings), run)
    suggest_stage(settings, "nsp", "--init", output.folder)


def train_nsp(run: TrainingRun) -> None:
    settings, start, output, _ = run
    corpus = read_corpus(run, split_at_punctuation)
    pairs = nsp.split_pairs(corpus, [nsp.consecutive(corpus)], run)
    output.begin(corpus.hash)
    model = BertPretrainer(start.encoder(rows_by_position))
    if start.saved.has_head("masked_words"):  # it is only passed on
        start.saved.load_head(model.masked_words, "masked_words")
    mlm.fit_and_save(nsp.NextSentence(model, pairs, settings.seed), run)
    suggest_stage(settings, "claim", "--init", output.folder)
