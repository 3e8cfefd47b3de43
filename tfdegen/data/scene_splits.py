"""Writes a split of a ShapeWorld data set, shard by shard, and shows it only when it is whole.

A split is moved and linked without its parent, so what it depends on is in its own manifest. The
parent's record says only which files are tfdegen's.
"""

import itertools
import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import progress
from tfdegen.data import scene_formats
from tfdegen.errors import UserError
from tfdegen.formats.text import read_json
from tfdegen.shapeworld import Batch, Dataset
from tfdegen.shapeworld.generation import clip_art, folders
from tfdegen.shapeworld.generation.folders import MANIFEST, METADATA
from tfdegen.shapeworld.world.rendering import png
from tfdegen.store import files
from tfdegen.store.folder import RECORD, OutputFolder, claim

_SHARD_EXAMPLES = 4096
_SHARD_PIXELS = 2**24
_REQUEST = "request.json"
# The first manifests of format 1 lack these.
_NEWER_KEYS = ("clip_art", "grammar", "true_only")
Request = dict[str, Any]
# (examples in a batch, the first example) to the batches from there on.
Batches = Callable[[int, int], Iterator[Batch]]


def write_split(
    source: Dataset, request: Request, batches: Batches, output_dir: Path, overwrite: bool
) -> Path:
    """Writes a split or resumes one. An earlier split stays until the new one is whole.

    Args:
        source: the data set.
        request: all else that the files depend on, with `split`, `format` and `count`. It
            becomes the manifest.
        batches: gives the examples.
        output_dir: the parent of the split's folder.
        overwrite: replace an earlier split's own files, where it would be refused.

    Returns:
        The split's folder.
    """
    split = request["split"]
    request = {"format_version": folders.FORMAT_VERSION, **request, "dataset": source.to_document()}
    if source.config.appearance.clip_art:
        request["clip_art"] = clip_art.checksums(source.config.appearance)
    folder, unfinished = output_dir / split, output_dir / RECORD / f"unfinished-{split}"
    earlier = _earlier_manifest(folder, unfinished)
    adopted = (f"{split}/{name}" for name in _unedited_files(folder, earlier))
    # No one edits a shard, and one that a fault has cut must be replaceable.
    shards = [f"{split}/{name}" for name in earlier.get("shards", ())]
    replaced = _names_in(folder, request) if overwrite or not earlier else []
    outputs = {f"{split}/{name}" for name in replaced}.difference(shards)
    with claim(output_dir, f"split-{split}", {}, sorted(outputs), adopted=adopted) as output:
        if earlier and not overwrite:
            _require_same(output, earlier, request)
            return folder
        _prepare(unfinished, request, format_1=output_dir / f".unfinished-{split}")
        _write(source, request, batches, unfinished)
        # These two go first and come back last, so that half a split never looks whole.
        for name in (MANIFEST, METADATA):
            output.remove(f"{split}/{name}")
        for name in itertools.filterfalse(output.has, shards):
            output.remove(name, even_if_changed=True)
        output.remove()
        _publish(output, unfinished, split)
    return folder


def _earlier_manifest(folder: Path, unfinished: Path) -> Request:
    if (folder / MANIFEST).is_file() and "dataset" in (manifest := folders.read_manifest(folder)):
        return manifest
    if folder.is_symlink() and not folder.exists():
        raise UserError(f"{folder} is a link to nothing; make its folder, or remove the link")
    if folder.exists() and any(folder.iterdir()) and not unfinished.exists():
        raise UserError(f"{folder} holds files that tfdegen generate did not write; move them")
    return {}


def _names_in(folder: Path, request: Request) -> list[str]:
    """The files in a folder that have a name which this request writes."""
    file_format = scene_formats.FORMATS[request["format"]]

    def is_written(name: str) -> bool:
        if numbered := re.fullmatch(file_format.shard_pattern, name):
            return int(numbered[1]) < request["count"]
        return name in (MANIFEST, METADATA, *file_format.summaries)

    return [path.name for path in folder.glob("*") if is_written(path.name)]


def _unedited_files(folder: Path, manifest: Request) -> Iterator[str]:
    """Which files are tfdegen's, in a split with no record: one of format 1, or a copy."""
    names = _names_in(folder, manifest) if manifest else []
    sizes = {name: (folder / name).stat().st_size for name in names}
    images = {name for name in names if name.endswith(".png")}
    if images and sum(map(sizes.__getitem__, images)) != manifest["bytes"]["*.png"]:
        # Only their total was noted, so each is drawn again to find the changed ones.
        dataset = Dataset.from_document(manifest["dataset"], str(folder / MANIFEST))
        choice = {key: manifest[key] for key in ("count", "seed", "split", "true_only")}
        for batch in dataset.batches(1, **choice):
            name = scene_formats.image_name(batch.indices[0])
            if name in images and (folder / name).read_bytes() != png(batch.images[0]):
                del sizes[name]
    for name, size in sizes.items():
        is_changed = name == METADATA and size != manifest["bytes"][METADATA]
        if not is_changed and not scene_formats.is_edited(folder / name):
            yield name


