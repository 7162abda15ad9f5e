import os
import select
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from claimbert.analyst.labelling import picking, session
from claimbert.analyst.labelling.answers import Answers, post_key
from claimbert.cli import main
from claimbert.output.files import labelling_lock
from data import Record, read_records
from data.labels import labelled
from tests import toy

POSTS = ["=Tax rose by half", "@amy good morning", "Rain \x1b[31m again", "The dam is unsafe"]


class Terminal:
    """`claimbert label`, running in a pseudo-terminal."""

    def __init__(self, *arguments):
        self.master, self.slave = os.openpty()
        command = [sys.executable, "-m", "claimbert", "label", *map(str, arguments)]
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(command, cwd=Path(__file__).parents[2], **streams)

    def press(self, keys, then):
        os.write(self.master, keys.encode())
        shown = b""
        while then.encode() not in shown:
            assert select.select([self.master], [], [], 60)[0], f"no {then!r} in {shown!r}"
            shown += os.read(self.master, 65536)
        return shown.decode()


@pytest.fixture
def label(tmp_path):
    pytest.importorskip("termios")
    (tmp_path / "posts.txt").write_text("\n".join([*POSTS, POSTS[0].upper()]))
    terminals = []

    def start(*flags):
        terminals.append(Terminal(tmp_path / "posts.txt", "--out", tmp_path / "out.csv", *flags))
        return terminals[-1]

    yield start
    for terminal in terminals:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.master)
        os.close(terminal.slave)


def saved(folder):
    return [(r.text, r.label, r.split) for r in labelled(read_records([folder / "out.csv"]))[0]]


def test_answers_survive_a_kill_and_the_next_run_carries_on(label, tmp_path):
    terminal = label()
    assert "put forward as true" in terminal.press("", then="[q] quit")
    terminal.press("n", then="Post 2 of 4")
    terminal.press("u", then="Took back: no_claim")
    terminal.press("\x1b[C\x1b[200~nonsense\x1b[201~C", then="1 claim, 0 not")  # an arrow, a paste
    assert "\\x1b[31m" in terminal.press("s", then="again")
    label().press("", then="being labelled in another window")
    terminal.process.kill()
    terminal.process.wait()
    assert saved(tmp_path) == [(POSTS[0], "claim", "train")]

    terminal = label()
    terminal.press("", then="Post 1 of 2")
    terminal.press("nc", then="out.csv: 2 claim, 1 not, 1 skipped")
    assert terminal.process.wait(60) == 0
    assert [text for text, _, _ in saved(tmp_path)] == [POSTS[0], *POSTS[2:]]


def test_a_sample_is_marked_test_and_an_interrupt_restores_the_terminal(label, tmp_path):
    import termios

    terminal = label("--sample", "2")
    terminal.press("", then="Post 1 of 2 (test)")
    terminal.press("c", then="Post 2 of 2")
    terminal.process.send_signal(signal.SIGTERM)
    terminal.press("", then="interrupted")
    assert terminal.process.wait(60) == 130
    assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO

    terminal = label("--sample", "2")
    terminal.press("", then="Post 1 of 1 (test)")
    terminal.press("n", then="the sample has 2 of its 2 posts")
    assert [split for _, _, split in saved(tmp_path)] == ["test", "test"]


def test_it_needs_a_terminal(tmp_path, capsys):
    assert main(["label", "posts.csv", "--out", str(tmp_path / "out.csv")]) == 2
    assert "needs a terminal" in capsys.readouterr().err


def test_a_file_that_is_not_ours_is_not_written_over(tmp_path):
    (tmp_path / "out.csv").write_text("text,likes\nrain,3\n")
    with pytest.raises(ValueError, match="not a file of answers"):
        Answers(tmp_path / "out.csv")


