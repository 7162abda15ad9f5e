"""What a model's folder holds, and what happens when its files change."""

import json
import shutil

import pytest
import transformers

from claimbert.analyst.predicting import rows as predicting
from tests import toy
from tests.claimbert.test_claim import topic_rows
from tests.claimbert.test_mixture import write_claimbuster


@pytest.fixture
def model(claim_model, tmp_path):
    return shutil.copytree(claim_model, tmp_path / "model")


def rewrite(path, change):
    content = change(path.read_bytes())
    path.unlink()
    if content:
        path.write_bytes(content)


def half_zeroed(content):
    return content[: len(content) // 2].ljust(len(content), b"\0")


def forget_checksums(model):
    info = {key: value for key, value in toy.about(model).items() if key != "checksums"}
    (model / "claimbert.json").write_text(json.dumps(info))


@pytest.mark.parametrize(
    "name, change",
    [
        ("model.safetensors", half_zeroed),
        ("vocab.txt", lambda b: b.replace(b"rose\nfell\n", b"fell\nrose\n")),
        ("config.json", lambda b: b.replace(b'layers": 2', b'layers": 1')),
        ("tokenizer_config.json", lambda b: None),
    ],
)
def test_a_changed_file_is_named_with_what_to_do_if_it_was_meant(
    cli, model, posts_file, name, change
):
    rewrite(model / name, change)
    predict = ["predict", "--model", model, "--text", "a"]
    train = toy.train_arguments("claim", model, posts_file, model.with_name("next"))
    for command in (predict, train):
        said = cli(*command, status=2).err
        assert f"{name} has changed" in said and 'delete "checksums"' in said
    forget_checksums(model)
    cli(*predict)


def test_rows_from_other_weights_are_not_reused(cli, model, posts_file, tmp_path, monkeypatch):
    forget_checksums(model)  # as in an older folder
    command, real = ["predict", "--model", model, posts_file], predicting._results
    with monkeypatch.context() as patch:
        patch.setattr(predicting, "CHUNK", 100)
        patch.setattr(
            predicting, "_results", lambda *a: real(*a) if len(a[1]) == 100 else toy.interrupt()
        )
        cli(*command, "--out", tmp_path / "out.jsonl", status=130)
        rewrite(model / "model.safetensors", half_zeroed)
        assert (
            "have changed"
            in cli(*command, "--out", tmp_path / "out.jsonl", "--resume", status=2).err
        )


def test_a_vocabulary_leaves_nothing_of_the_model_that_it_overwrites(toy_folder, model, posts_file):
    toy.train("vocab", toy_folder, posts_file, model, "--overwrite")
    left = {path.name for path in model.iterdir()}
    about = {".lock", "README.md", "claimbert.json"}
    assert left == about | {"normalizer.py", "tokenizer_config.json", "vocab.txt"}


def test_transformers_truncates_to_our_length(claim_model):
    tokenizer = transformers.AutoTokenizer.from_pretrained(claim_model)
    assert len(tokenizer("rent " * 99, truncation=True).input_ids) == 16


def test_a_model_remembers_its_columns(cli, toy_folder, tmp_path):
    rows = [{"text": r["text"], "mine": r["label"], "about": r["topic"]} for r in topic_rows()]
    data, more = toy.write_jsonl(tmp_path / "a.jsonl", rows), ["--max-steps", 1]
    more += ["--label-column", "mine", "--topic-column", "about"]
    model = toy.train("claim", toy_folder, data, tmp_path / "m", *more)
    for file in (
        data,
        shutil.copy(data, tmp_path / "b.jsonl"),
        toy.write_jsonl(tmp_path / "c.jsonl", topic_rows()),
    ):
        assert (
            json.loads(cli("evaluate", "--model", model, "--data", file, "--json").out)["n"] == 360
        )
        assert len(cli("predict", "--model", model, file).out.splitlines()) == 360


def test_people_are_told_what_labels_mean(cli, toy_folder, tmp_path):
    data = write_claimbuster(tmp_path / "debates.csv", 30)
    model = toy.train("claim", toy_folder, data, tmp_path / "m", "--max-steps", 1)
    gloss, use = "not_factual (states no fact, true or false)", ["--model", model]
    assert gloss in (model / "README.md").read_text()
    assert gloss in cli("evaluate", *use, "--data", data, "--report", tmp_path / "r.html").out
    assert gloss in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert gloss in cli("predict", *use, data).err

    rows = [{"text": f"rent {n}", "label": ["glad", "sad"][n % 2]} for n in range(20)]
    moods = toy.write_jsonl(tmp_path / "moods.jsonl", rows)
    model = toy.train("claim", toy_folder, moods, tmp_path / "moods", "--max-steps", 1)
    assert "Finds claims" not in (model / "README.md").read_text()
    stance = toy.train_arguments("stance", toy_folder, moods, tmp_path / "stance")
    assert "--stage claim" in cli(*stance, status=2).err
