"""Folders that format version 1 wrote. They must open in every later release; never remake them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.toys import ask
from tfdegen import models
from tfdegen.errors import UserError
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion
from tfdegen.store.runs import Run
from tfdegen.store.sweeps import Sweep

STORED = Path(__file__).parent / "stored" / "version_1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def test_a_captioner_and_its_records_give_the_same_patients_and_resume(stored):
    model, rows = models.load_run(stored / "captioner", stored / "records"), np.arange(3)
    for kind, expected in EXPECTED["captioner"].items():
        assert (
            ask(model, "validation", rows, Lesion(kind, 0.5, seed=1))["caption"].tolist()
            == expected
        )
    assert train(
        Run.open(stored / "captioner").config, stored / "captioner", stored / "records"
    ).finished


def test_an_agreement_network_scores_stored_and_fresh_scenes_alike(stored):
    for data_dir in (stored / "scenes", None):
        model = models.load_run(stored / "agreement", data_dir)
        scores = ask(model, "validation", np.arange(4), Lesion())["agreement"]
        np.testing.assert_allclose(scores, EXPECTED["agreement"], atol=1e-5)


def test_a_generated_set_is_judged_as_it_was_labelled(stored, tfdegen):
    verdicts = json.loads(tfdegen("judge", f"--data_dir={stored / 'scenes'}", "--json")[1])[
        "verdicts"
    ]
    assert verdicts == EXPECTED["verdicts"]


def test_a_sweep(stored):
    sweep = Sweep.open(stored / "sweep")
    assert [sweep.read(*each).estimates["bleu_4"].value for each in sweep.conditions()] == EXPECTED[
        "bleu_4"
    ]


@pytest.mark.parametrize(
    ("record", "opener"),
    [
        ("captioner/run.json", lambda folder: Run.open(folder / "captioner")),
        (
            "records/manifest.json",
            lambda folder: models.load_run(folder / "captioner", folder / "records").data.splits(),
        ),
        (
            "scenes/validation/manifest.json",
            lambda folder: models.load_run(folder / "agreement", folder / "scenes").data.size(
                "validation"
            ),
        ),
        ("sweep/sweep.json", lambda folder: Sweep.open(folder / "sweep")),
    ],
)
def test_a_newer_version_is_refused(stored, record, opener):
    (stored / record).write_text(
        json.dumps(json.loads((stored / record).read_text()) | {"format_version": 99})
    )
    with pytest.raises(UserError, match=r"format version 99.*upgrade"):
        opener(stored)
