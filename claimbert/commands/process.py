"""What a command does to its process: streams, logging, memory, and the exit status."""

import argparse
import contextlib
import ctypes
import errno
import io
import logging
import os
import platform
import re
import sys
from collections.abc import Iterator
from typing import Any, NoReturn

from bert.errors import ModelError
from claimbert.output.terminal import HANDLER, LOGGERS
from claimbert.training.next_command import suggestions
from data.errors import InputError
from tokenizer.vocabulary import VocabularyError

# These are the machine's fault and not the caller's, so they exit with 1 and not 2.
_MACHINE_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EFBIG}
# torch reports a lack of memory as a RuntimeError, in several wordings.
_NO_MEMORY = re.compile("(?i)out of memory|can't allocate memory|not enough memory|bad_alloc")

log = logging.getLogger(__name__)


@contextlib.contextmanager
def command_line(args: argparse.Namespace) -> Iterator[None]:
    """Inside this, bad input or a fault of the machine exits with a message. A bug is raised."""
    tune_for_torch(getattr(args, "stage", None))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows is not UTF-8 by default
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    first_process = os.environ.get("RANK", "0") == "0"  # under torchrun, one process speaks
    for logger in LOGGERS:
        logger.addHandler(HANDLER)
        logger.setLevel(logging.INFO if first_process else logging.ERROR)

    with contextlib.redirect_stderr(_OptionalStream(sys.stderr)), suggestions(True):
        try:
            yield
            sys.stdout.flush()
        except KeyboardInterrupt as interrupt:
            log.info("%s", str(interrupt) or "interrupted")
            raise SystemExit(130) from None
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, RuntimeError) and not _NO_MEMORY.search(str(error)):
                raise
            advice = "add --resume --accumulate 4, or use a smaller --max-length or --init small"
            if "stage" not in args:
                advice = "close other programs, or give shorter texts or a smaller model"
            _fail(f"out of memory; {advice}", 1)
        except FloatingPointError as error:
            _fail(error, 1)
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument, as it does a bad file name.
            is_invalid = error.errno == errno.EINVAL and platform.system() == "Windows"
            if isinstance(error, BrokenPipeError) or (is_invalid and not error.filename):
                _silence(sys.stdout)  # the reader, such as `head`, has all it wants
                left_unwritten = "stage" in args or getattr(args, "out", None)  # a model, or a file
                raise SystemExit(1 if left_unwritten else 0) from None
            message = f"{error.filename}: {error.strerror}" if error.filename else error
            is_machines = isinstance(error, ConnectionError) or error.errno in _MACHINE_FAULTS
            _fail(message, 1 if is_machines else 2)
        except (InputError, ModelError, VocabularyError) as error:
            _fail(error, 2)


def tune_for_torch(stage: str | None = None) -> None:
    """Process-wide settings, which the commands make and the Python API does not."""
    # By default torch's idle threads spin for so long that, with any other program running, they
    # take the core that a working thread needs. This must be set before torch is imported.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # oneDNN keeps a kernel for each shape it has met. Packed batches rarely repeat a shape, and a
    # thousand old kernels strewn over the heap stop freed memory from joining up.
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, "48")
    # Stop glibc from returning each large tensor to the system, to fault it in again next step.
    # Training's largest is the embeddings' gradient. The graph stage's long comments give large
    # tensors of every size, which would fragment the heap by gigabytes.
    largest_reused_mb = {None: 32, "graph": 2}.get(stage, 128)
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)  # from malloc.h
        libc.mallopt(mmap_threshold, 32 << 20)  # the most that an older glibc accepts
        libc.mallopt(mmap_threshold, largest_reused_mb << 20)
        libc.mallopt(trim_threshold, 1 << 30)


def _fail(message: object, status: int) -> NoReturn:
    log.error("%s", message)
    raise SystemExit(status) from None


def _silence(stream: Any) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _OptionalStream:
    """Standard error holds no results, so the work goes on if it is closed or nobody reads it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream or io.StringIO()

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            _silence(self._stream)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
