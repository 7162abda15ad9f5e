"""The public models with heads, against transformers'."""

import pytest
import torch
import transformers

import bert
from benchmarks.parity import sample_batch
from tokenizer import WordPieceTokenizer

HEADS = ["BertForMaskedLM", "BertForNextSentencePrediction", "BertForSequenceClassification"]


@pytest.mark.parametrize("name", HEADS)
@torch.no_grad()
def test_logits_match_through_saving_and_loading_both_ways(name, tiny_folder, tmp_path):
    batch, ours, theirs = (
        sample_batch(tiny_folder),
        getattr(bert, name),
        getattr(transformers, name),
    )
    real = batch["attention_mask"] == 1 if name == "BertForMaskedLM" else ...
    reference = theirs.from_pretrained(tiny_folder, id2label={0: "a", 1: "b", 2: "c"}).eval()
    reference.save_pretrained(tmp_path / "theirs")
    expected = reference(**batch).logits[real]

    model = ours.from_pretrained(tmp_path / "theirs")
    torch.testing.assert_close(model(**batch)[real], expected, atol=1e-4, rtol=0)
    model.save_pretrained(tmp_path / "theirs")  # over the file that it was read from
    back = theirs.from_pretrained(tmp_path / "theirs").eval()
    assert back(**batch).logits[real].equal(expected)
    if name == "BertForSequenceClassification":
        assert back.config.id2label == {0: "a", 1: "b", 2: "c"}


@torch.no_grad()
def test_the_bare_encoder_is_saved_for_transformers_too(tiny_folder, tmp_path):
    batch, model = sample_batch(tiny_folder), bert.BertModel.from_pretrained("tiny")
    model.save_pretrained(tmp_path / "new" / "folder")
    for library in (bert, transformers):
        again = library.BertModel.from_pretrained(tmp_path / "new" / "folder")
        torch.testing.assert_close(again(**batch).pooler_output, model(**batch).pooler_output)


def test_a_missing_head_is_refused_except_a_classifier_which_is_new(toy_folder, tmp_path, caplog):
    model = bert.BertForSequenceClassification.from_pretrained(toy_folder, num_labels=3)
    assert model(torch.tensor([[6, 9, 7]])).shape == (1, 3) and "random one" in caplog.text
    model.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="has 3 classes, not 2"):
        bert.BertForSequenceClassification.from_pretrained(tmp_path, num_labels=2)
    with pytest.raises(ValueError, match=r"cls\.predictions\.\S+ is missing"):
        bert.BertForMaskedLM.from_pretrained(tmp_path)


@pytest.mark.parametrize("name", ["tiny", "google/bert_uncased_L-2_H-128_A-2"])
def test_the_tokenizer_takes_the_names_that_the_model_does(name, tiny_folder):
    expected = WordPieceTokenizer.from_pretrained(tiny_folder).pieces
    assert WordPieceTokenizer.from_pretrained(name).pieces == expected
