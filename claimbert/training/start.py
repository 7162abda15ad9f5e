"""The model that a run starts from: Google's, an earlier stage's, or random weights."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from bert import BertConfig, BertModel
from bert.checkpoint import load_weights, read_weights, stored_name, without_weights
from bert.config import SIZES
from bert.hub import find_checkpoint
from bert.model import Pooler, initialise
from claimbert.models.folder import About
from claimbert.models.text import InputMaker, TextRules
from claimbert.training.settings import DEFAULT_INIT, Settings
from claimbert.training.vocabulary import rows_as_they_lie, rows_carried_over, spellings
from data.errors import InputError
from tokenizer import WordPieceTokenizer
from tokenizer.files import SPARE_ROWS

_RANDOM = "random:"
_WORDS = stored_name("bert.embeddings.word.weight")
_WORD_BIAS = stored_name("masked_words.bias")


@dataclass(frozen=True)
class Origin:
    """What can be known of `--init` without fetching its weights."""

    config: BertConfig
    about: About | None = None
    folder: Path | None = None  # None for random weights

    @classmethod
    def find(cls, init: str) -> "Origin":
        if init.startswith(_RANDOM):
            if init.removeprefix(_RANDOM) not in SIZES:
                names = ", ".join(_RANDOM + size for size in SIZES)
                raise InputError(f"--init {init} is not one of {names}")
            return cls(SIZES[init.removeprefix(_RANDOM)])
        folder = find_checkpoint(init, weights=False, check=BertConfig.from_folder)
        about = About.read(folder)
        if about and about.stage == "vocab":
            raise InputError(f"{init} holds a vocabulary and no model; give it as --vocab")
        return cls(BertConfig.from_folder(folder), about, folder)

    def tokenizer(self) -> WordPieceTokenizer:
        """Its own vocabulary. Random weights have none, and borrow Google's."""
        folder = self.folder or find_checkpoint(DEFAULT_INIT, weights=False)
        return WordPieceTokenizer.from_pretrained(folder)


def input_maker(settings: Settings, origin: Origin) -> InputMaker:
    if settings.vocab is None:
        tokenizer = origin.tokenizer()
    elif (path := Path(settings.vocab)).is_dir():
        tokenizer = WordPieceTokenizer.from_pretrained(path)
    elif path.name == "vocab.txt" and path.exists():  # its folder may say whether it is cased
        tokenizer = WordPieceTokenizer.from_pretrained(path.parent)
    else:
        tokenizer = WordPieceTokenizer.from_file(path)
    windows = settings.recipe != "paper"
    return InputMaker(tokenizer, TextRules(settings.max_length, settings.hashtag_words, windows))


class StartingModel:
    """The encoder to train, fitted to the run's vocabulary, and any heads that came with it."""

    def __init__(self, settings: Settings, origin: Origin, tokenizer: WordPieceTokenizer) -> None:
        torch.manual_seed(settings.seed)  # torch's initialisers and dropout take no generator
        config = dataclasses.replace(origin.config, vocab_size=len(tokenizer))
        if (rate := settings.dropout) is not None:
            config = dataclasses.replace(
                config, hidden_dropout_prob=rate, attention_probs_dropout_prob=rate
            )
        self._weights: dict[str, Tensor] = {}
        if origin.folder is None:
            self.bert = BertModel(config)
        else:
            self._folder = find_checkpoint(settings.init)
            self._weights = read_weights(self._folder)
            self._change_vocabulary(origin, tokenizer, settings.carry_vectors)
            with without_weights():
                self.bert = BertModel(config)
            self.bert.pooler = Pooler(config)  # a model saved for masked words alone has none
            initialise(self.bert.pooler, config)
            self._load(self.bert, "bert.", optional=("pooler.",))

    def carry_head(self, head: nn.Module, name: str) -> bool:
        """Give `head` the starting model's weights for it, if there are any."""
        first = stored_name(f"{name}.{next(iter(head.state_dict()))}")
        if first in self._weights:
            self._load(head, f"{name}.")
        return first in self._weights

    def _load(self, module: nn.Module, prefix: str, optional: tuple[str, ...] = ()) -> None:
        load_weights(module, self._weights, prefix, source=self._folder, optional=optional)

    def _change_vocabulary(self, origin: Origin, new: WordPieceTokenizer, carry: bool) -> None:
        old, rows = origin.tokenizer(), origin.config.vocab_size
        if _WORDS not in self._weights:
            return  # loading will say so
        # A few checkpoints round their rows up. Many spare rows mean a cut-off vocabulary.
        fitting = rows - SPARE_ROWS < len(old) <= rows + len(old.added)
        if not fitting or len(self._weights[_WORDS]) != rows:
            raise InputError(
                f"{self._folder}: vocab.txt has {len(old)} pieces, config.json says {rows} and "
                f"{_WORDS} has {len(self._weights[_WORDS])}; one of them is damaged"
            )
        sources = spellings(old, new)
        for name in {_WORDS, _WORD_BIAS} & self._weights.keys():
            table = self._weights[name].float()
            if carry or new.pieces == old.pieces:
                self._weights[name] = rows_carried_over(table, sources)
            else:
                self._weights[name] = rows_as_they_lie(table, len(new))
