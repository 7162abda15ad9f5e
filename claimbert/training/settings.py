"""Every choice that a training run makes, named as in the flags, claimbert.json and checkpoints."""

import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from claimbert.training import recipes
from data import Columns
from data.errors import InputError
from data.options import Data, as_paths, columns_from, refuse_unknown

VERSION = 4
COPIES_LEFT_OUT = 4  # the first version whose runs never train on a copy of a held-out text
MASK_RATE = 0.15  # BERT's share of tokens to hide
DEFAULT_INIT = "google-bert/bert-base-uncased"
CHOICES = {
    "stage": ("vocab", "mlm", "nsp", "claim", "graph", "stance", "pair"),
    "recipe": ("default", "paper"),
    "precision": ("auto", "fp32", "bf16", "fp16"),
    "balance": ("none", "weights", "soft", "sample"),
    "score": ("frequency", "likelihood"),
    "optimizer": ("adamw", "bertadam"),
    "schedule": ("linear", "constant"),
}

Count = int | None  # of seeds or folds

# The options that only some stages understand, and then those that all do.
_ONLY_FOR = {
    **dict.fromkeys(("binary", "meaning", "hold_out_topic", "teacher"), ("claim",)),
    **dict.fromkeys(("vocab_size", "add_pieces", "score"), ("vocab",)),
    "balance": ("claim", "stance", "pair"),
    "pooling": ("claim", "stance", "pair"),
    "vectors": ("pair",),
    "lora": ("claim", "stance", "graph", "pair"),
    **dict.fromkeys(("whole_words", "mask_rate"), ("mlm", "nsp")),
    "show": ("mlm",),
    "nsp_alone": ("nsp",),
}
OPTIONS = {
    *_ONLY_FOR,
    *("val", "init", "out", "vocab", "recipe", "resume", "overwrite", "hashtag_words"),
    *("epochs", "max_steps", "validate_every", "batch_size", "lr", "dropout", "max_length", "seed"),
    *("device", "precision", "accumulate", "checkpoint_minutes"),
}
_SWITCHES = ("binary", "whole_words", "nsp_alone", "resume", "overwrite", "hashtag_words")
_PATHS = ("init", "out", "vocab", "teacher")


@dataclass(frozen=True)
class Settings:
    stage: str
    out: str
    recipe: str = "default"
    size: str = "base"  # tiny, small or base: which of the recipe's defaults apply
    seed: int = 0
    version: int = VERSION  # a resumed run normalises and splits as the version that began it

    # The data
    data: list[str] = field(default_factory=list)  # none means the starter set
    val: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)  # of a `data.Columns`
    binary: bool = False
    balance: str = "none"
    meaning: str | None = None
    hold_out_topic: str | None = None
    teacher: str | None = None  # a model whose probabilities take the place of labels
    vectors: str | None = None  # for pairs: the label of those whose vectors should lie close

    # The model
    init: str = DEFAULT_INIT
    vocab: str | None = None
    max_length: int = 128
    hashtag_words: bool = True
    dropout: float | None = None  # None: the starting model's
    pooling: str | None = None  # one of `bert.model.POOLINGS`; None: the starting model's
    lora: int | None = None  # the rank; None trains every weight
    positional_encodings: bool = False  # in phase II of Srivastava 2022

    # How long to train
    epochs: int | None = None  # with neither this nor `max_steps`, the recipe decides
    max_steps: int | None = None
    validate_every: int | None = None  # steps; each epoch ends in a validation in any case
    patience: int | None = None  # early stopping: epochs without a better validation score

    # The optimiser
    batch_size: int = 16
    optimizer: str = "adamw"
    lr: float = 3e-5  # the peak learning rate
    head_lr: float | None = None  # for the weights outside the encoder; None: the same as `lr`
    layer_decay: float = 1.0  # each layer's learning rate is this share of the one above's
    schedule: str = "linear"
    warmup: float = 0.1  # a share of the steps
    weight_decay: float = 0.01

    # The vocabulary, and pre-training
    vocab_size: int = 30522
    add_pieces: int | None = None
    score: str = "frequency"
    mask_rate: float = MASK_RATE
    whole_words: bool = False
    nsp_alone: bool = False
    show: list[str] = field(default_factory=list)  # texts with a [MASK] to print guesses for

    # Hardware
    device: str = "auto"
    precision: str = "auto"
    accumulate: int = 1  # gradient accumulation: the parts in a batch
    checkpoint_minutes: float = 5.0

    def __post_init__(self) -> None:
        values = vars(self)

        def require(name: str, holds: bool, what: str) -> None:
            if not holds:
                raise InputError(f"{flag(name)} must be {what}, not {values[name]!r}")

        for name, choices in CHOICES.items():
            require(name, values[name] in choices, f"one of {', '.join(choices)}")
        counts = ["epochs", "max_steps", "validate_every", "batch_size", "accumulate", "lora"]
        counts += ["vocab_size", "add_pieces"]
        for names, kind, what in (
            ([*counts, "max_length", "seed"], int, "a whole number"),
            (["lr", "dropout", "mask_rate", "checkpoint_minutes"], int | float, "a number"),
        ):
            for name in names:  # Python counts True as an int, but `lora=True` names no rank
                is_number = isinstance(values[name], kind) and values[name] is not True
                require(name, is_number or values[name] is None, what)
        for name in (*counts, "lr", "head_lr"):
            require(name, values[name] is None or 0 < values[name] < math.inf, "above 0")
        require("max_length", self.max_length >= 8, "at least 8")
        require("seed", 0 <= self.seed < 2**32, f"from 0 to {2**32 - 1}")
        require("dropout", 0 <= (self.dropout or 0) < 1, "at least 0 and below 1")
        require("mask_rate", 0 < self.mask_rate < 1, "above 0 and below 1, such as 0.15")
        require("checkpoint_minutes", self.checkpoint_minutes >= 0, "at least 0")

    def total_steps(self, examples: int) -> int:
        epochs, max_steps = self.epochs, self.max_steps
        if max_steps and not epochs:
            return max_steps
        per_epoch = math.ceil(examples / self.batch_size)
        stage = "distillation" if self.teacher else self.stage
        # A checkpoint of version 1 doesn't hold its length, and MLM then had one for all sizes.
        size = "base" if (self.version, stage) == (1, "mlm") else self.size
        epochs = epochs or recipes.epochs(self.recipe, stage, size, examples, per_epoch)
        return min(epochs * per_epoch, max_steps or epochs * per_epoch)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        if unknown := values.keys() - {each.name for each in fields(cls)}:
            raise InputError(f"unknown settings: {', '.join(sorted(unknown))}")
        return cls(**values)


