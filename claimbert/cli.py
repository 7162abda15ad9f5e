"""The command line: picks the command, and turns failures into messages and exit statuses."""

import argparse
import contextlib
import errno
import importlib
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence

from bert.errors import ModelError
from claimbert import __version__
from data.errors import InputError
from tokenizer.vocabulary import VocabularyError

COMMANDS = {
    "train": "train a vocabulary or a model",
    "evaluate": "score a model on labelled data",
    "predict": "find the claims in a file",
    "mine": "find who-supports-what inside comments",
    "threads": "find who disputes what in conversations",
    "collect": "fetch posts from X",
    "clean": "filter, de-duplicate and split posts",
    "label": "label posts in the terminal",
    "inspect": "show how a text is read",
}
EXAMPLES = """examples:
  claimbert train --stage claim
  claimbert predict --text "The new bridge cost twice its budget."
"""
# These are the machine's fault and not the caller's, so they exit with 1 and not 2.
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG}

log = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    args = _parse(list(sys.argv[1:] if argv is None else argv))
    _set_up_streams()
    # By default torch's idle threads spin for so long that, with any other program running, they
    # take the core that a working thread needs. This must be set before torch is imported.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    try:
        with _explaining_out_of_memory(args):
            args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        log.info("%s", str(interrupt) or "interrupted")
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        left_unwritten = "stage" in args or getattr(args, "out", None)  # a model, or a file
        return 1 if left_unwritten else 0
    except (MemoryError, FloatingPointError, ConnectionError) as error:
        log.error("%s", error)
        return 1
    except OSError as error:
        log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1 if error.errno in _MACHINE_FAULTS else 2
    except (InputError, ModelError, VocabularyError) as error:
        log.error("%s", error)
        return 2
    return 0


@contextlib.contextmanager
def _explaining_out_of_memory(args: argparse.Namespace) -> Iterator[None]:
    """torch reports a lack of memory as a RuntimeError, in several wordings."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        signs = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")
        if isinstance(error, RuntimeError) and not any(s in str(error).lower() for s in signs):
            raise
        advice = "close other programs, or give shorter texts or a smaller model"
        if "stage" in args:
            advice = "add --resume --accumulate 4, or use a smaller --max-length or --init small"
        raise MemoryError(f"out of memory; {advice}") from None


def _parse(argv: list[str]) -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="claimbert",
        description="Find claims, and the arguments between them, in posts and comments.",
        epilog=EXAMPLES,
        formatter_class=layout,
    )
    parser.add_argument("--version", action="version", version=f"claimbert {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, formatter_class=layout)
        if argv[:1] == [name]:  # only the chosen command is imported
            module = importlib.import_module(f"claimbert.commands.{name}")
            command.description = module.__doc__
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(argv)


class _StderrHandler(logging.Handler):
    """Writes above any progress bar, to whatever standard error is at that moment."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        from claimbert.output.terminal import printable

        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        lines = (level + record.getMessage()).split("\n")
        tqdm.write("\n".join(map(printable, lines)), file=sys.stderr)


_HANDLER = _StderrHandler()


def _set_up_streams() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows is not UTF-8 by default
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    first_process = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks
    for package in ("bert", "tokenizer", "data", "claimbert"):
        logger = logging.getLogger(package)
        logger.addHandler(_HANDLER)
        logger.setLevel(logging.INFO if first_process else logging.ERROR)
