"""Every stage and every command that runs a model goes through bert/model.py."""

import contextlib
import sys
from collections import Counter

import pytest
import torch

from bert import model
from bert.precision import has_onednn
from tests import toy
from tests.claimbert.test_arguments import conversations, write_comments

PER_LAYER = (model.EncoderLayer, model.SelfAttention, model.FeedForward)
RUNS = [(stage, "default") for stage in ("mlm", "nsp", "claim", "graph", "stance")]
RUNS += [(stage, "paper") for stage, _ in RUNS[:4]]


@contextlib.contextmanager
def goes_through_the_model(training):
    """Each batch that is embedded passes through `BertModel` and each part of both its layers."""
    calls = Counter()

    def count(module, inputs, output):
        calls[type(module)] += module.training == training

    with torch.nn.modules.module.register_module_forward_hook(count):
        yield
    assert calls[model.BertModel] == calls[model.Embeddings] > 0
    assert all(calls[part] >= 2 * calls[model.BertModel] for part in PER_LAYER)


@pytest.fixture(scope="module")
def data(tmp_path_factory, posts_file):
    folder = tmp_path_factory.mktemp("data")
    talk = toy.write_jsonl(folder / "talk.jsonl", conversations(12, 0))
    comments = write_comments(folder / "comments.jsonl", 12, 0, attacks=False)
    rows = [{"text": f"Rent {n} rose, lol. Fuel {n} fell."} for n in range(30)]
    stories = toy.write_jsonl(folder / "stories.jsonl", rows)
    return {"mlm": stories, "nsp": stories, "claim": posts_file, "graph": comments, "stance": talk}


@pytest.mark.parametrize("stage, recipe", RUNS)
def test_each_stage_and_the_commands_that_use_its_model(
    cli, toy_folder, data, tmp_path, stage, recipe
):
    with goes_through_the_model(training=True):
        toy.train(stage, toy_folder, data[stage], tmp_path, "--recipe", recipe, "--max-steps", 2)
    commands = [["inspect", "rent [MASK] in town"]] if stage != "graph" else []
    if user := {"claim": "predict", "graph": "mine", "stance": "threads"}.get(stage):
        commands = [[user, data[stage]], ["evaluate", "--data", data[stage]]]
    for command in commands:
        with goes_through_the_model(training=False):
            cli(*command, "--model", tmp_path)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_each_precision(cli, claim_model, precision):
    if precision == "int8" and not has_onednn(torch.device("cpu")):
        pytest.skip("needs x86")
    with goes_through_the_model(training=False):
        cli("predict", "--model", claim_model, "--text", "rent", "--precision", precision)


def test_digest_and_match(cli, small_folder, claim_model, posts_file):
    for command in (["digest", "--model", claim_model], ["match", "--checked", posts_file]):
        with goes_through_the_model(training=False):
            cli(*command, posts_file)


def test_label_and_inspect(cli, claim_model, posts_file, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "claimbert.commands.label.full_screen", lambda: contextlib.nullcontext(iter("q"))
    )
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    for command in (["label", posts_file, "--out", tmp_path / "a.csv"], ["inspect", "rent rose"]):
        with goes_through_the_model(training=False):
            cli(*command, "--model", claim_model)
