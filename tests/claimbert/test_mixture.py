"""LoRA, and several corpora at once."""

import json
import random
from collections import Counter

import pytest
import torch
import transformers

from claimbert import ClaimDetector
from claimbert.stages import classification
from claimbert.training.dataset import split_rows
from claimbert.training.settings import Settings
from data import Record
from data.mixing import rows_per_epoch
from tests import toy
from tests.claimbert.test_arguments import conversations, write_comments
from tests.claimbert.test_runs import at_step, ctrl_c

VERBS = {"hello": -1, "rose": 0, "doubled": 1}  # ClaimBuster's verdicts
WORDS = "bert.embeddings.word_embeddings.weight"


def sentences(count, seed):
    draw = random.Random(seed).choice
    for number in range(count):
        verb = list(VERBS)[number % 3]
        yield f"{draw(toy.THINGS)} {verb} in {draw(toy.PLACES)} {draw(toy.TIMES)}", VERBS[verb]


def write_claimbuster(path, count=300):
    rows = (f"{n},{text},A,{verdict}\n" for n, (text, verdict) in enumerate(sentences(count, 0)))
    path.write_text("Sentence_id,Text,Speaker,Verdict\n" + "".join(rows))
    return path


def write_checkthat(path, rows):
    lines = (f"COVID-19\t{n}\tu\t{text}\t{label}\n" for n, (text, label) in enumerate(rows))
    path.write_text("topic\ttweet_id\ttweet_url\ttweet_text\tclass_label\n" + "".join(lines))
    return path


@pytest.fixture(scope="module")
def graded(tmp_path_factory, toy_folder):
    """Only the user's two-class file has "fell", and only ClaimBuster knows what is worthy."""
    folder = tmp_path_factory.mktemp("graded")
    own = [{**row, "text": row["text"].replace("doubled", "fell")} for row in toy.posts(80)]
    data = [write_claimbuster(folder / "debates.csv"), toy.write_jsonl(folder / "own.jsonl", own)]
    return toy.train("claim", toy_folder, data[0], folder / "m", "--data", *data, "--epochs", 7)


def test_two_kinds_of_label_teach_one_scale(cli, graded):
    texts = [f"--text=rent {verb} in town today" for verb in (*VERBS, "fell")]
    rows = toy.read_jsonl(cli("predict", "--model", graded, *texts, "--text=").out)
    assert list(rows[0]) == ["text", "prediction", "p_no_claim", "p_claim", "p_check_worthy"]
    assert [row["prediction"] for row in rows] == ["no_claim", "claim", "claim", "claim", None]
    assert rows[1]["p_check_worthy"] < 0.3 < 0.7 < rows[2]["p_check_worthy"]
    for row in rows[:4]:
        assert (
            row["p_check_worthy"]
            <= row["p_claim"]
            == pytest.approx(1 - row["p_no_claim"], abs=2e-6)
        )
    assert "doubled" in cli("predict", "--model", graded, *texts, "--top", 1).out
    figures = toy.about(graded)["training"]["validation"]
    assert min(figures["claimbuster_macro_f1"], figures["own_macro_f1"]) > 0.9
    assert "Arslan et al. 2020" in (graded / "README.md").read_text()


def test_a_graded_model_is_scored_on_any_corpus(cli, graded, tmp_path):
    claims = [(text, verdict) for text, verdict in sentences(60, 5) if verdict >= 0]
    worth = write_checkthat(tmp_path / "CT22_english_1A_checkworthy.tsv", claims)
    for data in (worth, write_claimbuster(tmp_path / "debates.csv", 30)):
        found = json.loads(cli("evaluate", "--model", graded, "--data", data, "--json").out)
        assert found["labels"] == ["no_claim", "claim"] and found["macro_f1"] > 0.9


def test_two_class_labels_go_on_from_a_graded_model_and_keep_its_grades(
    graded, posts_file, tmp_path
):
    model = toy.train("claim", graded, posts_file, tmp_path, "--max-steps", 2, "--lr", 1e-5)
    found = ClaimDetector.load(model).predict(
        ["rent rose in town today", "rent doubled in town today"]
    )
    assert [each.probabilities["check_worthy"] > 0.5 for each in found] == [False, True]


