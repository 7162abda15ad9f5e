"""Which rows a run holds out, and which are scored."""

import pytest

from tests import toy


@pytest.mark.parametrize("stage", ["claim", "mlm"])
def test_a_retweet_stays_on_the_side_of_its_original(cli, toy_folder, tmp_path, stage):
    rows = [{"text": f"{rt}rent {n}", "label": n % 2} for n in range(60) for rt in ("", "RT @a: ")]
    data, more = toy.write_jsonl(tmp_path / "rows.jsonl", rows), ["--max-steps", 1]
    said = cli(*toy.train_arguments(stage, toy_folder, data, tmp_path / "m", *more)).err
    assert "overlap" not in said
    assert toy.about(tmp_path / "m")["training"]["sizes"]["val"] == (12 if stage == "claim" else 6)
    more += [
        "--val",
        toy.write_jsonl(tmp_path / "v.jsonl", [{"text": "RT @b: RENT 1", "label": 1}]),
    ]
    assert (
        "1 of 1" in cli(*toy.train_arguments("claim", toy_folder, data, tmp_path / "v", *more)).err
    )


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
