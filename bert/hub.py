"""Turn a model's name into a folder, downloading it from the Hugging Face hub if need be.

The cache is the one that Hugging Face's own tools use, so neither downloads a file twice:

    models--OWNER--NAME/refs/main               the commit in use
                        blobs/HASH              a file's bytes, kept once they match the hash
                        snapshots/COMMIT/FILE   a link to its blob; this folder is the checkpoint
                        .no_exist/COMMIT/FILE   empty; records that the model has no such file

The hub supplies only COMMIT and HASH, and both must be hexadecimal, so it can't choose a path.
"""

import contextlib
import errno
import hashlib
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:  # importing it takes longer than finding a cached model
    import requests

SHORT_NAMES = {
    "base": "google-bert/bert-base-uncased",
    "small": "sentence-transformers/all-MiniLM-L6-v2",
    "tiny": "google/bert_uncased_L-2_H-128_A-2",
}
_OPTIONAL = ("tokenizer_config.json", "claimbert.json")
_VOCABULARY = ("vocab.txt", "tokenizer.json")  # either will do, and the first is preferred
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_HUB_NAME = re.compile(r"(?!.*(--|\.\.))(\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RETRY_PAUSES = (0.5, 1.0, 2.0, 4.0)  # seconds

Result = TypeVar("Result")
log = logging.getLogger(__name__)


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
    repository = _Repository(_hub_name(name_or_folder))
    needed = [("config.json",), _VOCABULARY, *([_WEIGHTS] if weights else [])]
    offline = os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
    cached = all(map(repository.has_any, needed))
    if not cached:
        if offline:
            raise ValueError(
                f"{repository.name} is not a folder and is not whole in {repository.root.parent}; "
                "unset HF_HUB_OFFLINE to download it"
            )
        repository.start_download()
    if check:
        check(repository.snapshot)
    if not cached:
        repository.finish_download(needed)
    elif not offline:
        repository.look_for_optional_files()
    return repository.snapshot


def _hub_name(name_or_folder: str | Path) -> str:
    """The full hub name. What looks like a mistyped path is refused, and never sent anywhere."""
    name = SHORT_NAMES.get(str(name_or_folder), str(name_or_folder))
    if name in SHORT_NAMES.values():
        return name
    if os.path.isfile(name):
        raise ValueError(f"{name} is a file; name the folder that holds config.json")
    owner = name.rpartition("/")[0]
    local = isinstance(name_or_folder, Path) or owner == "runs" or os.path.isdir(owner)
    if local or not _HUB_NAME.fullmatch(name):
        raise ValueError(
            f"{name}: no such folder; give a model's folder, its name on the Hugging Face hub, "
            f"or one of {', '.join(SHORT_NAMES)}"
        )
    return name


class _RemoteFile(NamedTuple):
    filename: str
    commit: str
    digest: str  # SHA-256 for a large file, and git's SHA-1 for a small one
    size: int | None


class _Repository:
    """One model, on the hub and in the cache."""

    def __init__(self, name: str) -> None:
        home = os.environ.get("HF_HOME") or Path(
            os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface"
        )
        cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
        self.name = name
        self.root = cache / f"models--{name.replace('/', '--')}"
        self.commit = "main"  # until the cache or the hub says which commit that is
        with contextlib.suppress(OSError, ValueError):
            if commit := _COMMIT.fullmatch((self.root / "refs/main").read_text().strip()):
                self.commit = commit[0]
        self.timeout = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 30)

    @property
    def snapshot(self) -> Path:
        return self.root / "snapshots" / self.commit

    def has_any(self, filenames: tuple[str, ...]) -> bool:
        return any((self.snapshot / filename).is_file() for filename in filenames)

    def start_download(self) -> None:
        """Fetch config.json, and take every later file from the commit that it came from."""
        self.commit = "main"
        config = _retrying(lambda: self._describe("config.json"))
        if config is None:
            raise ValueError(self._not_found())
        self.commit = config.commit
        _retrying(lambda: self._store(config))

    def finish_download(self, needed: list[tuple[str, ...]]) -> None:
        def fetch(filename: str) -> bool:
            return _retrying(lambda: self._fetch(filename))

        for filename in _OPTIONAL:
            fetch(filename)
        for choices in needed:
            if not self.has_any(choices) and not any(map(fetch, choices)):
                raise ValueError(f"{self.name} has no {' or '.join(choices)}; pick a BERT model")
        scratch = _with_folder(self.root / "refs" / f".main.{os.urandom(4).hex()}")
        scratch.write_text(self.commit)
        scratch.replace(self.root / "refs/main")

    def look_for_optional_files(self) -> None:
        """Another tool may have cached the model without them. Once answered, it isn't asked."""
        self.timeout = 3  # the model is usable, so a dead network must not hold it up
        try:
            for filename in _OPTIONAL:
                self._fetch(filename)
        except (OSError, ValueError) as error:
            log.debug("using %s as it is cached: %s", self.name, error)

    def _fetch(self, filename: str) -> bool:
        """Bring a file into the snapshot, and say whether the model has it."""
        absent = self.root / ".no_exist" / self.commit / filename
        if not self.has_any((filename,)) and not absent.exists():
            if remote := self._describe(filename):
                self._store(remote)
            else:
                _with_folder(absent).touch()
        return self.has_any((filename,))

    def _describe(self, filename: str) -> _RemoteFile | None:
        reply = self._request("HEAD", filename)
        # A redirect to storage describes the file in X-Linked headers; storage's own ETag differs.
        hops = [*reply.history, reply]
        commit, etag, size = (
            next((hop.headers[header] for hop in hops if header in hop.headers), "")
            for header in ("X-Repo-Commit", "X-Linked-Etag", "X-Linked-Size")
        )
        if reply.status_code == 404 and not etag:
            return None
        if not etag:
            self._check_status(reply)
            etag = reply.headers.get("ETag", "")
        if reply.ok and not size and "Content-Encoding" not in reply.headers:
            size = reply.headers.get("Content-Length", "")
        digest = etag.removeprefix("W/").strip('"')
        commit = commit if self.commit == "main" else self.commit
        if not _HASH.fullmatch(digest) or not _COMMIT.fullmatch(commit):
            raise ValueError(
                f"the hub gave no valid hash and commit for {self.name}/{filename}, so it can't "
                "be verified; check HF_ENDPOINT and any proxy"
            )
        return _RemoteFile(filename, commit, digest, int(size) if size.isdecimal() else None)

    def _store(self, remote: _RemoteFile) -> None:
        blob = _with_folder(self.root / "blobs" / remote.digest)
        partial = blob.with_suffix(".incomplete")
        target = _with_folder(self.snapshot / remote.filename)
        with _locked(self.root.parent / ".locks" / self.root.name / f"{remote.digest}.lock"):
            if target.is_file():  # perhaps from the process that held the lock
                return
            new = not blob.is_file()
            if new:
                self._download(remote, partial)
                partial.replace(blob)
            target.unlink(missing_ok=True)  # a link whose blob was deleted
            try:
                target.symlink_to(Path("..", "..", "blobs", remote.digest))
            except OSError:  # Windows allows links only in developer mode
                # An older blob is copied, since another snapshot may depend on it.
                os.replace(blob if new else shutil.copyfile(blob, partial), target)

    def _download(self, remote: _RemoteFile, partial: Path) -> None:
        """Add to `partial` what it lacks, and return only if it then matches its hash."""
        from tqdm import tqdm

        with partial.open("ab") as file:
            if remote.size is None or file.tell() < remote.size:
                start = file.tell() if remote.size else 0
                with self._request("GET", remote.filename, start) as reply:
                    self._check_status(reply)
                    if reply.status_code != 206:  # the whole file, whatever was asked for
                        start = file.truncate(0)
                    if remote.filename in _WEIGHTS:
                        log.info("downloading %s to %s", self.name, self.root.parent)
                    progress = tqdm(
                        desc=remote.filename,
                        total=remote.size,
                        initial=start,
                        unit="B",
                        unit_scale=True,
                        leave=False,
                        disable=None,
                    )
                    with progress, _network_faults():
                        for chunk in reply.iter_content(2**16):
                            start += file.write(chunk)
                            progress.update(len(chunk))
                            if remote.size is not None and start > remote.size:
                                break
                if start < (remote.size or 0):
                    raise ConnectionError(f"{self.name}/{remote.filename} arrived cut off")
            file.flush()
            os.fsync(file.fileno())
        if not _matches(partial, remote.digest):
            partial.unlink()
            raise ConnectionError(f"{self.name}/{remote.filename} did not match its checksum")

    def _request(self, method: str, filename: str, start: int = 0) -> "requests.Response":
        import requests

        endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        if not re.match(r"https?://[^/]", endpoint):
            raise ValueError("HF_ENDPOINT must be an address that starts with https:// or http://")
        headers = {"Accept-Encoding": "identity", "User-Agent": "claimbert"}
        if start:
            headers["Range"] = f"bytes={start}-"
        if token := os.environ.get("HF_TOKEN", "").strip():
            if not re.fullmatch(r"[!-~]+", token):  # requests would quote it in its complaint
                raise ValueError("HF_TOKEN has a space or an odd character in it; copy it again")
            headers["Authorization"] = f"Bearer {token}"  # requests drops it if the host changes
        url = f"{endpoint}/{self.name}/resolve/{self.commit}/{filename}"
        with _network_faults():
            return requests.request(method, url, headers=headers, stream=True, timeout=self.timeout)

    def _check_status(self, reply: "requests.Response") -> None:
        if reply.status_code in (408, 429) or reply.status_code >= 500:
            raise ConnectionError(f"the model hub answered with status {reply.status_code}")
        if reply.status_code not in (200, 206):
            raise ValueError(f"{self._not_found()} (status {reply.status_code})")

    def _not_found(self) -> str:
        return (
            f"{self.name} is neither a folder nor a model that the hub will serve; check the "
            "spelling, and set a valid HF_TOKEN if the model is private or gated"
        )


