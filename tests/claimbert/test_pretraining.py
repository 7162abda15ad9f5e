import json
import random
from collections import Counter

import numpy as np
import pytest
import torch
import transformers

from bert.heads import BertPretrainer
from bert.packed import Tokens, pack
from claimbert.models.loader import SavedModel
from claimbert.models.new_vocabulary import rows_by_piece
from claimbert.stages import baker, mlm, nsp
from claimbert.stages.mlm import Masker
from claimbert.stages.nsp import FOLLOWS, UNRELATED
from claimbert.training.checkpoints import Progress
from claimbert.training.settings import settings_for
from tests import toy
from tokenizer import WordPieceTokenizer

WORDS, BIAS = "bert.embeddings.word_embeddings.weight", "cls.predictions.bias"
TOKENIZER = toy.toy_tokenizer()


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    """Each thing has its place, and the second sentence is about the same thing as the first."""
    draw, rows = random.Random(0).choice, []
    for _ in range(400):
        thing, place = draw(list(zip(toy.THINGS[:3], toy.PLACES, strict=False)))
        first, second = (f"{thing.title()} in {place} {draw(toy.TIMES)}" for _ in range(2))
        rows.append({"text": f"{first} rose. {second} fell."})
    return toy.write_jsonl(tmp_path_factory.mktemp("data") / "stories.jsonl", rows)


@pytest.fixture
def examples_of(monkeypatch, toy_folder, tmp_path):
    """A stage's training examples, as text, over a few epochs."""

    def collect(stage, rows, *more):
        found = []

        def fit(task, *rest):
            for epoch in range(5):
                for index in range(len(task.lengths)):
                    if stage == "mlm":
                        tokens, relation = task.examples[index], None
                    else:
                        random = np.random.default_rng([epoch, index])
                        tokens, relation = task.examples.draw(index, random)
                    found.append(
                        (" ".join(TOKENIZER.pieces[i] for i in tokens.ids[1:-1]), relation)
                    )
            return Progress(total=0)

        monkeypatch.setattr(mlm, "fit", fit)
        rows = [*rows, {"text": "Wow. Lol.", "split": "val"}]
        toy.train(
            stage, toy_folder, toy.write_jsonl(tmp_path / "rows.jsonl", rows), tmp_path / "m", *more
        )
        return found

    return collect


def test_masking_is_15_percent_80_10_10_and_spares_special_tokens():
    ids = TOKENIZER.encode("[RT] [MEN] " + "rent rose " * 50 + "[TAG] [URL]").ids
    masker, random, kinds, seen = Masker(TOKENIZER), np.random.default_rng(0), Counter(), set()
    for _ in range(400):
        shown, positions, targets = masker(ids, random)
        assert len(positions) == 15 and not TOKENIZER.special_ids & set(targets)
        assert all(shown[i] == token for i, token in enumerate(ids) if i not in positions)
        assert not {shown[i] for i in positions} & (TOKENIZER.special_ids - {TOKENIZER.mask_id})
        kinds.update(
            "mask" if shown[i] == TOKENIZER.mask_id else shown[i] == ids[i] for i in positions
        )
        seen.add(tuple(positions))
    assert [kinds[k] / 6000 for k in ("mask", True, False)] == pytest.approx(
        [0.8, 0.1, 0.1], abs=0.02
    )
    assert len(seen) == 400


