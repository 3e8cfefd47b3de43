"""Trains a network in a work directory, or resumes it."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

import keras

from tfdegen import workers
from tfdegen.config import Config
from tfdegen.errors import UserError
from tfdegen.nn import lesioning
from tfdegen.reporting import training_curves
from tfdegen.store import files
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue
from tfdegen.tasks.task import Task
from tfdegen.training import checkpoints, strategies
from tfdegen.training.checkpoints import Progress
from tfdegen.training.loop import Loop


def train(
    config: Config, workdir: Path, data_dir: Path | None = None, num_replicas: int | None = None
) -> Progress:
    strategy, worker = strategies.create(num_replicas), workers.current()
    with files.exclusive(workdir) if worker.is_chief else contextlib.nullcontext():
        run = _plan(config, workdir, data_dir)
        with strategy.scope(), _precision(config.training.precision):
            task = catalogue.create(run)
        if run.facts and (changed := _changed_facts(task)):
            raise UserError(
                f"{workdir} began on other data (its {changed} differ); give the same data to "
                "resume, or another --workdir"
            )
        loop = Loop(task, run, strategy)
        if not loop.progress.history and not loop.progress.step:
            _initialize(task)
        if worker.is_chief:
            dataclasses.replace(run, facts=task.facts).save()
        progress = loop.train()
        if worker.is_chief:
            files.write_json(run.history, progress.history)
            training_curves.save(
                run.curves, progress.history, task.headline, _before_lesion(config)
            )
    return progress


@contextlib.contextmanager
def _precision(policy: str) -> Iterator[None]:
    """For the layers made meanwhile. Weights stay float32, and so does all later inference."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


def _plan(config: Config, workdir: Path, data_dir: Path | None) -> Run:
    if Run.exists(workdir):
        run = Run.open(workdir, data_dir)
        # With no checkpoint there is nothing to lose, so a config that failed can be mended.
        if run.last_checkpoint.parent.exists():
            run.require_config(config)
            return run
    if config.recovery:
        source = Run.open_trained(Path(config.recovery.workdir), data_dir)
        return Run(workdir, config, source.data_dir, source.facts)
    return Run(workdir, config, data_dir, {})


def _changed_facts(task: Task) -> str | None:
    now = task.learn_facts()
    # The manifest's check covers the encoder, whose file may move.
    return next((name for name in now if name != "encoder" and now[name] != task.facts[name]), None)


def _initialize(task: Task) -> None:
    recovery = task.config.recovery
    if not recovery:
        task.initialize()
        return
    task.load_best(Run.open_trained(Path(recovery.workdir)))
    for weight, value in lesioning.changed_weights(task.network, recovery.lesion):
        weight.assign(value)


def _before_lesion(config: Config) -> dict[str, float] | None:
    """The validation measures that a recovering network had when it was intact."""
    if not config.recovery:
        return None
    source = Run.open_trained(Path(config.recovery.workdir))
    return checkpoints.load(source.best_checkpoint, {}).history[-1]["validation"]
