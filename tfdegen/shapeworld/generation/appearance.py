"""What changes a scene's look and not its meaning: clip art, textures, blur, contrast and JPEG."""

import functools
import io
import math
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from tfdegen.shapeworld.generation import clip_art
from tfdegen.shapeworld.generation.config import Appearance, DatasetConfig
from tfdegen.shapeworld.world import rendering
from tfdegen.shapeworld.world.draws import Array, Draws, scaled
from tfdegen.shapeworld.world.rendering import Patches
from tfdegen.shapeworld.world.worlds import Worlds

# How many times a pattern repeats across an object, and how much its dark parts lose.
_REPEATS, _DEPTH = 3, 0.55
# The darkest part of a tinted picture keeps this much of its colour.
_DARKEST = 0.35
# Two waves, along and across an object, to where it is dark: above 0.
_PATTERNS: dict[str, Callable[[Array, Array], Array]] = {
    "plain": lambda along, across: along * 0 - 1,
    "stripes": lambda along, across: along,
    "checks": lambda along, across: along * across,
    "spots": lambda along, across: along + across - 0.8,
}


def draw(config: DatasetConfig, worlds: Worlds, draws: Draws) -> Array:
    """Images of the worlds, as the config would have them look."""
    settings, resolution = config.appearance, config.worlds.resolution
    effects = []
    if settings.clip_art:
        side = math.ceil(config.worlds.size[1] * resolution)
        pictures = clip_art.load(settings.clip_art, settings.names, side)
        effects.append(functools.partial(_pictured, pictures, settings.tint))
    if settings.textures != Appearance.textures:
        choices = draws.child("texture").block(worlds.shape.shape[1]).T
        chosen = np.take(settings.textures, scaled(choices, len(settings.textures)))
        effects.append(functools.partial(_textured, chosen))
    images = rendering.render(worlds, resolution, effects)
    if settings.blur or settings.contrast or settings.jpeg_quality:
        for image, amounts in zip(images, draws.child("effect").block(3).T.tolist(), strict=True):
            image[...] = _filtered(Image.fromarray(image), settings, amounts)
    if config.worlds.noise:
        rendering.add_noise(images, config.worlds.noise, draws.child("noise"))
    return images


def _pictured(pictures: Array, tint: bool, patches: Patches) -> Patches:
    """A picture fills the circle as wide as its object, which the object's own place allows for."""
    from scipy import ndimage

    side = pictures.shape[1]
    places = (np.stack([patches.v, patches.u]) + 1) * side / 2 - 0.5
    sampled = np.empty((*patches.u.shape, 4), np.float32)
    for number, picture in enumerate(pictures):
        group = np.flatnonzero(patches.objects.shape == number)
        for channel in range(4):
            sampled[group, ..., channel] = ndimage.map_coordinates(
                picture[..., channel], places[:, group], order=1, mode="grid-constant"
            )
    colors = _straight(sampled)
    if tint:
        brightest = np.where(pictures[..., 3] > 0.5, _straight(pictures).mean(axis=-1), 0)
        scale = np.maximum(brightest.max(axis=(1, 2)), 1e-3)[patches.objects.shape, None, None]
        darkness = (1 - colors.mean(axis=-1) / scale).clip(0, 1) * (scale > 1e-3)
        colors = patches.colors / 255 * (1 - (1 - _DARKEST) * darkness[..., None])
    return patches._replace(coverage=sampled[..., 3], colors=colors * 255)


def _straight(premultiplied: Array) -> Array:
    colors, opacity = premultiplied[..., :3], premultiplied[..., 3:].clip(1e-3)
    return (colors / opacity).clip(0, 1)


def _textured(chosen: Array, patches: Patches) -> Patches:
    along, across = (np.cos(np.pi * _REPEATS * axis) for axis in (patches.u, patches.v))
    names, darkness = chosen[patches.rows, patches.slots], np.empty_like(along)
    for name, pattern in _PATTERNS.items():
        group = names == name
        darkness[group] = (0.5 + 1.5 * pattern(along[group], across[group])).clip(0, 1)
    return patches._replace(colors=patches.colors * (1 - _DEPTH * darkness[..., None]))


def _filtered(image: Image.Image, settings: Appearance, amounts: list[float]) -> Array:
    blur, contrast, quality = (
        limits and limits[0] + amount * (limits[1] - limits[0])
        for limits, amount in zip(
            (settings.blur, settings.contrast, settings.jpeg_quality), amounts, strict=True
        )
    )
    if blur:
        image = image.filter(ImageFilter.GaussianBlur(blur))
    if contrast:
        image = ImageEnhance.Contrast(image).enhance(contrast)
    if quality:
        encoded = io.BytesIO()
        image.save(encoded, "JPEG", quality=round(quality))
        image = Image.open(encoded)
    return np.asarray(image)
