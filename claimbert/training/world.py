"""Where a run computes: its device and precision, and the processes that share it (torchrun)."""

import contextlib
import datetime
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
import torch.distributed as distributed
from numpy.typing import NDArray
from torch import nn

from bert.fused import fuse_attention
from bert.precision import DTYPES

Item = TypeVar("Item")
Result = TypeVar("Result")

# The others wait while the first process trains a vocabulary. A process that dies is noticed at
# once, by its closed connection, so this can be long.
_PATIENCE = datetime.timedelta(hours=6)


@dataclass(frozen=True)
class World:
    device: torch.device
    precision: str = "fp32"
    rank: int = 0
    size: int = 1
    group: Any = None  # for messages between CPUs, which never make a GPU wait

    @property
    def is_first(self) -> bool:
        """The first process is the one that writes."""
        return self.rank == 0

    def autocast(self) -> contextlib.AbstractContextManager[object]:
        """Mixed precision: matrix products run in `precision`, while the weights stay in fp32."""
        if self.precision == "fp32":
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, DTYPES[self.precision])

    def seed_dropout(self, seed: int, step: int) -> None:
        """Each step's dropout follows from its number, so a checkpoint needs no random state."""
        generator: Any = torch.mps if self.device.type == "mps" else torch.default_generator
        if self.device.type == "cuda":
            generator = torch.cuda.default_generators[self.device.index]
        state = np.random.SeedSequence([seed, step, self.rank]).generate_state(1)
        generator.manual_seed(int(state[0]))

    def place(self, model: nn.Module) -> nn.Module:
        """Move `model` to the device. A GPU gets the fused attention, and a CPU the written one."""
        if self.device.type != "cpu":
            fuse_attention(model)
        return model.to(self.device)

    def replicate(self, model: nn.Module) -> nn.Module:
        """`model`, made to average its gradients with the other processes'."""
        return nn.parallel.DistributedDataParallel(model) if self.size > 1 else model

    def parts_of(
        self, batch: NDArray[Any], count: int, replica: Any
    ) -> Iterator[tuple[list[int], float]]:
        """This process's share of a batch in `count` parts, each with the weight of an example."""
        mine, weight = batch[self.rank :: self.size], 1 / len(batch)
        if not len(mine):  # it still has to join in the averaging
            mine, weight = batch[:1], 0.0
        *earlier, last = np.array_split(mine, min(count, len(mine)))
        with replica.no_sync() if self.size > 1 else contextlib.nullcontext():  # average only once
            yield from ((part.tolist(), weight) for part in earlier)
        yield last.tolist(), weight

    def wait(self) -> None:
        self.total(0.0)

    def total(self, number: float) -> float:
        """The sum of each process's `number`. Every process waits here for the others."""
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
        yield World(device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    has_nccl = device.type == "cuda" and distributed.is_nccl_available()  # Windows lacks it
    distributed.init_process_group("nccl" if has_nccl else "gloo", timeout=_PATIENCE)
    try:
        group = distributed.new_group(backend="gloo", timeout=_PATIENCE)
        yield World(device, "fp32", distributed.get_rank(), distributed.get_world_size(), group)
    except RuntimeError as error:
        if re.search(r"(closed|reset) by peer|broken pipe|remote process", str(error), re.I):
            message = "another process of this run has stopped; start again with --resume"
            raise ConnectionError(message) from None
        raise
    finally:
        distributed.destroy_process_group()
