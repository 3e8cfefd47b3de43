"""Encodes a plan's images into shards.

Each batch is saved as a small file of its own, so that a kill loses only the batches in flight.
TFRecord files can be joined end to end, and the shards are made that way.
"""

import collections
import dataclasses
import functools
import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import tensorflow as tf
import tqdm

from tfdegen import workers
from tfdegen.data import manifest, records
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage
from tfdegen.formats.text import read_json
from tfdegen.images import encoding, loading, vgg16
from tfdegen.images.decoding import fingerprint
from tfdegen.store import files

_BATCHES_PER_SHARD = 128
UNCAPTIONED = "uncaptioned"
Encode = Callable[[tf.Tensor], tf.Tensor]


@dataclasses.dataclass(frozen=True)
class _Batch:
    images: Sequence[CaptionedImage]
    records: Path

    @property
    def failures(self) -> Path:
        return self.records.with_suffix(".json")

    def save(self, serialized: Sequence[bytes], failures: Mapping[int, str]) -> None:
        files.write_json(self.failures, failures)
        with files.replacing(self.records) as path, tf.io.TFRecordWriter(str(path)) as writer:
            for record in serialized:
                writer.write(record)


class Builder:
    """VGG16 is loaded when the first image needs it, and kept for later calls."""

    def __init__(self, image_folder: Path, weights: str = vgg16.PAPER_WEIGHTS) -> None:
        self._images = image_folder
        self._encoder, path = vgg16.find_weights(weights)
        self._network = functools.cache(lambda: vgg16.Vgg16(self._encoder, path).fastest())

    def build(
        self, splits: Mapping[str, Sequence[CaptionedImage]], output_dir: Path
    ) -> manifest.Manifest:
        """With several workers, each encodes its share, and the chief alone makes the shards."""
        sources = {name: _digest(split) for name, split in splits.items()}
        worker = workers.current()
        with worker.writing(output_dir):
            built = _manifest_so_far(output_dir, self._encoder, sources)
            for name, wanted in splits.items():
                work = (
                    output_dir / f".batches-{name}-{sources[name][:12]}-{self._encoder.sha256[:12]}"
                )
                earlier = built.splits.get(name)
                if not _is_whole(earlier, self._images, output_dir):
                    batches = _divide(wanted, work)
                    if earlier:
                        _salvage(earlier, output_dir, worker.share(batches))
                    _encode(name, worker.share(batches), self._images, self._network)
                    if not worker.is_chief:
                        continue
                    workers.wait_for(batches, lambda batch: batch.records.exists())
                    built.splits[name] = _join(name, wanted, batches, output_dir, sources[name])
                    built.write(output_dir)
                shutil.rmtree(work, ignore_errors=True)
        return built


def _manifest_so_far(
    output_dir: Path, encoder: manifest.Encoder, sources: Mapping[str, str]
) -> manifest.Manifest:
    if not (output_dir / manifest.FILE_NAME).exists():
        return manifest.Manifest(encoder, {})
    built = manifest.Manifest.read(output_dir)
    if built.encoder != encoder:
        raise UserError(
            f"{output_dir} was encoded with {built.encoder.weights}; give those --weights or "
            "another --output_dir"
        )
    for name, source in sources.items():
        if name in built.splits and built.splits[name].source != source:
            raise UserError(
                f"{output_dir} already has a '{name}' split of other images or captions; "
                "choose another --split or --output_dir"
            )
    return built


def _digest(split: Sequence[CaptionedImage]) -> str:
    digest = hashlib.sha256()
    for image in split:
        digest.update(ascii((image.file_name, image.captions)).encode())
    return digest.hexdigest()


def _is_whole(split: manifest.Split | None, image_folder: Path, output_dir: Path) -> bool:
    """Whether the split is there, undamaged, and lacks no image that can now be read."""
    if split is None or not all(manifest.is_intact(shard, output_dir) for shard in split.shards):
        return False
    failed = [
        name for reason, names in split.skipped.items() if reason != UNCAPTIONED for name in names
    ]
    return not any(loading.load([image_folder / name], vgg16.SIZE).thumbnails for name in failed)


def _divide(wanted: Sequence[CaptionedImage], work: Path) -> list[_Batch]:
    captioned = [image for image in wanted if image.captions]
    return [
        _Batch(captioned[start : start + encoding.BATCH_SIZE], work / f"{start:09}.tfrecord")
        for start in range(0, len(captioned), encoding.BATCH_SIZE)
    ]


def _salvage(earlier: manifest.Split, output_dir: Path, batches: Sequence[_Batch]) -> None:
    """Takes the batches that lack no image back out of the undamaged shards."""
    for shard in earlier.shards:
        if manifest.is_intact(shard, output_dir):
            found = records.by_image_id(output_dir / shard.file)
            for batch in batches:
                if all(image.image_id in found for image in batch.images):
                    batch.save([found[image.image_id] for image in batch.images], {})


def _encode(
    name: str, batches: Sequence[_Batch], folder: Path, network: Callable[[], Encode]
) -> None:
    total = sum(len(batch.images) for batch in batches)
    remaining = [batch for batch in batches if not batch.records.exists()]
    if remaining:
        encode_batch = functools.partial(_encode_batch, folder=folder, encode=network())
        done = total - sum(len(batch.images) for batch in remaining)
        with tqdm.tqdm(desc=name, total=total, initial=done, unit="image") as progress:
            for count in encoding.in_streams(encode_batch, remaining):
                progress.update(count)


def _encode_batch(batch: _Batch, folder: Path, encode: Encode) -> int:
    loaded = loading.load([folder / image.file_name for image in batch.images], vgg16.SIZE)
    readable = [image for row, image in enumerate(batch.images) if row not in loaded.failures]
    serialized = []
    if readable:
        pixels = tf.constant(loaded.pixels)
        features, fingerprints = encode(pixels).numpy(), fingerprint(pixels).numpy()
        rows = zip(readable, features, fingerprints, loaded.thumbnails, strict=True)
        serialized = [records.serialize(*row) for row in rows]
    batch.save(serialized, loaded.failures)
    return len(batch.images)


def _join(
    name: str,
    wanted: Sequence[CaptionedImage],
    batches: list[_Batch],
    output_dir: Path,
    source: str,
) -> manifest.Split:
    skipped = collections.defaultdict(list)
    for image in wanted:
        if not image.captions:
            skipped[UNCAPTIONED].append(image.file_name)
    shards, captions = [], 0
    starts = range(0, len(batches), _BATCHES_PER_SHARD)
    for number, start in enumerate(starts):
        path, count = output_dir / f"{name}-{number:05}-of-{len(starts):05}.tfrecord", 0
        with files.replacing(path) as temporary, temporary.open("wb") as shard:
            for batch in batches[start : start + _BATCHES_PER_SHARD]:
                shard.write(batch.records.read_bytes())
                failures = read_json(batch.failures)
                for row, image in enumerate(batch.images):
                    if reason := failures.get(str(row)):
                        skipped[reason].append(image.file_name)
                    else:
                        count, captions = count + 1, captions + len(image.captions)
        shards.append(manifest.Shard(path.name, count, files.sha256(path)))
    total = sum(shard.images for shard in shards)
    if not total:
        for batch in batches:
            batch.records.unlink()
        raise UserError(
            f"none of the {len(wanted):,} '{name}' images could be used ({', '.join(skipped)}); "
            "they must have captions and be JPEG, PNG, WebP, GIF or BMP"
        )
    names = {reason: tuple(names) for reason, names in skipped.items()}
    return manifest.Split(total, captions, tuple(shards), source, names)
