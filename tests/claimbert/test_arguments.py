"""The graph and stance stages, and the commands that use their models."""

import json
import random
from dataclasses import replace

import pytest
import torch

from claimbert import ArgumentMiner
from claimbert.arguments import miner, network
from claimbert.arguments.comments import BEGIN, MAX_DISTANCE, Comment, candidate_pairs
from claimbert.arguments.paper import Linker
from claimbert.evaluation.graphs import f1, link_set, overlap
from claimbert.models.stance import in_context, stance_windows
from claimbert.models.text import Preprocessor, TextRules
from data import Record
from data.graphs import ArgumentGraph, Link, Proposition
from tests import toy

MAKER = Preprocessor(toy.toy_tokenizer(), TextRules(64, True))


def comment(draw, attacks=True):
    """A policy, a clause that supports (rose) or attacks (fell) it, and maybe an aside."""
    verb = draw(["rose", "fell"]) if attacks else "rose"
    parts = [
        (f"We should cut {draw(toy.THINGS)}", "policy"),
        (f"because {draw(toy.PLACES)} {verb}.", "fact"),
    ]
    parts += [(f"Thanks {draw(toy.TIMES)}!", "value")] * draw([0, 1])
    text = " ".join(words for words, _ in parts)
    spans = [Proposition(text.index(w), text.index(w) + len(w), kind) for w, kind in parts]
    return ArgumentGraph(text, spans, [Link(1, 0, "support" if verb == "rose" else "attack")])


def write_comments(path, count, seed, **options):
    draw = random.Random(seed).choice
    return toy.write_jsonl(path, [comment(draw, **options).to_json() for _ in range(count)])


@pytest.fixture(scope="module")
def graph_model(tmp_path_factory, toy_folder):
    folder = tmp_path_factory.mktemp("graph")
    data = write_comments(folder / "comments.jsonl", 120, 0)
    return toy.train("graph", toy_folder, data, folder / "model", "--epochs", 6)


def test_it_learns_spans_types_and_both_kinds_of_link(cli, graph_model, tmp_path):
    data = write_comments(tmp_path / "new.jsonl", 30, 1)
    found = json.loads(cli("evaluate", "--model", graph_model, "--data", data, "--json").out)
    assert toy.about(graph_model)["link_labels"] == ["attack", "support"]
    assert found["links"] == 30 and min(found["link_f1"], found["type_macro_f1"]) > 0.95
    assert found["end_to_end"]["link_f1"] > 0.9 > found["sentence_baseline"]["span_f1"]


def test_comments_without_links_teach_spans_and_get_no_link_score(cli, graph_model, tmp_path):
    draw = random.Random(0).choice
    rows = [replace(comment(draw), links=[]).to_json() for _ in range(20)]
    data, page = toy.write_jsonl(tmp_path / "spans.jsonl", rows), tmp_path / "report.html"
    model = toy.train("graph", graph_model, data, tmp_path / "model", "--max-steps", 2)
    assert "link_f1" not in toy.about(model)["training"]["validation"]
    scoring = ["evaluate", "--data", data, "--model"]
    found = json.loads(cli(*scoring, model, "--json", "--report", page).out)
    assert found["end_to_end"]["span_f1"] > 0.9 and "link_f1" not in json.dumps(found)
    assert "link F1" not in page.read_text("utf-8") + cli(*scoring, graph_model).out
    assert "none to score" in cli(*scoring, model, "--baseline", graph_model, status=2).err
    [graph] = ArgumentMiner.load(model).mine([rows[0]["text"]])
    assert graph.propositions and not graph.links


def test_the_papers_two_phases_learn(cli, toy_folder, tmp_path):
    data = write_comments(tmp_path / "comments.jsonl", 120, 0, attacks=False)
    model = toy.train(
        "graph", toy_folder, data, tmp_path / "model", "--recipe", "paper", "--epochs", 10
    )
    found = json.loads(cli("evaluate", "--model", model, "--data", data, "--json").out)
    assert found["type_macro_f1"] > 0.95 and found["link_f1"] > 0.9
    graphs = ArgumentMiner.load(model).mine(["Rent rose. Thanks!", "", "Rent rose. " * 600])
    assert [len(graph.propositions) for graph in graphs] == [2, 0, 600]


