"""Score a claim, stance or graph model on labelled data.

Data that has a test split is scored on it, and data without splits on every row.

examples:
  claimbert evaluate --model runs/claim --data labelled.csv
  claimbert evaluate --model runs/claim --data corpus/ --split val --json
  claimbert evaluate --model runs/claim --data labelled.csv --report report.html
"""

import argparse
import json
from pathlib import Path

from claimbert.commands.reading import add_reading_arguments, columns_from
from claimbert.commands.running import add_model_arguments, chosen_model
from claimbert.output.files import check_output
from claimbert.output.terminal import printable
from data.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--data",
        nargs="+",
        metavar="PATH",
        help="files, folders, zips or corpora's names (default: the starter set)",
    )
    add("--split", metavar="NAME", help="train, val (or dev), test (or dev_test), or all")
    add("--topic", help="the topic of every row, for a model that was trained with topics")
    add("--only-topic", metavar="TOPIC", help="score only the rows that have this topic")
    add("--binary", action="store_true", help="merge the classes into claim and no_claim")
    add("--json", action="store_true", help="print the scores as one JSON object")
    add("--report", type=Path, metavar="FILE.html", help="also write a page with charts")
    add_model_arguments(parser, "claim")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    args.model = chosen_model(args, "claim")
    if args.report:
        if args.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{args.report}: the report is a page, so its name ends in .html")
        check_output(args.report, args.data or ())

    from claimbert.evaluation.report import tables, write_report
    from claimbert.evaluation.scoring import EvaluationSettings, evaluate

    settings = EvaluationSettings(
        *(args.model, args.data or [], columns_from(args), args.split, args.topic),
        *(args.only_topic, args.binary, args.device, args.precision),
    )
    evaluation = evaluate(settings)
    if args.report:
        write_report(evaluation, args.report)
    if args.json:
        print(json.dumps(evaluation.scores))
        return
    for title, rows in tables(evaluation.scores).items():
        cells = [[printable(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        print(title)
        for first, *rest in cells:
            padded = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
            print(" ", first.ljust(widths[0]), *padded, sep="  ")
        print()
