"""Trains a network in a work directory, or resumes it; or does so for each run of a grid."""

import contextlib
import gc
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from tfdegen import workers
from tfdegen.config import Config
from tfdegen.errors import UserError
from tfdegen.evaluations.validation import Validation, headline_of
from tfdegen.reporting import figures, training_curves
from tfdegen.store import runs
from tfdegen.store.folder import OutputFolder
from tfdegen.store.runs import Progress, Run
from tfdegen.tasks import catalogue, origins, therapy
from tfdegen.tasks.task import Task
from tfdegen.training import strategies, summaries
from tfdegen.training.loop import Loop

_EMBEDDING = "embedding/table"
_CURVES = figures.names(Path(runs.CURVES).stem)


def train(
    config: Config,
    workdir: Path,
    data_dir: Path | None = None,
    num_replicas: int | None = None,
    *,
    alone: bool = False,
) -> Progress:
    """Trains to the end, from wherever the work directory has got to.

    Args:
        config: the run's. A run that has begun may be given more steps or patience.
        workdir: the run's folder.
        data_dir: for a task that reads files. A run that has begun remembers it.
        num_replicas: how many GPUs, or logical CPU devices, to use.
        alone: train without the other workers of a cluster.

    Returns:
        The history of its validations, and the best of them.
    """
    writes = alone or workers.current().is_chief
    with strategies.reporting_lost_workers(), contextlib.ExitStack() as stack:
        strategy = strategies.create(num_replicas, alone)
        folder = stack.enter_context(runs.claim(workdir, _CURVES)) if writes else None
        begun = Run.open_begun(workdir, data_dir)
        run = begun.continued(config) if begun else origins.new_run(config, workdir, data_dir)
        with strategy.scope():
            task = catalogue.create(run, config.training.precision)
        run, progress = origins.recorded(task), run.progress()
        if not progress.finished and not run.last_checkpoint.exists():
            origins.initialize(task)
        if folder:
            if not begun:
                folder.remove()
            elif not progress.finished:
                for name in (runs.HISTORY, *_CURVES):
                    folder.remove(name)
            run.save(folder)
        if not progress.finished:
            progress = Loop(
                therapy.trainable(task), Validation(task), run, strategy, folder
            ).train()
        if folder:
            _report(task, progress, folder)
    return progress


def train_grid(
    planned: Mapping[Path, Config], data_dir: Path | None = None, num_replicas: int | None = None
) -> Iterator[tuple[Path, Progress | UserError]]:
    """Trains this worker's share of a grid, one run after another.

    Yields:
        Each work directory with its result. A run that fails, as by a learning rate that is too
        high, does not stop the others.
    """
    share = workers.current().share(sorted(planned))
    for number, workdir in enumerate(share, 1):
        print(f"Run {number} of {len(share)}: {workdir}", file=sys.stderr)
        try:
            yield workdir, train(planned[workdir], workdir, data_dir, num_replicas, alone=True)
        except UserError as error:
            yield workdir, error
        # A task's graphs and data are held in cycles.
        gc.collect()


def _report(task: Task, progress: Progress, folder: OutputFolder) -> None:
    if folder.has(runs.HISTORY) and folder.has(runs.CURVES):
        return
    with runs.reading_checkpoint(task.run.best_checkpoint) as arrays:
        table = arrays.get(_EMBEDDING)
    if table is not None and len(table) == len(task.data_summary.get("words", ())) + 1:
        summaries.write_word_vectors(folder, task.data_summary["words"], table[1:])
    recovery = task.config.recovery
    intact = Run.open_trained(Path(recovery.workdir)).progress().best_scores if recovery else None
    with folder.staging() as staged:
        training_curves.save(staged / runs.CURVES, progress.history, headline_of(task), intact)
    folder.write_json(runs.HISTORY, progress.history)
