"""`claimbert.train` and `claimbert.evaluate`, as a notebook uses them."""

import csv
import json
import logging
import random
import re
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import torch

import claimbert
from bert import BertForMaskedLM, BertForNextSentencePrediction, BertForSequenceClassification
from claimbert.cli import parse
from claimbert.commands.train import arguments_of
from tests import toy

QUICK = {"lr": 3e-3, "device": "cpu", "precision": "fp32"}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_manuals_examples_run(tiny_folder, small_folder, e5_folder, capsys):
    page = (toy.ROOT / "docs/python.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    card = capsys.readouterr().out
    assert f"google/bert_uncased_L-2_H-128_A-2, revision {tiny_folder.name}" in card
    for fact in ("270 train, 30 val", "set aside from the rest", "lr 0.0005", "macro_f1 0."):
        assert fact in card


def test_a_frame_dicts_a_path_and_the_command_give_one_model(toy_folder, posts_file, cli):
    frame = pd.DataFrame(toy.posts()).rename(columns={"text": "words"}).convert_dtypes()
    frame["label"] = (frame["label"] == "claim").astype("Float64")
    frame.loc[len(frame)] = [pd.NA, pd.NA]
    expected = toy.train("claim", toy_folder, posts_file, "cli", "--max-steps", 3)
    options = {"init": toy_folder, "max_steps": np.int64(3), **QUICK}
    for number, (data, more) in enumerate(
        [(frame, {"text_column": "words"}), (toy.posts(), {}), ([posts_file], {})]
    ):
        folder = claimbert.train(stage="claim", data=data, out=f"m{number}", **options, **more)
        assert toy.same_weights(folder, folder.with_name(expected))
    printed = cli("evaluate", "--model", folder, "--data", posts_file, "--json").out
    assert claimbert.evaluate(folder, frame, text_column="words") == json.loads(printed)


def test_numbered_columns_a_lone_column_and_numpys_counts_are_taken(toy_folder):
    frame = pd.DataFrame([(row["text"], row["label"]) for row in toy.posts()])
    options = {"init": toy_folder, "max_steps": 1, **QUICK}
    runs = claimbert.train(
        "claim", frame, text_column=0, label_column=1, seeds=np.int64(2), **options
    )
    assert len(claimbert.evaluate(runs, toy.posts())["runs"]) == 2
    assert claimbert.evaluate(claimbert.train("mlm", frame[0], **options), frame[0])["n"] == len(
        frame
    )
    with pytest.raises(ValueError, match="--lr must be a number, not '1e-4'"):
        claimbert.train("claim", toy.posts(), out="other", **options | {"lr": "1e-4"})


@pytest.mark.parametrize(
    "name, value, wanted",
    [
        *((name, True, "a whole number") for name in ("lora", "epochs", "seeds")),
        ("dropout", True, "a number"),
        ("overwrite", "no", "True or False"),
        ("teacher", True, "a path or a name"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(toy_folder, name, value, wanted):
    with pytest.raises(ValueError, match=f"--{name} must be {wanted}.*, not {value!r}"):
        claimbert.train("claim", toy.posts(), init=toy_folder, **{name: value})


def test_every_flag_of_train_is_an_option():
    args = parse(["train", "--stage", "claim"])
    assert arguments_of(args).keys() == vars(args).keys() - {"run"}


def test_progress_shows_and_nothing_of_the_process_changes(toy_folder, capsys):
    def state():
        loggers = map(logging.getLogger, ("", "claimbert", "data", "bert", "tokenizer"))
        return (
            *(random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
            *(torch.get_num_threads(), torch.is_grad_enabled(), csv.field_size_limit()),
            *(signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
            [(each.level, each.propagate, [*each.handlers]) for each in loggers],
        )

    pd.DataFrame(toy.posts()).to_csv("posts.csv")
    csv.field_size_limit(131072)
    with torch.no_grad():
        before = state()
        folder = claimbert.train("claim", "posts.csv", init=toy_folder, max_steps=2, **QUICK)
        claimbert.evaluate(folder, "posts.csv")
        assert state() == before
    said = capsys.readouterr().err
    assert "2/2" in said and "validation macro_f1" in said and "next:" not in said


@pytest.mark.parametrize(
    "data, options, kind, message",
    [
        (
            [{"text": "a", "label": 1}, {"text": "b", "label": [1, 2]}],
            {},
            ValueError,
            "from Python.*, line 2",
        ),
        ([], {}, ValueError, "no rows"),
        ({"text": ["a"]}, {}, TypeError, "list of dicts"),
        (pd.DataFrame([[1, 2]], columns=["text", "text"]), {}, ValueError, "same name"),
        ("gone.csv", {}, FileNotFoundError, "gone.csv"),
        (None, {"learning_rate": 1}, TypeError, "no setting 'learning_rate'"),
        (None, {"epochs": 1.5}, ValueError, "whole number"),
        (None, {"vocab_size": 9}, ValueError, "is for --stage vocab"),
    ],
)
def test_bad_input_raises(toy_folder, data, options, kind, message):
    with pytest.raises(kind, match=message):
        claimbert.train("claim", data, init=toy_folder, **options)


def test_predictions_make_a_frame_with_the_commands_columns(claim_model, cli):
    texts = pd.Series(["rent rose", None], dtype="string")
    frame = pd.DataFrame(claimbert.ClaimDetector.load(claim_model).predict_rows(texts))
    [row] = toy.read_jsonl(cli("predict", "--model", claim_model, "--text", texts[0]).out)
    assert {"text": texts[0], **frame.iloc[0]} == row and frame.iloc[1].isna().all()


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_results_depend_on_neither_the_workers_nor_other_callers(claim_model, precision):
    texts, usual, found = [row["text"] for row in toy.posts(500)], torch.get_num_threads(), []
    texts = [f"{text} {number} {text}" for number, text in enumerate(texts)]

    def predict(detector):
        found.append([each.probabilities["claim"] for each in detector.predict(texts)])

    try:
        for workers in (1, 2):
            torch.set_num_threads(workers)
            predict(claimbert.ClaimDetector.load(claim_model, precision=precision))
            assert torch.get_num_threads() == workers
        shared = claimbert.ClaimDetector.load(claim_model, precision=precision)
        callers = [threading.Thread(target=predict, args=[shared]) for _ in range(3)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, callers))
    finally:
        torch.set_num_threads(usual)
    assert any(thread.name.startswith("claimbert") for thread in threading.enumerate())
    assert found[0] == found[1] and len(found) == 5
    assert np.allclose(found, found[0], atol=1e-5 if precision == "fp32" else 0.02)


def test_pretraining_shows_guesses_and_chance_and_can_be_scored(toy_folder, cli, tmp_path):
    rows = [
        {"text": f"{thing} rose. {thing} fell in {place}."}
        for thing in toy.THINGS
        for place in toy.PLACES
    ]
    data = toy.write_jsonl(tmp_path / "texts.jsonl", rows)
    more = [
        "--max-steps",
        150,
        "--validate-every",
        75,
        "--show",
        "rent rose. rent fell [MASK] town.",
    ]
    said = cli(*toy.train_arguments("mlm", toy_folder, data, "mlm", "--batch-size", 8, *more))
    assert re.search(r"after: .*mlm_accuracy 0\.\d+ \(chance 0\.\d+\)", said.out)
    assert "which has the lowest validation mlm_loss" in said.err
    guesses = re.findall(r"\[MASK\] town\.  (\S+)", said.err)
    assert guesses[0] != "in" == guesses[-1]
    assert 75 in [
        row["step"]
        for row in toy.read_jsonl((tmp_path / "mlm/metrics.jsonl").read_text())
        if row["split"] == "val"
    ]

    before, after = (claimbert.evaluate(model, rows) for model in (toy_folder, "mlm"))
    assert after["mlm_accuracy"] > 2 * after["mlm_chance"] > before["mlm_accuracy"]
    assert after["mlm_chance"] == before["mlm_chance"] == pytest.approx(2 / 8, abs=0.12)  # "."
    assert (after["n"], after["nsp_chance"]) == (64, 0.5)
    assert "masked words" in cli("evaluate", "--model", "mlm", "--data", data).out
    for head in (BertForMaskedLM, BertForNextSentencePrediction):
        head.from_pretrained("mlm").save_pretrained("again")
        assert {*toy.weights(tmp_path / "again")} < {*toy.weights(tmp_path / "mlm")}


@torch.no_grad()
def test_the_public_classifier_is_the_one_that_was_trained(claim_model):
    model, ids = (
        BertForSequenceClassification.from_pretrained(claim_model),
        toy.toy_tokenizer().encode("tax fell").ids,
    )
    [expected] = claimbert.ClaimDetector.load(claim_model, precision="fp32").predict(["tax fell"])
    found = dict(zip(model.labels, model(torch.tensor([ids]))[0].softmax(0).tolist(), strict=True))
    assert found == pytest.approx(expected.probabilities, abs=1e-5)