def _differences(earlier: Request, request: Request) -> list[str]:
    unrecorded = set(_NEWER_KEYS).difference(earlier)
    return [key for key in request if key not in unrecorded and earlier.get(key) != request[key]]


def _require_same(output: OutputFolder, earlier: Request, request: Request) -> None:
    split, remedy = request["split"], "use another --output_dir, or add --overwrite"
    folder, file_format = output.path / split, scene_formats.FORMATS[request["format"]]
    if changed := _differences(earlier, request):
        raise UserError(f"{folder} was written with another {changed[0]}; {remedy}")
    data = earlier["shards"] or map(scene_formats.image_name, range(request["count"]))
    is_whole = all(output.has(f"{split}/{name}") for name in (METADATA, *data))
    # A sheet may have been filled in.
    if not (is_whole and all((folder / name).is_file() for name in file_format.summaries)):
        raise UserError(f"{folder} has changed since it was written; {remedy}")


def _prepare(unfinished: Path, request: Request, format_1: Path) -> None:
    """Keeps the shards that an interrupted run of the same request wrote."""

    def is_resumable(folder: Path) -> bool:
        path = folder / _REQUEST
        return path.is_file() and not _differences(read_json(path), request)

    if not is_resumable(unfinished):
        files.remove(unfinished)
        if is_resumable(format_1):
            format_1.rename(unfinished)
        files.write_json(unfinished / _REQUEST, request)
    for leftover in unfinished.glob(".partial-*"):
        leftover.unlink()


def _write(source: Dataset, request: Request, batches: Batches, folder: Path) -> None:
    count, file_format = request["count"], scene_formats.FORMATS[request["format"]]
    size = int(np.clip(_SHARD_PIXELS // source.resolution**2, 1, _SHARD_EXAMPLES))

    def part(start: int) -> Path:
        """A shard's metadata is written last, so it marks the shard as done."""
        return folder / f"metadata-{start:09}.jsonl"

    starts = range(0, count, size)
    first = next((start for start in starts if not part(start).exists()), count)
    # The bar appears only once there is a wait.
    with progress.bar(None, "generate", total=count, initial=first, unit="example", delay=1) as bar:
        for start, batch in zip(range(first, count, size), batches(size, first), strict=True):
            names = file_format.write_shard(batch, folder)
            files.write_text(part(start), "".join(_metadata(source, batch, names)))
            bar.update(len(batch))
    with (folder / METADATA).open("wb") as metadata:
        for start in starts:
            metadata.write(part(start).read_bytes())
    file_format.finish(folder, source, f"{Path(source.source).stem}, {request['split']} split")
    shards = sorted(path.name for path in folder.glob("shard-*"))
    sizes = {
        pattern: sum(path.stat().st_size for path in folder.glob(pattern))
        for pattern in (METADATA, *(shards or ["*.png"]))
    }
    files.write_json(folder / MANIFEST, {**request, "shards": shards, "bytes": sizes})
    for path in (folder / _REQUEST, *map(part, starts)):
        path.unlink()


def _publish(output: OutputFolder, finished: Path, split: str) -> None:
    if not (output.path / split).exists():
        with output.replacing(split) as temporary:
            finished.rename(temporary)
        return
    # The folder has a user's files in it, or is a link, perhaps to another disk.
    last = (METADATA, MANIFEST)
    for name in (*{path.name for path in finished.iterdir()}.difference(last), *last):
        with output.replacing(f"{split}/{name}") as temporary:
            shutil.move(finished / name, temporary)
    finished.rmdir()


def _metadata(source: Dataset, batch: Batch, names: Sequence[str]) -> list[str]:
    rows = (
        {
            "file_name": names[row],
            "caption": batch.captions[row],
            "agreement": float(batch.labels[row]),
            "index": int(batch.indices[row]),
            "construction": batch.constructions[row],
            "false_kind": batch.false_kinds[row],
            "formula": source.formula(batch.trees[row]) if batch.trees[row] else "",
            "world": world,
        }
        for row, world in enumerate(source.records(batch.worlds))
    )
    return [json.dumps(row) + "\n" for row in rows]
