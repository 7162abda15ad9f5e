"""Work inside a caller's program, such as a notebook, and leave its process as it was."""

import contextlib
import csv
import logging
from collections.abc import Iterator

from claimbert.output.terminal import HANDLER, LOGGERS


@contextlib.contextmanager
def leaving_no_trace() -> Iterator[None]:
    """Show progress, and then put back whatever the work has to change in the caller's process."""
    import torch

    with contextlib.ExitStack() as undo:
        for logger in LOGGERS:
            if logger.level == logging.NOTSET:  # otherwise the caller has seen to logging
                undo.callback(logger.setLevel, logging.NOTSET)
                logger.setLevel(logging.INFO)
                if HANDLER not in logger.handlers:
                    undo.callback(logger.removeHandler, HANDLER)
                    undo.callback(setattr, logger, "propagate", logger.propagate)
                    logger.addHandler(HANDLER)
                    logger.propagate = False
        undo.callback(csv.field_size_limit, csv.field_size_limit())
        in_use = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
        undo.enter_context(torch.random.fork_rng(in_use))
        undo.enter_context(torch.enable_grad())
        yield
