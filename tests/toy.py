"""A toy model, and invented data that it can learn in a few seconds."""

import json
import random
import subprocess
import sys
from pathlib import Path

import torch

from bert import BertConfig, BertModel
from bert.checkpoint import read_safetensors, stored_name, write_safetensors
from bert.heads import BertPretrainer
from claimbert.cli import main
from tokenizer import WordPieceTokenizer

ROOT = Path(__file__).resolve().parent.parent
THINGS = ["rent", "bread", "fuel", "water", "power", "rail", "milk", "tax"]
PLACES = ["north", "south", "east", "west", "town", "city", "coast", "hills"]
TIMES = ["today", "monday", "friday", "june", "winter", "summer"]
OTHERS = "rose fell doubled hello thanks wow we should cut because in so yes no why lol"
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789.,?!"
PIECES = list(
    dict.fromkeys(
        [
            *("[PAD]", "[unused0]", "[unused1]", "[unused2]", "[unused3]"),
            *("[UNK]", "[CLS]", "[SEP]", "[MASK]"),
            *(*LETTERS, *(f"##{letter}" for letter in LETTERS)),
            *(*THINGS, *PLACES, *TIMES, *OTHERS.split()),
        ]
    )
)
CONFIG = BertConfig(len(PIECES), 32, 2, 2, 64, max_position_embeddings=64, initializer_range=0.1)
FAST = ["--device", "cpu", "--precision", "fp32"]


def write_toy_model(folder):
    torch.manual_seed(0)
    model = BertPretrainer(BertModel(CONFIG))
    weights = {stored_name(name): weight for name, weight in model.state_dict().items()}
    write_safetensors(folder / "model.safetensors", weights)
    (folder / "config.json").write_text(json.dumps(CONFIG.to_json()))
    (folder / "vocab.txt").write_text("\n".join(PIECES) + "\n")
    return folder


def toy_tokenizer():
    return WordPieceTokenizer(PIECES)


def posts(count=160, seed=0):
    """A post is a claim if it says that something rose, fell or doubled."""
    draw, rows = random.Random(seed).choice, []
    for index in range(count):
        verb = draw(["rose", "fell", "doubled"] if index % 2 else ["hello", "thanks", "wow"])
        before = "lol " * draw([0, 0, 3, 9])
        text = f"{before}{draw(THINGS)} {verb} in {draw(PLACES)} {draw(TIMES)}"
        rows.append({"text": text, "label": "claim" if index % 2 else "no_claim"})
    return rows


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def about(folder):
    return json.loads((folder / "claimbert.json").read_text())


def weights(folder):
    return read_safetensors(folder / "model.safetensors")


def same_weights(one, other):
    return (one / "model.safetensors").read_bytes() == (other / "model.safetensors").read_bytes()


def train_arguments(stage, init, data, out, *more):
    rate = [] if "--lr" in more else ["--lr", "3e-3"]
    paths = ["--init", init, "--data", data, "--out", out]
    return [str(each) for each in ["train", "--stage", stage, *paths, *FAST, *rate, *more]]


def train(*arguments):
    assert main(train_arguments(*arguments)) == 0
    return arguments[3]


def interrupt(*arguments):
    raise KeyboardInterrupt


def start(arguments, launcher=(), **options):
    """Start a command as a process of its own."""
    command = [sys.executable, *launcher, "-m", "claimbert", *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True, **options)


def finish(process, status=0):
    try:
        _, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return errors
