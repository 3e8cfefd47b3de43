import json

import pytest
import yaml

from tests.toys import TOY, toy_config
from tfdegen.errors import UserError
from tfdegen.store import grids
from tfdegen.store.runs import Run


def test_runs_are_named_by_their_values_in_any_order_and_spelling(tmp_path):
    one = grids.plan(TOY, ["seed=1,0", "training.learning_rate=1e-3,0.1"], tmp_path, "toy")
    other = grids.plan(TOY, ["training.learning_rate=.1,0.001,0.1", "seed=0,1"], tmp_path, "toy")
    assert one == other
    assert one[tmp_path / "training.learning_rate=0.001+seed=1"] == toy_config(
        "seed=1", "training.learning_rate=0.001"
    )


def test_a_value_stays_inside_one_name(tmp_path):
    planned = grids.plan(TOY, [f"model.word_vectors=../a,'b,c',{'d' * 300},null"], tmp_path, "toy")
    assert [each.model.word_vectors for each in planned.values()] == [
        "../a",
        "b,c",
        "d" * 300,
        None,
    ]
    assert all(p.parent == tmp_path and "," not in p.name and len(p.name) < 99 for p in planned)


@pytest.mark.parametrize(
    ("axes", "error"),
    [
        (["seed"], "KEY=V1,V2"),
        (["seed=1", "seed=2"], "each key once"),
        (["seed=1,[2"], "YAML"),
        (["model.unit=4"], r"did you mean 'model\.units'"),
        (["model.units=4,0"], "greater than"),
        ([f"{key}={','.join('1' * 30)}" for key in "abcdefgh"], "limit"),
    ],
)
def test_a_faulty_grid_is_refused_before_any_training(tmp_path, axes, error):
    with pytest.raises(UserError, match=error):
        grids.plan(TOY, axes, tmp_path, "toy")


def test_groups_are_by_what_differs_and_count_a_seed_once(tmp_path):
    changes = [("seed=1",), (), ("model.cell=lstm",), ("seed=1",)]
    members = [Run(tmp_path / str(n), toy_config(*c), None, {}) for n, c in enumerate(changes)]
    found = {each.name: [run.folder.name for run in each.runs] for each in grids.group(members)}
    assert found == {"model.cell=gru": ["1", "0"], "model.cell=lstm": ["2"]}
    elsewhere = Run(tmp_path / "4", toy_config(), tmp_path, {"words": ["other"]})
    assert [each.settings for each in grids.group([members[1], elsewhere])] == [
        {"data_dir": None},
        {"data_dir": str(tmp_path)},
    ]


def test_workers_divide_a_grid_which_resumes_grows_and_outlives_a_failure(
    toy_data, tmp_path, tfdegen, monkeypatch
):
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(TOY))
    grid = tmp_path / "grid"
    command = [
        *("train", f"--config={tmp_path / 'toy.yaml'}", f"--workdir={grid}"),
        *(f"--data_dir={toy_data}", "--set=training.steps=2", "--grid=seed=0,1"),
    ]
    cluster = {"cluster": {"worker": ["a:1", "b:1"]}, "task": {"type": "worker", "index": 1}}
    with monkeypatch.context() as patch:
        patch.setenv("TF_CONFIG", json.dumps(cluster))
        assert tfdegen(*command)[0] == 0
    assert grids.find([grid]) == [grid / "seed=1"]
    trained = (grid / "seed=1/checkpoints/last.npz").stat().st_mtime_ns
    status, printed, errors = tfdegen(*command, "--grid=data.min_word_count=1,9999")
    assert (status, printed.count("Trained 2 steps")) == (2, 2)
    assert "2 of the grid's runs failed" in errors
    assert [path.name for path in grids.find([grid])] == ["data.min_word_count=1+seed=0", "seed=1"]
    assert (grid / "seed=1/checkpoints/last.npz").stat().st_mtime_ns == trained
