"""tfdegen's side of each comparison, with the process settings that its commands use."""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import timing
from benchmarks.timing import Materials, Timing
from tfdegen import machine
from tfdegen.lesion import Lesion, read_study

machine.prepare()


def encode(materials: Materials) -> Timing:
    machine.start_tensorflow_for_encoding()
    from tfdegen.data.records import Photographs
    from tfdegen.formats.caption_files import CaptionedImage
    from tfrecords_builder.build import Builder

    splits = {
        "train": [CaptionedImage(path.name, path.name, ("a",)) for path in materials.pictures]
    }
    builder = Builder(materials.pictures[0].parent)
    with tempfile.TemporaryDirectory() as scratch:
        first = Path(scratch)
        split = builder.build({"train": splits["train"][:32]}, first).splits["train"]
        folders = (first / str(number) for number in itertools.count())
        seconds = timing.repeat(lambda: builder.build(splits, next(folders)))
        return Timing(
            len(materials.pictures), seconds, Photographs.read(first, split).features[:4].tolist()
        )


def train(materials: Materials, name: str) -> Timing:
    """With the making of each batch, which for `agreement` means new worlds."""
    machine.start_tensorflow_with_onednn()
    from benchmarks.materials import untrained
    from tfdegen.training import loop, step, strategies

    strategy = strategies.create()
    with strategy.scope():
        task = untrained(materials, name)
    size, steps = task.config.training.batch_size, timing.STEPS.get(name, timing.AGREEMENT_STEPS)
    total, count = task.totals(task.training_batch(np.arange(size)), training=False)["loss"]
    advance, batches = step.Step(task, task.config.training, strategy), loop.batches(task, size, 0)
    advance(next(batches), 0, False)
    counts: list[float] = []
    seconds = timing.repeat(
        lambda: counts.extend(advance(next(batches), 1, False)[0]["loss"][1] for _ in range(steps))
    )
    return Timing(sum(counts) / len(seconds), seconds, float(total) / float(count))


def decode(materials: Materials, rate: str) -> Timing:
    from tfdegen import models

    model, rows = models.load_run(materials.captioners[0]), np.arange(timing.DECODED)

    def describe(rows: np.ndarray, lesion: Lesion) -> np.ndarray:
        return model.predict("describe", [model.data.stimuli("train", rows)], lesion)["caption"]

    intact = describe(rows[:500], Lesion()).tolist()
    seconds = timing.repeat(lambda: describe(rows, Lesion(strength=float(rate))))
    return Timing(len(rows), seconds, intact[:50])


def sweep(materials: Materials) -> Timing:
    """The whole job, so also the intervals, the speech measures and the report.

    The peer matches no severities, so neither does this.
    """
    from tfdegen.jobs.sweep import sweep

    rows, study = [], read_study("dropout")
    with tempfile.TemporaryDirectory() as scratch:
        seconds = timing.repeat(
            lambda: rows.extend(
                sweep(
                    materials.captioners,
                    Path(scratch),
                    study,
                    split="train",
                    count=timing.SWEPT,
                    match=False,
                )
            ),
            times=1,
        )
    return Timing(len(rows), seconds, [rows[0][key] / 100 for key in ("bleu_4", "meteor", "cider")])


def serve(materials: Materials) -> Timing:
    import tensorflow as tf

    signature = tf.saved_model.load(str(materials.folder / "export/1")).signatures[
        "serving_default"
    ]

    def caption(path: Path) -> str:
        request = {"inference_dropout": tf.zeros(1), "seed": tf.zeros(1, tf.int64)}
        return (
            signature(image=tf.constant([path.read_bytes()]), **request)["caption"]
            .numpy()[0]
            .decode()
        )

    answers, paths = list(map(caption, materials.pictures[:2])), iter(materials.pictures)
    return Timing(1, timing.repeat(lambda: caption(next(paths)), timing.REQUESTS), answers)
