"""Encodes a plan's images into shards.

Each batch is saved as a small file of its own, named after all that it depends on, so that a kill
loses only the batches in flight and a stale one is never used.
"""

import collections
import contextlib
import dataclasses
import hashlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import tensorflow as tf

from tfdegen import progress, workers
from tfdegen.data import manifest, records
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.caption_files import CaptionedImage
from tfdegen.formats.text import read_json
from tfdegen.images import BATCH_SIZE, encoders
from tfdegen.store import files
from tfdegen.store.folder import OutputFolder, claim, digest
from tfdegen.streams import in_streams
from tfrecords_builder.given import GivenFeatures
from tfrecords_builder.sources import Source
from tfrecords_builder.twins import Twins

_BATCHES_PER_SHARD = 128
UNCAPTIONED = "uncaptioned"
Splits = Mapping[str, Sequence[CaptionedImage]]


class Builder:
    """Writes the records of image files, by an encoder or from features that the user gives."""

    def __init__(
        self, image_folder: Path | None, features: encoders.Encoder | GivenFeatures | None = None
    ) -> None:
        self._source = Source(image_folder, features or encoders.find())

    def build(self, splits: Splits, output_dir: Path) -> manifest.Manifest:
        """With several workers, each encodes its share, and the chief alone makes the shards."""
        jobs = [_SplitJob(name, wanted, self._source) for name, wanted in splits.items()]
        built = self._manifest_so_far(output_dir, jobs)
        adopted = [shard.file for split in built.splits.values() for shard in split.shards]
        adopted += [manifest.FILE_NAME] * bool(built.splits)
        adopted += [name for job in jobs for name in job.format_1_batches(output_dir)]
        outputs = [name for job in jobs if job.name not in built.splits for name in job.shards]
        with claim(
            output_dir,
            "records",
            # The manifest names the inputs, since splits can be added one at a time.
            {},
            [manifest.FILE_NAME, *outputs],
            worker=workers.current().index,
            adopted=adopted,
        ) as folder:
            # Another process may have added a split before the lock was taken.
            built = self._manifest_so_far(output_dir, jobs)
            for job in jobs:
                job.run(folder, built)
        return built

    def _manifest_so_far(self, output_dir: Path, jobs: list[_SplitJob]) -> manifest.Manifest:
        if not (output_dir / manifest.FILE_NAME).exists():
            return manifest.Manifest(self._source.description, {})
        built = manifest.Manifest.read(output_dir)
        if built.encoder != self._source.description:
            raise UserError(
                f"{output_dir} was built with {built.encoder.as_flags()}; give those, or another "
                "--output_dir"
            )
        for job in jobs:
            if job.name in built.splits and built.splits[job.name].source != job.request:
                raise UserError(
                    f"{output_dir} already has a '{job.name}' split of other images, captions or "
                    "features; choose another --split or --output_dir"
                )
        return built


@dataclasses.dataclass(frozen=True)
class _Batch:
    images: Sequence[CaptionedImage]
    stem: str

    @property
    def records(self) -> str:
        return f"{self.stem}.tfrecord"

    @property
    def failures(self) -> str:
        return f"{self.stem}.json"


