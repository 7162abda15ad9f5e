"""Keep the English posts, merge duplicates, and on request balance and split them.

Each row keeps its columns and gains `normalized_text` and `copies`. The result trains as it is.
Where several files label the same posts, it reports their agreement, and adds `disagreement`.

examples:
  claimbert clean export.csv --out posts.csv
  claimbert clean march.jsonl april.jsonl --out posts.jsonl
  claimbert clean amy.csv bo.csv --out agreed.csv
  claimbert clean labelled.xlsx --balance --split --out ready.csv
"""

import argparse
import logging
import math
from pathlib import Path

from claimbert.commands.file_flags import add_reading_arguments, columns_from
from claimbert.output.files import check_output
from claimbert.output.tables import check_format, write_rows
from claimbert.output.terminal import bar
from data import read_records
from data.cleaning import Cleaning, clean
from tokenizer import normalize_tweet

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help='files, folders, zips, or "-" for standard input')
    add("--out", type=Path, metavar="FILE", help=".csv, .tsv, .jsonl, .json, .xlsx or .parquet")
    add("--lang", default="en", metavar="CODE", help='the language to keep, or "all" (default: en)')
    add("--balance", action="store_true", help="keep as many of each class as the rarest has")
    add("--split", action="store_true", help="add a split column: 80%% train, 13%% test, 7%% val")
    add("--shares", type=_shares, metavar="TRAIN/TEST/VAL", help="split in these proportions")
    add("--seed", type=int, default=0, metavar="N", help="for balancing and splitting (default: 0)")
    add_reading_arguments(parser)


def run(args: argparse.Namespace) -> None:
    if args.out:
        check_format(args.out)
        check_output(args.out, args.files)
    language = None if args.lang.lower() == "all" else args.lang
    shares = args.shares or (_shares("80/13/7") if args.split else None)
    cleaning = Cleaning(language, args.balance, shares, args.seed)
    records = read_records(args.files, columns_from(args))
    with bar(records, "reading", unit=" rows") as progress:
        write_rows(clean(progress, normalize_tweet, cleaning), args.out)
    if args.out:
        log.info("wrote %s", args.out)


def _shares(value: str) -> dict[str, float]:
    try:
        shares = dict(zip(("train", "test", "val"), map(float, value.split("/")), strict=True))
    except ValueError:
        shares = {}
    if not 0 < sum(shares.values()) < math.inf or min(shares.values()) < 0:
        raise argparse.ArgumentTypeError("give three numbers, such as 80/13/7")
    return shares
