"""Resume a run whose `--init` folder has since been moved or deleted.

A checkpoint holds every weight. So a run keeps only the starting model's small files, which give
its shape, vocabulary and labels. Pre-training keeps none: it scores the starting model's own
weights for its card, and so needs the folder itself.
"""

import functools
import shutil
from pathlib import Path

import torch
from torch import Tensor

from bert.checkpoint import stored_name
from bert.model import BertModel
from claimbert.models.folder import INFO
from claimbert.models.loader import SavedModel

_STAGES = ("claim", "stance", "pair", "graph")
_FOLDER = "start"  # among the checkpoints
_SMALL_FILES = {INFO, "config.json", "vocab.txt", "tokenizer.json"}
_SMALL_FILES |= {"tokenizer_config.json", "added_tokens.json"}


class KeptStart(SavedModel):
    @functools.cached_property
    def weights(self) -> dict[str, Tensor]:
        """Random ones, which hold each weight's place until the checkpoint is restored."""
        with torch.random.fork_rng(devices=[]):  # the run's own draws stay as they were
            named = BertModel(self.config).state_dict(prefix="bert.")
        return {stored_name(name): weight for name, weight in named.items()}


def keep(init: str, checkpoints: Path, stage: str) -> None:
    """A model that was given by its name can be downloaded again, and needs no copy."""
    folder = Path(init).expanduser()
    if stage in _STAGES and (folder / "config.json").exists():
        (checkpoints / _FOLDER).mkdir()
        for name in _SMALL_FILES:
            if (folder / name).exists():
                shutil.copyfile(folder / name, checkpoints / _FOLDER / name)


def in_place_of(init: str, checkpoints: Path, stage: str) -> KeptStart | None:
    """What was kept of `init`, if that is gone and the run has a checkpoint."""
    is_gone = not (Path(init).expanduser() / "config.json").exists()
    can_resume = (checkpoints / _FOLDER).is_dir() and (checkpoints / f"{stage}.pt").exists()
    return KeptStart(checkpoints / _FOLDER) if is_gone and can_resume else None
