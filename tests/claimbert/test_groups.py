"""Cross-validation fit for a paper: by group, through every stage, pooled, and beside TF-IDF."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import claimbert
from claimbert.evaluation import group_intervals, metrics
from claimbert.evaluation.tfidf import TfidfClassifier
from tests import toy

EVENTS = {"flood": 40, "fire": 24, "strike": 16}


def event_rows():
    """Each post has two sentences, and a number that no other has."""
    names = [name for name, size in EVENTS.items() for _ in range(size)]
    return [
        {
            "body": f"{row['text']}. So {n} fell.",
            "gold": int(row["label"] == "claim"),
            "event": name,
        }
        for n, (row, name) in enumerate(zip(toy.posts(len(names)), names, strict=True))
    ]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    return toy.write_jsonl(tmp_path_factory.mktemp("events") / "events.jsonl", event_rows())


@pytest.fixture(scope="module")
def by_event(tmp_path_factory, toy_folder, events):
    """Two seeds. The event is also named as the topic, which a model would usually read."""
    more = ["--group-column", "event", "--topic-column", "event", "--seeds", 2, "--max-steps", 3]
    return toy.train("claim", toy_folder, events, tmp_path_factory.mktemp("runs"), *more)


@pytest.fixture
def train(cli, toy_folder, events, tmp_path):
    def run(stage, *more, init=toy_folder, data=events, out=None, status=0):
        folder = tmp_path / (out or stage)
        arguments = toy.train_arguments(stage, init, data, folder, "--max-steps", 1, *more)
        return cli(*arguments, status=status).err

    return run


def rows_of(folder, fold, split):
    rows = toy.read_jsonl(Path(folder, f"fold-{fold}.jsonl").read_text())
    return [row for row in rows if row["split"] == split]


def test_each_group_is_held_out_and_never_named_to_the_model(by_event):
    for fold, name in enumerate(sorted(EVENTS), start=1):
        assert [row["topic"] for row in rows_of(by_event, fold, "test")] == [name] * EVENTS[name]
        assert name not in {row["topic"] for row in rows_of(by_event, fold, "train")}
        assert not toy.about(by_event / f"seed-0-fold-{fold}")["uses_topics"]


def test_the_scores_are_those_of_the_out_of_fold_predictions(by_event):
    rows = toy.read_jsonl((by_event / "predictions.jsonl").read_text())
    assert [{name: row[name] for name in ("body", "gold", "event")} for row in rows] == [
        *event_rows(),
        *event_rows(),
    ]
    assert all(row["true_label"] == ["no_claim", "claim"][row["gold"]] for row in rows)
    model = claimbert.ClaimDetector.load(by_event / f"seed-1-fold-{rows[-1]['fold']}")
    [alone] = model.predict([rows[-1]["body"]])
    assert rows[-1]["p_claim"] == pytest.approx(alone.probabilities["claim"], abs=0.01)

    def macro_f1(events):
        own = [[r for r in rows if r["seed"] == seed and r["event"] in events] for seed in (0, 1)]
        pairs = [([r["true_label"] for r in rs], [r["prediction"] for r in rs]) for rs in own]
        return pytest.approx(np.mean([f1_score(*pair, average="macro") for pair in pairs]))

    scores = json.loads((by_event / "scores.json").read_text())
    assert (scores["pooled"]["n"], scores["pooled"]["macro_f1"]) == (80, macro_f1(EVENTS))
    found = {each["group"]: (each["n"], each["macro_f1"]) for each in scores["groups"]}
    assert found == {name: (size, macro_f1([name])) for name, size in EVENTS.items()}


def test_an_interval_over_groups_is_students_interval_of_their_scores():
    accuracies, size = [0.55, 0.6, 0.7, 0.75, 0.8], 200
    said = [row >= round(accuracy * size) for accuracy in accuracies for row in range(size)]
    outcomes, groups = np.array([[[0, each] for each in said]]), np.repeat([*"abcde"], size)
    of_rows = metrics.summarise(*outcomes[0].T, ["no", "yes"])
    found = group_intervals.widened(of_rows, group_intervals.resampled(outcomes, groups, 2), 5)
    expected = stats.ttest_1samp(accuracies, 0).confidence_interval()
    assert found["accuracy_interval"] == pytest.approx([*expected], abs=0.005)


def test_groups_that_agree_narrow_no_interval():
    outcomes, groups = np.array([[[0, 0], [1, 1], [1, 0]] * 10]), np.repeat([*"ab"], 15)
    of_rows = metrics.summarise(*outcomes[0].T, ["no", "yes"])
    found = group_intervals.widened(of_rows, group_intervals.resampled(outcomes, groups, 2), 2)
    assert found["macro_f1_interval"] == of_rows["macro_f1_interval"]


def reference(train_rows, classes):
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=1000)
    model.fit(vectorizer.fit_transform(train_rows), classes)
    return lambda texts: model.predict_proba(vectorizer.transform(texts))


@pytest.mark.parametrize("count", [2, 3])
def test_tfidf_is_scikit_learns(count):
    texts = [row["text"] for row in toy.posts(90)]
    classes = [len(text) % 5 % count for text in texts]
    new = [*(row["text"] for row in toy.posts(20, seed=1)), "", "zebras"]
    found = TfidfClassifier(texts, classes, count).probabilities(new)
    assert found == pytest.approx(reference(texts, classes)(new), abs=2e-3)


def test_one_report_has_the_folds_and_tfidf_on_the_same_folds(cli, by_event, tmp_path):
    page = tmp_path / "report.html"
    command = ["evaluate", "--model", by_event, "--baseline", "tfidf", "--report", page, "--json"]
    scores, truth, said = json.loads(cli(*command).out), [], []
    for fold in (1, 2, 3):
        learnt, held_out = (rows_of(by_event, fold, split) for split in ("train", "test"))
        predict = reference([row["text"] for row in learnt], [row["label"] for row in learnt])
        said += predict([row["text"] for row in held_out]).argmax(1).tolist()
        truth += [row["label"] for row in held_out]
    baseline = scores["baseline"]["pooled"]["macro_f1"]
    assert baseline == pytest.approx(f1_score(truth, said, average="macro"))
    gain = scores["difference"]["macro_f1"]
    assert gain == pytest.approx(scores["pooled"]["macro_f1"] - baseline)
    low, high = scores["difference"]["macro_f1_interval"]
    assert low < gain < high
    assert page.read_text("utf-8").count("95% interval over 3 groups") == 2
    for words in ("80 rows, pooled", "<td>strike</td><td>16</td>", "Against the baseline"):
        assert words in page.read_text("utf-8")
    assert str(tmp_path.parent) not in page.read_text("utf-8")


def test_tfidf_beside_one_model_learns_from_that_models_rows(claim_model, toy_folder, tmp_path):
    unseen = toy.posts(40, seed=1)
    assert claimbert.evaluate(claim_model, unseen, baseline="tfidf")["baseline"]["accuracy"] > 0.9

    model = claimbert.train("claim", toy.posts(), init=toy_folder, max_steps=1, out=tmp_path)
    with pytest.raises(ValueError, match="give --data that has a train split"):
        claimbert.evaluate(model, unseen, baseline="tfidf")
    both = [r | {"split": "train"} for r in toy.posts()] + [r | {"split": "test"} for r in unseen]
    assert claimbert.evaluate(model, both, baseline="tfidf")["baseline"]["n"] == 40


def test_folds_hold_whole_groups_and_no_copy_of_them(train, tmp_path):
    rows = [row | {"event": f"e{n // 10}"} for n, row in enumerate(event_rows())]
    rows += [rows[0] | {"body": f"RT @amy: {rows[0]['body']}", "event": f"e{n}"} for n in range(8)]
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    assert "leaves out 4 training" in train(
        "claim", "--group-column", "event", "--folds", 2, data=data
    )
    for fold in (1, 2):
        learnt, held_out = (rows_of(tmp_path / "claim", fold, split) for split in ("train", "test"))
        events = [{row["event"] for row in side} for side in (learnt, held_out)]
        assert len(events[0]) == len(events[1]) == 4 and events[0].isdisjoint(events[1])
        assert not any(rows[0]["body"] in row["text"] for row in learnt)
    assert "already finished" in train("claim", "--resume", data=data)


@pytest.mark.parametrize("flags", [["--group-column", "event"], []])
def test_every_stage_follows_the_first_ones_folds(train, tmp_path, flags):
    extra = [{"body": f"Milk {n} rose. Tax {n} fell."} for n in range(20)]
    more_text = toy.write_jsonl(tmp_path / "more.jsonl", [*event_rows(), *extra])
    said = train("mlm", "--folds", 2, "--seed", 3, *flags, data=more_text)
    said += train("nsp", init=tmp_path / "mlm", data=more_text)
    said += train("claim", init=tmp_path / "nsp")
    assert "leak" not in said.replace(str(tmp_path), "")
    for fold in (1, 2):
        init = toy.about(tmp_path / f"claim/seed-0-fold-{fold}")["training"]["settings"]["init"]
        assert Path(init) == tmp_path / f"nsp/seed-0-fold-{fold}"
        held_out = {row["text"] for row in rows_of(tmp_path / "claim", fold, "test")}
        for stage in ("mlm", "nsp"):
            learnt = rows_of(tmp_path / stage, fold, "train")
            assert held_out and held_out.isdisjoint(row["text"] for row in learnt)
    other = train("claim", "--folds", 3, init=tmp_path / "nsp", out="other", status=2)
    assert "has 2 folds" in other


def test_new_folds_do_not_speak_of_resuming(train):
    assert "nothing to resume" not in train("claim", "--folds", 2)


def test_pretraining_on_the_whole_file_is_named(train, cli, tmp_path):
    copy = toy.write_jsonl(tmp_path / "copy.jsonl", event_rows()[:50])
    other = toy.write_jsonl(tmp_path / "other.jsonl", [{"text": f"Tax {n}"} for n in range(9)])
    train("mlm", data=copy, out="whole")
    train("mlm", data=other, init=tmp_path / "whole")
    warning = "a leak: whole (--stage mlm) has learnt from 50 of the 80 rows"
    assert warning in train("claim", "--folds", 2, init=tmp_path / "mlm")
    page = tmp_path / "report.html"
    assert warning in cli("evaluate", "--model", tmp_path / "claim", "--report", page).err
    assert warning in page.read_text("utf-8")


@pytest.mark.parametrize(
    "change, flags, message",
    [
        ({}, ["--group-column", "evnet"], "the columns are 'body', 'gold', 'event'"),
        ({}, ["--group-column", "gold"], "is the label itself"),
        ({}, ["--group-column", "event", "--folds", 4], "the data has 3: fire, flood, strike"),
        ({"event": " "}, ["--group-column", "event"], "line 1: the row has a label, but no"),
        ({"event": ["a"]}, ["--group-column", "event"], "line 1: 'event' holds several values"),
        ({"gold": 2}, ["--group-column", "event"], "'2' occurs only in flood"),
        ({"event": "x", "gold": None}, ["--group-column", "event"], "'x' has no labelled row"),
    ],
)
def test_groups_that_cannot_work_are_refused(train, tmp_path, change, flags, message):
    first, *rest = event_rows()
    data = toy.write_jsonl(tmp_path / "rows.jsonl", [first | change, *rest])
    assert message in train("claim", *flags, data=data, status=2)
    assert not list((tmp_path / "claim").glob("[!.]*"))


def test_a_held_out_topic_is_not_said_to_have_been_trained_on(train, cli, events, tmp_path):
    train("claim", "--topic-column", "event", "--hold-out-topic", "fire")
    command = ["evaluate", "--model", tmp_path / "claim", "--data", events, "--only-topic"]
    assert "trained on these rows" not in cli(*command, "fire").err
    assert "trained on these rows" in cli(*command, "flood").err
