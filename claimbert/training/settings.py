"""Every choice that a training run makes, grouped by subject.

Flags, `claimbert.json` and checkpoints all name a setting without its group, as in `lr`.
"""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from claimbert.training import recipes
from data.errors import InputError

VERSION = 3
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


@dataclass(frozen=True)
class DataSettings:
    paths: list[str] = field(default_factory=list)  # --data; none means the starter set
    val: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)  # of a `data.Columns`
    binary: bool = False
    balance: str = "none"
    meaning: str | None = None
    hold_out_topic: str | None = None
    teacher: str | None = None  # a model whose probabilities take the place of labels
    vectors: str | None = None  # for pairs: the label of those whose vectors should lie close


@dataclass(frozen=True)
class ModelSettings:
    init: str = DEFAULT_INIT
    vocab: str | None = None
    max_length: int = 128
    hashtag_words: bool = True
    dropout: float | None = None  # None: the starting model's
    lora: int | None = None  # the rank; None trains every weight
    positional_encodings: bool = False  # in phase II of Srivastava 2022


@dataclass(frozen=True)
class Duration:
    epochs: int | None = None  # with neither this nor `max_steps`, the recipe decides
    max_steps: int | None = None
    validate_every: int | None = None  # steps; each epoch ends in a validation in any case
    patience: int | None = None  # early stopping: epochs without a better validation score


@dataclass(frozen=True)
class Optimization:
    batch_size: int = 16
    optimizer: str = "adamw"
    lr: float = 3e-5  # the peak learning rate
    head_lr: float | None = None  # for the weights outside the encoder; None: the same as `lr`
    layer_decay: float = 1.0  # each layer's learning rate is this share of the one above's
    schedule: str = "linear"
    warmup: float = 0.1  # a share of the steps
    weight_decay: float = 0.01


@dataclass(frozen=True)
class Pretraining:
    vocab_size: int = 30522
    add_pieces: int | None = None
    score: str = "frequency"
    whole_words: bool = False
    nsp_alone: bool = False
    show: list[str] = field(default_factory=list)  # texts with a [MASK] to print guesses for


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    precision: str = "auto"
    accumulate: int = 1  # gradient accumulation: the parts in a batch
    checkpoint_minutes: float = 5.0


@dataclass(frozen=True)
class Settings:
    stage: str
    out: str
    recipe: str = "default"
    size: str = "base"  # tiny, small or base: which of the recipe's defaults apply
    seed: int = 0
    version: int = VERSION  # a resumed run normalises and splits as the version that began it
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    duration: Duration = Duration()
    optimization: Optimization = Optimization()
    pretraining: Pretraining = Pretraining()
    hardware: Hardware = Hardware()

    def __post_init__(self) -> None:
        values = self.flat()

        def require(name: str, holds: bool, what: str) -> None:
            if not holds:
                raise InputError(f"{flag(name)} must be {what}, not {values[name]!r}")

        for name, choices in CHOICES.items():
            require(name, values[name] in choices, f"one of {', '.join(choices)}")
        counts = ["epochs", "max_steps", "validate_every", "batch_size", "accumulate", "lora"]
        counts += ["vocab_size", "add_pieces"]
        for names, kind, what in (
            ([*counts, "max_length", "seed"], int, "a whole number"),
            (["lr", "dropout", "checkpoint_minutes"], int | float, "a number"),
        ):
            for name in names:  # Python counts True as an int, but `lora=True` names no rank
                is_number = isinstance(values[name], kind) and values[name] is not True
                require(name, is_number or values[name] is None, what)
        for name in (*counts, "lr", "head_lr"):
            require(name, values[name] is None or 0 < values[name] < math.inf, "above 0")
        require("max_length", self.model.max_length >= 8, "at least 8")
        require("seed", 0 <= self.seed < 2**32, f"from 0 to {2**32 - 1}")
        require("dropout", 0 <= (self.model.dropout or 0) < 1, "at least 0 and below 1")
        require("checkpoint_minutes", self.hardware.checkpoint_minutes >= 0, "at least 0")

    def total_steps(self, examples: int) -> int:
        epochs, max_steps = self.duration.epochs, self.duration.max_steps
        if max_steps and not epochs:
            return max_steps
        per_epoch = math.ceil(examples / self.optimization.batch_size)
        stage = "distillation" if self.data.teacher else self.stage
        # A checkpoint of version 1 doesn't hold its length, and MLM then had one for all sizes.
        size = "base" if (self.version, stage) == (1, "mlm") else self.size
        epochs = epochs or recipes.epochs(self.recipe, stage, size, examples, per_epoch)
        return min(epochs * per_epoch, max_steps or epochs * per_epoch)

    def flat(self) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, value in dataclasses.asdict(self).items():
            values |= value if isinstance(value, dict) else {name: value}
        values["data"] = values.pop("paths")
        return values

    @classmethod
    def from_flat(cls, values: Mapping[str, Any]) -> "Settings":
        values = {"paths" if name == "data" else name: value for name, value in values.items()}
        chosen = {}
        for each in dataclasses.fields(cls):
            if dataclasses.is_dataclass(group := each.default):
                members = {name: values.pop(name) for name in vars(group) if name in values}
                chosen[each.name] = dataclasses.replace(group, **members)  # type: ignore[type-var]
            elif each.name in values:
                chosen[each.name] = values.pop(each.name)
        if values:
            raise InputError(f"unknown settings: {', '.join(sorted(values))}")
        return cls(**chosen)  # type: ignore[arg-type]


def settings_for(given: Mapping[str, Any], hidden_size: int) -> Settings:
    """The recipe's defaults for a model of this width, with what the user has `given` on top."""
    size = "tiny" if hidden_size <= 256 else "small" if hidden_size <= 512 else "base"
    recipe, has_lora = given.get("recipe", "default"), bool(given.get("lora"))
    stage = "distillation" if given.get("teacher") else given["stage"]
    defaults = recipes.defaults(recipe, stage, size, has_lora)
    return Settings.from_flat({"size": size, **defaults, **given})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")
