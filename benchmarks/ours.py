"""tfdegen's side of each comparison, started as its commands start."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import timing
from benchmarks.timing import Job, Materials
from tfdegen import machine
from tfdegen.lesion import Lesion


def encode(materials: Materials) -> Job:
    machine.start_tensorflow_for_encoding()
    from tfdegen.data.records import Photographs
    from tfdegen.formats.caption_files import CaptionedImage
    from tfrecords_builder.build import Builder

    images = [CaptionedImage(path.name, path.name, ("a",)) for path in materials.pictures]
    builder = Builder(materials.pictures[0].parent)

    def build(images: list[CaptionedImage]) -> list:
        with tempfile.TemporaryDirectory() as scratch:
            split = builder.build({"train": images}, Path(scratch)).splits["train"]
            return Photographs.read(Path(scratch), split).vectors(range(4)).tolist()

    return Job(len(images), lambda: build(images), build(images[:32]))


def train(materials: Materials, name: str) -> Job:
    """With the making of each batch, which for `agreement` means new worlds."""
    machine.start_tensorflow_with_onednn()
    from benchmarks.materials import untrained
    from tfdegen.training import loop, step, strategies

    strategy = strategies.create()
    with strategy.scope():
        task = untrained(materials, name)
    size, steps = task.config.training.batch_size, timing.STEPS[name]
    total, count = task.totals(task.training_batch(np.arange(size)), training=False)["loss"]
    advance = step.Step(task, task.config.training, strategy)

    def epoch() -> float:
        batches = itertools.islice(loop.batches(task, size, 0), steps)
        return sum(advance(batch, n, False).totals["loss"][1] for n, batch in enumerate(batches))

    return Job(epoch(), epoch, float(total) / float(count))


def decode(materials: Materials, rate: str) -> Job:
    machine.start_tensorflow_with_onednn()
    from tfdegen import models

    model = models.load_run(materials.captioners[0], precision=timing.POLICIES[materials.precision])
    stimuli = model.data.stimuli("train", np.arange(timing.DECODED))

    def describe(rate: float) -> list[str]:
        return model.predict("describe", [stimuli], Lesion(strength=rate))["caption"].tolist()

    describe(float(rate))
    return Job(timing.DECODED, lambda: describe(float(rate)), describe(0))


def serve(materials: Materials) -> Job:
    machine.start_tensorflow_with_onednn()
    import tensorflow as tf

    signatures = tf.saved_model.load(str(materials.folder / "export/1")).signatures

    def caption(path: Path) -> str:
        image = tf.constant([path.read_bytes()])
        return signatures["from_image"](image=image)["caption"].numpy()[0].decode()

    return timing.requests(materials, caption)
