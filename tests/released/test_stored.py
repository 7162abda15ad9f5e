"""What users stored with a release opens, whole. `make_fixtures.py` wrote the files."""

import json
import re
from pathlib import Path

import pytest
import torch

from claimbert.analyst.labelling import picking
from claimbert.analyst.labelling.answers import Answers
from data import read_records
from data.graphs.reader import read_arguments
from tests import toy
from tests.data import x_server
from tests.released.conftest import EXPECTED, SECOND, assert_holds, for_each
from tests.released.outlines import learnt, parsed
from tests.released.weights import forget_progress, seeded

x = x_server.x
NUMBER = re.compile(r"\d\.\d+(?:e-\d+)?")


@for_each("outputs")
def test_a_model_gives_the_same_results(cli, unpack, release, name):
    unpack(name)
    case = EXPECTED[release]["outputs"][name]
    found, expected = cli(*case["command"], *toy.FAST).out, case["output"]
    assert NUMBER.sub("", found) == NUMBER.sub("", expected)
    numbers = [[float(each) for each in NUMBER.findall(text)] for text in (found, expected)]
    assert numbers[0] == pytest.approx(numbers[1], abs=2e-4) != []


@pytest.mark.parametrize("recipe", ["default", "paper"])
@pytest.mark.parametrize("stage", ["mlm", "nsp", "claim", "graph"])
def test_a_model_and_a_vocabulary_start_a_new_run(unpack, stage, recipe):
    unpack(model := f"models/{stage}-{recipe}", vocabulary := f"models/vocab-{recipe}")
    more = ["--vocab", vocabulary, "--max-steps", 1, "--lr", 1e-9]
    new = toy.train("claim", model, "posts.jsonl", Path("new"), *more)
    assert (new / "vocab.txt").read_text() == Path(vocabulary, "vocab.txt").read_text()
    name = "bert.encoder.layer.1.output.dense.weight"
    torch.testing.assert_close(toy.weights(new)[name], toy.weights(Path(model))[name])


def resuming(folder):
    stage = Path(folder).name.split("-")[0]
    return ["train", "--stage", stage, "--out", folder, "--resume", *toy.FAST]


def assert_learnt(folder, expected):
    found = learnt(Path(folder), seeded)
    assert found["sizes"] == expected["sizes"] and found["norms"].keys() == expected["norms"].keys()
    for kind in ("norms", "projections", "losses"):
        for name, value in expected[kind].items():
            # The paper's second phase stops early, at an epoch that its own dropout decides.
            if not name.startswith(("linker.", "graph-2 ")):
                tolerance = 2e-3 if name.endswith("key.bias") else 1e-4  # see `learnt`
                assert found[kind][name] == pytest.approx(value, abs=tolerance), (kind, name)
            elif kind == "norms":
                assert found[kind][name] == pytest.approx(value, rel=0.3, abs=0.3), name


@for_each("resumed")
def test_a_stopped_run_resumes_to_the_same_weights(cli, unpack, release, name):
    unpack(folder := f"stopped/{name}", "models/claim-mixed")  # which some go on from
    assert "resuming at step" in cli(*resuming(folder)).err
    assert_learnt(folder, EXPECTED[release]["resumed"][name])
    assert "already finished" in cli(*resuming(folder)).err


@for_each("restarted")
def test_so_does_one_that_stopped_before_its_first_checkpoint(cli, unpack, release, name):
    unpack(folder := f"stopped/{name}", "models/claim-mixed")
    forget_progress(Path(folder))
    cli(*resuming(folder))
    assert_learnt(folder, EXPECTED[release]["restarted"][name])


@for_each("resumed")
def test_a_finished_run_is_known_to_be_finished(cli, unpack, name):
    unpack(folder := f"models/{name.removesuffix('-2')}", "models/claim-mixed")
    assert "already finished" in cli(*resuming(folder)).err


