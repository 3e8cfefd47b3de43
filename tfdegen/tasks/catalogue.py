"""Each task by the name that configs use."""

import pkgutil
from pathlib import Path

import keras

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


def create(run: Run, precision: str = "float32") -> Task:
    """With fresh weights. They are float32 in any `precision`, which is a policy of Keras."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(precision)
    try:
        return pkgutil.resolve_name(f"tfdegen.tasks.{TASKS[run.config.task]}")(run)
    finally:
        keras.config.set_dtype_policy(before)


def load(workdir: Path, data_dir: Path | None = None, precision: str = "float32") -> Task:
    """With the run's best weights."""
    task = create(Run.open_trained(workdir, data_dir), precision)
    task.load_best()
    return task
