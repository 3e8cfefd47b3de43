"""Lessons in chosen words, and the measuring of their effect."""

import csv
import json

import numpy as np
import pytest

from tfdegen import models
from tfdegen.config import Therapy
from tfdegen.reporting import recovery_report
from tfdegen.scoring import therapy
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES
from tfdegen.store.runs import Run
from tfdegen.tasks.therapy import Treated


def test_lessons_come_at_their_dose_and_have_no_untreated_word(toy_model):
    task, positions = toy_model.task, np.arange(2000)
    usual = task.training_batch(positions)
    batch = Treated(task, Therapy(("dog", "bird"), ("red",), 0.4)).training_batch(positions)
    is_lesson = (batch["features"] != usual["features"]).any(1)
    assert is_lesson.mean() == pytest.approx(0.4, abs=0.04)
    said = np.array(task.vocabulary.words)[batch["tokens"][is_lesson, 0]]
    assert set(said[:, 1]) == {"green", "blue", "black"}
    assert set(said[:, 2]) == {"dog", "bird"}
    # The toy's features name the subject, so each lesson has kept its own picture.
    assert ((batch["features"][is_lesson, 4] > 1) == (said[:, 2] == "dog")).all()


def test_intervals_cover_a_known_effect_and_its_absence():
    covered = []
    for seed in range(20):
        generator, rows = np.random.default_rng(seed), []
        by_word = generator.normal(0, 0.05, 12)
        for patient, own in enumerate(generator.normal(0, 0.05, 5)):
            for word, name in enumerate(["treated", "untreated"] * 6):
                row = {x + end: 0.4 for x in therapy.STAGES for end in ("", "_intrusion")}
                row["therapy"] += 0.2 * (name == "treated") + own + by_word[word]
                rows.append({"patient": patient, "word": f"w{word}", "set": name, **row})
        truths = zip(therapy.summarize(rows).values(), (0.2, 0, 0.2), strict=True)
        covered += [each["effect_low"] < truth < each["effect_high"] for each, truth in truths]
    assert np.mean(covered) >= 0.9


def test_therapy_beats_no_treatment_on_the_treated_words(toy_run, tmp_path, tfdegen):
    command = [
        *("recover", f"--workdir={toy_run}", f"--output_dir={tmp_path}", "--treat=Dog"),
        *("--lesion=kind=pruning,site=first_state,strength=0.95", "--patients=2", "--dose=0.9"),
        "--set=training.steps=20",
    ]
    result = json.loads(tfdegen(*command, "--json")[1])
    assert result["words"] == {"treated": ["dog"], "untreated": ["bird"]}
    treated, untreated = result["treated"], result["untreated"]
    assert treated["before"] == untreated["before"] == 1
    assert treated["effect"] > 0 >= untreated["effect"]
    # A network that only says the word more often is seen to do so.
    assert treated["therapy_intrusion"] > treated["no_treatment_intrusion"]
    with (tmp_path / "words.csv").open() as file:
        shares = [float(row["therapy"]) for row in csv.DictReader(file) if row["word"] == "dog"]
    assert (len(shares), np.mean(shares)) == (2, pytest.approx(treated["therapy"]))
    assert Run.open(tmp_path / "patient-1" / "therapy").progress().best_step == 20
    status, _, errors = tfdegen(*command, "--treat=cat")
    assert (status, "other therapy" in errors) == (2, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--treat=dogs"], "has not learnt 'dogs'; give other words, such as dog"),
        (["--treat=dog", "--untreated=dog"], "both treated and untreated"),
        (["--treat=dog", "--patients=2"], "copies of each other"),
        (["--patients=2"], "goes with --treat"),
    ],
)
def test_mistakes_are_named(toy_run, tmp_path, tfdegen, flags, message):
    status, _, errors = tfdegen(
        *("recover", f"--workdir={toy_run}", f"--output_dir={tmp_path}", *flags),
        "--lesion=kind=attenuation,strength=0.5",
    )
    assert (status, message in errors) == (2, True)


@pytest.mark.parametrize("count", [1, 2])
def test_few_words_give_no_narrow_difference(count, tmp_path):
    rows = [
        {"patient": 0, "word": f"{name}{n}", "set": name}
        | {x + end: 0.4 for x in therapy.STAGES for end in ("", "_intrusion")}
        | {"therapy": 0.5 + 0.02 * n}
        for name in ("treated", "untreated")
        for n in range(count)
    ]
    found = therapy.summarize(rows)
    # Student's t for one degree of freedom is 12.7, and each set's standard error 0.01.
    expected = pytest.approx(12.7 * 0.01 * 2**0.5, rel=0.4) if count > 1 else None
    assert found["treated_less_untreated"]["effect_high"] == expected
    recovery_report.save_therapy(found, rows, tmp_path / "therapy")
    assert (tmp_path / "therapy.png").is_file()


def test_the_speaker_is_taught_and_tested_by_naming(speaker_run):
    model = models.load_run(speaker_run)
    (lessons,) = model.task.word_examples(["red"], ["square"])
    assert set(lessons["colors"][:, -1]) == {COLOR_NAMES.index("red")}
    assert SHAPE_NAMES.index("square") not in lessons["shapes"][:, -1]
    red = therapy.score_words(model.task.word_trials(model.predict), ["red"])["red"]
    assert red["intrusion"] < 0.05 < 0.9 < red["correct"]
