"""The small networks on top of the encoder that turn its vectors into answers.

Each takes what `BertModel` does: padded tensors, or a packed batch. Either way the encoder hands it
a `BertOutput`, with every token's state (B, L, H), their mask (B, L) and the pooled vector (B, H).
Each returns logits: scores that a softmax would turn into probabilities.
"""

import json
import logging
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from bert.checkpoint import load_weights, read_checkpoint, write_checkpoint
from bert.config import BertConfig
from bert.errors import ModelError
from bert.model import BertModel, initialise
from bert.packed import PackedBatch

log = logging.getLogger(__name__)


class BertWithHead(nn.Module):
    """What the models below share: the encoder, loading and saving."""

    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.bert = bert

    def pooled(
        self, ids: Tensor | PackedBatch, mask: Tensor | None, segments: Tensor | None
    ) -> Tensor:
        """One vector for each text (B, H). `bert.model.Pooler` makes it from all the states."""
        return self.bert(ids, mask, segments).pooler_output

    @classmethod
    def from_pretrained(cls, name_or_folder: str | Path) -> Self:
        """Load a checkpoint that has this head, by its name or folder, in fp32 and eval mode."""
        config, weights, folder = read_checkpoint(name_or_folder)
        model = cls(BertModel.from_weights(config, weights, folder))
        load_weights(model, weights, source=folder, optional=["bert."])
        return model.eval()

    def save_pretrained(self, folder: str | Path) -> None:
        """Write config.json and model.safetensors, which transformers can load too."""
        write_checkpoint(Path(folder), self, self.bert.config, type(self).__name__)


class BertForSequenceClassification(BertWithHead):
    """One class for each text, from its pooled vector."""

    def __init__(self, bert: BertModel, classes: int = 2) -> None:
        super().__init__(bert)
        self.labels = [f"LABEL_{number}" for number in range(classes)]
        self.dropout = nn.Dropout(bert.config.hidden_dropout_prob)
        self.classifier = nn.Linear(bert.config.hidden_size, classes)
        initialise(self.classifier, bert.config)

    def forward(
        self,
        input_ids: Tensor | PackedBatch,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> Tensor:
        pooled = self.pooled(input_ids, attention_mask, token_type_ids)  # (B, H)
        return self.classifier(self.dropout(pooled))  # (B, classes)

    @classmethod
    def from_pretrained(cls, name_or_folder: str | Path, num_labels: int | None = None) -> Self:
        """A checkpoint with no classifier, such as Google's, gets an untrained one."""
        config, weights, folder = read_checkpoint(name_or_folder)
        trained = len(weights.get("classifier.bias", ()))
        if trained and num_labels not in (None, trained):
            raise ModelError(f"{name_or_folder} has {trained} classes, not {num_labels}")
        model = cls(BertModel.from_weights(config, weights, folder), trained or num_labels or 2)
        if trained:
            load_weights(model.classifier, weights, "classifier.", source=folder)
            names = json.loads((folder / "config.json").read_bytes()).get("id2label") or {}
            model.labels = [names.get(str(n), label) for n, label in enumerate(model.labels)]
        else:
            log.warning("%s has no classifier, so it gets a random one to train", name_or_folder)
        return model.eval()

    def save_pretrained(self, folder: str | Path) -> None:
        write_checkpoint(Path(folder), self, self.bert.config, type(self).__name__, self.labels)


class MaskedWordHead(nn.Module):
    """Scores every piece of the vocabulary as the one that belongs at a position.

    It has no output matrix of its own: a piece's score is the dot product with that piece's input
    embedding. The two are then said to be *tied*.
    """

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.dense = nn.Linear(config.hidden_size, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))
        initialise(self, config)

    def forward(self, hidden: Tensor, word_embeddings: Tensor) -> Tensor:
        hidden = self.norm(nn.functional.gelu(self.dense(hidden)))
        return nn.functional.linear(hidden, word_embeddings, self.bias)  # (positions, vocabulary)


class BertForMaskedLM(BertWithHead):
    """For each position, a score for every piece that could stand there."""

    def __init__(self, bert: BertModel) -> None:
        super().__init__(bert)
        self.masked_words = MaskedWordHead(bert.config)

    def forward(
        self,
        input_ids: Tensor | PackedBatch,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> Tensor:
        hidden = self.bert(input_ids, attention_mask, token_type_ids).last_hidden_state
        return self.word_logits(hidden)  # (B, L, vocabulary)

    def word_logits(self, hidden: Tensor) -> Tensor:
        return self.masked_words(hidden, self.bert.embeddings.word.weight)


class BertForNextSentencePrediction(BertWithHead):
    """For each pair of texts, whether the second follows the first (class 0) or not (class 1)."""

    def __init__(self, bert: BertModel) -> None:
        super().__init__(bert)
        self.next_sentence = nn.Linear(bert.config.hidden_size, 2)
        initialise(self.next_sentence, bert.config)

    def forward(
        self,
        input_ids: Tensor | PackedBatch,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
    ) -> Tensor:
        return self.next_sentence(self.pooled(input_ids, attention_mask, token_type_ids))  # (B, 2)


class BertPretrainer(BertForNextSentencePrediction, BertForMaskedLM):
    """Both of those at once, from one pass of the encoder. This is how BERT learns language."""

    def forward(self, batch: PackedBatch, masked: Tensor) -> tuple[Tensor, Tensor]:  # type: ignore[override]
        """Word logits at the tokens that `masked` indexes, and next-sentence logits by text."""
        output = self.bert(batch)
        at_masks = batch.states_at(output.last_hidden_state, masked)  # (masked tokens, H)
        return self.word_logits(at_masks), self.next_sentence(output.pooler_output)
