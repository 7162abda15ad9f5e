"""Build a ready model: train it, write its adapter into the package, and score it.

    python -m benchmarks.ready ready-open ready ready-tiny
    python -m benchmarks.ready ready-vectors ready-pair
    python -m benchmarks.ready ready-multi ready-multi-vectors ready-multi-pair
    python -m benchmarks.ready ready-graph ready-stance
    python -m benchmarks.ready few-labels          50 and 200 labels, from `ready` and `small`

The rumour models have benchmarks/rumour_model.py, and the student benchmarks/student.py.
Runs stay in --out, and resume. `benchmarks.claims` scores the claim and pair models.
"""

import argparse
import dataclasses
import json
import random
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks import labelled, languages
from benchmarks.common import (
    MULTI,
    corpus,
    pretraining_texts,
    print_table,
    run_claimbert,
    spliced,
    spread,
    write_jsonl,
)
from bert.checkpoint import read_weights, write_safetensors
from bert.hub import find_checkpoint
from claimbert import ready
from claimbert.models.card import model_card
from claimbert.models.folder import ModelInfo
from claimbert.models.text import plain
from data import Record, read_records
from data.corpora import CORPORA
from data.labels import labelled as with_classes

# Chosen on the validation splits, by `python -m benchmarks.claims sentences pairs --split val`.
THRESHOLDS = {
    "ready": {"claim": 0.5},
    "ready-open": {"claim": 0.5},
    "ready-tiny": {"claim": 0.5},
    "ready-pair": {"same": 0.7, "conflict": 0.45},
    "ready-multi": {"claim": 0.55},
    "ready-multi-pair": {"same": 0.7, "conflict": 0.7, "related": 0.4},
}
SAMPLED = {"claimbuster": 2000, "claimify": 1200}  # rows, read only as claim or no claim
TINY = {
    "name": "google/bert_uncased_L-2_H-128_A-2",
    "revision": "30b0a37ccaaa32f332884b96992754e246e48c5f",
}
# These validate and test the sentence models and the digest's cascade.
UNTAUGHT = {"westtexas", "alberta", "t26-colorado_floods", "t26-bohol", "tweeteval"}
UNTAUGHT |= {"t26-west_texas", "t26-philipinnes", "t26-manila"}
MOST_TAUGHT = {"goemotions": 8000, "ucc": 15000, "reddit-text": 20000, "claimbuster": 10000}
_LORA = "--dropout 0 --lora"
_MIXED = ["checkthat", "checkthat-1a"]
# Some models are trained in rounds, each going on from the one named here.
EARLIER = {"ready-open": "open-labels", "all-labels": "open-labels", "ready": "all-labels"}
EARLIER |= {"hard-pairs": "all-pairs", "ready-pair": "hard-pairs"}
EARLIER |= {"all-languages": "without-dutch", "ready-multi": "all-languages"}
HARD_ROUND = 0.75  # its share in the average with the round before it
# Each round's change adds its own rank to an adapter, and the least part is dropped.
MOST_RANK = {"e5": 16, "multi": 12}
RECIPES = {  # the stage, the corpora beside our own labels, and the flags
    "open-labels": ("claim", [], f"{_LORA} 8 --lr 1.5e-3 --epochs 2"),
    "ready-open": ("claim", ["claimify"], f"{_LORA} 8 --lr 7e-4 --max-steps 450"),
    "all-labels": ("claim", _MIXED, f"{_LORA} 8 --lr 1e-3 --epochs 1"),
    "ready": ("claim", [*_MIXED, "claimify"], f"{_LORA} 4 --lr 6e-4 --max-steps 700"),
    "ready-tiny": ("claim", [], "--teacher ready --epochs 6 --batch-size 64 --precision auto"),
    "ready-vectors": ("pair", [], f"{_LORA} 8 --lr 7e-4 --epochs 2 --vectors same"),
    "all-pairs": ("pair", [], f"{_LORA} 16 --lr 9e-4 --epochs 1"),
    "hard-pairs": ("pair", [], f"{_LORA} 8 --lr 7e-4 --epochs 1"),
    "ready-pair": ("pair", [], f"{_LORA} 8 --lr 6e-4 --epochs 1"),
    "without-dutch": ("claim", [], f"{_LORA} 8 --lr 1.5e-3 --epochs 1"),
    "all-languages": ("claim", ["checkthat-multi"], f"{_LORA} 8 --lr 8e-4 --epochs 1"),
    "ready-multi": ("claim", [], f"{_LORA} 4 --lr 6e-4 --epochs 1"),
    "ready-multi-vectors": ("pair", [], f"{_LORA} 8 --lr 5e-4 --epochs 1 --vectors same"),
    "ready-multi-pair": ("pair", [], f"{_LORA} 12 --lr 1e-3 --epochs 1"),
    "ready-graph": ("graph", ["cdcp"], "--lora 8"),
    "ready-stance": ("stance", ["rumoureval"], "--lora 8"),
}