def test_mined_output_trains_the_next_model(cli, graph_model, tmp_path):
    draw = random.Random(2).choice
    rows = [{"id": str(n), "text": comment(draw).text} for n in range(20)] + [
        {"id": "e", "text": ""}
    ]
    raw = toy.write_jsonl(tmp_path / "raw.jsonl", rows)
    for name in ("mined.json", "mined.dot", "mined.html"):
        cli("mine", "--model", graph_model, raw, "--out", tmp_path / name)
        assert "should cut" in (tmp_path / name).read_text("utf-8")
    graphs = json.loads((tmp_path / "mined.json").read_text())["graphs"]
    assert [graph["id"] for graph in graphs] == [row["id"] for row in rows]
    more = ["--max-steps", 1, "--lr", "1e-6"]
    again = toy.train("graph", graph_model, tmp_path / "mined.json", tmp_path / "next", *more)
    assert toy.about(again)["training"]["validation"]["span_f1"] == 1  # the head came along


def test_corrections_that_lack_a_type_do_not_take_it_from_the_model(graph_model, tmp_path):
    data = write_comments(tmp_path / "supports.jsonl", 10, 3, attacks=False)
    again = toy.train("graph", graph_model, data, tmp_path / "next", "--max-steps", 1)
    assert toy.about(again)["link_labels"] == ["attack", "support"]


def test_a_comment_past_the_models_length_is_handled_whole(graph_model):
    text = "We should cut rent because town rose. " * 60
    (graph,) = ArgumentMiner.load(graph_model).mine([text])
    covered = sum(span.end - span.start for span in graph.propositions)
    assert graph.propositions[-1].end == len(text) - 1 and covered > 0.9 * len(text)
    assert len(candidate_pairs(1000)) < 1000 * 2 * MAX_DISTANCE


def test_a_comment_past_the_limit_is_refused_with_its_line(cli, graph_model, tmp_path, monkeypatch):
    monkeypatch.setattr(miner, "MAX_CHARACTERS", 10)
    (tmp_path / "long.txt").write_text("short\nrather too long\n")
    assert (
        "long.txt, line 2"
        in cli("mine", "--model", graph_model, tmp_path / "long.txt", status=2).err
    )


@pytest.mark.parametrize(
    "text", ["zebras 😷😷 &amp; 𝗯𝗼𝗹𝗱 #StayHome https://t.co/x", "\u200b", "é" * 300]
)
def test_no_tags_can_give_overlapping_spans_or_split_a_word(text):
    read = Comment.of(text, MAKER)
    for seed in range(30):
        spans = read.with_tags(random.Random(seed).choices(range(3), k=len(read.ids))).spans
        ArgumentGraph(text, [Proposition(*span, "fact") for span in spans], [])  # checks them
    everywhere = read.with_tags([BEGIN] * len(read.ids)).spans
    assert not text.startswith("zebras") or everywhere[:2] == [(0, 6), (7, 8)]


def test_link_f1_is_pooled_and_needs_exact_spans():
    spans = [Proposition(0, 1, "a"), Proposition(2, 3, "a"), Proposition(4, 6, "a")]
    gold = [
        ArgumentGraph("a b cd", spans, [Link(1, 0), Link(2, 0)]),
        ArgumentGraph("a b", spans[:2], []),
    ]
    shorter = [*spans[:2], Proposition(4, 5, "a")]
    found = [
        ArgumentGraph("a b cd", shorter, gold[0].links),
        ArgumentGraph("a b", spans[:2], [Link(0, 1)]),
    ]
    assert f1(overlap(gold, found, link_set)) == 2 * 1 / (2 + 3)


def conversations(count, seed):
    draw, rows = random.Random(seed).choice, []
    for root in range(0, 10 * count, 10):
        claim = f"{draw(toy.THINGS)} rose in {draw(toy.PLACES)} {draw(toy.TIMES)}"
        rows.append({"id": f"p{root}", "parent_id": None, "text": claim, "label": "support"})
        for n in range(1, 5):
            word, label = draw(
                [("yes", "support"), ("no", "deny"), ("why", "query"), ("lol", "comment")]
            )
            parent = f"p{root + draw(range(n))}"
            rows.append({"id": f"p{root + n}", "parent_id": parent, "text": word, "label": label})
    return rows


