import json
import os
import shutil

import pytest
import torch
import transformers

from bert import BertModel
from bert.checkpoint import write_safetensors
from tests import toy
from tests.toy import weights
from tokenizer import WordPieceTokenizer

IDS = torch.tensor([[6, 20, 30, 7]])
QUERY = "bert.encoder.layer.1.attention.self.query.weight"


@pytest.fixture
def folder(toy_folder, tmp_path):
    return shutil.copytree(toy_folder, tmp_path / "model")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("prefix", ["bert.", ""])
def test_an_old_pickled_checkpoint_loads(toy_folder, folder, prefix):
    def old(name):
        name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        return name.replace("bert.", prefix)

    torch.save(
        {old(k): v.clone() for k, v in weights(folder).items()}, folder / "pytorch_model.bin"
    )
    (folder / "model.safetensors").unlink()
    found, expected = (BertModel.from_pretrained(f)(IDS) for f in (folder, toy_folder))
    torch.testing.assert_close(found.pooler_output, expected.pooler_output)


def test_half_precision_weights_load_as_fp32_in_eval_mode(folder):
    write_safetensors(
        folder / "model.safetensors", {k: v.half() for k, v in weights(folder).items()}
    )
    model = BertModel.from_pretrained(folder)
    assert not model.training
    assert {weight.dtype for weight in model.parameters()} == {torch.float32}


@pytest.mark.parametrize(
    "replacement, cause", [({}, "is missing"), ({QUERY: torch.ones(3)}, "has shape")]
)
def test_a_missing_or_misshapen_weight_is_named(folder, replacement, cause):
    kept = {name: weight for name, weight in weights(folder).items() if name != QUERY}
    write_safetensors(folder / "model.safetensors", kept | replacement)
    with pytest.raises(ValueError, match=f"{QUERY} {cause}"):
        BertModel.from_pretrained(folder)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"model_type": "roberta"}, "roberta"),
        ({"hidden_act": "relu"}, "relu"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"hidden_size": "wide"}, "config.json: hidden_size"),
        ({"num_attention_heads": 5}, "5 attention heads"),
    ],
)
def test_what_is_not_bert_is_refused_by_name(folder, changes, message):
    change_config(folder, **changes)
    with pytest.raises(ValueError, match=message):
        BertModel.from_pretrained(folder)


def test_a_cut_off_config_is_named(folder):
    (folder / "config.json").write_text('{"model_type": "be')
    with pytest.raises(ValueError, match=r"config\.json is cut off"):
        BertModel.from_pretrained(folder)


def test_a_pickle_cannot_run_code(folder, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (folder / "model.safetensors").unlink()
    torch.save({"weight": Trap()}, folder / "pytorch_model.bin")
    with pytest.raises(ValueError, match="more than plain weights"):
        BertModel.from_pretrained(folder)
    assert not (tmp_path / "ran").exists()


def test_more_tokens_than_positions_names_the_limit(toy_folder):
    with pytest.raises(ValueError, match=r"65 tokens .* 64 positions"):
        BertModel.from_pretrained(toy_folder)(torch.ones(1, 65, dtype=torch.long))


def test_a_folder_with_added_tokens_and_no_pooler_loads_and_trains(folder, tmp_path):
    theirs = transformers.BertForMaskedLM.from_pretrained(folder)
    tokenizer = transformers.BertTokenizer.from_pretrained(folder)
    tokenizer.add_tokens([f"new{number}" for number in range(200)])
    theirs.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    for each in (theirs, tokenizer):
        each.save_pretrained(saved := tmp_path / "theirs")
    shutil.copy(folder / "vocab.txt", saved)  # as older versions of transformers leave it
    assert WordPieceTokenizer.from_pretrained(saved).pieces[-1] == "new199"
    found = BertModel.from_pretrained(saved)(IDS).last_hidden_state
    torch.testing.assert_close(found, theirs.bert(IDS).last_hidden_state)
    data = toy.write_jsonl(tmp_path / "posts.jsonl", toy.posts(20))
    toy.train("claim", saved, data, tmp_path / "claim", "--max-steps", 1)


def test_sharded_weights_are_named(folder, tmp_path):
    theirs = transformers.BertModel.from_pretrained(folder)
    theirs.save_pretrained(tmp_path / "sharded", max_shard_size="50KB")
    with pytest.raises(ValueError, match=r"sharded weights.*max_shard_size"):
        BertModel.from_pretrained(tmp_path / "sharded")


@pytest.mark.parametrize(
    "name, on_the_hub",
    [
        ("cased_L-24_H-1024_A-16", "google-bert/bert-large-cased"),
        ("uncased_L-4_H-256_A-4", "google/bert_uncased_L-4_H-256_A-4"),
    ],
)
def test_googles_tensorflow_folder_gets_its_hub_name(tmp_path, name, on_the_hub):
    (tmp_path / name).mkdir()
    (tmp_path / name / "bert_model.ckpt.index").touch()
    with pytest.raises(ValueError, match=f"TensorFlow checkpoint.*{on_the_hub}"):
        BertModel.from_pretrained(tmp_path / name)
