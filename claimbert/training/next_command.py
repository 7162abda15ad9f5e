"""End a run by printing the command that usually comes next."""

import contextlib
import contextvars
import logging
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from claimbert.training.settings import Settings
from data import Columns

log = logging.getLogger(__name__)
_wanted = contextvars.ContextVar("suggestions", default=False)


@contextlib.contextmanager
def suggestions(wanted: bool) -> Iterator[None]:
    """They are for a single run from the command line."""
    token = _wanted.set(wanted)
    try:
        yield
    finally:
        _wanted.reset(token)


def suggest(command: str, *arguments: str | Path) -> None:
    """The command is spelt in the way that this one was called."""
    program = f"claimbert {command}"
    if Path(sys.argv[0]).name == "train.py":
        has_script = command in ("train", "evaluate")
        program = f"{_python()} {command}.py" if has_script else f"{_python()} -m {program}"
    if _wanted.get():
        log.info("next: %s %s", program, _as_typed(*arguments))


def _as_typed(*arguments: str | Path) -> str:
    """Quoted for the user's shell. Windows' cmd knows only double quotes."""
    join = subprocess.list2cmdline if platform.system() == "Windows" else shlex.join
    return join([str(argument) for argument in arguments])


def _python() -> str:
    """This interpreter. Under make, the shell's own `python` is another, without our packages."""
    ours, usual = Path(sys.executable), shutil.which("python")
    if usual and Path(usual).parent == ours.parent:
        return "python"
    is_near = ours.is_relative_to(Path.cwd())
    return _as_typed(ours.relative_to(Path.cwd()) if is_near else ours)


def reading_flags(settings: Settings) -> list[str]:
    return [part for pair in Columns(**settings.columns).flags().items() for part in pair if part]


def suggest_stage(settings: Settings, stage: str, *start: str | Path) -> None:
    more: list[str | Path] = []
    if settings.data and stage == "claim":
        more += ["--data", "LABELLED_DATA"]
    elif settings.data:
        more += ["--data", *settings.data, *reading_flags(settings)]
        more += ["--val", settings.val] if settings.val else []
    if settings.recipe == "paper":
        more += ["--recipe", "paper"]
    if Path(settings.out).parent != Path("runs"):
        more += ["--out", Path(settings.out).parent / stage]
    suggest("train", "--stage", stage, *start, *more)
