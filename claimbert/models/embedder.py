"""`Embedder`: a vector for each text, which lies near those of texts that mean the same."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray

from bert.hub import find_checkpoint
from bert.model import BertModel
from bert.packed import Tokens, batches_by_length, pack
from bert.precision import prepare_for_inference
from claimbert import ready
from claimbert.models.checks import as_text, check_texts
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.loader import SavedModel
from claimbert.models.text import CHUNK, Preprocessor, TextRules, chunks
from claimbert.models.workers import map_batches

MAX_LENGTH = 256  # tokens, as the small BERT was trained to embed


class Embedder:
    """The mean of the small BERT's token vectors, at length 1. Get one from `Embedder.load`."""

    def __init__(self, bert: BertModel, preprocessor: Preprocessor) -> None:
        self._bert, self._preprocessor = bert, preprocessor

    @classmethod
    def load(cls, *, device: str = "auto", precision: str = "fp32") -> "Embedder":
        saved = SavedModel(find_checkpoint(ready.BASE["name"], revision=ready.BASE["revision"]))
        where = choose_device(device, precision)
        bert = saved.encoder().to(where)
        prepare_for_inference(bert, choose_precision(precision, where))
        return cls(bert, Preprocessor(saved.tokenizer, TextRules(MAX_LENGTH, hashtag_words=True)))

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """A unit row for each text, read as it is, up to its 256th token."""
        check_texts(texts)
        device, width = self._bert.pooler.dense.weight.device, self._bert.config.hidden_size
        parts = [torch.empty(0, width)]
        for chunk in chunks(map(as_text, texts), CHUNK):
            inputs = [
                self._preprocessor.join(ids[1:-1])
                for ids in self._preprocessor.tokenizer.encode_ids(chunk)
            ]
            lengths = [len(tokens.ids) for tokens in inputs]
            batches = list(batches_by_length(lengths, device, width))
            means = map_batches(self._means, [[inputs[n] for n in b] for b in batches], device)
            parts.append(torch.cat(means)[np.argsort(np.concatenate(batches))])
        return torch.nn.functional.normalize(torch.cat(parts)).numpy()

    def _means(self, inputs: list[Tokens]) -> torch.Tensor:
        hidden = self._bert(pack(inputs, self._bert.pooler.dense.weight.device)).last_hidden_state
        texts = hidden.split([len(tokens.ids) for tokens in inputs])
        return torch.stack([text.mean(0) for text in texts]).float().cpu()
