"""Where ShapeWorld examples come from: the generator, or TFRecords that it wrote."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import shapeworld
from tfdegen.config import Config
from tfdegen.data import scene_records
from tfdegen.errors import UserError
from tfdegen.shapeworld.generation import folders
from tfdegen.tasks.shuffling import shuffled
from tfdegen.tasks.task import chunks

# The generator's fixed costs are spread over this many examples.
_BLOCK = 2048
# Held-out examples are the same for every run, so that runs can be compared.
_HELD_OUT_SEED = 0


@dataclasses.dataclass(frozen=True)
class Examples:
    """N scenes. The last four arrays are [N, K], for K captions of each."""

    images: np.ndarray
    worlds: shapeworld.Worlds
    captions: np.ndarray
    labels: np.ndarray
    constructions: np.ndarray
    false_kinds: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))

    @classmethod
    def of(cls, batch: shapeworld.Batch) -> "Examples":
        return cls(*(getattr(batch, field.name) for field in dataclasses.fields(cls)))

    @classmethod
    def join(cls, parts: Sequence["Examples"]) -> "Examples":
        names = [field.name for field in dataclasses.fields(cls) if field.name != "worlds"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(worlds=shapeworld.Worlds.concatenate([part.worlds for part in parts]), **arrays)


class Source(abc.ABC):
    splits: Sequence[str]

    @abc.abstractmethod
    def size(self, split: str) -> int | None: ...

    @abc.abstractmethod
    def stream(self, positions: np.ndarray) -> Examples:
        """The training examples at these places."""

    @abc.abstractmethod
    def take(self, split: str, rows: np.ndarray) -> Examples:
        """With one caption each."""

    def records(self, split: str, count: int) -> Examples:
        """The first examples without their pixels, which scoring does not need."""
        parts = (self.take(split, rows) for rows in chunks(np.arange(count), _BLOCK))
        return Examples.join(
            [dataclasses.replace(part, images=np.empty((len(part.labels), 0))) for part in parts]
        )


class FreshScenes(Source):
    """No training example is seen twice."""

    def __init__(self, dataset: shapeworld.Dataset, config: Config, true_only: bool) -> None:
        self.splits = dataset.splits
        self._dataset, self._config, self._true_only = dataset, config, true_only
        self._training_block = functools.lru_cache(2)(self._generate)
        self._held_out_block = functools.lru_cache(12)(self._generate)

    def size(self, split: str) -> None:
        return None

    def stream(self, positions: np.ndarray) -> Examples:
        captions, seed = self._config.data.captions_per_image, self._config.seed
        return _from_blocks(
            positions, lambda block: self._training_block("train", block, seed, captions)
        )

    def take(self, split: str, rows: np.ndarray) -> Examples:
        return _from_blocks(
            rows, lambda block: self._held_out_block(split, block, _HELD_OUT_SEED, 1)
        )

    def _generate(self, split: str, block: int, seed: int, captions: int) -> Examples:
        indices = np.arange(block * _BLOCK, (block + 1) * _BLOCK)
        return Examples.of(
            self._dataset.batch(
                indices,
                seed=seed,
                split=split,
                captions_per_image=captions,
                true_only=self._true_only,
            )
        )


class StoredScenes(Source):
    """A folder from `tfdegen generate --format=tfrecord`, held in memory and shuffled by epoch."""

    def __init__(self, folder: Path, config: Config, true_only: bool) -> None:
        if config.data.captions_per_image > 1:
            raise UserError("records have one caption an image; set data.captions_per_image=1")
        self.splits = [split for split in shapeworld.SPLITS if (folder / split).is_dir()]
        self._folder, self._seed, self._true_only = folder, config.seed, true_only
        self._examples = functools.cache(self._read)

    @staticmethod
    def describe(folder: Path) -> dict[str, Any]:
        """The data set's definition, and which of its examples training reads."""
        train, validation = (
            folders.read_manifest(folder / name) for name in ("train", "validation")
        )
        if train["dataset"] != validation["dataset"]:
            raise UserError(
                f"the splits in {folder} are of different data sets; generate them alike"
            )
        records = [[manifest["seed"], manifest["count"]] for manifest in (train, validation)]
        return {"dataset": train["dataset"], "records": records}

    def size(self, split: str) -> int:
        return len(self._examples(split).labels)

    def stream(self, positions: np.ndarray) -> Examples:
        return self.take("train", shuffled(positions, self.size("train"), self._seed))

    def take(self, split: str, rows: np.ndarray) -> Examples:
        return self._examples(split)[rows]

    def _read(self, split: str) -> Examples:
        parts = []
        for batch in scene_records.read(self._folder / split).batch(_BLOCK).as_numpy_iterator():
            fields = dataclasses.fields(shapeworld.Worlds)
            worlds = shapeworld.Worlds(*(batch[field.name] for field in fields))
            captions, constructions, false_kinds = (
                np.array([[text.decode()] for text in batch[name]], object)
                for name in ("caption", "construction", "false_kind")
            )
            labels = batch["agreement"][:, None] > 0
            part = Examples(batch["image"], worlds, captions, labels, constructions, false_kinds)
            parts.append(part[labels[:, 0]] if self._true_only else part)
        return Examples.join(parts)


def _from_blocks(rows: np.ndarray, block: Callable[[int], Examples]) -> Examples:
    numbers, places = np.divmod(rows, _BLOCK)
    parts = [block(number)[places[numbers == number]] for number in np.unique(numbers).tolist()]
    if len(parts) == 1:
        return parts[0]
    return Examples.join(parts)[np.argsort(np.argsort(numbers, kind="stable"))]
