"""The starter set: model-written, model-labelled data that lets every stage run."""

from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def starter_file(stage: str) -> str:
    names = {"graph": "comments.jsonl", "stance": "conversations.jsonl", "pair": "pairs.jsonl"}
    return str(FOLDER / names.get(stage, "posts.jsonl"))
