import json
import shutil

import numpy as np
import pytest

from tests.toys import weights_in
from tfdegen.store.runs import Run


@pytest.fixture(scope="module")
def grid(toy_run, tmp_path_factory):
    """Copies of a run that is always right. Those with dropout have had their readout spoilt."""
    folder = tmp_path_factory.mktemp("grid")
    for dropout, seed in [(0.5, 0), (0.5, 1), (0.0, 1), (0.0, 0), (0.0, 2)]:
        run = Run.open(shutil.copytree(toy_run, folder / f"{0.5 - dropout}-{seed}"))
        record = json.loads((run.folder / "run.json").read_text())
        record["config"]["seed"], record["config"]["model"]["train_dropout"] = seed, dropout
        (run.folder / "run.json").write_text(json.dumps(record))
        bias = weights_in(run.best_checkpoint)["readout/bias"]
        bias[run.data_summary["words"].index(("dog", "red", "a")[seed]) + 1] -= 100 * dropout
        with np.load(run.best_checkpoint) as arrays:
            changed = {**arrays, "readout/bias": bias}
        np.savez(run.best_checkpoint, **changed)
    shutil.rmtree(folder / "0.5-2/checkpoints")
    return folder


def test_groups_are_ranked_on_validation_with_paired_differences(grid, tfdegen):
    status, printed, errors = tfdegen("compare", grid, "--json")
    result = json.loads(printed)
    assert (status, result["measure"], result["count"]) == (0, "bleu_4", 24)
    assert "0.5-2, which has no validated checkpoint" in errors
    best, worse = result["groups"]
    assert [(each["settings"], each["seeds"]) for each in result["groups"]] == [
        ({"model.train_dropout": 0.0}, [0, 1]),
        ({"model.train_dropout": 0.5}, [0, 1]),
    ]
    flags = ["--split=validation", "--json", "--nometeor"]
    alone = [
        json.loads(tfdegen("evaluate", f"--workdir={w}", *flags)[1]) for w in worse["workdirs"]
    ]
    expected = np.mean([each["bleu_4"] for each in alone])
    assert worse["scores"]["bleu_4"] == pytest.approx(expected)
    assert (best["scores"]["bleu_4"], best["difference"]) == (pytest.approx(100), None)
    difference = worse["difference"]
    assert difference["bleu_4"] == pytest.approx(expected - 100)
    assert difference["bleu_4_low"] < difference["bleu_4"] < min(difference["bleu_4_high"], 0)


def test_the_table_follows_the_measures_direction(grid, tfdegen):
    runs = (grid / "0.0-0", grid / "0.5-0")
    lines = tfdegen("compare", *runs, "--measure=kl_divergence")[1].splitlines()
    assert lines[0].split() == ["Rank", "model.train_dropout", "Runs", "KL", "Difference", "Loss"]
    assert [line.split()[:3] for line in lines[2:4]] == [["1", "0.0", "1"], ["2", "0.5", "1"]]
    assert "luck of training" in lines[-1]
    status, _, errors = tfdegen("compare", runs[0], "--measure=vocabulary")
    assert (status, "bleu_4" in errors) == (2, True)
