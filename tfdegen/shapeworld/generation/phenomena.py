"""What a probe tests. Each phenomenon is a small change to a world, and a caption that it decides.

A caption names a colour only where colour is the point, so that one weakness fails one test.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tfdegen.shapeworld.generation.config import DatasetConfig
from tfdegen.shapeworld.meaning.phrases import Extreme, Kind, The
from tfdegen.shapeworld.meaning.predicates import Is, Proximity, Relation
from tfdegen.shapeworld.meaning.quantifiers import (
    EXACTLY,
    NO,
    NOT_ALL,
    QUANTIFIERS,
    Count,
    Proportion,
)
from tfdegen.shapeworld.meaning.relations import RELATION_CODES
from tfdegen.shapeworld.meaning.sentences import Exists, Statement
from tfdegen.shapeworld.meaning.tree import ANY, Caption
from tfdegen.shapeworld.world import shapes
from tfdegen.shapeworld.world.draws import Array, Draws
from tfdegen.shapeworld.world.worlds import Worlds

DISTORTION = 2.5
WITHHELD = "withheld"
# To two worlds that differ in their first object, or in their first two.
Change = Callable[[Worlds, Draws, DatasetConfig], tuple[Worlds, Worlds]]
# (the worlds in which it is to be true, and false, each pair's variant) to a batch of captions.
Say = Callable[[Worlds, Worlds, Array], Caption]


class Phenomenon(NamedTuple):
    change: Change
    say: Say
    worlds: Mapping[str, Any]  # keys of WorldSettings
    variants: int = 1
    # A vaguer caption that must tell the two worlds apart as well, so that it is all a model needs.
    gist: Say | None = None


def _with_first(worlds: Worlds, **values: Array) -> Worlds:
    changed = worlds.take(np.arange(len(worlds)))
    for field, value in values.items():
        getattr(changed, field)[:, 0] = value
    width = changed.size[:, 0, 0]
    changed.size[:, 0] = shapes.half_extents(changed.shape[:, 0], width, DISTORTION)
    return changed


def _either_way(first: Worlds, second: Worlds, draws: Draws) -> tuple[Worlds, Worlds]:
    """A coin says which is to be the true one, so having been changed is no sign of the label."""
    both, rows = Worlds.concatenate([first, second]), np.arange(len(first))
    turned = draws.chance(0.5)
    return both[rows + len(rows) * turned], both[rows + len(rows) * ~turned]


def _redrawn(field: str) -> Change:
    def change(worlds: Worlds, draws: Draws, config: DatasetConfig) -> tuple[Worlds, Worlds]:
        color, shape = _pick(config.combinations(), draws)
        value = color if field == "color" else shape
        return _either_way(worlds, _with_first(worlds, **{field: value}), draws)

    return change


def _copied(field: str) -> Change:
    return lambda worlds, draws, _: _either_way(
        worlds, _with_first(worlds, **{field: getattr(worlds, field)[:, 1]}), draws
    )


def _swapped(*fields: str) -> Change:
    def change(worlds: Worlds, draws: Draws, config: DatasetConfig) -> tuple[Worlds, Worlds]:
        order = [1, 0, *range(2, worlds.shape.shape[1])]
        swapped = {field: getattr(worlds, field).take(order, axis=1) for field in fields}
        return _either_way(worlds, dataclasses.replace(worlds, **swapped), draws)

    return change


def _unseen(worlds: Worlds, draws: Draws, config: DatasetConfig) -> tuple[Worlds, Worlds]:
    """A withheld object, and one that has only its colour or only its shape."""
    color, shape = _pick(config.combinations(withheld=True), draws)
    keeps_color = draws.chance(0.5)
    near = {
        "color": np.where(keeps_color, color, worlds.color[:, 0]),
        "shape": np.where(keeps_color, worlds.shape[:, 0], shape),
    }
    return _with_first(worlds, color=color, shape=shape), _with_first(worlds, **near)


def _pick(combinations: list[tuple[int, int]], draws: Draws) -> Array:
    return np.array(combinations, np.int8)[draws.below(len(combinations))].T


def _shape(worlds: Worlds, slot: int) -> Kind:
    return Kind(ANY, worlds.shape[:, slot])


def _there_is(true: Worlds, false: Worlds, variant: Array) -> Caption:
    return Exists(0, Kind(true.color[:, 0], true.shape[:, 0]))


def _relation(names: tuple[str, ...], variant: Array) -> Array:
    return np.take([RELATION_CODES[name] for name in names], variant)


def _related(*names: str, negated: int = 0, subject: int = 0) -> Say:
    return lambda true, false, variant: Statement(
        _shape(true, subject),
        Relation(negated, _relation(names, variant), _shape(true, 1 - subject)),
    )


def _left_and_right(*names: str, by_shape: bool = False) -> Say:
    """For two objects that neither shape nor colour can be relied on to tell apart."""

    def say(true: Worlds, false: Worlds, variant: Array) -> Caption:
        kind = _shape(true, 0) if by_shape else Kind()
        left, right = (Extreme(kind, RELATION_CODES[side], 0) for side in ("left_of", "right_of"))
        return Statement(left, Relation(0, _relation(names, variant), right))

    return say


def _distance(farther: int) -> Say:
    return lambda true, false, _: Statement(
        _shape(true, 0), Proximity(0, farther, The(_shape(true, 2)), _shape(true, 1))
    )


def _counted(true: Worlds, false: Worlds, variant: Array) -> Caption:
    number = (true.shape == true.shape[:, 1:2]).sum(axis=1)
    return Count(Kind(), Is(0, _shape(true, 1)), ANY, EXACTLY, number)


def _quantified(true: Worlds, false: Worlds, variant: Array) -> Caption:
    denies = np.isin(variant, [NO, NOT_ALL])
    shape = np.where(denies, false.shape[:, 0], true.shape[:, 0])
    return Proportion(Kind(), Is(0, Kind(ANY, shape)), ANY, variant)


_SOME, _SEVERAL, _TWO = ({"objects": counts} for counts in ((1, 3), (2, 3), (2, 2)))
_ALIKE = _TWO | {"repetition": 0.5}
_STACKED = _TWO | {"overlap": 0.5, "stacking": 1, "gap": 0}
_MANY = {"objects": (3, 6), "size": (0.15, 0.19), "repetition": 0.4}
_DIRECTIONS = ("left_of", "right_of", "above", "below")
_PLACES = _swapped("center")
_DEPTHS = _swapped(*(field.name for field in dataclasses.fields(Worlds)))
PHENOMENA = {
    "color": Phenomenon(
        _redrawn("color"), _there_is, _SOME, gist=lambda true, *_: Exists(0, Kind(true.color[:, 0]))
    ),
    "shape": Phenomenon(_redrawn("shape"), lambda true, *_: Exists(0, _shape(true, 0)), _SOME),
    "binding": Phenomenon(_swapped("color"), _there_is, _SEVERAL),
    **{name: Phenomenon(_PLACES, _related(name), _SEVERAL) for name in _DIRECTIONS},
    **{
        name: Phenomenon(_swapped("shade"), _related(name), _ALIKE)
        for name in ("darker", "lighter")
    },
    **{
        name: Phenomenon(_PLACES, _left_and_right(name, by_shape=True), _ALIKE)
        for name in ("smaller", "bigger")
    },
    "behind": Phenomenon(_DEPTHS, _related("behind"), _STACKED),
    "in_front_of": Phenomenon(_DEPTHS, _related("in_front_of", subject=1), _STACKED),
    "closer": Phenomenon(_PLACES, _distance(0), {"objects": (3, 3)}),
    "farther": Phenomenon(_PLACES, _distance(1), {"objects": (3, 3)}),
    **{
        f"same_{x}": Phenomenon(_copied(x), _left_and_right(f"same_{x}", f"other_{x}"), _TWO, 2)
        for x in ("shape", "color")
    },
    "counting": Phenomenon(_copied("shape"), _counted, _MANY),
    "quantifiers": Phenomenon(_copied("shape"), _quantified, _MANY, len(QUANTIFIERS)),
    "negation": Phenomenon(
        _redrawn("shape"), lambda _, false, __: Exists(1, _shape(false, 0)), _SOME
    ),
    "negated_relation": Phenomenon(
        _PLACES, _related(*_DIRECTIONS, negated=1), _TWO, len(_DIRECTIONS)
    ),
    WITHHELD: Phenomenon(_unseen, _there_is, _SOME),
}
