"""Gives the clinic's speaker its battery."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tfdegen import evaluations, models, progress
from tfdegen.errors import UserError
from tfdegen.evaluations.battery import Battery
from tfdegen.lesion import SYNDROMES, Condition, Lesion, Lesions, choose, study
from tfdegen.scoring import battery, measures, signs
from tfdegen.scoring.answers import Answers
from tfdegen.store.folder import claim

Row = dict[str, Any]
COUNT = 400


def examine(
    workdir: Path | models.Model,
    lesions: Lesions = None,
    *,
    count: int = COUNT,
    split: str | None = None,
    output_dir: Path | None = None,
    name: str = "patient",
) -> Row:
    """Examines one simulated patient.

    Args:
        workdir: a run of `clinic/speaker`.
        lesions: the damage, such as `lesion.choose(["broca"], None, seed)`.
        count: the items in each test.
        split: where the scenes are from.
        output_dir: for a page that sets the patient beside the intact network.
        name: the patient's, in the page.

    Returns:
        `fluency`, `content`, `naming`, `comprehension` and `repetition`, each from 0 to 1 and with
        its 95% interval as `_low` and `_high`; the other measures; the `aphasia_type` that those
        scores fall in; and, if it is lesioned, the `signs` that it shares with real patients.
    """
    condition = Condition.of(lesions)
    patients = {} if condition.is_intact else {name: condition}
    return _examine(workdir, patients, condition.first.seed, count, split, output_dir)[-1]


def examine_syndromes(
    workdir: Path | models.Model,
    *,
    seed: int = 0,
    count: int = COUNT,
    split: str | None = None,
    output_dir: Path | None = None,
) -> list[Row]:
    """Examines the intact network, and a patient with each bundled lesion.

    Args:
        workdir, count, split, output_dir: as for `examine`.
        seed: names the patients.

    Returns:
        A row for each, as from `examine`.
    """
    patients = {name: choose([name], None, seed) for name in SYNDROMES}
    return _examine(workdir, patients, seed, count, split, output_dir)


def _examine(
    workdir: Path | models.Model,
    patients: Mapping[str, Condition],
    seed: int,
    count: int,
    split: str | None,
    output_dir: Path | None,
) -> list[Row]:
    model = models.load(workdir)
    if not Battery.suits(model):
        raise UserError(f"{model.name} cannot take the battery; give a run of clinic/speaker")
    asked = evaluations.choose([model], Battery.name, split, count)
    assert isinstance(asked, Battery)
    examination = evaluations.Examination(model, asked)
    conditions = {"intact": Condition.of(Lesion(seed=seed)), **patients}
    for condition in conditions.values():
        examination.check(condition)
    if not output_dir:
        return _results(examination, conditions)[0]
    from tfdegen.reporting import clinic_report

    inputs = {"weights": model.identity(), "lesions": study.identity(conditions.values())}
    with claim(output_dir, "examine", inputs | asked.identity(), clinic_report.FILES) as folder:
        rows, answers = _results(examination, conditions)
        method = f"{model.name} took {len(asked.rows):,} items of each test, with seed {seed}."
        with folder.staging() as staged:
            samples = [asked.samples(each) for each in answers]
            clinic_report.write(staged, rows, samples, method, model.notes())
    return rows


def _results(
    examination: evaluations.Examination, conditions: Mapping[str, Condition]
) -> tuple[list[Row], list[Answers]]:
    rows: list[Row] = []
    answers: list[Answers] = []
    notes = examination.model.notes()
    for name, condition in progress.bar(conditions.items(), "examine", unit="patient", delay=2):
        answers.append(examination.answers(condition))
        row: Row = {"patient": name, "lesion": str(condition)}
        row |= measures.flatten(examination.estimates(answers[-1]))
        rows.append(
            row | {"aphasia_type": battery.aphasia_type(row)} | ({"notes": notes} if notes else {})
        )
    if len(rows) > 1:
        intact, *lesioned = map(signs.sittings, answers)
        for row, sittings in zip(rows[1:], lesioned, strict=True):
            row["signs"] = signs.signs(sittings, intact)
    return rows, answers
