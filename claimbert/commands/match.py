"""Give each post its nearest checked claims. A match is a lead to follow, and not a verdict.

Each row gains `matches`: a list of the claims' id, text, score and other columns, best first.
A match's `relation` says whether the post repeats it (same), contradicts it (conflict) or neither.

examples:
  claimbert match posts.csv --checked fact_checks.csv --out matches.jsonl
  claimbert match --text "Garlic cures the flu." --checked claimreview.json --top 3
"""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

from claimbert.commands import model_flags
from claimbert.commands.file_flags import add_reading_arguments
from claimbert.commands.model_flags import positive
from claimbert.models.languages import ENGLISH, MULTILINGUAL, choose_for_records
from claimbert.output.files import check_output
from claimbert.output.tables import check_format, with_columns, write_rows
from claimbert.output.terminal import bar
from data.checked import read_checked
from data.records import Row

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    model_flags.add_input_arguments(parser)
    model_flags.add_checked_arguments(parser, required=True)
    add = parser.add_argument
    add("--top", type=positive, default=5, metavar="K", help="matches for each post (default: 5)")
    add("--out", type=Path, metavar="FILE", help=".jsonl, .json, .csv, .tsv, .xlsx or .parquet")
    add("--model", choices=(ENGLISH, MULTILINGUAL), help="default: by the language of the text")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda[:N] or mps")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    records = model_flags.input_records(args)
    if args.out:
        check_format(args.out)
        check_output(args.out, [*args.files, args.checked])
    checked = read_checked(args.checked, args.checked_text_column)
    model, records = choose_for_records(args.model, records, model_flags.look_ahead(args))

    from claimbert.digest.matching import Matcher
    from claimbert.models.text import CHUNK, chunks

    def rows() -> Iterator[Row]:
        matcher, renamed = None, set[str]()
        for chunk in chunks(bar(records, unit=" posts"), CHUNK):
            # Not sooner: a bad file of posts should fail before the checks are embedded.
            matcher = matcher or Matcher(checked, args.device, model)
            found = matcher.nearest([record.text for record in chunk], args.top)
            for record, matches in zip(chunk, found, strict=True):
                yield with_columns(record.fields, {"matches": matches}, renamed)

    count = write_rows(rows(), args.out)
    if args.out:
        log.info("wrote %s rows to %s", f"{count:,}", args.out)
