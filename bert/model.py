"""BERT's encoder (Devlin et al. 2019), in the order that data flows through it.

    ids -> Embeddings -> EncoderLayer x N -> one vector for each token -> Pooler -> one for the text

In the shape comments, B is the number of texts in the batch, L their length in tokens, H the hidden
size, A the number of attention heads, and D = H / A.

On a first reading, skip `layout`: it does nothing to a padded batch. A batch may also come packed,
without padding (`bert/packed.py`). The layers then see its T tokens as (T, H), but the pooler and
the heads always get (B, L, H) and a mask.

Everything that trains or predicts runs this file. But to predict, or to train on a GPU,
`SelfAttention` is swapped for a faster twin (`bert/fused.py`). `claimbert inspect` never swaps it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from bert.checkpoint import load_weights, read_checkpoint, without_weights, write_checkpoint
from bert.config import BertConfig
from bert.dropout import Dropout
from bert.errors import ModelError
from bert.packed import PADDED, Layout, PackedBatch


class Embeddings(nn.Module):
    """A token starts as the sum of three learned vectors: which piece, where, in which text."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.word = nn.Embedding(config.vocab_size, config.hidden_size)
        self.position = nn.Embedding(config.max_position_embeddings, config.hidden_size)
        self.segment = nn.Embedding(config.type_vocab_size, config.hidden_size)
        self.norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.dropout = nn.Dropout(config.hidden_dropout_prob)

    def forward(self, ids: Tensor, positions: Tensor, segments: Tensor) -> Tensor:
        summed = self.word(ids) + self.segment(segments) + self.position(positions)  # (B, L, H)
        return self.dropout(self.norm(summed))


class SelfAttention(nn.Module):
    """Each token takes a weighted average of all the tokens, and chooses the weights itself.

    Its *query* says what it looks for, each token's *key* says what that token offers, and the
    *value* is what is handed over. Several heads do this side by side, each in D dimensions.
    """

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.heads = config.num_attention_heads
        self.query = nn.Linear(config.hidden_size, config.hidden_size)
        self.key = nn.Linear(config.hidden_size, config.hidden_size)
        self.value = nn.Linear(config.hidden_size, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, config.hidden_size)
        self.dropout = Dropout(config.attention_probs_dropout_prob)

    def forward(
        self, hidden: Tensor, is_real: Tensor, layout: Layout = PADDED
    ) -> tuple[Tensor, Tensor]:
        """What each token gathered (B, L, H), and the weights. `is_real` is false at padding."""
        query = self.split_heads(self.query(hidden), layout)  # (B, A, L, D)
        key = self.split_heads(self.key(hidden), layout)
        value = self.split_heads(self.value(hidden), layout)
        weights = attention_weights(query, key, is_real)  # (B, A, L, L)
        mixed = self.dropout(weights) @ value  # (B, A, L, D)
        return self.output(self.join_heads(mixed, layout)), weights

    def split_heads(self, vectors: Tensor, layout: Layout = PADDED) -> Tensor:
        # (B, L, H) -> (B, L, A, D) -> (B, A, L, D)
        return layout.to_grid(vectors).unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def join_heads(self, vectors: Tensor, layout: Layout = PADDED) -> Tensor:
        # (B, A, L, D) -> (B, L, A, D) -> (B, L, H)
        return layout.from_grid(vectors.transpose(1, 2).flatten(2))


def attention_weights(query: Tensor, key: Tensor, is_real: Tensor) -> Tensor:
    """How much each token (row) attends to each token (column). Every row sums to 1."""
    # A sum of D products grows like the root of D. Unscaled, the softmax would be all or nothing.
    scores = query @ key.transpose(-1, -2) / math.sqrt(query.size(-1))  # (B, A, L, L)
    # Padding gets the lowest score there is, which the softmax turns into a weight of 0.
    scores = scores.masked_fill(~is_real[:, None, None, :], torch.finfo(scores.dtype).min)
    return scores.softmax(dim=-1)


class FeedForward(nn.Module):
    """Two dense layers that work on each token alone. Two thirds of a layer's weights."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.expand = nn.Linear(config.hidden_size, config.intermediate_size)
        self.contract = nn.Linear(config.intermediate_size, config.hidden_size)

    def forward(self, hidden: Tensor) -> Tensor:
        return self.contract(nn.functional.gelu(self.expand(hidden)))  # H -> 4H -> H


class EncoderLayer(nn.Module):
    """Attention, then feed-forward. Each *adds* to the token's vector, which is then normalised."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.attention = SelfAttention(config)
        self.attention_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.feed_forward = FeedForward(config)
        self.feed_forward_norm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)
        self.dropout = Dropout(config.hidden_dropout_prob)

    def forward(
        self, hidden: Tensor, is_real: Tensor, layout: Layout = PADDED
    ) -> tuple[Tensor, Tensor]:
        attended, weights = self.attention(hidden, is_real, layout)
        hidden = layout.keep_wanted(hidden)
        hidden = self.attention_norm(hidden + self.dropout(attended))
        hidden = self.feed_forward_norm(hidden + self.dropout(self.feed_forward(hidden)))
        return hidden, weights


def first_token(hidden: Tensor, is_real: Tensor) -> Tensor:
    """BERT's own pooling: [CLS] speaks for the text. (B, L, H) and a mask (B, L) -> (B, H)"""
    return hidden[:, 0]


