"""`--teacher`."""

import numpy as np
import pytest

import claimbert
from claimbert.models.classifier import Classifier
from claimbert.training import distillation
from tests import toy


@pytest.fixture
def teach(cli, claim_model, toy_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAIMBERT_CACHE", str(tmp_path / "cache"))

    def run(rows, *more, out="student", status=0):
        data = toy.write_jsonl(tmp_path / "posts.jsonl", rows)
        more = ("--teacher", claim_model, *more)
        return cli(
            *toy.train_arguments("claim", toy_folder, data, tmp_path / out, *more), status=status
        )

    return run


def test_a_student_learns_the_teachers_probabilities_and_no_label(teach, claim_model, tmp_path):
    rows = [
        {"text": row["text"], "label": "wrong" * (n % 2)} for n, row in enumerate(toy.posts(400, 2))
    ]
    teach(rows, "--epochs", 8, "--batch-size", 16)
    texts = [row["text"] for row in toy.posts(100, 3)]
    teacher, student = (
        np.array(
            [each.probabilities["claim"] for each in claimbert.ClaimDetector.load(m).predict(texts)]
        )
        for m in (claim_model, tmp_path / "student")
    )
    assert teacher.std() > 0.3 and np.abs(teacher - student).mean() < 0.1
    assert "- Teacher: " in (tmp_path / "student/README.md").read_text()


def test_the_teachers_pass_resumes_and_serves_the_next_student(teach, tmp_path, monkeypatch):
    rows, calls, real = toy.posts(100), [], Classifier.probabilities

    def third_is_interrupted(self, texts):
        calls.append(ascii(texts))
        if len(calls) == 3:
            raise KeyboardInterrupt
        return real(self, texts)

    monkeypatch.setattr(distillation, "CHUNK", 20)
    monkeypatch.setattr(Classifier, "probabilities", third_is_interrupted)
    teach(rows, "--max-steps", 2, status=130)
    teach(rows, "--resume")
    teach(rows, "--max-steps", 2, out="next")
    assert len(calls) == len(set(calls)) + 1 > 4  # only the interrupted chunk came twice
    assert toy.same_weights(tmp_path / "student", tmp_path / "next")


def test_a_held_out_text_is_never_taught(teach, tmp_path):
    splits = {
        "rent rose": "test",
        "tax fell": "val",
        "RENT rose": None,
        "Tax fell": None,
        "wow": None,
    }
    teach([{"text": text, "split": split} for text, split in splits.items()], "--max-steps", 1)
    assert toy.about(tmp_path / "student")["training"]["sizes"] == {"train": 1, "val": 1}


def test_flags_about_labels_are_refused(teach):
    assert "drop --binary" in teach(toy.posts(), "--binary", status=2).err


def test_a_damaged_cache_is_computed_again_and_one_that_cannot_be_written_warns(
    teach, tmp_path, monkeypatch
):
    teach(toy.posts(40), "--max-steps", 2)
    for path, kept in zip(sorted(tmp_path.glob("cache/teacher-1/*.npy")), (0, 135), strict=True):
        path.write_bytes(path.read_bytes()[:kept])
    teach(toy.posts(40), "--max-steps", 2, out="again")
    monkeypatch.setenv("CLAIMBERT_CACHE", str(tmp_path / "posts.jsonl"))
    assert "can't cache" in teach(toy.posts(40), "--max-steps", 2, out="uncached").err
    for other in ("again", "uncached"):
        assert toy.same_weights(tmp_path / "student", tmp_path / other)
