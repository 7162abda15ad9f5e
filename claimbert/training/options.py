"""Check what a caller gives `claimbert.train`, and turn it into the settings that they chose."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from claimbert.api import Data, as_paths, columns_from, refuse_unknown
from claimbert.training.settings import flag
from data import Columns
from data.errors import InputError

Count = int | None  # of seeds or folds

# The options that only some stages understand, and then those that all do.
_ONLY_FOR = {
    **dict.fromkeys(("binary", "meaning", "hold_out_topic", "teacher"), ("claim",)),
    **dict.fromkeys(("vocab_size", "add_pieces", "score"), ("vocab",)),
    "balance": ("claim", "stance", "pair"),
    "vectors": ("pair",),
    "lora": ("claim", "stance", "graph", "pair"),
    "whole_words": ("mlm", "nsp"),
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


def chosen_settings(stage: str, data: Data, options: Mapping[str, Any]) -> dict[str, Any]:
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
    if given.get("teacher"):
        for name in ("binary", "balance", "meaning", "recipe"):
            if given.get(name) not in (None, False, "none", "default"):
                raise InputError(f"a student learns its teacher's classes; drop {flag(name)}")
    if data is not None:
        given["data"] = as_paths(data)
    if (columns := columns_from(options)) != Columns():
        given["columns"] = dataclasses.asdict(columns)
    return given
