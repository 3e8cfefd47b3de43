"""A patient who is lesioned, relearns, and is lesioned again."""

import json
import shutil

import numpy as np
import pytest

from tests.toys import weights_in
from tfdegen.jobs.recover import recover
from tfdegen.lesion import Lesion
from tfdegen.store.recoveries import trajectory
from tfdegen.store.runs import Run

BRIEF = ["training.steps=6", "training.evaluate_every=3"]


def test_damage_adds_up_and_the_trajectory_has_every_stage(toy_run, tmp_path, tfdegen):
    first, progress = recover(toy_run, tmp_path / "first", Lesion("pruning", 0.5), BRIEF)
    status, printed, _ = tfdegen(
        *("recover", f"--workdir={first.folder}", f"--output_dir={tmp_path / 'second'}", "--json"),
        *("--lesion=kind=weight_noise,strength=0.5", "--lesion=kind=pruning,strength=0.5"),
        *(f"--set={each}" for each in BRIEF),
    )
    second = Run.open(tmp_path / "second")
    earlier, later = (
        weights_in(x.last_checkpoint)["cell/gate_kernel"] == 0 for x in (first, second)
    )
    assert (status, later[earlier].all()) == (0, True)
    assert later.mean() == pytest.approx(1 - 0.5**2, abs=0.04)
    assert "pruning 0.5, then weight_noise 0.5 + pruning 0.5" in second.notes()[0]

    rows = json.loads(printed)["trajectory"]
    assert progress.best_step == 6
    steps = [(0, 0), (1, 0), (1, 3), (1, 6), (2, 6), (2, 9), (2, 12)]
    assert [(row["stage"], row["step"]) for row in rows] == steps
    assert np.sign(np.diff([row["loss"] for row in rows])).tolist() == [1, -1, -1, 1, -1, -1]
    assert (second.folder / "trajectory.png").is_file()
    shutil.rmtree(first.folder)
    assert {row["stage"] for row in trajectory(second)} == {2}
