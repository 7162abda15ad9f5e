"""Read single keys from a terminal, without waiting for Enter."""

import contextlib
import os
import re
import signal
import sys
from collections.abc import Iterator

_ALTERNATE_SCREEN, _NORMAL_SCREEN = "\x1b[?1049h\x1b[?2004h", "\x1b[?2004l\x1b[?1049l"
# Pasted text, and keys such as the arrows, arrive as sequences with letters in them.
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
_SEQUENCE = re.compile(rb"\x1b\[200~.*?\x1b\[201~|\x1b\[[0-?]*[ -/]*[@-~]?|\x1bO?.?", re.DOTALL)


@contextlib.contextmanager
def full_screen() -> Iterator[Iterator[str]]:
    """Take over the terminal, and yield the keys that are pressed. It is left as it was found."""
    with contextlib.ExitStack() as undo:
        # A plain `kill` must put the terminal back too.
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        undo.callback(signal.signal, signal.SIGTERM, previous)
        _take_over(undo)
        undo.callback(print, _NORMAL_SCREEN, end="", flush=True)
        print(_ALTERNATE_SCREEN, end="", flush=True)
        yield _keys()


if sys.platform == "win32":
    import msvcrt

    def _take_over(undo: contextlib.ExitStack) -> None:
        os.system("")  # as a side effect, the old console starts to obey escape sequences

    def _keys() -> Iterator[str]:
        while (key := msvcrt.getwch()) != "\x03":
            if key in "\x00\xe0":  # the first half of an arrow or function key
                msvcrt.getwch()
            else:
                yield key
        raise KeyboardInterrupt

else:
    import termios
    import tty

    def _take_over(undo: contextlib.ExitStack) -> None:
        undo.callback(termios.tcsetattr, sys.stdin, termios.TCSAFLUSH, termios.tcgetattr(sys.stdin))
        tty.setcbreak(sys.stdin)  # it also discards keys that were typed before any post showed

    def _keys() -> Iterator[str]:
        typed = b""
        while more := os.read(sys.stdin.fileno(), 4096):
            typed += more
            if typed.count(_PASTE_START) <= typed.count(_PASTE_END):
                yield from _SEQUENCE.sub(b"", typed).decode("ascii", "ignore")
                typed = b""
