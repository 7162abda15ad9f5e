import pytest

from tests import toy


@pytest.fixture(scope="session")
def posts_file(tmp_path_factory):
    return toy.write_jsonl(tmp_path_factory.mktemp("data") / "posts.jsonl", toy.posts())


@pytest.fixture(scope="session")
def claim_model(tmp_path_factory, toy_folder, posts_file):
    out = tmp_path_factory.mktemp("claim")
    return toy.train("claim", toy_folder, posts_file, out, "--epochs", 8, "--max-length", 16)
