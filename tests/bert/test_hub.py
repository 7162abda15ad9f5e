"""Finding and downloading checkpoints, against a loopback server that behaves like the hub."""

import contextlib
import hashlib
import os
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import huggingface_hub
import pytest

from bert import hub as hub_module
from bert.hub import SHORT_NAMES, find_checkpoint
from tokenizer import by_name
from tokenizer.by_name import find_vocabulary

NAME, COMMIT, WEIGHTS = "demo/bert", "c" * 40, "model.safetensors"
FILES = {
    "config.json": b'{"model_type": "bert"}',
    "vocab.txt": b"[PAD]\n[UNK]\n",
    "tokenizer_config.json": b"{}",
    WEIGHTS: random.Random(0).randbytes(400_000),
}


class Handler(BaseHTTPRequestHandler):
    """Small files redirect within the hub, and weights redirect to storage on another port."""

    def do_GET(self):
        hub, filename = self.server.hub, self.path.rpartition("/")[2]
        request = SimpleNamespace(
            method=self.command, file=filename, path=self.path, headers=self.headers
        )
        request.storage = self.path.startswith("/storage/")
        hub.requests.append(request)
        content = hub.files.get(filename)
        if hub.statuses:
            return self.answer(hub.statuses.pop(0), hub.headers)
        if content is None:
            return self.answer(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": hub.commit})
        if request.storage:
            return self.send_weights(hub, content)
        headers = {"X-Repo-Commit": hub.commit}
        if filename.endswith((".safetensors", ".bin")):
            headers["X-Linked-Etag"] = f'"{hub.etag or hashlib.sha256(content).hexdigest()}"'
            headers["X-Linked-Size"] = len(content)
            return self.answer(302, headers | {"Location": f"{hub.storage}/storage/{filename}"})
        if "/resolve/" in self.path:
            return self.answer(307, headers | {"Location": f"/api/cache/{filename}"}, b"moved")
        etag = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        self.answer(200, headers | {"ETag": f'W/"{etag}"'}, content)

    do_HEAD = do_GET

    def send_weights(self, hub, content):
        if self.command == "HEAD":
            return self.answer(403)  # the address is signed for GET alone
        fault = hub.faults.pop(0) if hub.faults else None
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if fault != "no ranges" else 0
        body = content[start:][::-1] if fault == "garbled" else content[start:]
        if fault == "slow":
            threading.Event().wait(0.3)
        self.answer(206 if start else 200, {"ETag": "x"}, body, 70_000 if fault == "cut" else None)

    def answer(self, status, headers=None, body=b"", cut=None):
        self.send_response(status)
        for header, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(header, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(hub):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hub = hub
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    hub = SimpleNamespace(files=dict(FILES), commit=COMMIT, etag=None, cache=tmp_path / "home/hub")
    hub.requests, hub.statuses, hub.faults, hub.headers = [], [], [], {}
    for variable in [name for name in os.environ if name.startswith(("HF_", "HUGGINGFACE_"))]:
        monkeypatch.delenv(variable)
    monkeypatch.setattr(hub_module, "_RETRY", hub_module._RETRY.new(total=2, backoff_factor=0))
    monkeypatch.chdir(tmp_path)
    with serving(hub) as hub.url, serving(hub) as hub.storage:
        monkeypatch.setenv("HF_HOME", str(hub.cache.parent))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield hub


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def weight_ranges(hub):
    return [r.headers["Range"] for r in hub.requests if r.storage and r.method == "GET"]


def test_a_model_is_downloaded_once(hub):
    folder = find_checkpoint(NAME)
    assert folder == hub.cache / "models--demo--bert/snapshots" / COMMIT
    assert contents(folder) == FILES
    hub.requests.clear()
    assert find_checkpoint(NAME) == folder
    assert not hub.requests


@pytest.mark.parametrize("variable", ["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"])
def test_short_names_and_the_cache_variable(tmp_path, monkeypatch, variable):
    monkeypatch.setenv("HUGGINGFACE_HUB_CACHE", str(tmp_path / "outranked"))
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    (tmp_path / "google").mkdir()  # doesn't make the name a path
    assert find_vocabulary("tiny") == find_checkpoint("tiny")
    assert find_checkpoint("tiny") == find_checkpoint(SHORT_NAMES["tiny"])
    assert find_checkpoint("tiny").is_relative_to(tmp_path / "elsewhere")


def test_a_folder_is_returned_as_it_is(hub, tmp_path):
    (tmp_path / NAME).mkdir(parents=True)
    assert find_checkpoint(NAME) == Path(NAME)
    assert not hub.requests


@pytest.mark.parametrize(
    "name", ["runs/claim", "models/x", "./x", "../x", "/no/x", "a/b/c", "C:\\x", "", Path("x")]
)
def test_a_mistyped_path_stays_off_the_network(hub, tmp_path, name):
    (tmp_path / "models").mkdir()
    with pytest.raises(ValueError, match="no such folder"):
        find_checkpoint(name)
    if isinstance(name, str):
        with pytest.raises(ValueError, match="no such folder"):
            find_vocabulary(name)
    assert not hub.requests


def test_second_choices_are_fetched_only_when_the_first_are_missing(hub):
    others = {"tokenizer.json": b"{ }", "pytorch_model.bin": b"PK", "claimbert.json": b"[]"}
    hub.files |= others
    assert set(contents(find_checkpoint(NAME))) == {*FILES, "claimbert.json"}
    hub.files = {"config.json": b"{}", **others}
    assert contents(find_checkpoint("demo/old")) == hub.files
    del hub.files["pytorch_model.bin"]
    with pytest.raises(ValueError, match=r"has no model\.safetensors or pytorch_model\.bin"):
        find_checkpoint("demo/empty")


def test_weights_can_wait():
    assert WEIGHTS not in contents(find_checkpoint(NAME, weights=False))
    assert contents(find_checkpoint(NAME)) == FILES


def test_a_check_can_refuse_a_model_by_its_config(hub):
    def refuse(folder):
        raise ValueError((folder / "config.json").read_text())

    with pytest.raises(ValueError, match="model_type"):
        find_checkpoint(NAME, check=refuse)
    assert {request.file for request in hub.requests} == {"config.json"}


def test_offline(hub, monkeypatch):
    folder = find_checkpoint(NAME)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    hub.requests.clear()
    assert find_checkpoint(NAME) == folder
    with pytest.raises(ValueError, match="unset HF_HUB_OFFLINE"):
        find_checkpoint("demo/other")
    assert not hub.requests


def test_hugging_face_reads_our_cache(hub):
    folder = find_checkpoint(NAME)
    found = huggingface_hub.try_to_load_from_cache(NAME, WEIGHTS, cache_dir=hub.cache)
    assert Path(found) == folder / WEIGHTS
    assert not huggingface_hub.scan_cache_dir(hub.cache).warnings


def test_a_cache_without_the_optional_files_is_usable_and_is_completed(hub):
    folder = find_checkpoint(NAME)
    (folder / "tokenizer_config.json").unlink()
    hub.statuses = [503]
    assert "tokenizer_config.json" not in contents(find_checkpoint(NAME))
    assert contents(find_checkpoint(NAME)) == FILES
    assert weight_ranges(hub) == [None]


def test_a_deleted_blob_is_fetched_again():
    (find_checkpoint(NAME) / WEIGHTS).resolve().unlink()
    assert contents(find_checkpoint(NAME)) == FILES


def test_a_cut_download_resumes_even_in_a_later_run(hub):
    hub.faults = ["cut"] * 3
    with pytest.raises(ConnectionError, match="run again to resume"):
        find_checkpoint(NAME)
    assert not list(hub.cache.rglob(WEIGHTS))
    assert contents(find_checkpoint(NAME)) == FILES
    starts = [int(header[6:-1]) for header in weight_ranges(hub)[1:]]
    assert 0 < starts[0] < starts[1] < starts[2]


@pytest.mark.parametrize("faults", [["cut", "no ranges"], ["cut", "garbled"], ["garbled"]])
def test_passing_faults_are_survived(hub, faults):
    hub.faults, hub.statuses = list(faults), [503, 429]
    assert contents(find_checkpoint(NAME)) == FILES


def test_a_file_that_fails_its_checksum_is_not_kept(hub):
    hub.faults = ["garbled"] * 3
    with pytest.raises(ConnectionError, match="did not match its checksum"):
        find_checkpoint(NAME)
    assert all(path.stat().st_size < 100 for path in hub.cache.rglob("*") if path.is_file())


@pytest.mark.parametrize("header", ["commit", "etag"])
def test_the_hub_cannot_choose_a_path(hub, tmp_path, header):
    setattr(hub, header, "../../../escaped")
    with pytest.raises(ValueError, match="can't be verified"):
        find_checkpoint(NAME)
    assert not list(tmp_path.rglob("escaped*"))


def test_the_token_goes_to_the_hub_alone(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_invented\n")
    find_checkpoint(NAME)
    sent = {(request.storage, request.headers["Authorization"]) for request in hub.requests}
    assert sent == {(False, "Bearer hf_invented"), (True, None)}


@pytest.mark.parametrize("token", ["hf_invented", "hf_invented\nmore"])
@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refusal_is_explained_without_the_token(hub, monkeypatch, token, status):
    monkeypatch.setenv("HF_TOKEN", token)
    hub.statuses = [status]
    with pytest.raises(ValueError, match="HF_TOKEN") as refusal:
        find_checkpoint(NAME)
    assert "hf_invented" not in str(refusal.value)


def test_without_symbolic_links_the_files_are_stored_once(hub, monkeypatch):
    def refuse(*_):
        raise OSError("a required privilege is not held")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    assert contents(find_checkpoint(NAME)) == FILES
    assert not list(hub.cache.glob("*/blobs/*"))


def test_two_processes_share_one_download(hub):
    hub.faults = ["slow"]
    command = [sys.executable, "-c", f"import bert.hub; bert.hub.find_checkpoint({NAME!r})"]
    processes = [subprocess.Popen(command, cwd=Path(__file__).parents[2]) for _ in range(2)]
    assert [process.wait(60) for process in processes] == [0, 0]
    assert contents(find_checkpoint(NAME)) == FILES
    assert weight_ranges(hub) == [None]


def test_a_rate_limit_is_waited_out_with_a_word(hub, monkeypatch, caplog):
    caplog.set_level("INFO")
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    hub.statuses, hub.headers = [429], {"Retry-After": 40}
    assert contents(find_checkpoint(NAME)) == FILES
    assert waits == [40] and "limiting requests; waiting 40 s" in caplog.text
    hub.statuses = [429] * 3
    with pytest.raises(ConnectionError, match="limiting requests"):
        find_checkpoint("demo/other")


@pytest.mark.parametrize("status", [401, 404])
def test_a_mistyped_repository_leaves_nothing_in_the_cache(hub, status):
    hub.statuses, hub.headers = [status], {"X-Error-Code": "RepoNotFound"}
    with pytest.raises(ValueError, match="check the spelling"):
        find_checkpoint(NAME)
    assert not hub.cache.exists()


def test_only_a_missing_file_is_recorded_as_missing(hub):
    (find_checkpoint(NAME) / "tokenizer_config.json").unlink()
    hub.statuses, hub.headers = [404], {"X-Error-Code": "RepoNotFound"}
    find_checkpoint(NAME)
    assert contents(find_checkpoint(NAME)) == FILES


def test_the_token_of_hf_auth_login_is_used(hub):
    hub.cache.parent.mkdir()
    (hub.cache.parent / "token").write_text("hf_stored\n")
    find_checkpoint(NAME)
    assert hub.requests[0].headers["Authorization"] == "Bearer hf_stored"


def test_a_pinned_revision_is_fetched_by_its_commit_and_leaves_main_alone(hub):
    main, pinned = find_checkpoint(NAME), "d" * 40
    hub.requests.clear()
    assert find_checkpoint(NAME, revision=pinned) == main.with_name(pinned)
    assert all(pinned in r.path for r in hub.requests if "/resolve/" in r.path) and hub.requests
    assert find_checkpoint(NAME) == main


# The tokenizer's own look-up, which shares the cache


def test_the_tokenizer_knows_the_same_short_names():
    assert by_name.SHORT_NAMES == SHORT_NAMES


def test_the_tokenizer_downloads_by_name_without_bert(hub):
    hub.files["vocab.txt"] = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nrent\n"
    program = (
        "import sys; from tokenizer import WordPieceTokenizer as W; "
        "print(W.from_pretrained('tiny').encode('Rent').ids, 'bert' in sys.modules)"
    )
    command = [sys.executable, "-c", program]
    root = Path(by_name.__file__).parent.parent
    assert subprocess.check_output(command, cwd=root, text=True) == "[2, 5, 3] False\n"


@pytest.mark.parametrize("first", [find_vocabulary, find_checkpoint])
def test_neither_fetches_what_the_other_has(hub, first):
    first(NAME)
    assert find_vocabulary(NAME) == find_checkpoint(NAME)
    assert contents(find_vocabulary(NAME)) == FILES
    fetched = [r.file for r in hub.requests if r.method == "GET" and "/resolve/" in r.path]
    assert sorted(name for name in fetched if name in FILES) == sorted(FILES)
    hub.requests.clear()
    assert find_vocabulary(NAME) and not hub.requests


def test_a_vocabulary_offline(hub, monkeypatch):
    del hub.files["vocab.txt"]
    hub.files["tokenizer.json"], hub.statuses = b"{}", [503]
    folder = find_vocabulary(NAME)
    assert set(contents(folder)) == {"config.json", "tokenizer_config.json", "tokenizer.json"}
    (folder / "tokenizer_config.json").unlink()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    hub.requests.clear()
    assert find_vocabulary(NAME) == folder
    with pytest.raises(ValueError, match="unset HF_HUB_OFFLINE"):
        find_vocabulary("demo/other")
    assert not hub.requests
    monkeypatch.delenv("HF_HUB_OFFLINE")
    assert "tokenizer_config.json" in contents(find_vocabulary(NAME))


@pytest.mark.parametrize(
    "status, commit, message",
    [(401, COMMIT, "HF_TOKEN"), (200, COMMIT, "verified"), (None, "../x", "verified")],
)
def test_a_refused_or_unverified_vocabulary_is_not_kept(hub, monkeypatch, status, commit, message):
    monkeypatch.setenv("HF_TOKEN", "hf_invented")
    hub.statuses, hub.commit = [status] if status else [], commit
    hub.headers = {"X-Repo-Commit": commit, "ETag": "0" * 40}
    with pytest.raises((ValueError, ConnectionError), match=message) as caught:
        find_vocabulary(NAME)
    assert hub.requests[0].headers["Authorization"] == "Bearer hf_invented"
    assert "hf_invented" not in str(caught.value) and not hub.cache.exists()
