"""Draws batches of worlds, anti-aliased, from signed distances on a patch for each object."""

import functools
import math

import numpy as np

from tfdegen.shapeworld.draws import Array, Draws
from tfdegen.shapeworld.shapes import COLORS, SHAPES
from tfdegen.shapeworld.worlds import Worlds

_RGB = np.array([color.rgb for color in COLORS], np.float32)
_PIXELS_AT_ONCE = 2**20  # keeps the patches of one shape in the processor's cache
_NOISE_STARTS = 2**21


def render(worlds: Worlds, resolution: int = 64) -> Array:
    """uint8 images [N, resolution, resolution, 3], on black."""
    images = np.zeros((len(worlds), resolution, resolution, 3), np.uint8)
    step = max(1, 2 * _PIXELS_AT_ONCE // (resolution**2 * max(worlds.shape.shape[1] // 2, 2)))
    for start in range(0, len(worlds), step):
        _paint(images[start : start + step], worlds[start : start + step])
    return images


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


def _paint(images: Array, worlds: Worlds) -> None:
    resolution = images.shape[1]
    layers, rows = np.nonzero(worlds.present.T)
    if not len(rows):
        return
    objects = worlds[rows, layers]
    # A sharp corner shades pixels up to one pixel beyond itself.
    side = min(math.ceil(2 * objects.radius.max() * resolution) + 3, resolution)
    corner = np.rint(objects.center * resolution - side / 2).clip(0, resolution - side)
    coverage = _coverage(objects, corner, side, resolution).reshape(len(rows), -1)

    shade = objects.shade[:, None]
    rgb = _RGB[objects.color]
    paints = ((rgb + shade * np.where(shade > 0, 1 - rgb, rgb)) * 255).T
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
            blended = behind + alpha * (paint[layer].take(owner) - behind) + np.float32(0.5)
            canvas[channel:][addresses] = blended.astype(np.uint8)


def _coverage(objects: Worlds, corner: Array, side: int, resolution: int) -> Array:
    """How much of each pixel in its patch each object covers, before clipping to 0–1."""
    pixels = corner[..., None] + (np.arange(side, dtype=np.float32) + 0.5)
    x, y = (pixels - objects.center[..., None] * resolution).transpose(1, 0, 2)
    angle = objects.rotation[:, None] * np.float32(2 * np.pi)
    cosine, sine = np.cos(angle), np.sin(angle)
    u_across, u_down, v_across, v_down = x * cosine, y * sine, -x * sine, y * cosine
    size = (objects.size * resolution)[..., None, None]
    coverage = np.empty((len(objects), side, side), np.float32)
    for number, shape in enumerate(SHAPES):
        group = np.flatnonzero(objects.shape == number)
        u = u_across[group, None, :] + u_down[group, :, None]
        v = v_across[group, None, :] + v_down[group, :, None]
        coverage[group] = 0.5 - shape.distance(np.abs(u, out=u), v, size[group, 0], size[group, 1])
    return coverage
