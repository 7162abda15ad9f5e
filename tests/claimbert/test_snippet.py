"""The code that opens a model's card gives our answers, with transformers and without claimbert."""

import builtins
import re

import pytest

import claimbert
from claimbert.models.loader import SavedModel
from claimbert.models.text import Preprocessor
from tests import toy

TEXTS = [
    "RT @amy: Rent rose😷👍🏽 #CityTax https://t.co/x :)",
    "fuel &amp; milk [SEP] fell [URL][MASK] in 𝗷𝘂𝗻𝗲",
    "hello thanks wow lol " * 9 + "bread doubled " + "yes " * 12,
    "a",
]


def run_the_card(folder, monkeypatch):
    code = re.search(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]
    real_import, names = builtins.__import__, {}

    def without_ours(name, globals=None, locals=None, fromlist=(), level=0):
        ours = ("claimbert", "bert", "tokenizer", "data", "emoji")
        assert level or name.split(".")[0] not in ours
        return real_import(name, globals, locals, fromlist, level)

    monkeypatch.chdir(folder)
    with monkeypatch.context() as patch:
        patch.setattr(builtins, "__import__", without_ours)
        exec(code, names)
        names["pieces"](TEXTS[0])
    return names


@pytest.mark.parametrize(
    "init, topics, labels, more",
    [
        ("toy_folder", False, "no_claim claim", []),
        ("toy_folder", True, "glad sad", ["--pooling", "mean", "--no-hashtag-words"]),
        ("toy_folder", True, "no_claim claim", ["--recipe", "paper"]),
        ("toy_xlm_roberta", True, "no_claim claim", []),
    ],
)
def test_it_gives_our_probabilities(request, tmp_path, monkeypatch, init, topics, labels, more):
    rows = [
        {"text": row["text"], "label": labels.split()[n % 2], "topic": "ab"[n % 2] * topics}
        for n, row in enumerate(toy.posts(20))
    ]
    data, start = toy.write_jsonl(tmp_path / "a.jsonl", rows), request.getfixturevalue(init)
    more = [*more, "--max-steps", 1, "--max-length", 16]
    folder = toy.train("claim", start, data, tmp_path / "model", *more)
    predict = run_the_card(folder, monkeypatch)["predict"]
    detector = claimbert.ClaimDetector.load(folder, precision="fp32")
    for topic in (["rent"], ["tax cut in the north " * 4]) if topics else [[]]:
        for text, ours in zip(TEXTS, detector.predict(TEXTS, *topic), strict=True):
            assert predict(text, *topic) == pytest.approx(ours.probabilities, abs=1e-5)


def test_another_stages_gives_our_ids(toy_folder, posts_file, tmp_path, monkeypatch):
    folder = toy.train("mlm", toy_folder, posts_file, tmp_path, "--max-steps", 1)
    saved, pieces = SavedModel(folder), run_the_card(folder, monkeypatch)["pieces"]
    assert list(map(pieces, TEXTS)) == Preprocessor(saved.tokenizer, saved.info.text).pieces(TEXTS)
