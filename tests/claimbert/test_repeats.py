"""`--seeds` and `--folds`, and comparing two models."""

import json
import statistics
from collections import defaultdict

import numpy as np
import pytest
from sklearn.metrics import f1_score

import claimbert
from claimbert.evaluation.comparison import difference
from claimbert.evaluation.scoring import EvaluationSettings, evaluate
from claimbert.stages import classification
from data.options import as_paths
from data.starter import starter_file
from tests import toy


@pytest.fixture
def train(cli, toy_folder, tmp_path):
    def run(data, *more, stage="claim", out="runs", init=toy_folder, status=0):
        arguments = toy.train_arguments(stage, init, data, tmp_path / out, "--max-steps", 4, *more)
        return cli(*arguments, status=status)

    return run


def test_seeds_give_a_table_and_resume(train, cli, tmp_path, monkeypatch):
    rows = [row | {"split": "test" if n < 40 else "train"} for n, row in enumerate(toy.posts())]
    data, real = toy.write_jsonl(tmp_path / "posts.jsonl", rows), classification.fit

    def stop_at_seed_6(task, run):
        if run.settings.seed == 6:
            raise KeyboardInterrupt
        return real(task, run)

    with monkeypatch.context() as patch:
        patch.setattr(classification, "fit", stop_at_seed_6)
        train(data, "--seeds", 3, "--seed", 5, status=130)
    assert "already holds runs" in train(data, "--seeds", 3, status=2).err
    said = cli("train", "--stage", "claim", "--out", tmp_path / "runs", "--resume")
    assert said.err.count("has already finished") == 1
    assert "test macro-F1" in said.out and "standard deviation" in said.out

    train(data, "--seed", 7, out="alone")
    assert toy.same_weights(tmp_path / "alone", tmp_path / "runs/seed-7")
    table = json.loads((tmp_path / "runs/scores.json").read_text())
    each = [claimbert.evaluate(tmp_path / f"runs/seed-{n}", data)["macro_f1"] for n in (5, 6, 7)]
    assert table["mean"]["macro_f1"] == pytest.approx(statistics.mean(each))
    assert table["sd"]["macro_f1"] == pytest.approx(statistics.stdev(each))
    assert "name one of them" in cli("predict", "--model", tmp_path / "runs", data, status=2).err

    assert "--lr was" in train(data, "--resume", "--lr", 0.5, status=2).err
    train(data, "--seeds", 1, "--overwrite")
    assert [path.name for path in (tmp_path / "runs").glob("seed-*")] == ["seed-0"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("count", ["--seeds", "--folds"])
def test_a_refused_command_leaves_the_runs_as_they_were(train, posts_file, tmp_path, count):
    one_class = toy.write_jsonl(tmp_path / "one.jsonl", [r | {"label": "x"} for r in toy.posts()])
    train(one_class, count, 2, status=2)
    train(posts_file, "--seeds", 2, count, 2)  # the refusal left nothing in the way
    before = contents(tmp_path / "runs")
    for data, *flags in [
        (tmp_path / "typo.jsonl", count, 2, "--overwrite"),
        (one_class, count, 2, "--overwrite"),
        (posts_file, count, 2, "--overwrite", "--max-length", 100_000),
        (posts_file, "--resume", "--lr", 0.5),
        (posts_file, "--resume", "--seeds", 1),
        (posts_file, "--resume", "--seed", 2),
    ]:
        train(data, *flags, status=2)
        assert contents(tmp_path / "runs") == before, flags


def test_folds_are_compared_on_the_rows_that_they_held_out(train, cli, posts_file, tmp_path):
    folds, other, single = (tmp_path / name for name in ("runs", "other", "single"))
    train(posts_file, "--folds", 2)
    train(posts_file, "--folds", 3, "--seed", 1, out="other")
    train(posts_file, out="single")
    assert "drop --data" in cli("evaluate", "--model", folds, "--data", posts_file).err
    assert "flatter" not in cli("evaluate", "--model", folds, "--baseline", other).err
    assert "single was trained on" in cli("evaluate", "--model", folds, "--baseline", single).err

    found = claimbert.evaluate(folds, baseline=single)
    pooled = sum(run["accuracy"] * run["n"] for run in found["runs"]) / found["baseline"]["n"]
    alone = claimbert.evaluate(single, posts_file)["accuracy"]
    assert found["difference"]["accuracy"] == pytest.approx(pooled - alone)
    found = claimbert.evaluate(folds, toy.posts(40, seed=1), baseline=single)
    gain = found["mean"]["accuracy"] - found["baseline"]["accuracy"]
    assert found["difference"]["accuracy"] == pytest.approx(gain)


def test_rows_are_paired_whatever_their_order(claim_model):
    rows = [row | {"label": "claim"} if n % 3 else row for n, row in enumerate(toy.posts(60))]
    first, second = (
        evaluate(EvaluationSettings(str(claim_model), as_paths(each)))
        for each in (rows, rows[7:] + rows[:7])
    )
    assert first.scores["accuracy"] < 0.9
    assert difference([first], [second])["accuracy_interval"] == [0, 0]


def test_models_are_not_compared_against_different_truths(train, cli, tmp_path):
    rows = [{"text": row["text"], "amy": row["label"], "bo": row["label"]} for row in toy.posts()]
    rows[0]["amy"], rows[0]["bo"] = "claim", "no_claim"
    data = toy.write_jsonl(tmp_path / "two.jsonl", rows)
    for name in ("amy", "bo"):
        train(data, "--label-column", name, out=name)
    command = ["evaluate", "--model", tmp_path / "amy", "--baseline", tmp_path / "bo"]
    assert "--label-column if" in cli(*command, "--data", data, status=2).err
    assert "Against the baseline" in cli(*command, "--data", data, "--label-column", "bo").out


def test_folds_need_labels_even_with_a_teacher(train, claim_model, tmp_path):
    data = toy.write_jsonl(tmp_path / "bare.jsonl", [{"text": r["text"]} for r in toy.posts()])
    said = train(data, "--folds", 2, "--teacher", claim_model, status=2)
    assert "no training row has one" in said.err


def test_each_seed_goes_on_from_its_own(train, posts_file, tmp_path):
    assert "val masked-word accuracy" in train(posts_file, "--seeds", 2, stage="mlm", out="a").out
    train(posts_file, "--seeds", 2, init=tmp_path / "a")
    assert toy.about(tmp_path / "runs/seed-1")["training"]["settings"]["init"].endswith("seed-1")


def test_folds_keep_duplicates_and_conversations_together(train, tmp_path):
    posts = toy.posts(90)
    rows = [row | {"id": n + 1, "conversation_id": 500 + n // 3} for n, row in enumerate(posts)]
    rows += [row | {"id": 200 + n, "text": row["text"].upper()} for n, row in enumerate(posts[:9])]
    rows.append({"text": "held back", "label": "claim", "split": "test", "id": 999})
    train(data := toy.write_jsonl(tmp_path / "posts.jsonl", rows), "--folds", 3)

    folds_of, tested = defaultdict(set), []
    for fold in (1, 2, 3):
        written = toy.read_jsonl((tmp_path / f"runs/fold-{fold}.jsonl").read_text())
        for row in (row for row in written if row["split"] == "test"):
            tested.append(int(row["id"]))
            for tie in (row["text"].lower(), row.get("conversation_id") or row["id"]):
                folds_of[tie].add(fold)
    assert sorted(tested) == [row["id"] for row in rows[:-1]]
    assert {len(folds) for folds in folds_of.values()} == {1}
    scores = claimbert.evaluate(tmp_path / "runs", baseline=tmp_path / "runs")
    assert sum(run["n"] for run in scores["runs"]) == 99
    assert scores["difference"]["macro_f1_interval"] == [0, 0]

    toy.write_jsonl(data, rows[1:])
    assert "differs from what fold-1.jsonl" in train(data, "--resume", status=2).err


@pytest.mark.parametrize("stage, figure", [("graph", "link F1"), ("stance", "macro-F1")])
def test_folds_of_the_other_stages(train, cli, tmp_path, stage, figure):
    assert f"test {figure}" in train(starter_file(stage), "--folds", 2, stage=stage).out
    one, other = (tmp_path / f"runs/seed-0-fold-{fold}" for fold in (1, 2))
    command = [
        "evaluate",
        "--model",
        one,
        "--baseline",
        other,
        "--data",
        tmp_path / "runs/fold-1.jsonl",
    ]
    assert figure in cli(*command).out.partition("Against the baseline")[2]


def test_the_paired_interval_is_that_of_a_plain_bootstrap(train, claim_model, posts_file, tmp_path):
    train(posts_file)
    rows, models = toy.posts(120, seed=1), (claim_model, tmp_path / "runs")
    gold = np.array([row["label"] for row in rows])
    said = [
        np.array(
            [p.label for p in claimbert.ClaimDetector.load(m).predict([r["text"] for r in rows])]
        )
        for m in models
    ]

    def gain(some):
        first, second = (f1_score(gold[some], each[some], average="macro") for each in said)
        return first - second

    draws = [gain(some) for some in np.random.default_rng(1).integers(120, size=(200, 120))]
    found = claimbert.evaluate(models[0], rows, baseline=models[1], split="all")["difference"]
    assert found["macro_f1"] == pytest.approx(gain(...)) and found["macro_f1"] > 0.1
    assert found["macro_f1_interval"] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.03)


@pytest.mark.parametrize(
    "stage, flags, message",
    [
        ("claim", ["--seeds", 0], "from 1 up"),
        ("claim", ["--folds", 1], "from 2 up"),
        ("claim", ["--folds", 500], "too few different texts"),
        ("graph", ["--group-column", "a"], "goes with neither"),
        ("vocab", ["--seeds", 2], "the same for every seed"),
    ],
)
def test_what_makes_no_sense_is_refused(train, posts_file, stage, flags, message):
    assert message in train(posts_file, *flags, stage=stage, status=2).err
