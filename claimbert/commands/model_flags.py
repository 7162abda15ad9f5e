"""The flags of every command that runs a trained model."""

import argparse
import logging
from collections.abc import Iterable
from pathlib import Path

from claimbert import ready
from claimbert.commands.file_flags import columns_from
from claimbert.models.languages import LOOK_AHEAD
from data import Record, read_records
from data.errors import InputError

log = logging.getLogger(__name__)


def add_model_arguments(parser: argparse.ArgumentParser, stage: str) -> None:
    default = f"runs/{stage} if it exists, or else {ready.NAMES[stage]}"
    default += "; ready-multi if the text isn't English" * (stage == "claim")
    parser.add_argument("--model", metavar="FOLDER", help=f"a trained model (default: {default})")
    add_hardware_arguments(parser)


def add_hardware_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda[:N] or mps")
    about = "auto is 16 bits where the hardware has them; int8 is the fastest on an x86 CPU"
    add("--precision", default="auto", choices=("auto", "fp32", "bf16", "fp16", "int8"), help=about)


def named_model(args: argparse.Namespace, stage: str) -> str | None:
    if args.model or not Path("runs", stage).exists():
        return args.model or None
    log.info("no --model, so using runs/%s", stage)
    return f"runs/{stage}"


def chosen_model(args: argparse.Namespace, stage: str) -> str:
    if not (name := named_model(args, stage)):
        name = ready.NAMES[stage]
        log.info("no --model and no runs/%s, so using %s, which ships with claimbert", stage, name)
    return name


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="files, folders, zips, or -")
    add("--text", action="append", help="a text, in place of files; may be repeated")


def input_records(args: argparse.Namespace) -> Iterable[Record]:
    if bool(args.files) == bool(args.text):
        raise InputError("give either a FILE (or - for standard input) or --text TEXT")
    if args.text:
        return [Record(text, {"text": text}, "--text", 1) for text in args.text]
    return read_records(args.files, columns_from(args))


def look_ahead(args: argparse.Namespace) -> int:
    """How many posts to choose a model by. A pipe may be slow, so wait for no more than a chunk."""
    return 512 if "-" in args.files else LOOK_AHEAD


def add_checked_arguments(parser: argparse.ArgumentParser, required: bool) -> None:
    add = parser.add_argument
    about = "checked claims: a table or ClaimReview"
    add("--checked", required=required, metavar="FILE", help=about)
    add("--checked-text-column", metavar="NAME", help="its column with the claim, if in doubt")


def positive(value: str) -> int:
    if not value.isdecimal() or int(value) < 1:
        raise argparse.ArgumentTypeError("give a whole number above zero")
    return int(value)
