"""What a stored split holds: a digest of it, and the training scenes among its own.

Scenes of different seeds or splits are drawn independently, so manifests settle most cases.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tfdegen.shapeworld.generation import folders
from tfdegen.shapeworld.generation.dataset import Dataset
from tfdegen.store import files
from tfdegen.store.folder import digest

# People's sentences may be about any scenes of their sheet, which is seldom longer than this.
_LONG_SHEET = 8192


def split_digest(folder: Path) -> str:
    """Equal for equal contents of a split, wherever it lies. It reads a gigabyte a second."""
    names = [folders.MANIFEST, folders.METADATA, *folders.read_manifest(folder).get("shards", ())]
    return digest([files.sha256(folder / name) for name in names if (folder / name).is_file()])


def scenes_shared(folder: Path, training_folder: Path) -> list[int]:
    """The rows of a stored split whose scenes are also in a stored training split."""
    if _stream(folder) != _stream(training_folder):
        return []
    return _rows_among(folder, _records(training_folder))


def scenes_shared_with_fresh(
    folder: Path, dataset: Dataset, seed: int, true_only: bool = False
) -> list[int]:
    """The rows of a stored split whose scenes a run on fresh scenes trains on.

    Args:
        folder: the stored split.
        dataset: the run's.
        seed: the run's.
        true_only: whether it trains only on true captions.
    """
    if _stream(folder) != (seed, "train"):
        return []
    manifest = folders.read_manifest(folder)
    count = max(manifest["count"], _LONG_SHEET if "sheet" in manifest else 0)
    batches = dataset.batches(1024, count=count, seed=seed, true_only=true_only)
    return _rows_among(folder, (world for each in batches for world in each.worlds.to_records()))


def _stream(folder: Path) -> tuple[int, str]:
    """The seed and the split that the scenes were drawn from, whatever the folder is called."""
    manifest = folders.read_manifest(folder)
    return manifest["seed"], manifest.get("scenes", manifest["split"])


def _records(folder: Path) -> Iterator[dict[str, Any]]:
    with (folder / folders.METADATA).open(encoding="utf-8") as lines:
        yield from (json.loads(line)["world"] for line in lines if line.strip())


def _rows_among(folder: Path, records: Iterable[dict[str, Any]]) -> list[int]:
    def fingerprint(record: dict[str, Any]) -> str:
        return digest([(e["shape"], e["color"], e["center"]) for e in record["entities"]])

    known = set(map(fingerprint, records))
    return [row for row, record in enumerate(_records(folder)) if fingerprint(record) in known]