def chosen_settings(stage: str, data: Data, options: Mapping[str, Any]) -> dict[str, Any]:
    """Check what a caller gives `claimbert.train`, and keep the settings that they chose."""
    refuse_unknown(options, OPTIONS, "train")
    given: dict[str, Any] = {"stage": stage, "out": f"runs/{stage}"}
    for name, value in options.items():
        if name not in OPTIONS or value is None:
            continue
        if stage not in _ONLY_FOR.get(name, [stage]):
            raise InputError(f"{flag(name)} is for --stage {' or '.join(_ONLY_FOR[name])}")
        if name == "val":
            value, *more = as_paths(value)
            if more:
                raise InputError("--val is one file, folder or table")
        elif name == "show":
            value = [value] if isinstance(value, str) else list(value)
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        given[name] = value.item() if hasattr(value, "item") else value  # as NumPy's numbers have
        if name in _SWITCHES and value not in (True, False):
            raise InputError(f"{flag(name)} must be True or False, not {value!r}")
        if name in _PATHS and not isinstance(value, str):
            raise InputError(f"{flag(name)} must be a path or a name, not {value!r}")

    if given.get("show") and given.get("recipe") == "paper":
        raise InputError("the paper's recipe guesses no word at its position; drop --show")
    if given.get("pooling") and given.get("vectors"):
        raise InputError("a text's vector is always the mean of its tokens'; drop --pooling")
    if given.get("mask_rate") and given.get("nsp_alone"):
        raise InputError("--nsp-alone masks nothing; drop --mask-rate")
    if given.get("teacher"):
        for name in ("binary", "balance", "meaning", "recipe"):
            if given.get(name) not in (None, False, "none", "default"):
                raise InputError(f"a student learns its teacher's classes; drop {flag(name)}")
    if data is not None:
        given["data"] = as_paths(data)
    if (columns := columns_from(options)) != Columns():
        given["columns"] = asdict(columns)
    return given


def settings_for(given: Mapping[str, Any], hidden_size: int) -> Settings:
    """The recipe's defaults for a model of this width, with what the user has `given` on top."""
    size = "tiny" if hidden_size <= 256 else "small" if hidden_size <= 512 else "base"
    recipe, has_lora = given.get("recipe", "default"), bool(given.get("lora"))
    stage = "distillation" if given.get("teacher") else given["stage"]
    defaults = recipes.defaults(recipe, stage, size, has_lora)
    return Settings.from_dict({"size": size, **defaults, **given})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
