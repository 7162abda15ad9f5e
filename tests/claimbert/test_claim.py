"""Training and scoring claim models."""

import json
import random
import re

import numpy as np
import pytest
import sklearn.metrics
import torch
import transformers

from claimbert import ClaimDetector
from claimbert.evaluation import metrics
from claimbert.training.loop import epoch_batches, lr_schedule
from claimbert.training.settings import settings_for
from tests import toy
from tokenizer import WordPieceTokenizer, normalize_tweet


def scores(cli, model, data, *more):
    return json.loads(cli("evaluate", "--model", model, "--data", data, "--json", *more).out)


def test_it_learns_and_label_order_does_not_matter(cli, claim_model, tmp_path):
    spelt = [
        {**row, "label": "Yes" if row["label"] == "claim" else "no"} for row in toy.posts(60, 1)
    ]
    found = scores(cli, claim_model, toy.write_jsonl(tmp_path / "new.jsonl", spelt[::-1]))
    assert (found["n"], found["learnt_rows_left_out"]) == (59, 1)
    assert found["majority_baseline"]["accuracy"] == 30 / 59
    assert found["macro_f1"] > 0.95


def test_the_saved_model_gives_transformers_the_same_ids_and_probabilities(claim_model):
    texts = ["RT @amy: rent rose #north https://t.co/x", "hello 😷"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(claim_model)
    model, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        claim_model, output_loading_info=True
    )
    assert not any(report.values())
    hashtag_words = toy.about(claim_model)["text"]["hashtag_words"]
    for text in (normalize_tweet(text, hashtag_words) for text in texts):
        assert (
            tokenizer(text).input_ids
            == WordPieceTokenizer.from_pretrained(claim_model).encode(text).ids
        )
    for text in (texts[0], "hello wow"):
        batch = tokenizer(normalize_tweet(text, hashtag_words), return_tensors="pt")
        theirs = model(**batch).logits.softmax(1)[0].tolist()
        ours = ClaimDetector.load(claim_model, precision="fp32").predict([text])[0].probabilities
        assert ours == pytest.approx(
            {model.config.id2label[i]: p for i, p in enumerate(theirs)}, abs=1e-5
        )


def topic_rows():
    """Only the topic and the text together give the class."""
    draw, rows = random.Random(0).choice, []
    for index in range(360):
        topic, verb = ("rent", "fuel")[index % 2], draw(["rose", "fell", "hello"])
        label = "Argument_for" if topic == "rent" else "Argument_against"
        text = f"{verb} {draw(toy.PLACES)} {draw(toy.TIMES)}"
        rows.append(
            {"topic": topic, "text": text, "label": "NoArgument" if verb == "hello" else label}
        )
    return rows


def test_topics_and_three_classes(cli, toy_folder, tmp_path):
    data = toy.write_jsonl(tmp_path / "topics.jsonl", topic_rows())
    model = toy.train("claim", toy_folder, data, tmp_path / "model", "--epochs", 12)
    assert toy.about(model)["labels"] == ["none", "for", "against"]
    assert scores(cli, model, data)["macro_f1"] > 0.9
    assert scores(cli, model, data, "--binary")["labels"] == ["no_claim", "claim"]
    for topic, label in (("rent", "for"), ("fuel", "against")):
        out = cli("predict", "--model", model, "--text", "rose north june", "--topic", topic).out
        assert json.loads(out)["prediction"] == label
    assert "--topic" in cli("predict", "--model", model, "--text", "rose", status=2).err


def test_a_single_topic_is_ignored_and_binary_merges(toy_folder, tmp_path):
    data = toy.write_jsonl(tmp_path / "topics.jsonl", topic_rows())
    more = ["--max-steps", 1, "--binary", "--hold-out-topic", "fuel", "--meaning", "a price"]
    about = toy.about(toy.train("claim", toy_folder, data, tmp_path / "model", *more))
    assert (about["uses_topics"], about["labels"]) == (False, ["no_claim", "claim"])
    assert about["claim_meaning"] == "a price"


