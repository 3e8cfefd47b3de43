"""A probe's suite of minimal pairs: one caption, true of one image and false of its near twin."""

import dataclasses
import hashlib
from typing import Annotated

import numpy as np
from pydantic import Field

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.shapeworld.generation import sampling
from tfdegen.shapeworld.generation.config import DatasetConfig, check_names
from tfdegen.shapeworld.generation.phenomena import DISTORTION, PHENOMENA, WITHHELD
from tfdegen.shapeworld.language.english import realize
from tfdegen.shapeworld.meaning.scene import FALSE, TRUE, Scene
from tfdegen.shapeworld.meaning.tree import Caption, build, flatten
from tfdegen.shapeworld.world import rendering
from tfdegen.shapeworld.world.draws import Array, Draws, first_success
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.world.worlds import Worlds

_PATIENCE = 2000


@dataclasses.dataclass(frozen=True)
class Suite(schema.Settings):
    """Pair i of a phenomenon does not depend on `pairs`, or on the other phenomena."""

    # For each phenomenon, as `--count` sets it.
    pairs: Annotated[int, Field(ge=1, le=10_000)] = 200
    # Another gives other pairs.
    seed: int = 0
    # What is tested.
    phenomena: tuple[str, ...] = tuple(PHENOMENA)
    # Pixels on a side.
    resolution: Annotated[int, Field(ge=8, le=1024)] = 64
    # The shapes that are drawn.
    shapes: Annotated[tuple[str, ...], Field(min_length=3)] = SHAPE_NAMES
    # Their colours.
    colors: Annotated[tuple[str, ...], Field(min_length=2)] = COLOR_NAMES
    # Objects that only the `withheld` test has.
    withheld: Annotated[tuple[str, ...], Field(min_length=1)] = ("red triangle",)

    def __post_init__(self) -> None:
        check_names("phenomena", self.phenomena, list(PHENOMENA))


@dataclasses.dataclass(frozen=True, eq=False)
class Pairs:
    """One phenomenon's examples. 2k and 2k + 1 are a pair, and a coin put either first."""

    names: list[str]  # for image files; they differ between suites, and do not tell the label
    worlds: Worlds
    trees: list[Caption]
    captions: list[str]
    labels: Array
    resolution: int

    def images(self, rows: slice | Array) -> Array:
        return rendering.render(self.worlds[rows], self.resolution)


def generate(suite: Suite) -> dict[str, Pairs]:
    return {name: _pairs(suite, name) for name in suite.phenomena}


def _pairs(suite: Suite, name: str) -> Pairs:
    phenomenon = PHENOMENA[name]
    looks = {"shapes": suite.shapes, "colors": suite.colors, "resolution": suite.resolution}
    plain = {"size": (0.17, 0.29), "distortion": (DISTORTION, DISTORTION), "gap": 0.02}
    document = {
        "worlds": {**looks, **plain, **phenomenon.worlds},
        "withheld": {"combinations": suite.withheld},
    }
    config = schema.build(DatasetConfig, document, "the suite")
    withheld = sampling.combination_mask(config.combinations(withheld=True))
    draws, sizes = Draws.seeded(suite.seed, name, np.arange(suite.pairs)), config.counts("train")

    def attempt(items: Array, numbers: Array) -> tuple[Array, list[Array]]:
        own = draws[items].child(numbers)
        counts = np.take(sizes, own.below(len(sizes)))
        worlds = sampling.sample_worlds(config, counts, counts < 0, own, _PATIENCE)
        true, false = phenomenon.change(worlds, own, config)
        variant = items % phenomenon.variants
        captions = [say(true, false, variant) for say in (phenomenon.say, phenomenon.gist) if say]
        valid = np.ones(len(items), bool)
        for side, truth in ((true, TRUE), (false, FALSE)):
            for caption in captions:
                valid &= caption.truth(Scene(side, clear=True)) == truth
            valid &= sampling.is_legal(config.worlds, side)
            valid &= ~withheld[side.color, side.shape].any(axis=1) | (name == WITHHELD)
        return valid, [*true.arrays(), *false.arrays()]

    found, arrays = first_success(suite.pairs, attempt, _PATIENCE, round_size=256)
    if not found.all():
        raise UserError(f"found no '{name}' pair; give the suite more shapes and colors")
    true, false = Worlds(*arrays[: len(arrays) // 2]), Worlds(*arrays[len(arrays) // 2 :])
    numbers = np.arange(suite.pairs)
    structure, leaves = flatten(phenomenon.say(true, false, numbers % phenomenon.variants))
    table = np.stack(np.broadcast_arrays(numbers, *leaves)[1:], axis=1).repeat(2, axis=0)
    trees = [build(structure, row) for row in table.tolist()]
    labels = (draws.child("order").chance(0.5)[:, None] ^ np.array([True, False])).ravel()
    worlds = Worlds.concatenate([true, false])[numbers.repeat(2) + suite.pairs * ~labels]
    mark = hashlib.sha256(repr((suite.seed, looks, suite.withheld)).encode()).hexdigest()[:6]
    names = [f"{name}-{number:05}{side}-{mark}.png" for number in numbers for side in "ab"]
    return Pairs(names, worlds, trees, list(map(realize, trees)), labels, suite.resolution)
