"""The displays of the "most" experiment (Pietroski et al., 2009): dots of two colours."""

from collections.abc import Callable

import numpy as np

from tfdegen.shapeworld.generation.config import MOST_DOTS, Dots
from tfdegen.shapeworld.generation.examples import Plan
from tfdegen.shapeworld.generation.proposals import CONSTRUCTION_NAMES
from tfdegen.shapeworld.meaning.edits import FALSE_KINDS
from tfdegen.shapeworld.meaning.phrases import Kind
from tfdegen.shapeworld.meaning.predicates import Is
from tfdegen.shapeworld.meaning.quantifiers import MOST, Proportion
from tfdegen.shapeworld.meaning.tree import ANY, flatten
from tfdegen.shapeworld.world.draws import Array, Draws
from tfdegen.shapeworld.world.shapes import COLOR_NAMES, SHAPE_NAMES
from tfdegen.shapeworld.world.worlds import ABSENT, Worlds

# In image sides. The largest radius leaves a gap between the rows of a full column.
_RADIUS, _LARGEST_RADIUS, _SPACING = 0.032, 0.044, 0.096
_RADIUS_SPREAD = 0.15
_ROWS = np.arange(MOST_DOTS)
# (how many there are of the commoner colour, draws) to centres as complex numbers [N, 2, rows],
# for that colour and then the other. Each colour uses as many rows as it has dots.
Layout = Callable[[Array, Draws], Array]


def _cells(draws: Draws, side: int, count: int, radius: float) -> Array:
    """[N, count] points in different cells of a grid, each with that much room about it."""
    cells = np.argsort(draws.block(side**2).T, kind="stable")[:, :count]
    x, y = draws.block(2 * count).T.reshape(-1, 2, count).transpose(1, 0, 2)
    shift = (x + 1j * y) * (1 / side - 2 * radius) + radius * (1 + 1j)
    return (cells % side + 1j * (cells // side)) / side + shift


def _scattered(more: Array, draws: Draws) -> Array:
    return _cells(draws, 6, 2 * MOST_DOTS, _SPACING / 2).reshape(-1, 2, MOST_DOTS)


def _scattered_pairs(more: Array, draws: Draws) -> Array:
    middles = _cells(draws, 4, MOST_DOTS, _SPACING * 1.15)
    arms = _SPACING / 2 * np.exp(2j * np.pi * draws.block(MOST_DOTS).T)
    return np.stack([middles + arms, middles - arms], axis=1)


def _columns(more: Array, rows: Array, sides: Array) -> Array:
    """Each row has a dot of each colour, or only the commoner. `sides` says where that one is."""
    y = 0.5 + (rows - (more[:, None] - 1) / 2) * _SPACING
    x = np.where(sides, 0.7, -0.7) * _SPACING
    return np.stack([0.5 + x + 1j * y, 0.5 - x + 1j * y], axis=1)


def _mixed_columns(more: Array, draws: Draws) -> Array:
    unused = more[:, None] <= _ROWS
    rows = np.argsort(draws.block(MOST_DOTS).T + unused, kind="stable")
    return _columns(more, rows, draws.block(MOST_DOTS).T < 0.5)


def _sorted_columns(more: Array, draws: Draws) -> Array:
    return _columns(more, _ROWS, draws.chance(0.5)[:, None])


_LAYOUTS: dict[str, Layout] = {"scattered": _scattered, "scattered_pairs": _scattered_pairs}
_LAYOUTS |= {"mixed_columns": _mixed_columns, "sorted_columns": _sorted_columns}


def displays(settings: Dots, draws: Draws) -> Worlds:
    """Ratios from 1:2 to 9:10 are equally likely, and so are the multiples of each that fit.

    The first dot has the commoner colour.
    """
    step = 1 + draws.below(MOST_DOTS - 1)
    counts = (
        np.stack([step + 1, step], axis=1) * (1 + draws.below(MOST_DOTS // (step + 1)))[:, None]
    )
    present = counts[..., None] > _ROWS
    chosen = draws.below(len(settings.layouts))
    options = [_LAYOUTS[name](counts[:, 0], draws.child(name)) for name in settings.layouts]
    centres = np.stack(options)[chosen, np.arange(len(draws))]

    spread = draws.block(2 * MOST_DOTS).T.reshape(present.shape) * 2 - 1
    areas = np.square(1 + _RADIUS_SPREAD * spread) * present
    # Either the two colours cover equal areas, or their mean dots are equal.
    controlled = draws.chance(settings.area_controlled)[:, None]
    totals = np.where(controlled, counts.mean(axis=1, keepdims=True), counts)
    radii = _RADIUS * np.sqrt(areas * (totals / areas.sum(axis=2))[..., None])
    radii *= np.minimum(_LARGEST_RADIUS / radii.max(axis=(1, 2), keepdims=True), 1)

    pair = np.array([COLOR_NAMES.index(name) for name in settings.colors])
    colors = np.where(draws.chance(0.5)[:, None], pair, pair[::-1])[..., None]
    worlds = Worlds.empty(len(draws), 2 * MOST_DOTS - 1)
    filled = np.arange(2 * MOST_DOTS - 1) < counts.sum(axis=1, keepdims=True)
    worlds.shape[filled] = SHAPE_NAMES.index("circle")
    worlds.color[filled] = np.where(present, colors, ABSENT)[present]
    worlds.center[filled] = np.stack([centres.real, centres.imag], axis=-1)[present]
    worlds.size[filled] = radii[present][:, None]
    return worlds


def counts(worlds: Worlds) -> tuple[Array, Array]:
    """How many dots each display has of the commoner colour, and of the other."""
    more = (worlds.color == worlds.color[:, :1]).sum(axis=1)
    return more, worlds.count - more


class DotPlanner:
    """Each caption is "Most shapes are blue", or the same of the other colour."""

    def __init__(self, settings: Dots, split: str, true_only: bool) -> None:
        self._settings, self._split, self._true_only = settings, split, true_only

    def plan(self, indices: Array, seed: int, captions: int) -> Plan:
        draws = Draws.seeded(seed, self._split, indices)
        worlds = displays(self._settings, draws.child("world"))
        turns = draws.child("label").below(2)[:, None] + np.arange(captions)
        labels = (turns % 2 == 0) | self._true_only
        commoner = worlds.color[:, :1]
        other = sum(map(COLOR_NAMES.index, self._settings.colors)) - commoner
        said = Is(0, Kind(np.where([labels, ~labels], commoner, other)))
        leaves = flatten(Proportion(Kind(), said, ANY, MOST))[1]
        recipe = [CONSTRUCTION_NAMES.index("proportion"), 0, 0]
        shown, unshown = np.stack(np.broadcast_arrays(*leaves), axis=-1).astype(np.int8)
        return Plan(
            worlds,
            np.broadcast_to(recipe, (*labels.shape, 3)),
            shown,
            labels,
            np.full(labels.shape, FALSE_KINDS.index("color")),
            unshown,
        )
