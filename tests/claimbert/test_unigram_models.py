"""Every stage from a toy XLM-RoBERTa, whose tokenizer is of the same kind as `--init multi`'s."""

from pathlib import Path

import pytest
import torch
import transformers

from benchmarks.parity import TOLERANCE, distances
from bert import BertForMaskedLM, BertForSequenceClassification
from claimbert import ClaimDetector
from claimbert.models.loader import SavedModel
from claimbert.models.new_vocabulary import RELATED_WORDS
from data import starter
from tests import toy
from tokenizer import normalize_tweet


def test_hidden_states_pooler_and_attention_match(toy_xlm_roberta, tmp_path):
    torch.manual_seed(0)
    transformers.AutoModel.from_pretrained(toy_xlm_roberta).save_pretrained(tmp_path)
    SavedModel(toy_xlm_roberta).tokenizer.save_pretrained(tmp_path)
    assert max(distances(tmp_path).values()) < TOLERANCE


@pytest.mark.parametrize("ours", [BertForMaskedLM, BertForSequenceClassification])
def test_heads_match_and_are_saved_as_berts(toy_xlm_roberta, tmp_path, ours):
    kind, ids = ours.__name__.replace("Bert", "AutoModel"), torch.arange(4, 24).view(2, 10)
    theirs = getattr(transformers, kind).from_pretrained(toy_xlm_roberta)
    theirs.save_pretrained(tmp_path / "theirs")
    (model := ours.from_pretrained(tmp_path / "theirs")).save_pretrained(tmp_path / "ours")
    again = getattr(transformers, kind).from_pretrained(tmp_path / "ours")
    for logits in (model(ids), again(ids).logits):
        torch.testing.assert_close(logits, theirs(ids).logits)


def test_placeholders_start_from_related_words(toy_xlm_roberta):
    saved = SavedModel(toy_xlm_roberta)
    table, tokenizer = saved.encoder().embeddings.word.weight, saved.tokenizer
    related = tokenizer.encode(RELATED_WORDS["[URL]"]).ids[1:-1]
    assert torch.equal(table[tokenizer.ids["[URL]"]], table[related].mean(0))


def test_a_claim_model_learns_and_transformers_agrees(cli, toy_xlm_roberta, posts_file, tmp_path):
    toy.train("claim", toy_xlm_roberta, posts_file, tmp_path, "--epochs", 8, "--max-length", 16)
    texts = ["rent rose in town https://t.co/x", "rent hello in town"]
    found = ClaimDetector.load(tmp_path, precision="fp32").predict(texts)
    assert [each.label for each in found] == ["claim", "no_claim"]
    theirs = transformers.pipeline("text-classification", str(tmp_path), device="cpu")
    for each, other in zip(found, theirs(list(map(normalize_tweet, texts))), strict=True):
        assert each.probabilities[other["label"]] == pytest.approx(other["score"], abs=1e-4)
    assert (
        "<s> ▁rent ▁rose [URL] </s>" in cli("inspect", "rent rose t.co/x", "--model", tmp_path).out
    )


@pytest.mark.parametrize(
    ("stage", "more"),
    [
        ("mlm", ["--whole-words", "--show", "rent [MASK]"]),
        ("nsp", []),
        *((stage, ["--recipe", "paper"]) for stage in ("mlm", "nsp", "claim")),
        *((stage, ["--lora", 2]) for stage in ("graph", "stance", "pair")),
    ],
)
def test_each_stage_trains_and_is_evaluated(cli, toy_xlm_roberta, tmp_path, stage, more):
    lines = Path(starter.starter_file(stage)).read_text("utf-8").splitlines(keepends=True)
    (data := tmp_path / "rows.jsonl").write_text(
        "".join(lines[: 8 if stage == "graph" else 60]), "utf-8"
    )
    short = ["--epochs", 1, "--max-length", 32]
    out = toy.train(stage, toy_xlm_roberta, data, tmp_path / "out", *short, *more)
    assert SavedModel(out).tokenizer.pieces == SavedModel(toy_xlm_roberta).tokenizer.pieces
    assert cli("evaluate", "--model", out, "--data", data, "--json").out.startswith("{")


def test_its_vocabulary_can_be_neither_trained_nor_replaced(
    cli, toy_xlm_roberta, toy_folder, tmp_path
):
    command = ["train", "--init", toy_xlm_roberta, "--out", tmp_path]
    assert "trains only WordPiece" in cli(*command, "--stage", "vocab", status=2).err
    said = cli(*command, "--stage", "mlm", "--vocab", toy_folder, status=2).err
    assert "--vocab can't replace" in said