def mean_of_tokens(hidden: Tensor, is_real: Tensor) -> Tensor:
    """Every token has an equal say, and padding has none."""
    return (hidden * is_real[:, :, None]).sum(1) / is_real.sum(1, keepdim=True)


POOLINGS = {"cls": first_token, "mean": mean_of_tokens}  # the choices of `--pooling`


def check_pooling(name: str) -> str:
    if name not in POOLINGS:
        raise ModelError(f"bert/model.py has no pooling {name!r}; it has {', '.join(POOLINGS)}")
    return name


class Pooler(nn.Module):
    """Turns the last vectors of a text's tokens into one summary of the whole text."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.pooling = check_pooling(config.classifier_pooling)
        self.dense = nn.Linear(config.hidden_size, config.hidden_size)

    def forward(self, hidden: Tensor, is_real: Tensor) -> Tensor:
        pooled = POOLINGS[self.pooling](hidden, is_real)  # (B, L, H) -> (B, H)
        return torch.tanh(self.dense(pooled))


@dataclass(frozen=True)
class BertOutput:
    last_hidden_state: Tensor  # (B, L, H)
    is_real: Tensor  # (B, L) the mask: false at padding, whose states mean nothing
    pooler_output: Tensor  # (B, H)
    hidden_states: tuple[Tensor, ...] | None  # the embeddings, then each layer: (B, L, H)
    attentions: tuple[Tensor, ...] | None  # each layer: (B, A, L, L), or None if it is fused


class BertModel(nn.Module):
    """The whole encoder. Built from a config, it has random weights."""

    def __init__(self, config: BertConfig) -> None:
        super().__init__()
        self.config = config
        self.embeddings = Embeddings(config)
        self.layers = nn.ModuleList(EncoderLayer(config) for _ in range(config.num_hidden_layers))
        self.pooler = Pooler(config)
        initialise(self, config)

    def forward(
        self,
        input_ids: Tensor | PackedBatch,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        output_hidden_states: bool = False,
        output_attentions: bool = False,
    ) -> BertOutput:
        """Give a packed batch, or padded tensors of shape (B, L).

        The mask is 1 at a real token and 0 at padding. A token's type is its segment: 0 in the
        first text of a pair, and 1 in the second.
        """
        if isinstance(batch := input_ids, PackedBatch):
            ids, positions, segments = batch.ids, batch.positions, batch.segments
            is_real, layouts = batch.is_real, batch.layouts(len(self.layers))
        else:
            ids, positions = batch, torch.arange(batch.size(1), device=batch.device)
            segments = torch.zeros_like(ids) if token_type_ids is None else token_type_ids
            is_real = (torch.ones_like(ids) if attention_mask is None else attention_mask).bool()
            layouts = [PADDED] * len(self.layers)
        self.check_length(is_real.size(1))

        hidden = self.embeddings(ids, positions, segments)
        hidden_states = [layouts[0].to_grid(hidden)] if output_hidden_states else []
        attentions = []
        for layer, layout in zip(self.layers, layouts, strict=True):
            hidden, weights = layer(hidden, is_real, layout)
            if output_hidden_states:
                hidden_states.append(layout.padded(hidden))
            if output_attentions:
                attentions.append(weights)

        hidden = layouts[-1].padded(hidden)  # (B, L, H)
        return BertOutput(
            last_hidden_state=hidden,
            is_real=is_real,
            pooler_output=self.pooler(hidden, is_real),
            hidden_states=tuple(hidden_states) if output_hidden_states else None,
            attentions=tuple(attentions) if output_attentions else None,
        )

    def check_length(self, length: int) -> None:
        if length > (limit := self.config.max_position_embeddings):
            raise ModelError(f"{length} tokens are more than this model's {limit} positions")

    @classmethod
    def from_pretrained(cls, name_or_folder: str | Path) -> "BertModel":
        """Load a checkpoint by its hub name or its folder, in fp32 and in eval mode."""
        return cls.from_weights(*read_checkpoint(name_or_folder)).eval()

    def save_pretrained(self, folder: str | Path) -> None:
        """Write config.json and model.safetensors, which transformers can load too."""
        write_checkpoint(Path(folder), self, self.config, "BertModel")

    @classmethod
    def from_weights(
        cls, config: BertConfig, weights: Mapping[str, Tensor], source: Path
    ) -> "BertModel":
        with without_weights():
            model = cls(config)
        model.pooler = Pooler(config)  # it stays random if the checkpoint, made for MLM, has none
        initialise(model.pooler, config)
        load_weights(model, weights, "bert.", source=source, optional=("pooler.",))
        return model


def initialise(module: nn.Module, config: BertConfig) -> None:
    """Draw small random weights. Google's code also redraws any beyond two standard deviations."""
    for part in module.modules():
        if isinstance(part, nn.Linear | nn.Embedding):
            nn.init.normal_(part.weight, std=config.initializer_range)
        if isinstance(part, nn.Linear) and part.bias is not None:
            nn.init.zeros_(part.bias)


def replace_modules(model: nn.Module, kind: type, replacement: Callable[[Any], nn.Module]) -> None:
    """Swap each part of one `kind` for another, as LoRA and the fast paths do."""
    for name, part in list(model.named_modules()):
        if isinstance(part, kind):
            model.set_submodule(name, replacement(part))
