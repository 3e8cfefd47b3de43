"""The screen: against other tools and its equations, and that nothing leaks into a test."""

import collections
import csv
import dataclasses
import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
import wordfreq
from sklearn import metrics

from tests.screening.speakers import speech, write_cohort, write_people, write_table
from tfdegen import config
from tfdegen.scoring.transcripts import Transcript
from tfdegen.screening import perplexity, scores
from tfdegen.screening.features import UNLABELLED, Measured
from tfdegen.screening.samples import Sample
from tfdegen.screening.validation import CrossValidation


def measured(seed, labels, effect, speakers=None):
    """Noise, and in the first five of twenty features, the patients' difference."""
    features = np.random.default_rng(seed).normal(size=(len(labels), 20))
    features[:, :5] += effect * (np.arange(len(labels)) % 2)[:, None]
    speakers = np.arange(len(labels)) if speakers is None else speakers
    return Measured(features[:, 2:], lambda _: features[:, :2], speakers, np.array(labels))


def area(screen, method):
    return metrics.roc_auc_score(screen.is_patient, screen.held_out[method])


def sample(speaker, sentences):
    return Sample(Transcript(Path(), [each.split() for each in sentences], "eng"), speaker)


@pytest.mark.parametrize("seed", range(3))
def test_the_measures_are_scikit_learns(seed):
    generator = np.random.default_rng(seed)
    odds, weights = generator.integers(-3, 4, 40), generator.integers(0, 3, 40)
    is_patient = generator.random(40) < 0.3
    found = scores.statistic(odds[None], is_patient)(weights[None].astype(float))
    assert [found["auc"][0], found["balanced_accuracy"][0]] == pytest.approx(
        [
            metrics.roc_auc_score(is_patient, odds, sample_weight=weights),
            metrics.balanced_accuracy_score(is_patient, odds > 0, sample_weight=weights),
        ]
    )


def test_word_pairs_follow_their_equations_and_learn_only_other_training_speakers():
    samples = [sample(name, speech(number, 0.2)) for number, name in enumerate("aabcd")]
    found = perplexity.WordPairs(samples).measure(np.array([1, 1, 1, 1, 0], bool))

    def pairs(rows):
        said = (words for row in rows for words in samples[row].transcript.utterances)
        return [pair for words in said for pair in itertools.pairwise(["", *words, ""])]

    for row, others in [(0, [2, 3]), (4, [0, 1, 2, 3])]:
        learnt, nats = pairs(others), []
        before, words = map(collections.Counter, zip(*learnt, strict=True))
        for first, word in pairs([row]):
            prior = 0.9 * 10 ** (wordfreq.zipf_frequency(word, "en") - 9) if word else 0.1
            alone = (words[word] + 100 * prior) / (len(learnt) + 100)
            intact = (learnt.count((first, word)) + 10 * alone) / (before[first] + 10)
            nats.append([-math.log(intact), math.log(alone / intact)])
        assert found[row] == pytest.approx(np.mean(nats, 0))


def test_nothing_of_a_tested_speaker_changes_another_score_of_their_fold():
    # Each has two labelled visits and an unlabelled one.
    speakers = np.tile(np.arange(20), 3)
    people = measured(0, [0, 1] * 20 + [UNLABELLED] * 20, 2, speakers)
    masks = []
    people = dataclasses.replace(people, perplexities=lambda m: masks.append(m) or np.ones((60, 2)))
    changed = dataclasses.replace(people, speech=people.speech + 9 * (speakers == 0)[:, None])
    screens = [CrossValidation(each, measured(1, [0, 1] * 9, 2)) for each in (people, changed)]
    same_fold = screens[0].folds == screens[0].folds[0]
    for name in screens[0].methods:
        moved = screens[0].held_out[name] != screens[1].held_out[name]
        assert moved.tolist() == [True, *~same_fold[1:]]
    assert all(len(set(speakers[mask])) == 16 for mask in masks)


def test_personal_habits_do_not_pass_for_a_disorder():
    def screen(seed, speakers):
        habits = np.tile(np.random.default_rng(seed).normal(size=(20, 18)), (4, 1))
        people = measured(seed, [0, 1] * 40, 0, speakers)
        return CrossValidation(dataclasses.replace(people, speech=people.speech + 3 * habits))

    by_file, by_speaker = (
        np.mean([area(screen(seed, speakers), "real_only") for seed in range(5)])
        for speakers in (np.arange(80), np.arange(80) % 20)
    )
    assert by_speaker < 0.6 < 0.8 < by_file


def test_no_difference_between_a_network_and_people_can_be_learnt():
    people, cohort = measured(0, [0, 1] * 10, 1), measured(1, [0, 1, 1, 1] * 10, 1)
    unlike = dataclasses.replace(cohort, speech=7 * cohort.speech + np.arange(18) * 100)
    ours, theirs = (CrossValidation(people, each).held_out for each in (cohort, unlike))
    assert ours["augmented"] == pytest.approx(theirs["augmented"])
    assert ours["augmented"] != pytest.approx(ours["real_only"])


