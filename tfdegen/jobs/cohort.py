"""Simulated patients and intact controls describe the same pictures."""

import collections
import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.spoken import spoken_words
from tfdegen.lesion import SITES, Lesion, Study
from tfdegen.reporting import chat, figures, tables
from tfdegen.scoring.measures import describe
from tfdegen.scoring.speech import measure_speech
from tfdegen.store import files
from tfdegen.store.files import sha256
from tfdegen.tasks import catalogue, examining
from tfdegen.tasks.describing import Describing
from tfdegen.tasks.task import Answers

FORMAT_VERSION = 1
_CONTROL = "control"
_SYMPTOMS = (
    "true_rate", "ungrammatical_rate", "bleu_4", "perplexity", "words_per_utterance", "mattr",
    "mean_word_frequency", "pronoun_rate", "closed_class_rate", "repetition_rate",
    "repetition_after_normal_start", "nonsense_after_normal_start",
)  # fmt: skip
Row = dict[str, Any]


def cohort(
    workdir: Path,
    output_dir: Path,
    study: Study,
    *,
    pictures: int = 50,
    split: str | None = None,
    seed: int = 0,
    temperature: float = 0.0,
    data_dir: Path | None = None,
) -> list[Row]:
    """Returns the rows of `cohort.csv`: `study.patients` controls, and as many for each lesion."""
    task = catalogue.load(workdir, data_dir)
    if not isinstance(task, Describing):
        raise UserError(f"{workdir} is a run of '{task.config.task}', which does not speak")
    task.base_temperature += temperature
    split = examining.choose_split(task, split)
    rows = np.arange(task.count(split, pictures))
    lesions = [Lesion(seed=seed), *(each for each in study.conditions(seed) if not each.is_intact)]
    resolved = [examining.resolve(task, lesion) for lesion in lesions]
    request = {
        "format_version": FORMAT_VERSION,
        "run": sha256(task.run.best_checkpoint),
        "lesions": schema.as_document(study),
        "settings": {
            "split": split,
            "pictures": len(rows),
            "seed": seed,
            "temperature": temperature,
        },
    }
    names = [picture.name for picture in task.pictures(split, rows.tolist())]
    speakers: list[Row] = []
    utterances: list[Row] = []
    with files.exclusive(output_dir), task.scorer(split, len(rows), thorough=False) as score:
        files.claim(
            output_dir / "cohort.json",
            request,
            ["chat", "cohort.csv", "utterances.csv", "heat_map.png"],
        )
        turns = [
            (*pair, number)
            for pair in zip(lesions, resolved, strict=True)
            for number in range(study.patients)
        ]
        for lesion, named, number in tqdm.tqdm(turns, "cohort", unit="speaker"):
            patient = named.patient(number)
            answers = Answers(task.answer_rows(split, rows, patient), rows, np.zeros_like(rows))
            speaker = _describe(len(speakers), dataclasses.replace(lesion, seed=patient.seed))
            said = _utterances(task, split, answers, names)
            chat.write_chat(
                output_dir / "chat" / f"{speaker['speaker']}.cha",
                said,
                lesion=f"{lesion}, seed {patient.seed}",
                group=speaker["group"],
            )
            words = [spoken_words(utterance.text) for utterance in said]
            speakers.append(
                speaker | score(answers) | measure_speech(words, normal=task.normal_speech)
            )
            utterances += [
                speaker
                | {
                    "picture": each.picture,
                    "text": each.text,
                    "over_length": each.cut,
                    "verdict": each.verdict,
                }
                for each in said
            ]
        files.write_text(output_dir / "utterances.csv", tables.as_csv(utterances))
        if len(lesions) > 1:
            figures.save(_heat_map(speakers), output_dir / "heat_map.png")
        files.write_text(output_dir / "cohort.csv", tables.as_csv(speakers))
    return speakers


def _describe(number: int, lesion: Lesion) -> Row:
    group = _CONTROL if lesion.is_intact else "patient"
    details = {
        "lesion": lesion.label,
        "kind": lesion.kind,
        "site": lesion.site,
        "schedule": lesion.schedule,
    }
    return {
        "speaker": f"{group}-{number:04}",
        "group": group,
        **(dict.fromkeys(details) if lesion.is_intact else details),
        "strength": lesion.strength,
        "seed": lesion.seed,
    }


def _utterances(
    task: Describing, split: str, answers: Answers, names: list[str]
) -> list[chat.Utterance]:
    columns = (
        answers.outputs["caption"],
        names,
        answers.outputs["over_length"].tolist(),
        task.corrections(split, answers),
        [verdict for _, verdict in task.statements(split, answers)],
    )
    return [chat.Utterance(*fields) for fields in zip(*columns, strict=True)]


def _heat_map(speakers: list[Row]) -> figures.Figure:
    """Greedy controls all say the same, so the unit is the spread of the whole cohort."""
    symptoms = [name for name in _SYMPTOMS if name in speakers[0]]
    values = np.array([[speaker[name] for name in symptoms] for speaker in speakers], float)
    groups = collections.defaultdict(list)
    for number, speaker in enumerate(speakers):
        if speaker["group"] != _CONTROL:
            groups[SITES.index(speaker["site"]), speaker["lesion"], speaker["strength"]].append(
                number
            )
    controls = values[[speaker["group"] == _CONTROL for speaker in speakers]]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        spread = np.nanstd(values, 0)
        scaled = (values - np.nanmean(controls, 0)) / np.where(spread > 1e-12, spread, 1)
        cells = [np.nanmean(scaled[groups[key]], 0) for key in sorted(groups)]
    return figures.heat_map(
        cells,
        [
            f"{SITES[site]}: {label.replace(f'@{SITES[site]}', '')} {strength:g}"
            for site, label, strength in sorted(groups)
        ],
        [describe(name).label for name in symptoms],
        title="Symptoms by site of lesion",
        scale_label="Cohort SDs from the controls",
        centre=0,
        digits=1,
    )
