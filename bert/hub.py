"""Turn a model's name into a folder, downloading it from the Hugging Face hub if need be.

Downloads go into the cache of Hugging Face's own tools, so that neither fetches a model twice:

    models--OWNER--NAME/refs/main               the commit in use
                        blobs/HASH              a file's bytes, kept once they match the hash
                        snapshots/COMMIT/FILE   a link to its blob; this folder is the checkpoint
                        .no_exist/COMMIT/FILE   empty; records that the model has no such file
"""

import contextlib
import hashlib
import logging
import os
import re
import shutil
from collections.abc import Callable
from pathlib import Path

import requests
import urllib3
from filelock import FileLock
from tqdm import tqdm

from bert.errors import ModelError, NoSuchFolderError

SHORT_NAMES = {
    "base": "google-bert/bert-base-uncased",
    "e5": "intfloat/e5-small-v2",
    "multi": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "small": "sentence-transformers/all-MiniLM-L6-v2",
    "tiny": "google/bert_uncased_L-2_H-128_A-2",
}
_HUB_NAME = re.compile(r"(?!.*(--|\.\.))(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")  # git's SHA-1, or a large file's SHA-256
# Of each group, any file will do, and the first is preferred.
_VOCABULARY, _WEIGHTS = ("vocab.txt", "tokenizer.json"), ("model.safetensors", "pytorch_model.bin")
_OPTIONAL = ("tokenizer_config.json", "added_tokens.json", "claimbert.json")
_DOWNLOAD_ATTEMPTS = 3

log = logging.getLogger(__name__)


class _Retry(urllib3.Retry):
    def sleep_for_retry(self, response: urllib3.BaseHTTPResponse) -> bool:
        if seconds := self.get_retry_after(response):
            log.info("the model hub is limiting requests; waiting %.0f s, as it asks", seconds)
        return super().sleep_for_retry(response)


_RETRY = _Retry(4, backoff_factor=0.5, status_forcelist=(408, 429, 500, 502, 503, 504))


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
    model = _HubModel(_hub_name(name_or_folder), revision)
    needed = [("config.json",), _VOCABULARY, *([_WEIGHTS] if weights else [])]
    offline |= os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
    if all(any((model.snapshot / name).is_file() for name in group) for group in needed):
        # Another tool may have cached it without these. It is usable, so a dead network is no bar.
        with contextlib.suppress(OSError, ModelError):
            for name in () if offline else _OPTIONAL:
                model.fetch(name, patient=False)
        return model.snapshot
    if offline:
        cause = f"{model.name} is not a folder and is not whole in {model.root.parent}"
        raise ModelError(f"{cause}; unset HF_HUB_OFFLINE to download it")

    model.commit = revision or "main"
    model.fetch("config.json")  # every later file comes from the same commit as this one
    if check:
        check(model.snapshot)
    for name in _OPTIONAL:
        model.fetch(name)
    for group in needed:
        if not any(map(model.fetch, group)):
            remedy = f"pick a BERT that is not sharded, such as {SHORT_NAMES['base']}"
            raise ModelError(f"{model.name} has no {' or '.join(group)}; {remedy}")
    if not revision:
        temporary = _with_parent(model.root / "refs" / f".main.{os.getpid()}")
        temporary.write_text(model.commit)
        temporary.replace(model.root / "refs/main")
    return model.snapshot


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