def test_a_finished_vocabulary_is_too(cli, unpack):
    unpack("models/vocab-default")
    assert "already finished" in cli(*resuming("models/vocab-default")).err


@pytest.mark.parametrize("release", [SECOND])
@pytest.mark.parametrize("name", ["seeds", "folds"])
def test_a_folder_of_runs_is_scored_and_resumed(cli, unpack, release, name):
    unpack(finished := f"repeats/{name}", stopped := f"repeats/{name}-stopped")
    expected = EXPECTED[release]["repeats"][name]
    scores = cli("evaluate", "--model", finished, "--data", "overlap.jsonl", "--json", *toy.FAST)
    assert_holds(parsed(scores.out), expected["scores"], 1e-3)

    resume = ["train", "--stage", "claim", "--resume", *toy.FAST, "--out"]
    assert cli(*resume, finished).err.count("already finished") == 2
    said = cli(*resume, stopped).err
    assert said.count("already finished") == said.count("resuming at step") == 1
    assert_holds(parsed(Path(stopped, "scores.json").read_text()), expected["resumed"], 1e-3)


def test_a_stopped_run_still_notices_other_data(cli, unpack):
    unpack("stopped/claim-default")
    toy.write_jsonl(Path("posts.jsonl"), toy.posts(80))
    resume = ["train", "--stage", "claim", "--out", "stopped/claim-default", "--resume"]
    assert "differs" in cli(*resume, status=2).err


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx", "json", "csv.gz"])
def test_our_tables_read_back(unpack, kind):
    unpack("files")
    rows = toy.read_jsonl(Path("files/table.jsonl").read_text())
    records = list(read_records([f"files/table.{kind}"]))
    assert [{"id": record.id, "text": record.text} for record in records] == rows
    assert list(records[0].fields) == ["id", "text", "prediction", "p_no_claim", "p_claim"]


def test_a_cleaned_file_keeps_its_splits_and_counts(cli, unpack):
    unpack("files")
    rows = toy.read_jsonl(cli("clean", "files/cleaned.csv").out)
    assert sum(row["copies"] for row in rows) == 80
    assert {row["split"] for row in rows} == {"train", "val", "test"}


@pytest.mark.parametrize("kind", ["json", "jsonl"])
def test_graphs_read_back(unpack, kind):
    unpack("files")
    written = json.loads(Path("files/graphs.json").read_text())["graphs"]
    assert [graph.to_json() for graph in read_arguments([f"files/graphs.{kind}"])] == written
    assert any(graph["links"] for graph in written)


def test_labels_carry_on_and_skipped_posts_stay_skipped(cli, unpack):
    unpack("files")
    posts = list(read_records(["posts.jsonl"]))
    answered = {*range(3), *range(45, 55)}

    def waiting(revisit=False):
        found = picking.waiting(posts, Answers(Path("files/labels.csv")), "train", revisit)
        return {record.line - 1 for _, record in found}

    for skip in (posts[20], posts[21]):  # before and after the list is written again
        assert not waiting() & answered and skip.line - 1 in waiting()
        Answers(Path("files/labels.csv")).add(skip, None, "train")
        answered.add(skip.line - 1)
    assert {2, 20, 46, 48, 49} <= waiting(revisit=True)
    labels = [record.label for record in read_records(["files/labels.csv"])]
    assert labels == ["claim", "no_claim"]
    assert "holds answers" in cli("clean", "posts.jsonl", "--out", "files/labels.csv", status=2).err


def test_collecting_carries_on_without_paying_twice(cli, unpack, x):
    unpack("files")
    ids = [x.post(f"tea {number}", id=str(1000 + number)) for number in range(25)]
    assert [record.id for record in read_records(["files/collected.jsonl"])] == ids[:-14:-1]
    cli("collect", "search", "tea", "--limit", 99, "--out", "files/collected.jsonl")
    assert [record.id for record in read_records(["files/collected.jsonl"])] == ids[::-1]
    assert x.served == 12
