"""Ask the Hugging Face hub about a model's files, and download them, resuming and verifying."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, TypeVar

from bert.errors import ModelError

if TYPE_CHECKING:  # importing it takes longer than finding a cached model
    import requests

COMMIT = re.compile(r"[0-9a-f]{40}")
_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_RETRY_PAUSES = (0.5, 1.0, 2.0, 4.0)  # seconds

Result = TypeVar("Result")


class RemoteFile(NamedTuple):
    """The hub's word on a file. `commit` and `digest` are hexadecimal, so are safe in a path."""

    filename: str
    commit: str
    digest: str  # SHA-256 for a large file, and git's SHA-1 for a small one
    size: int | None


class HubClient:
    """One model on the hub. A fault that may pass is a ConnectionError; others are ValueErrors."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.timeout = float(os.environ.get("HF_HUB_DOWNLOAD_TIMEOUT") or 30)

    def describe(self, filename: str, revision: str) -> RemoteFile | None:
        """The file at `revision`, which is "main" or a commit. None if there is no such file."""
        reply = self._request("HEAD", filename, revision)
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
        commit = commit if revision == "main" else revision
        if not _HASH.fullmatch(digest) or not COMMIT.fullmatch(commit):
            raise ModelError(
                f"the hub gave no valid hash and commit for {self.name}/{filename}, so it can't "
                "be verified; check HF_ENDPOINT and any proxy"
            )
        return RemoteFile(filename, commit, digest, int(size) if size.isdecimal() else None)

    def download(self, remote: RemoteFile, partial: Path) -> None:
        """Add to `partial` what it lacks, and return only if it then matches its hash."""
        with partial.open("ab") as file:
            if remote.size is None or file.tell() < remote.size:
                self._append_rest(remote, file)
            file.flush()
            os.fsync(file.fileno())
        if not _matches(partial, remote.digest):
            partial.unlink()
            raise ConnectionError(f"{self.name}/{remote.filename} did not match its checksum")

    def _append_rest(self, remote: RemoteFile, file: IO[bytes]) -> None:
        from tqdm import tqdm

        received = file.tell() if remote.size else 0
        with self._request("GET", remote.filename, remote.commit, start=received) as reply:
            self._check_status(reply)
            if reply.status_code != 206:  # the whole file, whatever was asked for
                received = file.truncate(0)
            progress = tqdm(
                desc=remote.filename,
                total=remote.size,
                initial=received,
                unit="B",
                unit_scale=True,
                leave=False,
                disable=None,
            )
            with progress, _network_faults():
                for chunk in reply.iter_content(2**16):
                    received += file.write(chunk)
                    progress.update(len(chunk))
                    if remote.size is not None and received > remote.size:
                        break
        if received < (remote.size or 0):
            raise ConnectionError(f"{self.name}/{remote.filename} arrived cut off")

    def _request(
        self, method: str, filename: str, revision: str, start: int = 0
    ) -> "requests.Response":
        import requests

        endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        if not re.match(r"https?://[^/]", endpoint):
            raise ModelError("HF_ENDPOINT must be an address that starts with https:// or http://")
        headers = {"Accept-Encoding": "identity", "User-Agent": "claimbert"}
        if start:
            headers["Range"] = f"bytes={start}-"
        if token := os.environ.get("HF_TOKEN", "").strip():
            if not re.fullmatch(r"[!-~]+", token):  # requests would quote it in its complaint
                raise ModelError("HF_TOKEN has a space or an odd character in it; copy it again")
            headers["Authorization"] = f"Bearer {token}"  # requests drops it if the host changes
        url = f"{endpoint}/{self.name}/resolve/{revision}/{filename}"
        with _network_faults():
            return requests.request(method, url, headers=headers, stream=True, timeout=self.timeout)

    def _check_status(self, reply: "requests.Response") -> None:
        if reply.status_code in (408, 429) or reply.status_code >= 500:
            raise ConnectionError(f"the model hub answered with status {reply.status_code}")
        if reply.status_code not in (200, 206):
            raise ModelError(f"{self.not_found()} (status {reply.status_code})")

    def not_found(self) -> str:
        return (
            f"{self.name} is neither a folder nor a model that the hub will serve; check the "
            "spelling, and set a valid HF_TOKEN if the model is private or gated"
        )


def _matches(path: Path, digest: str) -> bool:
    git_prefix = b"blob %d\0" % path.stat().st_size
    hasher = hashlib.sha256() if len(digest) == 64 else hashlib.sha1(git_prefix)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hasher).hexdigest() == digest


def retrying(attempt: Callable[[], Result]) -> Result:
    """Call `attempt`, and again after a pause each time that the connection fails."""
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
