"""Recovery: a run that starts from a trained one and keeps a lesion for good; and therapy."""

import dataclasses
import difflib
import gc
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen import config as configs
from tfdegen import models, workers
from tfdegen.errors import UserError
from tfdegen.evaluations.validation import headline_of
from tfdegen.formats import schema
from tfdegen.jobs.train import train
from tfdegen.lesion import Condition, Lesions, study
from tfdegen.lesion.draws import key_of
from tfdegen.models.run import RunModel
from tfdegen.reporting import figures, recovery_report, tables
from tfdegen.scoring import therapy
from tfdegen.store import folder as folders
from tfdegen.store import recoveries
from tfdegen.store.runs import Progress, Run
from tfdegen.tasks import catalogue, origins
from tfdegen.training import strategies

TRAJECTORY, THERAPY = "trajectory", "therapy"
_WORDS = "words.csv"
_TRAINING = {"steps": 300, "evaluate_every": 30, "patience": None, "init_from": None}
_RECOVERY = _TRAINING | {"keep": "best"}
# Both arms are tested after the same number of steps, whatever validation says.
_TRIAL = _TRAINING | {"keep": "last", "evaluate_every": 300}
_PATIENTS = 5


def recover(
    workdir: Path,
    output_dir: Path,
    lesion: Lesions,
    assignments: Iterable[str] = (),
    num_replicas: int | None = None,
    data_dir: Path | None = None,
) -> tuple[Run, Progress]:
    """Lesions a copy of a run, lets it relearn, and plots its course since it was intact.

    Args:
        workdir: a run. One that has recovered keeps its lesions, and gets this one too.
        output_dir: the new run's folder.
        lesion: with a lasting schedule.
        assignments: changes to the training section, as with `--set`.
        num_replicas: how many GPUs, or logical CPU devices, to use.
        data_dir: the run's data, if it has moved.

    Returns:
        The new run, and the history of its validations.
    """
    source = _load(workdir, data_dir, num_replicas)
    config = _config(source, Condition.of(lesion), _RECOVERY, assignments)
    progress = train(config, output_dir, data_dir, num_replicas)
    run = Run.open(output_dir)
    if workers.current().is_chief:
        rows, names = recoveries.trajectory(run), [f"{TRAJECTORY}.csv", *figures.names(TRAJECTORY)]
        with folders.claim(output_dir, TRAJECTORY, {}, names) as folder:
            folder.write_text(names[0], tables.as_csv(rows))
            with folder.staging() as staged:
                recovery_report.save_trajectory(rows, headline_of(source.task), staged / TRAJECTORY)
    return run, progress


def treat(
    workdir: Path,
    output_dir: Path,
    lesion: Lesions,
    words: Sequence[str],
    *,
    untreated: Sequence[str] = (),
    patients: int | None = None,
    dose: float = configs.Therapy.dose,
    assignments: Sequence[str] = (),
    num_replicas: int | None = None,
    data_dir: Path | None = None,
) -> dict[str, Any]:
    """A trial of therapy. Each patient relearns twice: with lessons in these words, and without.

    Args:
        workdir, lesion, assignments, num_replicas, data_dir: as for `recover`. A run that has
            recovered needs no further lesion.
        output_dir: for the tables, the figure and each patient's two runs. A second call resumes.
        words: those to treat.
        untreated: those to compare them with, which no lesson has; by default, as many others of
            the same frequencies.
        patients: each with their own draws of the lesion; by default 5, or 1 if it draws nothing.
        dose: the share of the training examples that are lessons.

    Returns:
        `words`, `patients`, and the means and intervals of `scoring.therapy.summarize`.
    """
    source, condition = _load(workdir, data_dir, num_replicas), Condition.of(lesion)
    _config(source, condition, _TRIAL, assignments)
    if (patients or 1) > 1 and not condition.differs_by_patient:
        raise UserError(
            f"patients with '{condition}' would be copies of each other; leave out --patients, or "
            "give a lesion that is drawn at random, such as pruning"
        )
    patients = patients or (_PATIENTS if condition.differs_by_patient else 1)
    before = source.task.word_trials(source.predict)
    sets = _word_sets(source, before, words, untreated)
    plan = {"words": sets[therapy.TREATED], "untreated": sets[therapy.UNTREATED], "dose": dose}
    inputs = {"weights": source.identity(), "lesions": study.identity([condition])}
    inputs |= {"therapy": plan, "settings": list(assignments)}
    outputs = [_WORDS, f"{THERAPY}.json", *figures.names(THERAPY)]
    with folders.claim(output_dir, THERAPY, inputs, outputs) as folder:
        rows = []
        for patient in range(patients):
            print(f"Patient {patient + 1} of {patients}", file=sys.stderr)
            arms = {}
            for arm, given in ((THERAPY, plan), ("no_treatment", None)):
                config = _config(source, condition.patient(patient), _TRIAL, assignments, given)
                path = output_dir / f"patient-{patient}" / arm
                train(config, path, data_dir, num_replicas, alone=True)
                arms[arm] = Run.open(path, data_dir)
            rows += _word_rows(patient, sets, {"before": before, **_examine(arms)})
            # A task's graphs and data are held in cycles.
            gc.collect()
        result = {"words": sets, "patients": patients, "dose": dose, **therapy.summarize(rows)}
        folder.write_text(_WORDS, tables.as_csv(rows))
        folder.write_json(f"{THERAPY}.json", result)
        with folder.staging() as staged:
            recovery_report.save_therapy(result, rows, staged / THERAPY)
    return result


