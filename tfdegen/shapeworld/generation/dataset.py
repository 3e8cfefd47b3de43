"""A data set: an endless, seeded sequence of examples, by index or through an iterator."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.shapeworld.generation import appearance, clip_art, languages
from tfdegen.shapeworld.generation.config import DatasetConfig
from tfdegen.shapeworld.generation.dots import DotPlanner
from tfdegen.shapeworld.generation.examples import Plan, Planner
from tfdegen.shapeworld.generation.proposals import CONSTRUCTION_NAMES
from tfdegen.shapeworld.generation.search import CaptionSearch
from tfdegen.shapeworld.language.paraphrase import MOST_ADDED_WORDS
from tfdegen.shapeworld.meaning.edits import FALSE_KINDS
from tfdegen.shapeworld.meaning.tree import Caption, build, builder
from tfdegen.shapeworld.world import rendering
from tfdegen.shapeworld.world.draws import Array, Draws
from tfdegen.shapeworld.world.shapes import SHAPE_NAMES
from tfdegen.shapeworld.world.worlds import Worlds

SPLITS = ("train", "validation", "test", "withheld")
# Searching costs much the same for one example as for hundreds, so the iterator looks ahead.
_PLANNED_AT_ONCE = 16_384
# Runs and folders know their data by its document, so these keys are in it only if they are used.
_OPTIONAL_KEYS = {
    "": ("appearance", "dots"),
    "captions": ("second_world", "language", "phrasings"),
    "withheld": ("phrasings",),
}


@dataclasses.dataclass(frozen=True, eq=False)
class Batch:
    """N examples. The last five arrays are [N], or [N, K] if K captions were asked for."""

    indices: Array  # int64 [N]
    images: Array  # uint8 [N, H, W, 3]
    worlds: Worlds
    captions: Array  # sentences
    trees: Array  # their meanings
    labels: Array  # bool
    constructions: Array  # names from CONSTRUCTION_NAMES
    false_kinds: Array  # names from FALSE_KINDS, or "" for a true caption

    def __len__(self) -> int:
        return len(self.indices)

    def subset(self, rows: slice) -> Batch:
        """Some of the examples."""
        return Batch(*(getattr(self, field.name)[rows] for field in dataclasses.fields(self)))


class Dataset:
    """Examples without end. Example i depends only on the config, the seed, the split and i.

    Args:
        config: what the worlds and captions are like.
        source: names the data set in errors.

    >>> batch = Dataset.load("oneshape").batch([0, 1_000_000])
    >>> batch.images.shape, batch.captions[0], bool(batch.labels[0])
    ((2, 64, 64, 3), 'There is a gray cross.', True)
    """

    def __init__(self, config: DatasetConfig, source: str = "the data set") -> None:
        try:
            self.config, self.source = clip_art.resolved(config), source
            self._search = CaptionSearch(self.config)
        except UserError as error:
            raise UserError(f"{source}: {error}") from None
        self.grammar = languages.grammar_of(self.config)
        self._rephrase = languages.Rephraser(self.config, self.grammar)
        self._planners: dict[tuple[str, bool], Planner | DotPlanner] = {}
        self._say = functools.lru_cache(maxsize=2**14)(self._tree_and_sentence)

    @classmethod
    def load(cls, name_or_path: str | Path) -> Dataset:
        """A bundled data set, or a YAML file."""
        return cls.from_document(schema.read_yaml(name_or_path, "datasets"), str(name_or_path))

    @classmethod
    def from_document(cls, document: Mapping[str, Any], source: str = "the data set") -> Dataset:
        """A data set from the keys of its YAML file, as `to_document` gives them."""
        return cls(schema.build(DatasetConfig, document, source), source)

    def to_document(self) -> dict[str, Any]:
        document, defaults = map(schema.as_document, (self.config, DatasetConfig()))
        for section, keys in _OPTIONAL_KEYS.items():
            ours, usual = document.get(section, document), defaults.get(section, defaults)
            for key in keys:
                if ours[key] == usual[key]:
                    del ours[key]
        return document

    def records(self, worlds: Worlds) -> list[dict[str, Any]]:
        """The worlds as JSON. An object drawn from clip art also has its `picture`."""
        records = worlds.to_records()
        for record in records if self._pictures else ():
            for entity in record["entities"]:
                entity["picture"] = self._pictures[entity["shape"]["name"]]
        return records

    def formula(self, tree: Caption) -> str:
        """As `str(tree)`, with clip art under its own names."""
        if not self._pictures:
            return str(tree)
        return re.sub(r"\w+(?=\()", lambda name: self._pictures.get(name[0], name[0]), str(tree))

    @functools.cached_property
    def _pictures(self) -> dict[str, str]:
        return dict(zip(SHAPE_NAMES, self.config.appearance.names, strict=False))

    def __reduce__(self) -> tuple[type[Dataset], tuple[DatasetConfig, str]]:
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

    @functools.cached_property
    def max_words(self) -> int:
        """No caption has more words than this, as `split_words` counts them."""
        structures = self._search.structures.values()
        trees = [build(kinds, itertools.repeat(0)) for kinds in structures]
        rules = max((name.count("+") + 1 for name in self.config.phrasings()), default=0)
        # A sentence has at most two clauses.
        return max(map(self.grammar.longest, trees)) + 2 * rules * MOST_ADDED_WORDS

    def batch(
        self,
        indices: Sequence[int] | Array,
        *,
        seed: int = 0,
        split: str = "train",
        captions_per_image: int | None = None,
        true_only: bool = False,
        both_labels: bool = False,
    ) -> Batch:
        """Any examples. Each call has a fixed cost, so ask for a thousand or more.

        Args:
            indices: the examples' numbers.
            seed: another gives other examples.
            split: one of `splits`.
            captions_per_image: K, for captions [N, K] in place of [N].
            true_only: give no false caption.
            both_labels: give each scene's captions in twos, a true one and its false one.

        Returns:
            The examples, in the order of `indices`.
        """
        numbers = np.asarray(indices, np.int64)
        if numbers.ndim != 1 or not len(numbers) or numbers.min() < 0:
            raise ValueError("indices must be a list of one or more numbers, none negative")
        if not both_labels:
            plan = self._plan(numbers, seed, split, captions_per_image, true_only)
        elif not captions_per_image or captions_per_image % 2:
            raise ValueError("both_labels needs an even captions_per_image")
        elif true_only or split == "withheld" or self.config.captions.paired:
            raise UserError(
                f"{self.source}: both_labels needs a false caption for each scene, which these "
                "examples lack; turn it off"
            )
        else:
            plan = self._plan(numbers, seed, split, captions_per_image // 2, False).both_labels()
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
        """Examples `start`, `start` + 1 and so on: `count` of them, or without end.

        The other arguments are those of `batch`.

        >>> [batch.indices.tolist() for batch in Dataset.load("spatial").batches(2, count=3)]
        [[0, 1], [2]]
        """
        if batch_size < 1 or start < 0:
            raise ValueError("batch_size must be positive, and start must not be negative")
        step = batch_size * max(1, _PLANNED_AT_ONCE // batch_size)
        drawn = batch_size * max(1, rendering.images_at_once(self.resolution) // batch_size)
        end = np.iinfo(np.int64).max if count is None else start + count
        for first in range(start, end, step):
            numbers = np.arange(first, min(first + step, end))
            plan = self._plan(numbers, seed, split, captions_per_image, true_only)
            for rows in _slices(len(numbers), drawn):
                ahead = self._finish(
                    plan.subset(rows), numbers[rows], seed, split, captions_per_image
                )
                yield from map(ahead.subset, _slices(len(ahead), batch_size))

    def _plan(
        self, indices: Array, seed: int, split: str, captions: int | None, true_only: bool
    ) -> Plan:
        if captions is not None and captions < 1:
            raise ValueError(f"captions_per_image must be positive, not {captions}")
        try:
            if split not in self.splits:
                raise UserError(f"there is no split '{split}'; use {', '.join(self.splits)}")
            if (split, true_only) not in self._planners:
                self._planners[split, true_only] = (
                    DotPlanner(self.config.dots, split, true_only)
                    if self.config.dots
                    else Planner(self.config, split, true_only)
                )
            return self._planners[split, true_only].plan(indices, seed, captions or 1)
        except UserError as error:
            raise UserError(f"{self.source}: {error}") from None

    def _finish(
        self, plan: Plan, indices: Array, seed: int, split: str, captions: int | None
    ) -> Batch:
        images = appearance.draw(self.config, plan.worlds, Draws.seeded(seed, split, indices))
        groups = self._search.groups(plan.recipes).ravel().tolist()
        # As bytes, a row of leaves is a cheap key for the cache of sentences.
        leaves = plan.leaves.view(f"V{self._search.width}").ravel().tolist()
        said = list(map(self._say, groups, leaves, strict=True))
        if self.config.phrasings(split):
            draws = self._phrasing_draws(indices, seed, split, plan.labels.shape[1])
            said = list(self._rephrase([tree for tree, _ in said], split, draws))
        # `zip(*said)` would make an iterator for each pair, and so set off the garbage collector.
        columns = (
            np.fromiter((sentence for _, sentence in said), object),
            np.fromiter((tree for tree, _ in said), object),
            plan.labels,
            np.array(CONSTRUCTION_NAMES, object)[plan.recipes[..., 0]],
            np.where(plan.labels, "", np.array(FALSE_KINDS, object)[plan.kinds]),
        )
        shape = plan.labels.shape if captions else -1
        return Batch(indices, images, plan.worlds, *(column.reshape(shape) for column in columns))

    def _phrasing_draws(self, indices: Array, seed: int, split: str, captions: int) -> Draws:
        """A stream for each caption. The two examples of a pair share theirs."""
        numbers = indices // 2 if self.config.captions.paired else indices
        draws = Draws.seeded(seed, split, numbers.repeat(captions)).child("phrasing")
        return draws.child(np.tile(np.arange(captions), len(indices)))

    def _tree_and_sentence(self, group: int, leaves: bytes) -> tuple[Caption, str]:
        tree = builder(self._search.structures[group])(leaves)
        return tree, self.grammar.realize(tree)


def _slices(count: int, size: int) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))
