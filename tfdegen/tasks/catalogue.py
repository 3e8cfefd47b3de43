"""Each task by the name that configs use."""

from pathlib import Path

from tfdegen.runs import Run
from tfdegen.tasks.captioning import Captioning
from tfdegen.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    "captioning": Captioning,
}


def create(run: Run) -> Task:
    """With fresh weights."""
    return TASKS[run.config.task](run)


def load(workdir: Path, data_dir: Path | None = None) -> Task:
    """With the run's best weights."""
    task = create(Run.open_trained(workdir, data_dir))
    task.load_best()
    return task
