"""The bookkeeping around the loop: progress, logs, the best epoch, checkpoints and Ctrl-C."""

import contextlib
import importlib.util
import json
import logging
import math
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import torch
from torch import Tensor

from claimbert.output.files import write_text
from claimbert.output.terminal import describe, progress_bar
from claimbert.training.checkpoints import Checkpoints, Progress
from claimbert.training.launch import TrainingRun

LOG_EVERY = 10  # steps; reading the loss makes a GPU wait, so it isn't done at each one

log = logging.getLogger(__name__)


class Monitor(contextlib.ExitStack):
    def __init__(
        self, run: TrainingRun, checkpoints: Checkpoints, examples: int, after: Progress | None
    ) -> None:
        super().__init__()
        settings, _, output, world = run
        self.progress = progress = checkpoints.restore(settings.total_steps(examples))
        self._checkpoints = checkpoints
        self._settings, self._output, self._world = settings, output, world
        self.steps_per_epoch = math.ceil(examples / settings.batch_size)
        self._losses: list[Tensor] = []
        self._saved_at, self._stop_asked, self._interruptible = time.monotonic(), False, False

        self._board: Any = None
        if world.is_first:
            self._begin_log(output.curves, [*(after.logged if after else ()), *progress.logged])
        step, total, size = progress.step, progress.total, settings.batch_size
        log.info(
            f"{f'resuming at step {step} with' if step else 'training on'} {examples:,} examples: "
            f"{total:,} steps of {size} (to epoch {total / self.steps_per_epoch:.3g})"
            f", learning rate {settings.lr:g}, on {world.device} in {world.precision}"
        )
        style: dict[str, Any] = {"unit": "step", "smoothing": 0.02, "is_long": True}
        bar = progress_bar(desc=checkpoints.phase, initial=step, total=total, **style)
        self._bar = self.enter_context(bar)
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self.callback(signal.signal, number, signal.signal(number, self._on_signal))

    def epochs_left(self) -> Iterator[int]:
        """The epoch of the next step, until the run reaches its last step or stops early."""
        while not self.progress.finished:
            yield self.progress.step // self.steps_per_epoch

    def validation_is_due(self) -> bool:
        step, total = self.progress.step, self.progress.total
        periods = (self.steps_per_epoch, self._settings.validate_every or total, total)
        return self.progress.validated_at < step and any(step % each == 0 for each in periods)

    def end_step(self, loss: Tensor) -> None:
        self._losses.append(loss)
        self._bar.update()
        stop = self._world.total(float(self._stop_asked)) > 0  # in any process
        if stop or self.progress.step % LOG_EVERY == 0:
            self._log_loss()
        if stop:
            self._stop()
        if time.monotonic() - self._saved_at >= 60 * self._settings.checkpoint_minutes:
            self._save()

    def end_validation(self, figures: dict[str, float]) -> None:
        progress = self.progress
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
        out_of_patience = progress.epochs_since_best == self._settings.patience
        progress.finished = progress.step == progress.total or out_of_patience
        self._save()
        epoch, verdict = progress.step / self.steps_per_epoch, f" (best {name})" if is_best else ""
        log.info("epoch %.3g: validation %s%s", epoch, describe(figures), verdict)

    def announce_best(self) -> None:
        progress, name = self.progress, next(iter(self.progress.best))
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
        raise KeyboardInterrupt(f"stopped at step {self.progress.step}; continue with --resume")

    def _log_loss(self) -> None:
        if self._losses:
            loss = self._world.total(torch.stack(self._losses).mean().item())
            self._losses.clear()
            self._check_finite(loss)
            self._record("train", {"loss": loss})
            self._bar.set_postfix(loss=f"{loss:.3f}", refresh=False)

    def _record(self, split: str, figures: dict[str, float]) -> None:
        step, logged = self.progress.step, self.progress.logged
        place = {"phase": self._checkpoints.phase, "split": split, "step": step}
        logged.append({**place, "epoch": round(step / self.steps_per_epoch, 3), **figures})
        if self._world.is_first:
            self._write(logged[-1])

    def _begin_log(self, folder: Path, entries: list[dict[str, Any]]) -> None:
        """Begin with `entries`, which drops whatever a killed run logged after its checkpoint."""
        self._metrics = folder / "metrics.jsonl"
        write_text(self._metrics, "")
        if importlib.util.find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            shutil.rmtree(folder / "tensorboard", ignore_errors=True)
            self._board = self.enter_context(SummaryWriter(str(folder / "tensorboard")))
        for entry in entries:
            self._write(entry)

    def _write(self, entry: dict[str, Any]) -> None:
        """Figures go to `metrics.jsonl`, and to TensorBoard if that is installed."""
        with self._metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")
        if self._board:
            for name in entry.keys() - {"phase", "split", "step", "epoch"}:
                tag = f"{entry['phase']}/{entry['split']}/{name}"
                self._board.add_scalar(tag, entry[name], entry["step"])

    def _check_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise FloatingPointError(
                f"the loss is {loss} by step {self.progress.step}; start again with --overwrite, "
                f"and a lower --lr than {self._settings.lr:g} or --precision fp32"
            )

    def _save(self) -> None:
        if self._world.is_first:
            if self._losses:  # weights that aren't finite must never replace a good checkpoint
                self._check_finite(torch.stack(self._losses).sum().item())
            self._checkpoints.save(self.progress)
        self._saved_at = time.monotonic()