class _SplitJob:
    def __init__(self, name: str, wanted: Sequence[CaptionedImage], source: Source) -> None:
        self.name, self._wanted, self._source = name, wanted, source
        self._captioned = [image for image in wanted if image.captions]
        request = hashlib.sha256()
        for image in wanted:
            request.update(ascii((image.file_name, image.captions)).encode())
        if source.given:
            source.given.require_most(self._captioned)
            request.update(source.given.sha256.encode())
        self.request = request.hexdigest()
        self._work = f".batches-{name}"
        self._format_1_work = f"{self._work}-{self.request[:12]}-{source.description.sha256[:12]}"
        self._starts = range(0, len(self._captioned), BATCH_SIZE)
        count = len(self._starts[::_BATCHES_PER_SHARD])
        self.shards = [f"{name}-{number:05}-of-{count:05}.tfrecord" for number in range(count)]

    def format_1_batches(self, output_dir: Path) -> list[str]:
        """What a builder of format 1 left when it was stopped."""
        names = [
            f"{self._format_1_work}/{start:09}.{kind}"
            for start in self._starts
            for kind in ("tfrecord", "json")
        ]
        return [name for name in names if (output_dir / name).is_file()]

    def run(self, folder: OutputFolder, built: manifest.Manifest) -> None:
        """Adds the split to `built`, and writes that, unless the split is there and whole."""
        worker, earlier = workers.current(), built.splits.get(self.name)
        batches, pictures = self._divide()
        if not earlier or self._needs_mending(earlier, folder.path, batches, pictures):
            others = {
                name: _intact_records(split, folder.path)
                for name, split in built.splits.items()
                if name != self.name
            }
            twins = Twins(self.name, len(self._captioned), others)
            self._encode(folder, worker.share(batches), earlier, twins)
            if not worker.is_chief:
                return
            workers.wait_for(batches, lambda batch: (folder.path / batch.records).exists())
            split = self._join(folder, batches, twins)
            # A split of format 1 keeps its identity, so that its runs can go on.
            keeps_none = earlier and not earlier.pictures
            built.splits[self.name] = dataclasses.replace(
                split, pictures=None if keeps_none else pictures
            )
            folder.write_json(manifest.FILE_NAME, built.as_document())
        if worker.is_chief:
            for work in (self._work, self._format_1_work):
                folder.remove(work, even_if_changed=True)

    def _divide(self) -> tuple[list[_Batch], str]:
        """The batches, and the digest of all their files."""
        encoder = schema.as_document(self._source.description) | {"weights": None}
        found = in_streams(self._source.checksum, self._captioned)
        checksums = list(self._progress(found, "checking", len(self._captioned)))
        batches = []
        for start in self._starts:
            rows = slice(start, start + BATCH_SIZE)
            identifiers = [image.image_id for image in self._captioned[rows]]
            key = digest([self.request, encoder, identifiers, checksums[rows]])[:16]
            batches.append(_Batch(self._captioned[rows], f"{self._work}/{start:09}-{key}"))
        return batches, digest(checksums)

    def _needs_mending(
        self, earlier: manifest.Split, output_dir: Path, batches: list[_Batch], pictures: str
    ) -> bool:
        """Whether a shard is damaged or an image can now be added. Refuses other pictures."""
        is_damaged = not all(manifest.is_intact(shard, output_dir) for shard in earlier.shards)
        if earlier.pictures == pictures:
            return is_damaged
        stored = {each.file_name: each.fingerprint for each in _intact_records(earlier, output_dir)}
        usable = 0
        looks = in_streams(lambda batch: self._source.look(batch.images), batches)
        with contextlib.closing(looks):
            for seen in self._progress(looks, "comparing", len(batches), "batch"):
                now = dict(zip((i.file_name for i in seen.images), seen.fingerprints, strict=True))
                usable += len(now)
                for name in [*now, *seen.failures]:
                    if name in stored and stored[name] != now.get(name):
                        raise UserError(
                            f"{output_dir} already has a '{self.name}' split of other pictures: "
                            f"{name} is {seen.failures.get(name, 'different')} now; give the same "
                            "--images, or another --output_dir"
                        )
        return is_damaged or bool(earlier.pictures) or usable > earlier.images

    def _encode(
        self,
        folder: OutputFolder,
        batches: Sequence[_Batch],
        earlier: manifest.Split | None,
        twins: Twins,
    ) -> None:
        spare = _intact_records(earlier, folder.path) if earlier else []
        for name in self.format_1_batches(folder.path):
            if name.endswith(".tfrecord") and folder.has(name):
                spare += records.index(folder.path / name)
        reusable = {(each.file_name, each.fingerprint): each for each in spare}
        remaining = [
            batch
            for batch in batches
            if not (folder.has(batch.records) and folder.has(batch.failures))
        ]

        def save(batch: _Batch) -> _Batch:
            seen = self._source.look(batch.images)
            keys = zip((image.file_name for image in seen.images), seen.fingerprints, strict=True)
            found = [reusable[key].read() for key in keys if key in reusable]
            serialized = found if len(found) == len(seen.images) else self._source.serialize(seen)
            folder.write_json(batch.failures, seen.failures)
            _write(folder, batch.records, serialized)
            return batch

        for batch in remaining:
            _clear(folder, batch.records, batch.failures)
        total = sum(len(batch.images) for batch in batches)
        done = total - sum(len(batch.images) for batch in remaining)
        with (
            progress.bar(None, self.name, total=total, initial=done, unit="image", delay=1) as bar,
            contextlib.closing(in_streams(save, remaining)) as saved,
        ):
            for batch in saved:
                # So that a leak is refused now, and not after hours.
                twins.among(records.index(folder.path / batch.records))
                bar.update(len(batch.images))

    def _join(self, folder: OutputFolder, batches: list[_Batch], twins: Twins) -> manifest.Split:
        reasons = {image.file_name: UNCAPTIONED for image in self._wanted if not image.captions}
        kept: list[list[records.Stored]] = []
        for batch in batches:
            stored = records.index(folder.path / batch.records)
            reasons |= read_json(folder.path / batch.failures) | twins.among(stored)
            kept.append([each for each in stored if each.file_name not in reasons])
        skipped = collections.defaultdict(list)
        for name, reason in reasons.items():
            skipped[reason].append(name)
        if not any(kept):
            folder.remove(self._work)
            raise UserError(
                f"none of the {len(self._wanted):,} '{self.name}' images could be used "
                f"({', '.join(skipped)}); they must have captions and be whole image files"
            )
        shards = []
        for number, name in enumerate(self.shards):
            part = kept[number * _BATCHES_PER_SHARD : (number + 1) * _BATCHES_PER_SHARD]
            _clear(folder, name)
            _write(folder, name, (each.read() for each in itertools.chain(*part)))
            checksum = files.sha256(folder.path / name)
            shards.append(manifest.Shard(name, sum(map(len, part)), checksum))
        captions = sum(len(i.captions) for i in self._captioned if i.file_name not in reasons)
        names = {reason: tuple(names) for reason, names in skipped.items()}
        return manifest.Split(sum(map(len, kept)), captions, tuple(shards), self.request, names)

    def _progress(self, items: Iterable, verb: str, total: int, unit: str = "image") -> Iterable:
        return progress.bar(items, f"{verb} {self.name}", total=total, unit=unit, delay=2)


def _intact_records(split: manifest.Split, output_dir: Path) -> list[records.Stored]:
    shards = [shard for shard in split.shards if manifest.is_intact(shard, output_dir)]
    return [each for shard in shards for each in records.index(output_dir / shard.file)]


def _clear(folder: OutputFolder, *names: str) -> None:
    """Deletes those of these files that the builder wrote and a fault has since damaged."""
    for name in names:
        if (folder.path / name).exists() and not folder.has(name):
            folder.remove(name, even_if_changed=True)


def _write(folder: OutputFolder, name: str, serialized: Iterable[bytes]) -> None:
    with folder.replacing(name) as path, tf.io.TFRecordWriter(str(path)) as writer:
        for record in serialized:
            writer.write(record)
