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
from tfdegen.data.splits import chunks
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage

# Flickr30k's vectors are held, and COCO's are not.
_HELD_BYTES, _SUMMED_BYTES = 2**29, 2**27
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

    def fields(self) -> Any:
        return tf.train.Example.FromString(self.read()).features.feature

    def field(self, name: str) -> bytes:
        return self.fields()[name].bytes_list.value[0]


def index(path: Path) -> list[Stored]:
    """The records of a file that is known to be whole."""
    return [stored for stored, _ in _scan(path)]


@dataclasses.dataclass(frozen=True)
class Photographs:
    """A split, with its captions in memory. The rest is read when asked for.

    `features` has every photograph's vector, or is None where they would take too much memory.
    """

    stored: list[Stored]
    captions: list[tuple[str, ...]]
    features: np.ndarray | None

    @classmethod
    def read(cls, folder: Path, split: manifest.Split) -> Photographs:
        stored, captions, features = [], [], None
        for row, (place, fields) in enumerate(_scan_split(folder, split)):
            if not row and split.images * _vector(fields).nbytes <= _HELD_BYTES:
                features = np.empty((split.images, len(_vector(fields))), np.float32)
            if features is not None:
                features[row] = _vector(fields)
            stored.append(place)
            captions.append(tuple(text.decode() for text in fields["captions"].bytes_list.value))
        return cls(stored, captions, features)

    def vectors(self, rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """These photographs' features, as float32 [N, features]."""
        if self.features is not None:
            return self.features[rows]
        return np.array([_vector(self.stored[row].fields()) for row in rows])

    def mean_direction(self) -> np.ndarray:
        """The mean of the vectors, each scaled to length 1."""
        count, total = len(self.stored), np.float32(0)
        for rows in chunks(np.arange(count), _SUMMED_BYTES // self.vectors([0]).nbytes):
            vectors = self.vectors(rows)
            lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
            total += 1 / np.maximum(lengths, 1e-6) @ vectors
        return np.asarray(total / count)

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
        grids = np.empty((len(rows), *shape), _GRID_TYPE)
        for grid, row in zip(grids, rows, strict=True):
            grid[:] = np.frombuffer(self.stored[row].field("grid"), _GRID_TYPE).reshape(shape)
        return grids


def read_text(folder: Path, split: manifest.Split) -> tuple[list[str], np.ndarray]:
    """All of a split's captions and fingerprints, without holding its features."""
    captions, fingerprints = [], []
    for stored, fields in _scan_split(folder, split):
        captions += [text.decode() for text in fields["captions"].bytes_list.value]
        fingerprints.append(stored.fingerprint)
    return captions, np.array(fingerprints, np.int64)


def _vector(fields: Any) -> np.ndarray:
    # Packed floats end the message, and reading them singly is many times slower.
    floats = fields["features"].float_list
    return np.frombuffer(floats.SerializeToString()[-4 * len(floats.value) :], "<f4")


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
