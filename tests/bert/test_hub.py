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

import pytest
from huggingface_hub import constants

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
        if not any(part in self.path for part in ("/resolve/", "/api/cache/", "/storage/")):
            return self.answer(404)  # the library asks for more than files
        hub.requests.append(request)
        content = hub.files.get(filename)
        if hub.status:
            return self.answer(hub.status, hub.headers)
        commit = next((part for part in self.path.split("/") if len(part) == 40), COMMIT)
        if content is None:
            described = {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}
            return self.answer(404, {} if hub.is_mirror else described)
        if request.storage:
            return self.answer(200, body=content)
        headers = {"X-Repo-Commit": commit}
        if filename.endswith((".safetensors", ".bin")):
            headers["X-Linked-Etag"] = f'"{hashlib.sha256(content).hexdigest()}"'
            headers["X-Linked-Size"] = len(content)
            return self.answer(302, headers | {"Location": f"{hub.storage}/storage/{filename}"})
        if "/resolve/" in self.path:
            return self.answer(
                307, headers | {"Location": f"/api/cache/{commit}/{filename}"}, b"moved"
            )
        etag = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        self.answer(200, headers | {"ETag": f'W/"{etag}"'}, content)

    do_HEAD = do_GET

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for header, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(header, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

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
    """The library reads its variables once, so this process is given its constants instead."""
    home = tmp_path / "home"
    hub = SimpleNamespace(files=dict(FILES), cache=home / "hub", requests=[], is_mirror=False)
    hub.status, hub.headers = None, {}
    for variable in os.environ.keys() - {"HF_HUB_DISABLE_SYMLINKS"}:  # which Wine needs
        if variable.startswith(("HF_", "HUGGINGFACE_", "TRANSFORMERS_")):
            monkeypatch.delenv(variable)
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    monkeypatch.chdir(tmp_path)
    with serving(hub) as hub.url, serving(hub) as hub.storage:
        monkeypatch.setenv("HF_HOME", str(home))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for name, value in {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(hub.cache),
            "HF_TOKEN_PATH": str(home / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        yield hub


def python(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("is_mirror", [False, True])
def test_a_model_is_downloaded_once(hub, is_mirror):
    hub.is_mirror = is_mirror
    folder = find_checkpoint(NAME)
    assert folder == hub.cache / "models--demo--bert/snapshots" / COMMIT
    assert contents(folder) == FILES
    hub.requests.clear()
    assert find_checkpoint(NAME) == folder
    assert not hub.requests


def test_short_names(tmp_path):
    (tmp_path / "google").mkdir()  # doesn't make the name a path
    assert find_vocabulary("tiny") == find_checkpoint("tiny")
    assert find_checkpoint("tiny") == find_checkpoint(SHORT_NAMES["tiny"])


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


@pytest.mark.parametrize("variable", ["HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"])
def test_offline(hub, monkeypatch, variable):
    folder = find_checkpoint(NAME)
    (folder / "tokenizer_config.json").unlink()
    monkeypatch.setenv(variable, "1")
    hub.requests.clear()
    for module, find in (("bert.hub", "find_checkpoint"), ("tokenizer.by_name", "find_vocabulary")):
        result = python(f"from {module} import {find} as f; print(f({NAME!r})); f('demo/other')")
        assert result.stdout == f"{folder}\n"
        assert "unset HF_HUB_OFFLINE" in result.stderr
    assert not hub.requests


def test_a_caller_can_keep_to_the_cache(hub):
    with pytest.raises(ValueError, match="is not whole in"):
        find_checkpoint(NAME, offline=True)
    assert not hub.requests


def test_a_cache_without_the_optional_files_is_usable_and_is_completed(hub):
    folder = find_checkpoint(NAME)
    (folder / "tokenizer_config.json").unlink()
    hub.status = 503
    hub.requests.clear()
    assert "tokenizer_config.json" not in contents(find_checkpoint(NAME))
    assert len(hub.requests) == 1
    assert find_vocabulary(NAME) == folder
    hub.status = None
    assert contents(find_checkpoint(NAME)) == FILES


def test_a_deleted_blob_is_fetched_again():
    (find_checkpoint(NAME) / WEIGHTS).resolve().unlink()
    assert contents(find_checkpoint(NAME)) == FILES


def test_the_token_goes_to_the_hub_alone(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_invented\n")
    find_checkpoint(NAME)
    sent = {(request.storage, request.headers["Authorization"]) for request in hub.requests}
    assert sent == {(False, "Bearer hf_invented"), (True, None)}


def test_no_token_is_sent_when_the_user_says_so(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_invented")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    find_checkpoint(NAME)
    assert {request.headers["Authorization"] for request in hub.requests} == {None}


@pytest.mark.parametrize("find", [find_checkpoint, find_vocabulary])
@pytest.mark.parametrize("status", [401, 403, 404])
@pytest.mark.parametrize("headers", [{}, {"X-Error-Code": "RepoNotFound"}])
def test_a_refusal_is_explained_without_the_token(hub, monkeypatch, find, status, headers):
    monkeypatch.setenv("HF_TOKEN", "hf_invented")
    hub.status, hub.headers = status, headers
    with pytest.raises(ValueError, match=f"status {status}.*check the spelling") as refusal:
        find(NAME)
    assert "hf_invented" not in str(refusal.value)
    assert not hub.cache.exists()


@pytest.mark.parametrize("find", [find_checkpoint, find_vocabulary])
@pytest.mark.parametrize("status", [429, 503])
def test_a_failing_hub_is_named_and_a_later_run_succeeds(hub, find, status):
    hub.status = status
    with pytest.raises(ConnectionError, match=rf"can't get {NAME} from the hub \({status}\)"):
        find(NAME)
    hub.status = None
    assert "vocab.txt" in contents(find(NAME))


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
    assert python(program).stdout == "[2, 5, 3] False\n"


@pytest.mark.parametrize("first", [find_vocabulary, find_checkpoint])
def test_neither_fetches_what_the_other_has(hub, first):
    first(NAME)
    assert find_vocabulary(NAME) == find_checkpoint(NAME)
    assert contents(find_vocabulary(NAME)) == FILES
    last_hops = [r for r in hub.requests if "/resolve/" not in r.path]
    assert sorted(r.file for r in last_hops if r.method == "GET") == sorted(FILES)
    hub.requests.clear()
    assert find_vocabulary(NAME) and not hub.requests


def test_a_vocabulary_may_be_a_tokenizer_json(hub):
    del hub.files["vocab.txt"]
    hub.files["tokenizer.json"], hub.is_mirror = b"{}", True
    folder = find_vocabulary(NAME)
    assert set(contents(folder)) == {"config.json", "tokenizer_config.json", "tokenizer.json"}
    hub.requests.clear()
    assert find_vocabulary(NAME) == folder and not hub.requests
