"""Build a ready model: train it, write its adapter into the package, and score it.

    python -m benchmarks.ready ready
    python -m benchmarks.ready ready-graph ready-stance
    python -m benchmarks.ready ready-tiny    a teacher that goes on from `ready`, then its student
    python -m benchmarks.ready open          the openly licensed corpora alone; not shipped
    python -m benchmarks.ready few-labels    50 and 200 labels, from `ready` and from `small`

Runs stay in --out, and resume. `ready_examples.tsv` is model-written and model-labelled.
"""

import argparse
import csv
import dataclasses
import json
import random
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import (
    corpus,
    pretraining_texts,
    print_table,
    run_claimbert,
    spliced,
    spread,
    write_jsonl,
)
from bert.checkpoint import read_weights
from bert.hub import find_checkpoint
from bert.safetensors import write_safetensors
from claimbert import ClaimDetector, ready
from claimbert.evaluation import metrics
from claimbert.models.card import model_card
from claimbert.models.folder import ModelInfo
from claimbert.ready import BASE
from data import Record, read_records
from data.labels import labelled

EXAMPLES = Path(__file__).with_name("ready_examples.tsv")
OPEN = ["claimbuster", "claimify", EXAMPLES.name]
TINY = {
    "name": "google/bert_uncased_L-2_H-128_A-2",
    "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f",
}
THRESHOLDS = {
    "ready": 0.4,
    "ready-tiny": 0.4,
}  # the best on CheckThat's and PoliClaim's dev together
SAMPLED = {"claimbuster": 4000, "claimify": 1500}  # rows for the teacher, so that tweets count more
SPLICED = 8000  # more tweets for the student, made of halves of CheckThat's training ones
_MIXED = "--batch-size 32 --lr 1.5e-3"
RECIPES = {  # the stage, its data and its flags
    "ready": ("claim", ["checkthat", "checkthat-1a", *OPEN], f"{_MIXED} --lora 8 --epochs 1"),
    "open": ("claim", OPEN, f"{_MIXED} --lora 16 --balance weights --max-steps 500"),
    "ready-graph": ("graph", ["cdcp"], "--lora 8"),
    "ready-stance": ("stance", ["rumoureval"], "--lora 8"),
    "teacher": ("claim", ["checkthat", "checkthat-1a", *OPEN], "--batch-size 32 --epochs 2"),
    "ready-tiny": ("claim", ["checkthat", "lesa", *OPEN], "--epochs 5"),
}


def base_of(name: str) -> dict[str, str]:
    return TINY if name == "ready-tiny" else BASE


def base_folder(name: str) -> Path:
    return find_checkpoint(base_of(name)["name"], revision=base_of(name)["revision"])


def sample(name: str, out: Path) -> Path:
    [source] = corpus(name).glob("*.csv")
    with source.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    out.mkdir(parents=True, exist_ok=True)
    with (path := out / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *random.Random(0).sample(rows, SAMPLED[name])])
    return path


def train(name: str, out: Path) -> Path:
    stage, data, flags = RECIPES[name]
    paths = {each: EXAMPLES if each == EXAMPLES.name else corpus(each) for each in data}
    more = [*flags.split(), "--precision", "fp32", "--out", out / name, "--resume"]
    init: object = base_folder(name)
    if name == "teacher":
        init, paths = "ready", paths | {each: sample(each, out) for each in SAMPLED}
    elif name == "ready-tiny":
        more += ["--teacher", train("teacher", out)]
        tweets = spliced(pretraining_texts("checkthat"), SPLICED)
        paths["spliced"] = write_jsonl(out / "spliced.jsonl", ({"text": text} for text in tweets))
    run_claimbert("train", "--stage", stage, "--init", init, "--data", *paths.values(), *more)
    return out / name


