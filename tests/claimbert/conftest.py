from pathlib import Path

import pytest

from tests import serving, stand_ins, toy


@pytest.fixture(scope="session")
def posts_file(tmp_path_factory):
    return toy.write_jsonl(tmp_path_factory.mktemp("data") / "posts.jsonl", toy.posts())


@pytest.fixture(scope="session")
def claim_model(tmp_path_factory, toy_folder, posts_file):
    out = tmp_path_factory.mktemp("claim")
    return toy.train("claim", toy_folder, posts_file, out, "--epochs", 8, "--max-length", 16)


@pytest.fixture
def app(e5_folder, tmp_path, monkeypatch):
    """A client of the app on an empty story.db, with stand-ins for its models."""
    monkeypatch.chdir(tmp_path)
    stand_ins.use(monkeypatch)
    with serving.serving(Path("story.db")) as client:
        yield client
