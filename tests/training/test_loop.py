import os
import shutil
import signal

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from tests.toys import ask, toy_caption, toy_config, weights_in, write_toy_records
from tfdegen import config
from tfdegen.errors import UserError
from tfdegen.evaluations.validation import Validation
from tfdegen.formats.text import read_json
from tfdegen.jobs.train import train
from tfdegen.lesion import Lesion
from tfdegen.store import runs
from tfdegen.store.runs import Run
from tfdegen.tasks import catalogue
from tfdegen.tasks.captioning import Captioning
from tfdegen.training import checkpoints
from tfdegen.training.optimizer import Adam

# Every source of randomness, clipping, and a batch that two replicas cannot share evenly.
NOISY = toy_config(
    "model.train_dropout=0.3",
    "model.embedding_dropout=0.2",
    "training={steps: 14, batch_size: 31, evaluate_every: 5, clip_norm: 0.3, weight_decay: 0.1}",
)


@pytest.fixture(scope="module")
def unbroken(toy_data, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("unbroken")
    train(NOISY, workdir, toy_data, num_replicas=1)
    return Run.open(workdir)


def test_the_toy_task_is_learnt(toy_model):
    captions = ask(toy_model, "test", np.arange(60), Lesion())["caption"]
    assert captions.tolist() == [toy_caption(number) for number in range(60)]


def test_two_replicas_reach_the_same_weights(toy_data, unbroken, tmp_path):
    train(NOISY, tmp_path, toy_data, num_replicas=2)
    ours = weights_in(Run.open(tmp_path).last_checkpoint)
    for name, expected in weights_in(unbroken.last_checkpoint).items():
        np.testing.assert_allclose(ours[name], expected, atol=2e-5, err_msg=name)


def test_sigterm_saves_and_the_resumed_run_equals_an_unbroken_one(
    toy_data, unbroken, tmp_path, monkeypatch
):
    original = Captioning.training_batch

    def terminating(task, positions):
        if positions[0] == 7 * 31:
            os.kill(os.getpid(), signal.SIGTERM)
        return original(task, positions)

    with monkeypatch.context() as patch:
        patch.setattr(Captioning, "training_batch", terminating)
        with pytest.raises(KeyboardInterrupt):
            train(NOISY, tmp_path, toy_data)
    run = Run.open(tmp_path)
    assert 5 < checkpoints.load(run.last_checkpoint, {}).step < 10
    train(NOISY, tmp_path, toy_data)
    np.testing.assert_equal(weights_in(run.last_checkpoint), weights_in(unbroken.last_checkpoint))
    ours, expected = (
        [entry | {"seconds": 0} for entry in read_json(each.history)] for each in (run, unbroken)
    )
    assert ours == expected


def test_another_config_other_data_or_a_second_process_is_refused(toy_run, toy_data, tmp_path):
    with pytest.raises(UserError, match=r"model\.units=32, not 16"):
        train(toy_config("model.units=16"), toy_run, toy_data)
    other = write_toy_records(tmp_path, [("train", 12), ("validation", 3)])
    with pytest.raises(UserError, match="other data"):
        train(toy_config(), toy_run, other)
    with runs.claim(toy_run), pytest.raises(UserError, match="another process"):
        train(toy_config(), toy_run, toy_data)


@pytest.mark.parametrize(
    ("monitor", "sign"), [("loss", 1), ("own_loss", 1), ("kl_divergence", 1), ("cider", -1)]
)
def test_early_stopping_keeps_the_best_checkpoint_and_more_patience_goes_on(
    toy_data, tmp_path, monkeypatch, monitor, sign
):
    # The first two that bring no gain are within the warm-up.
    values = iter([3.0, 4.0, 5.0, 1.0, 2.0, 1.5, 0.0, 1.0, 1.0, 1.0])
    scores = ({"validation": {"loss": 1.0, monitor: sign * value}} for value in values)
    monkeypatch.setattr(Validation, "scores", lambda _: next(scores))
    monkeypatch.setattr(Validation, "samples", lambda _: [])
    changes = [
        "training.evaluate_every=1",
        "training.warmup_steps=3",
        f"training.monitor={monitor}",
    ]
    chosen = toy_config(*changes, "training.patience=2")
    progress = train(chosen, tmp_path, toy_data)
    assert (progress.step, progress.best_step) == (6, 4)
    assert "training.patience (2)" in progress.summary(chosen.training)
    assert checkpoints.load(Run.open(tmp_path).best_checkpoint, {}).step == 4
    if monitor == "loss":
        progress = train(toy_config(*changes, "training.patience=3"), tmp_path, toy_data)
        assert (progress.step, progress.best_step) == (10, 7)


def test_a_loss_that_is_not_finite_stops_the_run_and_spares_the_checkpoint(
    toy_data, tmp_path, monkeypatch
):
    original = Captioning.training_batch

    def poisoned(task, positions):
        batch = original(task, positions)
        return batch | {
            "features": batch["features"] * np.float32(np.nan if positions[0] >= 72 else 1)
        }

    monkeypatch.setattr(Captioning, "training_batch", poisoned)
    with pytest.raises(UserError, match="finite at step 4"):
        train(toy_config("training.evaluate_every=2"), tmp_path, toy_data)
    last = Run.open(tmp_path).last_checkpoint
    assert checkpoints.load(last, {}).step == 2
    assert all(np.isfinite(array).all() for array in weights_in(last).values())


def test_mixed_precision_learns_and_stores_float32(toy_data, toy_run, tmp_path):
    progress = train(toy_config("training.precision=mixed_bfloat16"), tmp_path, toy_data)
    ours, full = (weights_in(Run.open(each).best_checkpoint) for each in (tmp_path, toy_run))
    assert progress.history[-1]["validation"]["bleu_4"] > 95
    assert {array.dtype.name for array in ours.values()} == {"float32"}
    assert not np.array_equal(ours["cell/kernel"], full["cell/kernel"])


def test_damaged_files_are_named(toy_run, toy_data, tmp_path):
    data, run = (
        shutil.copytree(toy_data, tmp_path / "data"),
        shutil.copytree(toy_run, tmp_path / "run"),
    )
    shard = next(data.glob("test-*"))
    first_record = 16 + int.from_bytes(shard.read_bytes()[:8], "little")
    shard.write_bytes(shard.read_bytes()[:first_record])
    with pytest.raises(UserError, match=f"{shard.name} is missing or damaged"):
        catalogue.load(run, data).data.stimuli("test", np.arange(1))
    manifest = data / "manifest.json"
    manifest.write_text(manifest.read_text().replace("0" * 64, "1" * 64))
    with pytest.raises(UserError, match="encoded with another encoder"):
        catalogue.load(run, data).data.splits()
    best = Run.open(run).best_checkpoint
    contents = bytearray(best.read_bytes())
    contents[len(contents) // 2] ^= 1
    best.write_bytes(contents)
    with pytest.raises(UserError, match=r"best\.npz is damaged"):
        catalogue.load(run)


def test_tensorboard_has_curves_samples_histograms_the_config_and_the_words(toy_run):
    run = Run.open(toy_run)
    root, train, validation = (
        EventAccumulator(str(run.tensorboard / split)).Reload()
        for split in ("", "train", "validation")
    )
    tags = sorted(validation.Tags()["tensors"])
    assert tags[:2] == ["1_main/bleu_4", "1_main/loss"]
    assert {"2_measures/cider", "4_best/loss", "samples"} <= set(tags)
    assert {"1_main/loss", "cell/kernel"} <= set(train.Tags()["tensors"])

    def values(events, tag):
        return [tf.make_ndarray(each.tensor_proto).item() for each in events.Tensors(tag)]

    assert values(train, "3_optimizer/learning_rate") == [pytest.approx(0.01)] * 6
    assert min(values(train, "3_optimizer/gradient_norm")) > 0
    assert min(values(train, "3_optimizer/examples_per_second")) > 0
    assert b"units: 32" in values(root, "config")[0]
    assert b"model.units" in next(iter(root.PluginTagToContent("hparams").values()))
    assert (run.tensorboard / "words.tsv").read_text().split() == run.data_summary["words"]
    np.testing.assert_allclose(
        np.loadtxt(run.tensorboard / "word_vectors.tsv"),
        weights_in(run.best_checkpoint)["embedding/table"][1:],
        rtol=1e-3,
    )


def test_the_optimizer_is_keras_adamw_with_a_cosine_schedule():
    start = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    ours, theirs = keras.Variable(start), keras.Variable(start)
    adam = Adam(
        [ours],
        config.Training(steps=6, learning_rate=0.1, decay="cosine", weight_decay=0.2, clip_norm=1),
    )
    schedule = keras.optimizers.schedules.CosineDecay(0.1, 6)
    stock = keras.optimizers.AdamW(schedule, weight_decay=0.2, epsilon=1e-8, global_clipnorm=1)
    for step in range(6):
        adam.apply([tf.sin(ours)], tf.constant(step))
        stock.apply([tf.sin(theirs)], [theirs])
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-4)
