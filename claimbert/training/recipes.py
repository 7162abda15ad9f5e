"""Each recipe's defaults. A triple is for the sizes (tiny, small, base)."""

import math
from typing import Any

from data.errors import InputError

_SIZES = ("tiny", "small", "base")
_BAKER = {"optimizer": "bertadam", "lr": 2e-5, "schedule": "constant"}
_BAKER |= {"max_length": 64, "hashtag_words": False}
_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    "default": {  # smaller models want higher learning rates
        "vocab": {},
        "mlm": {"lr": (5e-4, 2e-4, 5e-5), "batch_size": (16, 32, 32)},
        "nsp": {"lr": (2e-4, 1e-4, 3e-5), "batch_size": 32},
        "claim": {"lr": (2e-4, 1e-4, 5e-5), "layer_decay": (1.0, 1.0, 0.9)},
        "distillation": {"lr": (1.5e-3, 1e-4, 5e-5), "batch_size": 32, "dropout": 0.0},
        "stance": {"lr": (3e-4, 1e-4, 4e-5), "balance": "soft"},
        "pair": {"lr": (3e-4, 1e-4, 3e-5)},
        "graph": {"lr": (5e-4, 1.5e-4, 5e-5), "head_lr": 1e-3, "batch_size": 4, "max_length": 512},
    },
    "paper": {
        "vocab": {"hashtag_words": False},
        "mlm": _BAKER,
        "nsp": _BAKER,
        "claim": _BAKER,
        # Srivastava 2022 prints 5e-3, probably a misprint. Its figure has positional encodings.
        "graph": {"lr": 5e-5, "positional_encodings": True},
    },
}
_LORA = {"lr": (3e-3, 1e-3, 5e-4), "layer_decay": 1.0}  # few weights, which have to move further
# For each stage: the most epochs, and about how many examples a laptop has time to read in all.
_BUDGETS: dict[str, tuple[Any, Any]] = {
    "mlm": ((13, 3, 3), (160_000, 100_000, 100_000)),
    "nsp": (2, 50_000),
    "claim": (3, (60_000, 36_000, 7_000)),
    "distillation": ((6, 3, 3), (300_000, 60_000, 10_000)),
    "stance": ((6, 4, 4), (30_000, 16_000, 9_000)),
    "pair": (3, (60_000, 24_000, 7_000)),
    "graph": ((20, 12, 6), 10**12),
}


def defaults(recipe: str, stage: str, size: str, has_lora: bool = False) -> dict[str, Any]:
    if stage not in _DEFAULTS.get(recipe, ()):
        raise InputError(f"there is no such recipe for --stage {stage}; drop --recipe")
    chosen = _DEFAULTS[recipe][stage] | (_LORA if has_lora else {})
    return {name: _for_size(value, size) for name, value in chosen.items()}


def epochs(recipe: str, stage: str, size: str, examples: int, steps_per_epoch: int) -> int:
    """How long a run lasts if the user doesn't say."""
    if recipe == "paper":
        return 3 if stage == "graph" else 4
    most, budget = (_for_size(value, size) for value in _BUDGETS[stage])
    usual = min(most, max(1, round(budget / examples)))
    if stage not in ("mlm", "nsp", "graph"):  # a few rows get up to 10 epochs, to reach 100 steps
        return max(usual, min(10, math.ceil(100 / steps_per_epoch)))
    return usual


def _for_size(value: Any, size: str) -> Any:
    return value[_SIZES.index(size)] if isinstance(value, tuple) else value
