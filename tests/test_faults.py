"""A job that is stopped at any write leaves nothing that looks finished, and then resumes."""

import errno
import itertools
import os
import pathlib
import random

import keras
import numpy as np
import pytest
import tensorflow as tf
import yaml

from tests.toys import toy_config, weights_in
from tfdegen.formats import schema
from tfdegen.store.runs import Run


@pytest.fixture
def fill_disk(monkeypatch):
    """Makes the nth file from now fail just before it would appear."""
    original = pathlib.Path.replace

    def after(writes):
        counter = itertools.count()

        def replace(path, target):
            if next(counter) == writes:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(target))
            return original(path, target)

        monkeypatch.setattr(pathlib.Path, "replace", replace)

    return after


def test_training_survives_a_full_disk_at_random_writes(toy_data, tmp_path, tfdegen, fill_disk):
    chosen = toy_config("model.train_dropout=0.2", "training.steps=8", "training.evaluate_every=2")
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(schema.as_document(chosen)))
    command = ["train", f"--config={tmp_path / 'toy.yaml'}", f"--data_dir={toy_data}"]
    assert tfdegen(*command, f"--workdir={tmp_path / 'unbroken'}")[0] == 0
    for writes in random.Random(0).sample(range(2, 5), 2):
        fill_disk(writes)
        status, _, errors = tfdegen(*command, f"--workdir={tmp_path / 'run'}")
        assert (status, "No space left" in errors.splitlines()[-1]) == (2, True)
        assert not list(tmp_path.rglob(".partial-*"))
    assert tfdegen(*command, f"--workdir={tmp_path / 'run'}")[0] == 0
    ours, expected = (Run.open(tmp_path / name) for name in ("run", "unbroken"))
    for checkpoint in ("best_checkpoint", "last_checkpoint"):
        np.testing.assert_equal(*(weights_in(getattr(run, checkpoint)) for run in (ours, expected)))


def test_a_failed_export_leaves_no_version_and_none_is_overwritten(
    demo, tmp_path, tfdegen, fill_disk
):
    (tmp_path / "7").mkdir()
    command = ["export", f"--workdir={demo}", f"--export_dir={tmp_path}"]
    fill_disk(0)
    assert tfdegen(*command)[0] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == [".tfdegen", "7"]
    assert tfdegen(*command)[:2] == (0, f"{tmp_path / '8'}\n")


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT, errno.EFBIG])
def test_tensorflows_own_lack_of_room_is_one_line(demo, tmp_path, tfdegen, monkeypatch, code):
    reason = os.strerror(code)

    def fail(*_, **__):
        raise tf.errors.ResourceExhaustedError(None, None, f"variables.data; {reason}")

    monkeypatch.setattr(type(keras.export.ExportArchive()), "write_out", fail)
    status, _, errors = tfdegen("export", f"--workdir={demo}", f"--export_dir={tmp_path}")
    assert (status, errors) == (2, f"tfdegen export: {reason}; make room and run it again\n")
