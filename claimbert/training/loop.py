"""The one training loop. `train_step` learns from a batch, and `fit` calls it for every batch."""

import contextlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bert.adam import BertAdam
from claimbert.training.checkpoints import Checkpoints, Progress
from claimbert.training.launch import TrainingRun
from claimbert.training.monitor import Monitor
from claimbert.training.settings import Settings
from claimbert.training.world import World

MAX_GRADIENT_NORM = 1.0
# Batches are sorted by length within pools of this many. Longer posts are more often claims, so
# sorting a whole epoch would give batches of one class.
POOL = 8


class Task(nn.Module):
    """What a stage gives the loop: examples, a loss and a score.

    Checkpoints store its weights under their attribute names, so those must not change.
    """

    lengths: NDArray[Any]  # of each training example, in tokens

    def forward(self, indices: Sequence[int], epoch: int) -> Tensor:
        """The loss of these examples, summed, so that a batch can be split in any way."""
        raise NotImplementedError

    def validate(self, world: World) -> dict[str, float]:
        """Held-out figures. The first picks the best epoch: its lowest if a loss, else highest."""
        raise NotImplementedError

    def show_progress(self, world: World) -> None:
        """Print whatever shows the learning better than figures do."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


def train_step(
    task: nn.Module,
    batch: NDArray[Any],
    epoch: int,
    optimizer: torch.optim.Optimizer,
    scaler: torch.amp.GradScaler,
    world: World,
    accumulate: int = 1,
) -> Tensor:
    """Move the weights once. Returns this process's share of the batch's mean loss.

    With one process and no gradient accumulation, the batch is one part, of weight 1 / its size.
    `scaler` does nothing except in fp16, where small gradients vanish unless the loss is scaled up.
    """
    losses = []
    for part, weight in world.parts_of(batch, accumulate, task):
        with world.autocast():
            loss = task(part, epoch) * weight  # the stage's `forward`
        scaler.scale(loss * world.size).backward()  # the processes' gradients are averaged
        losses.append(loss.detach())
    scaler.unscale_(optimizer)
    norm = nn.utils.clip_grad_norm_(task.parameters(), MAX_GRADIENT_NORM)
    scaler.step(optimizer)  # optimizer.step(), skipped if an fp16 gradient overflowed
    scaler.update()
    optimizer.zero_grad()

    total = torch.stack(losses).sum()  # NaN is how bad gradients are reported without a GPU wait
    return total if scaler.is_enabled() else total.where(norm.isfinite(), torch.nan)


def fit(task: Task, run: TrainingRun, after: Progress | None = None) -> Progress:
    """Train `task`, from its checkpoint if it has one, and leave it with its best epoch's weights.

    A stage with two phases gives the second the first's result as `after`.
    """
    settings, _, output, world = run
    accumulate = settings.accumulate
    world.wait()  # until the first process has cleared away any older run's checkpoints
    replica = world.replicate(world.place(task).train())
    optimizer = make_optimizer(task, settings)
    scaler = torch.amp.GradScaler(world.device.type, enabled=world.precision == "fp16")
    parts = {"model": task, "optimizer": optimizer, "scaler": scaler}
    checkpoints = Checkpoints(output.checkpoints, settings.stage + ("-2" if after else ""), parts)
    monitor = Monitor(run, checkpoints, len(task.lengths), after)
    progress = monitor.progress  # from the checkpoint, if there is one

    def validate_if_due() -> None:
        if monitor.validation_is_due():  # after each epoch, and every --validate-every steps
            with monitor.interruptible(), evaluating(task, world):
                figures = task.validate(world)
            monitor.end_validation(figures)  # which keeps the best weights, and may finish the run
            task.show_progress(world)

    with monitor:
        validate_if_due()  # a resumed run may have stopped just before one
        for epoch in monitor.epochs_left():
            batches = epoch_batches(task.lengths, settings.batch_size, settings.seed, epoch)
            for batch in batches[progress.step % len(batches) :]:  # a run can resume mid-epoch
                share = lr_schedule(progress.step, progress.total, settings)
                for group in optimizer.param_groups:
                    group["lr"] = group["peak_lr"] * share
                world.seed_dropout(settings.seed, progress.step)
                loss = train_step(replica, batch, epoch, optimizer, scaler, world, accumulate)
                progress.step += 1
                monitor.end_step(loss)  # which logs, and saves checkpoints
                validate_if_due()
                if progress.finished:
                    break

    monitor.announce_best()
    world.wait()
    optimizer.state.clear()  # twice the model's size, and no longer needed
    checkpoints.restore_best(progress)
    return progress


def make_optimizer(model: nn.Module, settings: Settings) -> torch.optim.Optimizer:
    """Weights are grouped by learning rate and decay. Biases and layer norms don't decay."""
    named = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    depths = {name: _depth(name) for name in named}
    weights = defaultdict(list)
    for name, weight in named.items():
        lr = settings.lr
        if ".bert." not in f".{name}":
            lr = settings.head_lr or lr
        elif "pooler" not in name:
            lr *= settings.layer_decay ** (max(depths.values()) - depths[name])
        weights[lr, settings.weight_decay if weight.ndim > 1 else 0.0].append(weight)
    groups = [{"params": w, "peak_lr": lr, "weight_decay": wd} for (lr, wd), w in weights.items()]
    if settings.optimizer == "bertadam":
        return BertAdam(groups, settings.lr)
    return torch.optim.AdamW(groups, settings.lr, fused=True)


def lr_schedule(step: int, total: int, settings: Settings) -> float:
    """The share of the peak learning rate: a warm-up, then linear decay to 0 or a plateau."""
    warmup = math.ceil(total * settings.warmup)
    if step < warmup:
        return (step + 1) / warmup
    return (total - step) / (total - warmup) if settings.schedule == "linear" else 1.0


def _depth(name: str) -> int:
    layer = re.search(r"bert\.layers\.(\d+)", name)
    return int(layer[1]) + 1 if layer else 0


def epoch_batches(
    lengths: NDArray[Any], batch_size: int, seed: int, epoch: int
) -> list[NDArray[Any]]:
    """Every example once, in shuffled batches of like length."""
    random = np.random.default_rng([seed, epoch])
    order, batches = random.permutation(len(lengths)), []
    for start in range(0, len(order), POOL * batch_size):
        pool = order[start : start + POOL * batch_size]
        pool = pool[np.argsort(lengths[pool], kind="stable")]
        batches += np.split(pool, range(batch_size, len(pool), batch_size))
    return [batches[index] for index in random.permutation(len(batches))]


@contextlib.contextmanager
def evaluating(model: nn.Module, world: World) -> Iterator[None]:
    """Inside this, the model has no dropout and keeps no gradients."""
    model.to(world.device).eval()
    with torch.no_grad(), world.autocast():
        yield
    model.train()
