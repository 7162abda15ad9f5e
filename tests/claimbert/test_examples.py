"""The two plain scripts in examples/ do what the real trainer and stages do."""

import ast
import random
import shutil
import sys
from collections import Counter

import pytest
import torch

from bert.heads import BertForSequenceClassification, BertPretrainer
from claimbert.stages import classification, nsp
from examples import train_bert, train_wordpiece
from tests import toy
from tokenizer import normalize_tweet, train_vocabulary

STEPS = 6


@pytest.mark.parametrize("script", ["train_bert.py", "train_wordpiece.py"])
def test_a_script_is_short_and_imports_only_the_model_and_the_tokenizer(script):
    source, imported = (toy.ROOT / "examples" / script).read_text(encoding="utf-8"), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if hasattr(node, "module") else [a.name for a in node.names]
            imported |= {name.split(".")[0] for name in names}
    assert imported - sys.stdlib_module_names <= {"bert", "tokenizer", "torch"}
    assert len(source.splitlines()) < 150


def test_the_plain_loop_makes_the_trainers_merges(tmp_path, capsys):
    posts = [f"RT @amy: {row['text']} aaaa #BikeLanes https://t.co/x" for row in toy.posts(60)]
    made = train_wordpiece.merges(train_wordpiece.count_words(posts))
    plain = list(dict.fromkeys(joined for _, _, joined, _ in made))
    real = train_vocabulary(normalize_tweet(post, hashtag_words=True) for post in posts)
    assert plain == [piece for piece in real[9:] if len(piece.removeprefix("##")) > 1]
    assert len(plain) > 80

    (path := tmp_path / "posts.txt").write_text("hug hug hug pug\n")
    train_wordpiece.main(path, count=2)
    assert capsys.readouterr().out.splitlines()[:2] == [
        "   1  ##u + ##g -> ##ug  (4 times)",
        "   2  h + ##ug -> hug  (3 times)",
    ]


@pytest.fixture(scope="module")
def stories(tmp_path_factory):
    """Posts of two sentences."""
    rows = [
        row | {"text": f"{row['text']}. So {toy.THINGS[n % 8]} {n}.", "split": split}
        for split, count in (("train", 160), ("test", 40))
        for n, row in enumerate(toy.posts(count, seed=count))
    ]
    return toy.write_jsonl(tmp_path_factory.mktemp("stories") / "posts.jsonl", rows)


@pytest.fixture
def losses(monkeypatch):
    """Every loss that is learnt from."""
    found, backward = [], torch.Tensor.backward

    def noting(loss):
        found.append(loss.item())
        backward(loss)

    monkeypatch.setattr(torch.Tensor, "backward", noting)
    return found


def as_grid(packed, values):
    grid = torch.zeros_like(packed.is_real, dtype=values.dtype)
    return grid.masked_scatter(packed.is_real, values)


def starting_model(stage, toy_folder, stories, tmp_path):
    """One that has its heads and no dropout, so that both sides start alike and stay so."""
    more = ["--max-steps", 1, "--dropout", 0]
    return toy.train(stage, toy_folder, stories, tmp_path / "start", *more)


def test_its_pretraining_has_the_losses_of_stage_nsp(
    toy_folder, stories, tmp_path, monkeypatch, losses
):
    start, steps = starting_model("nsp", toy_folder, stories, tmp_path), []
    guess, logits_of, seen = nsp.NextSentence.guess, nsp.mlm.logits_of, []

    def noting_the_batch(task, *arguments):
        found = guess(task, *arguments)
        if task.training:
            _, packed, masked = seen[-1]
            true_ids = packed.ids.index_put([masked], found["mlm"][1])
            is_chosen = torch.isin(torch.arange(len(true_ids)), masked)
            ids, segments, shown, is_chosen = (
                as_grid(packed, each) for each in (true_ids, packed.segments, packed.ids, is_chosen)
            )
            batch = train_bert.Batch(ids, packed.is_real, segments, found["nsp"][1])
            steps.append((batch, shown, is_chosen, task.targets_per_example))
        return found

    monkeypatch.setattr(nsp.mlm, "logits_of", lambda *a: seen.append(a) or logits_of(*a))
    monkeypatch.setattr(nsp.NextSentence, "guess", noting_the_batch)
    toy.train("nsp", start, stories, tmp_path / "real", "--max-steps", STEPS)
    model = BertPretrainer.from_pretrained(start)
    train_bert.train(model, steps, train_bert.pretraining_loss, lr=3e-3)
    assert len(steps) == STEPS
    assert losses[-STEPS:] == pytest.approx(losses[1 : 1 + STEPS], abs=1e-4)


def test_its_fine_tuning_has_the_losses_of_stage_claim(
    toy_folder, stories, tmp_path, monkeypatch, losses
):
    start, steps = starting_model("claim", toy_folder, stories, tmp_path), []
    logits, tokenizer = classification.Classification.logits, toy.toy_tokenizer()

    def noting_the_batch(task, examples):
        texts = [tokenizer.encode(tokenizer.decode(each.windows[0].ids)) for each in examples]
        classes = [int(each.target.argmax()) for each in examples]
        steps.append((train_bert.padded(list(zip(texts, classes, strict=True))),))
        return logits(task, examples)

    monkeypatch.setattr(classification.Classification, "logits", noting_the_batch)
    toy.train("claim", start, stories, tmp_path / "real", "--max-steps", STEPS)
    model = BertForSequenceClassification.from_pretrained(start)
    train_bert.train(model, steps, train_bert.claim_loss, lr=3e-3)
    assert len(steps) == STEPS
    assert losses[-STEPS:] == pytest.approx(losses[1 : 1 + STEPS], abs=1e-4)


def test_it_hides_and_pairs_as_the_stages_do():
    tokenizer, dice = toy.toy_tokenizer(), random.Random(0)
    texts = [tokenizer.encode(text) for text in ("rent rose [URL] " * 10, "hello", "[URL]")]
    ids = train_bert.padded([(text, 0) for text in texts] * 400).ids
    shown, is_chosen = train_bert.hide(ids, tokenizer, dice)
    assert is_chosen.sum(1).tolist() == [3, 1, 0] * 400
    assert shown[~is_chosen].equal(ids[~is_chosen])
    assert tokenizer.special_ids.isdisjoint(ids[is_chosen].tolist())
    kinds = (shown == tokenizer.mask_id, shown == ids)
    shares = [kind[is_chosen].float().mean().item() for kind in kinds]
    assert shares == pytest.approx([0.8, 0.1], abs=0.03)

    pairs = train_bert.sentence_pairs(["A b. C d. E f.", "G h."], dice)
    true = {("A b.", "C d."), ("C d.", "E f.")}
    assert Counter((pair[:2] in true, pair[2]) for pair in pairs) == {
        (True, nsp.FOLLOWS): 2,
        (False, nsp.UNRELATED): 2,
    }


def test_the_whole_script_learns(toy_folder, stories, tmp_path, monkeypatch):
    shutil.copytree(toy_folder, tmp_path / "tiny")  # a folder goes before a short name
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(train_bert, "POSTS", stories)
    train = train_bert.train
    monkeypatch.setattr(train_bert, "train", lambda *a, lr: train(*a, lr=10 * lr))  # for a toy
    assert train_bert.main(epochs=5) > 0.8
