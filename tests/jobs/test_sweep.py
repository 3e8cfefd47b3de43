"""Sweeps of the toy captioner: whose results a folder holds, and what is derived from them."""

import csv
import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from tests.toys import toy_config, write_toy_records
from tfdegen.errors import UserError
from tfdegen.evaluations import Examination
from tfdegen.jobs.evaluate import evaluate
from tfdegen.jobs.sweep import sweep
from tfdegen.jobs.train import train
from tfdegen.lesion import KINDS, Lesion, Series, Study
from tfdegen.scoring import measures
from tfdegen.store.sweeps import Sweep

ROOT = Path(__file__).parents[2]
DROPOUT = Study((Series("dropout", (0, 0.6)),), patients=2)
QUICK = {"meteor": False, "match": False}


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def seeds(toy_data, tmp_path_factory):
    """Two runs that differ in their seed, and stop before they agree."""
    folder = tmp_path_factory.mktemp("seeds")
    for seed in (0, 1):
        train(toy_config(f"seed={seed}", "training.steps=25"), folder / f"seed{seed}", toy_data)
    return folder


@pytest.fixture
def no_network(monkeypatch):
    def forbid():
        monkeypatch.setattr(
            Examination, "ask_each", lambda *_: pytest.fail("the network ran again")
        )

    return forbid


def test_seeds_keep_their_own_results_in_any_order_and_are_pooled(seeds, tmp_path, no_network):
    forward = sweep([seeds], tmp_path, DROPOUT, **QUICK)
    assert forward[0]["cider"] != forward[2]["cider"]
    no_network()
    pairs = [("dropout 0.6", "intact")]
    backward = sweep([seeds / "seed1", seeds / "seed0"], tmp_path, DROPOUT, pairs=pairs, **QUICK)
    assert backward == forward[2:] + forward[:2]

    pooled = table(tmp_path / "pooled.csv")
    assert [(row["runs"], float(row["strength"])) for row in pooled] == [("2", 0), ("2", 0.6)]
    means = [np.mean([row["cider"] for row in forward[n::2]]) for n in (0, 1)]
    assert [float(row["cider"]) for row in pooled] == pytest.approx(means)
    (difference,) = table(tmp_path / "differences.csv")
    assert float(difference["cider"]) == pytest.approx(means[1] - means[0])
    with pytest.raises(UserError, match="no condition 'dropout 7'; it has intact, dropout"):
        sweep([seeds], tmp_path, DROPOUT, pairs=[("dropout 7", "intact")], **QUICK)


def test_other_data_is_refused_and_a_users_files_stay(toy_run, tmp_path):
    out, planted = tmp_path / "out", ["notes.txt", ".partial-x", "tensorboard/conditions/mine"]
    for name in planted:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("mine")
    first = sweep([toy_run], out, DROPOUT, count=20, **QUICK)
    other = write_toy_records(tmp_path / "other", [("train", 96), ("unused", 1), ("test", 60)])
    with pytest.raises(UserError, match="results for other data"):
        sweep([toy_run], out, DROPOUT, count=20, data_dir=other, **QUICK)
    assert sweep([toy_run], out, DROPOUT, count=20, **QUICK) == first
    (out / "matched.csv").write_text("mine")
    with pytest.raises(UserError, match=r"matched\.csv was not written by"):
        sweep([toy_run], out, DROPOUT, count=20, **QUICK)
    assert {(out / name).read_text() for name in [*planted, "matched.csv"]} == {"mine"}


def test_matched_strengths_are_found_and_run(toy_run, tmp_path):
    study = Study((Series("noise", (0, 4)), Series("dropout_unscaled", (0.01,), "features")))
    sweep([toy_run], tmp_path, study, meteor=False)
    matched = table(tmp_path / "matched.csv")
    assert len(matched) == 4
    for row in matched:
        lesion = Lesion(row["kind"], float(row["strength"]), row["site"])
        _, scores = evaluate(toy_run, lesion=lesion, meteor=False)
        assert {key: float(row[key]) for key in ("bleu_4", "cider_low")}.items() <= scores.items()
        # The toy's intact BLEU-4 is 100.
        assert float(row["measured_share"]) == pytest.approx(scores["bleu_4"] / 100)
        assert scores["bleu_4"] / 100 == pytest.approx(float(row["share_of_intact"]), abs=0.03)


def test_severities_sites_and_crossed_lesions(toy_run, tmp_path):
    study = Study(
        (
            Series("noise", severities=(0.5,), sites=("*state",)),
            Series("dropout", (0, 0.3), crossed=Series("attenuation", (0, 0.8), "output")),
        )
    )
    rows = sweep([toy_run], tmp_path, study, **QUICK)
    assert [row["site"] for row in rows[:4]] == ["first_state"] * 2 + ["state"] * 2
    assert [row["bleu_4"] for row in rows[:4]] == pytest.approx([100, 50] * 2, abs=3)
    crossed = [(row["strength"], row["crossed_strength"]) for row in rows[4:]]
    assert crossed == [(0, 0), (0.3, 0), (0, 0.8), (0.3, 0.8)]
    both = [Lesion("dropout", 0.3), Lesion("attenuation", 0.8, "output")]
    assert rows[-1]["cider"] == evaluate(toy_run, lesion=both, meteor=False)[1]["cider"]


