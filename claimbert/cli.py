"""The command line: picks the command, and runs it."""

import argparse
from collections.abc import Sequence

from claimbert import __version__
from claimbert.commands import (
    clean,
    collect,
    corpora,
    digest,
    evaluate,
    inspect,
    label,
    match,
    mine,
    predict,
    serve,
    threads,
    train,
)
from claimbert.commands.process import command_line

COMMANDS = {
    "predict": (predict, "find the claims in a file"),
    "digest": (digest, "list the claims most worth checking, each once"),
    "serve": (serve, "follow a story's claims in your browser, day by day"),
    "match": (match, "find each post's nearest checked claims"),
    "mine": (mine, "find who-supports-what inside comments"),
    "threads": (threads, "find who disputes what in conversations"),
    "train": (train, "train a vocabulary or a model"),
    "evaluate": (evaluate, "score a model on labelled data"),
    "corpora": (corpora, "list the public corpora that --data knows by name"),
    "collect": (collect, "fetch posts from X"),
    "clean": (clean, "filter, de-duplicate and split posts"),
    "label": (label, "label posts in the terminal"),
    "inspect": (inspect, "show how a text is read"),
}
EXAMPLES = """examples:
  claimbert predict --text "The new bridge cost twice its budget."
  claimbert train --stage claim --data checkthat --init small
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = parse(argv)
    try:
        with command_line(args):
            args.run(args)
    except SystemExit as failure:
        return int(failure.code or 0)
    return 0


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(prog="claimbert", epilog=EXAMPLES, formatter_class=layout)
    parser.description = "Find claims, and the arguments between them, in posts and comments."
    parser.add_argument("--version", action="version", version=f"claimbert {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=layout)
        command.description = module.__doc__
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser.parse_args(argv)
