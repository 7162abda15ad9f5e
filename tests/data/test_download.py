"""Corpora by name, from a loopback server."""

import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from data import download, read_records
from data.corpora import CORPORA
from data.download import cached_path, locate
from tests import toy

TABLE = "tweet_text,claim\n" + "".join(f"rent {n} rose,{n % 2}\n" for n in range(40))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        site.requests += 1
        self.send_response(site.statuses.pop(0) if site.statuses else 200)
        self.send_header("Content-Length", str(len(site.content) + site.missing))
        self.end_headers()
        self.wfile.write(site.content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """Every corpus's address leads here, and `lesa` is an invented table."""
    site = SimpleNamespace(requests=0, statuses=[], content=TABLE.encode(), missing=0)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLAIMBERT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(download, "_RETRY", download._RETRY.new(total=1, backoff_factor=0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.site = site
        for name, corpus in CORPORA.items():
            if corpus.url:
                url = f"http://127.0.0.1:{server.server_port}/{corpus.url.rpartition('/')[2]}"
                monkeypatch.setitem(CORPORA, name, replace(corpus, url=url))
        site.lesa = CORPORA["lesa"]
        CORPORA["lesa"] = replace(site.lesa, sha256=hashlib.sha256(site.content).hexdigest())
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield site
        server.shutdown()


def test_a_corpus_is_downloaded_once_and_credited(cli, site, toy_folder):
    assert "cached as" not in cli("corpora").out
    site.statuses = [503]
    said = cli(*toy.train_arguments("claim", toy_folder, "lesa", "model", "--max-steps", 1)).err
    assert "Gupta et al. 2021; terms: none stated" in said
    assert "trained on these rows" in cli("evaluate", "--model", "model", "--data", "lesa").err
    assert site.requests == 2 and "Gupta" in Path("model/README.md").read_text()
    listed = cli("corpora").out
    assert f"cached as {cached_path('lesa')}" in listed and all(name in listed for name in CORPORA)


def test_a_path_of_that_name_comes_first(site):
    Path("lesa").mkdir()
    assert locate(["lesa", "typo"]) == ["lesa", "typo"] and not site.requests


@pytest.mark.parametrize(
    "name, fault, cause",
    [
        ("lesa", {"statuses": [404]}, "status 404"),
        ("lesa", {"statuses": [500, 500]}, "RetryError"),
        ("lesa", {"missing": 9}, "ChunkedEncodingError"),
        ("lesa", {"content": b"<html>Sign in</html>"}, "checksum"),
        ("claimify", {}, "40 texts, not 6,490"),
        ("cdcp", {}, "damaged"),
    ],
)
def test_a_failed_download_keeps_nothing_and_says_where_to_get_it(site, name, fault, cause):
    vars(site).update(fault)
    with pytest.raises(ConnectionError, match=cause) as failure:
        locate([name])
    assert f"get {CORPORA[name].url} by hand" in str(failure.value)
    assert not list(Path("cache").rglob(cached_path(name).name))


def test_a_corpus_with_no_address_names_its_home():
    with pytest.raises(ValueError, match=r"no direct address; get it from tudatalib"):
        locate(["ukp"])


@pytest.mark.parametrize(
    "name, file, rows",
    [
        ("checkthat", "downloads/CT22_english_1B_claim.zip", 4542),
        ("checkthat-1a", "downloads/CT22_english_1A_checkworthy.zip", 2891),
        ("claimbuster", "claimbuster/crowdsourced.csv", 22501),
        ("claimify", "claimify/data.csv", 6490),
        ("lesa", "lesa/Twitter.csv", 9981),
    ],
)
def test_the_real_files_pass_their_checks(site, corpora, name, file, rows):
    if not (corpora / file).exists():
        pytest.skip(f"{file} is not among the corpora")
    site.content, CORPORA["lesa"] = (corpora / file).read_bytes(), site.lesa
    records = list(read_records(locate([name])))
    assert len(records) == rows and {(r.corpus, bool(r.label)) for r in records} == {(name, True)}
