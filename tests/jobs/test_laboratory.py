"""Sweeps and recovery, on the toy captioner."""

import csv
import json

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests.toys import ask, toy_caption, weights_in
from tfdegen import models
from tfdegen.evaluations import Examination
from tfdegen.formats.text import read_json
from tfdegen.jobs.recover import recover
from tfdegen.jobs.sweep import sweep
from tfdegen.lesion import Lesion, Series, Study

STUDY = Study(
    (Series("dropout", (0, 0.6)), Series("attenuation", (0, 0.9)), Series("pruning", (0, 0.9))),
    patients=2,
)


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module", autouse=True)
def no_java():
    """METEOR has its own tests, and takes long to start."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", "")
        patch.delenv("JAVA_HOME", raising=False)
        yield


@pytest.fixture(scope="module")
def swept(toy_run, tmp_path_factory, no_java):
    folder = tmp_path_factory.mktemp("sweep")
    sweep([toy_run], folder, STUDY)
    return folder


def test_a_sweeps_rows_are_what_evaluate_gives(swept, toy_run, tfdegen):
    rows = table(swept / "results.csv")
    assert [(row["lesion"], float(row["strength"])) for row in rows[:3]] == [
        ("dropout", 0),
        ("dropout", 0.6),
        ("attenuation", 0),
    ]
    assert (float(rows[0]["bleu_4"]), float(rows[0]["kl_divergence"])) == pytest.approx((100, 0))
    status, printed, _ = tfdegen(
        "evaluate", f"--workdir={toy_run}", "--inference_dropout=0.6", "--json"
    )
    scores = json.loads(printed)
    assert (status, scores["meteor"]) == (0, None)
    assert (
        scores["bleu_4_low"]
        < scores["bleu_4"]
        == float(rows[1]["bleu_4"])
        < scores["bleu_4_high"]
        < 100
    )
    page = (swept / "report.html").read_text()
    assert page.count("data:image/jpeg") == 12
    assert any(toy_caption(number) in page for number in range(12))
    trial = EventAccumulator(str(swept / "tensorboard/conditions/toy/dropout@state/0.6")).Reload()
    assert trial.PluginTagToContent("hparams")
    assert "each_condition/bleu_4" in trial.Tags()["tensors"]


def test_an_interrupted_sweep_resumes_to_the_same_results(swept, toy_run, tmp_path, monkeypatch):
    original, examined = Examination.ask_each, []

    def failing_once(examination, conditions):
        for answers in original(examination, conditions):
            examined.append(answers)
            if len(examined) == 3:
                raise KeyboardInterrupt
            yield answers

    monkeypatch.setattr(Examination, "ask_each", failing_once)
    with pytest.raises(KeyboardInterrupt):
        sweep([toy_run], tmp_path, STUDY)
    assert not (tmp_path / "results.csv").exists()
    sweep([toy_run], tmp_path, STUDY, match=False)
    assert len(examined) == 4 + 1
    assert table(tmp_path / "results.csv") == table(swept / "results.csv")


def test_two_workers_divide_a_sweep(swept, toy_run, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "1")
    assert sweep([toy_run], tmp_path, STUDY) == []
    assert not (tmp_path / "results.csv").exists()
    monkeypatch.setenv("SLURM_PROCID", "0")
    sweep([toy_run], tmp_path, STUDY)
    assert table(tmp_path / "results.csv") == table(swept / "results.csv")


def test_results_are_not_overwritten(swept, toy_run, tmp_path, tfdegen):
    (tmp_path / "results.csv").write_text("mine")
    for folder, message in [
        (swept, "results for other lesions"),
        (tmp_path, "results.csv was not written by"),
    ]:
        status, _, errors = tfdegen("sweep", f"--workdir={toy_run}", f"--output_dir={folder}")
        assert status == 2
        assert message in errors
    assert (tmp_path / "results.csv").read_text() == "mine"


@pytest.mark.parametrize("lesion", [Lesion("pruning", 0.8), Lesion("removal", 0.4)])
def test_recovery_regains_accuracy_with_the_lesion_still_in_place(
    toy_run, toy_model, tmp_path, lesion
):
    run, _ = recover(toy_run, tmp_path, lesion, ["training.steps=90"])
    curve = [entry["validation"]["bleu_4"] for entry in read_json(run.history)]
    assert curve[0] < 80 < curve[-1]
    assert run.curves.is_file()
    if lesion.kind == "pruning":
        assert np.mean(weights_in(run.last_checkpoint)["cell/gate_kernel"] == 0) == pytest.approx(
            0.8, abs=0.03
        )
        return
    # The removed units feed nothing, so damaging them again changes nothing.
    model, rows = models.load_run(tmp_path), np.arange(60)
    again = toy_model.with_units_named(lesion)
    said = [ask(model, "test", rows, each)["caption"].tolist() for each in (Lesion(), again)]
    assert said[0] == said[1]
