"""Simulated patients and intact controls describe the same pictures."""

import collections
import contextlib
import copy
import dataclasses
import sys
from pathlib import Path
from typing import Any

from tfdegen import evaluations, models, progress
from tfdegen.errors import UserError
from tfdegen.evaluations import Examination, cohorts
from tfdegen.formats.spoken import spoken_words
from tfdegen.lesion import Lesion, Study
from tfdegen.reporting import chat, cohort_report, figures
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.store import folder as folders
from tfdegen.store.cohorts import RECORD, Cohort

Row = dict[str, Any]
# Enough that no two speakers are alike, and too little to be a lesion of its own.
_TEMPERATURE = 0.3


def cohort(
    workdir: Path | models.Model,
    output_dir: Path,
    study: Study,
    *,
    pictures: int = 50,
    split: str | None = None,
    seed: int = 0,
    temperature: float | None = None,
    data_dir: Path | None = None,
) -> list[Row]:
    """Writes a transcript of each visit, the tables and a report. A second call resumes.

    Args:
        workdir: a run that speaks, or a model.
        output_dir: the folder to write.
        study: the lesions. Each has `study.patients` patients, and there are as many controls.
        pictures, split: what everyone describes.
        seed: of the lesions' draws, and of the choice of words.
        temperature: at which everyone samples words. By default 0.3, or 0 for a model that samples
            anyway; a folder that is resumed keeps its own.
        data_dir: other data than the run's.

    Returns:
        The rows of `cohort.csv`, one for each transcript.
    """
    model, earlier = copy.copy(models.load(workdir, data_dir)), Cohort.open(output_dir)
    if "describe" not in model.abilities:
        raise UserError(f"{model.name} does not speak; give a captioner or a language model")
    if temperature is None:
        usual = 0.0 if model.temperature else _TEMPERATURE
        temperature = earlier.settings["temperature"] if earlier else usual
    if not 0 <= temperature <= 100:
        raise UserError(f"the temperature must be from 0 to 100, not {temperature}")
    model.temperature += temperature
    with contextlib.ExitStack() as stack:
        asked = stack.enter_context(evaluations.choose([model], None, split, pictures))
        examination = Examination(model, asked, speakers=1, slow_measures=False)
        settings = {"split": asked.split, "pictures": len(asked.rows), "seed": seed}
        settings["temperature"] = float(temperature)
        identity = model.identity()
        planned = Cohort(identity["weights"], study, settings)
        inputs = {"weights": identity, "lesions": study.identity(), **settings, **asked.identity()}
        inputs["training sentences"] = sorted(set(model.training_sentences()))
        outputs = [RECORD, *cohort_report.FILES, *figures.names("heat_map")]
        adopted = _format_1_files(earlier, planned, output_dir, examination)
        folder = stack.enter_context(
            folders.claim(output_dir, "cohort", inputs, outputs, adopted=adopted)
        )
        if earlier and folder.has(RECORD):
            settled = earlier.study
        else:
            settled = cohorts.settle(study, examination, seed)
        folder.write_json(RECORD, dataclasses.replace(planned, study=settled).to_json())
        return _examine(cohorts.plan(settled, seed), examination, folder, settings)


def _format_1_files(
    earlier: Cohort | None, planned: Cohort, folder: Path, examination: Examination
) -> list[str]:
    """Those of an earlier cohort that is of the same things, but has no record of its files."""
    if not (earlier and folders.is_unclaimed(folder, "cohort")):
        return []
    folders.require_same(folder, earlier.identity(), planned.identity())
    # It kept no digest of its data, so its first control is asked again.
    if (first := folder / "chat" / "control-0000.cha").is_file():
        said = examination.ask(Lesion(seed=planned.settings["seed"]))["caption"]
        before, now = read_transcripts([first])[0].utterances, filter(None, map(spoken_words, said))
        folders.require_same(folder, {"data": before}, {"data": list(now)})
    return earlier.files_of_format_1()


def _examine(
    visits: list[cohorts.Visit],
    examination: Examination,
    folder: folders.OutputFolder,
    settings: Row,
) -> list[Row]:
    model, asked = examination.model, examination.evaluation
    names = model.data.names(asked.split, asked.rows.tolist())
    traits = {key: value for key, value in model.traits().items() if key == "max_words"}
    traits |= {"note": "; ".join(model.notes())} if model.notes() else {}
    speakers, utterances, groups, texts = [], [], collections.defaultdict(list), set()
    with folder.replacing("chat") as chat_folder:
        chat_folder.mkdir()
        answered = cohorts.answers_at(visits, examination, folder)
        for visit in progress.bar(visits, "cohort", unit="transcript"):
            answers, columns = next(answered), visit.columns()
            said = cohorts.utterances(examination, answers, names)
            lesion = f"{visit.condition}, seed {columns['seed']}"
            chat.write_chat(
                chat_folder / f"{visit.name}.cha",
                said,
                lesion="; ".join([lesion, *model.notes()]),
                group=str(columns["group"]),
            )
            speakers.append(columns | cohorts.scores(examination, answers) | traits)
            utterances += [
                columns
                | {"picture": u.picture, "text": u.text, "over_length": u.cut, "verdict": u.verdict}
                for u in said
            ]
            groups[visit.condition].append(answers)
            texts.add(tuple(answers["caption"]))
    notes = [f"{model.name} is {note}." for note in model.notes()]
    if copies := len(visits) - len(texts):
        notes.append(
            f"{copies} of the {len(visits)} transcripts are copies of another, and so are not "
            "independent; raise --temperature."
        )
        print(notes[-1], file=sys.stderr)
    controls = len(next(iter(groups.values())))
    method = (
        f"{controls} controls, and as many patients for each lesion, describe the same "
        f"{len(names)} pictures of the {asked.split} split, with seed {settings['seed']} and at "
        f"temperature {model.temperature:g}. Severity is the share of the controls' performance "
        "that a group has lost. This is a research model, and diagnoses no one."
    )
    rows = [{**row, **traits} for row in cohorts.group_rows(examination, groups)]
    with folder.staging() as staged:
        cohort_report.write_cohort(staged, speakers, rows, utterances, method=method, notes=notes)
    return speakers
