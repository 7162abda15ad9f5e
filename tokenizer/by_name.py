"""Find a vocabulary by its model's name, in Hugging Face's cache or else on its hub.

This package stands alone, so it fetches its few small files itself. `bert/hub.py` fetches whole
models into the same cache, and describes its layout. A test holds the two to the same names.
"""

import hashlib
import os
import re
import uuid
from pathlib import Path

import requests
import urllib3

from tokenizer.vocabulary import VocabularyError

SHORT_NAMES = {
    "base": "google-bert/bert-base-uncased",
    "e5": "intfloat/e5-small-v2",
    "multi": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "small": "sentence-transformers/all-MiniLM-L6-v2",
    "tiny": "google/bert_uncased_L-2_H-128_A-2",
}
_SETTINGS = ("config.json", "tokenizer_config.json", "added_tokens.json")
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

    model = _CachedModel(name)
    is_cached = any((model.snapshot / each).is_file() for each in _VOCABULARIES)
    try:  # another program may have cached the pieces without the settings
        model.complete(is_cached)
    except (OSError, VocabularyError):
        if not is_cached:
            raise
    return model.snapshot


class _CachedModel:
    def __init__(self, name: str) -> None:
        home = _place("HF_HOME", _place("XDG_CACHE_HOME", "~/.cache") / "huggingface")
        cache = _place("HF_HUB_CACHE", _place("HUGGINGFACE_HUB_CACHE", home / "hub"))
        self.name, self.root = name, cache / f"models--{name.replace('/', '--')}"
        self.commit = _text(self.root / "refs/main") or "main"
        self.token = os.getenv("HF_TOKEN") or _text(_place("HF_TOKEN_PATH", home / "token"))

    @property
    def snapshot(self) -> Path:
        return self.root / "snapshots" / self.commit

    def complete(self, is_cached: bool) -> None:
        is_new = self.commit == "main"
        for filename in _SETTINGS:
            self._fetch(filename, patient=not is_cached)
        if not (is_cached or any(map(self._fetch, _VOCABULARIES))):
            raise VocabularyError(f"{self.name} has no vocab.txt or tokenizer.json; name a BERT")
        if is_new:
            _write(self.root / "refs/main", self.commit.encode())

    def _fetch(self, filename: str, patient: bool = True) -> bool:
        """Whether the model has the file, which is then in `snapshot`."""
        absent = self.root / ".no_exist" / self.commit / filename
        if (is_there := (self.snapshot / filename).is_file()) or absent.exists():
            return is_there
        reply = self._request("HEAD", filename, patient)  # a mirror may state the hash only here
        headers = {k.lower(): v for hop in (reply, *reply.history) for k, v in hop.headers.items()}
        no_file = headers.get("x-error-code", "EntryNotFound") == "EntryNotFound"
        if reply.status_code == 404 and no_file and filename != "config.json":
            _write(absent, b"")
            return False
        if not reply.ok:
            cause = f"the hub will not serve {self.name} (status {reply.status_code})"
            remedy = "check the spelling, and set a valid HF_TOKEN if it is private"
            raise VocabularyError(f"{cause}; {remedy}")
        content, commit = self._request("GET", filename, patient).content, self.commit
        commit = headers.get("x-repo-commit", "") if commit == "main" else commit
        hashes = hashlib.sha256(content), hashlib.sha1(b"blob %d\0%b" % (len(content), content))
        stated = headers.get("x-linked-etag") or reply.headers.get("ETag", "")
        if not (re.fullmatch("[0-9a-f]+", commit) and any(h.hexdigest() in stated for h in hashes)):
            raise ConnectionError(f"{self.name}/{filename} can't be verified; check any proxy")
        self.commit = commit
        _write(self.snapshot / filename, content)
        return True

    def _request(self, method: str, filename: str, patient: bool) -> requests.Response:
        if os.getenv("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
            raise VocabularyError(f"{self.name} is not cached; unset HF_HUB_OFFLINE to download it")
        hub = (os.getenv("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        timeout = float(os.getenv("HF_HUB_DOWNLOAD_TIMEOUT") or 30) if patient else 3
        passing = (408, 429, 500, 502, 503, 504)
        retry = urllib3.Retry(4 * patient, backoff_factor=0.5, status_forcelist=passing)
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            if token := self.token.strip():
                session.headers["Authorization"] = f"Bearer {token}"
            url = f"{hub}/{self.name}/resolve/{self.commit}/{filename}"
            try:
                return session.request(method, url, timeout=timeout)
            except (ValueError, requests.RequestException) as error:  # its text may hold the token
                raise ConnectionError(
                    f"can't get {self.name} from the hub ({type(error).__name__}); check the "
                    "network, HF_ENDPOINT and HF_TOKEN, or give the model as a folder"
                ) from None


def _place(variable: str, default: str | Path) -> Path:
    return Path(os.getenv(variable) or default).expanduser()


def _text(path: Path) -> str:
    return path.read_text("ascii", "ignore").strip() if path.is_file() else ""


def _write(path: Path, content: bytes) -> None:
    """No other process sees half of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (scratch := path.with_name(f".{uuid.uuid4().hex}")).write_bytes(content)
    scratch.replace(path)
