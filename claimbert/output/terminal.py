"""Show messages and progress, and users' text without letting it drive the terminal."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tqdm import tqdm

LOGGERS = [logging.getLogger(name) for name in ("bert", "tokenizer", "data", "claimbert")]
# Control characters, and the marks that reverse the direction of the text around them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
Steps = Callable[[Sequence[Any], str], Iterable[Any]]  # goes through items, and shows its progress


def bar(items: Iterable[Any], doing: str | None = None, unit: str = "it") -> tqdm:
    return tqdm(items, doing, unit=unit, disable=None, leave=False)


def printable(text: str) -> str:
    """`text` on one line, with each control character spelt out, as in `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def describe(figures: Mapping[str, float]) -> str:
    """As in "mlm_loss 4.120, mlm_accuracy 0.310 (chance 0.045)"."""
    return "".join(
        f" (chance {value:.3f})" if name.endswith("_chance") else f", {name} {value:.3f}"
        for name, value in figures.items()
    ).removeprefix(", ")


def progress_bar(*arguments: Any, is_long: bool = False, **options: Any) -> tqdm:
    """A live bar in a terminal or a notebook. A log file gets a long job's, twice a minute."""
    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
    is_shown = LOGGERS[-1].isEnabledFor(logging.INFO) and (is_live or is_long)
    options |= {"mininterval": 0.2 if is_live else 30, "leave": is_long, "disable": not is_shown}
    return tqdm(*arguments, **options)


class _StderrHandler(logging.Handler):
    """Writes above any progress bar, to whatever standard error is at that moment."""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        lines = (level + record.getMessage()).split("\n")
        tqdm.write("\n".join(map(printable, lines)), file=sys.stderr)


HANDLER = _StderrHandler()
