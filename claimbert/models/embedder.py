"""`Embedder`: a vector for each text, which lies near those of texts that mean the same."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bert.hub import find_checkpoint
from bert.model import BertModel, mean_of_tokens
from bert.packed import Tokens, batches_by_length, pack
from bert.precision import prepare_for_inference
from claimbert import ready
from claimbert.models.checks import as_text, check_texts
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.loader import SavedModel, TrainedModel
from claimbert.models.text import CHUNK, Preprocessor, TextRules, chunks
from claimbert.models.workers import map_batches
from data.errors import InputError

MAX_LENGTH = 256  # tokens, as the small BERT was trained to embed


def closeness(cosine: Any) -> Any:
    """The log-odds that a pair has the label that its vectors were trained on: even at 0.78."""
    return 16 * (cosine - 0.78)


class BiEncoder(nn.Module):
    """Reads each text of a pair alone. A text's vector is the mean of its tokens', at length 1."""

    def __init__(self, bert: BertModel) -> None:
        super().__init__()
        self.bert = bert
        bert.pooler.requires_grad_(False)

    def vectors(self, inputs: Sequence[Tokens]) -> Tensor:
        output = self.bert(pack(inputs, self.bert.pooler.dense.weight.device))
        means = mean_of_tokens(output.last_hidden_state, output.is_real)  # (B, H)
        return nn.functional.normalize(means.float())

    def forward(self, pairs: Sequence[Sequence[Tokens]]) -> Tensor:
        """Logits for two classes (B, 2): apart, and close."""
        vectors = self.vectors([tokens for pair in pairs for tokens in pair])
        close = closeness((vectors[0::2] * vectors[1::2]).sum(1))
        return torch.stack([torch.zeros_like(close), close], dim=1)


class Embedder:
    """Turns texts into vectors. Get one from `Embedder.load`."""

    def __init__(self, bert: BertModel, preprocessor: Preprocessor, tuned: bool = False) -> None:
        self._model, self._preprocessor, self._tuned = BiEncoder(bert), preprocessor, tuned

    @classmethod
    def load(
        cls, folder: str | Path | None = None, *, device: str = "auto", precision: str = "fp32"
    ) -> "Embedder":
        """Load the small BERT, or a model that `--stage pair --vectors` saved."""
        if folder:
            tuned = TrainedModel(folder, "pair")
            if not tuned.info.is_bi_encoder:
                raise InputError(f"{folder} gives no vectors; train it with --vectors LABEL")
            bert = tuned.for_inference(BiEncoder, device, precision).bert
            return cls(bert, tuned.preprocessor, tuned=True)
        saved = SavedModel(find_checkpoint(ready.BASE["name"], revision=ready.BASE["revision"]))
        where = choose_device(device, precision)
        bert = saved.encoder().to(where)
        prepare_for_inference(bert, choose_precision(precision, where))
        return cls(bert, Preprocessor(saved.tokenizer, TextRules(MAX_LENGTH, hashtag_words=True)))

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """A unit row for each text. The small BERT reads it as it is, up to its 256th token."""
        check_texts(texts)
        bert, preprocessor = self._model.bert, self._preprocessor
        device, width = bert.pooler.dense.weight.device, bert.config.hidden_size
        parts = [torch.empty(0, width)]
        for chunk in chunks(map(as_text, texts), CHUNK):
            chunk = list(map(preprocessor.normalize, chunk)) if self._tuned else chunk
            encoded = preprocessor.tokenizer.encode_ids(chunk)
            inputs = [preprocessor.join(ids[1:-1]) for ids in encoded]
            batches = list(batches_by_length([len(each.ids) for each in inputs], device, width))
            batched = [[inputs[index] for index in batch] for batch in batches]
            found = map_batches(self._model.vectors, batched, device)
            parts.append(torch.cat(found).cpu()[np.argsort(np.concatenate(batches))])
        return torch.cat(parts).numpy()
