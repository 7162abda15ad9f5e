"""Give each post its nearest checked claims. A match is a lead to follow, and not a verdict.

Each row gains `matches`: a list of the claims' id, text, score and other columns, best first.
A match's `relation` says whether the post repeats it (same), contradicts it (conflict) or neither.

examples:
  claimbert match posts.csv --checked fact_checks.csv --out matches.jsonl
  claimbert match --text "Garlic cures the flu." --checked claimreview.json --top 3
"""

import argparse
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path

from claimbert.analyst.digest.records import Match
from claimbert.commands import model_flags
from claimbert.commands.file_flags import add_reading_arguments
from claimbert.commands.model_flags import positive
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
    models = ("ready-rumours", "ready-multi-rumours", "ready", "ready-multi")
    add("--model", choices=models, help="English or multilingual (default: by the text's language)")
    add("--exhaustive", action="store_true", help="read every check of a long list closely")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda[:N] or mps")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    records = iter(model_flags.input_records(args))
    if args.out:
        check_format(args.out)
        check_output(args.out, [*args.files, args.checked])
    checked = read_checked(args.checked, args.checked_text_column)
    # A bad file of posts should fail before the checks are read.
    first = list(itertools.islice(records, model_flags.look_ahead(args)))

    from claimbert.analyst.digest.check_index import CheckIndex
    from claimbert.analyst.digest.checks import as_check
    from claimbert.analyst.digest.matching import match_posts
    from claimbert.analyst.digest.models import Models, Options, choose_for_matching
    from claimbert.analyst.digest.scoring import Reader
    from claimbert.models.text import CHUNK, chunks

    checks = [as_check(row) for row in checked]
    row_of = {id(check): row for check, row in zip(checks, checked, strict=True)}
    texts = [record.text for record in first]
    choice = choose_for_matching(args.model or "", texts, [check.text for check in checks])
    models = Models(choice, Options(device=args.device, exhaustive=args.exhaustive))
    index = CheckIndex(checks, Reader(models))

    def rows() -> Iterator[Row]:
        renamed: set[str] = set()
        for chunk in chunks(bar(itertools.chain(first, records), unit=" posts"), CHUNK):
            found = match_posts([record.text for record in chunk], index, models, args.top)
            for record, matches in zip(chunk, found, strict=True):
                written = [_written(match, row_of[id(match.check)]) for match in matches]
                yield with_columns(record.fields, {"matches": written}, renamed)

    count = write_rows(rows(), args.out)
    if args.out:
        log.info("wrote %s rows to %s", f"{count:,}", args.out)


def _written(match: Match, row: Row) -> Row:
    """With every column of the check's row."""
    ours = {"score": match.score, "relation": match.relation, "is_denial": match.is_denial}
    theirs = {f"input_{name}" if name in ours else name: value for name, value in row.items()}
    return {"id": row["id"], "text": row["text"], **ours, **theirs}
