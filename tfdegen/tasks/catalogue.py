"""Each task by the name that configs use."""

import pkgutil
from pathlib import Path

from tfdegen.store.runs import Run
from tfdegen.tasks.task import Task

# By name, so that a command imports only the task that it runs.
TASKS = {
    "captioning": "captioning:Captioning",
    "language_model": "language_model:LanguageModel",
    "scene_captioning": "scene_captioning:SceneCaptioning",
    "agreement": "agreement:Agreement",
    "recognition": "recognition:Recognition",
    "reference_game": "reference_game:ReferenceGame",
    "naming": "naming:Naming",
    "speaker": "speaking:Speaking",
}


def create(run: Run) -> Task:
    """With fresh weights."""
    return pkgutil.resolve_name(f"tfdegen.tasks.{TASKS[run.config.task]}")(run)


def load(workdir: Path, data_dir: Path | None = None) -> Task:
    """With the run's best weights."""
    task = create(Run.open_trained(workdir, data_dir))
    task.load_best()
    return task
