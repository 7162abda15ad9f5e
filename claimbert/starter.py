"""Where the starter set lies: model-written, model-labelled data that lets every stage run."""

from pathlib import Path

import data

FOLDER = Path(data.__file__).resolve().parent / "starter"


def starter_file(stage: str) -> str:
    names = {"graph": "comments.jsonl", "stance": "conversations.jsonl"}
    return str(FOLDER / names.get(stage, "posts.jsonl"))
