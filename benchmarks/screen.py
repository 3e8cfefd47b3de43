"""The screen's learning curve, with and without a cohort; and its results on healthy people.

python -m benchmarks.screen COHORT_RUNS STAND_IN_RUNS OUTPUT_DIR

Each of the first two is a folder of photograph captioners, one for each training seed. No patient's
transcript is open, so the second network's speech stands in for people's. It is written as plain
text, with other pictures, temperatures and lesions than the cohort has.
"""

import dataclasses
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tabulate
from scipy import stats

from tfdegen import machine, models
from tfdegen.formats.spoken import ENGLISH, spoken_words
from tfdegen.lesion import Lesion, Series, Study
from tfdegen.reporting import figures, screen_report
from tfdegen.scoring.transcripts import Transcript
from tfdegen.screening import features, perplexity
from tfdegen.screening.samples import Sample
from tfdegen.screening.synthetic import read_cohort
from tfdegen.screening.validation import CrossValidation
from tfdegen.store import grids

# The paper's lesion.
_COHORT = Study((Series("dropout", (0.2, 0.4)),), patients=20)
# Each patient has from half of this strength to all of it.
STAND_INS = {
    "Lost state units": Lesion("random_removal", 0.3, "state"),
    "Lost image features": Lesion("random_removal", 0.9, "features"),
}
_CONTROLS, _PATIENTS, _UNLABELLED, _PICTURES = 60, 60, 40, 10
# Healthy speakers must differ from each other, or any lesion would stand out.
_TEMPERATURES = (0.3, 0.7)
_HEALTHY_SPEAKERS, _HEALTHY_GROUP, _HEALTHY_TRIALS = 400, 20, 100


def sample(name: str, sentences: Sequence[str], is_patient: bool | None) -> Sample:
    utterances = list(filter(None, map(spoken_words, sentences)))
    return Sample(Transcript(Path(name), utterances, ENGLISH), name, "", is_patient)


def stand_ins(
    model: models.Model, lesion: Lesion | None, count: int, seed: int, split: str = "test"
) -> Iterator[Sample]:
    """Speakers with pictures, a temperature and a severity of their own."""
    generator = np.random.default_rng(seed)
    for number in range(count):
        own = seed * 1000 + number
        lesions = [Lesion("temperature", generator.uniform(*_TEMPERATURES), seed=own)]
        if lesion:
            strength = lesion.strength * generator.uniform(0.5, 1)
            lesions.append(dataclasses.replace(lesion, strength=strength, seed=own))
        rows = generator.choice(model.data.count(split, None), _PICTURES, replace=False)
        said = model.predict("describe", [model.data.stimuli(split, rows)], lesions)["caption"]
        yield sample(f"speaker {own}", list(said), bool(lesion))


def learning_curves(
    model: models.Model, cohort: features.Measured, seed: int
) -> Iterator[dict[str, Any]]:
    extra = _UNLABELLED // 2
    controls = list(stand_ins(model, None, _CONTROLS + extra, 10 * seed))
    for number, (name, lesion) in enumerate(STAND_INS.items(), 1):
        patients = list(stand_ins(model, lesion, _PATIENTS + extra, 10 * seed + number))
        people = controls[extra:] + patients[extra:]
        people += [
            dataclasses.replace(x, is_patient=None) for x in controls[:extra] + patients[:extra]
        ]
        screen = CrossValidation(features.measure(people), cohort, seed=seed)
        yield from ({"stand_in": name, **row} for row in screen.learning_curve())


def healthy_people(model: models.Model, cohorts: Sequence[features.Measured]) -> str:
    """People's captions, dealt to speakers who are then put in two groups at random."""
    generator, sentences = np.random.default_rng(0), model.training_sentences()
    dealt = generator.choice(len(sentences), (_HEALTHY_SPEAKERS, _PICTURES), replace=False)
    people = [sample(str(row), [sentences[x] for x in row.tolist()], False) for row in dealt]
    speech, results = features.measure(people).speech, []
    for trial in range(_HEALTHY_TRIALS):
        rows = generator.choice(len(people), 2 * _HEALTHY_GROUP, replace=False)
        pairs, numbers = perplexity.WordPairs([people[x] for x in rows]), np.arange(len(rows))
        measured = features.Measured(speech[rows], pairs.measure, numbers, numbers % 2)
        results.append(CrossValidation(measured, cohorts[trial % len(cohorts)]).results(19))
    lines = []
    for method in results[0]:
        own = [each[method] for each in results]
        covered = sum(each["auc_low"] <= 0.5 <= each["auc_high"] for each in own)
        alarms = sum(each["p"] <= 0.05 for each in own)
        lines.append([method, _text(_mean([each["auc"] for each in own])), covered, alarms])
    return tabulate.tabulate(lines, ["Method", "Area", "Intervals with 0.5", "p ≤ 0.05"], "pipe")


def report(rows: Sequence[dict[str, Any]], output_dir: Path) -> str:
    """Means over the training seeds, with Student's intervals."""
    panels, lines = [], []
    for name in STAND_INS:
        own, means = [x for x in rows if x["stand_in"] == name and x["speakers"] <= 50], []
        for size, method in dict.fromkeys((row["speakers"], row["method"]) for row in own):
            seeds = [x for x in own if (x["speakers"], x["method"]) == (size, method)]
            area, gain = (_mean([x.get(key, 0) for x in seeds]) for key in ("auc", "gain_auc"))
            ends = dict(zip(("auc", "auc_low", "auc_high"), area, strict=True))
            means.append({"speakers": size, "method": method, **ends})
            lines.append([name, size, method, _text(area), _text(gain)])
        shown = [row for row in means if row["method"] in ("real_only", "with_synthetic")]
        curves = [*screen_report.curves(shown, "auc"), screen_report.chance(means)]
        panels.append(figures.Panel(name, curves))
    screen_report.save_curve(panels, output_dir / "screen", "Area under the ROC curve")
    return tabulate.tabulate(lines, ["Stand-in", "Speakers", "Method", "Area", "Gain"], "pipe")


def _mean(values: Sequence[float]) -> tuple[float, float, float]:
    mean = float(np.mean(values))
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return mean, mean - margin, mean + margin


def _text(estimate: tuple[float, float, float]) -> str:
    return "{:.3f} [{:.3f}, {:.3f}]".format(*estimate)


def main(cohort_runs: Path, stand_in_runs: Path, output_dir: Path) -> None:
    machine.prepare()
    from tfdegen.jobs.cohort import cohort

    rows, cohorts = list[dict[str, Any]](), list[features.Measured]()
    runs = zip(grids.find([cohort_runs]), grids.find([stand_in_runs]), strict=True)
    for seed, (ours, theirs) in enumerate(runs):
        folder = output_dir / f"cohort-{seed}"
        cohort(ours, folder, _COHORT, pictures=_PICTURES, split="validation", seed=seed)
        cohorts.append(features.measure(read_cohort(folder, [])[0]))
        model = models.load(theirs)
        rows += learning_curves(model, cohorts[-1], seed)
    (output_dir / "curves.json").write_text(json.dumps(rows))
    print(report(rows, output_dir), healthy_people(model, cohorts), sep="\n\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
