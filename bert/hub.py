"""Turn a model's name into a folder. `huggingface_hub` downloads its files, and caches them."""

import contextlib
import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import huggingface_hub as hub  # which imports its parts only when they are used

from bert.errors import ModelError, NoSuchFolderError

SHORT_NAMES = {
    "base": "google-bert/bert-base-uncased",
    "e5": "intfloat/e5-small-v2",
    "multi": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "small": "sentence-transformers/all-MiniLM-L6-v2",
    "tiny": "google/bert_uncased_L-2_H-128_A-2",
}
_HUB_NAME = re.compile(r"(?!.*(--|\.\.))(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
# Of each group, any file will do, and the first is preferred.
_VOCABULARY = ("vocab.txt", "tokenizer.json")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_OPTIONAL = ("tokenizer_config.json", "added_tokens.json", "claimbert.json")

log = logging.getLogger(__name__)


def find_checkpoint(
    name_or_folder: str | Path,
    *,
    weights: bool = True,
    check: Callable[[Path], object] | None = None,
    revision: str | None = None,
    offline: bool = False,
) -> Path:
    """The folder that holds a checkpoint, given that folder, a hub name or one of `SHORT_NAMES`.

    `weights=False` fetches only the small files. `check` sees a hub model's folder as soon as
    config.json is in it, and may raise to spare the download of a model that is no use.
    `revision` is a commit on the hub. `offline` looks only in the cache.
    """
    folder = Path(os.path.expanduser(name_or_folder))
    # A folder that merely shares a short name, such as one for results, doesn't hide that model.
    is_short_name = name_or_folder in SHORT_NAMES and not (folder / "config.json").exists()
    if name_or_folder and folder.is_dir() and not is_short_name and not revision:
        return folder

    model = _HubModel(_hub_name(name_or_folder), revision, offline or hub.is_offline_mode())
    if not (config := model.fetch("config.json")):
        raise _not_served(model.name, 404)
    snapshot = config.parent
    model = replace(model, revision=snapshot.name)  # every other file comes from the same commit
    if check:
        check(snapshot)

    needed = [_VOCABULARY, _WEIGHTS] if weights else [_VOCABULARY]
    missing = [group for group in needed if not any((snapshot / name).exists() for name in group)]
    if missing:
        model.fetch_optional(snapshot)
    elif not all(map(model.cached, _OPTIONAL)) and model.is_reachable():
        # Another program has cached it without those. It is usable, so a failure is no bar.
        with contextlib.suppress(OSError, ModelError):
            model.fetch_optional(snapshot)
    for group in missing:
        if group == _WEIGHTS:
            log.info("downloading %s to %s", model.name, hub.constants.HF_HUB_CACHE)
        if not any(map(model.fetch, group)):
            remedy = f"pick a BERT that is not sharded, such as {SHORT_NAMES['base']}"
            raise ModelError(f"{model.name} has no {' or '.join(group)}; {remedy}")
    return snapshot


def origin_of(folder: Path) -> dict[str, str] | None:
    """The hub name and revision of a folder in the cache."""
    model = folder.parent.parent.name
    if folder.parent.name != "snapshots" or not model.startswith("models--"):
        return None
    return {"name": model.removeprefix("models--").replace("--", "/"), "revision": folder.name}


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
        remedy = "give a model's folder, its name on the Hugging Face hub, or one of"
        raise NoSuchFolderError(f"{name}: no such folder; {remedy} {', '.join(SHORT_NAMES)}")
    return name


@dataclass(frozen=True)
class _HubModel:
    name: str
    revision: str | None
    offline: bool

    def cached(self, filename: str) -> object:
        """The file's path, a mark that the model has no such file, or None if neither is known."""
        return hub.try_to_load_from_cache(self.name, filename, revision=self.revision)

    def fetch(self, filename: str) -> Path | None:
        """The file, from the cache or else from the hub. None if the model has no such file."""
        if cached := self.cached(filename):
            return Path(cached) if isinstance(cached, str) else None
        if self.offline:
            raise ModelError(
                f"{self.name} is not a folder and is not whole in {hub.constants.HF_HUB_CACHE}; "
                "unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to download it"
            )
        try:
            return Path(hub.hf_hub_download(self.name, filename, revision=self.revision))
        except (OSError, ValueError, hub.utils.httpx.HTTPError) as error:
            if getattr(error, "errno", None):  # such as a full disk
                raise
            cause = error.__cause__ or error
        # No error's own text is shown, since it may hold the token or a signed link.
        status = cause.response.status_code if hasattr(cause, "response") else None
        if status == 404:
            return None
        if status in (401, 403):
            raise _not_served(self.name, status)
        raise ConnectionError(
            f"can't get {self.name} from the hub ({status or type(cause).__name__}); check the "
            "network, HF_ENDPOINT and HF_TOKEN and run again, or give the model as a folder"
        )

    def fetch_optional(self, snapshot: Path) -> None:
        absent = snapshot.parent.parent / ".no_exist" / snapshot.name
        for filename in _OPTIONAL:
            if not self.fetch(filename):  # the library doesn't note a mirror's plain 404
                absent.mkdir(parents=True, exist_ok=True)
                (absent / filename).touch()

    def is_reachable(self) -> bool:
        """One quick try, where a download would go on trying for half a minute."""
        if self.offline:
            return False
        url = hub.hf_hub_url(self.name, "config.json", revision=self.revision)
        try:
            hub.get_hf_file_metadata(url, timeout=3)
        except (OSError, ValueError, hub.utils.httpx.HTTPError):
            return False
        return True


def _not_served(name: str, status: int) -> ModelError:
    cause = f"{name} is neither a folder nor a model that the hub will serve (status {status})"
    return ModelError(f"{cause}; check the spelling, and set a valid HF_TOKEN if it is private")
