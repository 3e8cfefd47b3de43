"""Cohorts and fitting, on the toy captioner."""

import csv
import json
import shutil
import statistics
from pathlib import Path

import pylangacq
import pytest

from tests.toys import toy_caption
from tfdegen import models
from tfdegen.errors import UserError
from tfdegen.evaluations import Examination, cohorts
from tfdegen.jobs.cohort import cohort
from tfdegen.jobs.fit import fit
from tfdegen.jobs.sweep import sweep
from tfdegen.lesion import Series, Study, read_study
from tfdegen.reporting import cohort_report

STORED = Path(__file__).parent.parent / "stored" / "version_1"
STUDY = Study((Series("dropout", (0, 0.6)), Series("attenuation", (0, 0.8, 0.9))), patients=3)
OPTIONS = {"pictures": 24, "split": "validation", "seed": 9, "temperature": 1.0}


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and ".tfdegen" not in path.parts)
    return {path.relative_to(folder): path.read_bytes() for path in found}


@pytest.fixture(scope="module")
def made(toy_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort")
    cohort(toy_model, folder, STUDY, **OPTIONS)
    return folder


def test_transcripts_are_valid_distinct_and_measured_as_analyze_does(made, toy_model, tfdegen):
    speakers = table(made / "cohort.csv")
    assert [row["group"] for row in speakers] == ["control"] * 3 + ["patient"] * 9
    assert len(table(made / "utterances.csv")) == 12 * 24
    paths = [made / "chat" / f"{row['speaker']}.cha" for row in speakers]
    assert pylangacq.CHAT.from_files(list(map(str, paths)), strict=True).n_files == 12
    measured = json.loads(tfdegen("analyze", "--json", *paths)[1])["transcripts"]
    for key in ("words", "utterances", "mattr"):
        expected = [float(row[key]) for row in speakers]
        assert [each[key] for each in measured] == pytest.approx(expected)
    assert len({path.read_text().partition("@G")[2] for path in paths[3:]}) == 9
    assert toy_model.temperature == 0


def test_a_progressive_patient_is_one_person_at_every_visit(made):
    visits = [row for row in table(made / "cohort.csv") if row["patient"] == "patient-0006"]
    assert [(row["visit"], row["strength"]) for row in visits] == [("1", "0.8"), ("2", "0.9")]
    assert visits[0]["seed"] == visits[1]["seed"]
    once = cohorts.plan(Study((Series("pruning", (0.2, 0.4)),), patients=2), seed=0)
    assert len({visit.person for visit in once}) == len(once) == 6


def test_the_heat_map_is_in_deviations_of_the_controls_alone(made):
    bleu = [float(row["bleu_4"]) for row in table(made / "cohort.csv")]
    expected = (statistics.mean(bleu[3:6]) - statistics.mean(bleu[:3])) / statistics.stdev(bleu[:3])
    assert float(table(made / "heat_map.csv")[0]["bleu_4"]) == pytest.approx(expected)
    alike = cohort_report.distance_from([{"x": 0}] * 4, {"x": 0.1}, ["x"], pictures=10)
    assert alike["x"] == pytest.approx(0.1 / statistics.stdev([0, 0, 0, 0.1]))


def test_an_interrupted_cohort_resumes_and_other_inputs_are_refused(
    made, toy_model, tmp_path, monkeypatch
):
    original, asked = Examination.ask_each, []

    def failing_once(examination, conditions):
        for answers in original(examination, conditions):
            asked.append(answers)
            if len(asked) == 5:
                raise KeyboardInterrupt
            yield answers

    monkeypatch.setattr(Examination, "ask_each", failing_once)
    with pytest.raises(KeyboardInterrupt):
        cohort(toy_model, tmp_path, STUDY, **OPTIONS)
    cohort(toy_model, tmp_path, STUDY, **OPTIONS)
    assert len(asked) == 12 + 1
    for change in ({"split": "test"}, {"temperature": 0.5}, {"temperature": float("nan")}):
        with pytest.raises(UserError, match=next(iter(change))):
            cohort(toy_model, tmp_path, STUDY, **OPTIONS | change)
    assert contents(tmp_path) == contents(made)


def test_the_default_cohort_has_lost_units_of_matched_severity(toy_run, tmp_path, tfdegen):
    assert {series.kind for series in read_study("sites").lesions} == {"random_removal"}
    lesions = tmp_path / "two.yaml"
    lesions.write_text(
        "lesions: [{kind: random_removal, sites: [state, output], severities: [0.5]}]"
    )
    flags = f"--workdir={toy_run}", f"--lesions={lesions}", "--patients=5", "--pictures=60"
    status, printed, _ = tfdegen("cohort", *flags, f"--output_dir={tmp_path}")
    groups = table(tmp_path / "groups.csv")[1:]
    assert [float(row["severity"]) for row in groups] == pytest.approx([0.5, 0.5], abs=0.15)
    assert groups[0]["strength"] != groups[1]["strength"]
    assert (status, "random_removal@output" in printed, "report.html" in printed) == (
        0,
        True,
        True,
    )


def test_a_cohort_of_format_1_resumes_with_the_same_speakers(tmp_path):
    stored = shutil.copytree(STORED, tmp_path / "stored")
    folder, model = stored / "cohort", models.load(stored / "captioner", stored / "records")
    (folder / "chat" / "mine.cha").write_text("mine")
    before = {name: table(folder / name) for name in ("cohort.csv", "utterances.csv")}
    study = Study((Series("dropout", (0, 0.5)),), patients=2)
    with pytest.raises(UserError, match="results for other seed"):
        cohort(model, folder, study, pictures=3, seed=1)
    cohort(model, folder, study, pictures=3)
    for name, rows in before.items():
        for old, new in zip(rows, table(folder / name), strict=True):
            assert old.items() <= new.items()
    assert (folder / "chat" / "mine.cha").read_text() == "mine"


def test_fit_names_a_cohorts_lesions_and_knows_other_speech(toy_run, toy_model, tmp_path, tfdegen):
    study = Study((Series("dropout", (0, 0.6)), Series("attenuation", (0, 0.9))), patients=1)
    sweep([toy_run], tmp_path / "sweep", study, meteor=False, match=False)
    cohort(toy_model, tmp_path, study, **OPTIONS | {"temperature": 0})
    (tmp_path / "people.txt").write_text("\n".join(map(toy_caption, range(30))))
    strange = "Well, I think that she wanted it.\nOr perhaps he did.\nWho knows?\n"
    (tmp_path / "other.txt").write_text(strange * 10)
    paths = [*sorted(tmp_path.glob("chat/*")), tmp_path / "people.txt", tmp_path / "other.txt"]
    printed = tfdegen("fit", f"--sweep_dir={tmp_path / 'sweep'}", "--json", *paths)[1]
    fitted = json.loads(printed)["transcripts"]
    assert [each["verdict"] for each in fitted] == ["healthy", "fits", "fits", "healthy", "none"]
    assert [each["kinds"] for each in fitted[:3]] == [["intact"], ["dropout"], ["attenuation"]]
    [known] = fit(tmp_path / "sweep", paths[-1:], normal=paths[-1])
    assert known["verdict"] == "healthy"
    (tmp_path / "few.txt").write_text(strange)
    with pytest.raises(UserError, match="3 utterances"):
        fit(tmp_path / "sweep", paths[-1:], normal=tmp_path / "few.txt")
