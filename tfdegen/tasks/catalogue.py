"""Each task by the name that configs use."""

from pathlib import Path

from tfdegen import shapeworld
from tfdegen.errors import UserError
from tfdegen.store.runs import Run
from tfdegen.tasks.agreement import Agreement
from tfdegen.tasks.captioning import Captioning
from tfdegen.tasks.language_model import LanguageModel
from tfdegen.tasks.recognition import Recognition
from tfdegen.tasks.reference_game import ReferenceGame
from tfdegen.tasks.scene_captioning import SceneCaptioning
from tfdegen.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    "captioning": Captioning,
    "language_model": LanguageModel,
    "scene_captioning": SceneCaptioning,
    "agreement": Agreement,
    "recognition": Recognition,
    "reference_game": ReferenceGame,
}


def create(run: Run) -> Task:
    """With fresh weights."""
    task = TASKS[run.config.task](run)
    # These two name objects in plain English, whatever the data set calls them.
    if (
        isinstance(task, SceneCaptioning | Recognition)
        and task.dataset.grammar.words != shapeworld.WORDS
    ):
        raise UserError(
            f"{run.config.task} needs plain English about shapes; remove the data set's language, "
            "phrasings or clip art, or train `task: agreement`"
        )
    return task


def load_agreement(workdir: Path) -> Agreement:
    task = load(workdir)
    if not isinstance(task, Agreement):
        raise UserError(f"{workdir} is a run of '{task.config.task}'; give one of 'agreement'")
    return task


def load(workdir: Path, data_dir: Path | None = None) -> Task:
    """With the run's best weights."""
    task = create(Run.open_trained(workdir, data_dir))
    task.load_best()
    return task
