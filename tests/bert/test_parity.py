"""Our BERT against transformers', on Google's weights."""

import pytest
import torch
import transformers

from benchmarks.parity import TOLERANCE, distances, sample_batch
from bert import BertModel
from bert.checkpoint import load_weights, read_weights, stored_name, without_weights
from bert.heads import BertPretrainer
from bert.packed import Tokens, pack


def packed(batch):
    rows = zip(batch["input_ids"], batch["attention_mask"], batch["token_type_ids"], strict=True)
    inputs = [Tokens(ids[m == 1].tolist(), int((m - types).sum())) for ids, m, types in rows]
    return pack(inputs, torch.device("cpu"))


def test_hidden_states_pooler_and_attention_match_on_bert_base(google_folder):
    found = distances(google_folder)
    assert len(found) == 13 + 12 + 1
    assert max(found.values()) < TOLERANCE, found


def test_the_comparison_notices_a_small_mistake(tiny_folder, monkeypatch):
    def nearly_gelu(self, hidden):
        return self.contract(torch.nn.functional.gelu(self.expand(hidden), approximate="tanh"))

    monkeypatch.setattr("bert.model.FeedForward.forward", nearly_gelu)
    assert distances(tiny_folder)["layer 2"] > TOLERANCE


def test_the_sample_has_padding_and_pairs(google_folder):
    batch = sample_batch(google_folder)
    assert (batch["attention_mask"] == 0).any()
    assert (batch["token_type_ids"] == 1).any()


@torch.no_grad()
def test_mlm_and_nsp_logits_match_on_bert_base(google_folder):
    batch = sample_batch(google_folder)
    batch["input_ids"][:, 2] = 103  # [MASK]
    reference = transformers.BertForPreTraining.from_pretrained(google_folder).eval()(**batch)
    bert = BertModel.from_pretrained(google_folder)
    with without_weights():
        model = BertPretrainer(bert)
    load_weights(model, read_weights(google_folder), source=google_folder)
    real = batch["attention_mask"] == 1
    words, pairs = model.eval()(packed(batch), torch.arange(int(real.sum())))
    torch.testing.assert_close(words, reference.prediction_logits[real], atol=2e-4, rtol=0)
    torch.testing.assert_close(pairs, reference.seq_relationship_logits, atol=1e-4, rtol=0)


def test_gradients_match_on_a_small_model(tiny_folder):
    batch = sample_batch(tiny_folder)
    ours = BertModel.from_pretrained(tiny_folder)
    theirs = transformers.BertModel.from_pretrained(tiny_folder, attn_implementation="eager").eval()
    for model in (ours, theirs):
        out = model(**batch)
        real = out.last_hidden_state[batch["attention_mask"] == 1]
        (real.sin().mean() + out.pooler_output.square().mean()).backward()
    expected = {f"bert.{name}": weight.grad for name, weight in theirs.named_parameters()}
    found = {stored_name(f"bert.{name}"): weight.grad for name, weight in ours.named_parameters()}
    torch.testing.assert_close(found, expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("shape", [(3, 48, 4, 100), (1, 16, 1, 16)])
def test_any_shape_that_transformers_saves_loads(tmp_path, shape):
    names = ("num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size")
    config = transformers.BertConfig(vocab_size=50, **dict(zip(names, shape, strict=True)))
    theirs = transformers.BertModel(config).eval()
    theirs.save_pretrained(tmp_path)
    ids = torch.arange(20).view(2, 10)
    found = BertModel.from_pretrained(tmp_path)(ids).last_hidden_state
    torch.testing.assert_close(found, theirs(ids).last_hidden_state)
