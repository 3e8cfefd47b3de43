"""A trained speaker, through the commands."""

import csv
import json

import numpy as np
import pylangacq
import pytest

from tests.toys import ask, serve
from tfdegen import models, shapeworld
from tfdegen.fitting.batteries import fitter
from tfdegen.jobs.examine import examine, examine_syndromes
from tfdegen.jobs.sweep import sweep
from tfdegen.lesion import Lesion, Series, Study, Syndrome, choose
from tfdegen.scoring.battery import SCORES
from tfdegen.shapeworld.world import rendering


@pytest.fixture(scope="module")
def model(speaker_run):
    return models.load(speaker_run)


@pytest.fixture(scope="module")
def clinic(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    rows = examine_syndromes(model, seed=5, count=200, output_dir=folder)
    return {row["patient"]: row for row in rows}, folder


def test_the_syndromes_dissociate(clinic):
    patients, _ = clinic
    intact, broca, wernicke, conduction, anomic, _ = patients.values()
    assert min(intact[score] for score in SCORES) >= 0.9
    assert broca["fluency"] <= wernicke["fluency"] - 0.25
    assert wernicke["comprehension"] <= broca["comprehension"] - 0.25
    assert (
        conduction["repetition"] <= min(conduction["fluency"], conduction["comprehension"]) - 0.25
    )
    assert (
        anomic["naming"]
        <= min(anomic[s] for s in ("fluency", "comprehension", "repetition")) - 0.25
    )
    assert broca["comprehension_pair"] < broca["comprehension_word"] - 0.1
    for row in patients.values():
        assert all(0 <= row[f"{s}_low"] <= row[s] <= row[f"{s}_high"] <= 1 for s in SCORES)


def test_patients_omit_and_one_shows_the_signs_of_alzheimers(clinic):
    patients, _ = clinic
    assert patients["broca"]["signs"]["omits"]
    assert patients["alzheimer"]["signs"]["alzheimer_directions"] == 5
    assert patients["broca"]["signs"]["changes"]["noun_rate"]["difference"] > 0.1


def test_the_page_and_tables_hold_what_was_said(clinic):
    patients, folder = clinic
    with (folder / "answers.csv").open() as file:
        answers = [row for row in csv.DictReader(file) if row["patient"] == "wernicke"]
    for test in ("naming", "comprehension", "repetition"):
        scores = [float(row["score"]) for row in answers if row["test"] == test]
        assert np.mean(scores) == pytest.approx(patients["wernicke"][test])
    assert answers[0]["answer"] in (folder / "report.html").read_text()


def test_examine_prints_the_same_patient(clinic, speaker_run, tfdegen):
    flags = [f"--workdir={speaker_run}", "--lesion=anomic", "--seed=5", "--count=200", "--json"]
    status, out, _ = tfdegen("examine", *flags)
    assert (status, json.loads(out)) == (0, clinic[0]["anomic"])


def test_one_lesion_shows_in_all_four_tasks(model):
    row = examine(model, Lesion("dropout", 0.85), count=100)
    assert max(row[score] for score in SCORES) < 0.85


def test_answers_do_not_depend_on_the_batch(model):
    lesions = [*choose(["broca"], None, 1), Lesion("noise", 0.5, "meaning")]
    whole, part = (ask(model, "test", rows, lesions) for rows in (range(12), [9, 2]))
    for name, values in part.items():
        assert values.tolist() == whole[name][[9, 2]].tolist()


def test_it_describes_only_what_is_there_and_its_export_agrees(speaker_run, tmp_path, tfdegen):
    batch = shapeworld.Dataset.load("scenes").batch(np.arange(30))
    images = [rendering.png(each) for each in batch.images]
    for number, image in enumerate(images):
        (tmp_path / f"{number:02}.png").write_bytes(image)
    _, out, _ = tfdegen("caption", f"--workdir={speaker_run}", *sorted(tmp_path.glob("*.png")))
    said = [line.split("\t")[-1] for line in out.splitlines()]
    assert np.mean([each.count(".") for each in said] == batch.worlds.count) > 0.9
    assert tfdegen("export", f"--workdir={speaker_run}", f"--export_dir={tmp_path / 'out'}")[0] == 0
    served = serve(tmp_path / "out/1", "from_image", image=images)
    assert [each.decode() for each in served["caption"]] == said


def test_a_cohort_has_an_utterance_for_each_sentence(speaker_run, tmp_path, tfdegen):
    (study := tmp_path / "study.yaml").write_text("lesions: [{site: meaning, strengths: [0.5]}]")
    flags = [f"--lesions={study}", "--patients=2", "--pictures=6", f"--output_dir={tmp_path / 'c'}"]
    assert tfdegen("cohort", f"--workdir={speaker_run}", *flags)[0] == 0
    turns = pylangacq.read_chat(str(tmp_path / "c/chat/control-0000.cha")).utterances()
    assert [turn.participant for turn in turns].count("PAR") == 18
    with (tmp_path / "c/cohort.csv").open() as file:
        control = next(csv.DictReader(file))
    assert float(control["words_per_utterance"]) == pytest.approx(float(control["words"]) / 18)


def test_a_syndrome_is_swept_and_matched_as_one_lesion(model, tmp_path):
    series = Series(syndrome=Syndrome.read("conduction"), strengths=(0, 1))
    rows = sweep([model], tmp_path, Study((series,), patients=1), count=60, seed=5)
    alone = examine(model, choose(["conduction"], None, 5), count=60)
    assert [(row["lesion"], row["strength"]) for row in rows] == [
        ("conduction", 0),
        ("conduction", 1),
    ]
    assert [rows[1][score] for score in SCORES] == [alone[score] for score in SCORES]
    assert "crossed_lesion" not in rows[1]
    with (tmp_path / "matched.csv").open() as file:
        matched = list(csv.DictReader(file))
    assert [row["lesion"] for row in matched] == ["conduction"] * 2
    for row in matched:
        assert float(row["measured_share"]) == pytest.approx(
            float(row["share_of_intact"]), abs=0.03
        )


def test_a_syndromes_strengths_are_one_patients_visits(speaker_run, tmp_path, tfdegen):
    flags = ["--lesions=broca", "--patients=2", "--pictures=12", f"--output_dir={tmp_path}"]
    assert tfdegen("cohort", f"--workdir={speaker_run}", *flags)[0] == 0
    with (tmp_path / "cohort.csv").open() as file:
        visits = [row for row in csv.DictReader(file) if row["patient"] == "patient-0002"]
    assert [(row["lesion"], row["visit"]) for row in visits] == [("broca", n) for n in "1234"]
    assert float(visits[0]["fluency"]) > float(visits[-1]["fluency"]) + 0.25


def test_fit_finds_a_planted_patient(model, speaker_run, tmp_path, tfdegen, monkeypatch):
    monkeypatch.setitem(fitter._LEVELS, 2, 5)
    monkeypatch.setattr(fitter, "ITEMS", 40)
    planted = examine(model, choose(["frontal"], None, None), count=100)
    rows = [SCORES, [round(10 * planted[score], 1) for score in SCORES], [10] * 5]
    (table := tmp_path / "wab.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    flags = [f"--profiles={table}", "--free=frontal", "--free=arcuate", "--json"]
    _, out, _ = tfdegen("fit", f"--workdir={speaker_run}", *flags, f"--output_dir={tmp_path / 'f'}")
    patient, healthy = json.loads(out)["patients"]
    assert patient["strengths"]["frontal"] == pytest.approx(1, abs=0.2)
    assert patient["strengths"]["arcuate"] < 0.4
    assert max(healthy["strengths"].values()) < 0.3
    again = examine(model, choose(patient["lesions"], None, None), count=100)
    assert [again[s] for s in SCORES] == pytest.approx([planted[s] for s in SCORES], abs=0.15)
    assert "Battery profiles" in (tmp_path / "f/report.html").read_text()


def test_other_runs_and_scenes_are_refused(toy_run, tmp_path, tfdegen):
    status, _, error = tfdegen("examine", f"--workdir={toy_run}")
    assert (status, "clinic/speaker" in error) == (2, True)
    flags = ["--config=clinic/speaker", "--set=data.dataset=multishape", f"--workdir={tmp_path}/r"]
    status, _, error = tfdegen("train", *flags)
    assert (status, "`clinic`" in error) == (2, True)
