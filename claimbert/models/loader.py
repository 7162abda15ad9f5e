"""The one loader. Training, predicting and `inspect` all get their model from `SavedModel`."""

import functools
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from torch import Tensor, nn

from bert.checkpoint import load_weights, read_weights, stored_name, without_weights
from bert.config import SIZES, BertConfig
from bert.errors import ModelError, NoSuchFolderError
from bert.hub import find_checkpoint, origin_of
from bert.model import BertModel
from bert.precision import prepare_for_inference
from claimbert import ready
from claimbert.models.devices import choose_device, choose_precision
from claimbert.models.folder import INFO, RUNS, ModelInfo, checksums
from claimbert.models.new_vocabulary import Resize, rows_by_piece, rows_with_placeholders
from claimbert.models.text import Preprocessor
from tokenizer import load_tokenizer
from tokenizer.base import Tokenizer
from tokenizer.files import SPARE_ROWS
from tokenizer.vocabulary import STANDARD_PLACEHOLDERS

_WORDS = stored_name("bert.embeddings.word.weight")
_WORD_BIAS = stored_name("masked_words.bias")

Network = TypeVar("Network", bound=nn.Module)
log = logging.getLogger(__name__)


class SavedModel:
    """A model by its folder, hub name or ready name, or `random:SIZE`. Weights are read on use."""

    def __init__(self, name: str | Path) -> None:
        self.name, self.info = name, None
        self.folder: Path | None = None
        if str(name).startswith("random:"):
            if (size := str(name).removeprefix("random:")) not in SIZES:
                raise ModelError(f"{name} is not one of random:{', random:'.join(SIZES)}")
            self.config = SIZES[size]
            return
        self.folder = ready.find(name) or self._checkpoint(weights=False)
        if (self.folder / RUNS).exists():
            one = min(self.folder.glob("seed-*"), default=self.folder / "seed-0")
            raise ModelError(f"{name} holds several runs; name one of them, such as {one}")
        self.info = ModelInfo.read(self.folder)
        if self.info and self.info.stage == "vocab":
            raise ModelError(f"{name} holds a vocabulary and no model; give it as --vocab")
        if not self.info and (self.folder / "checkpoint").is_dir():
            raise ModelError(f"the run in {name} has not finished; continue it with --resume")
        self.config = BertConfig.from_folder(self._checkpoint(weights=False))

    def _checkpoint(self, weights: bool) -> Path:
        """The folder of whole weights: its own or, for an adapter, that of the model it adapts."""
        base = (self.info and self.info.base) or {}
        name, revision = base.get("name", self.name), base.get("revision")
        check = BertConfig.from_folder
        return find_checkpoint(name, weights=weights, check=check, revision=revision)

    @property
    def origin(self) -> dict[str, str] | None:
        """The hub's name and revision of the checkpoint that it is, or that it descends from."""
        inherited = self.info and (self.info.training.get("checkpoint") or self.info.base)
        return inherited or (origin_of(self.folder) if self.folder else None)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        """Random weights have no vocabulary, and borrow Google's."""
        folder = self._checkpoint(False) if self.folder else find_checkpoint("base", weights=False)
        is_adapter = self.info and self.info.base  # which has no vocabulary to name its tokens
        return load_tokenizer(folder, STANDARD_PLACEHOLDERS if is_adapter else None)

    @functools.cached_property
    def checksums(self) -> dict[str, str]:
        return checksums(self.folder) if self.folder else {}

    @functools.cached_property
    def weights(self) -> dict[str, Tensor]:
        if not self.folder:
            return {}
        weights = read_weights(self._checkpoint(weights=True))
        for name, checksum in self.info.checksums.items() if self.info else ():
            if self.checksums.get(name) != checksum:
                raise ModelError(
                    f"{self.folder / name} has changed since the model was saved; restore it or, "
                    f'if the change was meant, delete "checksums" from {self.folder / INFO}'
                )
        return ready.merged(weights, self.folder) if self.info and self.info.base else weights

    def encoder(
        self,
        tokenizer: Tokenizer | None = None,
        resize: Resize = rows_by_piece,
        dropout: float | None = None,
        pooling: str | None = None,
    ) -> BertModel:
        """Its BERT, with an embedding for each piece of `tokenizer` (by default, its own)."""
        tokenizer = tokenizer or self.tokenizer
        pooling = pooling or self.config.classifier_pooling
        config = replace(self.config, vocab_size=len(tokenizer), classifier_pooling=pooling)
        config = config if dropout is None else config.with_dropout(dropout)
        if not self.folder:
            return BertModel(config)
        old, rows, weights = self.tokenizer, self.config.vocab_size, self.weights
        # A few checkpoints round their rows up. Many spare rows mean a cut-off vocabulary.
        if not rows - SPARE_ROWS < len(old) <= rows + len(old.added):
            cause = f"its vocabulary has {len(old)} pieces and config.json says {rows}"
            remedy = "one of them is damaged or belongs to another model"
            raise ModelError(f"{self.folder}: {cause}; {remedy}")
        if old.added or len(old) != rows or tokenizer.pieces != old.pieces:
            resize = rows_with_placeholders if tokenizer.pieces == old.pieces else resize
            for name in (name for name in (_WORDS, _WORD_BIAS) if name in weights):
                if len(weights[name]) == rows:  # otherwise loading says that it is misshapen
                    weights[name] = resize(weights[name].float(), old, tokenizer)
        return BertModel.from_weights(config, weights, self.folder)

    def has_head(self, name: str) -> bool:
        return stored_name(f"{name}.bias") in self.weights

    def load_head(self, head: nn.Module, name: str) -> None:
        load_weights(head, self.weights, f"{name}.", source=self.folder or Path())


class TrainedModel(SavedModel):
    """A model that one of `stages` made."""

    info: ModelInfo
    folder: Path

    def __init__(self, name: str | Path, *stages: str) -> None:
        remedy = f"train one with: claimbert train --stage {stages[0]}"
        try:
            super().__init__(name)
        except NoSuchFolderError:  # its advice is to name one of Google's, which are no help here
            others = [*ready.ALL, *(p.parent for p in Path("runs").glob(f"*/{INFO}"))]
            remedy += f", or give --model (there is {', '.join(map(str, others))})"
            raise NoSuchFolderError(f"{name}: no such folder; {remedy}") from None
        if not self.info or self.info.stage not in stages:
            what = f"was made by --stage {self.info.stage}" if self.info else f"has no {INFO}"
            raise ModelError(f"{name} {what}, so it is not a {stages[0]} model; {remedy}")
        self.preprocessor = Preprocessor(self.tokenizer, self.info.text)

    def for_inference(
        self, build: Callable[[BertModel], Network], device: str, precision: str, fast: bool = True
    ) -> Network:
        """The network that `build` makes around the encoder, ready to predict.

        Unless it is `fast`, it runs `bert/model.py` just as that is written, in fp32.
        """
        where = choose_device(device, precision)
        precision = choose_precision(precision, where)
        if self.info.starter_only:
            starter = "the starter set, which is model-written and model-labelled"
            remedy = "train on real data before you trust it"
            log.warning("this model learnt only from %s; %s", starter, remedy)
        bert = self.encoder()
        with without_weights():
            network = build(bert)
        load_weights(network, self.weights, source=self.folder)
        del self.weights  # the network holds what it needs
        network.to(where).eval()
        if fast:
            prepare_for_inference(bert, precision)
            for small in (each for each in network.parameters() if each.numel() < 2**24):
                small.data = small.data.clone()  # or it would keep its whole file mapped
        return network
