"""`--stage pair`, and `ClaimComparer` on models that it trains."""

import json
import pickle
import random

import numpy as np
import pytest
import transformers

from claimbert import ClaimComparer, Embedder
from tests import toy
from tests.claimbert.test_runs import at_step, ctrl_c


def pairs(count, seed=0):
    """One text, on either side, says that rent rose. The other decides the label."""
    draw, rows = random.Random(seed), []
    others = {"same": "rent rose", "conflict": "rent fell", "different": "fuel rose"}
    for label in [*others] * (count // 3):
        claims = draw.sample(["rent rose", others[label]], 2)
        texts = [f"{each} {draw.choice(toy.PLACES)} {draw.choice(toy.TIMES)}" for each in claims]
        rows.append({"text": texts[0], "text_pair": texts[1], "label": label})
    return rows


@pytest.fixture(scope="module")
def models(tmp_path_factory, toy_folder):
    folder = tmp_path_factory.mktemp("pair")
    data = toy.write_jsonl(folder / "pairs.jsonl", pairs(480))
    return (
        toy.train("pair", toy_folder, data, folder / "cross", "--epochs", 8),
        toy.train("pair", toy_folder, data, folder / "bi", "--epochs", 4, "--vectors", "Same"),
    )


def test_both_kinds_learn_and_are_scored_and_run_by_the_usual_commands(cli, models, tmp_path):
    rows = pairs(60, 1)
    data = toy.write_jsonl(tmp_path / "new.jsonl", rows)
    for model, labels in zip(
        models, (["conflict", "different", "same"], ["not_same", "same"]), strict=True
    ):
        scores = json.loads(cli("evaluate", "--model", model, "--data", data, "--json").out)
        assert scores["labels"] == labels and scores["macro_f1"] > 0.9
        found = toy.read_jsonl(cli("predict", "--model", model, data).out)
        assert list(found[0]) == [*rows[0], "prediction", *(f"p_{label}" for label in labels)]
        assert [row["prediction"] == "same" for row in found[:6]] == [True, False, False] * 2
    kind = transformers.AutoModelForSequenceClassification
    assert not any(kind.from_pretrained(models[0], output_loading_info=True)[1].values())


def test_a_comparer_decides_alike_in_either_order(models):
    comparer, rows = ClaimComparer.load(*models, precision="fp32"), pairs(60, 2)
    given = [(row["text"], row["text_pair"]) for row in rows]
    found = comparer.compare(given)
    assert found == comparer.compare([pair[::-1] for pair in given])
    assert np.mean([each.label == "same" for each in found[0::3]]) > 0.9
    assert not any(each.label == "same" for each in found[1::3] + found[2::3])
    assert all(sum(each.probabilities.values()) == pytest.approx(1) for each in found)
    copy, empty = comparer.compare(
        [("RT @amy: Rent rose", "rent rose https://t.co/1"), ("", "rent")]
    )
    assert (copy.label, empty.label) == ("same", None)
    assert pickle.loads(pickle.dumps(comparer)).compare(given) == found
    with pytest.raises(TypeError, match="list of pairs"):
        comparer.compare(["ab", "cd"])
    with pytest.raises(ValueError, match="--vectors"):
        Embedder.load(models[0])
    with pytest.raises(ValueError, match="a comparer needs same, conflict, different"):
        ClaimComparer.load(models[1], models[1])


def test_a_users_labels_are_not_taken_for_claims_and_a_run_resumes(cli, toy_folder, tmp_path):
    rows = [row | {"label": int(row["label"] == "same")} for row in pairs(60)]
    data, more = toy.write_jsonl(tmp_path / "p.jsonl", rows), ["--max-steps", 6, "--lora", 2]
    whole = toy.train("pair", toy_folder, data, tmp_path / "whole", *more)
    with at_step(3, ctrl_c):
        cli(*toy.train_arguments("pair", toy_folder, data, tmp_path / "run", *more), status=130)
    cli("train", "--stage", "pair", "--out", tmp_path / "run", "--resume", "--device", "cpu")
    assert toy.same_weights(whole, tmp_path / "run") and toy.about(whole)["labels"] == ["0", "1"]
    assert json.loads(cli("evaluate", "--model", whole, "--data", data, "--json").out)["n"] == 60


def test_bad_pairs_are_named(cli, toy_folder, models, tmp_path):
    rows = pairs(30)
    rows[4]["text_pair"] = " "
    data = toy.write_jsonl(tmp_path / "p.jsonl", rows)
    train = toy.train_arguments("pair", toy_folder, data, tmp_path / "m")
    assert "line 5: a pair needs its second text" in cli(*train, status=2).err
    assert "no pair has the label 'alike'" in cli(*train, "--vectors", "alike", status=2).err
    assert (
        "does not find claims"
        in cli("predict", data, "--model", models[0], "--top", 1, status=2).err
    )


def test_the_stage_runs_on_the_starter_set_and_in_folds(cli, toy_folder, tmp_path):
    more = ["--init", toy_folder, "--out", tmp_path, "--max-steps", 1, "--folds", 2, *toy.FAST]
    assert "seed-0-fold-2" in cli("train", "--stage", "pair", *more).out
