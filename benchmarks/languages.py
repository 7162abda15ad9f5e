"""Score claim detection and matching in other languages.

    python -m benchmarks.languages claims match
    python -m benchmarks.languages claims --split val --models runs/ready/without-dutch

Intervals are 95%, by the bootstrap over rows.
"""

import argparse
import functools
import json
from pathlib import Path

import numpy as np

from benchmarks.claims import auc, figure, macro_f1
from benchmarks.common import corpus, print_table
from claimbert import ClaimDetector
from claimbert.analyst.digest.check_index import CheckIndex
from claimbert.analyst.digest.matching import match_posts
from claimbert.analyst.digest.models import MULTILINGUAL, Choice, Models, Options
from claimbert.analyst.digest.records import Check
from claimbert.analyst.digest.scoring import Reader
from data import Columns, read_records
from data.labels import labelled as with_classes

TRAINED = {  # each language's posts, and those that say which claims are worth checking
    "Dutch": ("checkthat-multi/*dutch_1B*", "checkthat-multi/*dutch_1A*"),
    "Bulgarian": ("checkthat-multi/*bulgarian_1B*", "checkthat-multi/*bulgarian_1A*"),
    "Arabic": ("checkthat-multi/*arabic_1B*", "checkthat-multi/*arabic_1A*"),
    "German": ("germeval/*.csv", None),
    "English": ("checkthat/*.tsv", "checkthat-1a/*.tsv"),
}
_NORMALISED = {"German": "deu", "French": "fra", "Spanish": "spa", "Hindi": "hi"}
_GERMAN_VAL = 8  # GermEval has no validation split, so one training comment in so many serves


@functools.cache
def _rows(language: str) -> list[dict[str, str]]:
    own, graded = (
        list(read_records(sorted(corpus("").glob(files)))) if files else []
        for files in TRAINED[language]
    )
    worthy, rows = {row.text for row in graded if row.label == "1"}, []
    for number, row in enumerate(with_classes(own)[0]):
        is_val = language == "German" and row.split == "train" and number % _GERMAN_VAL == 0
        label = "check_worthy" if row.label == "claim" and row.text in worthy else str(row.label)
        rows.append(
            {"text": row.text, "label": label, "split": "val" if is_val else str(row.split)}
        )
    return rows


def posts(language: str, split: str) -> list[dict[str, str]]:
    """No training post has the text of one that is held out."""
    held_out = {row["text"] for row in _rows(language) if row["split"] != "train"}
    rows = [row for row in _rows(language) if row["split"] == split]
    return [row for row in rows if split != "train" or row["text"] not in held_out]


def claims(models: list[str], split: str) -> None:
    table = [[f"{name} ({len(posts(name, split))})"] for name in TRAINED]
    for model in models:
        detector = ClaimDetector.load(model, precision="fp32")
        for language, row in zip(TRAINED, table, strict=True):
            rows = posts(language, split)
            found = detector.predict([each["text"] for each in rows])
            gold = [each["label"] != "no_claim" for each in rows]
            row.append(figure(macro_f1, gold, [each.label == "claim" for each in found]))
            row.append(figure(auc, gold, [-each.probabilities["no_claim"] for each in found]))
    print_table([split, *(name for m in models for name in (f"{m}: macro-F1", "AUC"))], table)


def match(translations: dict[str, str]) -> None:
    """Each post of a dev file searches that file's claims, and then their translations."""
    table, models = [], Models(Choice(MULTILINGUAL), Options())
    for language, code in _NORMALISED.items():
        path = corpus("normalised-claims") / f"dev-{code}.csv"
        rows = list(read_records([path], Columns(text="post", label="normalized claim")))
        own = {str(row.label): str(row.label) for row in rows}
        table.append([f"{language} ({len(rows)} posts, {len(own)} claims)"])
        for texts in (own, translations):
            if not own.keys() <= texts.keys():
                table[-1].append("")
                continue
            index = CheckIndex([Check(claim, texts[claim]) for claim in own], Reader(models))
            found = match_posts([row.text for row in rows], index, models, 5)
            precisions = [
                sum(1 / rank for rank, each in enumerate(some, 1) if each.check.id == row.label)
                for row, some in zip(rows, found, strict=True)
            ]
            table[-1].append(figure(np.mean, precisions))
    print_table(["MAP@5", "Claims in the same language", "Claims in English"], table)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("jobs", nargs="+", choices=("claims", "match"))
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--models", nargs="+", default=["ready-multi"])
    parser.add_argument("--translations", type=Path, help="JSON: each claim, and its English")
    args = parser.parse_args()
    if "claims" in args.jobs:
        claims(args.models, args.split)
    if "match" in args.jobs:
        match(json.loads(args.translations.read_bytes()) if args.translations else {})


if __name__ == "__main__":
    main()
