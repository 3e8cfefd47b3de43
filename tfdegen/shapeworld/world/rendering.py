"""Draws batches of worlds, anti-aliased, from signed distances on a patch for each object."""

import functools
import io
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from tfdegen.shapeworld.world.draws import Array, Draws
from tfdegen.shapeworld.world.shapes import COLORS, SHAPES
from tfdegen.shapeworld.world.worlds import Worlds

_RGB = np.array([color.rgb for color in COLORS], np.float32)
_PIXELS_AT_ONCE = 2**21  # keeps the images in the processor's cache
_OBJECTS_FOR_A_SIZE = 400
_NOISE_STARTS = 2**21


class Patches(NamedTuple):
    """A square of pixels about each of n objects, before it is laid on the image."""

    objects: Worlds
    rows: Array  # [n]: each object's world
    slots: Array  # [n]: its place in that world
    u: Array  # [n, side, side]: where each pixel is along the object, in half-widths
    v: Array  # and across it
    coverage: Array  # [n, side, side]
    colors: Array  # from 0 to 255; it broadcasts to [n, side, side, 3]


Axis = tuple[Array, Array]
PatchEffect = Callable[[Patches], Patches]


def render(worlds: Worlds, resolution: int = 64, effects: Sequence[PatchEffect] = ()) -> Array:
    """Draws worlds on black.

    Args:
        worlds: N scenes.
        resolution: the pixels on a side.
        effects: change the objects' patches, in turn, before they are laid on the images.

    Returns:
        uint8 [N, resolution, resolution, 3].
    """
    images = np.zeros((len(worlds), resolution, resolution, 3), np.uint8)
    step = images_at_once(resolution)
    for start in range(0, len(worlds), step):
        _paint(images[start : start + step], worlds[start : start + step], effects, start)
    return images


