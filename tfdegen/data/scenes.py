"""Where ShapeWorld examples come from: the generator, or TFRecords that it wrote."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import shapeworld
from tfdegen.data.shuffling import shuffled
from tfdegen.data.splits import Batch, Data, Picture, chunks
from tfdegen.errors import UserError
from tfdegen.shapeworld.generation import clip_art, folders, provenance
from tfdegen.shapeworld.world import rendering

# The generator's fixed costs are spread over this many examples.
_BLOCK = 2048
# Held-out examples are the same for every run, so that runs can be compared.
_HELD_OUT_SEED = 0
_TRAINING_SAMPLE = 8192
# In the order of `Worlds.combination`.
OBJECT_NAMES = [
    f"{color} {shape}" for color in shapeworld.COLOR_NAMES for shape in shapeworld.SHAPE_NAMES
]


@dataclasses.dataclass(frozen=True)
class Examples:
    """N scenes. The last four arrays are [N, K], for K captions of each."""

    images: np.ndarray
    worlds: shapeworld.Worlds
    captions: np.ndarray
    labels: np.ndarray
    constructions: np.ndarray
    false_kinds: np.ndarray

    def __getitem__(self, rows: np.ndarray | slice) -> Examples:
        return Examples(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))

    @classmethod
    def of(cls, batch: shapeworld.Batch) -> Examples:
        return cls(*(getattr(batch, field.name) for field in dataclasses.fields(cls)))

    @classmethod
    def join(cls, parts: Sequence[Examples]) -> Examples:
        names = [field.name for field in dataclasses.fields(cls) if field.name != "worlds"]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(worlds=shapeworld.Worlds.concatenate([part.worlds for part in parts]), **arrays)


class SceneData(Data):
    """`true_only` leaves out the false captions."""

    dataset: shapeworld.Dataset
    true_only: bool

    @abc.abstractmethod
    def stream(self, positions: np.ndarray) -> Examples:
        """The training examples at these places."""

    @abc.abstractmethod
    def take(self, split: str, rows: np.ndarray) -> Examples:
        """With one caption each."""

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        return {"images": self.take(split, rows).images}

    def sentences(self, split: str, rows: np.ndarray) -> np.ndarray:
        return self.take(split, rows).captions[:, 0]

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        examples = self.take(split, np.array(rows))
        return [
            Picture(f"{split} {row}", rendering.png(pixels), tuple(captions[labels]))
            for row, pixels, captions, labels in zip(
                rows, examples.images, examples.captions, examples.labels, strict=True
            )
        ]

    def twins(self, split: str, dataset: shapeworld.Dataset, seed: int) -> list[int]:
        """The rows whose scenes are among those that this data set and seed give for training."""
        return []

    @functools.cached_property
    def training_sample(self) -> Examples:
        """Stands for the language and the scenes that a run has met."""
        if "train" not in self.splits():
            return FreshScenes(self.dataset, self.true_only).training_sample
        return self.records("train", np.arange(self.count("train", _TRAINING_SAMPLE)))

    def records(self, split: str, rows: np.ndarray) -> Examples:
        """The examples without their pixels, which scoring does not need."""
        parts = (self.take(split, part) for part in chunks(rows, _BLOCK))
        return Examples.join(
            [dataclasses.replace(part, images=np.empty((len(part.labels), 0))) for part in parts]
        )


class FreshScenes(SceneData):
    """No training example is seen twice."""

    def __init__(
        self,
        dataset: shapeworld.Dataset,
        true_only: bool,
        seed: int = 0,
        captions: int = 1,
        both_labels: bool = False,
    ) -> None:
        """The last three are those of the training stream, as `Dataset.batch` takes them."""
        self.name, self.dataset, self.true_only = "this data set", dataset, true_only
        self._stream = seed, captions, both_labels
        self._training_block = functools.lru_cache(2)(self._generate)
        self._held_out_block = functools.lru_cache(12)(self._generate)

    def splits(self) -> Sequence[str]:
        return self.dataset.splits

    def size(self, split: str) -> None:
        return None

    def identity(self, split: str) -> object:
        pictures = clip_art.checksums(self.dataset.config.appearance)
        return self.dataset.to_document(), self.true_only, *pictures

    def stream(self, positions: np.ndarray) -> Examples:
        return _from_blocks(
            positions,
            lambda block: self._training_block("train", block, *self._stream),
        )

    def take(self, split: str, rows: np.ndarray) -> Examples:
        return _from_blocks(
            rows, lambda block: self._held_out_block(split, block, _HELD_OUT_SEED, 1, False)
        )

    def _generate(
        self, split: str, block: int, seed: int, captions: int, both_labels: bool
    ) -> Examples:
        indices = np.arange(block * _BLOCK, (block + 1) * _BLOCK)
        return Examples.of(
            self.dataset.batch(
                indices,
                seed=seed,
                split=split,
                captions_per_image=captions,
                true_only=self.true_only,
                both_labels=both_labels,
            )
        )


class StoredScenes(SceneData):
    """A folder from `tfdegen generate --format=tfrecord`, held in memory and shuffled by epoch."""

    def __init__(
        self,
        folder: Path,
        true_only: bool,
        seed: int = 0,
        check: Callable[[str, shapeworld.Dataset], None] = lambda split, dataset: None,
    ) -> None:
        """`check` may refuse a split, given its own data set, before it is read."""
        self.name, self.true_only, self._folder, self._seed = str(folder), true_only, folder, seed
        self._check, self._stored = check, functools.cache(self._read)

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

    @functools.cached_property
    def dataset(self) -> shapeworld.Dataset:  # type: ignore[override]
        if not self.splits():
            raise UserError(
                f"{self._folder} has no split; give the --output_dir of tfdegen generate"
            )
        return self._dataset_of(self.splits()[0])

    def splits(self) -> Sequence[str]:
        return [split for split in shapeworld.SPLITS if (self._folder / split).is_dir()]

    def identity(self, split: str) -> object:
        return provenance.split_digest(self._folder / split), self.true_only

    def twins(self, split: str, dataset: shapeworld.Dataset, seed: int) -> list[int]:
        folder = self._folder / split
        shared = provenance.scenes_shared_with_fresh(folder, dataset, seed, self.true_only)
        if "train" in self.splits():
            shared += provenance.scenes_shared(folder, self._folder / "train")
        _, stored_rows = self._stored(split)
        return np.flatnonzero(np.isin(stored_rows, shared)).tolist()

    def size(self, split: str) -> int:
        return len(self._stored(split)[1])

    def stream(self, positions: np.ndarray) -> Examples:
        return self.take("train", shuffled(positions, self.size("train"), self._seed))

    def take(self, split: str, rows: np.ndarray) -> Examples:
        return self._stored(split)[0][rows]

    def _dataset_of(self, split: str) -> shapeworld.Dataset:
        document = folders.read_manifest(self._folder / split)["dataset"]
        return shapeworld.Dataset.from_document(document, self.name)

    def _read(self, split: str) -> tuple[Examples, np.ndarray]:
        """The examples in use, and their rows in the folder."""
        # TensorFlow takes seconds to import, which a PyTorch model on fresh scenes does not need.
        from tfdegen.data import scene_records

        self._check(split, self._dataset_of(split))
        parts, used = [], []
        for batch in scene_records.read(self._folder / split).batch(_BLOCK).as_numpy_iterator():
            fields = dataclasses.fields(shapeworld.Worlds)
            worlds = shapeworld.Worlds(*(batch[field.name] for field in fields))
            captions, constructions, false_kinds = (
                np.array([[text.decode()] for text in batch[name]], object)
                for name in ("caption", "construction", "false_kind")
            )
            labels = batch["agreement"][:, None] > 0
            part = Examples(batch["image"], worlds, captions, labels, constructions, false_kinds)
            used.append(labels[:, 0] | (not self.true_only))
            parts.append(part[used[-1]])
        return Examples.join(parts), np.flatnonzero(np.concatenate(used))


def _from_blocks(rows: np.ndarray, block: Callable[[int], Examples]) -> Examples:
    numbers, places = np.divmod(rows, _BLOCK)
    parts = [block(number)[places[numbers == number]] for number in np.unique(numbers).tolist()]
    if len(parts) == 1:
        return parts[0]
    return Examples.join(parts)[np.argsort(np.argsort(numbers, kind="stable"))]