def test_test_posts_and_their_conversations_are_not_offered_for_training(tmp_path):
    posts = [Record(f"post {n}", {"thread": n // 2}, conversation_id=str(n // 2)) for n in range(6)]
    answers = Answers(tmp_path / "out.jsonl")
    answers.add(posts[0], "claim", "test")
    answers.add(posts[2], None, "train")
    for revisit, expected in ((False, posts[3:]), (True, posts[2:])):
        found = picking.waiting(posts, Answers(tmp_path / "out.jsonl"), "train", revisit)
        assert [record for _, record in found] == expected


def test_replies_to_a_test_post_are_known_under_reddits_ids(tmp_path):
    ties = [("t3_a", None), ("t1_b", "t3_a"), ("t3_c", "0")]
    posts = [Record(f"post {name}", id=name, parent_id=parent) for name, parent in ties]
    toy.write_jsonl(
        tmp_path / "out.jsonl", [{"id": "t3_a", "text": "post t3_a", "label": 1, "split": "test"}]
    )
    found = picking.waiting(posts, Answers(tmp_path / "out.jsonl"), "train", False)
    assert [record.id for _, record in found] == ["t3_c"]


def test_no_other_command_writes_over_the_answers(cli, posts_file, tmp_path):
    out = toy.write_jsonl(tmp_path / "labels.jsonl", [{"text": "mine"}])
    labelling_lock(out).touch()
    assert "holds answers" in cli("clean", posts_file, "--out", out, status=2).err
    assert "mine" in out.read_text()


def keyed(count):
    return [(post_key(record), record) for record in (Record(str(n), line=n) for n in range(count))]


def test_a_sample_is_spread_over_the_file_and_grows_in_place():
    posts = keyed(1000)
    sample = picking.random_sample(posts, 100, seed=0)
    assert 35 < sum(record.line < 500 for record in sample) < 65
    assert picking.random_sample(posts[::-1], 200, seed=0)[:100] == sample
    assert picking.random_sample(posts, 100, seed=1) != sample


def test_a_sample_drawn_late_is_the_one_that_would_have_been_drawn_first(tmp_path):
    rows = [{"text": f"post {n}"} for n in range(60)]
    posts = list(read_records([toy.write_jsonl(tmp_path / "a.jsonl", rows)]))
    path = tmp_path / "out.jsonl"

    def draw(may_move):
        answers = Answers(path)
        waiting = picking.waiting(posts, answers, "test", revisit=False)
        return [post.text for post in picking.rest_of_sample(waiting, answers, 20, 0, may_move)]

    first, answers = draw(may_move=False), Answers(path)
    for post in posts[:30]:
        answers.add(post, "claim", "train")
    with pytest.raises(ValueError, match="add --move-to-test"):
        draw(may_move=False)
    assert not Answers(path).tests
    to_label = draw(may_move=True)
    moved = [record.text for record in Answers(path).tests if record.label == "claim"]
    assert moved and sorted(moved + to_label) == sorted(first)
    assert draw(may_move=False) == to_label


class Detector:
    """Gives the post "37" a probability of 0.37, and takes a second of its own clock for each."""

    uses_topics, labels, clock = False, ("no_claim", "claim"), 0

    def predict(self, texts, topics=None):
        self.clock += len(texts)
        chances = [int(text) / 100 for text in texts]
        return [SimpleNamespace(probabilities={"claim": p, "no_claim": 1 - p}) for p in chances]


def test_the_least_certain_come_first():
    order = picking.least_certain(keyed(60), Detector(), size=100, seed=0)
    assert (order[0].text, order[-1].text) == ("50", "0")
    assert len(picking.least_certain(keyed(60), Detector(), size=10, seed=0)) == 10


def test_a_slow_model_scores_a_smaller_pool(monkeypatch):
    detector = Detector()
    monkeypatch.setattr(picking, "time", SimpleNamespace(monotonic=lambda: detector.clock))
    assert len(picking.least_certain(keyed(100), detector, size=100, seed=0)) == detector.clock < 40


def test_a_long_post_is_shown_in_pages(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    post = Record("word " * 400 + "finish")
    session.ask([post], Answers(tmp_path / "out.csv"), "train", iter(" q"))
    _, first, second = capsys.readouterr().out.split("\x1b[2J")
    assert first.count("\n") < 24 and "page 1 of 2" in first
    assert "finish" in second and "finish" not in first
