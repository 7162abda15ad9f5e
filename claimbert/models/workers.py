"""Predict on a CPU with a batch on each thread, which is faster than every thread on each batch.

Threads that share a batch wait for each other after every operation, and many operations are too
small to share. torch releases Python's lock while it computes, so plain threads will do.
"""

import functools
import os
import threading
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
    without_gradients = torch.no_grad()(work)
    threads = torch.get_num_threads()
    is_enough = len(batches) >= 2 * threads > 2  # with fewer, some workers would stand idle
    # Autocast, as in training, holds only for the thread that asked for it.
    if device.type != "cpu" or not is_enough or torch.is_autocast_enabled("cpu"):
        return list(map(without_gradients, batches))
    return list(_pool(threads, os.getpid()).map(without_gradients, batches))


@functools.cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Workers last, as each keeps its compiled kernels. A forked process needs its own."""
    pool, all_started = ThreadPoolExecutor(threads, "claimbert"), threading.Barrier(threads)

    def use_one_thread(_: int) -> None:
        torch.get_num_threads()  # a thread's first call takes up the default, so it must come first
        all_started.wait()
        torch.set_num_threads(1)

    list(pool.map(use_one_thread, range(threads)))
    torch.set_num_threads(threads)  # the workers have also changed the default for later threads
    return pool
