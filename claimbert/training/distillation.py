"""`--teacher MODEL`: targets for knowledge distillation (Hinton et al. 2015).

The student learns to give the teacher's probabilities, which say more than a label does: how sure
to be. No label is read, so any pile of posts will do.
"""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from claimbert.models.classifier import Classifier
from claimbert.models.loader import TrainedModel
from claimbert.models.text import CHUNK, chunks
from claimbert.output.files import replacing
from claimbert.output.terminal import progress_bar
from claimbert.training.dataset import Splits, split_rows, text_key, windows_of
from claimbert.training.examples import Example
from claimbert.training.settings import Settings
from claimbert.training.world import World
from data import Record
from data.download import cache_folder
from tokenizer import normalize_tweet

MOST_HELD_OUT = 2000

log = logging.getLogger(__name__)


def split_texts(records: list[Record], uses_topics: bool, settings: Settings) -> Splits:
    """Each text once and without its label, in a held-out split if any copy of it is."""

    def key(row: Record) -> str:
        return f"{row.topic if uses_topics else ''} {text_key(row)}"

    distinct: dict[str, Record] = {}
    for row in sorted(records, key=lambda row: {"test": 0, "val": 1}.get(row.split or "", 2)):
        if normalize_tweet(row.text):
            distinct.setdefault(key(row), replace(row, label=None))
    return split_rows(list(distinct.values()), settings, key, most_set_aside=MOST_HELD_OUT)


def taught(
    examples: list[list[Example]], splits: Splits, teacher: TrainedModel, world: World
) -> list[list[Example]]:
    """Each split's examples, with the teacher's probabilities for its rows as their targets."""
    load = functools.cache(lambda: Classifier(teacher, str(world.device), world.precision))
    results = []
    with progress_bar(desc="teacher", total=sum(map(len, splits)), is_long=True) as bar:

        def of_chunk(chunk: list[Record]) -> NDArray[np.float32]:
            found = probabilities(teacher, load, chunk, world.precision)
            bar.update(len(chunk) * world.size)
            return found

        for some, rows in zip(examples, splits, strict=True):
            found = world.map(lambda mine: list(map(of_chunk, mine)), [*chunks(rows, CHUNK)])
            results.append(list(map(Example, (e.windows for e in some), np.concatenate(found))))
    return results


def probabilities(
    teacher: TrainedModel, load: Callable[[], Classifier], rows: list[Record], precision: str
) -> NDArray[np.float32]:
    """They are cached, so a resumed run or the next student needn't `load` the teacher."""
    inputs = windows_of(rows, teacher.preprocessor, teacher.info.uses_topics)
    identity = ascii([teacher.checksums, precision, inputs])
    path = cache_folder() / "teacher-1" / f"{hashlib.sha256(identity.encode()).hexdigest()}.npy"
    with contextlib.suppress(OSError, ValueError, EOFError):  # it is missing or cut short
        return np.load(path)
    found = np.array([[*each.values()] for each in load().probabilities(inputs)], np.float32)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.save(file, found)
    except OSError as error:
        log.warning("can't cache the teacher's probabilities: %s; see CLAIMBERT_CACHE", error)
    return found


def inherited(teacher: TrainedModel, corpora: list[str]) -> dict[str, Any]:
    """What a student's folder takes over from its teacher's."""
    kept = ("claim_meaning", "thresholds", "graded", "starter_only")
    info = {name: getattr(teacher.info, name) for name in kept}
    return info | {"corpora": sorted({*teacher.info.corpora, *corpora})}
