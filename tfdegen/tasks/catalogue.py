"""Each task by the name that configs use."""

from pathlib import Path

from tfdegen.runs import Run
from tfdegen.tasks.agreement import Agreement
from tfdegen.tasks.captioning import Captioning
from tfdegen.tasks.language_model import LanguageModel
from tfdegen.tasks.recognition import Recognition
from tfdegen.tasks.scene_captioning import SceneCaptioning
from tfdegen.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    "captioning": Captioning,
    "language_model": LanguageModel,
    "scene_captioning": SceneCaptioning,
    "agreement": Agreement,
    "recognition": Recognition,
}


def create(run: Run) -> Task:
    """With fresh weights."""
    return TASKS[run.config.task](run)


def load(workdir: Path, data_dir: Path | None = None) -> Task:
    """With the run's best weights."""
    task = create(Run.open_trained(workdir, data_dir))
    task.load_best()
    return task
