"""What a reader changes takes effect: the pooling, a head, the special tokens and the masks."""

import pytest
import torch

import claimbert
from bert import BertForSequenceClassification, BertModel, model
from bert.heads import BertPretrainer
from bert.packed import Tokens, pack
from bert.shortcut import with_shortcut
from claimbert.models.loader import TrainedModel
from claimbert.stages import mlm
from tests import toy
from tokenizer import WordPieceTokenizer, load_tokenizer, vocabulary

INPUTS = [Tokens([6, 20, 21, 7, 30, 7], 4), Tokens([6, 22, 7], 3)]
PADDED = torch.tensor(
    [
        [[6, 20, 21, 7, 30, 7], [6, 22, 7, 0, 0, 0]],  # ids
        [[1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 0, 0]],  # the mask
        [[0, 0, 0, 0, 1, 1], [0, 0, 0, 0, 0, 0]],  # segments
    ]
)
CPU = torch.device("cpu")


@pytest.fixture
def train(toy_folder, posts_file, tmp_path):
    def run(name, *more, stage="claim", init=toy_folder):
        steps = [] if "--epochs" in more else ["--max-steps", 2]
        return toy.train(stage, init, posts_file, tmp_path / name, *steps, *more)

    return run


@pytest.mark.parametrize("multiple", [1, 64])
@torch.no_grad()
def test_a_packed_batch_comes_out_padded_with_its_mask(toy_folder, multiple):
    bert = BertModel.from_pretrained(toy_folder)
    expected = bert(*PADDED, output_hidden_states=True)
    found = bert(pack(INPUTS, CPU).rounded_up(multiple), output_hidden_states=True)
    assert found.is_real.equal(expected.is_real) and found.last_hidden_state.isfinite().all()
    for ours, plain in zip(found.hidden_states, expected.hidden_states, strict=True):
        assert ours.shape == (2, 6, 32)
        torch.testing.assert_close(ours[found.is_real], plain[found.is_real])


@pytest.mark.parametrize(
    "pooling, skips", [(model.first_token, True), (model.mean_of_tokens, False)]
)
def test_the_shortcut_is_taken_only_where_it_changes_nothing(
    toy_folder, monkeypatch, pooling, skips
):
    monkeypatch.setitem(model.POOLINGS, "cls", pooling)
    pretrainer, batch = BertPretrainer.from_pretrained(toy_folder), pack(INPUTS, CPU)
    classifier, masked = BertForSequenceClassification(pretrainer.bert).eval(), torch.tensor([2, 7])
    quick = with_shortcut(classifier, batch)
    assert (quick.wanted is not None) == skips
    torch.testing.assert_close(classifier(quick), classifier(*PADDED))
    quick = with_shortcut(pretrainer, batch, masked)
    assert (quick.wanted is not None) == skips
    torch.testing.assert_close(pretrainer(quick, masked), pretrainer(batch, masked))


def test_its_trial_takes_no_random_number_and_no_gradient_from_training(toy_folder):
    classifier = BertForSequenceClassification(BertModel.from_pretrained(toy_folder)).train()
    state = torch.get_rng_state()
    with torch.autocast("cpu", torch.bfloat16):
        batch = with_shortcut(classifier, pack(INPUTS, CPU))
        assert torch.get_rng_state().equal(state) and classifier.bert.training
        classifier(batch).sum().backward()
    assert all(weight.grad.isfinite().all() for weight in classifier.parameters())


def test_an_edit_to_the_pooling_reaches_training_as_the_flag_does(train, monkeypatch):
    usual, flagged = train("usual"), train("flagged", "--pooling", "mean")
    monkeypatch.setitem(model.POOLINGS, "cls", model.mean_of_tokens)
    assert toy.same_weights(train("edited"), flagged) and not toy.same_weights(usual, flagged)


def test_a_head_may_read_every_state_in_training_and_in_predicting(train, monkeypatch):
    def forward(self, *inputs):
        return self.classifier(self.bert(*inputs).last_hidden_state.mean(1))

    monkeypatch.setattr(BertForSequenceClassification, "forward", forward)
    folder = train("model", "--epochs", 6)
    assert claimbert.evaluate(folder, toy.posts(40, seed=1))["accuracy"] > 0.8


