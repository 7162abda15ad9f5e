import json
import logging
import os
import shutil
from pathlib import Path

import pytest

os.environ.setdefault("GOMP_SPINCOUNT", "10000")  # as the command line does, before torch loads
if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    for item in items:
        if "corpora" in item.fixturenames:
            item.add_marker("corpus")


def pretrained(name, revision=None, weights=True):
    """A model from the hub. Without a network the test is skipped, except in CI."""
    from bert.hub import find_checkpoint

    try:
        return find_checkpoint(name, revision=revision, weights=weights)
    except (OSError, ValueError) as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{name} is not available: {error}")


@pytest.fixture(scope="session")
def google_folder():
    return pretrained("base")


@pytest.fixture(scope="session")
def tiny_folder():
    return pretrained("tiny")


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("CLAIMBERT_CORPORA"):
        pytest.skip("set CLAIMBERT_CORPORA to the folder of public corpora (docs/corpora.md)")
    return Path(os.environ["CLAIMBERT_CORPORA"])


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """A very small random BERT with a vocabulary of its own, which needs no download."""
    from tests.toy import write_toy_model

    return write_toy_model(tmp_path_factory.mktemp("toy"))


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CLAIMBERT_CACHE", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def small_folder():
    from claimbert.ready import BASE

    return pretrained(BASE["name"], BASE["revision"])


@pytest.fixture(scope="session")
def e5_folder():
    from claimbert.ready import E5

    return pretrained(E5["name"], E5["revision"])


def multilingual_tokenizer():
    from benchmarks.common import MULTI

    return pretrained(MULTI["name"], MULTI["revision"], weights=False)


@pytest.fixture(scope="session")
def multi_folder():
    from benchmarks.common import MULTI

    return pretrained(MULTI["name"], MULTI["revision"])


@pytest.fixture(scope="session")
def small_unigram(tmp_path_factory):
    """A folder with the multilingual tokenizer's rules, and the toy model's words as its pieces."""
    from tests.toy import PIECES

    stored = json.loads((multilingual_tokenizer() / "tokenizer.json").read_bytes())
    words = [p[2:] if p[0] == "#" else f"▁{p}" for p in PIECES if p[0] != "["]
    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *words, "<mask>"]
    stored["model"]["vocab"] = [[piece, -5.0] for piece in pieces]
    stored["added_tokens"][-1]["id"] = len(pieces) - 1
    folder = tmp_path_factory.mktemp("unigram")
    (folder / "tokenizer.json").write_text(json.dumps(stored))
    return folder


@pytest.fixture(scope="session")
def toy_xlm_roberta(small_unigram, tmp_path_factory):
    """A very small random XLM-RoBERTa, as transformers saves one."""
    import torch
    import transformers

    folder = shutil.copytree(small_unigram, tmp_path_factory.mktemp("xlm") / "toy")
    pieces = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
    shape = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.1}
    shape |= {"num_hidden_layers": 2, "num_attention_heads": 2, "type_vocab_size": 1}
    config = transformers.XLMRobertaConfig(
        vocab_size=len(pieces), max_position_embeddings=514, **shape
    )
    torch.manual_seed(0)
    transformers.XLMRobertaForMaskedLM(config).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def quiet_loggers():
    """The command line turns logging up, which would leak into whichever test came next."""
    for package in ("bert", "tokenizer", "data", "claimbert"):
        logging.getLogger(package).setLevel(logging.NOTSET)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check its exit status."""
    from claimbert.cli import main

    def run(*arguments, status=0):
        capsys.readouterr()
        found = main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert found == status, output.err
        return output

    return run
