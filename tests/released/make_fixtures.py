"""Write `COMMIT.zip`: what a release stores, and what it makes of that.

It runs the release's own code and test helpers, so give it a checkout of that commit:

    git worktree add ../release e826ca5
    PYTHONPATH=$PWD/../release python tests/released/make_fixtures.py e826ca5
"""

import contextlib
import io
import json
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from outlines import learnt, parsed
from weights import fill, forget_progress, seeded, zeros

from claimbert.cli import main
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

# Since e826ca5: more kinds of run, each with its stage first in its name.
MIXED = ["--data", "debates.csv", "posts.jsonl"]
KINDS = {
    "claim-weights": ["--data", "skewed.jsonl", "--balance", "weights"],
    "claim-sample": ["--data", "skewed.jsonl", "--balance", "sample"],
    "claim-overlap": ["--data", "overlap.jsonl"],
    "claim-grades": ["--data", "debates.csv"],
    "claim-mixed": MIXED,
    "claim-mixed-soft": ["--data", "debates.csv", "skewed.jsonl", "--balance", "soft"],
    "claim-mixed-overlap": ["--data", "debates.csv", "overlap.jsonl"],
    "claim-mixed-binary": [*MIXED, "--binary"],
    "claim-graded": ["--init", "models/claim-mixed"],
    "claim-teacher": ["--teacher", "models/claim-mixed"],
    "claim-lora": ["--lora", 2],
}
REPEATS = {"seeds": ["--seeds", 2], "folds": ["--folds", 2]}
FROM_READY = {
    "init": ["--init", "ready", "--lora", 8, "--lr", 3e-4],
    "init-tiny": ["--init", "ready-tiny", "--lora", 8, "--lr", 3e-4],
    "teacher": ["--teacher", "ready"],
}


def run(*arguments, status=0):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main([str(each) for each in arguments]) == status
    return output.getvalue()


def write_data():
    Path("toy").mkdir()
    fill(toy.write_toy_model(Path("toy")), seeded)
    posts = toy.posts(40)
    posts += [{**row, "text": AWKWARD[n % 5].format(row["text"])} for n, row in enumerate(posts)]
    toy.write_jsonl(Path("posts.jsonl"), posts)
    stories = [{"text": f"{row['text']}, lol. Thanks {row['text']}."} for row in posts]
    toy.write_jsonl(Path("stories.jsonl"), stories)
    write_comments(Path("comments.jsonl"), 24, 0, attacks=False)
    toy.write_jsonl(Path("talk.jsonl"), conversations(12, 0))


def write_later_data():
    from tests.claimbert.test_mixture import write_claimbuster

    posts = toy.read_jsonl(Path("posts.jsonl").read_text())
    write_claimbuster(Path("debates.csv"), 45)
    skewed = [row for n, row in enumerate(toy.posts(120, 1)) if n % 2 or n % 6 == 0]
    toy.write_jsonl(Path("skewed.jsonl"), skewed)
    tests = [{**row, "split": "test"} for row in posts[:12] + toy.posts(6, 2)]
    toy.write_jsonl(Path("overlap.jsonl"), [{**row, "split": "train"} for row in posts] + tests)
    toy.write_jsonl(Path("few.jsonl"), posts[:20])


def train(stage, out, *more, stop_at=None):
    """Without dropout, whose draws depend on the shapes that a release computes in."""
    more = ["--max-steps", 9, "--dropout", 0, *more] if stage != "vocab" else more
    command = toy.train_arguments(stage, "toy", DATA.get(stage, "stories.jsonl"), out, *more)
    with at_step(stop_at, ctrl_c):
        run(*command, status=130 if stop_at else 0)
    fill(Path(out), seeded)
    for path in Path(out).rglob("claimbert.json"):
        if "checksums" in (info := json.loads(path.read_text())):
            from claimbert.models.folder import checksums

            path.write_text(json.dumps(info | {"checksums": checksums(path.parent)}, indent=2))


def write_models(kinds):
    for name, more in kinds.items():
        stage = name.split("-")[0]
        train(stage, f"models/{name}", *more)
        steps = {name: 7, f"{name}-2": 12} if name == "graph-paper" else {name: 7}
        for name, step in steps.items() if stage != "vocab" else ():
            train(stage, f"stopped/{name}", *more, stop_at=step)


def write_later_runs():
    for name, more in REPEATS.items():
        train("claim", f"repeats/{name}", "--data", "overlap.jsonl", *more)
        train("claim", f"repeats/{name}-stopped", "--data", "overlap.jsonl", *more, stop_at=16)
    for name, more in FROM_READY.items():  # their checkpoints are large, and run.json will do
        train(
            "claim",
            out := f"ready/{name}",
            "--data",
            "few.jsonl",
            "--max-steps",
            3,
            *more,
            stop_at=1,
        )
        forget_progress(Path(out))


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


def expected():
    found = {"outputs": {}, "resumed": {}, "restarted": {}}
    texts = [f"--text={text.format('rent rose in town')}" for text in AWKWARD]
    comment = "--text=We should cut rent because town rose. Thanks june!"
    commands = [["threads", "--model", "models/stance-default", "talk.jsonl"]]
    for model in sorted(Path("models").glob("claim-*")):
        commands.append(["predict", "--model", model.as_posix(), *texts])
    for recipe in ("default", "paper"):
        commands.append(["mine", "--model", f"models/graph-{recipe}", comment, "--threshold=0"])
    for command in commands:
        found["outputs"][command[2]] = {"command": command, "output": run(*command, *toy.FAST)}

    for folder in sorted(Path("stopped").iterdir()):
        if (stage := folder.name.split("-")[0]) in ("claim", "stance"):
            forget_progress(copy := shutil.copytree(folder, Path("restarted", folder.name)))
            found["restarted"][folder.name] = learnt(resume(stage, copy), seeded)
        found["resumed"][folder.name] = learnt(resume(stage, folder), seeded)
    return found


def resume(stage, folder):
    run("train", "--stage", stage, "--out", folder, "--resume", *toy.FAST)
    return folder


def later_expected():
    def result(*command):
        return parsed(run(*command, *toy.FAST))

    found = {"repeats": {}}
    for name in REPEATS:
        scores = result(
            "evaluate", "--model", f"repeats/{name}", "--data", "overlap.jsonl", "--json"
        )
        resumed = resume("claim", Path(f"repeats/{name}-stopped")) / "scores.json"
        found["repeats"][name] = {"scores": scores, "resumed": json.loads(resumed.read_text())}
    return found


def make(commit, archive):
    is_first = commit == "f22e8ca"
    os.environ["CLAIMBERT_CACHE"] = tempfile.mkdtemp()
    os.chdir(root := Path(tempfile.mkdtemp()))
    write_data()
    write_models({f"{stage}-{recipe}": ["--recipe", recipe] for stage, recipe in RUNS})
    if not is_first:
        write_later_data()
        write_models(KINDS)
        write_later_runs()
    for board in list(Path().rglob("tensorboard")):  # its files are named after the machine
        shutil.rmtree(board)
    write_files()

    os.chdir(shutil.copytree(root, f"{root}-used"))
    results = expected() | ({} if is_first else later_expected())
    (root / "expected.json").write_text(json.dumps(results))
    fill(root, zeros)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_LZMA) as file:
        for path in sorted(path for path in root.rglob("*") if path.is_file()):
            file.write(path, path.relative_to(root))


if __name__ == "__main__":
    make(sys.argv[1], Path(__file__).resolve().with_name(f"{sys.argv[1]}.zip"))
