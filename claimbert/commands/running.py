"""The flags of every command that runs a trained model."""

import argparse
from collections.abc import Iterable

from claimbert.commands.reading import columns_from
from data import Record, read_records
from data.errors import InputError


def add_model_arguments(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--model", default=default, metavar="FOLDER", help=f"a trained model (default: {default})"
    )
    parser.add_argument("--device", default="auto", metavar="D", help="auto, cpu, cuda[:N] or mps")
    parser.add_argument(
        "--precision",
        default="auto",
        choices=("auto", "fp32", "bf16", "fp16", "int8"),
        help="auto is 16 bits where the hardware has them; int8 is the fastest on an x86 CPU",
    )


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="files, folders, zips, or -")
    parser.add_argument(
        "--text", action="append", help="a text, in place of files; may be repeated"
    )


def input_records(args: argparse.Namespace) -> Iterable[Record]:
    if bool(args.files) == bool(args.text):
        raise InputError("give either a FILE (or - for standard input) or --text TEXT")
    if args.text:
        return [Record(text, {"text": text}, "--text", 1) for text in args.text]
    return read_records(args.files, columns_from(args))