def is_multilingual(name: str) -> bool:
    return "multi" in name or name in ("without-dutch", "all-languages")


def base_of(name: str) -> dict[str, str]:
    if is_multilingual(name):
        return MULTI
    if name == "ready-tiny":
        return TINY
    is_on_e5 = RECIPES[name][0] in ("claim", "pair")
    return ready.E5 if is_on_e5 else ready.BASE


def base_folder(name: str) -> Path:
    return find_checkpoint(base_of(name)["name"], revision=base_of(name)["revision"])


def in_five_grades(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    for row in rows:
        if row["stands_alone"] == "no" and row["label"] != "trivial":
            row["label"] = "fragment"
    return rows


def graded_sentences(name: str) -> list[dict[str, str]]:
    """Our sentences in five grades, and a sample of other corpora's in two."""
    rows, is_open = in_five_grades(labelled.sentences("train", "val")), "open" in name
    rows = [row for row in rows if row["source"] in labelled.OPEN or not is_open]
    rows = [row for row in rows if row["batch"] != "3"]  # a round on these gained nothing
    spelt = {"not_factual": "no_claim", "unimportant": "claim"}
    for row in labelled.table(labelled.FOLDER / "ready_examples.tsv"):
        rows.append(row | {"label": spelt.get(row["label"], row["label"]), "split": "train"})
    known = {labelled.hash_of(row["text"]) for row in rows}
    for each, count in SAMPLED.items():
        records, _ = with_classes(read_records([corpus(each)]), binary=True)
        for record in random.Random("ready-open" if is_open else "ready").sample(records, count):
            if labelled.hash_of(record.text) not in known:
                rows.append({"text": record.text, "label": str(record.label), "split": "train"})
    return [{key: row[key] for key in ("text", "label", "split")} for row in rows]


def unlabelled_texts(name: str) -> list[dict[str, str]]:
    """Sentences, as a digest reads them, and whole posts, as `predict` does."""
    draw, tweets = random.Random(0), pretraining_texts("checkthat")
    texts = [*tweets, *spliced(tweets, 8000), *pretraining_texts("claimify")]
    texts += [row["text"] for row in labelled.sentences("train") if row["source"] == "written"]
    for source in (source for source in labelled.SOURCES if source not in UNTAUGHT):
        some = list(dict.fromkeys(labelled.sentences_of(source)))
        texts += draw.sample(some, min(len(some), MOST_TAUGHT.get(source, len(some))))
    held_out = [row["text"] for row in labelled.sentences("val", "test")]
    records = read_records([corpus(each) for each in _MIXED])
    held_out += [record.text for record in records if record.split in ("val", "test")]
    barred = set(map(labelled.hash_of, held_out))
    distinct = {labelled.hash_of(text): text for text in texts if len(plain(text).split()) > 2}
    return [{"text": text} for key, text in distinct.items() if key not in barred]


def claim_pairs(name: str) -> list[dict[str, str]]:
    """Batch 3 was labelled where `all-pairs` went wrong, and only later rounds read that."""
    rows = [row for row in labelled.pairs("train", "val") if row["source"] in labelled.OPEN]
    val, hard = [r for r in rows if r["split"] == "val"], [r for r in rows if r["batch"] == "3"]
    rows = [row for row in rows if row["split"] == "train" and row["batch"] != "3"]
    restated = [row for row in rows if row.get("file") == "claims-restated"]
    rows = [row for row in rows if row.get("file") != "claims-restated"]
    reordered = [row for row in rows if row.get("file") == "claims-order"]
    if name == "ready-vectors":  # a claim's opposite should stay near it, so as to be found
        rows = [row for row in rows if row.get("file") != "claims-order"]
        rows, val = (
            [r for r in each if (r["batch"], r["label"]) != ("written", "conflict")]
            for each in (rows, val)
        )
    elif name == "all-pairs":
        rows += reordered
        rows += map(swapped, rows[:])
    elif name == "ready-pair":
        draw = random.Random(1)
        framed = draw.sample([*with_lead_ins(rows + restated, draw)], 700)
        rows = [*restated, *framed, *draw.sample(hard, 600), *draw.sample(rows, 7000)]
        rows = [swapped(row) if draw.random() < 0.5 else row for row in rows]
    else:
        draw = random.Random(0)
        rows = [*reordered, *with_lead_ins(rows, draw), *draw.sample(rows, 4500)]
        rows = [swapped(row) if draw.random() < 0.5 else row for row in rows]
        rows += [*hard, *map(swapped, hard)]
    return plain_pairs(rows + val)


def plain_pairs(rows: list[dict[str, str]]) -> list[dict[str, str]]:
    found = (
        {key: plain(row[key]) for key in ("text", "text_pair")}
        | {key: row[key] for key in ("label", "split")}
        for row in rows
    )
    return [row for row in found if row["text"] and row["text_pair"]]


def multilingual_sentences(name: str) -> list[dict[str, str]]:
    """The first round leaves Dutch out, to show how a language fares that was never trained on."""
    draw, is_first = random.Random(0), name == "without-dutch"

    def share(rows: list[dict[str, str]], first: int, second: int) -> list[dict[str, str]]:
        rows = draw.sample(rows, len(rows))
        return rows[:first] if is_first else (rows * 2)[first : first + second]

    english = [row for row in graded_sentences("ready") if row["split"] == "train"]
    others = in_five_grades(labelled.sentences("train", "val", english=False))
    rows = [row for row in others if row["split"] == "val"]
    if name == "ready-multi":  # more of the languages that the round before it saw least
        sizes = {"Dutch": 1400, "Bulgarian": 500, "Arabic": 500, "German": 2200, "English": 3000}
        for language, size in sizes.items():
            rows += draw.sample(languages.posts(language, "train"), size)
        rows += draw.sample([row for row in english + others if row["split"] == "train"], 1800)
        return [{key: row[key] for key in ("text", "label", "split")} for row in rows]
    rows += share(english, 5500, 2500)
    rows += share([row for row in others if row["split"] == "train"], 3000, 2500)
    for language in languages.TRAINED:
        posts = languages.posts(language, "train")
        if is_first or language in ("English", "German"):
            rows += share(posts, 1100 * (language != "Dutch"), 1700)
        else:  # the corpus itself says which are claims
            rows += [row for row in posts if row["label"] == "check_worthy"]
    return [{key: row[key] for key in ("text", "label", "split")} for row in rows]


def multilingual_pairs(name: str) -> list[dict[str, str]]:
    draw, others = random.Random(0), labelled.pairs("train", "val", english=False)
    english = [row for row in labelled.pairs("train") if row["source"] in labelled.OPEN]
    written, real = ([r for r in english if (r["source"] == "written") == w] for w in (True, False))
    if name.endswith("vectors"):
        rows = [*others, *draw.sample(written, 1000), *draw.sample(real, 2500)]
        return plain_pairs([r for r in rows if (r["batch"], r["label"]) != ("written", "conflict")])
    rows = [*others, *(r for r in others if r["batch"] == "written"), *draw.sample(real, 5000)]
    rows += [*draw.sample(written, 7500), *draw.sample([*with_lead_ins(written, draw)], 1000)]
    return plain_pairs([swapped(row) if draw.random() < 0.5 else row for row in rows])


def swapped(row: dict[str, str]) -> dict[str, str]:
    return row | {"text": row["text_pair"], "text_pair": row["text"]}


def with_lead_ins(rows: list[dict[str, str]], draw: random.Random) -> Iterator[dict[str, str]]:
    """Near copies of the written claims. Without them, all with the same words seem to conflict."""
    frames = labelled.table(labelled.FOLDER / "written/lead-ins.tsv")

    def framed(text: str, label: str) -> str:
        frame = draw.choice([each["frame"] for each in frames if each["label"] == label])
        return frame.format(text.rstrip(".") if draw.random() < 0.5 else text)

    for row in (row for row in rows if row["source"] == "written" and row["label"] == "conflict"):
        one, other = draw.sample([row["text"], row["text_pair"]], 2)
        if row["file"] == "claims-order":
            yield row | {"text": framed(one, "same"), "text_pair": other}
            yield row | {"text": framed(other, "same"), "text_pair": other, "label": "same"}
        label = "same" if draw.random() < 0.8 else "conflict"
        yield row | {"text": framed(one, label), "text_pair": one, "label": label}


def train(name: str, out: Path) -> Path:
    stage, corpora, flags = RECIPES[name]
    if (out / name / "claimbert.json").exists():
        return out / name
    data = [corpus(each) for each in corpora]
    if name == "all-languages":
        data = sorted(data[0].glob("*_1B_*"))
    own = out / f"{name}.jsonl"
    if name != "ready-pair":
        init = train(EARLIER[name], out) if name in EARLIER else base_folder(name)
    elif not (init := out / f"{EARLIER[name]}-adapter").exists():
        export(train(EARLIER[name], out), EARLIER[name], init)
    out.mkdir(parents=True, exist_ok=True)
    if stage in ("claim", "pair"):
        make = claim_pairs if stage == "pair" else graded_sentences
        if is_multilingual(name):
            make = multilingual_pairs if stage == "pair" else multilingual_sentences
        make = unlabelled_texts if name == "ready-tiny" else make
        data.append(own if own.exists() else write_jsonl(own, make(name)))
    more = ["--precision", "fp32", *flags.split(), "--out", out / name, "--resume"]
    run_claimbert("train", "--stage", stage, "--init", init, "--data", *data, *more)
    return out / name


def export(trained: Path, name: str, folder: Path) -> None:
    """LoRA changes a layer by a matrix of low rank, which an SVD recovers."""
    info, base = ModelInfo.read(trained), base_of(name)
    assert info is not None
    rank, before, adapter = info.training["settings"]["lora"], read_weights(base_folder(name)), {}
    rank = MOST_RANK["multi" if is_multilingual(name) else "e5"] if name in EARLIER else rank
    weights = read_weights(trained)
    if name == "hard-pairs":  # this round mends near copies, but alone it merges more conflicts
        earlier = read_weights(trained.with_name(EARLIER[name]))
        weights = {key: earlier[key].lerp(weight, HARD_ROUND) for key, weight in weights.items()}
    for key, weight in weights.items():
        if key.startswith("bert.embeddings.") or (key in before and weight.equal(before[key])):
            continue  # frozen
        if rank and key.startswith("bert.encoder."):
            left, sizes, right = torch.linalg.svd(weight - before[key], full_matrices=False)
            assert name in EARLIER or sizes[rank] < 1e-3 * sizes[0], key
            adapter[f"{key}.up"] = (left * sizes.sqrt())[:, :rank].half()
            adapter[f"{key}.down"] = (sizes.sqrt()[:, None] * right)[:rank].half()
        else:
            adapter[key] = weight.half()

    stage, data, _ = RECIPES[name]
    places = {"init": f"{base['name']} at {base['revision']}", "out": name, "lora": rank}
    if name == "ready-tiny":
        data = ["checkthat", *SAMPLED, "unlabelled posts from all sources (docs/labels.md)"]
    elif stage in ("claim", "pair"):
        is_open = name != "ready" and not is_multilingual(name)
        kept = "openly licensed" if is_open else "all"
        if is_multilingual(name):
            data = [*_MIXED, "checkthat-multi", "checkthat-spanish", "germeval"]
            data = data if stage == "claim" else ["checkthat-multi"]
        data = [*dict.fromkeys([*data, *SAMPLED])] if stage == "claim" else data
        data = [
            *data,
            f"model-labelled and model-written rows from {kept} sources (docs/labels.md)",
        ]
    settings = info.training["settings"] | places | {"data": data}
    info = dataclasses.replace(
        info,
        base=base,
        training=info.training | {"settings": settings},
        thresholds=THRESHOLDS.get(name, info.thresholds),
        claim_meaning="a statement of fact that can be verified" if info.graded else None,
        corpora=sorted({*info.corpora, *data} & CORPORA.keys()),
    )
    folder.mkdir(exist_ok=True)
    write_safetensors(folder / "adapter.safetensors", adapter)
    (folder / "README.md").write_text(model_card(info), encoding="utf-8")
    info.write(folder)


def evaluate(model: object, data: Path, *more: str) -> dict:
    return json.loads(
        run_claimbert("evaluate", "--model", model, "--data", data, "--json", *more).output
    )


def figure(scores: dict, name: str) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(scores[name], *scores[f"{name}_interval"])


def report(name: str) -> None:
    stage, [data], _ = RECIPES[name]
    main = "link_f1" if stage == "graph" else "macro_f1"
    rows = [(f"test split, {main}", figure(evaluate(name, corpus(data)), main))]
    print_table([name, "Score (95% interval)"], rows)


def few_labels(out: Path) -> None:
    """Train with the defaults on some of PoliClaim's dev, and score its test split."""
    records, _ = with_classes(read_records([corpus("policlaim") / "dev"]))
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
    parser.add_argument(
        "names", nargs="+", choices=[*(RECIPES.keys() - EARLIER.values()), "few-labels"]
    )
    parser.add_argument("--out", type=Path, default=Path("runs/ready"))
    args = parser.parse_args()
    for name in args.names:
        if name == "few-labels":
            few_labels(args.out)
        else:
            export(train(name, args.out), name, ready.FOLDER / name)
            if RECIPES[name][0] in ("graph", "stance"):
                report(name)


if __name__ == "__main__":
    main()
