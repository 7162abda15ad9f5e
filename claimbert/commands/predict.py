"""Find the claims in a file. Each row keeps its columns, and gains `prediction` and `p_LABEL`.

examples:
  claimbert predict --text "The new bridge cost twice its budget."
  claimbert predict --model runs/claim posts.csv --out claims.csv
  claimbert predict posts.jsonl --top 20
  claimbert predict speech.txt --whole-files --sentences --only-claims
"""

import argparse
import itertools
import logging
import os
from pathlib import Path

from claimbert.commands import model_flags
from claimbert.commands.file_flags import add_reading_arguments
from claimbert.models.languages import choose_for_records
from claimbert.output.files import check_output
from claimbert.output.tables import check_format, fitting_a_sheet
from data.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_flags.add_input_arguments(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="FILE", help=".csv, .tsv, .jsonl, .json, .xlsx or .parquet")
    add("--resume", action="store_true", help="continue a stopped run, or say why that can't be")
    add("--topic", help="the topic of every row, for a model that was trained with topics")
    add("--sentences", action="store_true", help="a row for each sentence, with its offsets")
    add("--threshold", type=float, metavar="P", help="say claim from this probability upwards")
    add("--only-claims", action="store_true", help="leave out the other rows")
    add("--top", type=int, metavar="N", help="only the N likeliest claims, likeliest first")
    model_flags.add_model_arguments(parser, "claim")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    named, records = model_flags.named_model(args, "claim"), model_flags.input_records(args)
    if args.top is not None and args.top < 1:
        raise InputError(f"--top must be at least 1, not {args.top}")
    if args.resume and not args.out:
        raise InputError("--resume continues a run that writes to a file; give the same --out")
    rank, size = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    out = args.out
    if size > 1:
        if not out or args.top or "-" in args.files:
            raise InputError("under torchrun, give files and --out, and leave out --top")
        stem, dot, extension = out.name.partition(".")
        out = out.with_name(f"{stem}.part{rank + 1}-of-{size}{dot}{extension}")
        first = f"{stem}.part1-of-{size}{dot}{extension}"
        log.info("each process writes a part: %s and so on", first)
    if out:
        check_format(out)
        for path in (out, out.with_name(f"{out.name}.partial")):
            check_output(path, [*args.files, *filter(None, [named])])
        if out.suffix.lower() == ".xlsx" and not (args.sentences or args.top or args.only_claims):
            records = list(records)  # so that a cell too long for it is refused before any scoring
            list(fitting_a_sheet(record.fields for record in records))

    args.model, records = choose_for_records(named, records, model_flags.look_ahead(args))
    args.model = model_flags.chosen_model(args, "claim")

    from claimbert.analyst.predicting.rows import Job, predict_rows

    job = Job(args.model, args.device, args.precision, args.topic, args.threshold, args.sentences)
    mine = itertools.islice(enumerate(records, start=1), rank, None, size)
    predict_rows(job, mine, out, only_claims=args.only_claims, top=args.top, resume=args.resume)
