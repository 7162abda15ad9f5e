"""Runs that an earlier release began must resume as they were. No reader needs this file.

Version 1 normalised text in another way. Up to version 2, each kind of claim training had its own
hash, and `ready` and `ready-tiny` named the weights that are now `ready-1` and `ready-tiny-1`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from claimbert import ready
from claimbert.training.examples import Example, Examples
from claimbert.training.settings import MASK_RATE, VERSION, Settings
from data import Columns, Record
from tokenizer import normalize_tweet

PLAN = {"version": 2}  # the settings of a folder of runs that doesn't name its version
_RENAMED = {"ready": "ready-1", "ready-tiny": "ready-tiny-1"}
# These always followed from the recipe.
_ONLY_IN_VERSION_1 = {"reading_budget", "max_epochs", "enough_steps"}
_ONLY_IN_VERSION_1 |= {"carry_vectors", "bag_of_words", "cut_at_commas"}


def stored_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in stored.items() if name not in _ONLY_IN_VERSION_1}
    return {"version": 1, "positional_encodings": False, "mask_rate": MASK_RATE, **known}


def with_old_models(given: Mapping[str, Any], run: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with the names that the ready models of `run`'s version have now."""
    is_old = run.get("version", VERSION) < 3
    names = [name for name in ("init", "teacher") if is_old and given.get(name) in _RENAMED]
    return {**given, **{name: _RENAMED[given[name]] for name in names if ready.find(given[name])}}


def duplicate_key_1(text: str, settings: Settings) -> str:
    if settings.stage == "graph":
        return text
    return " ".join(normalize_tweet(text, settings.hashtag_words, version=1).lower().split())


def graph_columns(settings: Settings) -> Columns:
    """Version 1 passed over the reading options."""
    return Columns() if settings.version == 1 else Columns(**settings.columns)


def may_grade(settings: Settings, records: Iterable[Record]) -> bool:
    """Version 1 had no grades of claim, and version 2 only three."""
    has_five = any(str(row.label).lower() in ("trivial", "routine", "fragment") for row in records)
    return settings.version > (2 if has_five else 1)


def drops_own_overlap(settings: Settings, source: str) -> bool:
    """In version 2, a graded corpus also lost the rows that it held out itself."""
    return settings.version == 2 and bool(source)


def spelt(settings: Settings, train: Examples, val: Examples) -> list[str] | None:
    """Examples of one plain class each, as versions 1 and 2 spelt them for their hash."""

    def one(example: Example) -> str:
        windows = (f"Tokens(ids={ids}, first_length={first})" for ids, first in example.windows)
        return f"Example(windows=[{', '.join(windows)}], label={example.target.argmax()})"

    is_old = settings.version < 3 and not train[0].source
    return [*map(one, train), "'val'", *map(one, val)] if is_old else None
