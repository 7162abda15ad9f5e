"""Which rows a run holds out, and which are scored."""

import pytest

import claimbert
from tests import toy


@pytest.mark.parametrize("stage", ["claim", "mlm"])
def test_a_retweet_stays_on_the_side_of_its_original(cli, toy_folder, tmp_path, stage):
    rows = [{"text": f"{rt}rent {n}", "label": n % 2} for n in range(60) for rt in ("", "RT @a: ")]
    data, more = toy.write_jsonl(tmp_path / "rows.jsonl", rows), ["--max-steps", 1]
    said = cli(*toy.train_arguments(stage, toy_folder, data, tmp_path / "m", *more)).err
    assert "left out" not in said
    assert toy.about(tmp_path / "m")["training"]["sizes"]["val"] == (12 if stage == "claim" else 6)
    val = toy.write_jsonl(tmp_path / "v.jsonl", [{"text": "RT @b: RENT 1", "label": 1}])
    toy.train(stage, toy_folder, data, tmp_path / "v", *more, "--val", val)
    assert toy.about(tmp_path / "v")["training"]["sizes"] == {"train": 118, "val": 1}


@pytest.mark.parametrize("stage", ["claim", "mlm", "vocab"])
def test_a_file_that_its_name_made_the_test_split_says_so(cli, toy_folder, tmp_path, stage):
    data = toy.write_jsonl(tmp_path / "covid_test_tweets.jsonl", toy.posts(20))
    command = toy.train_arguments(stage, toy_folder, data, tmp_path / "m", "--max-steps", 1)
    error = cli(*command, status=2).err.splitlines()[-1]
    assert "by its name" in error and "--split-column none" in error
    cli(*command, "--split-column", "none")


def test_hidden_test_labels_give_way_to_validation(cli, claim_model, tmp_path):
    rows = [{**row, "split": "val"} for row in toy.posts(6)]
    data = toy.write_jsonl(
        tmp_path / "a.jsonl", [*rows, {"text": "a", "label": -1, "split": "test"}]
    )
    assert "Scores on 6 rows" in cli("evaluate", "--model", claim_model, "--data", data).out


def numbered(numbers, **more):
    return [{"text": f"rent {n}", "label": n % 2, **more} for n in numbers]


@pytest.mark.parametrize("stage", ["claim", "mlm"])
def test_a_text_in_several_splits_stays_in_the_last(toy_folder, tmp_path, stage):
    rows = numbered(range(30)) + numbered(range(20, 28), split="val")
    rows += numbered(range(26, 32), split="test")
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    model = toy.train(stage, toy_folder, data, tmp_path / "m", "--max-steps", 1)
    assert toy.about(model)["training"]["sizes"] == {"train": 20, "val": 6}


def test_a_vocabulary_learns_nothing_from_a_copy_of_a_test_post(toy_folder, tmp_path):
    posts = [{"text": text} for text in ["rent rose", "RT @amy: Zebras graze"] * 9]
    labels = [{"text": "zebras graze", "split": "test"}]
    claimbert.train("vocab", [posts, labels], init=toy_folder, out=tmp_path / "v")
    pieces = (tmp_path / "v/vocab.txt").read_text(encoding="utf-8").split()
    assert "rent" in pieces and "zebras" not in pieces


def test_pairs_that_share_only_their_first_text_are_no_copies(toy_folder, tmp_path):
    rows = numbered(range(8), text_pair="yes", split="train")
    rows += numbered(range(8), text_pair="no", split="val")
    rows += numbered(range(2), text_pair="yes", split="test")
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    model = toy.train("pair", toy_folder, data, tmp_path / "m", "--max-steps", 1)
    assert toy.about(model)["training"]["sizes"] == {"train": 6, "val": 8}


def test_validating_on_the_training_rows_is_refused(cli, toy_folder, posts_file, tmp_path):
    command = toy.train_arguments("claim", toy_folder, posts_file, tmp_path, "--val", posts_file)
    assert "every training row has the text of a validation" in cli(*command, status=2).err


def test_no_fold_has_a_copy_of_a_test_row(toy_folder, tmp_path):
    rows = numbered(range(40)) + numbered(range(30, 50), split="test")
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    runs = toy.train("claim", toy_folder, data, tmp_path / "m", "--max-steps", 1, "--folds", 2)
    dealt = toy.read_jsonl((runs / "fold-1.jsonl").read_text(encoding="utf-8"))
    assert [row["text"] for row in dealt] == [row["text"] for row in rows[:30]]


def test_rows_that_a_model_learnt_from_other_data_are_not_scored(toy_folder, tmp_path, caplog):
    def trained(name, numbers, init=toy_folder):
        data = toy.write_jsonl(tmp_path / f"{name}.jsonl", numbered(numbers))
        return toy.train("claim", init, data, tmp_path / name, "--max-steps", 1)

    first, other = trained("first", range(20)), trained("other", range(35, 60))
    rows = [row | {"text": f"RT @a: {row['text']}"} for row in numbered(range(10, 40))]
    scores = claimbert.evaluate(first, rows, report=tmp_path / "r.html")
    assert (scores["n"], scores["learnt_rows_left_out"]) == (20, 10)
    assert "Left out are 10 rows" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert claimbert.evaluate(first, rows, split="all")["n"] == 30
    compared = claimbert.evaluate(first, rows, baseline=other)
    assert compared["n"] == compared["baseline"]["n"] == 15
    assert claimbert.evaluate(trained("later", range(38, 60), init=first), rows)["n"] == 18

    (tmp_path / "first.jsonl").unlink()
    assert claimbert.evaluate(first, rows)["n"] == 30
    assert "can't check for a leak" in caplog.text
