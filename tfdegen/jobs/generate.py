"""Writes a split of a ShapeWorld data set, shard by shard, and shows it only when it is whole."""

import contextlib
import dataclasses
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.formats.text import read_json
from tfdegen.jobs import scene_formats
from tfdegen.shapeworld import Batch, Dataset
from tfdegen.shapeworld.generation import folders
from tfdegen.store import files

_SHARD_EXAMPLES = 4096
_SHARD_PIXELS = 2**24
_REQUEST = "request.json"
# (examples in a batch, the first example) to the batches from there on.
Batches = Callable[[int, int], Iterator[Batch]]


def generate(
    dataset: str | Path,
    output_dir: Path,
    *,
    split: str = "train",
    count: int = 1000,
    seed: int = 0,
    file_format: str = "png",
    true_only: bool = False,
    assignments: Sequence[str] = (),
    ace_grammar: Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Returns the split's folder. `assignments` are KEY=VALUE changes to the data set's YAML."""
    document = schema.read_yaml(dataset, "datasets")
    schema.override(document, assignments)
    source = Dataset.from_document(document, str(dataset))
    true_only = true_only or file_format == "coco"
    if source.config.captions.paired and true_only:
        raise UserError("a pair has a false image, so it cannot be --true_only or in COCO format")
    if source.config.captions.paired and count % 2:
        raise UserError(
            f"a paired data set has two examples for each caption; --count={count} is odd"
        )
    if ace_grammar and (
        source.config.captions.language != "english" or source.config.appearance.names
    ):
        raise UserError("the graphs are of English about shapes; use --realizer=builtin")
    # A split or a config that cannot be made should leave no folder behind.
    source.batch([0], split=split, true_only=true_only)
    request: dict[str, Any] = {
        "format_version": folders.FORMAT_VERSION,
        "format": file_format,
        "split": split,
        "count": count,
        "seed": seed,
        "true_only": true_only,
        "realizer": f"ace {ace_grammar.name}" if ace_grammar else "builtin",
        "dataset": source.to_document(),
    }

    def batches(size: int, start: int) -> Iterator[Batch]:
        choice = {key: request[key] for key in ("seed", "split", "true_only")}
        for batch in source.batches(size, start=start, count=count - start, **choice):
            captions = np.fromiter(map(say, batch.trees), object) if say else batch.captions
            yield dataclasses.replace(batch, captions=captions)

    with _realizer(ace_grammar) as say, files.exclusive(output_dir):
        return write_split(source, request, batches, output_dir, overwrite)


def write_split(
    source: Dataset, request: dict[str, Any], batches: Batches, output_dir: Path, overwrite: bool
) -> Path:
    """`request` becomes the manifest. The caller must have `output_dir` to itself."""
    split = request["split"]
    folder, unfinished = output_dir / split, output_dir / f".unfinished-{split}"
    if _is_written(folder, request, overwrite):
        return folder
    if not ((unfinished / _REQUEST).is_file() and read_json(unfinished / _REQUEST) == request):
        shutil.rmtree(unfinished, ignore_errors=True)
        files.write_json(unfinished / _REQUEST, request)
    _write(source, request, batches, unfinished)
    # Renaming first means that a kill cannot leave half of the old split looking whole.
    with contextlib.suppress(FileNotFoundError):
        folder.rename(replaced := output_dir / f".partial-replaced-{split}")
        shutil.rmtree(replaced)
    unfinished.rename(folder)
    return folder


def _realizer(ace_grammar: Path | None) -> contextlib.AbstractContextManager[Any]:
    if ace_grammar is None:
        return contextlib.nullcontext()
    from tfdegen.shapeworld import graphs

    return graphs.ace_realizer(ace_grammar)


def _is_written(folder: Path, request: dict[str, Any], overwrite: bool) -> bool:
    """Whether the folder already holds this request. Raises if it holds something to keep."""
    if not folder.exists() or not any(folder.iterdir()):
        return False
    if not (folder / folders.MANIFEST).is_file() or "dataset" not in (
        manifest := folders.read_manifest(folder)
    ):
        raise UserError(f"{folder} holds files that tfdegen generate did not write; move them")
    if overwrite:
        return False
    remedy = "use another --output_dir, or add --overwrite"
    if changed := [key for key in request if manifest.get(key) != request[key]]:
        raise UserError(f"{folder} was written with another {changed[0]}; {remedy}")
    if manifest.get("bytes") != _sizes(folder, manifest.get("bytes", {})):
        raise UserError(f"{folder} has changed since it was written; {remedy}")
    return True


def _sizes(folder: Path, names: Sequence[str]) -> dict[str, int]:
    """The size of each named file, or the total of the files that match each pattern."""
    return {name: sum(path.stat().st_size for path in folder.glob(name)) for name in names}


def _write(source: Dataset, request: dict[str, Any], batches: Batches, folder: Path) -> None:
    count, file_format = request["count"], scene_formats.FORMATS[request["format"]]
    size = int(np.clip(_SHARD_PIXELS // source.resolution**2, 1, _SHARD_EXAMPLES))
    # A shard's metadata is written last, so it marks the shard as done.
    parts = [folder / f"metadata-{start:09}.jsonl" for start in range(0, count, size)]
    done = next((number for number, part in enumerate(parts) if not part.exists()), len(parts))
    start = min(done * size, count)
    # The bar appears only once there is a wait.
    with tqdm.tqdm(desc="generate", total=count, initial=start, unit="example", delay=1) as bar:
        for part, batch in zip(parts[done:], batches(size, start), strict=True):
            names = file_format.write_shard(batch, folder)
            files.write_text(part, "".join(_metadata(source, batch, names)))
            bar.update(len(batch))
    with (folder / folders.METADATA).open("wb") as metadata:
        for part in parts:
            metadata.write(part.read_bytes())
    file_format.finish(folder, source, f"{Path(source.source).stem}, {request['split']} split")
    shards = sorted(path.name for path in folder.glob("shard-*"))
    sizes = _sizes(folder, [folders.METADATA, *(shards or ["*.png"])])
    files.write_json(folder / folders.MANIFEST, {**request, "shards": shards, "bytes": sizes})
    for path in (*parts, folder / _REQUEST):
        path.unlink()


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
