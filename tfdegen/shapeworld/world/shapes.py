"""The shapes and colours: their geometry, words and ERG predicates.

A shape lies about the centre of its bounding box, symmetric in u, with half-extents `width` and
`height`. The conventions are the original ShapeWorld's, so that its worlds can be read.
"""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable

import numpy as np

from tfdegen.shapeworld.world.draws import Array

# (|u|, v, width, height) to the signed distance from the edge, exact near it and negative inside.
Distance = Callable[[Array, Array, Array, Array], Array]
_GOLDEN = (math.sqrt(5) - 1) / 2
_RASTER = 128
_POINTS_AT_ONCE = 2**15  # keeps them in the processor's cache


def _box(u: Array, v: Array, width: Array, height: Array) -> Array:
    return np.maximum(u - width, np.abs(v) - height)


def _cross(u: Array, v: Array, width: Array, height: Array) -> Array:
    return np.minimum(_box(u, v, width, height / 3), _box(u, v, width / 3, height))


def _circle(u: Array, v: Array, width: Array, height: Array) -> Array:
    return np.sqrt(u * u + v * v) - width


def _semicircle(u: Array, v: Array, width: Array, height: Array) -> Array:
    raised = v + height
    return np.maximum(_circle(u, raised, width, height), -raised)


def _ellipse(u: Array, v: Array, width: Array, height: Array) -> Array:
    across, along = np.square(u / width) + 1e-9, np.square(v / height)
    level = np.sqrt(across + along)
    return (level - 1) * level / np.sqrt(across / width**2 + along / height**2)


def _polygon(*corners: tuple[float, float]) -> Distance:
    """A convex shape on a flat base, from the corners of its right half in half-extents."""

    def distance(u: Array, v: Array, width: Array, height: Array) -> Array:
        result = -height - v
        for (u0, v0), (u1, v1) in itertools.pairwise(corners):
            normal_u, normal_v = (v1 - v0) * height, (u0 - u1) * width
            length = np.hypot(normal_u, normal_v)
            offset = (normal_u * u0 * width + normal_v * v0 * height) / length
            result = np.maximum(result, u * (normal_u / length) + v * (normal_v / length) - offset)
        return result

    return distance


@dataclasses.dataclass(frozen=True)
class Shape:
    name: str
    plural: str
    predicate: str
    distance: Distance
    aspect: float | None  # height over width; None where the distortion sets it
    area: float  # in units of width × height
    reach: tuple[float, float]  # the point farthest from the centre, in half-extents


@dataclasses.dataclass(frozen=True)
class Color:
    name: str
    predicate: str
    rgb: tuple[float, float, float]


_triangle = _polygon((1, -1), (0, 1))
_pentagon = _polygon((_GOLDEN, -1), (1, 2 * _GOLDEN - 1), (0, 1))
SHAPES = (
    Shape("square", "squares", "_square_n_of", _box, 1, 4, (1, 1)),
    Shape("rectangle", "rectangles", "_rectangle_n_1", _box, None, 4, (1, 1)),
    Shape("triangle", "triangles", "_triangle_n_1", _triangle, math.sqrt(0.75), 2, (1, 1)),
    Shape("pentagon", "pentagons", "_pentagon_n_1", _pentagon, 0.951057, 2.763932, (_GOLDEN, 1)),
    Shape("cross", "crosses", "_cross_n_1", _cross, 1, 20 / 9, (1, 1 / 3)),
    Shape("circle", "circles", "_circle_n_of", _circle, 1, math.pi, (1, 0)),
    Shape("semicircle", "semicircles", "_semicircle_n_1", _semicircle, 0.5, math.pi, (1, 1)),
    Shape("ellipse", "ellipses", "_ellipse_n_1", _ellipse, None, math.pi, (1, 0)),
)
COLORS = (
    Color("red", "_red_a_1", (1, 0, 0)),
    Color("green", "_green_a_2", (0, 1, 0)),
    Color("blue", "_blue_a_1", (0, 0, 1)),
    Color("yellow", "_yellow_a_1", (1, 1, 0)),
    Color("magenta", "_magenta_a_1", (1, 0, 1)),
    Color("cyan", "_cyan_a_1", (0, 1, 1)),
    Color("gray", "_gray_a_1", (0.5, 0.5, 0.5)),
)
SHAPE_NAMES = tuple(shape.name for shape in SHAPES)
COLOR_NAMES = tuple(color.name for color in COLORS)

