"""A batch without padding: its texts lie end to end, T tokens in all.

    padded (B x L)   [CLS] so true  [SEP] [PAD] [PAD]
                     [CLS] bike lanes work  .   [SEP]
    packed (T)       [CLS] so true [SEP] [CLS] bike lanes work . [SEP]

Every step of BERT but attention works on each token alone, so it can skip the padding. Attention
needs to know which tokens share a text, and for that step a `Layout` pads them again. It also
pads the encoder's output, so a head never sees the difference.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

# A CPU is fastest while a batch's activations stay in its cache. A GPU has to be kept full.
BATCH_TOKENS = {"cpu": 512, "mps": 8192, "cuda": 32768}


class Tokens(NamedTuple):
    """One input: `[CLS] first [SEP]`, or `[CLS] first [SEP] second [SEP]`."""

    ids: Sequence[int]
    first_length: int  # the tokens in segment 0, with [CLS] and the first [SEP]


@dataclass(frozen=True)
class Layout:
    """How one layer gets from packed tokens to attention's B x L grid, and back."""

    sources: Tensor | None = None  # (B, L) the token that fills each cell
    cells: Tensor | None = None  # the place in the flattened grid of each token that comes back
    wanted: Tensor | None = None  # which tokens those are; None for all

    def to_grid(self, vectors: Tensor) -> Tensor:
        """(T, H) -> (B, L, H). Padding repeats its text's last token, and the mask hides it."""
        if self.sources is None:
            return vectors
        return vectors.index_select(0, self.sources.flatten()).unflatten(0, self.sources.shape)

    def from_grid(self, grid: Tensor) -> Tensor:
        """(B, L, H) -> (wanted tokens, H)"""
        return grid if self.cells is None else grid.flatten(0, 1).index_select(0, self.cells)

    def keep_wanted(self, vectors: Tensor) -> Tensor:
        """(T, H) -> (wanted tokens, H). The others have served as keys and values."""
        return vectors if self.wanted is None else vectors.index_select(0, self.wanted)

    def padded(self, vectors: Tensor) -> Tensor:
        """(wanted tokens, H) -> (B, L, H). The state of a token that was not wanted is NaN."""
        if self.sources is None or self.cells is None or self.wanted is None:
            return self.to_grid(vectors)
        count, width = vectors.shape
        rows = torch.full_like(self.sources, count).flatten()  # `count` is the row of NaN
        rows[self.cells] = torch.arange(count, device=rows.device)
        with_nan = torch.cat([vectors, vectors.new_full((1, width), torch.nan)])
        return with_nan.index_select(0, rows).unflatten(0, self.sources.shape)


PADDED = Layout()  # a padded batch is a grid already, so each method returns what it is given


@dataclass(frozen=True)
class PackedBatch:
    ids: Tensor  # (T)
    positions: Tensor  # (T)
    segments: Tensor  # (T)
    cells: Tensor  # (T) each token's place in the flattened B x L grid
    is_real: Tensor  # (B, L) the attention mask: false in the cells that are padding
    starts: Tensor  # (B) where each text's [CLS] lies among the T tokens
    wanted: Tensor | None = None  # the tokens that the last layer finishes; None for all

    def only(self, tokens: Tensor | None = None) -> "PackedBatch":
        """This batch, asking for just these `tokens` and each [CLS] (see `bert/shortcut.py`)."""
        wanted = self.starts if tokens is None else torch.cat([tokens, self.starts])
        return replace(self, wanted=wanted)

    def states_at(self, hidden: Tensor, tokens: Tensor) -> Tensor:
        """From the encoder's (B, L, H), the rows of these `tokens`, each a number below T."""
        return hidden.flatten(0, 1).index_select(0, self.cells[tokens])

    def layouts(self, layers: int) -> list[Layout]:
        """One for each layer. Only the last can leave out the tokens that are not wanted."""
        sources = (self.is_real.flatten().cumsum(0) - 1).view_as(self.is_real)
        last = self.cells if self.wanted is None else self.cells[self.wanted]
        return [Layout(sources, self.cells)] * (layers - 1) + [Layout(sources, last, self.wanted)]

    def rounded_up(self, multiple: int) -> "PackedBatch":
        """This batch with filler after its last token, so that T is a multiple of `multiple`.

        A CPU compiles its kernels for each new T, which costs a narrow model more than the filler.
        """
        per_token = (self.ids, self.positions, self.segments, self.cells)
        ids, positions, segments, cells = (
            nn.functional.pad(each, (0, -len(each) % multiple)) for each in per_token
        )
        return replace(self, ids=ids, positions=positions, segments=segments, cells=cells)


def pack(inputs: Sequence[Tokens], device: torch.device) -> PackedBatch:
    """Lay the inputs end to end, on `device`."""
    lengths = np.array([len(tokens.ids) for tokens in inputs])
    is_real = np.arange(lengths.max()) < lengths[:, None]  # (B, L)
    texts, positions = is_real.nonzero()  # each token's row and column
    ids = np.fromiter(itertools.chain.from_iterable(t.ids for t in inputs), np.int64, len(texts))
    segments = positions >= np.array([tokens.first_length for tokens in inputs])[texts]
    per_token = to_device(np.stack([ids, positions, segments, np.flatnonzero(is_real)]), device)
    per_text = (to_device(values, device) for values in (is_real, lengths.cumsum() - lengths))
    return PackedBatch(*per_token, *per_text)


def encode(model: nn.Module, batch: PackedBatch, wanted: Tensor | None = None) -> Tensor:
    """A `BertModel`'s last hidden state for every token (T, H), or those that `wanted` indexes."""
    if wanted is None:
        return model(batch).last_hidden_state[batch.is_real]
    return batch.states_at(model(batch.only(wanted)).last_hidden_state, wanted)


def batches_by_length(
    lengths: Sequence[int], device: torch.device, width: int = 1024
) -> Iterator[list[int]]:
    """Indices in batches of like length, each within the device's budget of tokens.

    A model of less `width` gets more, or the fixed cost of a batch would outweigh its arithmetic.
    """
    budget = BATCH_TOKENS[device.type] * min(4.0, max(1.0, 1024 / width))
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def to_device(values: ArrayLike, device: torch.device) -> Tensor:
    """Put values on a device without waiting for it to finish its queued work."""
    tensor = torch.from_numpy(np.asarray(values))
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
