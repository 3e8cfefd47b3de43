"""The one training loop. It never asks which task it runs."""

import concurrent.futures
import contextlib
import math
import signal
import threading
import time
from collections.abc import Generator, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
import tensorflow as tf

from tfdegen import progress as bars
from tfdegen.data.splits import Batch
from tfdegen.errors import UserError
from tfdegen.scoring import measures
from tfdegen.scoring.intervals import Scores
from tfdegen.store import runs
from tfdegen.store.folder import OutputFolder
from tfdegen.store.runs import Progress, Run
from tfdegen.training import checkpoints
from tfdegen.training.step import STEPS_BETWEEN_LOGS, Step, Trainable
from tfdegen.training.summaries import Summaries

_STEPS_BETWEEN_ENDLESS_VALIDATIONS = 500
_SECONDS_BETWEEN_CHECKPOINTS = 120


class Validator(Protocol):
    # The measure that is shown first.
    headline: str

    def scores(self) -> dict[str, Scores]:
        """For `validation`, and for any other split that is worth a curve."""

    def samples(self) -> Sequence[tuple[bytes | None, str]]:
        """Encoded pictures with a text for each."""


class Loop:
    """Goes on from the run's last checkpoint. Of several workers, only one has the `folder`."""

    def __init__(
        self,
        task: Trainable,
        validation: Validator,
        run: Run,
        strategy: tf.distribute.Strategy,
        folder: OutputFolder | None,
    ) -> None:
        self._task, self._run, self._training = task, run, run.config.training
        if self._training.batch_size < strategy.num_replicas_in_sync:
            raise UserError("training.batch_size is smaller than the number of replicas")
        self._validation = validation
        self._step = Step(task, self._training, strategy)
        self._weights = checkpoints.weights_of(task.network)
        self._variables = {**self._weights, **self._step.optimizer.slots}
        self._folder, self._summaries = folder, Summaries(folder, validation.headline)
        self.progress = Progress()
        if run.last_checkpoint.exists():
            self.progress = checkpoints.load(run.last_checkpoint, self._variables)
            self.progress.finished = self.progress.has_reached(self._training)

    def train(self) -> Progress:
        """Trains to the end. Ctrl-C or SIGTERM saves, then raises `KeyboardInterrupt`."""
        try:
            with contextlib.closing(self._summaries), _noting_signals() as interrupted:
                self._train(interrupted)
        except FloatingPointError:
            kept = self._run.last_checkpoint
            raise UserError(
                f"the loss stopped being finite at step {self.progress.step}"
                + (f" (the last good checkpoints are in {kept.parent})" if kept.exists() else "")
                + "; lower training.learning_rate or set training.clip_norm, in a new --workdir"
            ) from None
        return self.progress

    def _train(self, interrupted: threading.Event) -> None:
        progress, steps = self.progress, self._training.steps
        self._period = self._steps_between_validations()
        self._saved_at = self._ticked_at = time.monotonic()
        logged_step, logged_seconds = progress.step, progress.seconds
        self._summaries.config(self._run)
        if (self._run.config.recovery or self._training.init_from) and not progress.history:
            self._validate()
        with (
            bars.bar(None, "train", total=steps, initial=progress.step, unit="step") as bar,
            contextlib.closing(
                batches(self._task, self._training.batch_size, progress.step)
            ) as coming,
        ):
            while not progress.finished:
                totals, norm, stop = self._step(next(coming), progress.step, interrupted.is_set())
                progress.step += 1
                self._record(totals)
                bar.update()
                if progress.step % STEPS_BETWEEN_LOGS == 0 or progress.step == steps:
                    examples = (progress.step - logged_step) * self._training.batch_size
                    self._summaries.scalars("train", progress.step, _means(totals))
                    self._summaries.optimizer(
                        progress.step,
                        learning_rate=self._step.optimizer.learning_rate(float(progress.step)),
                        gradient_norm=norm,
                        examples_per_second=examples / (progress.seconds - logged_seconds),
                    )
                    bar.set_postfix(loss=f"{_means(progress.totals)['loss']:.3f}", refresh=False)
                    logged_step, logged_seconds = progress.step, progress.seconds
                if progress.step % self._period == 0 or progress.step == steps:
                    value = self._validate()
                    described = f"train (validation {self._training.monitor} {value:.4g})"
                    bar.set_description_str(described, refresh=False)
                elif stop or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                    self._save_last()
                if stop and not progress.finished:
                    raise KeyboardInterrupt

    def _steps_between_validations(self) -> int:
        if self._training.evaluate_every:
            return self._training.evaluate_every
        if self._task.epoch_size:
            return math.ceil(self._task.epoch_size / self._training.batch_size)
        return _STEPS_BETWEEN_ENDLESS_VALIDATIONS

    def _record(self, totals: dict[str, np.ndarray]) -> None:
        if not np.isfinite(totals["loss"][0]):
            raise FloatingPointError
        for name, pair in totals.items():
            self.progress.totals[name] = (pair + self.progress.totals.get(name, 0.0)).tolist()
        self._tick()

    def _tick(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._ticked_at
        self._ticked_at = now

    def _validate(self) -> float:
        progress, training = self.progress, self._training
        splits = self._validation.scores()
        value = splits["validation"].get(training.monitor)
        if value is None:
            known = [name for name, each in splits["validation"].items() if each is not None]
            raise UserError(f"training.monitor must be one of {', '.join(known)}")
        value = self._step.agreed(value)
        if not math.isfinite(value):
            raise FloatingPointError
        for split, scores in splits.items():
            self._summaries.scalars(split, progress.step, scores)
        self._summaries.samples("validation", progress.step, self._validation.samples())
        self._summaries.histograms(progress.step, self._task.network.trainable_weights)
        self._summaries.flush()
        self._tick()
        scores_by_split = {"train": _means(progress.totals), **splits}
        progress.history.append(
            {"step": progress.step, "seconds": progress.seconds, **scores_by_split}
        )
        progress.totals = {}

        # A task's own losses are not registered. Of any other with no direction, more is better.
        is_loss = training.monitor.endswith("loss")
        sign = measures.describe(training.monitor).direction or (-1 if is_loss else 1)
        is_best = progress.best_value is None or sign * value > sign * progress.best_value
        if is_best or training.keep == "last":
            progress.best_step, progress.best_value = progress.step, value
            progress.validations_without_gain = 0
            # Before the last one: a kill between the two then only repeats some steps.
            self._save(runs.BEST, self._weights)
            self._summaries.best(progress.step, splits["validation"], training.monitor)
        # The extra validation at a run's end must not count against it, if it is given more steps.
        elif progress.step > training.warmup_steps and progress.step % self._period == 0:
            progress.validations_without_gain += 1
        progress.finished = progress.has_reached(training)
        self._save_last()
        return value

    def _save_last(self) -> None:
        self._save(runs.LAST, self._variables)
        self._saved_at = time.monotonic()

    def _save(self, name: str, variables: dict[str, Any]) -> None:
        if self._folder:
            with self._folder.replacing(name) as temporary:
                checkpoints.save(temporary, variables, self.progress)


def batches(task: Trainable, size: int, step: int) -> Generator[Batch]:
    """From that step on. It makes each batch while the one before it trains."""
    positions = np.arange(step * size, (step + 1) * size)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        coming = pool.submit(task.training_batch, positions)
        while True:
            positions = positions + size
            ready, coming = coming, pool.submit(task.training_batch, positions)
            yield ready.result()


def _means(totals: dict) -> Scores:
    return {name: float(total / count) for name, (total, count) in totals.items() if count}


@contextlib.contextmanager
def _noting_signals() -> Iterator[threading.Event]:
    """Defers Ctrl-C and SIGTERM to the end of a step. A second one acts at once."""
    interrupted = threading.Event()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [signal.SIGINT, signal.SIGTERM] if in_main_thread else []
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
