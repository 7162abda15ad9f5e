"""The model that a run starts from: Google's, an earlier stage's, or random weights."""

import logging
from pathlib import Path

import torch

from bert.lora import add_lora
from bert.model import BertModel
from claimbert.models.loader import SavedModel
from claimbert.models.new_vocabulary import Resize, rows_by_piece
from claimbert.models.text import Preprocessor, TextRules
from claimbert.training.settings import Settings
from data.errors import InputError
from tokenizer import WordPieceTokenizer
from tokenizer.normalizer import VERSION as NORMALIZER

log = logging.getLogger(__name__)


class StartingModel:
    """`--init` with the run's vocabulary. Its weights wait until the data has been read."""

    def __init__(self, settings: Settings, saved: SavedModel) -> None:
        self._settings, self.saved, model = settings, saved, settings.model
        if model.vocab and saved.folder and not isinstance(saved.tokenizer, WordPieceTokenizer):
            raise InputError(f"{model.init} has a Unigram tokenizer, which --vocab can't replace")
        tokenizer = _tokenizer(Path(model.vocab)) if model.vocab else saved.tokenizer
        windows, normalizer = settings.recipe != "paper", min(settings.version, NORMALIZER)
        rules = TextRules(model.max_length, model.hashtag_words, windows, normalizer)
        self.preprocessor = Preprocessor(tokenizer, rules)

    def encoder(self, resize: Resize = rows_by_piece) -> BertModel:
        """The BERT to train. This also seeds the heads that are built after it."""
        model, info, config = self._settings.model, self.saved.info, self.saved.config
        torch.manual_seed(self._settings.seed)  # torch's initialisers take no generator
        bert = self.saved.encoder(self.preprocessor.tokenizer, resize, model.dropout)
        name = f"{model.init} (made by --stage {info.stage})" if info else model.init
        shape = f"{config.num_hidden_layers} layers, {config.hidden_size} wide"
        pieces = f"{len(self.preprocessor.tokenizer):,} pieces"
        pieces += f" from {model.vocab}" if model.vocab else ""
        log.info("starting from %s: %s, %s", name, shape, pieces)
        if model.lora:
            add_lora(bert, model.lora)
        return bert


def _tokenizer(vocab: Path) -> WordPieceTokenizer:
    if vocab.name == "vocab.txt" and vocab.is_file():  # its folder may say whether it is cased
        vocab = vocab.parent
    if vocab.is_dir():
        return WordPieceTokenizer.from_pretrained(vocab)
    return WordPieceTokenizer.from_file(vocab)
