"""The record of one photograph: its features, its captions and a thumbnail."""

import dataclasses
import functools
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tfdegen.data import manifest
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage

_GRID_TYPE = np.dtype("<f2")
# A TFRecord file frames each record with its length and that length's checksum, and its own.
_HEADER, _FOOTER = struct.Struct("<QI"), 4


def serialize(
    image: CaptionedImage,
    features: np.ndarray,
    fingerprint: int,
    thumbnail: bytes,
    grid: np.ndarray | None = None,
) -> bytes:
    example = tf.train.Example()
    fields = example.features.feature
    fields["file_name"].bytes_list.value.append(image.file_name.encode())
    fields["image_id"].bytes_list.value.append(image.image_id.encode())
    fields["captions"].bytes_list.value.extend(caption.encode() for caption in image.captions)
    fields["features"].float_list.value.extend(features.tolist())
    fields["fingerprint"].int64_list.value.append(fingerprint)
    fields["thumbnail"].bytes_list.value.append(thumbnail)
    if grid is not None:
        fields["grid"].bytes_list.value.append(grid.astype(_GRID_TYPE).tobytes())
    return example.SerializeToString(deterministic=True)


class Stored(NamedTuple):
    """Where a record is, with what identifies its photograph."""

    file_name: str
    fingerprint: int
    path: Path
    offset: int
    size: int

    def read(self) -> bytes:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(self.size)

    def field(self, name: str) -> bytes:
        return tf.train.Example.FromString(self.read()).features.feature[name].bytes_list.value[0]


def index(path: Path) -> list[Stored]:
    """The records of a file that is known to be whole."""
    return [stored for stored, _ in _scan(path)]


@dataclasses.dataclass(frozen=True)
class Photographs:
    """A split, with its captions and feature vectors in memory. The rest is read when asked for."""

    stored: list[Stored]
    captions: list[tuple[str, ...]]
    features: np.ndarray

    @classmethod
    def read(cls, folder: Path, split: manifest.Split) -> "Photographs":
        stored, captions, features = [], [], np.empty((0, 0), np.float32)
        for row, (place, fields) in enumerate(_scan_split(folder, split)):
            vector = fields["features"].float_list
            if not row:
                features = np.empty((split.images, len(vector.value)), np.float32)
            # Packed floats end the message, and reading them singly is many times slower.
            packed = vector.SerializeToString()[-features[row].nbytes :]
            features[row] = np.frombuffer(packed, "<f4")
            stored.append(place)
            captions.append(tuple(text.decode() for text in fields["captions"].bytes_list.value))
        return cls(stored, captions, features)

    @functools.cached_property
    def file_names(self) -> list[str]:
        return [each.file_name for each in self.stored]

    @functools.cached_property
    def fingerprints(self) -> np.ndarray:
        return np.array([each.fingerprint for each in self.stored], np.int64)

    def thumbnail(self, index: int) -> bytes:
        return self.stored[index].field("thumbnail")

    def grids(self, rows: Sequence[int] | np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """These photographs' grids, as float16 [N, *shape]."""
        grids = [np.frombuffer(self.stored[row].field("grid"), _GRID_TYPE) for row in rows]
        return np.reshape(grids, (-1, *shape))


def read_text(folder: Path, split: manifest.Split) -> tuple[list[str], np.ndarray]:
    """All of a split's captions and fingerprints, without holding its features."""
    captions, fingerprints = [], []
    for stored, fields in _scan_split(folder, split):
        captions += [text.decode() for text in fields["captions"].bytes_list.value]
        fingerprints.append(stored.fingerprint)
    return captions, np.array(fingerprints, np.int64)


def _scan_split(folder: Path, split: manifest.Split) -> Iterator[tuple[Stored, Any]]:
    for shard in split.shards:
        if not manifest.is_intact(shard, folder):
            raise UserError(
                f"{folder / shard.file} is missing or damaged; "
                "run the same tfrecords_builder command again to mend it"
            )
    for shard in split.shards:
        yield from _scan(folder / shard.file)


def _scan(path: Path) -> Iterator[tuple[Stored, Any]]:
    """Each record's place and fields. TensorFlow's readers do not say where a record lies."""
    with path.open("rb") as file:
        while header := file.read(_HEADER.size):
            offset, (size, _) = file.tell(), _HEADER.unpack(header)
            fields = tf.train.Example.FromString(file.read(size)).features.feature
            name = fields["file_name"].bytes_list.value[0].decode()
            (fingerprint,) = fields["fingerprint"].int64_list.value
            yield Stored(name, fingerprint, path, offset, size), fields
            file.read(_FOOTER)
