"""Turn a corpus's name into a file, downloading it once."""

import hashlib
import logging
import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import requests
import urllib3
from filelock import FileLock
from tqdm import tqdm

from data.corpora import CORPORA, Corpus
from data.errors import InputError
from data.graphs.reader import read_arguments
from data.reader import read_records

_RETRY = urllib3.Retry(4, backoff_factor=0.5, status_forcelist=(408, 429, 500, 502, 503, 504))

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "claimbert")
    return Path(os.environ.get("CLAIMBERT_CACHE") or home).expanduser()


def cached_path(name: str) -> Path:
    address = PurePosixPath(urlsplit(CORPORA[name].url or "").path)
    return cache_folder() / "corpora" / name / address.name


def locate(paths: Iterable[str]) -> list[str]:
    """`paths`, with a file in place of each corpus's name that is no path."""
    return [str(_fetch(p)) if p in CORPORA and not Path(p).exists() else p for p in paths]


def _fetch(name: str) -> Path:
    corpus, path = CORPORA[name], cached_path(name)
    if not corpus.url:
        lack = f"there is no file or folder {name}, and that corpus has no direct address"
        raise InputError(f"{lack}; get it from {corpus.home}, and give its path")
    log.info("%s: %s; %s; terms: %s", name, corpus.summary, corpus.credit, corpus.terms)
    if path.exists():
        return path
    partial = path.parent / "partial" / path.name  # the name says how to read it
    partial.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if not path.exists():  # the process that held the lock may have fetched it
            try:
                _download(corpus.url, partial)
                _check(corpus, partial)
            except (requests.RequestException, InputError) as error:
                partial.unlink(missing_ok=True)
                cause = error if isinstance(error, InputError) else type(error).__name__
                raise ConnectionError(
                    f"can't download {name} ({cause}); get {corpus.url} by hand, or look at "
                    f"{corpus.home}, and give its path or save it as {path}"
                ) from None
            partial.replace(path)
    return path


def _download(url: str, path: Path) -> None:
    log.info("downloading %s", url)
    with requests.Session() as session, path.open("wb") as file:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        reply = session.get(url, stream=True, timeout=30)
        if not reply.ok:
            raise InputError(f"status {reply.status_code}")
        with tqdm(desc=path.name, unit="B", unit_scale=True, leave=False, disable=None) as bar:
            for chunk in reply.iter_content(2**16):
                bar.update(file.write(chunk))


def _check(corpus: Corpus, path: Path) -> None:
    if corpus.sha256 and hashlib.sha256(path.read_bytes()).hexdigest() != corpus.sha256:
        raise InputError("the file does not match its checksum")
    if corpus.rows:
        items = list(read_records([path])) if corpus.columns else read_arguments([path])
        if len(items) != corpus.rows:
            raise InputError(f"the file holds {len(items):,} texts, not {corpus.rows:,}")