def test_a_stance_model_reads_the_root_the_parent_and_the_post():
    rows = [("3", "2", "why"), ("1", None, "rent rose"), ("2", "1", "no")]
    posts = in_context(Record(text, id=name, parent_id=parent) for name, parent, text in rows)
    pieces = [[MAKER.tokenizer.pieces[i] for i in w[0].ids] for w in stance_windows(MAKER, posts)]
    assert " ".join(pieces[2]) == "[CLS] rent rose [SEP] no [SEP] why [SEP]"
    assert " ".join(pieces[1]) == "[CLS] rent rose [SEP] no [SEP]"


def test_stances_are_learnt_and_threads_lose_no_post(cli, toy_folder, claim_model, tmp_path):
    data = toy.write_jsonl(tmp_path / "talk.jsonl", conversations(60, 0))
    model = toy.train("stance", toy_folder, data, tmp_path / "model", "--epochs", 14)
    assert toy.about(model)["training"]["sizes"]["val"] % 5 == 0  # whole conversations
    rows = conversations(8, 1)[::-1]
    new = toy.write_jsonl(tmp_path / "new.jsonl", rows)
    assert (
        json.loads(cli("evaluate", "--model", model, "--data", new, "--json").out)["macro_f1"] > 0.9
    )

    rows += [{"id": f"d{n}", "parent_id": f"d{n - 1}", "text": "no"} for n in range(10_000)]
    rows += [
        {"id": "x", "parent_id": "y", "text": ""},
        {"id": "y", "parent_id": "x", "text": "lol"},
    ]
    toy.write_jsonl(new, rows)
    out = json.loads(cli("threads", "--model", model, "--claim-model", claim_model, new).out)
    posts = {post["id"]: post for each in out["conversations"] for post in each["posts"]}
    assert len(posts) == len(rows) and posts["x"]["stance"] is None
    assert posts["p0"]["claim_probability"] > 0.5
    assert out["conversations"][0]["posts"][0]["id"] == "d0"  # the most disputed


def test_stance_data_without_replies_is_refused(cli, toy_folder, posts_file, tmp_path):
    assert (
        "no replies"
        in cli(*toy.train_arguments("stance", toy_folder, posts_file, tmp_path), status=2).err
    )


@pytest.mark.parametrize("stage", ["vocab", "mlm", "nsp", "graph", "stance"])
def test_every_stage_runs_on_the_starter_set(cli, toy_folder, tmp_path, stage):
    cli(
        "train",
        "--stage",
        stage,
        "--init",
        toy_folder,
        "--out",
        tmp_path,
        "--max-steps",
        1,
        *toy.FAST,
    )
    assert toy.about(tmp_path)["stage"] == stage


def test_gradient_checkpointing_changes_no_weight(toy_folder, tmp_path, monkeypatch):
    data, calls, real = write_comments(tmp_path / "comments.jsonl", 20, 0), [], network.checkpoint
    monkeypatch.setattr(network, "checkpoint", lambda *a, **k: calls.append(1) or real(*a, **k))
    plain = toy.train("graph", toy_folder, data, tmp_path / "plain", "--max-steps", 3)
    assert not calls
    monkeypatch.setattr(network, "_MOST_STATES", 0)
    lean = toy.train("graph", toy_folder, data, tmp_path / "lean", "--max-steps", 3)
    assert calls and toy.same_weights(plain, lean)


@pytest.mark.parametrize("knows_order", [False, True])
def test_only_positional_encodings_tell_the_papers_linker_the_order(knows_order):
    torch.manual_seed(0)
    linker, vectors = Linker(toy.CONFIG, knows_order).eval(), torch.randn(2, 32)
    forwards, backwards = linker([vectors]), linker([vectors.flip(0)]).flip(0)
    assert torch.allclose(forwards, backwards, atol=1e-5) != knows_order
    assert torch.allclose(linker([torch.randn(5, 32), vectors])[-2:], forwards, atol=1e-5)


def test_reading_flags_are_used_or_refused_for_graphs(cli, toy_folder, tmp_path):
    data = write_comments(tmp_path / "comments.jsonl", 12, 0)
    data.write_bytes(data.read_text().replace("We", "Мы").encode("cp1251"))
    command = toy.train_arguments("graph", toy_folder, data, tmp_path / "m", "--max-steps", 1)
    assert "no use for --sheet" in cli(*command, "--sheet", "a", status=2).err
    cli(*command, "--encoding", "cp1251")
