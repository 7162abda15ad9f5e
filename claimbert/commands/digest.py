"""Boil posts, captions or transcripts down to the claims most worth checking, each listed once.

A claim that is found is not thereby judged: it may be true or false.

examples:
  claimbert digest posts.csv --out digest.html
  claimbert digest march.jsonl april.jsonl --checked fact_checks.csv --top 50 --out digest.xlsx
  claimbert digest debate.txt --transcript --out digest.html
  claimbert digest today.csv --db story.db --out digest.html
"""

import argparse
import logging
from pathlib import Path

from claimbert.api import READING_OPTIONS
from claimbert.commands.file_flags import add_reading_arguments, columns_from
from claimbert.commands.model_flags import add_checked_arguments, add_hardware_arguments, positive
from claimbert.output.files import check_output
from claimbert.pages.digest import check_digest_format, write_digest
from data.errors import InputError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    about = "files, folders, zips, or -; with --db, none"
    add("files", nargs="+", default=[], metavar="FILE", help=about).required = False
    formats = ".html, .xlsx, .csv or .json (default: print JSON)"
    add("--out", type=Path, metavar="FILE", help=formats)
    add("--top", type=positive, default=20, metavar="N", help="claims to list (default: 20)")
    add("--exhaustive", action="store_true", help="read every sentence of a large file closely")
    add_checked_arguments(parser, required=False)
    add("--db", type=Path, metavar="FILE", help="a database to add the posts to, and to list")
    add("--rescore", action="store_true", help="score --db again, with --model; marks are kept")
    add("--model", default="", metavar="FOLDER", help="default: --db's, or one for the language")
    add("--topic", help="the topic of every row, for a model that was trained with topics")
    add_hardware_arguments(parser)
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_digest_format(args.out)
    for path in [args.out, Path(f"{args.out}.partial")] if args.out else []:
        check_output(path, [*args.files, *filter(None, [args.model, args.checked, args.db])])
    if args.rescore and not args.db:
        raise InputError("--rescore scores a database again; name it with --db")

    from claimbert.digest.building import digest
    from claimbert.digests import make_digest
    from claimbert.predicting.partial import saved_work
    from claimbert.predicting.rows import Job

    job = Job(args.model, args.device, args.precision, args.topic, None, True, each_grade=True)
    lists = [args.checked] if args.checked else []
    with saved_work(args.out, strict=False) as partial:
        if args.db:
            names = (*READING_OPTIONS, "model", "rescore", "topic", "device", "precision")
            options = {name: vars(args)[name] for name in (*names, "checked_text_column")}
            document = make_digest(args.files or None, args.top, args.checked, args.db, **options)
        else:
            more = lists, args.checked_text_column, args.top, args.exhaustive
            document = digest(args.files, columns_from(args), job, partial, *more)
        write_digest(document, args.out)
    if args.out:
        shown, found, posts = len(document["claims"]), document["found"], document["posts"]
        log.info("wrote %s: %d entries, from %d claims in %d posts", args.out, shown, found, posts)
