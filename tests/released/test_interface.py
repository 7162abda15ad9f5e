"""A program written against release 0.1.0 keeps working: its flags, names and manual."""

import argparse
import contextlib
import doctest
import importlib
import itertools
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import torch

from bert.hub import SHORT_NAMES
from claimbert import cli as command_line
from tests import toy
from tests.data import x_server
from tests.released.conftest import ARCHIVE, EXPECTED

x = x_server.x


def page(name):
    return ARCHIVE.read(f"manual/{name}.md").decode()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("command", EXPECTED["flags"])
def test_every_flag_takes_what_it_took(command, monkeypatch):
    parsers = []

    def capture(parser, *arguments):
        parsers.append(parser)
        raise SystemExit

    monkeypatch.setattr(argparse.ArgumentParser, "print_help", capture)
    with pytest.raises(SystemExit):
        command_line.main([*command.split(), "--help"])
    actions = {name: a for a in parsers[0]._actions for name in a.option_strings or [a.dest]}
    for name, was in EXPECTED["flags"][command].items():
        assert actions[name].nargs == was["nargs"], name
        assert set(was["choices"] or ()) <= set(actions[name].choices or was["choices"] or ())


@pytest.mark.parametrize("package", EXPECTED["names"])
def test_every_public_name_is_there(package):
    module = importlib.import_module(package)
    assert set(EXPECTED["names"][package]) <= set(module.__all__)
    assert all(callable(getattr(module, name)) for name in EXPECTED["names"][package])


def test_the_tour_prints_what_it_printed(tiny_folder):
    tour = doctest.DocTestParser().get_doctest(page("tour"), {}, "tour", "tour.md", 0)
    runner, report = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    with torch.enable_grad():  # the tour turns gradients off, and this restores them afterwards
        result = runner.run(tour, out=report.append)
    assert result.attempted > 70 and not result.failed, "".join(report)


@pytest.mark.parametrize("name", ["reference", "text"])
def test_the_python_examples_run(unpack, name):
    unpack("models/claim-default", "models/graph-default")
    for stage in ("claim", "graph"):
        shutil.copytree(f"models/{stage}-default", f"runs/{stage}")
    assert len(blocks(name, "python")) == 2
    for example in blocks(name, "python"):
        exec(example, {})


@pytest.fixture
def a_users_folder(unpack, monkeypatch, x):
    """Toy files under the names in the manual, and the toy model cached under each short name."""
    unpack("models/claim-default")
    for name in SHORT_NAMES.values():
        cached = Path("cache", f"models--{name.replace('/', '--')}")
        shutil.copytree("toy", cached / "snapshots" / ("c" * 40))
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text("c" * 40)
    monkeypatch.setenv("HF_HUB_CACHE", str(Path("cache").resolve()))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    rows = list({row["text"]: row for row in toy.posts(400)}.values())
    table = "text,label\n" + "".join(f"{row['text']},{row['label']}\n" for row in rows)
    for name in ("export.csv", "posts.csv", "comments.csv", "labelled.csv"):
        Path(name).write_text(table)
    for name in ("posts.txt", "speech.txt"):
        Path(name).write_text("".join(f"Rent {n} rose. Fuel {n} fell.\n" for n in range(40)))
    Path("corpus.csv").write_text(f"id,label\n{x.post('bike lanes lang:en')},1\n")
    shutil.copy("talk.jsonl", "replies.jsonl")
    corpora = {"checkthat": "posts", "claimbuster": "posts", "cdcp": "comments"}
    for corpus, data in {**corpora, "rumoureval": "talk"}.items():
        Path(corpus).mkdir()
        shutil.copy(f"{data}.jsonl", corpus)
    Path("ukp").mkdir()
    topics = itertools.cycle(["rent", "fuel", "rail"])
    toy.write_jsonl(Path("ukp/rows.jsonl"), [{**row, "topic": next(topics)} for row in rows])

    keys = contextlib.nullcontext(itertools.cycle("cn"))
    monkeypatch.setattr("claimbert.commands.label.full_screen", lambda: keys)


@pytest.mark.parametrize(
    "name",
    ["README", "training", "your-data", "pretraining", "arguments", "collecting", "scaling"],
)
def test_the_manuals_commands_run(cli, a_users_folder, monkeypatch, name):
    if name == "pretraining":
        shutil.copy("labelled.csv", "labels.csv")
    if name in ("README", "arguments", "scaling"):  # they build on another page's model
        shutil.copytree("models/claim-default", "runs/demo" if name == "README" else "runs/claim")
    ran = 0
    for line in "".join(blocks(name, "sh")).splitlines():
        line = re.sub(r"^(python|torchrun .*) train\.py|^torchrun .* -m claimbert", _plainly, line)
        program, *words = shlex.split(line.partition(" > ")[0], comments=True)
        if program == "cp":
            shutil.copy(*words)
        elif program == "claimbert":
            if words[0] == "train" and "--resume" not in words:
                words += ["--max-steps", "2", "--overwrite"]
            with monkeypatch.context() as patch:
                for stream in (sys.stdin, sys.stdout) if words[0] == "label" else ():
                    patch.setattr(stream, "isatty", lambda: True)
                cli(*words)
            ran += 1
    assert ran >= 3


def _plainly(launcher):
    return "claimbert train" if launcher[0].endswith("train.py") else "claimbert"
