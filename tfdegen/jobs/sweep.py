"""Scores many lesions of one or more runs, and writes the tables and the report."""

import dataclasses
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen import evaluations, models, workers
from tfdegen.evaluations import Examination, attention, matching
from tfdegen.evaluations.sweeping import Sweeper, require_same_answers
from tfdegen.formats.text import read_json
from tfdegen.lesion import Study
from tfdegen.reporting import sweep_report, sweep_rows, sweep_tensorboard, tables
from tfdegen.store import files, sweeps
from tfdegen.store import folder as folders
from tfdegen.store.sweeps import Sweep

Row = dict[str, Any]


def sweep(
    workdirs: Sequence[Path | models.Model],
    output_dir: Path,
    study: Study,
    *,
    split: str | None = None,
    count: int | None = None,
    seed: int = 0,
    beam_size: int = 1,
    data_dir: Path | None = None,
    evaluation: str | None = None,
    meteor: bool = True,
    match: bool = True,
    pairs: Sequence[tuple[str, str]] = (),
) -> list[Row]:
    """Every answer is kept, so a second call resumes, or adds measures and pairs.

    Args:
        workdirs: runs, folders of runs, or models. Runs that differ only in seed are also pooled.
        output_dir: the folder to write.
        study: the conditions.
        split, count, evaluation: what to ask, as for `evaluations.choose`.
        seed: of the lesions' draws.
        beam_size: 1 decodes greedily.
        data_dir: other data than the runs'.
        meteor: whether to compute that slow measure.
        match: whether to search for the strengths of `matched.csv`.
        pairs: conditions to compare, by name, such as `("dropout 0.2", "intact")`.

    Returns:
        The rows of `results.csv`. Several workers divide the conditions, and only the chief gets
        rows.
    """
    named, groups = models.load_all(workdirs, data_dir)
    worker = workers.current()
    with evaluations.choose(list(named.values()), evaluation, split, count) as asked:
        examinations = {
            name: Examination(model, asked, beam_size, study.patients, study.patients, meteor)
            for name, model in named.items()
        }
        identities = {name: model.identity() for name, model in named.items()}
        checksums = {name: identity["weights"] for name, identity in identities.items()}
        planned = Sweep(output_dir, checksums, study, seed)
        choices = {"split": asked.split, "count": len(asked.rows), "beam_size": beam_size}
        training = {name: sorted(set(each.training_sentences())) for name, each in named.items()}
        inputs = {"runs": identities, "lesions": study.identity(), "seed": seed, **choices}
        inputs |= {**asked.identity(), "METEOR setting": meteor, "training sentences": training}
        with folders.claim(
            output_dir,
            "sweep",
            inputs,
            [sweeps.RECORD, *sweeps.REPORTS],
            worker=worker.index,
            adopted=_format_1_files(planned, choices, examinations),
        ) as folder:
            if not folder.has(sweeps.RECORD):
                settled = matching.settle(study, list(examinations.values()), seed)
                record = dataclasses.replace(planned, study=settled).to_json(**choices)
                # The strengths of the first worker to find them hold for all.
                if not folder.has(sweeps.RECORD):
                    folder.write_json(sweeps.RECORD, record)
            sweeper = Sweeper(Sweep.open(output_dir), folder, examinations)
            stored = sweeper.sweep
            compared = [tuple(stored.study.find(name, seed) for name in pair) for pair in pairs]
            sweeper.run(worker.share(stored.distinct()))
            if not worker.is_chief:
                return []
            for name, sentences in training.items():
                folder.write_json(stored.file_of(name, "training"), sentences)
            folder.write_json(sweeps.HUMAN_SENTENCES, asked.human_sentences())
            workers.wait_for(stored.distinct(), sweeper.is_done)
            return _report(sweeper, folder, examinations, groups, compared, match, inputs)


def _format_1_files(
    planned: Sweep, choices: Mapping[str, Any], examinations: Mapping[str, Examination]
) -> list[str]:
    """Those of an earlier sweep that is of the same things, but has no record of its files."""
    record = planned.folder / sweeps.RECORD
    if not (record.exists() and folders.is_unclaimed(planned.folder, "sweep")):
        return []
    earlier, document = Sweep.open(planned.folder), read_json(record)
    before = earlier.identity() | {key: document.get(key) for key in choices}
    folders.require_same(planned.folder, before, {**planned.identity(), **choices})
    require_same_answers(earlier, examinations)
    return earlier.files_of_format_1()


def _report(
    sweeper: Sweeper,
    folder: folders.OutputFolder,
    examinations: Mapping[str, Examination],
    groups: Mapping[str, Sequence[str]],
    compared: Sequence[Any],
    match: bool,
    inputs: Mapping[str, Any],
) -> list[Row]:
    results, statements = zip(*sweeper.rows(), strict=True)
    matched, notes = sweeper.matched(results) if match else ([], [])
    has_seeds = any(len(runs) > 1 for runs in groups.values())
    derived = {
        "matched": matched,
        "pooled": sweeper.pooled(groups) if has_seeds else [],
        "differences": sweeper.differences(groups, compared),
    }
    print(*notes, sep="\n", end="\n" * bool(notes), file=sys.stderr)
    notes += [
        f"{run} is {note}." for run, each in examinations.items() for note in each.model.notes()
    ]
    first = next(iter(examinations.values()))
    rows = sweep_rows.with_severity([row.flat() for row in results], first.headline_measure())
    pictures = first.evaluation.pictures(sweeper.shown.tolist())
    examples = []
    maps = attention.shown_maps(sweeper, examinations)
    for picture, said, looks in zip(pictures, zip(*statements, strict=True), maps, strict=True):
        texts, verdicts = zip(*said, strict=True)
        shown = picture.name, picture.image, picture.references, texts
        examples.append(sweep_report.Example(*shown, verdicts if all(verdicts) else None, looks))
    decoding = f", beam {first.beam_size}" if first.beam_size > 1 else ""
    method = (
        f"{', '.join(examinations)}: {inputs['count']:,} examples of the {inputs['split']} split, "
        f"seed {inputs['seed']}{decoding}. Where damage lasts and differs between patients, "
        f"{first.patients} share the examples."
    )
    for name in ("tensorboard", *(f"{name}.csv" for name in derived)):
        folder.remove(name)
    with folder.staging() as staged:
        flat = {name: [row.flat() for row in table] for name, table in derived.items() if table}
        if "pooled" in flat:
            flat["pooled"] = sweep_rows.with_severity(flat["pooled"], first.headline_measure())
        for name, table in flat.items():
            files.write_text(staged / f"{name}.csv", tables.as_csv(table))
        trials = f"{folder.path.resolve().name} ({folders.digest(inputs)[:8]})"
        sweep_tensorboard.write(staged / "tensorboard", rows, examples, trials)
        sweep_report.write_sweep(
            staged, rows, examples, title="Lesion sweep", method=method, notes=notes, **flat
        )
    return rows
