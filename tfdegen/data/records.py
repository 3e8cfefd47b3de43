"""The record of one photograph: its VGG16 features, its captions and a thumbnail."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfdegen.data import manifest
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage

FEATURES = 4096
_SCHEMA = {
    "file_name": tf.io.FixedLenFeature([], tf.string),
    "image_id": tf.io.FixedLenFeature([], tf.string),
    "captions": tf.io.RaggedFeature(tf.string),
    "features": tf.io.FixedLenFeature([FEATURES], tf.float32),
    "fingerprint": tf.io.FixedLenFeature([], tf.int64),
    "thumbnail": tf.io.FixedLenFeature([], tf.string),
}


def serialize(
    image: CaptionedImage, features: np.ndarray, fingerprint: int, thumbnail: bytes
) -> bytes:
    example = tf.train.Example()
    fields = example.features.feature
    fields["file_name"].bytes_list.value.append(image.file_name.encode())
    fields["image_id"].bytes_list.value.append(image.image_id.encode())
    fields["captions"].bytes_list.value.extend(caption.encode() for caption in image.captions)
    fields["features"].float_list.value.extend(features.tolist())
    fields["fingerprint"].int64_list.value.append(fingerprint)
    fields["thumbnail"].bytes_list.value.append(thumbnail)
    return example.SerializeToString(deterministic=True)


def by_image_id(shard: Path) -> dict[str, bytes]:
    """A shard's records as they are stored."""
    stored = tf.data.TFRecordDataset(str(shard)).as_numpy_iterator()
    return {
        tf.train.Example.FromString(record)
        .features.feature["image_id"]
        .bytes_list.value[0]
        .decode(): record
        for record in stored
    }


@dataclasses.dataclass(frozen=True)
class Photographs:
    """A split in memory, so that any step's batch can be drawn at once. Thumbnails stay on disk."""

    shards: list[tuple[Path, int]]
    file_names: list[str]
    captions: list[tuple[str, ...]]
    features: np.ndarray
    fingerprints: np.ndarray

    @classmethod
    def read(cls, folder: Path, split: manifest.Split) -> "Photographs":
        shards = _intact_shards(folder, split)
        features = np.empty((split.images, FEATURES), np.float32)
        photographs = cls(shards, [], [], features, np.empty(split.images, np.int64))
        for batch in _parse([path for path, _ in shards]):
            start = len(photographs.file_names)
            photographs.file_names.extend(name.decode() for name in batch["file_name"].numpy())
            photographs.captions.extend(
                tuple(caption.decode() for caption in row) for row in batch["captions"].to_list()
            )
            rows = slice(start, len(photographs.file_names))
            photographs.features[rows] = batch["features"]
            photographs.fingerprints[rows] = batch["fingerprint"]
        return photographs

    def thumbnail(self, index: int) -> bytes:
        for path, images in self.shards:
            if index < images:
                record = tf.data.TFRecordDataset(str(path)).skip(index).take(1).get_single_element()
                return tf.io.parse_single_example(record, _SCHEMA)["thumbnail"].numpy()
            index -= images
        raise IndexError(index)


def read_sentences(folder: Path, split: manifest.Split) -> list[str]:
    """All of a split's captions, without holding its features."""
    batches = _parse([path for path, _ in _intact_shards(folder, split)])
    return [text.decode() for batch in batches for text in batch["captions"].flat_values.numpy()]


def _intact_shards(folder: Path, split: manifest.Split) -> list[tuple[Path, int]]:
    for shard in split.shards:
        if not manifest.is_intact(shard, folder):
            raise UserError(
                f"{folder / shard.file} is missing or damaged; "
                "run the same tfrecords_builder command again to mend it"
            )
    return [(folder / shard.file, shard.images) for shard in split.shards]


def _parse(paths: Sequence[Path]) -> Iterator[dict[str, tf.Tensor]]:
    records = tf.data.TFRecordDataset([str(path) for path in paths])
    return iter(records.batch(512).map(lambda batch: tf.io.parse_example(batch, _SCHEMA)))