_AREAS = np.array([shape.area for shape in SHAPES], np.float32)
_REACHES = np.array([shape.reach for shape in SHAPES], np.float32)
_ASPECTS = np.array([shape.aspect or 0 for shape in SHAPES], np.float32)


def half_extents(shape: Array, width: Array, distortion: Array | float) -> Array:
    aspect = _ASPECTS[shape]
    return np.stack([width, np.where(aspect > 0, width * aspect, width / distortion)], axis=-1)


def area(shape: Array, size: Array) -> Array:
    return _AREAS[shape] * size[..., 0] * size[..., 1]


def radius(shape: Array, size: Array) -> Array:
    """Of the circle about an object's centre that holds it at any rotation."""
    corner = np.square(_REACHES.take(shape, axis=0) * size)
    return np.sqrt(corner[..., 0] + corner[..., 1])


def _inside(shape: Shape, u: Array, v: Array) -> Array:
    height = np.array(shape.aspect or 1.0)
    return shape.distance(np.abs(u), v * height, np.array(1.0), height) <= 0


@functools.cache
def _rasters() -> Array:
    """Each shape over its bounding box, with an empty border for points beyond it."""
    axis = (np.arange(-1, _RASTER + 1) + 0.5) * 2 / _RASTER - 1
    return np.stack([_inside(shape, axis[:, None], axis[None]) for shape in SHAPES]).ravel()


def points_inside(inner: Array, outer: Array, maps: Array, points: int) -> Array:
    """How many of each inner shape's `interior_points` lie in its outer shape.

    Args:
        inner, outer: [n], the two shapes of each pair.
        maps: [3, 2, n]. In the outer's half-extents, (u, v) is at maps[0] u + maps[1] v + maps[2].
        points: how many the inner shape has.
    """
    inside, side = np.zeros(len(inner), np.uint16), _RASTER + 2
    boxes_meet = np.flatnonzero(_boxes_meet(maps))
    step = _POINTS_AT_ONCE // points
    for start in range(0, len(boxes_meet), step):
        pairs = boxes_meet[start : start + step]
        u, v = interior_points(points).take(inner[pairs], axis=1)
        along, across, shift = (maps.take(pairs, axis=2) * (_RASTER / 2))[..., None]
        places = along * u
        places += across * v
        places += shift
        places += side / 2
        row, column = places.clip(0, side - 1, out=places).astype(np.int32)
        row += (outer[pairs].astype(np.int32) * side)[:, None]
        found = _rasters().take(row * side + column)
        inside[pairs] = np.einsum("ij->i", found.view(np.uint8))
    return inside


def _boxes_meet(maps: Array) -> Array:
    """False where a side of either shape's box parts the two, with room for rounding."""
    along, across, shift = maps
    lengths = np.abs(maps)
    meet = (lengths[2] - lengths[0] - lengths[1] < 1.01).all(axis=0)
    area = np.abs(along[0] * across[1] - along[1] * across[0])
    for side, (x, y) in zip((along, across), lengths, strict=False):
        meet &= np.abs(side[0] * shift[1] - side[1] * shift[0]) < area + 1.01 * (x + y)
    return meet


@functools.cache
def interior_points(count: int) -> Array:
    """Evenly spread points in each shape, in half-extents: [2, shapes, count]."""
    plastic = 1.324717957244746  # its inverse powers give a low-discrepancy sequence in the plane
    points = (np.arange(1, 4 * count) * [[1 / plastic], [1 / plastic**2]] % 1) * 2 - 1
    inside = [points[:, _inside(shape, *points)][:, :count] for shape in SHAPES]
    return np.stack(inside, axis=1).astype(np.float32)
