"""The bookkeeping around the loop: progress, logs, the best epoch, checkpoints and Ctrl-C."""

import contextlib
import logging
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any, NoReturn, Self

import torch
from torch import Tensor

from claimbert.output.terminal import describe, progress_bar
from claimbert.training.checkpoints import Checkpoints, Progress
from claimbert.training.journal import Journal
from claimbert.training.output import Output
from claimbert.training.settings import Settings
from claimbert.training.world import World

LOG_EVERY = 10  # steps; reading the loss makes a GPU wait, so it isn't done at each one

log = logging.getLogger(__name__)


class Monitor(contextlib.ExitStack):
    def __init__(
        self,
        progress: Progress,
        checkpoints: Checkpoints,
        examples: int,
        settings: Settings,
        output: Output,
        world: World,
        after: Progress | None,
    ) -> None:
        super().__init__()
        self._progress, self._checkpoints = progress, checkpoints
        self._settings, self._output, self._world = settings, output, world
        self.steps_per_epoch = math.ceil(examples / settings.optimization.batch_size)
        self._losses: list[Tensor] = []
        self._saved_at, self._stop_asked, self._interruptible = time.monotonic(), False, False

        self._journal = None
        if world.is_first:
            logged = [*(after.logged if after else ()), *progress.logged]
            self._journal = self.enter_context(contextlib.closing(Journal(output.curves, logged)))
        step, total, options = progress.step, progress.total, settings.optimization
        log.info(
            f"{f'resuming at step {step} with' if step else 'training on'} {examples:,} examples: "
            f"{total:,} steps of {options.batch_size} (to epoch {total / self.steps_per_epoch:.3g})"
            f", learning rate {options.lr:g}, on {world.device} in {world.precision}"
        )
        style: dict[str, Any] = {"unit": "step", "smoothing": 0.02, "is_long": True}
        bar = progress_bar(desc=checkpoints.phase, initial=step, total=total, **style)
        self._bar = self.enter_context(bar)

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self.callback(signal.signal, number, signal.signal(number, self._on_signal))
        return self

    def epochs_left(self) -> Iterator[int]:
        """The epoch of the next step, until the run reaches its last step or stops early."""
        while not self._progress.finished:
            yield self._progress.step // self.steps_per_epoch

    def validation_is_due(self) -> bool:
        step, total = self._progress.step, self._progress.total
        periods = (self.steps_per_epoch, self._settings.duration.validate_every or total, total)
        return self._progress.validated_at < step and any(step % each == 0 for each in periods)

    def end_step(self, loss: Tensor) -> None:
        self._losses.append(loss)
        self._bar.update()
        stop = self._world.total(float(self._stop_asked)) > 0  # in any process
        if stop or self._progress.step % LOG_EVERY == 0:
            self._log_loss()
        if stop:
            self._stop()
        if time.monotonic() - self._saved_at >= 60 * self._settings.hardware.checkpoint_minutes:
            self._save()

    def end_validation(self, figures: dict[str, float]) -> None:
        progress = self._progress
        self._record("val", figures)
        self._check_finite(sum(figures.values()))
        name, score = next(iter(figures.items()))
        sign = -1 if name.endswith("loss") else 1
        gain = sign * (score - progress.best[name]) if progress.best else math.inf
        is_best = gain >= 0  # in a tie, the later epoch has had more training
        progress.validated_at = progress.step
        progress.epochs_since_best = 0 if gain > 0 else progress.epochs_since_best + 1
        if is_best:
            progress.best, progress.best_step = figures, progress.step
            if self._world.is_first:
                self._checkpoints.save_best(progress)
        out_of_patience = progress.epochs_since_best == self._settings.duration.patience
        progress.finished = progress.step == progress.total or out_of_patience
        self._save()
        epoch, verdict = progress.step / self.steps_per_epoch, f" (best {name})" if is_best else ""
        log.info("epoch %.3g: validation %s%s", epoch, describe(figures), verdict)

    def announce_best(self) -> None:
        progress, name = self._progress, next(iter(self._progress.best))
        kept, epochs = (step / self.steps_per_epoch for step in (progress.best_step, progress.step))
        chosen = f"epoch {kept:.3g} of {epochs:.3g} (step {progress.best_step:,}), which has the "
        chosen += f"{'lowest' if name.endswith('loss') else 'highest'} validation {name}"
        self._output.facts.setdefault("kept", []).append(chosen)
        log.info("keeping %s", chosen)

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Between steps, as in validation, a signal need not wait."""
        self._log_loss()
        try:
            self._interruptible = True
            yield
            self._interruptible = False
        except KeyboardInterrupt:
            self._stop()

    def _on_signal(self, number: int, frame: object) -> None:
        """Ctrl-C and SIGTERM wait for the step to end, as half a step can't be saved."""
        # torchrun passes on a Ctrl-C that its workers have already had, so there it comes twice.
        impatient = self._stop_asked and number == signal.SIGINT and self._world.size == 1
        self._stop_asked = True
        if impatient or self._interruptible:
            self._interruptible = False
            raise KeyboardInterrupt

    def _stop(self) -> NoReturn:
        self._interruptible = False
        self._save()
        raise KeyboardInterrupt(f"stopped at step {self._progress.step}; continue with --resume")

    def _log_loss(self) -> None:
        if self._losses:
            loss = self._world.total(torch.stack(self._losses).mean().item())
            self._losses.clear()
            self._check_finite(loss)
            self._record("train", {"loss": loss})
            self._bar.set_postfix(loss=f"{loss:.3f}", refresh=False)

    def _record(self, split: str, figures: dict[str, float]) -> None:
        step, logged = self._progress.step, self._progress.logged
        place = {"phase": self._checkpoints.phase, "split": split, "step": step}
        logged.append({**place, "epoch": round(step / self.steps_per_epoch, 3), **figures})
        if self._journal:
            self._journal.write(logged[-1])

    def _check_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"the loss is {loss} by step {self._progress.step}; start again with --overwrite, "
                f"and a lower --lr than {self._settings.optimization.lr:g} or --precision fp32"
            )

    def _save(self) -> None:
        if self._world.is_first:
            if self._losses:  # weights that aren't finite must never replace a good checkpoint
                self._check_finite(torch.stack(self._losses).sum().item())
            self._checkpoints.save(self._progress)
        self._saved_at = time.monotonic()
