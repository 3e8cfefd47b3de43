"""What a work directory accepts, what it refuses, and what it says of itself."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.toys import toy_config, weights_in, write_toy_records
from tfdegen.config import from_document
from tfdegen.errors import UserError
from tfdegen.jobs.train import train
from tfdegen.store.runs import Run

STORED = Path(__file__).parents[1] / "stored" / "version_1"
BRIEF = ("training.steps=4", "training.evaluate_every=2", "training.patience=null")


@pytest.fixture
def copied(toy_run, tmp_path):
    return shutil.copytree(toy_run, tmp_path / "run")


@pytest.mark.parametrize("record", [True, False])
def test_checkpoints_with_no_run_json_are_refused(copied, toy_data, record):
    (copied / "run.json").unlink()
    if not record:
        shutil.rmtree(copied / ".tfdegen")
    with pytest.raises(UserError, match=r"checkpoints and no run\.json"):
        train(toy_config("seed=1"), copied, toy_data)


@pytest.mark.parametrize("name", ["history.json", "curves.png", "curves.pdf", "run.json"])
def test_a_users_file_is_found_before_training(toy_data, tmp_path, name):
    (tmp_path / name).write_text("[]")
    with pytest.raises(UserError, match=name):
        train(toy_config(), tmp_path, toy_data)
    assert [path.read_text() for path in tmp_path.glob("[!.]*")] == ["[]"]


def test_more_steps_equal_a_longer_run_and_a_stopped_run_says_so(toy_data, tmp_path, tfdegen):
    train(toy_config(*BRIEF, "training.steps=3"), tmp_path / "on", toy_data)
    status, printed, _ = tfdegen("train", f"--workdir={tmp_path / 'on'}", "--set=training.steps=6")
    assert (status, "Trained 6 steps" in printed, "training.steps" in printed) == (0, True, True)
    train(toy_config(*BRIEF, "training.steps=6"), tmp_path / "whole", toy_data)
    ours, whole = Run.open(tmp_path / "on"), Run.open(tmp_path / "whole")
    np.testing.assert_equal(weights_in(ours.last_checkpoint), weights_in(whole.last_checkpoint))
    assert [each["step"] for each in json.loads(ours.history.read_text())] == [2, 3, 4, 6]
    assert ours.notes() == []
    assert ours.continued(toy_config(*BRIEF, "training.steps=400")).notes() == [
        "unfinished (step 6 of 400)"
    ]
    with pytest.raises(UserError, match=r"training\.steps=6, not 4; give more"):
        ours.continued(toy_config(*BRIEF))
    with pytest.raises(UserError, match=r"training\.patience=None, not 9"):
        ours.continued(toy_config(*BRIEF, "training.steps=6", "training.patience=9"))


def test_a_longer_cosine_is_noted(toy_run):
    run = Run(toy_run, toy_config("training.decay=cosine"), None, {})
    longer = run.continued(toy_config("training.decay=cosine", "training.steps=200"))
    assert "rescheduled at step 120" in longer.notes()[-1]


def test_a_finished_run_without_its_last_checkpoint_is_left_alone(copied, toy_data):
    Run.open(copied).last_checkpoint.unlink()
    best = Run.open(copied).best_checkpoint.read_bytes()
    assert train(toy_config(), copied, toy_data).step == 120
    with pytest.raises(UserError, match="--init_from"):
        train(toy_config("training.steps=200"), copied, toy_data)
    assert Run.open(copied).best_checkpoint.read_bytes() == best


def test_a_run_of_format_1_trains_on(tmp_path):
    run = Run.open(shutil.copytree(STORED / "captioner", tmp_path / "run"))
    before = run.progress()
    document = json.loads((run.folder / "run.json").read_text())["config"]
    document["training"] |= {"steps": before.step + 1, "patience": None}
    after = train(from_document(document, "test"), run.folder, STORED / "records")
    assert (after.step, after.history[:-1]) == (before.step + 1, before.history)
    assert json.loads(run.history.read_text()) == after.history


def test_changed_word_vectors_are_refused_and_missing_ones_are_not_needed(toy_data, tmp_path):
    vectors = tmp_path / "vectors.txt"
    config = toy_config(*BRIEF, f"model.word_vectors={vectors}", "model.embedding_size=2")
    vectors.write_text("dog 1 2\ncat 3 4\n")
    train(config, tmp_path / "run", toy_data)
    vectors.write_text("dog 1 2\ncat 3 5\n")
    with pytest.raises(UserError, match="other word vectors"):
        train(config, tmp_path / "run", toy_data)
    vectors.unlink()
    assert train(config, tmp_path / "run", toy_data).finished


def test_recovery_follows_moved_data_and_refuses_a_retrained_source(
    copied, toy_data, tmp_path, tfdegen
):
    moved = shutil.copytree(toy_data, tmp_path / "moved")
    command = [
        *("recover", f"--workdir={copied}", f"--output_dir={tmp_path / 'out'}"),
        *("--lesion=kind=pruning,strength=0.5", "--lesion=kind=removal,strength=0.25"),
        *("--set=training.steps=2", f"--data_dir={moved}"),
    ]
    assert tfdegen(*command)[0] == 0
    recovered = Run.open(tmp_path / "out")
    assert recovered.data_dir == moved
    assert recovered.notes() == [
        "recovered with a lasting lesion (pruning 0.5 + removal of 8 state units)"
    ]
    best = Run.open(copied).best_checkpoint
    with np.load(best) as arrays:
        changed = {**arrays, "readout/bias": arrays["readout/bias"] + 1}
    np.savez(best, **changed)
    status, _, errors = tfdegen(*command)
    assert (status, "other weights" in errors) == (2, True)


def test_fine_tuning_keeps_what_was_learnt_of_shared_words(toy_run, tmp_path, tfdegen, monkeypatch):
    monkeypatch.setattr("tests.toys.COLOURS", ("red", "pink", "pink", "mauve"))
    data = write_toy_records(tmp_path / "data", [("train", 24), ("validation", 6)])
    tuned = tmp_path / "tuned"
    flags = ["train", f"--init_from={toy_run}", f"--workdir={tuned}", f"--data_dir={data}"]
    status, _, errors = tfdegen(*flags, "--set=model.units=16")
    assert (status, "another network" in errors) == (2, True)
    assert tfdegen(*flags, "--set=training.steps=1", "--set=training.learning_rate=1e-30")[0] == 0
    old, new = Run.open(toy_run), Run.open(tuned)
    before, after = weights_in(old.best_checkpoint), weights_in(new.best_checkpoint)
    assert set(new.data_summary["words"]) - set(old.data_summary["words"]) == {"pink", "mauve"}
    for word in ("dog", "red", "trees"):
        i, j = (run.data_summary["words"].index(word) + 1 for run in (old, new))
        np.testing.assert_equal(before["embedding/table"][i], after["embedding/table"][j])
        np.testing.assert_equal(before["readout/kernel"][:, i], after["readout/kernel"][:, j])
        assert before["readout/bias"][i] == after["readout/bias"][j]
    np.testing.assert_equal(before["cell/kernel"], after["cell/kernel"])
    assert new.notes() == [f"fine-tuned from {toy_run}"]
    # The toy's records are drawn in one stream, so these were the source's training pictures.
    seen = write_toy_records(tmp_path / "seen", [("unused", 40), ("test", 10)])
    status, _, errors = tfdegen("evaluate", f"--workdir={tuned}", f"--data_dir={seen}")
    assert (status, "are training pictures" in errors) == (2, True)
