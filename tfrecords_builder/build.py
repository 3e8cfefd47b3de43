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

from tfdegen import files
from tfdegen.caption_files import CaptionedImage
from tfdegen.data import manifest, records
from tfdegen.errors import UserError
from tfdegen.nn import encoding, images, vgg16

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


def build(
    splits: Mapping[str, Sequence[CaptionedImage]],
    image_folder: Path,
    output_dir: Path,
    weights: str = vgg16.PAPER_WEIGHTS,
) -> manifest.Manifest:
    encoder, weights_path = vgg16.find_weights(weights)
    network = functools.cache(lambda: vgg16.Vgg16(encoder, weights_path).fastest())
    with files.exclusive(output_dir):
        built = manifest.Manifest(encoder, {})
        if (output_dir / manifest.FILE_NAME).exists():
            built = manifest.Manifest.read(output_dir)
        if built.encoder != encoder:
            raise UserError(
                f"{output_dir} was encoded with {built.encoder.weights}; give those --weights or "
                "another --output_dir"
            )
        sources = {name: _digest(split) for name, split in splits.items()}
        for name, source in sources.items():
            if name in built.splits and built.splits[name].source != source:
                raise UserError(
                    f"{output_dir} already has a '{name}' split of other images or captions; "
                    "choose another --split or --output_dir"
                )
        for name, wanted in splits.items():
            work = output_dir / f".batches-{name}-{sources[name][:12]}-{encoder.sha256[:12]}"
            if not _is_whole(built.splits.get(name), image_folder, output_dir):
                batches = _encode(name, wanted, image_folder, work, network)
                built.splits[name] = _join(name, wanted, batches, output_dir, sources[name])
                built.write(output_dir)
            shutil.rmtree(work, ignore_errors=True)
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
    return not any(encoding.load([image_folder / name], vgg16.SIZE).thumbnails for name in failed)


def _encode(
    name: str,
    wanted: Sequence[CaptionedImage],
    folder: Path,
    work: Path,
    network: Callable[[], Encode],
) -> list[_Batch]:
    captioned = [image for image in wanted if image.captions]
    batches = [
        _Batch(captioned[start : start + encoding.BATCH_SIZE], work / f"{start:09}.tfrecord")
        for start in range(0, len(captioned), encoding.BATCH_SIZE)
    ]
    remaining = [batch for batch in batches if not batch.records.exists()]
    if remaining:
        encode_batch = functools.partial(_encode_batch, folder=folder, encode=network())
        done = len(captioned) - sum(len(batch.images) for batch in remaining)
        with tqdm.tqdm(desc=name, total=len(captioned), initial=done, unit="image") as progress:
            for count in encoding.in_streams(encode_batch, remaining):
                progress.update(count)
    return batches


def _encode_batch(batch: _Batch, folder: Path, encode: Encode) -> int:
    loaded = encoding.load([folder / image.file_name for image in batch.images], vgg16.SIZE)
    readable = [image for row, image in enumerate(batch.images) if row not in loaded.failures]
    files.write_json(batch.failures, loaded.failures)
    with files.replacing(batch.records) as path, tf.io.TFRecordWriter(str(path)) as writer:
        if readable:
            pixels = tf.constant(loaded.pixels)
            features, fingerprints = encode(pixels).numpy(), images.fingerprint(pixels).numpy()
            for fields in zip(readable, features, fingerprints, loaded.thumbnails, strict=True):
                writer.write(records.serialize(*fields))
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
                failures = files.read_json(batch.failures)
                for row, image in enumerate(batch.images):
                    if reason := failures.get(str(row)):
                        skipped[reason].append(image.file_name)
                    else:
                        count, captions = count + 1, captions + len(image.captions)
        shards.append(manifest.Shard(path.name, count, manifest.sha256(path)))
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
