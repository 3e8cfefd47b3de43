import subprocess
import sys

import pytest

from tfdegen import cli, config, lesion, workers
from tfdegen.errors import UserError
from tfdegen.formats import schema

BUNDLED = [
    f"{folder}/{path.stem}"
    for folder in ("captioning", "shapeworld", "language")
    for path in (schema.BUNDLED / folder).glob("*.yaml")
]


@pytest.mark.parametrize("name", BUNDLED)
def test_bundled_configs_load_and_round_trip(name):
    loaded = config.load(name)
    assert config.from_document(schema.as_document(loaded), name) == loaded


def test_the_coco_configs_have_the_papers_settings():
    gru, lstm = config.load("captioning/coco_gru"), config.load("captioning/coco_lstm")
    assert (gru.model.cell, gru.model.units, lstm.model.cell, lstm.model.units) == (
        "gru",
        1536,
        "lstm",
        512,
    )
    for each in (gru, lstm):
        training, model = each.training, each.model
        assert (training.batch_size, training.learning_rate, training.patience) == (150, 1e-3, 1)
        assert (each.data.vocabulary_size, model.embedding_size, model.max_words) == (
            10_000,
            300,
            20,
        )


def test_numbers_as_people_type_them():
    loaded = config.load("captioning/coco_gru", ["training.learning_rate=1e-4", "training.steps=5"])
    assert (loaded.training.learning_rate, loaded.training.steps) == (0.0001, 5)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("model.train_droput=0.2", "did you mean 'model.train_dropout'"),
        ("steps=5", "did you mean 'training.steps'"),
        ("model.units=many", "model.units.*'many'"),
        ("model.train_dropout=20", "model.train_dropout.*less than 1"),
        ("model.units", "KEY=VALUE"),
        ("task=poetry", "must be one of"),
    ],
)
def test_config_mistakes_are_named(assignment, message):
    with pytest.raises(UserError, match=message):
        config.load("captioning/coco_gru", [assignment])


def test_a_lesion_from_flags_or_a_file(tmp_path):
    (tmp_path / "lesion.yaml").write_text("kind: removal\nunits: [3, 5]\nsite: output\n")
    expected = lesion.Lesion("removal", site="output", units=(3, 5), seed=4)
    assert lesion.choose(["kind=removal,units=[3,5],site=output"], None, 4).first == expected
    assert lesion.choose([str(tmp_path / "lesion.yaml")], None, 4).first == expected
    assert lesion.choose([], 0.3, None).first == lesion.Lesion("dropout", 0.3, "state", "step")
    for wrong in ["kind=stroke", "strength=2", "kind=pruning,schedule=step", "noise", "units=[1]"]:
        with pytest.raises(UserError):
            lesion.choose([wrong], None, None)


def test_the_bundled_study_has_every_kind():
    assert {each.first.kind for each in lesion.read_study("all_kinds").conditions(0)} == set(
        lesion.KINDS
    )


def test_workers_from_tf_config_and_slurm(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    monkeypatch.setenv("SLURM_PROCID", "3")
    assert workers.current() == workers.Worker(3, 4)
    cluster = (
        '{"cluster": {"chief": ["a"], "worker": ["b"]}, "task": {"type": "worker", "index": %d}}'
    )
    monkeypatch.setenv("TF_CONFIG", cluster % 0)
    assert workers.current() == workers.Worker(1, 2)
    monkeypatch.setenv("TF_CONFIG", cluster % 1)
    with pytest.raises(UserError, match="TF_CONFIG"):
        workers.current()


def test_help_and_early_mistakes_do_not_load_tensorflow(tmp_path):
    program = """
import sys
from tfdegen import cli
from tfrecords_builder import cli as builder
assert [cli.main([name, "--help"]) for name in cli.COMMANDS] == [0] * len(cli.COMMANDS)
assert builder.main(["--help"]) == 0
assert cli.main(["train", "--config=absent", "--workdir=x"]) == 2
assert cli.main(["evaluate", "--workdir=x"]) == 2
assert cli.main(["evaluate", "--wrkdir=x"]) == 2
assert "tensorflow" not in sys.modules
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert len(done.stderr.splitlines()) == 3
    assert done.stdout.count("usage:") == len(cli.COMMANDS) + 1
    assert "--inference_dropout" in done.stdout