def test_checkthats_tasks_are_told_apart_by_name(cli, toy_folder, tmp_path):
    rows = list(sentences(60, 1))
    claims = write_checkthat(tmp_path / "CT22_1B_claim.tsv", [(t, int(v >= 0)) for t, v in rows])
    worth = write_checkthat(tmp_path / "CT22_1A_worthy.tsv", [(t, v) for t, v in rows if v >= 0])
    harm = write_checkthat(tmp_path / "CT22_1C_harmful.tsv", [(t, v % 2) for t, v in rows])

    def train(*data, **status):
        more = ["--data", *data, "--max-steps", 1, "--overwrite"]
        return cli(
            *toy.train_arguments("claim", toy_folder, claims, tmp_path / "m", *more), **status
        )

    train(worth)
    assert "worth checking" in toy.about(tmp_path / "m")["claim_meaning"]
    assert "checkthat-1a: reading no_claim as unimportant" in train(claims, worth).err
    assert toy.about(tmp_path / "m")["training"]["sizes"]["train"] < 60  # each tweet once
    assert "not about claims" in train(claims, harm, status=2).err
    train(claims, worth, "--binary")
    assert toy.about(tmp_path / "m")["labels"] == ["no_claim", "claim"]


def test_each_corpus_keeps_its_splits_and_loses_what_another_holds_out():
    def rows(corpus, split, *numbers):
        return [Record(f"post {n}", label=str(n % 2), split=split, corpus=corpus) for n in numbers]

    a = rows("a", "train", *range(30)) + rows("a", "val", 90, 91) + rows("a", "test", 1, 50)
    b = rows("b", None, *range(20, 195)) + rows("b", "test", 0, 91)
    b = [row for row in b if row.split or row.text != "post 91"]
    settings = Settings("claim", "out")
    alone, _ = split_rows(a, settings, source=lambda row: row.corpus)
    train, val = split_rows(a + b, settings, source=lambda row: row.corpus)
    assert [row for row in val if row.corpus == "a"] == rows("a", "val", 90) and len(val) > 10
    texts = [{row.text for row in split} for split in (train, val)]
    assert not texts[0] & texts[1] and not {"post 0", "post 50", "post 91"} & (texts[0] | texts[1])
    assert a[1] not in alone and a[1] not in train  # which its own corpus holds out


def test_a_large_corpus_does_not_drown_a_small_one_and_is_still_read_whole(
    toy_folder, tmp_path, monkeypatch
):
    assert rows_per_epoch(Counter(large=9000, small=1000, few=10)) == {
        "large": 7324,
        "small": 2441,
        "few": 30,
    }
    tasks, real = [], classification.fit
    monkeypatch.setattr(
        classification, "fit", lambda task, *rest: tasks.append(task) or real(task, *rest)
    )
    data = [
        write_claimbuster(tmp_path / "d.csv"),
        toy.write_jsonl(tmp_path / "o.jsonl", toy.posts(30)),
    ]
    toy.train("claim", toy_folder, data[0], tmp_path / "m", "--data", *data, "--max-steps", 1)
    [task] = tasks
    drawn = [
        task.examples[task.sampler.draw(slot, epoch)]
        for epoch in (0, 1)
        for slot in range(len(task.lengths))
    ]
    assert set(map(id, drawn)) == set(map(id, task.examples))
    assert sum(each.source == "own" for each in drawn) / len(drawn) > 0.2


def test_a_mixture_with_lora_resumes_to_the_same_weights(cli, toy_folder, posts_file, tmp_path):
    data = write_claimbuster(tmp_path / "debates.csv", 30)
    more = ["--data", data, posts_file, "--lora", 2, "--max-steps", 16]
    whole = toy.train("claim", toy_folder, data, tmp_path / "whole", *more)
    with at_step(13, ctrl_c):
        cli(*toy.train_arguments("claim", toy_folder, data, tmp_path / "run", *more), status=130)
    cli("train", "--stage", "claim", "--out", tmp_path / "run", "--resume", "--device", "cpu")
    assert toy.same_weights(whole, tmp_path / "run")


@pytest.mark.parametrize("stage", ["claim", "stance", "graph"])
def test_lora_learns_and_leaves_a_whole_checkpoint(toy_folder, posts_file, tmp_path, stage):
    data = {
        "claim": posts_file,
        "stance": toy.write_jsonl(tmp_path / "talk.jsonl", conversations(60, 0)),
        "graph": write_comments(tmp_path / "comments.jsonl", 60, 0),
    }
    more = ["--lora", 4, "--lr", 0.01, "--epochs", 12]
    model = toy.train(stage, toy_folder, data[stage], tmp_path / "m", *more)
    figure = "type_macro_f1" if stage == "graph" else "macro_f1"  # links: see test_ready.py
    assert toy.about(model)["training"]["validation"][figure] > 0.8
    before, after = toy.weights(toy_folder), toy.weights(model)
    assert torch.equal(before[WORDS][10:], after[WORDS][10:])
    dense = "bert.encoder.layer.0.output.dense.weight"
    assert torch.linalg.matrix_rank(after[dense] - before[dense], rtol=1e-3) == 4
    kind = (
        transformers.BertModel if stage == "graph" else transformers.BertForSequenceClassification
    )
    assert not kind.from_pretrained(model, output_loading_info=True)[1]["missing_keys"]