def test_a_folder_keeps_its_pooling(train, cli, toy_folder, posts_file, tmp_path):
    first = train("first", "--pooling", "mean")
    second = train("second", init=first)
    assert "pooling mean" in (second / "README.md").read_text()
    ids = torch.tensor([toy.toy_tokenizer().encode("rent rose in town").ids])
    loaded = BertForSequenceClassification.from_pretrained(second)
    pooled = torch.tanh(loaded.bert.pooler.dense(loaded.bert(ids).last_hidden_state.mean(1)))
    [found] = claimbert.ClaimDetector.load(second, precision="fp32").predict(["rent rose in town"])
    expected = loaded.classifier(pooled)[0].softmax(0).tolist()
    assert list(found.probabilities.values()) == pytest.approx(expected, abs=1e-5)

    typo = toy.train_arguments("claim", toy_folder, posts_file, tmp_path / "x", "--pooling", "men")
    assert "it has cls, mean" in cli(*typo, status=2).err


@pytest.fixture
def add_a_token(monkeypatch):
    """As an edit to tokenizer/vocabulary.py would. It goes first, to move the others' rows."""
    return lambda: monkeypatch.setattr(
        vocabulary, "PLACEHOLDERS", ("[NUM]", *vocabulary.PLACEHOLDERS)
    )


def test_a_new_token_goes_to_new_models_only(train, tiny_folder, add_a_token, monkeypatch, caplog):
    def answers():
        detectors = map(claimbert.ClaimDetector.load, (old, "ready-tiny"))
        return [detector.predict(["@amy rent rose [NUM] #tax"]) for detector in detectors]

    old = train("old")
    before = answers()
    add_a_token()
    assert answers() == before
    assert "[NUM]" not in load_tokenizer(train("further", init=old)).pieces

    new = train("new")
    assert TrainedModel(new, "claim").tokenizer.encode("a[NUM]").tokens[2] == "[NUM]"
    monkeypatch.undo()
    assert load_tokenizer(new).encode("a[NUM]").tokens[2] == "[NUM]"
    assert "has the token [NUM], which PLACEHOLDERS lacks" in caplog.text


def test_so_it_does_with_unigram(small_unigram, add_a_token, tmp_path):
    load_tokenizer(small_unigram).save_pretrained(tmp_path / "old")
    add_a_token()
    load_tokenizer(small_unigram).save_pretrained(tmp_path / "new")
    old, new = (load_tokenizer(tmp_path / name) for name in ("old", "new"))
    assert len(new) == len(old) + 1 and not (old.added or new.added)
    assert new.encode_ids(["[NUM]"])[0][1:-1] == [new.ids["[NUM]"]]


@pytest.mark.parametrize("placeholders", [["<num>"], ["[A B]"], ["[MASK]"], "[NUM]", [7]])
def test_a_token_that_could_not_work_is_refused(placeholders):
    with pytest.raises(vocabulary.VocabularyError, match="placeholder"):
        WordPieceTokenizer(toy.PIECES, placeholders=placeholders)


@pytest.mark.parametrize("stage", ["mlm", "nsp"])
def test_the_mask_rate_changes_training_alone(cli, toy_folder, tmp_path, monkeypatch, stage):
    rows = [{"text": f"Rent {n} rose in town. Fuel {n} fell in june."} for n in range(40)]
    data, choose, rates = toy.write_jsonl(tmp_path / "a.jsonl", rows), mlm.Masker.choose, []

    def noting(masker, ids, random):
        chosen = choose(masker, ids, random)
        rates.append(len(chosen) / len(ids))
        return chosen

    monkeypatch.setattr(mlm.Masker, "choose", noting)
    usual = toy.train(stage, toy_folder, data, tmp_path / "usual", "--max-steps", 1)
    assert max(rates) < 0.2
    more = ["--max-steps", 1, "--mask-rate", 0.5]
    high = toy.train(stage, toy_folder, data, tmp_path / "high", *more)
    assert max(rates) > 0.35
    before = [toy.about(each)["training"]["validation_before"] for each in (usual, high)]
    assert before[0] == before[1]
    assert "mask_rate 0.5" in (high / "README.md").read_text()
    percent = toy.train_arguments(stage, toy_folder, data, tmp_path / "x", "--mask-rate", 15)
    assert "such as 0.15" in cli(*percent, status=2).err
