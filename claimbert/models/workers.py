"""Predict on a CPU with a batch on each thread, which is faster than every thread on each batch.

Threads that share a batch wait for each other after every operation, and many operations are too
small to share. torch releases Python's lock while it computes, so plain threads will do.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def map_batches(
    work: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device
) -> list[Result]:
    """`work` on each batch, without gradients, on as many workers as torch has threads."""

    def without_gradients(batch: Batch) -> Result:
        with torch.no_grad():
            return work(batch)

    threads = torch.get_num_threads()
    is_enough = len(batches) >= 2 * threads > 2  # with fewer, some workers would stand idle
    # Autocast, as in training, holds only for the thread that asked for it.
    if device.type != "cpu" or not is_enough or torch.is_autocast_enabled("cpu"):
        return list(map(without_gradients, batches))
    try:
        return list(_pool(threads, os.getpid()).map(without_gradients, batches))
    finally:
        torch.set_num_threads(threads)  # a new worker has also set the default for later threads


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Workers last, as each keeps its compiled kernels. A forked process needs its own."""
    return ThreadPoolExecutor(threads, "claimbert", _use_one_thread)


def _use_one_thread() -> None:
    torch.get_num_threads()  # a thread's first use takes up the default, so that must come first
    torch.set_num_threads(1)