def export(trained: Path, name: str) -> None:
    """LoRA changes a layer by a matrix of low rank, which an SVD recovers."""
    info, base = ModelInfo.read(trained), base_of(name)
    assert info is not None
    rank, before, adapter = info.training["settings"]["lora"], read_weights(base_folder(name)), {}
    for key, weight in read_weights(trained).items():
        if key.startswith("bert.embeddings.") or (key in before and weight.equal(before[key])):
            continue  # frozen
        if rank and key.startswith("bert.encoder."):
            left, sizes, right = torch.linalg.svd(weight - before[key], full_matrices=False)
            assert sizes[rank] < 1e-3 * sizes[0], key
            adapter[f"{key}.up"] = (left * sizes.sqrt())[:, :rank].half()
            adapter[f"{key}.down"] = (sizes.sqrt()[:, None] * right)[:rank].half()
        else:
            adapter[key] = weight.half()

    data = RECIPES[name][1]
    own = {EXAMPLES.name: f"benchmarks/{EXAMPLES.name} (model-written and model-labelled)"}
    places = {"init": f"{base['name']} at {base['revision']}", "out": name}
    if info.training["settings"].get("teacher"):
        places["teacher"] = "ready, trained further in all its weights (benchmarks/ready.py)"
        data = [*data, f"{SPLICED:,} tweets spliced from checkthat's training split"]
    settings = info.training["settings"] | places | {"data": [own.get(d, d) for d in data]}
    info = dataclasses.replace(info, base=base, training=info.training | {"settings": settings})
    if info.graded:
        meaning = "a statement of fact that can be verified"
        info = dataclasses.replace(
            info, claim_meaning=meaning, thresholds={"claim": THRESHOLDS[name]}
        )
    (folder := ready.FOLDER / name).mkdir(exist_ok=True)
    write_safetensors(folder / "adapter.safetensors", adapter)
    (folder / "README.md").write_text(model_card(info), encoding="utf-8")
    info.write(folder)


def evaluate(model: object, data: Path, *more: str) -> dict:
    return json.loads(
        run_claimbert("evaluate", "--model", model, "--data", data, "--json", *more).output
    )


def figure(scores: dict, name: str) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(scores[name], *scores[f"{name}_interval"])


def check_worthy_auc(model: object, split: str = "test") -> str:
    """How often a check-worthy tweet (task 1A) ranks above another tweet of task 1B."""
    worthy = {r.id for r in read_records([corpus("checkthat-1a")]) if r.label == "1"}
    rows = [record for record in read_records([corpus("checkthat")]) if record.split == split]
    found = ClaimDetector.load(str(model)).predict([row.text for row in rows])
    scores = np.array([each.probabilities["check_worthy"] for each in found])
    gold = np.array([row.id in worthy for row in rows])

    def auc(some: np.ndarray) -> float:
        return (np.sign(scores[some][gold[some], None] - scores[some][~gold[some]]).mean() + 1) / 2

    draws = np.random.default_rng(0).integers(len(rows), size=(metrics.RESAMPLES, len(rows)))
    interval = metrics.interval([auc(draw) for draw in draws])
    return figure({"auc": auc(np.arange(len(rows))), "auc_interval": interval}, "auc")


def report(name: str, model: object) -> None:
    stage, data, _ = RECIPES[name]
    scores = evaluate(model, corpus("checkthat" if stage == "claim" else data[0]))
    main = "link_f1" if stage == "graph" else "macro_f1"
    rows = [(f"test split, {main}", figure(scores, main))]
    if stage == "claim":
        rows.append(
            ("PoliClaim, accuracy", figure(evaluate(model, corpus("policlaim")), "accuracy"))
        )
        rows.append(("check-worthy among dev_test, AUC", check_worthy_auc(model)))
    print_table([name, "Score (95% interval)"], rows)


def few_labels(out: Path) -> None:
    """Train with the defaults on some of PoliClaim's dev, and score its test split."""
    records, _ = labelled(read_records([corpus("policlaim") / "dev"]))
    rows = []
    for size in (50, 200):
        for init in ("small", "ready"):
            found = []
            for seed in range(3):
                some: list[Record] = random.Random(seed).sample(records, size)
                data = write_jsonl(
                    out / "few.jsonl", ({"text": r.text, "label": r.label} for r in some)
                )
                more = [
                    "--seed",
                    seed,
                    "--out",
                    (model := out / f"{init}-{size}-{seed}"),
                    "--resume",
                ]
                run_claimbert("train", "--stage", "claim", "--init", init, "--data", data, *more)
                found.append(evaluate(model, corpus("policlaim"))["accuracy"])
            rows.append((size, init, spread(found)))
    print_table(["Labels", "--init", "Accuracy: mean (range) of 3 seeds"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="+", choices=[*RECIPES, "few-labels"])
    parser.add_argument("--out", type=Path, default=Path("runs/ready"))
    args = parser.parse_args()
    for name in args.names:
        if name == "few-labels":
            few_labels(args.out)
        elif name in ready.ALL:
            export(train(name, args.out), name)
            report(name, name)
        else:
            report(name, train(name, args.out))


if __name__ == "__main__":
    main()