@pytest.mark.parametrize("is_oriented", [True, False])
def test_a_cohort_helps_a_few_speakers_whichever_group_is_called_the_patients(is_oriented):
    cohort, labels = measured(99, [0, 1] * 100, 1), ([0, 1] if is_oriented else [1, 0]) * 6
    screens = [CrossValidation(measured(n, labels, 1), cohort, is_oriented) for n in range(8)]
    assert np.mean([area(each, "augmented") - area(each, "real_only") for each in screens]) > 0.03


def test_unlabelled_speakers_help_where_the_groups_stand_apart():
    screens = [CrossValidation(measured(n, [0, 1] * 4 + [UNLABELLED] * 200, 1.5)) for n in range(8)]
    assert np.mean([area(each, "augmented") - area(each, "real_only") for each in screens]) > 0.01


@pytest.fixture
def labels(tmp_path):
    return write_table(tmp_path / "labels.csv", write_people(tmp_path))


def test_the_command_finds_a_disorder_and_not_with_shuffled_labels(labels, tmp_path, tfdegen):
    flags = [f"--labels={labels}", "--shuffles=19"]
    status, printed, _ = tfdegen("classify", *flags)
    assert (status, "diagnoses no one" in printed, "Augmented" in printed) == (0, True, False)
    flags += [f"--synthetic={write_cohort(tmp_path / 'cohort')}", f"--output_dir={tmp_path / 'o'}"]
    result = json.loads(tfdegen("classify", *flags, "--json")[1])
    for each in (result["real_only"], result["augmented"]):
        assert each["auc_low"] < 0.95 < each["auc"]
        assert (each["shuffled"]["auc"], each["p"]) == (pytest.approx(0.5, abs=0.12), 0.05)
        assert each["weights"]["repetition_rate"] > 0
    assert [row["speakers"] for row in result["learning_curve"]] == [5, 5, 9, 9]
    with (tmp_path / "o" / "speakers.csv").open() as file:
        rows = list(csv.DictReader(file))
    right = [(float(row["augmented"]) > 0) == (row["label"] == "patient") for row in rows]
    assert np.mean(right) == pytest.approx(result["augmented"]["balanced_accuracy"])
    assert (tmp_path / "o" / "learning_curve.png").is_file()


@pytest.mark.parametrize("spoiling", ["rows", "files", "human controls", "only chat"])
def test_a_cohort_without_its_own_controls_is_refused(labels, tmp_path, tfdegen, spoiling):
    cohort = write_cohort(tmp_path / "cohort")
    if spoiling == "rows":
        lines = (cohort / "cohort.csv").read_text().splitlines()
        (cohort / "cohort.csv").write_text("\n".join(lines[::2]))
    for file in cohort.glob("chat/control*"):
        if spoiling == "files":
            file.unlink()
        elif spoiling == "human controls":
            file.write_text("@Begin\n*PAR:\tthe boy takes a cookie .\n@End\n")
    given = cohort / "chat" if spoiling == "only chat" else cohort
    status, _, errors = tfdegen("classify", f"--labels={labels}", f"--synthetic={given}")
    assert (status, "tell a network from a person" in errors) == (2, True)


def test_synthetic_patients_against_human_controls_are_refused(tmp_path, tfdegen):
    rows = write_people(tmp_path)[::2]
    rows += [(file, "patient") for file in write_cohort(tmp_path / "c").glob("chat/patient*")]
    status, _, errors = tfdegen("classify", f"--labels={write_table(tmp_path / 'l.csv', rows)}")
    assert (status, "a network's speech where the other has people's" in errors) == (2, True)


def test_a_cohort_is_not_trained_on_where_it_is_also_tested(tmp_path, tfdegen):
    cohort = write_cohort(tmp_path / "cohort")
    rows = [(file, file.stem.split("-")[0]) for file in sorted(cohort.glob("chat/*"))]
    command = ["classify", f"--synthetic={cohort}", "--shuffles=1", "--json"]
    some = tfdegen(*command, f"--labels={write_table(tmp_path / 'some.csv', rows[2:-2])}")
    assert json.loads(some[1])["synthetic_transcripts"] == 4
    assert tfdegen(*command, f"--labels={write_table(tmp_path / 'all.csv', rows)}")[0] == 2


def test_a_run_gives_the_perplexities_and_a_real_cohort_is_read(labels, toy_run, tmp_path, tfdegen):
    from tfdegen.jobs.cohort import cohort
    from tfdegen.lesion import Series, Study

    cohort(toy_run, tmp_path / "cohort", Study((Series("dropout", (0.6,)),), 2), pictures=6)
    flags = [f"--labels={labels}", f"--synthetic={tmp_path / 'cohort'}", f"--workdir={toy_run}"]
    result = json.loads(tfdegen("classify", *flags, "--shuffles=1", "--json")[1])
    assert result["synthetic_transcripts"] == 4
    assert result["language_model"].endswith("dropout 0.2")
    assert result["augmented"]["weights"]["log_perplexity_ratio"] != 0


def test_a_language_model_of_the_labelled_files_is_refused(labels, tmp_path, tfdegen):
    from tfdegen.jobs.train import train

    changes = ["model={units: 4, embedding_size: 4}", "training={steps: 1, batch_size: 2}"]
    train(config.load("language/transcripts", changes), tmp_path / "run", tmp_path)
    status, _, errors = tfdegen("classify", f"--labels={labels}", f"--workdir={tmp_path / 'run'}")
    assert (status, "would leak" in errors) == (2, True)
