"""A program written against a release keeps working: its flags, names and manual."""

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
from tests.released.conftest import ARCHIVES, EXPECTED, FIRST, SECOND, for_each
from tests.released.outlines import public_members

x = x_server.x


def page(release, name):
    return ARCHIVES[release].read(f"manual/{name}.md").decode()


def blocks(release, name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(release, name), re.DOTALL)


@for_each("flags")
def test_every_flag_takes_what_it_took(release, name, monkeypatch):
    parsers = []

    def capture(parser, *arguments):
        parsers.append(parser)
        raise SystemExit

    monkeypatch.setattr(argparse.ArgumentParser, "print_help", capture)
    with pytest.raises(SystemExit):
        command_line.main([*name.split(), "--help"])
    actions = {flag: a for a in parsers[0]._actions for flag in a.option_strings or [a.dest]}
    for flag, was in EXPECTED[release]["flags"][name].items():
        assert actions[flag].nargs == was["nargs"], flag
        assert set(was["choices"] or ()) <= set(actions[flag].choices or was["choices"] or ())


def takes_the_same_calls(now, was):
    def positional(parameters):
        names = itertools.takewhile(lambda each: each[0] != "*", parameters)
        return [name.rstrip("=") for name in names]

    kept = all(each in now or f"{each}=" in now for each in was if each != "*")
    required = {each for each in now if each[-1] not in "=*"}
    in_place = positional(now)[: len(positional(was))] == positional(was)
    return kept and in_place and required <= set(was)


@for_each("names")
def test_every_public_name_and_method_takes_what_it_took(release, name):
    now = public_members(importlib.import_module(name))
    broken = {
        member: (was, now.get(member))
        for member, was in EXPECTED[release]["names"][name].items()
        if member not in now or not takes_the_same_calls(now[member], was)
    }
    assert broken == {}


def test_the_tour_prints_what_it_printed(release, tiny_folder):
    tour = doctest.DocTestParser().get_doctest(page(release, "tour"), {}, "tour", "tour.md", 0)
    runner, report = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE), []
    with torch.enable_grad():  # the tour turns gradients off, and this restores them afterwards
        result = runner.run(tour, out=report.append)
    assert result.attempted > 70 and not result.failed, "".join(report)


@pytest.mark.parametrize(
    "release, name, count",
    [(FIRST, "reference", 2), (FIRST, "text", 2), (SECOND, "python", 4), (SECOND, "text", 2)],
)
def test_the_python_examples_run(
    unpack, tiny_folder, small_folder, e5_folder, release, name, count
):
    unpack("models/claim-default", "models/graph-default")
    for stage in ("claim", "graph"):
        shutil.copytree(f"models/{stage}-default", f"runs/{stage}")
    examples, names = blocks(release, name, "python"), {}
    assert len(examples) == count
    for example in examples:
        exec(example, names if name == "python" else {})  # that page's build on each other


@pytest.fixture
def a_users_folder(unpack, release, name, request, monkeypatch, x):
    """Toy files under the names in the manual, and the toy model under each BERT's name."""
    unpack("models/claim-default")
    for model in [*SHORT_NAMES, SHORT_NAMES["base"]]:
        shutil.copytree("toy", model)
    for fixture in ("small_folder", "e5_folder", "tiny_folder") if release != FIRST else ():
        request.getfixturevalue(fixture)  # for the ready models
    monkeypatch.setattr("data.download._fetch", lambda name: pytest.fail(f"no {name} here"))

    count = 260 if name == "your-data" else 40  # that page labels a sample of 200
    rows = list({row["text"]: row for row in toy.posts(count)}.values())
    table = "text,label\n" + "".join(f"{row['text']},{row['label']}\n" for row in rows)
    for file in ("export.csv", "posts.csv", "many.csv", "comments.csv", "labelled.csv", "mine.csv"):
        Path(file).write_text(table)
    for file in ("posts.txt", "speech.txt"):
        Path(file).write_text("".join(f"Rent {n} rose. Fuel {n} fell.\n" for n in range(40)))
    Path("corpus.csv").write_text(f"id,label\n{x.post('bike lanes lang:en')},1\n")
    Path("debate.txt").write_text("AMY LEE: Rents doubled last year.\nBOB RAY: No, rents fell.\n")
    Path("fact_checks.csv").write_text("claim,verdict\nRent rose in town.,true\n")
    for file in ("replies.jsonl", "march.jsonl", "april.jsonl"):
        toy.write_jsonl(Path(file), toy.read_jsonl(Path("talk.jsonl").read_text())[:20])
    corpora = {"checkthat": "posts", "claimbuster": "posts", "cdcp": "comments"}
    corpora |= {"checkthat-1a": "posts", "tweeteval": "stories", "rumoureval": "talk"}
    for corpus, data in corpora.items():
        Path(corpus).mkdir()
        shutil.copy(f"{data}.jsonl", corpus)
    Path("ukp").mkdir()
    topics = itertools.cycle(["rent", "fuel", "rail"])
    toy.write_jsonl(Path("ukp/rows.jsonl"), [{**row, "topic": next(topics)} for row in rows])

    keys = contextlib.nullcontext(itertools.cycle("cn"))
    monkeypatch.setattr("claimbert.commands.label.full_screen", lambda: keys)


PAGES = ["README", "training", "your-data", "pretraining", "arguments", "collecting", "scaling"]


@pytest.mark.parametrize("release, name", [*itertools.product(ARCHIVES, PAGES), (SECOND, "digest")])
def test_the_manuals_commands_run(cli, a_users_folder, monkeypatch, release, name):
    if name == "pretraining":
        shutil.copy("labelled.csv", "labels.csv")
    if name in ("README", "arguments", "scaling"):  # they build on another page's model
        shutil.copytree("models/claim-default", "runs/demo" if name == "README" else "runs/claim")
    ran = 0
    for line in "".join(blocks(release, name, "sh")).splitlines():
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
