"""Label posts as claim or not in the terminal, with one key for each.

Every answer is saved at once. Run the same command again to carry on. The result trains as it is.

keys:  c claim   n not a claim   s skip   u undo   q quit

examples:
  claimbert label posts.csv --out labels.csv --sample 200        a test set, drawn at random
  claimbert label posts.csv --out labels.csv                     training rows, in order
  claimbert label posts.csv --out labels.csv --model runs/claim  the model's hardest posts first
"""

import argparse
import logging
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

from claimbert.analyst.labelling import picking, session
from claimbert.analyst.labelling.answers import Answers
from claimbert.analyst.labelling.keyboard import full_screen
from claimbert.commands.file_flags import add_reading_arguments, columns_from
from claimbert.commands.model_flags import positive
from claimbert.output.files import check_output, labelling_lock, locked
from claimbert.output.tables import check_format
from claimbert.output.terminal import bar
from data import Record, read_records
from data.errors import InputError

log = logging.getLogger(__name__)

_POSTS_PER_SITTING = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="files, folders or zips of posts")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .jsonl, .xlsx, .parquet...")
    # A test set that a model had picked would no longer be a fair measure.
    order = parser.add_mutually_exclusive_group().add_argument
    order("--sample", type=positive, metavar="N", help="label N random posts, marked as test")
    order("--model", metavar="FOLDER", help="show its least certain posts first")
    add("--move-to-test", action="store_true", help="let --sample take training rows that it draws")
    add("--pool", type=positive, default=1000, metavar="N", help="most posts for --model to score")
    add("--topic", help="the topic of posts that have none, for a model that needs one")
    add("--revisit", action="store_true", help="show skipped posts again")
    add("--seed", type=int, default=0, metavar="N", help="for the sample and the pool (default: 0)")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if "-" in args.files:
        raise InputError("label reads its keys from standard input; save the posts to a file")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("label needs a terminal; run it without a pipe or a redirection")
    check_format(args.out)
    check_output(args.out, args.files, writer="label")
    lock = labelling_lock(args.out)
    with locked(lock, f"{args.out} is being labelled in another window; quit that one first"):
        answers = Answers(args.out)
        split = "test" if args.sample else "train"
        posts = _pick(args, answers, split)
        is_short = args.sample and _tests(answers) + len(posts) < args.sample
        if posts:
            with full_screen() as keys:
                session.ask(posts, answers, split, keys)
        elif not args.sample:
            hint = "; --revisit shows the skipped ones" if answers.skipped else ""
            log.info("no post is left to label%s", hint)
    if args.sample:
        log.info("the sample has %d of its %d posts", _tests(answers), args.sample)
        if is_short:
            log.warning("the sample takes every post that is left, so none remains to train on")
    log.info("%s: %s", args.out, session.tally(answers))


def _tests(answers: Answers) -> int:
    return sum(row["split"] == "test" for row in answers.rows)


def _pick(args: argparse.Namespace, answers: Answers, split: str) -> list[Record]:
    records = read_records(args.files, columns_from(args))
    if args.topic:
        records = (replace(record, topic=record.topic or args.topic) for record in records)
    with bar(records, "reading", unit=" rows") as progress:
        posts = picking.waiting(progress, answers, split, args.revisit)
        if args.sample:
            return picking.rest_of_sample(posts, answers, args.sample, args.seed, args.move_to_test)
        if args.model:
            from claimbert.models.detector import ClaimDetector

            detector = ClaimDetector.load(args.model)
            return picking.least_certain(posts, detector, args.pool, args.seed)
        return [record for _, record in islice(posts, _POSTS_PER_SITTING)]
