"""Keep downloaded models in the cache of Hugging Face's own tools, so neither fetches one twice.

models--OWNER--NAME/refs/main               the commit in use
                    blobs/HASH              a file's bytes, kept once they match the hash
                    snapshots/COMMIT/FILE   a link to its blob; this folder is the checkpoint
                    .no_exist/COMMIT/FILE   empty; records that the model has no such file
"""

import contextlib
import errno
import logging
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from bert.errors import ModelError
from bert.hub_client import COMMIT, HubClient, RemoteFile, retrying

# Of each pair, either file will do, and the first is preferred.
VOCABULARY = ("vocab.txt", "tokenizer.json")
WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_OPTIONAL = ("tokenizer_config.json", "claimbert.json")

log = logging.getLogger(__name__)


class CachedModel:
    """One model's place in the cache, which may hold all of its files, some or none."""

    def __init__(self, name: str) -> None:
        home = os.environ.get("HF_HOME") or Path(
            os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface"
        )
        cache = Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()
        self.name = name
        self.root = cache / f"models--{name.replace('/', '--')}"
        self.commit = "main"  # until the cache or the hub says which commit that is
        with contextlib.suppress(OSError, ValueError):
            if commit := COMMIT.fullmatch((self.root / "refs/main").read_text().strip()):
                self.commit = commit[0]
        self._hub = HubClient(name)

    @property
    def snapshot(self) -> Path:
        return self.root / "snapshots" / self.commit

    def has_any(self, filenames: tuple[str, ...]) -> bool:
        return any((self.snapshot / filename).is_file() for filename in filenames)

    def start_download(self) -> None:
        """Fetch config.json, and take every later file from the commit that it came from."""
        config = retrying(lambda: self._hub.describe("config.json", "main"))
        if config is None:
            raise ModelError(self._hub.not_found())
        self.commit = config.commit
        retrying(lambda: self._store(config))

    def finish_download(self, needed: list[tuple[str, ...]]) -> None:
        """Fetch one file of each group in `needed`. Only then does refs/main name the commit."""

        def fetch(filename: str) -> bool:
            return retrying(lambda: self._fetch(filename))

        for filename in _OPTIONAL:
            fetch(filename)
        for choices in needed:
            if not self.has_any(choices) and not any(map(fetch, choices)):
                raise ModelError(f"{self.name} has no {' or '.join(choices)}; pick a BERT model")
        scratch = _with_folder(self.root / "refs" / f".main.{os.urandom(4).hex()}")
        scratch.write_text(self.commit)
        scratch.replace(self.root / "refs/main")

    def look_for_optional_files(self) -> None:
        """Another tool may have cached the model without them. The hub's answer is remembered."""
        self._hub.timeout = 3  # the model is usable, so a dead network must not hold it up
        try:
            for filename in _OPTIONAL:
                self._fetch(filename)
        except (OSError, ValueError) as error:
            log.debug("using %s as it is cached: %s", self.name, error)

    def _fetch(self, filename: str) -> bool:
        """Bring a file into the snapshot, and say whether the model has it."""
        absent = self.root / ".no_exist" / self.commit / filename
        if not self.has_any((filename,)) and not absent.exists():
            if remote := self._hub.describe(filename, self.commit):
                self._store(remote)
            else:
                _with_folder(absent).touch()
        return self.has_any((filename,))

    def _store(self, remote: RemoteFile) -> None:
        blob = _with_folder(self.root / "blobs" / remote.digest)
        partial = blob.with_suffix(".incomplete")
        target = _with_folder(self.snapshot / remote.filename)
        with _locked(self.root.parent / ".locks" / self.root.name / f"{remote.digest}.lock"):
            if target.is_file():  # perhaps from the process that held the lock
                return
            new = not blob.is_file()
            if new:
                if remote.filename in WEIGHTS:
                    log.info("downloading %s to %s", self.name, self.root.parent)
                self._hub.download(remote, partial)
                partial.replace(blob)
            target.unlink(missing_ok=True)  # a link whose blob was deleted
            try:
                target.symlink_to(Path("..", "..", "blobs", remote.digest))
            except OSError:  # Windows allows links only in developer mode
                # An older blob is copied, since another snapshot may depend on it.
                os.replace(blob if new else shutil.copyfile(blob, partial), target)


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
