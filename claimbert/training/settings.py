"""Every choice that a training run makes, and each recipe's defaults."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from data.errors import InputError

STAGES = ("vocab", "mlm", "nsp", "claim", "graph", "stance")
DEFAULT_INIT = "google-bert/bert-base-uncased"
CHOICES = {
    "stage": STAGES,
    "recipe": ("default", "paper"),
    "precision": ("auto", "fp32", "bf16", "fp16"),
    "balance": ("none", "weights", "soft", "sample"),
    "score": ("frequency", "likelihood"),
    "optimizer": ("adamw", "bertadam"),
    "schedule": ("linear", "constant"),
}
# These change how a run is carried out and not what it learns, so they may differ on resuming.
# The data is compared by its content.
FREE_ON_RESUME = {
    *("out", "resume", "overwrite", "device", "accumulate", "checkpoint_minutes"),
    *("data", "val", "columns"),
}


@dataclass(frozen=True)
class Settings:
    stage: str
    out: str
    recipe: str = "default"
    data: list[str] = field(default_factory=list)  # none: the starter set
    val: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)
    init: str = DEFAULT_INIT
    vocab: str | None = None
    seed: int = 0

    # How long and how hard to train.
    epochs: int | None = None  # None: as many as fit `reading_budget`, and at most `max_epochs`
    reading_budget: int = 10**12  # in examples
    max_epochs: int = 4
    enough_steps: int = 0  # a small set gets more epochs, up to 10, to reach this many steps
    max_steps: int | None = None
    patience: int | None = None  # stop after so many epochs without a better validation score
    batch_size: int = 16
    lr: float = 3e-5
    head_lr: float | None = None  # for the weights outside the encoder; None: the same as `lr`
    layer_decay: float = 1.0  # each layer learns at this share of the rate of the one above
    optimizer: str = "adamw"
    schedule: str = "linear"
    warmup: float = 0.1
    weight_decay: float = 0.01
    dropout: float | None = None  # None: the starting model's

    # Reading.
    max_length: int = 128
    hashtag_words: bool = True
    binary: bool = False
    balance: str = "none"
    meaning: str | None = None
    hold_out_topic: str | None = None

    # Vocabulary and pre-training. The last four are where the thesis goes its own way.
    vocab_size: int = 30522
    add_pieces: int | None = None
    score: str = "frequency"
    whole_words: bool = False
    nsp_alone: bool = False
    carry_vectors: bool = True
    bag_of_words: bool = False
    cut_at_commas: bool = False

    # Carrying it out.
    device: str = "auto"
    precision: str = "auto"
    accumulate: int = 1
    checkpoint_minutes: float = 5.0
    resume: bool = False
    overwrite: bool = False

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            self._require(name, getattr(self, name) in choices, f"one of {', '.join(choices)}")
        counts = ("epochs", "max_steps", "batch_size", "accumulate", "vocab_size", "add_pieces")
        for name in (*counts, "lr", "head_lr"):
            value = getattr(self, name)
            self._require(name, value is None or 0 < value < math.inf, "above 0")
        self._require("max_length", self.max_length >= 8, "at least 8")
        self._require("seed", 0 <= self.seed < 2**32, f"from 0 to {2**32 - 1}")
        self._require("dropout", 0 <= (self.dropout or 0) < 1, "at least 0 and below 1")
        self._require("checkpoint_minutes", self.checkpoint_minutes >= 0, "at least 0")

    def _require(self, name: str, holds: bool, what: str) -> None:
        if not holds:
            raise InputError(f"{flag(name)} must be {what}, not {getattr(self, name)}")

    def total_steps(self, examples: int) -> int:
        per_epoch = math.ceil(examples / self.batch_size)
        if self.epochs is None and self.max_steps:
            return self.max_steps
        usual = min(self.max_epochs, max(1, round(self.reading_budget / examples)))
        epochs = self.epochs or max(usual, min(10, math.ceil(self.enough_steps / per_epoch)))
        return min(epochs * per_epoch, self.max_steps or epochs * per_epoch)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


# Smaller models want higher rates, and can afford more epochs. Each triple is (tiny, small, base).
_DEFAULT: dict[str, dict[str, Any]] = {
    "vocab": {},
    "mlm": {"lr": (5e-4, 2e-4, 5e-5), "batch_size": 32, "max_epochs": 3, "reading_budget": 100_000},
    "nsp": {"lr": (2e-4, 1e-4, 3e-5), "batch_size": 32, "max_epochs": 2, "reading_budget": 50_000},
    "claim": {
        "lr": (2e-4, 1e-4, 5e-5),
        "layer_decay": (1.0, 1.0, 0.9),
        "reading_budget": (60_000, 36_000, 7_000),
        "max_epochs": 3,
        "enough_steps": 100,
    },
    "stance": {
        "lr": (3e-4, 1e-4, 4e-5),
        "reading_budget": (30_000, 16_000, 9_000),
        "max_epochs": (6, 4, 4),
        "enough_steps": 100,
        "balance": "soft",
    },
    "graph": {
        "lr": (5e-4, 1.5e-4, 5e-5),
        "head_lr": 1e-3,
        "batch_size": 4,
        "max_epochs": (20, 12, 6),
        "max_length": 512,
    },
}
_THESIS = {
    "max_length": 64,
    "batch_size": 16,
    "optimizer": "bertadam",
    "lr": 2e-5,
    "schedule": "constant",
    "max_epochs": 4,
    "hashtag_words": False,
    "carry_vectors": False,
}
_PAPER: dict[str, dict[str, Any]] = {
    "vocab": {"hashtag_words": False},
    "mlm": {**_THESIS, "bag_of_words": True, "cut_at_commas": True},
    "nsp": {**_THESIS, "nsp_alone": True, "cut_at_commas": True},
    "claim": _THESIS,
    "graph": {"lr": 5e-5, "max_epochs": 3},  # the paper prints 5e-3, probably a misprint
}


def settings_for(given: Mapping[str, Any], hidden_size: int) -> Settings:
    """The recipe's defaults for a model of this width, with what the user `given` on top."""
    unknown = given.keys() - {each.name for each in dataclasses.fields(Settings)}
    if unknown:
        raise InputError(f"unknown settings: {', '.join(sorted(unknown))}")
    recipes = _PAPER if given.get("recipe") == "paper" else _DEFAULT
    if given["stage"] not in recipes:
        raise InputError(f"there is no such recipe for --stage {given['stage']}; drop --recipe")
    size = 0 if hidden_size <= 256 else 1 if hidden_size <= 512 else 2
    defaults = {
        name: value[size] if isinstance(value, tuple) else value
        for name, value in recipes[given["stage"]].items()
    }
    return Settings(**{**defaults, **given})