def test_whole_words_are_masked_together():
    ids, masker = TOKENIZER.encode("abc " * 20).ids, Masker(TOKENIZER, whole_words=True)
    for seed in range(20):
        positions = masker(ids, np.random.default_rng(seed)).positions
        assert list(Counter((position - 1) // 3 for position in positions).values()) == [3, 3, 3]


def test_a_corpus_of_just_hi_has_a_target_and_a_finite_loss(toy_folder, tmp_path):
    assert Masker(TOKENIZER)(TOKENIZER.encode("hi").ids, np.random.default_rng(0)).targets
    (tmp_path / "hi.txt").write_text("hi\n")
    model = toy.train("mlm", toy_folder, tmp_path / "hi.txt", tmp_path / "model")
    assert 0 < toy.about(model)["training"]["validation"]["mlm_loss"] < 20


def test_an_nsp_batch_of_one_class_has_a_gradient(toy_folder):
    model = BertPretrainer(SavedModel(toy_folder).encoder())
    batch = pack([Tokens([6, 20, 7, 21, 7], 3)] * 2, torch.device("cpu"))
    _, logits = model(batch, torch.zeros(0, dtype=torch.long))
    nsp.cross_entropy(logits, torch.tensor([FOLLOWS] * 2)).backward()
    assert model.bert.layers[0].attention.query.weight.grad.abs().sum() > 0


def test_the_tiny_bert_pretrains_for_longer():
    def epochs(width):
        settings = settings_for({"stage": "mlm", "out": ""}, width)
        return settings.total_steps(3200) * settings.batch_size / 3200

    assert (epochs(128), epochs(768)) == (13, 3)


def test_the_stages_chain_learn_and_carry_everything_along(
    cli, toy_folder, stories, posts_file, tmp_path
):
    def run(stage, init, data, *more):
        output = cli(*toy.train_arguments(stage, init, data, tmp_path / stage, *more))
        assert output.err.splitlines()[-1].startswith("next: claimbert ")
        return output, toy.about(tmp_path / stage)["training"]

    output, _ = run("vocab", toy_folder, stories, "--vocab-size", 90, "--no-hashtag-words")
    assert output.out.count("pieces per word") == 2
    _, first = run(
        "mlm", toy_folder, stories, "--vocab", tmp_path / "vocab/vocab.txt", "--epochs", 12
    )
    assert (
        first["validation_before"]["mlm_accuracy"] < 0.2 < 0.4 < first["validation"]["mlm_accuracy"]
    )
    output, second = run("nsp", tmp_path / "mlm", stories, "--epochs", 1)
    assert "made by --stage mlm" in output.err
    assert second["validation_before"]["mlm_accuracy"] > 0.3  # the head came along
    run("claim", tmp_path / "nsp", posts_file, "--max-steps", 1)
    assert (tmp_path / "claim/vocab.txt").read_text() == (tmp_path / "vocab/vocab.txt").read_text()
    assert toy.about(tmp_path / "claim")["text"]["hashtag_words"] is False
    _, report = transformers.BertForPreTraining.from_pretrained(
        tmp_path / "nsp", output_loading_info=True
    )
    assert not any(report.values())


def test_nsp_learns(toy_folder, tmp_path):
    rows = [
        {"text": f"{thing.title()} {time}. {thing.title()} {place}."}
        for thing in toy.THINGS[:2]
        for time in toy.TIMES
        for place in toy.PLACES
    ]
    data = toy.write_jsonl(tmp_path / "rows.jsonl", rows)
    model = toy.train(
        "nsp", toy_folder, data, tmp_path / "m", "--nsp-alone", "--epochs", 25, "--dropout", 0
    )
    assert toy.about(model)["training"]["validation"]["nsp_accuracy"] > 0.9


def test_a_bert_learns_from_random_weights(cli, toy_folder, stories, tmp_path):
    more = ["--vocab", toy_folder, "--max-steps", 20, "--batch-size", 8, "--lr", "1e-3"]
    facts = toy.about(toy.train("mlm", "random:tiny", stories, tmp_path, *more))["training"]
    assert facts["validation_before"]["mlm_loss"] == pytest.approx(np.log(len(TOKENIZER)), abs=0.3)
    assert facts["validation"]["mlm_loss"] < 4
    assert json.loads((tmp_path / "config.json").read_text())["hidden_size"] == 128


def test_the_papers_objective_leaves_the_tied_head_alone(toy_folder, stories, tmp_path):
    model = toy.train("mlm", toy_folder, stories, tmp_path, "--recipe", "paper", "--max-steps", 30)
    facts = toy.about(model)["training"]
    assert facts["validation"]["mlm_loss"] < facts["validation_before"]["mlm_loss"] / 2
    assert torch.equal(toy.weights(model)[BIAS], toy.weights(toy_folder)[BIAS])


def test_pairs_are_balanced_and_no_negative_is_a_true_successor(examples_of):
    texts = ["Rent rose. Fuel fell.", "Rent rose. Milk fell.", "Tax fell. Rail rose. Water rose."]
    rows = [{"text": text} for text in texts]
    rows += [{"id": "1", "text": "hello"}, {"id": "2", "parent_id": "1", "text": "thanks"}]
    found = examples_of("nsp", rows)
    true, false = ([text for text, kind in found if kind == k] for k in (FOLLOWS, UNRELATED))
    assert len(true) == len(false) == 25 and not set(true) & set(false)
    assert {"hello [SEP] thanks", "rail rose . [SEP] water rose ."} < set(true)


def test_long_texts_are_read_whole_and_test_rows_never(examples_of):
    rows = [{"text": " ".join(toy.THINGS + toy.PLACES)}, {"text": "winter", "split": "test"}]
    found = {text for text, _ in examples_of("mlm", rows, "--max-length", 8)}
    assert sorted(" ".join(found).split()) == sorted(toy.THINGS + toy.PLACES)


def test_a_corpus_without_pairs_says_so(cli, toy_folder, posts_file, tmp_path):
    errors = cli(*toy.train_arguments("nsp", toy_folder, posts_file, tmp_path), status=2).err
    assert "no sentence pairs" in errors


def started(folder, pieces, resize=rows_by_piece):
    saved, tokenizer = SavedModel(folder), WordPieceTokenizer(pieces)
    model = BertPretrainer(saved.encoder(tokenizer, resize))
    saved.load_head(model.masked_words, "masked_words")
    return tokenizer, model


def test_added_pieces_grow_the_embedding_decoder_and_bias(tiny_folder):
    old, stored = WordPieceTokenizer.from_pretrained(tiny_folder), toy.weights(tiny_folder)
    new, model = started(tiny_folder, [*old.pieces, "covid", "##demic"])
    table, bias = model.bert.embeddings.word.weight, model.masked_words.bias
    unchanged = sorted(set(range(len(old))) - set(old.added.values()))
    assert torch.equal(table[unchanged], stored[WORDS][unchanged])
    assert torch.equal(bias[unchanged], stored[BIAS][unchanged])
    for piece, parts in (("covid", old.spell("covid")), ("##demic", old.spell("demic", True))):
        torch.testing.assert_close(table[new.ids[piece]], stored[WORDS][parts].mean(0))
        torch.testing.assert_close(bias[new.ids[piece]], stored[BIAS][parts].mean())
    assert torch.cosine_similarity(table[new.ids["[URL]"]], table[new.ids["website"]], 0) > 0.7
    assert model.masked_words(table[:1], table).shape == (1, len(old) + 2)


def test_vectors_follow_their_pieces_except_under_the_papers_recipe(toy_folder):
    pieces, stored = toy.PIECES[::-1], toy.weights(toy_folder)[WORDS]
    for resize, order in ((rows_by_piece, toy.PIECES), (baker.rows_by_position, pieces)):
        new, model = started(toy_folder, pieces, resize)
        row = order.index("rent")
        assert torch.equal(model.bert.embeddings.word.weight[new.ids["rent"]], stored[row])


def test_add_pieces_keeps_the_old_vocabulary(toy_folder, tmp_path):
    (tmp_path / "rows.txt").write_text("zebra crossing zebra\n" * 5)
    out = toy.train("vocab", toy_folder, tmp_path / "rows.txt", tmp_path / "v", "--add-pieces", 1)
    assert (out / "vocab.txt").read_text().split() == [*TOKENIZER.pieces, "zebra"]