class _HubModel:
    """One model's place in the cache, which may hold all of its files, some or none."""

    def __init__(self, name: str, revision: str | None) -> None:
        default_home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
        self.home = Path(os.environ.get("HF_HOME") or default_home).expanduser()
        chosen = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE")
        cache = Path(chosen or self.home / "hub").expanduser()
        self.name, self.root = name, cache / f"models--{name.replace('/', '--')}"
        self.commit = revision or _read_line(self.root / "refs/main") or "main"

    @property
    def snapshot(self) -> Path:
        return self.root / "snapshots" / self.commit

    def fetch(self, filename: str, patient: bool = True) -> bool:
        """Bring a file into the snapshot, and say whether the model has it."""
        absent = self.root / ".no_exist" / self.commit / filename
        if (self.snapshot / filename).is_file() or (absent.exists() and filename != "config.json"):
            return (self.snapshot / filename).is_file()
        reply = self._request("HEAD", filename, patient)
        # A redirect to storage describes the file in X-Linked headers; storage's own ETag differs.
        headers = {k.lower(): v for hop in (reply, *reply.history) for k, v in hop.headers.items()}
        if "x-linked-etag" not in headers and not reply.ok:
            no_file = headers.get("x-error-code", "EntryNotFound") == "EntryNotFound"
            if reply.status_code == 404 and no_file and filename != "config.json":
                _with_parent(absent).touch()
                return False
            raise self._refusal(reply)
        etag = headers.get("x-linked-etag") or reply.headers.get("ETag", "")
        digest = etag.removeprefix("W/").strip('"')
        if self.commit == "main":
            self.commit = headers.get("x-repo-commit", "")
        if not (_HASH.fullmatch(digest) and _HASH.fullmatch(self.commit)):  # both go into paths
            cause = f"the hub gave no valid hash and commit for {self.name}/{filename}"
            raise ModelError(f"{cause}, so it can't be verified; check HF_ENDPOINT and any proxy")

        blob, target = self.root / "blobs" / digest, _with_parent(self.snapshot / filename)
        with FileLock(self.root.parent / ".locks" / self.root.name / f"{digest}.lock"):
            if not target.is_file():  # the process that held the lock may have fetched it
                is_new, partial = not blob.is_file(), _with_parent(blob.with_suffix(".incomplete"))
                if is_new:
                    self._download(filename, digest, partial).replace(blob)
                target.unlink(missing_ok=True)  # a link whose blob was deleted
                try:
                    target.symlink_to(Path("..", "..", "blobs", digest))
                except OSError:  # Windows allows links only in developer mode
                    os.replace(blob if is_new else shutil.copyfile(blob, partial), target)
        return True

    def _download(self, filename: str, digest: str, partial: Path) -> Path:
        """Add to `partial` what it lacks, until it matches `digest`."""
        if filename in _WEIGHTS:
            log.info("downloading %s to %s", self.name, self.root.parent)
        for _ in range(_DOWNLOAD_ATTEMPTS):
            with partial.open("ab") as file:
                reply = self._request("GET", filename, start=file.tell())
                if not reply.ok and reply.status_code != 416:  # 416: nothing is left to send
                    raise self._refusal(reply)
                if reply.status_code == 200:  # the whole file, whatever was asked for
                    file.truncate(0)
                size = int(reply.headers.get("Content-Length", 0))
                bar = tqdm(None, filename, size, False, disable=None, unit="B", unit_scale=True)
                try:
                    with reply, bar:
                        for chunk in reply.iter_content(2**16) if reply.ok else ():
                            bar.update(file.write(chunk))
                except requests.RequestException:
                    fault = "arrived cut off"
                    continue
                file.flush()
                os.fsync(file.fileno())
            git_prefix = b"blob %d\0" % partial.stat().st_size
            hasher = hashlib.sha256() if len(digest) == 64 else hashlib.sha1(git_prefix)
            with partial.open("rb") as whole:
                if hashlib.file_digest(whole, hasher.copy).hexdigest() == digest:
                    return partial
            partial.unlink()
            fault = "did not match its checksum"
        raise ConnectionError(f"{self.name}/{filename} {fault}; run again to resume")

    def _request(
        self, method: str, filename: str, patient: bool = True, start: int = 0
    ) -> requests.Response:
        endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        url = f"{endpoint}/{self.name}/resolve/{self.commit}/{filename}"
        headers = {"Accept-Encoding": "identity", "Range": f"bytes={start}-" if start else None}
        token_file = Path(os.environ.get("HF_TOKEN_PATH") or self.home / "token")  # `hf auth login`
        if token := os.environ.get("HF_TOKEN", "").strip() or _read_line(token_file):
            headers["Authorization"] = f"Bearer {token}"  # requests drops it if the host changes
        session = requests.Session()
        for scheme in ("http://", "https://") if patient else ():
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        timeout = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 30) if patient else 3
        try:
            return session.request(method, url, headers=headers, stream=True, timeout=timeout)
        except ValueError:  # no error's own text is shown: it may hold the token or a signed link
            raise ModelError("HF_ENDPOINT or HF_TOKEN is not valid; copy it again") from None
        except requests.exceptions.RetryError:
            cause = "the model hub is failing, or limiting requests; try later"
        except requests.RequestException as error:
            cause = f"can't reach the model hub ({type(error).__name__}); check the network"
        raise ConnectionError(f"{cause} and run again to resume, or give the model as a folder")

    def _refusal(self, reply: requests.Response) -> ModelError:
        cause = f"{self.name} is neither a folder nor a model that the hub will serve"
        remedy = "check the spelling, and set a valid HF_TOKEN if it is private"
        return ModelError(f"{cause} (status {reply.status_code}); {remedy}")


def _read_line(path: Path) -> str:
    return path.read_text("ascii", "ignore").strip() if path.is_file() else ""


def _with_parent(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
