"""Runs that an earlier release began must resume as they were. No reader needs this file.

Version 1 normalised text in another way. Up to version 2, each kind of claim training had its own
hash, and `ready` and `ready-tiny` named the weights that release 0.3.0 called `ready-1` and
`ready-tiny-1`. Those no longer ship, and a run that began from one resumes without them.
"""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from torch import Tensor

from bert.checkpoint import read_weights
from bert.config import BertConfig
from bert.errors import ModelError
from claimbert import ready
from claimbert.models.folder import INFO, ModelInfo
from claimbert.models.loader import TrainedModel
from claimbert.models.text import Preprocessor, TextRules
from claimbert.training.examples import Example, Examples
from claimbert.training.settings import MASK_RATE, VERSION, Settings
from data import Columns, Record
from tokenizer import normalize_tweet

PLAN = {"version": 2}  # the settings of a folder of runs that doesn't name its version
_RENAMED = {"ready": "ready-1", "ready-tiny": "ready-tiny-1"}
_TINY = {
    "name": "google/bert_uncased_L-2_H-128_A-2",
    "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f",
}
_CORPORA = ["checkthat", "checkthat-1a", "claimbuster", "claimify"]
# For each model that no longer ships: what it adapted, its corpora, and its adapter's checksum.
_RETIRED = {
    "ready-1": (ready.BASE, _CORPORA, "693a9154"),
    "ready-tiny-1": (_TINY, [*_CORPORA, "lesa"], "769e21a9"),
}
# These always followed from the recipe.
_ONLY_IN_VERSION_1 = {"reading_budget", "max_epochs", "enough_steps"}
_ONLY_IN_VERSION_1 |= {"carry_vectors", "bag_of_words", "cut_at_commas"}


class RetiredModel(TrainedModel):
    """All that a run needs of a model that no longer ships, except for its adapter."""

    def __init__(self, name: str, weights_are_needed: bool) -> None:
        base, corpora, checksum = _RETIRED[name]
        self.name, self._weights_are_needed = name, weights_are_needed
        self.checksums = {"adapter.safetensors": checksum}
        self.info = ModelInfo(
            "claim",
            TextRules(max_length=128, hashtag_words=True, windows=True, version=2),
            labels=["no_claim", "unimportant", "check_worthy"],
            thresholds={"claim": 0.4},
            claim_meaning="a statement of fact that can be verified",
            graded=True,
            corpora=corpora,
            training={"settings": {"data": corpora, "recipe": "default"}, "data_hash": ""},
            base=base,
        )
        self.folder = self._checkpoint(weights=False)
        self.config = BertConfig.from_folder(self.folder)
        self.preprocessor = Preprocessor(self.tokenizer, self.info.text)

    @functools.cached_property
    def weights(self) -> dict[str, Tensor]:
        """Its base's, which hold each weight's place until the run's checkpoint is restored."""
        if self._weights_are_needed:
            raise ModelError(
                f"this run needs the weights of {self.name}, which no longer ship; start it again "
                f"with --overwrite and another model, or copy claimbert/ready/{self.name} from "
                "release 0.3.0 into the current folder"
            )
        return read_weights(self._checkpoint(weights=True))


def retired_start(given: Mapping[str, Any], is_resumed: bool) -> RetiredModel | None:
    """A checkpoint holds every weight, so a run that has one or has finished needs no others."""
    checkpoints = Path(given["out"], "checkpoint")
    has_checkpoint = (checkpoints / f"{given['stage']}.pt").exists()
    has_finished = not (checkpoints / "run.json").exists()
    has_own_weights = is_resumed and (has_checkpoint or has_finished)
    return _retired(given.get("init"), weights_are_needed=not has_own_weights)


def retired_teacher(settings: Settings) -> RetiredModel | None:
    """Its weights are asked for only if its probabilities have left the cache."""
    return _retired(settings.teacher, weights_are_needed=True)


def _retired(name: str | None, weights_are_needed: bool) -> RetiredModel | None:
    if name not in _RETIRED or Path(name, INFO).exists():  # the user has kept a copy
        return None
    return RetiredModel(name, weights_are_needed)


def stored_settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    known = {name: value for name, value in stored.items() if name not in _ONLY_IN_VERSION_1}
    return {"version": 1, "positional_encodings": False, "mask_rate": MASK_RATE, **known}


def with_old_models(given: Mapping[str, Any], run: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with the ready models of an old `run` renamed, to tell them from today's."""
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
