"""tfdegen's side of each study. A job runs only once, as a second turn would find its work done."""

import concurrent.futures
import functools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import sweeps, timing
from benchmarks.timing import Job, Materials
from tfdegen import config, machine, models
from tfdegen.lesion import Lesion, Series, Study


def _start_tensorflow(materials: Materials) -> None:
    """As `tfdegen sweep` does."""
    machine.expect_streams()
    if materials.precision == timing.BFLOAT16:
        machine.start_tensorflow_with_onednn()


def _load(workdir: Path, materials: Materials) -> models.Model:
    return models.load_run(workdir, precision=timing.POLICIES[materials.precision])


def table(materials: Materials) -> Job:
    """The whole job but its search, so also content, speech measures, intervals and the report."""
    _start_tensorflow(materials)
    from tfdegen.jobs.sweep import sweep

    runs, study = (
        [_load(each, materials) for each in materials.captioners],
        Study((Series("dropout", sweeps.RATES),)),
    )
    for run, captioner in zip(runs, materials.captioners, strict=True):
        run.name = captioner.name
        for rate in sweeps.RATES[:2]:
            run.predict(
                "describe", [run.data.stimuli("train", np.arange(1))], Lesion(strength=rate)
            )

    def scores() -> list[list[float]]:
        with tempfile.TemporaryDirectory() as folder:
            rows = sweep(runs, Path(folder), study, split="train", count=timing.SWEPT, match=False)
        return [[row[name] for name in sweeps.SCORES] for row in rows]

    return Job(len(runs) * len(sweeps.RATES), scores)


def train_demo(materials: Materials) -> None:
    """Unless the folder has a run, or a link to one, named `demo`."""
    machine.start_tensorflow_with_onednn()
    from tfdegen.jobs.train import train

    if not (materials.folder / "demo").is_symlink():
        train(config.load("shapeworld/demo"), materials.folder / "demo")


def scenes(materials: Materials) -> Job:
    """From drawing the scenes to each sentence's verdict."""
    _start_tensorflow(materials)
    from tfdegen import evaluations

    model, study = _load(materials.folder / "demo", materials), sweeps.SCENE_STUDY
    conditions = list(study.conditions(seed=0))

    def verdicts(split: str, count: int) -> list[list[str]]:
        asked = evaluations.choose([model], split=split, count=count)
        examination = evaluations.Examination(model, asked, patients=study.patients)
        mark = functools.partial(examination.mark, thorough=False)
        # As in a sweep, one condition is marked while the next is answered.
        with concurrent.futures.ThreadPoolExecutor(1) as marking:
            marked = marking.map(mark, examination.ask_each(conditions))
            return [answers["verdict"].tolist() for answers in marked]

    verdicts("validation", 1)
    return Job(len(conditions), lambda: verdicts("test", sweeps.SCENES))


def layers(materials: Materials) -> Job:
    from tfdegen import evaluations

    setup = {"prompt": sweeps.PROMPT, "max_words": sweeps.WORDS, "dtype": materials.precision}
    model = models.open_model(sweeps.MODEL, data_dir=Path("scenes"), true_only=True, **setup)
    asked = evaluations.choose([model], "describing", "test", sweeps.PICTURES)
    examination, conditions = evaluations.Examination(model, asked), sweeps.layer_conditions()
    # This encodes the pictures, and no block reads their features undamaged.
    examination.ask(Lesion("attenuation", 0.01, "features"))

    def captions() -> list[list[str]]:
        return [answers["caption"].tolist() for answers in examination.ask_each(conditions)]

    return Job(len(conditions), captions)
