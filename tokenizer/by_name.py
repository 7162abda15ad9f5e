"""Find a vocabulary by its model's name. `huggingface_hub` downloads its files, and caches them.

This package stands alone, so it can't call `bert/hub.py`. A test holds the two to the same names.
"""

import contextlib
import os
import re
from pathlib import Path

import huggingface_hub as hub  # which imports its parts only when they are used

from tokenizer.vocabulary import VocabularyError

SHORT_NAMES = {
    "base": "google-bert/bert-base-uncased",
    "e5": "intfloat/e5-small-v2",
    "multi": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "small": "sentence-transformers/all-MiniLM-L6-v2",
    "tiny": "google/bert_uncased_L-2_H-128_A-2",
}
_SETTINGS = ("tokenizer_config.json", "added_tokens.json")
_VOCABULARIES = ("vocab.txt", "tokenizer.json")  # the first that the model has


def find_vocabulary(name: str) -> Path:
    """The folder that holds a vocabulary, given that folder, a hub name or a short name."""
    folder = Path(os.path.expanduser(name))
    if name in SHORT_NAMES and not (folder / "config.json").exists():
        name = SHORT_NAMES[name]
    elif name and folder.is_dir():
        return folder
    owner = name.rpartition("/")[0]
    is_path = folder.is_file() or owner == "runs" or os.path.isdir(owner)
    is_name = re.fullmatch(r"(?!.*(--|\.\.))(\w[\w.-]*/)?\w[\w.-]*", name, re.ASCII)
    if name not in SHORT_NAMES.values() and (is_path or not is_name):  # it is never sent anywhere
        raise VocabularyError(f"{name}: no such folder; give a model's folder, or its name")

    if not (config := _fetch(name, "config.json")):
        raise _not_served(name, 404)
    snapshot = config.parent  # named after the commit, from which every other file comes
    if any((snapshot / filename).exists() for filename in _VOCABULARIES):
        # Another program may have cached the pieces alone. They are usable even so.
        with contextlib.suppress(OSError, VocabularyError):
            _fetch_settings(name, snapshot)
        return snapshot
    _fetch_settings(name, snapshot)
    if not any(_fetch(name, filename, snapshot.name) for filename in _VOCABULARIES):
        raise VocabularyError(f"{name} has no vocab.txt or tokenizer.json; name a BERT")
    return snapshot


def _fetch_settings(name: str, snapshot: Path) -> None:
    absent = snapshot.parent.parent / ".no_exist" / snapshot.name
    for filename in _SETTINGS:
        if not _fetch(name, filename, snapshot.name):  # the library doesn't note a mirror's 404
            absent.mkdir(parents=True, exist_ok=True)
            (absent / filename).touch()


def _fetch(name: str, filename: str, revision: str | None = None) -> Path | None:
    """The file, from the cache or else from the hub. None if the model has no such file."""
    if cached := hub.try_to_load_from_cache(name, filename, revision=revision):
        return Path(cached) if isinstance(cached, str) else None
    if hub.is_offline_mode():
        remedy = "unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to download it"
        raise VocabularyError(f"{name} is not cached; {remedy}")
    try:
        return Path(hub.hf_hub_download(name, filename, revision=revision))
    except (OSError, ValueError, hub.utils.httpx.HTTPError) as error:
        if getattr(error, "errno", None):  # such as a full disk
            raise
        cause = error.__cause__ or error
    # No error's own text is shown, since it may hold the token or a signed link.
    status = cause.response.status_code if hasattr(cause, "response") else None
    if status == 404:
        return None
    if status in (401, 403):
        raise _not_served(name, status)
    raise ConnectionError(
        f"can't get {name} from the hub ({status or type(cause).__name__}); check the "
        "network, HF_ENDPOINT and HF_TOKEN and run again, or give the model as a folder"
    )


def _not_served(name: str, status: int) -> VocabularyError:
    remedy = "check the spelling, and set a valid HF_TOKEN if it is private"
    return VocabularyError(f"the hub will not serve {name} (status {status}); {remedy}")