def test_balancing_moves_an_undecidable_text_towards_the_rare_class(toy_folder, tmp_path):
    rows = [{"text": "rent", "label": int(i % 8 == 0), "split": "train"} for i in range(160)]
    rows += [{"text": "fuel", "label": i % 2, "split": "val"} for i in range(2)]
    data, found = toy.write_jsonl(tmp_path / "rows.jsonl", rows), {}
    for balance in ("none", "weights", "sample"):
        model = toy.train("claim", toy_folder, data, tmp_path / balance, "--balance", balance)
        odds = ClaimDetector.load(model, precision="fp32").predict(["rent"])[0].probabilities
        temperature = toy.about(model)["training"]["validation"]["temperature"]
        found[balance] = np.log(odds["claim"] / odds["no_claim"]) * temperature
    assert found["none"] < -1.3
    assert abs(found["weights"]) < 0.7 and abs(found["sample"]) < 0.7


def test_the_best_epoch_is_kept_and_logged(cli, toy_folder, posts_file, tmp_path):
    # Validation labels are the reverse of training's, so the more it learns the worse it scores.
    flipped = [{**row, "label": int(row["label"] != "claim")} for row in toy.posts(40, 2)]
    val = toy.write_jsonl(tmp_path / "flipped.jsonl", flipped)
    rows = [{**row, "label": int(row["label"] == "claim")} for row in toy.posts()]
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    model = toy.train("claim", toy_folder, data, tmp_path / "model", "--val", val, "--epochs", 8)
    logged = toy.read_jsonl((model / "metrics.jsonl").read_text())
    curve = [entry["macro_f1"] for entry in logged if entry["split"] == "val"]
    assert len(curve) == 8 and max(curve) > curve[-1]
    assert scores(cli, model, val, *toy.FAST)["macro_f1"] == pytest.approx(max(curve))


def test_tensorboard_gets_the_same_curve(claim_model):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    board = events.EventAccumulator(str(claim_model / "tensorboard")).Reload()
    logged = toy.read_jsonl((claim_model / "metrics.jsonl").read_text())
    expected = [entry["loss"] for entry in logged if entry["split"] == "train"]
    assert [each.value for each in board.Scalars("claim/train/loss")] == pytest.approx(expected)


def test_the_paper_recipe_has_its_settings_and_marks_what_it_cuts(
    cli, toy_folder, posts_file, tmp_path
):
    paper = settings_for({"stage": "claim", "out": "x", "recipe": "paper"}, 768)
    assert (paper.lr, paper.batch_size, paper.max_length) == (2e-5, 16, 64)
    assert (paper.optimizer, paper.total_steps(160)) == ("bertadam", 40)
    assert [lr_schedule(step, 40, paper) for step in (0, 3, 39)] == [0.25, 1, 1]
    model = toy.train(
        "claim", toy_folder, posts_file, tmp_path / "model", "--recipe", "paper", "--epochs", 8
    )
    assert scores(cli, model, posts_file)["macro_f1"] > 0.9
    assert json.loads(cli("predict", "--model", model, "--text", "rent " * 99).out)["truncated"]


def test_the_starter_set_runs_and_its_model_warns(cli, toy_folder, tmp_path):
    cli(
        "train",
        "--stage",
        "claim",
        "--init",
        toy_folder,
        "--out",
        tmp_path,
        "--max-steps",
        1,
        *toy.FAST,
    )
    assert (
        "model-written and model-labelled" in cli("predict", "--model", tmp_path, "--text", "a").err
    )
    assert "model-written and model-labelled" in (tmp_path / "README.md").read_text()


