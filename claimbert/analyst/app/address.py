"""The app's address. It stays the same from day to day, so that a bookmark works."""

import contextlib
import json
import os
import secrets
import tempfile
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from claimbert.output.files import write_text
from data.download import cache_folder


class Running(NamedTuple):
    db: str  # its whole path
    host: str
    port: int

    def address(self, token: str) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}/?token={urllib.parse.quote(token)}"


def lasting_token() -> str:
    """CLAIMBERT_TOKEN, or else a random one in a file that only this user can read."""
    if token := os.environ.get("CLAIMBERT_TOKEN"):
        return token
    path = _folder() / "token"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            descriptor, private = tempfile.mkstemp(dir=path.parent)
            with os.fdopen(descriptor, "w", encoding="ascii") as file:
                file.write(secrets.token_urlsafe(24))
            Path(private).replace(path)
        return path.read_text(encoding="ascii").strip()


@contextlib.contextmanager
def announced(app: Running) -> Iterator[None]:
    """Let a second start find this one. The system frees the lock if the process dies."""
    record = _folder() / f"{app.port}.json"
    lock = FileLock(record.with_suffix(".lock"))
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(Timeout):  # another has this port at another host
            stack.enter_context(lock.acquire(timeout=1))
            write_text(record, json.dumps(app._asdict()))
        yield


def running_on(port: int) -> Running | None:
    """The user's own app on that port. The port isn't asked, as it may be a stranger's."""
    record = _folder() / f"{port}.json"
    try:
        with FileLock(record.with_suffix(".lock")).acquire(blocking=False):
            return None
    except Timeout:
        return Running(**json.loads(record.read_bytes()))


def _folder() -> Path:
    folder = cache_folder() / "app"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
