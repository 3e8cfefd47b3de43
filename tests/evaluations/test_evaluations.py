import csv
import json
import re
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toys import toy_caption, write_toy_records
from tfdegen import models
from tfdegen.data import manifest
from tfdegen.data.scenes import FreshScenes
from tfdegen.errors import UserError
from tfdegen.evaluations import evaluation
from tfdegen.evaluations.describing import DescribingScenes
from tfdegen.evaluations.matching import find_strength
from tfdegen.jobs.evaluate import evaluate
from tfdegen.lesion import Lesion
from tfdegen.shapeworld import Dataset


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.floats(-3, 1.5), st.floats(0.7, 4), st.floats(0.1, 0.9))
def test_the_search_finds_a_strength_at_any_order_of_magnitude(scale, steepness, wanted):
    def severity(strength):
        return 1 - np.exp(-((strength / 10**scale) ** steepness))

    found = find_strength(severity, wanted, strongest=100)
    if severity(100) < wanted - 0.015:
        assert found is None
    else:
        assert severity(found) == pytest.approx(wanted, abs=0.016)


def test_a_captioner_speaks_predicts_and_understands_under_one_lesion(toy_run, tfdegen):
    listed = json.loads(tfdegen("sites", f"--workdir={toy_run}", "--json")[1])
    assert listed["evaluations"] == ["describing", "perplexity", "comprehension"]
    # Three gates, from 8 inputs and 32 units.
    assert listed["sites"][3] == {"site": "state", "units": 32, "weights": 3 * 32 * (8 + 32)}
    blind = Lesion("attenuation", 1, "features")

    def scores(name, measure):
        return [
            evaluate(toy_run, lesion=each, evaluation=name)[1][measure] for each in (None, blind)
        ]

    assert scores("comprehension", "accuracy") == [1, 0.5]
    seeing, guessing = scores("perplexity", "perplexity")
    # Blind, it can do no better than twelve equally likely sentences of 6⅔ words and an end.
    assert seeing < 1.1 < 12 ** (1 / (20 / 3 + 1)) <= guessing
    with pytest.raises(UserError, match="no evaluation 'game'; use describing"):
        evaluate(toy_run, evaluation="game")


def test_two_lesion_flags_both_act_and_the_answers_are_saved(toy_run, tfdegen, tmp_path):
    def cider(*flags):
        command = ["evaluate", f"--workdir={toy_run}", "--json", "--nometeor", *flags]
        return json.loads(tfdegen(*command)[1])["cider"]

    one, other = "--lesion=strength=0.4", "--lesion=kind=noise,site=first*,strength=2"
    assert cider(one, other) < min(cider(one), cider(other))
    cider(f"--answers={tmp_path / 'said.csv'}")
    with (tmp_path / "said.csv").open() as file:
        said = [(row["image"], row["caption"]) for row in csv.DictReader(file)]
    assert said == [(f"test{number}.jpg", toy_caption(number)) for number in range(60)]


@pytest.mark.parametrize("flag", ["--beam_size=3000000000", "--inference_dropout=nan"])
def test_impossible_numbers_are_refused_in_one_line(toy_run, tfdegen, flag):
    status, _, errors = tfdegen("evaluate", f"--workdir={toy_run}", flag)
    assert (status, len(errors.splitlines())) == (2, 1)


@pytest.mark.parametrize("format_version", [1, 2])
def test_training_pictures_in_a_test_split(toy_run, tmp_path, capsys, format_version):
    """The toy's records are drawn in one stream, so another division of it holds the same ones."""
    run = shutil.copytree(toy_run, tmp_path / "run")
    if format_version == 1:
        record = json.loads((run / "run.json").read_text())
        del record["facts"]["training_pictures"]
        (run / "run.json").write_text(json.dumps(record))
    many = write_toy_records(tmp_path / "many", [("test", 60)])
    with pytest.raises(UserError, match=r"60 of the 60 'test' pictures .* are training pictures"):
        evaluate(run, data_dir=many)
    few = write_toy_records(tmp_path / "few", [("unused", 94), ("test", 50)])
    evaluate(run, data_dir=few, meteor=False, answers_file=tmp_path / "said.csv")
    assert "training pictures: test0.jpg, test1.jpg\n" in capsys.readouterr().err
    assert len((tmp_path / "said.csv").read_text().splitlines()) == 1 + 48


def test_removal_names_the_same_units_on_a_folder_with_only_a_test_split(
    toy_model, toy_run, tmp_path
):
    data = write_toy_records(tmp_path, [("unused", 200), ("test", 12)])
    whole = manifest.Manifest.read(data)
    manifest.Manifest(whole.encoder, {"test": whole.splits["test"]}).write(data)
    lesion = Lesion("removal", 0.25)
    assert models.load(toy_run, data).with_units_named(lesion) == toy_model.with_units_named(lesion)


def test_the_manuals_evaluation_and_recording_run(toy_run, tmp_path, tfdegen, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    _, plugin, recording = re.findall(r"```python\n(.*?)```", page, re.S)
    (tmp_path / "articles.py").write_text(plugin)
    monkeypatch.setattr(evaluation, "_REGISTERED", list(evaluation._REGISTERED))
    monkeypatch.setattr(sys, "path", list(sys.path))
    flags = [
        f"--workdir={toy_run}",
        f"--plugin={tmp_path / 'articles.py'}",
        "--evaluation=articles",
    ]
    assert json.loads(tfdegen("evaluate", *flags, "--json")[1])["accuracy"] == 1
    names = {}
    exec(recording.replace('"runs/demo"', repr(str(toy_run))), names)
    assert names["recorded"].values.shape[1] == 32


def test_a_plugins_mistake_is_placed(toy_run, tmp_path, tfdegen):
    (tmp_path / "broken.py").write_text("from tfdegen import lesion\nlesion.register('noise', id)")
    status, _, errors = tfdegen("sites", f"--workdir={toy_run}", f"--plugin={tmp_path}/broken.py")
    assert status == 2
    assert re.search(r"broken\.py, line 2: .*already a lesion kind 'noise'", errors)


def test_jargon_from_a_run_is_not_read_as_free_english():
    data = FreshScenes(Dataset.load("oneshape"), true_only=True)
    asked = DescribingScenes(data, "test", np.array([0, 0]))
    said = data.sentences("test", asked.rows)
    said[1] = f"{said[1].rstrip('.')} zoog"
    outputs, run = {"caption": said, "over_length": np.zeros(2, bool)}, Mock(speaks_freely=False)
    verdicts = asked.mark(outputs, np.arange(2), run, thorough=False)["verdict"]
    assert verdicts.tolist() == ["true", "ungrammatical"]
