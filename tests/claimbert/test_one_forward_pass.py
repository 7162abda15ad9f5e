"""Every stage and every command that runs a model goes through bert/model.py.

Only predicting swaps its attention for the fused kernel.
"""

import contextlib
import sys
from collections import Counter

import pytest
import torch

from bert import model
from bert.precision import JoinedAttention, has_onednn
from tests import toy
from tests.claimbert.test_arguments import conversations, write_comments

RUNS = [(stage, "default") for stage in ("mlm", "nsp", "claim", "graph", "stance")]
RUNS += [(stage, "paper") for stage, _ in RUNS[:4]]


@contextlib.contextmanager
def goes_through_the_model(training, prepared):
    """Each batch that is embedded passes through `BertModel` and each part of both its layers."""
    calls = Counter()

    def count(module, inputs, output):
        calls[type(module)] += module.training == training

    with torch.nn.modules.module.register_module_forward_hook(count):
        yield
    assert calls[model.BertModel] == calls[model.Embeddings] > 0
    attention = JoinedAttention if prepared else model.SelfAttention
    for part in (model.EncoderLayer, attention, model.FeedForward):
        assert calls[part] >= 2 * calls[model.BertModel]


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
    with goes_through_the_model(training=True, prepared=False):
        toy.train(stage, toy_folder, data[stage], tmp_path, "--recipe", recipe, "--max-steps", 2)
    commands = [["inspect", "rent [MASK] in town"]] if stage != "graph" else []
    if user := {"claim": "predict", "graph": "mine", "stance": "threads"}.get(stage):
        commands = [[user, data[stage]], ["evaluate", "--data", data[stage]]]
    for command in commands:
        with goes_through_the_model(training=False, prepared=command[0] != "inspect"):
            cli(*command, "--model", tmp_path)


@pytest.mark.parametrize("precision", ["fp32", "bf16", "int8"])
def test_each_precision(cli, claim_model, precision):
    if precision == "int8" and not has_onednn(torch.device("cpu")):
        pytest.skip("needs x86")
    with goes_through_the_model(training=False, prepared=True):
        cli("predict", "--model", claim_model, "--text", "rent", "--precision", precision)


def test_digest_and_match(cli, e5_folder, claim_model, posts_file):
    for command in (["digest", "--model", claim_model], ["match", "--checked", posts_file]):
        with goes_through_the_model(training=False, prepared=True):
            cli(*command, posts_file)


def test_label_and_inspect(cli, claim_model, posts_file, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "claimbert.commands.label.full_screen", lambda: contextlib.nullcontext(iter("q"))
    )
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    for command in (["label", posts_file, "--out", tmp_path / "a.csv"], ["inspect", "rent rose"]):
        with goes_through_the_model(training=False, prepared=command[0] != "inspect"):
            cli(*command, "--model", claim_model)


def test_an_edit_to_attention_changes_all_that_inspect_shows(
    cli, toy_folder, claim_model, tmp_path, monkeypatch
):
    def shown():
        picture = tmp_path / "attention.png"
        guesses = cli("inspect", "rent [MASK]", "--model", toy_folder, "--attention", picture)
        explained = cli("inspect", "rent rose in town", "--model", claim_model)
        return guesses.out, picture.read_bytes(), explained.out

    before, written = shown(), model.attention_weights
    assert shown() == before
    monkeypatch.setattr(model, "attention_weights", lambda query, *rest: written(0 * query, *rest))
    assert all(after != was for after, was in zip(shown(), before, strict=True))
