"""Find the propositions in raw comments, their types, and which supports which.

examples:
  claimbert mine --text "Buses should run later, because night staff need to get home."
  claimbert mine --model runs/graph comments.csv --out graphs.html
  claimbert mine essays/ --whole-files --out graphs.json
"""

import argparse
import dataclasses
import logging
from pathlib import Path

from claimbert.analyst.pages import check_graph_format, write_graphs
from claimbert.commands import model_flags
from claimbert.commands.file_flags import add_reading_arguments
from claimbert.models.checks import check_threshold
from claimbert.models.languages import choose_for_records
from claimbert.output.files import check_output
from claimbert.output.terminal import bar

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_flags.add_input_arguments(parser)
    add = parser.add_argument
    formats = ".html, .json, .jsonl or .dot (default: print JSON)"
    add("--out", type=Path, metavar="FILE", help=formats)
    add("--threshold", type=float, metavar="P", help="keep links from this probability upwards")
    model_flags.add_model_arguments(parser, "graph")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    args.model = model_flags.chosen_model(args, "graph")
    check_graph_format(args.out)
    if args.out:
        check_output(args.out, [*args.files, args.model])
    records = list(choose_for_records(args.model, model_flags.input_records(args))[1])

    from claimbert.arguments.miner import ArgumentMiner, check_size
    from claimbert.models.text import chunks

    for record in records:
        check_size(record.text, record.where)
    miner = ArgumentMiner.load(args.model, device=args.device, precision=args.precision)
    threshold = miner.threshold if args.threshold is None else args.threshold
    check_threshold(threshold)
    graphs = []
    for chunk in chunks(bar(records, unit=" comments"), 32):
        found = miner.mine([record.text for record in chunk], threshold=0)
        graphs += [dataclasses.replace(g, id=r.id) for g, r in zip(found, chunk, strict=True)]
    write_graphs(graphs, args.out, threshold)
    if args.out:
        log.info("wrote %d graphs to %s", len(graphs), args.out)
