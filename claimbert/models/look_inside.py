"""`claimbert inspect`: look inside a model as it reads one text.

Nothing is swapped in for speed, so an edit to any line of `bert/model.py` shows here.
"""

import functools
import logging
import math
from pathlib import Path

import torch

from bert.heads import BertForMaskedLM
from bert.model import BertModel
from claimbert.models.classifier import Classifier
from claimbert.models.detector import ClaimDetector
from claimbert.models.guessing import mask_guesses
from claimbert.models.loader import SavedModel, TrainedModel
from claimbert.models.text import Preprocessor, TextRules
from claimbert.output.files import replacing
from data.errors import InputError

log = logging.getLogger(__name__)


class Inspection:
    def __init__(self, text: str, model: str | None) -> None:
        self._text, self._name = text, model or "base"
        self._saved = SavedModel(self._name)
        self._tokenizer, info = self._saved.tokenizer, self._saved.info
        rules = info.text if info else TextRules(max_length=512, hashtag_words=True)
        self.normalized = Preprocessor(self._tokenizer, rules).normalize(text)
        self.encoding = self._tokenizer.encode(self.normalized, allow_mask=True)

    @functools.cached_property
    def _bert(self) -> BertModel:
        return self._saved.encoder().eval()

    def mask_guesses(self) -> list[str]:
        if self._tokenizer.mask_id not in self.encoding.ids:
            return []
        if not self._saved.has_head("masked_words"):
            raise InputError(f"{self._name} has no masked-word head; try --model base or runs/mlm")
        model = BertForMaskedLM(self._bert)
        self._saved.load_head(model.masked_words, "masked_words")
        return mask_guesses(model, self._tokenizer, self.encoding.ids)

    def explain(self, topic: str | None) -> tuple[str, float, list[tuple[str, float]]] | None:
        """A claim model's label, its probability, and how far that falls without each word."""
        if not (self._saved.info and self._saved.info.stage == "claim" and self._text.strip()):
            return None
        words = self._text.split()
        shorter = [" ".join(words[:i] + words[i + 1 :]) for i in range(len(words))]
        saved = TrainedModel(self._name, "claim")
        detector = ClaimDetector(Classifier(saved, "auto", "fp32", fast=False))
        whole, *others = detector.predict([self._text, *shorter], topic)
        if whole.label is None:
            return None
        probability = whole.probabilities[whole.label]
        effects = [
            (word, probability - other.probabilities[whole.label])
            for word, other in zip(words, others, strict=True)
            if other.label
        ]
        return whole.label, probability, sorted(effects, key=lambda effect: -abs(effect[1]))

    def draw_attention(self, path: Path, layer: int | None) -> None:
        """A heat map for each head: each row shows where that token looks."""
        from matplotlib.figure import Figure

        with torch.no_grad():
            output = self._bert(torch.tensor([self.encoding.ids]), output_attentions=True)
        layers, tokens = output.attentions or (), self.encoding.tokens
        layer = len(layers) if layer is None else layer
        if not 1 <= layer <= len(layers):
            raise InputError(f"--layer runs from 1 to {len(layers)} in this model")
        heads = layers[layer - 1][0]
        columns, side = min(4, len(heads)), min(12.0, 1.5 + 0.16 * len(tokens))
        rows = math.ceil(len(heads) / columns)
        figure = Figure(figsize=(columns * side, rows * side), layout="constrained")
        figure.suptitle(f"Layer {layer}: each row shows where its token looks\n(white 0, dark 1)")
        for number, weights in enumerate(heads, start=1):
            axes = figure.add_subplot(rows, columns, number, title=f"head {number}")
            axes.imshow(weights.numpy(), cmap="Blues", vmin=0, vmax=1)
            axes.set_xticks(range(len(tokens)), tokens, rotation=90, fontsize=8, parse_math=False)
            axes.set_yticks(range(len(tokens)), tokens, fontsize=8, parse_math=False)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=path.suffix[1:].lower())
        log.info("wrote %s", path)
