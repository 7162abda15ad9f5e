"""The small networks on top of the encoder that turn its vectors into answers.

Every head returns logits: scores that a softmax would turn into probabilities.
"""

import torch
from torch import Tensor, nn

from bert.config import BertConfig
from bert.model import BertModel, initialise
from bert.packed import PackedBatch


class BertClassifier(nn.Module):
    """One class for each text, from the pooled [CLS] vector."""

    def __init__(self, bert: BertModel, classes: int) -> None:
        super().__init__()
        self.bert = bert
        self.dropout = nn.Dropout(bert.config.hidden_dropout_prob)
        self.classifier = nn.Linear(bert.config.hidden_size, classes)
        initialise(self.classifier, bert.config)

    def forward(self, batch: PackedBatch) -> Tensor:
        pooled = self.bert(batch.only()).pooler_output  # (B, H)
        return self.classifier(self.dropout(pooled))  # (B, classes)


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


class BertPretrainer(nn.Module):
    """The two tasks that BERT learns language from: masked words, and the next sentence."""

    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.bert = bert
        self.masked_words = MaskedWordHead(bert.config)
        self.next_sentence = nn.Linear(bert.config.hidden_size, 2)  # class 0: it does follow
        initialise(self.next_sentence, bert.config)

    def forward(self, batch: PackedBatch, masked: Tensor) -> tuple[Tensor, Tensor]:
        """Word logits at the tokens that `masked` indexes, and next-sentence logits by text."""
        output = self.bert(batch.only(masked))
        at_masks = output.last_hidden_state[: len(masked)]
        words = self.masked_words(at_masks, self.bert.embeddings.word.weight)
        return words, self.next_sentence(output.pooler_output)
