import json
import shutil
from types import SimpleNamespace

import pytest
import torch

from bert.precision import has_onednn
from claimbert import ClaimDetector
from claimbert.analyst.predicting import rows as predicting
from claimbert.models import classifier, devices
from claimbert.models.devices import choose_device
from claimbert.models.text import Preprocessor, TextRules
from data import read_records
from tests import toy

CLAIM, CHAT = "rent rose in town today", "milk hello in city june"


@pytest.fixture
def predict(cli, claim_model):
    return lambda *more, **status: cli(
        "predict", "--model", claim_model, *toy.FAST, *more, **status
    )


@pytest.fixture
def scored(monkeypatch):
    """The number of texts in each call of the model."""
    counts, real = [], classifier.text_logits

    def counting(model, texts, labels):
        counts.append(len(texts))
        return real(model, texts, labels)

    monkeypatch.setattr(classifier, "text_logits", counting)
    return counts


def test_rows_keep_their_order_and_columns(predict, tmp_path):
    path = tmp_path / "posts.csv"
    path.write_text(f"id,Text,prediction\n1359350943356174337,{CLAIM},mine\n2,,\n3,{CHAT},=1\n")
    rows = toy.read_jsonl(predict(path).out)
    assert list(rows[0]) == [
        "id",
        "Text",
        "input_prediction",
        "prediction",
        "p_no_claim",
        "p_claim",
    ]
    assert [row["prediction"] for row in rows] == ["claim", None, "no_claim"]
    predict(path, "--out", tmp_path / "out.csv")
    back = [record.fields for record in read_records([tmp_path / "out.csv"])]
    assert (back[0]["id"], back[2]["input_prediction"]) == ("1359350943356174337", "=1")
    assert sorted(each.name for each in tmp_path.iterdir()) == ["out.csv", "posts.csv"]


def test_a_claim_at_the_end_of_a_long_post_is_found(claim_model):
    chatter = "lol " * 200
    found = ClaimDetector.load(claim_model).predict([chatter, chatter + CLAIM])
    assert [each.label for each in found] == ["no_claim", "claim"]


@pytest.mark.parametrize("length", [1, 13, 14, 15, 40, 333])
@pytest.mark.parametrize("context", [None, [], [9] * 3, [9] * 50])
def test_windows_hold_every_token_and_fit(length, context):
    text = list(range(1000, 1000 + length))
    windows = Preprocessor(toy.toy_tokenizer(), TextRules(16, True)).windows(text, context)
    assert max(len(window.ids) for window in windows) <= 16
    assert {token for window in windows for token in window.ids} >= set(text)


def test_a_result_does_not_depend_on_its_neighbours(claim_model):
    texts = [row["text"] for row in toy.posts(300, 5)]
    together = ClaimDetector.load(claim_model, precision="fp32").predict(texts)
    alone = ClaimDetector.load(claim_model, precision="fp32")
    for index in (0, 7, 299):
        expected = alone.predict([texts[index]])[0].probabilities
        assert together[index].probabilities == pytest.approx(expected, abs=1e-5)


def test_recent_repeats_are_computed_once(claim_model, scored, monkeypatch):
    monkeypatch.setattr(classifier, "CACHE_SIZE", 2)
    detector = ClaimDetector.load(claim_model)
    for texts in ([CLAIM, CHAT, CLAIM.upper()], [CHAT, "wow"], [CLAIM]):
        assert all(each.label for each in detector.predict(texts))
    assert scored == [2, 1, 1]


def test_the_api_refuses_a_bare_string_and_takes_blanks(claim_model):
    detector = ClaimDetector.load(claim_model)
    with pytest.raises(TypeError, match="list of texts"):
        detector.predict(CLAIM)
    assert [each.label for each in detector.predict([None, float("nan"), " "])] == [None] * 3


def test_threshold_only_claims_and_top(predict, posts_file):
    everything = toy.read_jsonl(predict(posts_file).out)
    claims = toy.read_jsonl(predict(posts_file, "--only-claims").out)
    assert claims == [row for row in everything if row["prediction"] == "claim"] != []
    top = [row["p_claim"] for row in toy.read_jsonl(predict(posts_file, "--top", 3).out)]
    assert top == sorted((row["p_claim"] for row in everything), reverse=True)[:3]
    assert len(predict(posts_file, "--threshold", 0, "--only-claims").out.splitlines()) == 160
    assert "between 0 and 1" in predict(posts_file, "--threshold", 50, status=2).err


def test_sentences_have_offsets_into_the_document(predict, tmp_path):
    document = "東京 😷 hello!  Rent rose\r\nin town today. Milk thanks in city june."
    (tmp_path / "speech.txt").write_bytes(document.encode())
    rows = toy.read_jsonl(predict(tmp_path / "speech.txt", "--whole-files", "--sentences").out)
    assert [document[row["start"] : row["end"]] for row in rows] == [row["text"] for row in rows]
    assert [row["prediction"] for row in rows[1:]] == ["claim", "no_claim"]


