"""Worlds as captions see them, and the three truth values."""

import functools

import numpy as np

from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.worlds import ABSENT, Outlines, Worlds

# In this order "and" is the minimum, "or" the maximum and "not" the negative: Kleene's logic.
FALSE, UNDEFINED, TRUE = np.int8(-1), np.int8(0), np.int8(1)
Mask = Array | np.bool_
_OVERLAP_POINTS = 128
# The smallest difference that counts, and the smallest that is clear. The first follows the
# original's published labels (it estimated its overlap of 0.1 on a coarse grid); the second is a
# tenth above the margins in its present code.
_MARGINS = {
    "x": (0.05, 0.11),
    "y": (0.05, 0.11),
    "diagonal": (0.0, 0.03),
    "distance": (0.1, 0.165),
    "lead in distance": (0.0, 0.165),
    "shade": (0.15, 0.22),
    "area": (0.005, 0.0055),
    "overlap": (0.075, 0.11),
    "touch": (0.02, 0.0),
}


def graded(true: Mask, false: Mask) -> Array:
    """Truth values from two masks; undefined where neither holds."""
    return np.asarray(true).view(np.int8) - np.asarray(false).view(np.int8)


def crisp(holds: Array) -> Array:
    return graded(holds, ~np.asarray(holds))


class Scene:
    """The worlds that a batch of captions is about, one for each caption.

    Arrays are [objects, cases] or [objects, objects, cases]. With the cases last, a caption's
    fields broadcast whether they are numbers or arrays, and reductions over objects are fast.

    With `clear`, whatever a person might dispute is undefined too. It never reverses a verdict,
    and the generator writes only captions that are defined under it.
    """

    def __init__(self, worlds: Worlds, clear: bool = False) -> None:
        self.clear = clear
        self._source = _Source(worlds)
        self._rows = np.arange(len(worlds))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, cases: Array) -> Scene:
        scene = object.__new__(Scene)
        scene.clear, scene._source, scene._rows = self.clear, self._source, self._rows[cases]
        return scene

    @property
    def slots(self) -> int:
        """The most objects that a world has room for."""
        return len(self._source.shape)

    @functools.cached_property
    def shape(self) -> Array:
        return self._source.shape.take(self._rows, axis=-1)

    @functools.cached_property
    def color(self) -> Array:
        return self._source.color.take(self._rows, axis=-1)

    @functools.cached_property
    def present(self) -> Array:
        return self.shape != ABSENT

    def measure(self, name: str) -> Array:
        """Each object's x, y, shade or area."""
        return self._source.measures[name].take(self._rows, axis=-1)

    def overlap(self) -> Array:
        """The area that each two objects share, as a fraction of the larger."""
        return self._source.overlap(self._rows)

    def margin(self, name: str) -> float:
        return _MARGINS[name][self.clear]

    def beyond(self, difference: Array, margin: str) -> Array:
        """True above a margin, false below its negative, and undefined between."""
        return graded(difference > self.margin(margin), difference < -self.margin(margin))

    def without_self(self, pairs: Array, value: np.int8 = FALSE) -> Array:
        """Overwrites the truth value of each object's pair with itself."""
        diagonal = np.arange(self.slots)
        pairs[diagonal, diagonal] = value
        return pairs


class _Source:
    """What the scenes taken from one batch of worlds share."""

    def __init__(self, worlds: Worlds) -> None:
        self.worlds = worlds
        self.shape = np.ascontiguousarray(worlds.shape.T)
        self.color = np.ascontiguousarray(worlds.color.T)
        self._overlaps: Array | None = None
        self._measured = np.zeros(len(worlds), bool)

    @functools.cached_property
    def measures(self) -> dict[str, Array]:
        worlds = self.worlds
        x, y = worlds.center.T
        columns = {"x": x, "y": y, "shade": worlds.shade.T, "area": worlds.area.T}
        return {name: np.ascontiguousarray(column) for name, column in columns.items()}

    def overlap(self, rows: Array) -> Array:
        room = len(self.shape)
        if self._overlaps is None:
            self._overlaps = np.zeros((len(self.worlds), room, room), np.float32)
        new = np.unique(rows[~self._measured[rows]])
        if len(new):
            worlds = self.worlds[new]
            row, first, second = np.nonzero(np.triu(_nearness(worlds) > 0, 1))
            ours, theirs = row * room + first, row * room + second
            points = worlds.center.view(np.complex64).ravel()
            gaps = points[ours] - points[theirs]
            _, share = Outlines(worlds).overlap(ours, theirs, gaps, _OVERLAP_POINTS)
            self._overlaps[new[row], first, second] = share
            self._overlaps[new[row], second, first] = share
            self._measured[new] = True
        return np.ascontiguousarray(self._overlaps[rows].transpose(1, 2, 0))


def _nearness(worlds: Worlds) -> Array:
    """How far each two objects' bounding circles run into each other: [N, M, M]."""
    points = worlds.center.view(np.complex64)
    radius = np.where(worlds.present, worlds.radius, np.float32(-np.inf))
    return radius[:, :, None] + radius[:, None] - np.abs(points - points.transpose(0, 2, 1))
