"""The processes that share a run under torchrun. Without torchrun, the world is one process."""

import contextlib
import datetime
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as distributed

Item = TypeVar("Item")
Result = TypeVar("Result")

# The others wait while the first process tokenises a corpus. A process that dies is noticed at
# once, by its closed connection, so this can be long.
_PATIENCE = datetime.timedelta(hours=6)


@dataclass(frozen=True)
class World:
    rank: int = 0
    size: int = 1
    group: Any = None  # for messages between CPUs, which never make a GPU wait

    @property
    def is_first(self) -> bool:
        """The first process is the one that writes."""
        return self.rank == 0

    def any(self, flag: bool) -> bool:
        """Whether `flag` is true in any process. Every process waits here for the others."""
        return self.total(float(flag)) > 0

    def wait(self) -> None:
        self.total(0.0)

    def total(self, number: float) -> float:
        if self.size == 1:
            return number
        shared = torch.tensor(number, dtype=torch.float64)
        distributed.all_reduce(shared, group=self.group)
        return shared.item()

    def map(
        self, work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """`work(items)`, with each item done by one process and all the results known to all."""
        if self.size == 1:
            return list(work(items))
        shares: list[Any] = [None] * self.size
        mine = list(work(items[self.rank :: self.size]))
        distributed.all_gather_object(shares, mine, group=self.group)
        return [shares[index % self.size][index // self.size] for index in range(len(items))]


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[World]:
    """Join the other processes that torchrun started, if there are any."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield World()
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
        yield World(distributed.get_rank(), distributed.get_world_size(), group)
    except RuntimeError as error:
        if re.search(r"(closed|reset) by peer|broken pipe|remote process", str(error), re.I):
            message = "another process of this run has stopped; start again with --resume"
            raise ConnectionError(message) from None
        raise
    finally:
        distributed.destroy_process_group()