def images_at_once(resolution: int) -> int:
    """How many `render` draws together. Fewer cost more each."""
    return max(1, _PIXELS_AT_ONCE // resolution**2)


def png(image: Array) -> bytes:
    """A uint8 image as a PNG file, compressed for speed."""
    encoded = io.BytesIO()
    Image.fromarray(image).save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()


def add_noise(images: Array, deviation: float, draws: Draws) -> None:
    """Adds Gaussian noise in place.

    Each image takes a window of one long sequence: fresh numbers would cost more than the scene.
    """
    length = math.prod(images.shape[1:])
    sequence = _noise(deviation, length)
    for image, start in zip(images, draws.below(_NOISE_STARTS).tolist(), strict=True):
        noisy = sequence[start : start + length].reshape(image.shape) + image
        image[...] = noisy.clip(np.int16(0), np.int16(255), out=noisy)


@functools.lru_cache(maxsize=2)
def _noise(deviation: float, length: int) -> Array:
    # Unlike Generator, RandomState promises the same numbers in every NumPy version.
    normal = np.random.RandomState(0).standard_normal(_NOISE_STARTS + length)
    return np.rint(normal * deviation * 255).astype(np.int16)


def _paint(images: Array, worlds: Worlds, effects: Sequence[PatchEffect], first_row: int) -> None:
    resolution = images.shape[1]
    rows, layers = np.nonzero(worlds.present)
    if not len(rows):
        return
    objects = worlds.objects(rows, layers)
    # A sharp corner shades pixels up to one pixel beyond itself.
    needed = np.minimum(np.ceil(2 * objects.radius * resolution).astype(int) + 3, resolution)
    # Small objects get small patches, in as many sizes as repay their fixed costs.
    step = -(-(np.ptp(needed) + 1) // (1 + len(rows) // _OBJECTS_FOR_A_SIZE))
    sides = needed + (needed.max() - needed) % step
    order, parts = np.lexsort((objects.shape, sides)), []
    for side in np.unique(sides).tolist():
        group = order[sides[order] == side]
        places = rows[group] + first_row, layers[group]
        parts.append(_covered(objects.take(group), *places, side, resolution, effects))
    counts, addresses, alphas, paints = (
        np.concatenate(each, -1) for each in zip(*parts, strict=True)
    )
    addresses -= first_row * images[0].size
    starts, layers, canvas = np.cumsum(counts) - counts, layers[order], images.reshape(-1)
    for layer in range(layers.max() + 1):
        members = np.flatnonzero(layers == layer)
        sizes = counts[members]
        pixels = np.repeat(starts[members] - np.cumsum(sizes) + sizes, sizes)
        pixels += np.arange(len(pixels))
        where, alpha = addresses.take(pixels), alphas.take(pixels)
        for channel, paint in enumerate(paints):
            behind = canvas[channel:].take(where).astype(np.float32)
            blended = paint.take(pixels) if effects else paint[members].repeat(sizes)
            blended = behind + alpha * (blended - behind) + np.float32(0.5)
            canvas[channel:][where] = blended.astype(np.uint8)


def _covered(
    objects: Worlds,
    rows: Array,
    layers: Array,
    side: int,
    resolution: int,
    effects: Sequence[PatchEffect],
) -> tuple[Array, Array, Array, Array]:
    """Most of a patch is empty, so only the pixels that an object covers are blended.

    Returns how many each object has; each one's address and opacity; and the red, green and blue
    of each object, or after effects of each pixel.
    """
    corner = np.rint(objects.center * resolution - side / 2).clip(0, resolution - side)
    axes = _axes(objects, corner, side, resolution)
    coverage = _coverage(objects, axes, resolution)
    shade, rgb = objects.shade[:, None], _RGB[objects.color]
    paints = (rgb + shade * np.where(shade > 0, 1 - rgb, rgb)) * 255
    if effects:
        u, v = (
            _turned(axis, slice(None)) / (objects.size[:, :1, None] * resolution) for axis in axes
        )
        patches = Patches(objects, rows, layers, u, v, coverage, paints[:, None, None])
        for effect in effects:
            patches = effect(patches)
        coverage = patches.coverage
        paints = np.broadcast_to(patches.colors, (*u.shape, 3))[coverage > 0]
    covered = np.flatnonzero(coverage > 0)
    counts = np.diff(np.searchsorted(covered, np.arange(len(rows) + 1) * side**2))
    left, top = corner.astype(np.intp).T
    # Each row of a patch moves its pixels' places by one amount.
    lines = (rows * resolution + top)[:, None] + np.arange(side)
    shifts = (lines * resolution + left[:, None]).ravel() - np.arange(lines.size) * side
    addresses = 3 * (covered + shifts.take(covered // side))
    return counts, addresses, np.minimum(coverage.ravel().take(covered), np.float32(1)), paints.T


def _axes(objects: Worlds, corner: Array, side: int, resolution: int) -> tuple[Axis, Axis]:
    """For u and for v, in pixels: what each column of a patch adds, and what each row does."""
    pixels = corner[..., None] + (np.arange(side, dtype=np.float32) + 0.5)
    x, y = (pixels - objects.center[..., None] * resolution).transpose(1, 0, 2)
    angle = objects.rotation[:, None] * np.float32(2 * np.pi)
    cosine, sine = np.cos(angle), np.sin(angle)
    return (x * cosine, y * sine), (-x * sine, y * cosine)


def _turned(axis: Axis, group: slice) -> Array:
    return axis[0][group, None, :] + axis[1][group, :, None]


def _coverage(objects: Worlds, axes: tuple[Axis, Axis], resolution: int) -> Array:
    """How much of each pixel in its patch each object covers, before clipping to 0–1.

    The objects must be in the order of their shapes.
    """
    size, side = (objects.size * resolution)[..., None, None], axes[0][0].shape[1]
    coverage = np.empty((len(objects), side, side), np.float32)
    edges = np.searchsorted(objects.shape, np.arange(len(SHAPES) + 1)).tolist()
    for shape, group in zip(
        SHAPES, itertools.starmap(slice, itertools.pairwise(edges)), strict=True
    ):
        u, v = _turned(axes[0], group), _turned(axes[1], group)
        distance = shape.distance(np.abs(u, out=u), v, size[group, 0], size[group, 1])
        np.subtract(0.5, distance, out=coverage[group])
    return coverage