def _matches(path: Path, digest: str) -> bool:
    git_prefix = b"blob %d\0" % path.stat().st_size
    hasher = hashlib.sha256() if len(digest) == 64 else hashlib.sha1(git_prefix)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hasher).hexdigest() == digest


def _retrying(attempt: Callable[[], Result]) -> Result:
    for pause in _RETRY_PAUSES:
        with contextlib.suppress(ConnectionError):
            return attempt()
        time.sleep(pause)
    try:
        return attempt()
    except ConnectionError as error:
        advice = "check the network and run again to resume, or give the model as a folder"
        raise ConnectionError(f"{error}; {advice}") from None


@contextlib.contextmanager
def _network_faults() -> Iterator[None]:
    import requests

    try:
        yield
    except requests.RequestException as error:  # its text can hold a signed address
        raise ConnectionError(f"can't reach the model hub ({type(error).__name__})") from None


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Wait for the lock that Hugging Face's tools also take. It dies with its process."""
    with _with_folder(path).open("ab") as file:
        while True:
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
                else:
                    import fcntl

                    fcntl.flock(file, fcntl.LOCK_EX)
                break
            except OSError as error:
                if error.errno != errno.EDEADLK:  # how Windows gives up, every ten seconds
                    raise
        yield


def _with_folder(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