def _load(workdir: Path, data_dir: Path | None, num_replicas: int | None) -> RunModel:
    # The devices must be divided before the source's weights are loaded.
    strategies.create(num_replicas)
    return models.load_run(workdir, data_dir)


def _config(
    source: RunModel,
    lesion: Condition,
    training: Mapping[str, Any],
    assignments: Iterable[str],
    plan: Mapping[str, Any] | None = None,
) -> configs.Config:
    document, earlier = schema.as_document(source.task.config), source.task.config.recovery
    document["training"] |= training
    schema.override(document, assignments)
    source.check(lesion)
    stages = earlier.stages if earlier else []
    if stages:
        # With the draws of an earlier stage, the same lesion again would do no more damage.
        seeded = (dataclasses.replace(x, seed=key_of(x.seed, len(stages))) for x in lesion)
        lesion = Condition.of(seeded)
    named = [schema.as_document(each) for each in source.with_units_named(lesion)]
    document["recovery"] = {
        "workdir": str(source.task.run.folder.absolute()),
        "lesion": named if len(named) > 1 else named[0],
        "earlier": [[schema.as_document(each) for each in stage] for stage in stages],
        "therapy": plan,
    }
    return configs.from_document(document, "recover")


def _word_sets(
    source: RunModel, trials: Sequence[therapy.Trial], *given: Sequence[str]
) -> dict[str, list[str]]:
    known, due = source.task.word_frequencies(), {word for each in trials for word in each.due}
    testable = {word: frequency for word, frequency in known.items() if word in due}
    treated, untreated = (
        list(dict.fromkeys(filter(None, (word.strip().lower() for word in words))))
        for words in given
    )
    if not treated:
        raise UserError("give --treat the words to treat, with commas between")
    for word in (*treated, *untreated):
        _require_testable(word, known, testable, source.name)
    if both := [word for word in treated if word in untreated]:
        raise UserError(f"'{both[0]}' is both treated and untreated; keep it in one list")
    untreated = untreated or therapy.match(treated, testable)
    return {therapy.TREATED: treated, therapy.UNTREATED: untreated}


def _require_testable(
    word: str, known: Collection[str], testable: Collection[str], name: str
) -> None:
    if word not in testable:
        problem = "no item of its test calls for" if word in known else "it has not learnt"
        similar = ", ".join(difflib.get_close_matches(word[:50], testable, cutoff=0))
        raise UserError(f"{name}: {problem} '{word}'; give other words, such as {similar}")


def _examine(arms: Mapping[str, Run]) -> dict[str, list[therapy.Trial]]:
    """One patient's trials, just after the lesion and at the end of each arm."""
    task = catalogue.create(arms[THERAPY])
    origins.initialize(task)
    model = RunModel(task)
    trials = {"lesioned": task.word_trials(model.predict)}
    for arm, run in arms.items():
        task.load_best(run)
        trials[arm] = task.word_trials(model.predict)
    return trials


def _word_rows(
    patient: int, sets: Mapping[str, list[str]], trials: Mapping[str, list[therapy.Trial]]
) -> list[dict[str, Any]]:
    rows = []
    for name, words in sets.items():
        scores = {stage: therapy.score_words(trials[stage], words) for stage in therapy.STAGES}
        rows += [
            {"patient": patient, "set": name, "word": word}
            | {stage: each[word]["correct"] for stage, each in scores.items()}
            | {f"{stage}_intrusion": each[word]["intrusion"] for stage, each in scores.items()}
            for word in words
        ]
    return rows