def test_the_manuals_plugin_adds_a_lesion_and_a_measure(toy_run, tmp_path, tfdegen, no_network):
    page = (ROOT / "docs/extending.md").read_text()
    code, study = (re.search(rf"```{name}\n(.*?)```", page, re.S)[1] for name in ("python", "yaml"))
    assert len(code.splitlines()) < 20
    plugin, out = tmp_path / "mine.py", tmp_path / "out"
    plugin.write_text(code)
    (tmp_path / "later.py").write_text(
        "from tfdegen.scoring import measures\n"
        "measures.register('letters', lambda answers: map(len, answers['caption']))"
    )
    (tmp_path / "flips.yaml").write_text(study)
    command = ["sweep", f"--workdir={toy_run}", f"--lesions={tmp_path / 'flips.yaml'}"]
    command += [f"--output_dir={out}", "--nometeor", "--nomatch", f"--plugin={plugin}"]
    try:
        status, printed, errors = tfdegen(*command)
        assert status == 0, errors
        rows = table(out / "results.csv")
        assert {row["lesion"] for row in rows} == {"flip"}
        assert float(rows[0]["bleu_4"]) > 99 > 80 > float(rows[-1]["bleu_4"])
        assert float(rows[0]["names_a_colour"]) == 0.75
        for text in (printed, (out / "table.md").read_text(), (out / "report.html").read_text()):
            assert "flip" in text
            assert "Names a colour" in text

        no_network()
        assert tfdegen(*command, f"--plugin={tmp_path / 'later.py'}")[0] == 0
        assert float(table(out / "results.csv")[0]["letters_low"]) > 10

        # The same name with another meaning.
        KINDS["flip"] = dataclasses.replace(KINDS["flip"], function=lambda values, *_: -values)
        status, _, errors = tfdegen(*command)
        assert (status, "results for other lesions" in errors) == (2, True)
    finally:
        KINDS.pop("flip", None)
        for name in ("names_a_colour", "letters"):
            measures.unregister(name)


def test_a_sweep_of_format_1_resumes_but_not_on_other_data(tmp_path):
    stored = shutil.copytree(ROOT / "tests/stored/version_1", tmp_path / "stored")
    old = Sweep.open(stored / "sweep")
    expected = [old.read(*pair).estimates["cider"].value for pair in old.conditions()]
    kept, lost = (stored / "sweep" / old.file_of(*pair) for pair in old.conditions())
    before = kept.read_bytes()
    lost.unlink()

    def resume(data):
        runs = [stored / "captioner"]
        return sweep(runs, stored / "sweep", old.study, count=3, data_dir=data, **QUICK)

    other = write_toy_records(tmp_path / "other", [("unused", 5), ("validation", 3)])
    with pytest.raises(UserError, match="results for other data"):
        resume(other)
    assert [row["cider"] for row in resume(stored / "records")] == pytest.approx(expected)
    assert kept.read_bytes() == before


def test_an_unfinished_run_is_said_to_be_so_and_sweeps_stay_apart(toy_run, tmp_path, tfdegen):
    run = shutil.copytree(toy_run, tmp_path / "toy")
    with np.load(run / "checkpoints/last.npz") as stored:
        progress = json.loads(stored["progress"].item()) | {"finished": False, "step": 8}
        arrays = dict(stored) | {"progress": np.array(json.dumps(progress))}
    np.savez(run / "checkpoints/last.npz", **arrays)
    trials = []
    for seed in (0, 1):
        out = tmp_path / str(seed)
        sweep([run], out, DROPOUT, count=10, seed=seed, **QUICK)
        events = EventAccumulator(
            str(out / "tensorboard/conditions/toy/dropout@state/0.6")
        ).Reload()
        content = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
        trials.append(metadata.parse_session_start_info_plugin_data(content).group_name)
    assert trials[0] != trials[1]
    curve = EventAccumulator(str(out / "tensorboard/lesions/toy/dropout@state")).Reload()
    assert [event.step for event in curve.Tensors("by_strength/bleu_4")] == [0, 600]

    note, command = "unfinished (step 8 of 120)", ["evaluate", f"--workdir={run}", "--nometeor"]
    texts = [(out / name).read_text() for name in ("results.csv", "report.html", "table.md")]
    assert all(note in text for text in [*texts, tfdegen(*command)[1]])
    assert json.loads(tfdegen(*command, "--json")[1])["notes"] == [note]
