"""Turn a model's name into a folder, downloading it from the Hugging Face hub if need be."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from bert.errors import ModelError
from bert.hub_cache import VOCABULARY, WEIGHTS, CachedModel

SHORT_NAMES = {
    "base": "google-bert/bert-base-uncased",
    "small": "sentence-transformers/all-MiniLM-L6-v2",
    "tiny": "google/bert_uncased_L-2_H-128_A-2",
}
_HUB_NAME = re.compile(r"(?!.*(--|\.\.))(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)


def find_checkpoint(
    name_or_folder: str | Path,
    *,
    weights: bool = True,
    check: Callable[[Path], object] | None = None,
) -> Path:
    """The folder that holds a checkpoint, given that folder, a hub name or one of `SHORT_NAMES`.

    `weights=False` fetches only the small files. `check` sees a hub model's folder as soon as
    config.json is in it, and may raise to spare the download of a model that is no use.
    """
    folder = Path(os.path.expanduser(name_or_folder))
    # A folder that merely shares a short name, such as one for results, doesn't hide that model.
    is_short_name = name_or_folder in SHORT_NAMES and not (folder / "config.json").exists()
    if name_or_folder and folder.is_dir() and not is_short_name:
        return folder
    model = CachedModel(_hub_name(name_or_folder))
    needed = [("config.json",), VOCABULARY, *([WEIGHTS] if weights else [])]
    offline = os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
    cached = all(map(model.has_any, needed))
    if not cached:
        if offline:
            raise ModelError(
                f"{model.name} is not a folder and is not whole in {model.root.parent}; "
                "unset HF_HUB_OFFLINE to download it"
            )
        model.start_download()
    if check:
        check(model.snapshot)
    if not cached:
        model.finish_download(needed)
    elif not offline:
        model.look_for_optional_files()
    return model.snapshot


def _hub_name(name_or_folder: str | Path) -> str:
    """The full hub name. What looks like a mistyped path is refused, and never sent anywhere."""
    name = SHORT_NAMES.get(str(name_or_folder), str(name_or_folder))
    if name in SHORT_NAMES.values():
        return name
    if os.path.isfile(name):
        raise ModelError(f"{name} is a file; name the folder that holds config.json")
    owner = name.rpartition("/")[0]
    local = isinstance(name_or_folder, Path) or owner == "runs" or os.path.isdir(owner)
    if local or not _HUB_NAME.fullmatch(name):
        raise ModelError(
            f"{name}: no such folder; give a model's folder, its name on the Hugging Face hub, "
            f"or one of {', '.join(SHORT_NAMES)}"
        )
    return name