def test_the_report_has_every_part_and_keeps_text_as_text(cli, claim_model, tmp_path):
    rows = [*toy.posts(30, 3), {"text": "rent rose <script>", "label": "no_claim"}]
    rows.append({**rows[-1], "label": "claim"})
    scores(
        cli,
        claim_model,
        toy.write_jsonl(tmp_path / "rows.jsonl", rows),
        "--report",
        tmp_path / "r.html",
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "rent rose &lt;script&gt;" in page and "<script" not in page and "http" not in page
    for part in ("95% interval", "Confusion", "Loss in training", "against recall", "Calibration"):
        assert part in page
    assert "is wrong about 3 rows in 100" in page and "At 0.5, it misses" in page
    assert "What the scores mean" in page and "prefers-color-scheme: dark" in page


def test_an_absent_split_lists_those_there_are(cli, claim_model, tmp_path):
    data = toy.write_jsonl(tmp_path / "x_dev.jsonl", toy.posts(4))
    arguments = ["evaluate", "--model", claim_model, "--data", data]
    assert "its splits are: val" in cli(*arguments, "--split", "test", status=2).err
    assert "Scores on 4 rows" in cli(*arguments, "--split", "dev").out


def test_a_test_split_without_labels_gives_way_to_validation(cli, claim_model, tmp_path):
    toy.write_jsonl(tmp_path / "dev.jsonl", toy.posts(4))
    toy.write_jsonl(tmp_path / "test.jsonl", [{"text": row["text"]} for row in toy.posts(6)])
    assert scores(cli, claim_model, tmp_path)["n"] == 4


@pytest.mark.parametrize("seed", range(8))
def test_metrics_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    gold, predicted = random.integers(3, size=30), random.integers(2 + seed % 3, size=30)
    found = metrics.summarise(gold, predicted, list("abcd"))
    assert found["accuracy"] == pytest.approx(sklearn.metrics.accuracy_score(gold, predicted))
    for average in ("macro", "micro"):
        expected = sklearn.metrics.f1_score(gold, predicted, average=average)
        assert found[f"{average}_f1"] == pytest.approx(expected)
    options = {"y_true": gold, "y_pred": predicted, "labels": range(4)}
    expected = sklearn.metrics.precision_recall_fscore_support(**options, zero_division=0)
    np.testing.assert_allclose(
        [list(c.values()) for c in found["per_class"].values()], np.transpose(expected)
    )
    assert found["confusion"] == sklearn.metrics.confusion_matrix(**options).tolist()


def test_the_bootstrap_agrees_with_the_binomial_interval():
    found = metrics.summarise([0] * 1000, [0] * 800 + [1] * 200, ["a", "b"])
    assert found["accuracy_interval"] == pytest.approx([0.775, 0.825], abs=0.004)


def test_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 2))
    gold = (random.random(4000) < metrics.softmax(logits)[:, 1]).astype(int)
    temperature = metrics.best_temperature(3 * logits, gold)
    assert temperature == pytest.approx(3, rel=0.15)
    assert metrics.calibration_error(metrics.softmax(3 * logits), gold) > 0.1
    assert metrics.calibration_error(metrics.softmax(3 * logits / temperature), gold) < 0.03


def test_batches_hold_each_example_once_and_are_of_like_length():
    lengths = torch.randint(1, 100, (500,), generator=torch.Generator().manual_seed(0)).numpy()
    batches = epoch_batches(lengths, 16, seed=0, epoch=0)
    assert sorted(np.concatenate(batches)) == list(range(500)) and len(batches) == 32
    assert np.mean([np.ptp(lengths[batch]) for batch in batches]) < 20
    assert not np.array_equal(batches[0], epoch_batches(lengths, 16, seed=0, epoch=1)[0])


@pytest.mark.parametrize("other, sought", [("other", "rumour"), ("other", "claim")])
def test_a_threshold_works_with_two_labels_of_ones_own(cli, toy_folder, tmp_path, other, sought):
    rows = [row | {"label": sought if row["label"] == "claim" else other} for row in toy.posts()]
    data, page = toy.write_jsonl(tmp_path / "own.jsonl", rows), tmp_path / "report.html"
    model = toy.train("claim", toy_folder, data, tmp_path / "model", "--epochs", 6)
    for threshold, label in ((0, sought), (1, other)):
        said = toy.read_jsonl(cli("predict", "--model", model, data, "--threshold", threshold).out)
        assert {row["prediction"] for row in said} == {label}
    cli("evaluate", "--model", model, "--data", data, "--report", page)
    advised = re.search(r"use predict --threshold ([\d.]+),", page.read_text("utf-8"))[1]
    assert re.search(rf"<tr><td>{advised}( \(in use\))?</td>", page.read_text("utf-8"))
