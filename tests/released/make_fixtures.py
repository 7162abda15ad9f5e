"""Write `0.1.0.zip`: what release 0.1.0 stores, what it makes of that, its flags and its manual.

It runs the release's own code, so give it a checkout of that commit:

    git worktree add ../release f22e8ca
    PYTHONPATH=$PWD/../release python tests/released/make_fixtures.py ../release
"""

import argparse
import contextlib
import importlib
import io
import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from weights import fill, seeded, zeros

from claimbert.cli import COMMANDS, main
from claimbert.labelling.answers import Answers
from claimbert.output.files import labelling_lock
from data import read_records
from tests import toy
from tests.claimbert.test_arguments import conversations, write_comments
from tests.claimbert.test_runs import at_step, ctrl_c
from tests.claimbert.test_tables import TEXTS
from tests.data import x_server

# Texts whose reading, or whose being duplicates, a later release might see differently.
AWKWARD = [
    "RT @amy: {}",
    "{} #north",
    "{} #south",
    "@ann-lee.bsky.social {} https://t.co/x?amp=1",
    "cafe\u0301 {}... see [1] e.g. No. 5",
]
DATA = {"graph": "comments.jsonl", "stance": "talk.jsonl", "claim": "posts.jsonl"}
RUNS = [
    *((stage, "default") for stage in ("vocab", "mlm", "nsp", "claim", "graph", "stance")),
    *((stage, "paper") for stage in ("vocab", "mlm", "nsp", "claim", "graph")),
]


def run(*arguments, status=0):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([str(each) for each in arguments]) == status
    return output.getvalue()


def write_data():
    Path("toy").mkdir()
    toy.write_toy_model(Path("toy"))
    posts = toy.posts(40)
    posts += [{**row, "text": AWKWARD[n % 5].format(row["text"])} for n, row in enumerate(posts)]
    toy.write_jsonl(Path("posts.jsonl"), posts)
    stories = [{"text": f"{row['text']}, lol. Thanks {row['text']}."} for row in posts]
    toy.write_jsonl(Path("stories.jsonl"), stories)
    write_comments(Path("comments.jsonl"), 24, 0, attacks=False)
    toy.write_jsonl(Path("talk.jsonl"), conversations(12, 0))


def write_models():
    for stage, recipe in RUNS:
        data, more = DATA.get(stage, "stories.jsonl"), ["--recipe", recipe, "--max-steps", 9]
        name = f"{stage}-{recipe}"
        run(*toy.train_arguments(stage, "toy", data, f"models/{name}", *more))
        steps = {name: 7, f"{name}-2": 12} if name == "graph-paper" else {name: 7}
        for name, step in steps.items() if stage != "vocab" else ():
            with at_step(step, ctrl_c):
                run(*toy.train_arguments(stage, "toy", data, f"stopped/{name}", *more), status=130)
    for board in list(Path().rglob("tensorboard")):  # its files are named after the machine
        shutil.rmtree(board)


def write_files():
    Path("files").mkdir()
    rows = [{"id": "1359350943356174337", "text": text} for text in TEXTS]
    toy.write_jsonl(Path("files/table.jsonl"), rows)
    for kind in ("csv", "tsv", "xlsx", "json", "csv.gz"):
        more = ["--model", "models/claim-default", "--out", f"files/table.{kind}"]
        run("predict", "files/table.jsonl", *more)
    run("clean", "posts.jsonl", "--split", "--out", "files/cleaned.csv")
    for kind in ("json", "jsonl"):
        more = ["--model", "models/graph-default", "--out", f"files/graphs.{kind}"]
        run("mine", "comments.jsonl", *more, "--threshold", 0.1)

    answers = Answers(Path("files/labels.csv"))
    labelling_lock(answers.path).touch()
    for number, record in enumerate(read_records(["posts.jsonl"])):
        if number in (0, 1, 2) or 45 <= number < 55:
            answers.add(record, ["claim", "no_claim", None][min(number, 2)], "train")

    with pytest.MonkeyPatch.context() as patch:
        for x in x_server.x.__wrapped__(patch):
            for number in range(25):
                x.post(f"tea {number}", id=str(1000 + number))
            run("collect", "search", "tea", "--limit", 13, "--out", "files/collected.jsonl")


def flags(parser, path):
    """For each command, what each of its flags takes."""
    found = {path: {}}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, operation in action.choices.items():
                found |= flags(operation, f"{path} {name}")
        else:
            for name in action.option_strings or [action.dest]:
                choices = action.choices and list(action.choices)
                found[path][name] = {"nargs": action.nargs, "choices": choices}
    return found


def expected():
    found = {"flags": {}, "names": {}, "outputs": [], "resumed": {}}
    for name in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"claimbert.commands.{name}").add_arguments(parser)
        found["flags"] |= flags(parser, name)
    for name in ("claimbert", "claimbert.pages", "bert", "tokenizer", "data"):
        found["names"][name] = importlib.import_module(name).__all__

    texts = [f"--text={text.format('rent rose in town')}" for text in AWKWARD]
    comment = "--text=We should cut rent because town rose. Thanks june!"
    commands = [["threads", "--model", "models/stance-default", "talk.jsonl"]]
    for recipe in ("default", "paper"):
        commands.append(["predict", "--model", f"models/claim-{recipe}", *texts])
        commands.append(["mine", "--model", f"models/graph-{recipe}", comment, "--threshold=0"])
    for command in commands:
        found["outputs"].append({"command": command, "output": run(*command, *toy.FAST)})

    for folder in sorted(Path("stopped").iterdir()):
        run("train", "--stage", folder.name.split("-")[0], "--out", folder, "--resume")
        sizes = {name: float(weight.norm()) for name, weight in toy.weights(folder).items()}
        facts = toy.about(folder)["training"]
        found["resumed"][folder.name] = {"sizes": facts["sizes"], "norms": sizes}
    return found


def make(release, archive):
    os.chdir(root := Path(tempfile.mkdtemp()))
    write_data()
    write_models()
    write_files()
    Path("manual").mkdir()
    for page in [release / "README.md", *release.glob("docs/*.md")]:
        shutil.copy(page, "manual")

    os.chdir(shutil.copytree(root, f"{root}-filled"))
    fill(Path(), seeded)
    (root / "expected.json").write_text(json.dumps(expected(), indent=1))
    fill(root, zeros)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as file:
        for path in sorted(path for path in root.rglob("*") if path.is_file()):
            file.write(path, path.relative_to(root))


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve(), Path(__file__).resolve().with_name("0.1.0.zip"))