def test_a_stopped_run_resumes_without_redoing_work(predict, posts_file, tmp_path, monkeypatch):
    monkeypatch.setattr(predicting, "CHUNK", 40)
    expected, out, done, real = (
        predict(posts_file).out,
        tmp_path / "out.jsonl",
        [],
        predicting._results,
    )

    def interrupted_once(detector, inputs, threshold):
        done.append(len(inputs))
        if len(done) == 3:
            raise KeyboardInterrupt
        return real(detector, inputs, threshold)

    monkeypatch.setattr(predicting, "_results", interrupted_once)
    predict(posts_file, "--out", out, status=130)
    assert not out.exists()
    with (tmp_path / "out.jsonl.partial").open("a") as file:
        file.write('{"version": 1, "key": "cut o')
    assert (
        "have changed"
        in predict(posts_file, "--out", out, "--resume", "--threshold", 0.9, status=2).err
    )
    predict(posts_file, "--out", out, "--resume")
    assert len(done) == 5
    assert toy.read_jsonl(out.read_text()) == [
        pytest.approx(r, abs=1e-5) for r in toy.read_jsonl(expected)
    ]


def test_out_never_destroys_an_input(predict, posts_file):
    assert "is the input" in predict(posts_file, "--out", posts_file, status=2).err


@pytest.mark.parametrize(
    "name, damage, message",
    [
        (
            "claimbert.json",
            lambda b: b.replace(b'"format_version": 2', b'"format_version": 7'),
            "version 7",
        ),
        ("claimbert.json", lambda b: b[:50], "claimbert.json is cut off"),
        ("claimbert.json", lambda b: b.replace(b'"text"', b'"txt"'), "claimbert.json is damaged"),
        ("vocab.txt", lambda b: b[:300], "vocab.txt"),
        ("model.safetensors", lambda b: b[:-9], "model.safetensors"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(cli, claim_model, tmp_path, name, damage, message):
    path = shutil.copytree(claim_model, tmp_path / "model") / name
    path.write_bytes(damage(path.read_bytes()))
    assert message in cli("predict", "--model", path.parent, "--text", "a", status=2).err


def test_a_model_that_was_never_trained_on_claims_is_refused(cli, toy_folder):
    assert "--stage claim" in cli("predict", "--model", toy_folder, "--text", "a", status=2).err


def test_int8_agrees_with_fp32(cli, predict, claim_model, posts_file):

    if not has_onednn(choose_device("cpu")):
        pytest.skip("needs x86")
    int8 = cli("predict", "--model", claim_model, posts_file, "--precision", "int8").out
    exact = [row["p_claim"] for row in toy.read_jsonl(predict(posts_file).out)]
    assert [row["p_claim"] for row in toy.read_jsonl(int8)] == pytest.approx(exact, abs=0.03)


def test_inspect_names_the_word_that_drove_a_prediction(cli, claim_model, tmp_path):
    out = cli("inspect", CLAIM, "--model", claim_model).out
    assert "[CLS] rent rose in town today [SEP]" in out
    assert out.split("leaving it out):\n")[1].split()[1] == "rose"
    pytest.importorskip("matplotlib")
    cli("inspect", "$a$ " + CLAIM, "--model", claim_model, "--attention", tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_inspect_guesses_a_mask(cli, google_folder):
    out = cli("inspect", "Paris is the [MASK] of France.", "--model", google_folder).out
    assert out.splitlines()[-1].split()[2] == "capital"


def test_predict_reads_a_typed_mask_as_text(predict):
    typed, spaced = (json.loads(predict("--text", t).out) for t in ("a[MASK]", "a [ mask ]"))
    assert typed["p_claim"] == spaced["p_claim"]


def test_a_table_with_no_claims_still_has_its_header(predict, tmp_path):
    predict("--text", CHAT, "--only-claims", "--out", tmp_path / "none.csv")
    assert (tmp_path / "none.csv").read_text("utf-8-sig") == "text,prediction,p_no_claim,p_claim\n"


@pytest.mark.parametrize("table", [{"text": ["rent"]}, SimpleNamespace(columns=["text"])])
def test_a_whole_table_is_refused_with_the_remedy(claim_model, table):
    with pytest.raises(TypeError, match=r'table\["text"\]'):
        ClaimDetector.load(claim_model).predict(table)


def test_posts_in_other_languages_get_one_warning(cli, claim_model, tmp_path):
    rows = [{"text": "a b", "lang": lang} for lang in ("fr", "de", "en-GB", "und", "qme", None)]
    said = cli("predict", "--model", claim_model, toy.write_jsonl(tmp_path / "a.jsonl", rows)).err
    assert said.count("warning") == 1 and "2 posts are marked as not in English" in said


@pytest.mark.parametrize(
    "card, built, device",
    [
        ((6, 1), ["sm_75", "sm_80", "compute_120"], "cpu"),
        ((8, 6), ["sm_75", "sm_80"], "cuda"),
        ((12, 1), ["sm_90", "compute_90"], "cuda"),
        (None, [], "cpu"),
    ],
)
def test_auto_picks_only_a_device_that_can_run(monkeypatch, card, built, device):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    answers = {"is_available": card, "get_device_capability": card, "get_arch_list": built}
    for name, answer in {**answers, "device_count": 1}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    assert devices.choose_device().type == device
    assert devices.choose_device("mps").type == "mps"


def test_a_cell_too_long_for_a_workbook_is_refused_before_scoring(
    cli, claim_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(predicting, "_results", toy.interrupt)
    data = toy.write_jsonl(tmp_path / "a.jsonl", [{"text": "a"}] * 600 + [{"text": "a" * 40_000}])
    command = ["predict", "--model", claim_model, data, "--out", tmp_path / "a.xlsx"]
    assert "row 601 doesn't fit" in cli(*command, status=2).err
