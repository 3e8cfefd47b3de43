"""Simulated patients and intact controls describe the same pictures."""

import collections
import dataclasses
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from tfdegen import evaluations, models
from tfdegen.errors import UserError
from tfdegen.evaluations import matching
from tfdegen.formats import schema
from tfdegen.formats.spoken import spoken_words
from tfdegen.lesion import Lesion, Study
from tfdegen.reporting import chat, figures, tables
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.measures import describe
from tfdegen.scoring.speech import measure_speech
from tfdegen.store import files
from tfdegen.store.files import sha256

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
    model = models.load_run(workdir, data_dir)
    if not any(model.abilities.values()):
        raise UserError(f"{workdir} is a run of '{model.task.config.task}', which does not speak")
    model.temperature += temperature
    evaluation = evaluations.choose([model], None, split, pictures)
    examination = evaluations.Examination(model, evaluation)
    split, rows = evaluation.split, evaluation.rows
    conditions = matching.settle(study, [examination], seed).conditions(seed)
    lesions = [Lesion(seed=seed), *(each.first for each in conditions if not each.is_intact)]
    request = {
        "format_version": FORMAT_VERSION,
        "run": sha256(model.task.run.best_checkpoint),
        "lesions": schema.as_document(study),
        "settings": {
            "split": split,
            "pictures": len(rows),
            "seed": seed,
            "temperature": temperature,
        },
    }
    names = model.data.names(split, rows.tolist())
    speakers: list[Row] = []
    utterances: list[Row] = []
    with files.exclusive(output_dir), evaluation:
        files.claim(
            output_dir / "cohort.json",
            request,
            ["chat", "cohort.csv", "utterances.csv", "heat_map.png"],
        )
        turns = [(lesion, number) for lesion in lesions for number in range(study.patients)]
        for lesion, number in tqdm.tqdm(turns, "cohort", unit="speaker"):
            patient = lesion.patient(number)
            answers = examination.answers(patient, thorough=False)
            speaker = _describe(len(speakers), dataclasses.replace(lesion, seed=patient.seed))
            said = _utterances(examination, answers, names)
            chat.write_chat(
                output_dir / "chat" / f"{speaker['speaker']}.cha",
                said,
                lesion=f"{lesion}, seed {patient.seed}",
                group=speaker["group"],
            )
            words = [spoken_words(utterance.text) for utterance in said]
            speakers.append(
                speaker
                | measures.flatten(examination.estimates(answers, False), False)
                | measure_speech(words, normal=examination.normal_speech)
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
    examination: evaluations.Examination, answers: Answers, names: list[str]
) -> list[chat.Utterance]:
    columns = (
        answers["caption"],
        names,
        answers["over_length"].tolist(),
        examination.evaluation.corrections(answers, examination.model),
        [verdict for _, verdict in examination.evaluation.statements(answers)],
    )
    return [chat.Utterance(*fields) for fields in zip(*columns, strict=True)]


def _heat_map(speakers: list[Row]) -> figures.Figure:
    """Greedy controls all say the same, so the unit is the spread of the whole cohort."""
    symptoms = [name for name in _SYMPTOMS if name in speakers[0]]
    values = np.array([[speaker[name] for name in symptoms] for speaker in speakers], float)
    groups = collections.defaultdict(list)
    for number, speaker in enumerate(speakers):
        if speaker["group"] != _CONTROL:
            groups[speaker["site"], speaker["lesion"], speaker["strength"]].append(number)
    controls = values[[speaker["group"] == _CONTROL for speaker in speakers]]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        spread = np.nanstd(values, 0)
        scaled = (values - np.nanmean(controls, 0)) / np.where(spread > 1e-12, spread, 1)
        cells = [np.nanmean(scaled[groups[key]], 0) for key in sorted(groups)]
    return figures.heat_map(
        cells,
        [
            f"{site}: {label.replace(f'@{site}', '')} {strength:g}"
            for site, label, strength in sorted(groups)
        ],
        [describe(name).label for name in symptoms],
        title="Symptoms by site of lesion",
        scale_label="Cohort SDs from the controls",
        centre=0,
        digits=1,
    )
