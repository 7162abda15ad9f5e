"""The file that `claimbert collect` writes, which is also its only record of how far it has got.

Each line is a page from X plus a "__claimbert" object, so one append saves the posts and the place
to carry on from, and no kill can separate the two. That object holds:

    format, retrieved_at
    job       the command and its options; a rerun must match them
    listing   which list of posts this page is from; its cursor is the page's meta.next_token
    held      posts past the limit, which X's smallest page forced on us; a higher limit uses them
    missing   ids that X can't serve, with the reasons
"""

import contextlib
import json
import logging
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple

from claimbert.output.files import COLLECTED, locked
from data.errors import InputError
from data.x_client import Page, is_whole, versions

FORMAT = 1
_KEY = "__claimbert"

log = logging.getLogger(__name__)


class SavedPost(NamedTuple):
    conversation_id: str
    label: str | None


class Place(NamedTuple):
    """How far a listing has been read."""

    cursor: str | None
    held: Page | None


class PageFile:
    """The pages saved so far. With no file, they go to standard output."""

    def __init__(self, job: dict[str, Any], file: FileIO | None = None) -> None:
        self.job = job
        self.posts: dict[str, SavedPost] = {}
        self.answered: dict[str, SavedPost] = {}  # also by the ids of a post's earlier edits
        self.missing: dict[str, str] = {}
        self.places: dict[str, Place] = {}
        self._file = file

    def append(self, page: Page, **progress: object) -> None:
        """Save a page, whole or not at all. `progress` is any of listing, held and missing."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        note = {"format": FORMAT, "retrieved_at": now, "job": self.job}
        page = {_KEY: note | {name: value for name, value in progress.items() if value}} | page
        if self._file:
            _append_line(self._file, json.dumps(page).encode())
        else:
            print(json.dumps(page), flush=True)
        self.remember(page)

    def remember(self, page: Page) -> None:
        """Take in a saved page. New pages and an earlier run's go through here alike."""
        note = page[_KEY]
        for post in page.get("data", []):
            conversation_id = post.get("conversation_id", post["id"])
            self.posts[post["id"]] = SavedPost(conversation_id, post.get("label"))
            self.answered |= dict.fromkeys(versions(post), self.posts[post["id"]])
        self.missing |= note.get("missing", {})
        # Release f22e8ca also saved failed pages, which say nothing of where the listing ends.
        if "listing" in note and is_whole(page):
            parts: Page = {part: page[part] for part in ("includes", "meta") if part in page}
            held = {"data": note["held"], **parts} if "held" in note else None
            cursor = page.get("meta", {}).get("next_token") or None
            self.places[note["listing"]] = Place(cursor, held)


@contextlib.contextmanager
def open_page_file(path: Path, job: dict[str, Any]) -> Iterator[PageFile]:
    """Open `path` to add to it, having read what an earlier run of the same job left there."""
    lock = path.with_name(f".{path.name}.lock")
    busy = f"another run is writing {path}; wait for it, or choose another --out"
    with locked(lock, busy), FileIO(os.fspath(path), "a") as file:
        pages = PageFile(job, file)
        whole_bytes, line = 0, b""
        with path.open("rb") as earlier:
            for number, line in enumerate(earlier, 1):
                if not _is_torn(line):
                    _restore(pages, line, f"{path}, line {number}")
                    whole_bytes += len(line)
        if whole_bytes < file.tell():
            log.warning("%s ends in a page that was cut off; it will be fetched again", path)
            file.truncate(whole_bytes)
        elif line and not line.endswith(b"\n"):
            _append_line(file, b"")
        yield pages


def _is_torn(line: bytes) -> bool:
    """Whether this is a line of ours that was cut short. A power cut can leave zeros after it."""
    if line.endswith(b"\n") or not COLLECTED.startswith(line[: len(COLLECTED)].rstrip(b"\0")):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False


def _restore(pages: PageFile, line: bytes, where: str) -> None:
    if not line.strip():
        return
    try:
        page = json.loads(line)
        version = page[_KEY]["format"]
        if version == FORMAT:
            job = page[_KEY]["job"]
            changed = [name for name in job | pages.job if job.get(name) != pages.job.get(name)]
            pages.remember(page)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        cause = "not a page that `claimbert collect` wrote"
        raise InputError(f"{where}: {cause}; choose another --out") from None
    if version != FORMAT:
        raise InputError(f"{where}: format {version} is from a newer claimbert; upgrade to use it")
    if name := next(iter(changed), None):
        cause = f"collected with {name} {job.get(name)!r}, not {pages.job.get(name)!r}"
        remedy = "repeat that command to carry on, or choose another --out"
        raise InputError(f"{where}: {cause}; {remedy}")


def _append_line(file: FileIO, line: bytes) -> None:
    size = file.seek(0, os.SEEK_END)
    try:
        unwritten = memoryview(line + b"\n")
        while unwritten:
            unwritten = unwritten[file.write(unwritten) :]
        os.fsync(file.fileno())
    except OSError as error:  # a full disk, say
        file.truncate(size)
        raise OSError(error.errno, error.strerror, file.name) from None
