"""Score a claim, stance or graph model on labelled data, or a pre-trained model on any text.

Data that has a test split is scored on it, and data without splits on every row. For a folder that
--seeds, --folds or --group-column made, each run is scored, and folds are also pooled.

examples:
  claimbert evaluate --model runs/claim --data labelled.csv
  claimbert evaluate --model runs/claim --data corpus/ --split val --json
  claimbert evaluate --model runs/claim --data labelled.csv --report report.html
  claimbert evaluate --model runs/claim --baseline ready --data labelled.csv
  claimbert evaluate --model runs/folds --baseline tfidf --report report.html
  claimbert evaluate --model runs/mlm --data posts.txt
"""

import argparse
import json
from pathlib import Path

from claimbert.commands.file_flags import DATA_HELP, add_reading_arguments
from claimbert.commands.model_flags import add_model_arguments, named_model
from data.options import READING_OPTIONS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", nargs="+", metavar="PATH", help=DATA_HELP)
    add("--split", metavar="NAME", help="train, val (or dev), test (or dev_test), or all")
    add("--topic", help="the topic of every row, for a model that was trained with topics")
    add("--only-topic", metavar="TOPIC", help="score only the rows that have this topic")
    add("--binary", action="store_true", help="merge the classes into claim and no_claim")
    add("--baseline", metavar="MODEL", help="compare with this model, or tfidf, on the same rows")
    add("--json", action="store_true", help="print the scores as one JSON object")
    add("--report", type=Path, metavar="FILE.html", help="also write a page with charts")
    add_model_arguments(parser, "claim")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from claimbert.evaluation.report import print_tables
    from claimbert.stages.scorecard import evaluate

    names = ("baseline", "split", "topic", "only_topic", "binary", "report", "device", "precision")
    options = {name: getattr(args, name) for name in (*names, *READING_OPTIONS)}
    scores = evaluate(named_model(args, "claim"), args.data, **options)
    if args.json:
        print(json.dumps(scores))
    else:
        print_tables(scores)
