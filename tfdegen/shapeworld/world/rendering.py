"""Draws batches of worlds, anti-aliased, from signed distances on a patch for each object."""

import functools
import io
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from tfdegen.shapeworld.world.draws import Array, Draws
from tfdegen.shapeworld.world.shapes import COLORS, SHAPES
from tfdegen.shapeworld.world.worlds import Worlds

_RGB = np.array([color.rgb for color in COLORS], np.float32)
_PIXELS_AT_ONCE = 2**20  # keeps the patches of one shape in the processor's cache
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
    step = max(1, 2 * _PIXELS_AT_ONCE // (resolution**2 * max(worlds.shape.shape[1] // 2, 2)))
    for start in range(0, len(worlds), step):
        _paint(images[start : start + step], worlds[start : start + step], effects, start)
    return images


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
    layers, rows = np.nonzero(worlds.present.T)
    if not len(rows):
        return
    objects = worlds[rows, layers]
    # A sharp corner shades pixels up to one pixel beyond itself.
    side = min(math.ceil(2 * objects.radius.max() * resolution) + 3, resolution)
    corner = np.rint(objects.center * resolution - side / 2).clip(0, resolution - side)
    axes = _axes(objects, corner, side, resolution)
    coverage = _coverage(objects, axes, resolution)

    shade = objects.shade[:, None]
    rgb = _RGB[objects.color]
    paints = (rgb + shade * np.where(shade > 0, 1 - rgb, rgb)) * 255
    if effects:
        u, v = (
            _turned(axis, slice(None)) / (objects.size[:, :1, None] * resolution) for axis in axes
        )
        patches = Patches(objects, rows + first_row, layers, u, v, coverage, paints[:, None, None])
        for effect in effects:
            patches = effect(patches)
        coverage, paints = patches.coverage, np.broadcast_to(patches.colors, (*u.shape, 3))
    coverage, paints = coverage.reshape(len(rows), -1), np.moveaxis(paints, -1, 0)
    left, top = corner.astype(np.intp).T
    origins = ((rows * resolution + top) * resolution + left) * 3
    offsets = ((np.arange(side)[:, None] * resolution + np.arange(side)) * 3).ravel()
    canvas = images.reshape(-1)
    edges = np.searchsorted(layers, np.arange(layers[-1] + 2))
    for layer in map(slice, edges[:-1], edges[1:]):
        # Most of a patch is empty, so only the covered pixels are blended.
        covered = np.flatnonzero(coverage[layer] > 0)
        alpha = np.minimum(coverage[layer].ravel().take(covered), np.float32(1))
        owner = covered // side**2
        addresses = origins[layer].take(owner) + offsets.take(covered - owner * side**2)
        for channel, paint in enumerate(paints):
            behind = canvas[channel:].take(addresses).astype(np.float32)
            front = paint[layer].take(covered if effects else owner)
            blended = behind + alpha * (front - behind) + np.float32(0.5)
            canvas[channel:][addresses] = blended.astype(np.uint8)


def _axes(objects: Worlds, corner: Array, side: int, resolution: int) -> tuple[Axis, Axis]:
    """For u and for v, in pixels: what each column of a patch adds, and what each row does."""
    pixels = corner[..., None] + (np.arange(side, dtype=np.float32) + 0.5)
    x, y = (pixels - objects.center[..., None] * resolution).transpose(1, 0, 2)
    angle = objects.rotation[:, None] * np.float32(2 * np.pi)
    cosine, sine = np.cos(angle), np.sin(angle)
    return (x * cosine, y * sine), (-x * sine, y * cosine)


def _turned(axis: Axis, group: Array | slice) -> Array:
    return axis[0][group, None, :] + axis[1][group, :, None]


def _coverage(objects: Worlds, axes: tuple[Axis, Axis], resolution: int) -> Array:
    """How much of each pixel in its patch each object covers, before clipping to 0–1."""
    size, side = (objects.size * resolution)[..., None, None], axes[0][0].shape[1]
    coverage = np.empty((len(objects), side, side), np.float32)
    for number, shape in enumerate(SHAPES):
        group = np.flatnonzero(objects.shape == number)
        u, v = _turned(axes[0], group), _turned(axes[1], group)
        coverage[group] = 0.5 - shape.distance(np.abs(u, out=u), v, size[group, 0], size[group, 1])
    return coverage
