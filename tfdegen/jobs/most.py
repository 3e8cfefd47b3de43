"""Runs the "most" experiment on a run, and writes its tables, curves and report."""

import dataclasses
from pathlib import Path

from tfdegen import evaluations, models
from tfdegen.data.scenes import SceneData
from tfdegen.errors import UserError
from tfdegen.evaluations import matching
from tfdegen.formats import schema
from tfdegen.lesion import Condition, Study
from tfdegen.probing import most as experiment
from tfdegen.probing import most_report, requests

_REQUEST = "most.json"


def most(
    workdir: Path,
    output_dir: Path,
    study: Study,
    *,
    count: int = 1800,
    split: str = "test",
    seed: int = 0,
    area_controlled: float = 1.0,
) -> list[experiment.Row]:
    """Tests a run of shapeworld/most, intact and lesioned.

    Args:
        workdir: the run.
        output_dir: gets the results.
        study: the lesions.
        count: the displays of each layout.
        split: that of the displays.
        seed: of the displays; it also names the one patient of a lasting lesion.
        area_controlled: the share of displays in which the two colours cover equal areas.

    Returns:
        The rows of `results.csv`.
    """
    if not 0 <= area_controlled <= 1:
        raise UserError("--area_controlled must be a number from 0 to 1")
    model = models.load_run(workdir)
    data = model.data
    config = data.dataset.config if isinstance(data, SceneData) else None
    if not (config and config.dots and "agree" in model.abilities):
        raise UserError(f"{workdir} did not learn from dots; train --config=shapeworld/most")
    dots = dataclasses.replace(config.dots, area_controlled=area_controlled)
    config, split = dataclasses.replace(config, dots=dots), data.choose_split(split)
    with evaluations.choose([model], split=split, count=count) as evaluation:
        settled = matching.settle(study, [evaluations.Examination(model, evaluation)], seed)
    conditions = [Condition(), *(each for each in settled.conditions(seed) if not each.is_intact)]
    for condition in conditions:
        model.check(condition)
    request = {
        "run": model.identity()["weights"],
        "lesions": schema.as_document(study),
        "settings": [count, split, seed, area_controlled],
    }
    method = (
        f"{workdir.name}: {count:,} {split} displays of each layout, seed {seed}. "
        f"In {area_controlled:.0%} of them the two colours cover equal areas."
    )
    notes = [f"The run is {note}." for note in model.notes()]
    outputs = most_report.OUTPUTS, most_report.FORMAT_1_OUTPUTS
    with requests.claim(output_dir / _REQUEST, request, *outputs) as output:
        displays = {"count": count, "seed": seed, "split": split}
        rows, points = experiment.measure(model, config, conditions, **displays)
        requests.write(output, _REQUEST, request)
        with output.staging() as folder:
            most_report.write(folder, rows, points, method, notes)
    return rows
