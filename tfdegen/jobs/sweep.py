"""Scores many lesions of one or more runs, and writes the tables and the report."""

import concurrent.futures
import contextlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from tfdegen import workers
from tfdegen.errors import UserError
from tfdegen.lesion import Lesion, Study
from tfdegen.reporting import sweep_report, tables
from tfdegen.scoring import matching
from tfdegen.store import files, sweeps
from tfdegen.store.files import sha256
from tfdegen.tasks import catalogue, examining
from tfdegen.tasks.describing import Describing
from tfdegen.tasks.task import Answers, Scorer, Task
from tfdegen.training import summaries

_EXAMPLES = 12
Row = dict[str, Any]


def sweep(
    workdirs: Sequence[Path],
    output_dir: Path,
    study: Study,
    *,
    split: str | None = None,
    count: int | None = None,
    seed: int = 0,
    beam_size: int = 1,
    data_dir: Path | None = None,
) -> list[Row]:
    """Returns the rows of `results.csv`. Finished conditions are kept, so a second call resumes.

    Several workers divide the conditions, and only the chief gets rows.
    """
    tasks = {name: catalogue.load(path, data_dir) for name, path in _named(workdirs).items()}
    first = next(iter(tasks.values()))
    split = examining.choose_split(first, split)
    count = first.count(split, count)
    for task in tasks.values():
        if task.data_identity(split) != first.data_identity(split):
            raise UserError(
                f"{task.run.folder} and {first.run.folder} have different tasks or {split} "
                "examples; sweep them apart"
            )
        for lesion in study.conditions(seed):
            examining.check(task, lesion, beam_size)
    checksums = {name: sha256(task.run.best_checkpoint) for name, task in tasks.items()}
    folder = sweeps.Sweep(output_dir, checksums, study, seed)
    shown = np.sort(np.random.default_rng(seed % 2**64).permutation(count)[:_EXAMPLES])
    worker = workers.current()
    with worker.writing(output_dir):
        folder.claim(split=split, count=count, beam_size=beam_size)
        _run_conditions(
            folder, worker.share(folder.distinct()), tasks, split, count, beam_size, shown
        )
        if not worker.is_chief:
            return []
        workers.wait_for(folder.distinct(), lambda condition: folder.has(*condition))
        decoding = f", beam {beam_size}" if beam_size > 1 else ""
        method = (
            f"{', '.join(tasks)}: {count:,} examples of the {split} split, seed {seed}{decoding}. "
            f"Where damage lasts and differs between patients, {study.patients} share the examples."
        )
        return _report(folder, tasks, split, shown, method)


def _named(workdirs: Sequence[Path]) -> dict[str, Path]:
    """Each run by the shortest end of its path that tells it from the others."""
    paths = list(dict.fromkeys(path.resolve() for path in workdirs))
    if len({path.name for path in paths}) == len(paths):
        return {path.name: path for path in paths}
    shared = os.path.commonpath([path.parent for path in paths])
    return {str(path.relative_to(shared)): path for path in paths}


def _run_conditions(
    folder: sweeps.Sweep,
    conditions: Sequence[tuple[str, Lesion]],
    tasks: dict[str, Task],
    split: str,
    count: int,
    beam_size: int,
    shown: np.ndarray,
) -> None:
    remaining = [condition for condition in conditions if not folder.has(*condition)]
    if not remaining:
        return
    patients = folder.study.patients

    def finish(name: str, lesion: Lesion, answers: Answers, score: Scorer) -> None:
        task = tasks[name]
        measures = score(answers) | task.speech_measures(answers, patients)
        captions = list(answers.outputs.get("caption", []))
        result = sweeps.Result(measures, task.statements(split, answers[shown]), captions)
        folder.write(name, lesion, result)

    with contextlib.ExitStack() as stack:
        # One scorer serves all the runs, and works on a condition while the next is decoded.
        score = stack.enter_context(next(iter(tasks.values())).scorer(split, count, thorough=True))
        scoring = stack.enter_context(concurrent.futures.ThreadPoolExecutor(1))
        for name, task in tasks.items():
            if isinstance(task, Describing):
                files.write_json(folder.normal_speech(name), sorted(set(task.training_sentences())))
        done = len(conditions) - len(remaining)
        pending = None
        for name, lesion in tqdm.tqdm(
            remaining, "sweep", len(conditions), initial=done, unit="condition"
        ):
            answers = examining.examine(tasks[name], split, count, lesion, beam_size, patients)
            if pending:
                pending.result()
            pending = scoring.submit(finish, name, lesion, answers, score)
        if pending:
            pending.result()


def _report(
    folder: sweeps.Sweep, tasks: dict[str, Task], split: str, shown: np.ndarray, method: str
) -> list[Row]:
    rows, statements, trials = [], [], []
    for name, lesion in folder.conditions():
        result = folder.read(name, lesion)
        condition = {
            "run": name,
            "train_dropout": getattr(tasks[name].config.model, "train_dropout", 0.0),
            "lesion": lesion.label,
            "kind": lesion.kind,
            "site": lesion.site,
            "schedule": lesion.schedule,
            "strength": lesion.strength,
        }
        rows.append(condition | result.measures)
        statements.append(result.statements)
        estimates = {k: v for k, v in result.measures.items() if not k.endswith(("_low", "_high"))}
        trials.append((condition, estimates))
    first = next(iter(tasks.values()))
    examples = []
    for picture, said in zip(
        first.pictures(split, shown.tolist()), zip(*statements, strict=True), strict=True
    ):
        texts, verdicts = zip(*said, strict=True)
        examples.append(
            sweep_report.Example(
                picture.name,
                picture.image,
                picture.references,
                texts,
                verdicts if all(verdicts) else None,
            )
        )
    shutil.rmtree(folder.folder / "tensorboard" / "conditions", ignore_errors=True)
    summaries.write_trials(folder.folder / "tensorboard" / "conditions", trials)
    if matched := matching.at_matched_accuracy(rows, first.headline):
        files.write_text(folder.folder / "matched.csv", tables.as_csv(matched))
    sweep_report.write_sweep(folder.folder, rows, examples, title="Lesion sweep", method=method)
    return rows
