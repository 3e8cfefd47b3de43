"""A data set: an endless, seeded sequence of examples, by index or through an iterator."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import settings
from tfdegen.errors import UserError
from tfdegen.shapeworld import rendering
from tfdegen.shapeworld.config import DatasetConfig
from tfdegen.shapeworld.draws import Array, Draws
from tfdegen.shapeworld.edits import FALSE_KINDS
from tfdegen.shapeworld.english import ENGLISH, realize
from tfdegen.shapeworld.examples import Plan, Planner
from tfdegen.shapeworld.proposals import CONSTRUCTION_NAMES
from tfdegen.shapeworld.search import CaptionSearch
from tfdegen.shapeworld.tree import Caption, build
from tfdegen.shapeworld.worlds import Worlds

SPLITS = ("train", "validation", "test", "withheld")
# Searching costs much the same for one example as for hundreds, so the iterator looks ahead.
_PLANNED_AT_ONCE = 4096


@dataclasses.dataclass(frozen=True, eq=False)
class Batch:
    """N examples. The last five arrays are [N], or [N, K] if K captions were asked for."""

    indices: Array  # int64 [N]
    images: Array  # uint8 [N, H, W, 3]
    worlds: Worlds
    captions: Array  # English sentences
    trees: Array  # their meanings
    labels: Array  # bool
    constructions: Array  # names from CONSTRUCTION_NAMES
    false_kinds: Array  # names from FALSE_KINDS, or "" for a true caption

    def __len__(self) -> int:
        return len(self.indices)


class Dataset:
    """Example i depends only on the config, the seed, the split and i."""

    def __init__(self, config: DatasetConfig, source: str = "the data set") -> None:
        self.config, self.source = config, source
        try:
            self._search = CaptionSearch(config)
        except UserError as error:
            raise UserError(f"{source}: {error}") from None
        self._planners: dict[tuple[str, bool], Planner] = {}
        self._say = functools.lru_cache(maxsize=2**14)(self._tree_and_sentence)

    @classmethod
    def load(cls, name_or_path: str | Path) -> "Dataset":
        """A bundled data set, or a YAML file."""
        return cls.from_document(settings.read_yaml(name_or_path, "datasets"), str(name_or_path))

    @classmethod
    def from_document(cls, document: Mapping[str, Any], source: str = "the data set") -> "Dataset":
        return cls(settings.build(DatasetConfig, document, source), source)

    def to_document(self) -> dict[str, Any]:
        return settings.as_document(self.config)

    def __reduce__(self) -> tuple[type["Dataset"], tuple[DatasetConfig, str]]:
        # Data loaders pickle a data set for their worker processes.
        return Dataset, (self.config, self.source)

    @property
    def splits(self) -> tuple[str, ...]:
        return SPLITS if self.config.withheld.combinations else SPLITS[:-1]

    @property
    def resolution(self) -> int:
        return self.config.worlds.resolution

    @property
    def max_objects(self) -> int:
        """The M of every batch's worlds, in every split."""
        return self.config.max_objects

    @property
    def max_words(self) -> int:
        """No caption has more words than this, as `split_words` counts them."""
        structures = self._search.structures.values()
        return max(ENGLISH.longest(build(kinds, itertools.repeat(0))) for kinds in structures)

    def batch(
        self,
        indices: Sequence[int] | Array,
        *,
        seed: int = 0,
        split: str = "train",
        captions_per_image: int | None = None,
        true_only: bool = False,
    ) -> Batch:
        numbers = np.asarray(indices, np.int64)
        if numbers.ndim != 1 or not len(numbers) or numbers.min() < 0:
            raise ValueError("indices must be a list of one or more numbers, none negative")
        plan = self._plan(numbers, seed, split, captions_per_image, true_only)
        return self._finish(plan, numbers, seed, split, captions_per_image)

    def batches(
        self,
        batch_size: int,
        *,
        count: int | None = None,
        start: int = 0,
        seed: int = 0,
        split: str = "train",
        captions_per_image: int | None = None,
        true_only: bool = False,
    ) -> Iterator[Batch]:
        """Examples `start`, `start` + 1 and so on: `count` of them, or without end."""
        if batch_size < 1 or start < 0:
            raise ValueError("batch_size must be positive, and start must not be negative")
        step = batch_size * max(1, _PLANNED_AT_ONCE // batch_size)
        end = np.iinfo(np.int64).max if count is None else start + count
        for first in range(start, end, step):
            numbers = np.arange(first, min(first + step, end))
            plan = self._plan(numbers, seed, split, captions_per_image, true_only)
            for offset in range(0, len(numbers), batch_size):
                rows = slice(offset, offset + batch_size)
                yield self._finish(
                    plan.subset(rows), numbers[rows], seed, split, captions_per_image
                )

    def _plan(
        self, indices: Array, seed: int, split: str, captions: int | None, true_only: bool
    ) -> Plan:
        if captions is not None and captions < 1:
            raise ValueError(f"captions_per_image must be positive, not {captions}")
        try:
            if split not in self.splits:
                raise UserError(f"there is no split '{split}'; use {', '.join(self.splits)}")
            if (split, true_only) not in self._planners:
                self._planners[split, true_only] = Planner(self.config, split, true_only)
            return self._planners[split, true_only].plan(indices, seed, captions or 1)
        except UserError as error:
            raise UserError(f"{self.source}: {error}") from None

    def _finish(
        self, plan: Plan, indices: Array, seed: int, split: str, captions: int | None
    ) -> Batch:
        images = rendering.render(plan.worlds, self.resolution)
        if noise := self.config.worlds.noise:
            rendering.add_noise(images, noise, Draws.seeded(seed, split, indices).child("noise"))
        groups = self._search.groups(plan.recipes).ravel().tolist()
        # As bytes, a row of leaves is a cheap key for the cache of sentences.
        leaves = plan.leaves.view(f"V{self._search.width}").ravel().tolist()
        trees, sentences = zip(*map(self._say, groups, leaves), strict=True)
        columns = (
            np.fromiter(sentences, object),
            np.fromiter(trees, object),
            plan.labels,
            np.array(CONSTRUCTION_NAMES, object)[plan.recipes[..., 0]],
            np.where(plan.labels, "", np.array(FALSE_KINDS, object)[plan.kinds]),
        )
        shape = plan.labels.shape if captions else -1
        return Batch(indices, images, plan.worlds, *(column.reshape(shape) for column in columns))

    def _tree_and_sentence(self, group: int, leaves: bytes) -> tuple[Caption, str]:
        tree = build(self._search.structures[group], memoryview(leaves).cast("b"))
        return tree, realize(tree)
