"""Small data and trained runs that many tests share. TensorFlow is imported only on use."""

import functools
import io
import json
import os
import shutil
import subprocess
import sys

import filelock
import numpy as np
import pytest
from PIL import Image

from tfdegen import cli, config
from tfdegen.data import manifest
from tfdegen.formats.caption_files import CaptionedImage
from tfdegen.store import files

COLOURS = ("red", "green", "blue", "black")
SUBJECTS = ("dog runs", "cat sits on a mat", "bird flies over the tall trees")
TOY = {
    "task": "captioning",
    "model": {"units": 32, "embedding_size": 8, "max_words": 10, "normalize_features": True},
    "training": {"steps": 120, "batch_size": 24, "learning_rate": 0.01, "evaluate_every": 60},
}
SMALL_NAMER = [
    "data.nouns=260",
    "data.other_words=300",
    "model.meaning_size=128",
    "model.neighbors=6",
    "model.units=32",
    "training.steps=300",
    "training.batch_size=64",
    "training.evaluate_every=300",
    "training.learning_rate=0.03",
]


def toy_caption(number):
    return f"a {COLOURS[number % 4]} {SUBJECTS[number % 3]}"


def write_toy_records(folder, sizes=(("train", 96), ("validation", 24), ("test", 60))):
    """Features that say which of twelve captions is right, so a network must use them."""
    import tensorflow as tf

    from tfdegen.data import records

    generator, thumbnail = np.random.default_rng(0), io.BytesIO()
    Image.new("RGB", (8, 6), "teal").save(thumbnail, "JPEG")
    folder.mkdir(parents=True, exist_ok=True)
    splits = {}
    for split, size in sizes:
        path = folder / f"{split}-00000-of-00001.tfrecord"
        with tf.io.TFRecordWriter(str(path)) as writer:
            for number in range(size):
                features = np.zeros(manifest.Encoder.features, np.float32)
                features[:16] = 0.2 * generator.random(16)
                features[[number % 4, 4 + number % 3]] += 1
                text, name = toy_caption(number), f"{split}{number}.jpg"
                image = CaptionedImage(name, name, (text, f"{text.capitalize()}."))
                key = int(generator.integers(2**62))
                writer.write(records.serialize(image, features, key, thumbnail.getvalue()))
        shard = manifest.Shard(path.name, size, files.sha256(path))
        splits[split] = manifest.Split(size, 2 * size, (shard,), split, {})
    manifest.Manifest(manifest.Encoder("toy", "torch", "0" * 64), splits).write(folder)
    return folder


def toy_config(*assignments):
    from tfdegen.formats import schema

    document = json.loads(json.dumps(TOY))
    schema.override(document, assignments)
    return config.from_document(document, "toy")


def ask(model, split, rows, lesions=None):
    """What the model's default evaluation gets for these rows."""
    from tfdegen import evaluations

    evaluation = next(iter(evaluations.offered(model).values()))(model.data, split, np.array(rows))
    return evaluations.Examination(model, evaluation).ask(lesions).columns


def weights_in(checkpoint):
    with np.load(checkpoint) as arrays:
        return {name: arrays[name] for name in arrays if name != "progress"}


def serve(version, signature="serving_default", **inputs):
    """Runs a SavedModel as TensorFlow Serving does: by tensor names, in a session."""
    import tensorflow as tf

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], str(version))
        definition = loaded.signature_def[signature]
        assert set(definition.inputs) == set(inputs)
        feed = {definition.inputs[name].name: value for name, value in inputs.items()}
        return session.run({name: each.name for name, each in definition.outputs.items()}, feed)


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    return write_toy_records(tmp_path_factory.mktemp("toy") / "récords here")


@pytest.fixture(scope="session")
def toy_run(toy_data, tmp_path_factory):
    from tfdegen.jobs.train import train

    workdir = tmp_path_factory.mktemp("runs") / "toy"
    train(toy_config(), workdir, toy_data)
    return workdir


@pytest.fixture(scope="session")
def toy_model(toy_run):
    from tfdegen import models

    return models.load_run(toy_run)


def made_once(tmp_path_factory, name, make):
    """A copy of what `make` writes in a folder. Of several workers, only the first makes it."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shared" / name
    with filelock.FileLock(f"{shared}.lock"):
        if not (done := shared.with_suffix(".done")).exists():
            make(shared)
            done.touch()
    return shutil.copytree(shared, tmp_path_factory.mktemp("home") / "runs" / name)


@pytest.fixture(scope="session")
def naming_run(tmp_path_factory):
    from tfdegen.jobs.train import train

    chosen = config.load("clinic/naming", SMALL_NAMER)
    return made_once(tmp_path_factory, "naming", functools.partial(train, chosen))


@pytest.fixture(scope="session")
def speaker_run(tmp_path_factory):
    """Trained for half the usual steps, with a seed that played no part in choosing the lesions."""
    from tfdegen.jobs.train import train

    changes = ["seed=11", "training.steps=1000", "training.evaluate_every=1000"]
    chosen = config.load("clinic/speaker", changes)
    return made_once(tmp_path_factory, "speaker", functools.partial(train, chosen))


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A brief demo, run as a user runs it. What it printed is in `printed.txt`."""

    def make(workdir):
        changes = ["steps=80", "batch_size=16", "validation_examples=32", "warmup_steps=0"]
        command = [sys.executable, "-m", "tfdegen", "demo", f"--workdir={workdir}"]
        printed = subprocess.check_output(command + [f"--set=training.{each}" for each in changes])
        (workdir / "printed.txt").write_bytes(printed)

    return made_once(tmp_path_factory, "demo", make)


@pytest.fixture
def tfdegen(capsys):
    """Runs a command in this process, and returns its status, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        status = cli.main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
