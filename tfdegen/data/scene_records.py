"""The record of one ShapeWorld example: its image, its caption and label, and its world."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.shapeworld import Batch, Dataset, Worlds
from tfdegen.shapeworld.generation import folders


def write(path: Path, batch: Batch, pngs: Iterable[bytes]) -> None:
    texts = {
        "caption": batch.captions,
        "construction": batch.constructions,
        "false_kind": batch.false_kinds,
    }
    worlds = dataclasses.asdict(batch.worlds)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for row, png in enumerate(pngs):
            example = tf.train.Example()
            fields = example.features.feature
            fields["image"].bytes_list.value.append(png)
            fields["index"].int64_list.value.append(batch.indices[row])
            fields["agreement"].float_list.value.append(float(batch.labels[row]))
            for name, column in texts.items():
                fields[name].bytes_list.value.append(column[row].encode())
            for name, array in worlds.items():
                kind = "float_list" if array.dtype.kind == "f" else "int64_list"
                getattr(fields[name], kind).value.extend(array[row].ravel().tolist())
            writer.write(example.SerializeToString(deterministic=True))


def read(folder: Path) -> tf.data.Dataset:
    """The examples of one split, in order, with a known cardinality.

    Each is a dict: `image` (uint8 [H, W, 3]), `index`, `caption`, `agreement` (0.0 or 1.0),
    `construction`, `false_kind`, and a row of each array of Worlds, under that array's name.
    """
    manifest = folders.read_manifest(folder)
    if manifest.get("format") != "tfrecord":
        raise UserError(f"{folder} holds no TFRecords; write it with --format=tfrecord")
    paths = [folder / name for name in manifest["shards"]]
    for path in paths:
        # A file cut between two records would read without error.
        if not path.is_file() or path.stat().st_size != manifest["bytes"][path.name]:
            raise UserError(f"{path} is missing or cut short; run tfdegen generate --overwrite")
    dataset = Dataset.from_document(manifest["dataset"], str(folder / folders.MANIFEST))
    worlds = dataclasses.asdict(Worlds.empty(0, dataset.max_objects))
    schema = {
        **{
            name: tf.io.FixedLenFeature([], tf.string)
            for name in ("image", "caption", "construction", "false_kind")
        },
        "index": tf.io.FixedLenFeature([], tf.int64),
        "agreement": tf.io.FixedLenFeature([], tf.float32),
        **{
            name: tf.io.FixedLenFeature(
                array.shape[1:], tf.float32 if array.dtype.kind == "f" else tf.int64
            )
            for name, array in worlds.items()
        },
    }

    def parse(record: tf.Tensor) -> dict[str, tf.Tensor]:
        example = tf.io.parse_single_example(record, schema)
        image = tf.io.decode_png(example["image"], channels=3)
        example["image"] = tf.ensure_shape(image, [dataset.resolution, dataset.resolution, 3])
        return example | {name: tf.cast(example[name], worlds[name].dtype) for name in worlds}

    records = tf.data.TFRecordDataset([str(path) for path in paths])
    counted = records.apply(tf.data.experimental.assert_cardinality(manifest["count"]))
    return counted.map(parse, num_parallel_calls=tf.data.AUTOTUNE)
