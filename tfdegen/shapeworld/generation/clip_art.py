"""A folder of transparent PNG pictures, which stand in for the shapes."""

import dataclasses
import functools
import math
import re
from pathlib import Path

import numpy as np
from PIL import Image

from tfdegen.errors import UserError
from tfdegen.shapeworld.generation.config import Appearance, DatasetConfig
from tfdegen.shapeworld.language.english import WORDS
from tfdegen.shapeworld.world.draws import Array
from tfdegen.shapeworld.world.shapes import SHAPES
from tfdegen.store import files

_RESERVED = set(WORDS).difference(*((shape.name, shape.plural) for shape in SHAPES))
_FAINT_ALPHA = 8


def resolved(config: DatasetConfig) -> DatasetConfig:
    """With the pictures' names and full path, so that a stored config means the same anywhere."""
    appearance = config.appearance
    if not appearance.clip_art:
        return config
    folder = Path(appearance.clip_art).expanduser().absolute()
    names = appearance.names or tuple(_files(folder))
    if len(names) > len(SHAPES):
        raise UserError(
            f"{folder} has {len(names)} pictures; choose up to {len(SHAPES)} in appearance.names"
        )
    for name in names:
        if not all(word.isalpha() and word.islower() for word in name.split(" ")):
            raise UserError(f"'{name}' cannot be a noun; name each picture in letters alone")
        if taken := _RESERVED.intersection(name.split()):
            raise UserError(f"'{min(taken)}' has another meaning in captions; rename '{name}'")
    appearance = dataclasses.replace(appearance, clip_art=str(folder), names=names)
    # With one distortion, "bigger" is true of the picture that is drawn bigger.
    worlds = dataclasses.replace(config.worlds, distortion=(2.0, 2.0))
    try:
        return dataclasses.replace(config, appearance=appearance, worlds=worlds)
    except ValueError as error:
        raise UserError(str(error)) from None


def load(folder: str, names: tuple[str, ...], side: int) -> Array:
    """Premultiplied RGBA [pictures, side, side, 4], from 0 to 1, inside the inscribed circle."""
    return np.stack([_picture(path, side, files.sha256(path)) for path in _paths(folder, names)])


def checksums(appearance: Appearance) -> list[str]:
    """Of each picture that a data set draws; none if it draws shapes."""
    folder = appearance.clip_art
    return list(map(files.sha256, _paths(folder, appearance.names))) if folder else []


def _paths(folder: str, names: tuple[str, ...]) -> list[Path]:
    paths = _files(Path(folder))
    if missing := [name for name in names if name not in paths]:
        raise UserError(f"{folder} has no picture named '{missing[0]}'; it has {', '.join(paths)}")
    return [paths[name] for name in names]


def _files(folder: Path) -> dict[str, Path]:
    """By name: `Ice_cream.png` is "ice cream"."""
    paths: dict[str, Path] = {}
    for path in folder.glob("[!.]*.[pP][nN][gG]"):
        name = re.sub(r"[\s_-]+", " ", path.stem.lower()).strip()
        if paths.setdefault(name, path) != path:
            raise UserError(f"{path} and {paths[name].name} are both '{name}'; rename one")
    if not paths:
        raise UserError(f"there are no PNG files in {folder}; correct appearance.clip_art")
    return dict(sorted(paths.items()))


@functools.lru_cache(maxsize=32)
def _picture(path: Path, side: int, checksum: str) -> Array:
    """The checksum is for the cache, so that a picture which has changed is read again."""
    try:
        with Image.open(path) as opened:
            image = opened.convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise UserError(f"cannot read the picture {path} ({error}); save it again") from None
    solid = np.asarray(image.getchannel("A")) > _FAINT_ALPHA
    if solid.all() or not solid.any():
        problem = "has no transparent background" if solid.all() else "is wholly transparent"
        raise UserError(f"{path} {problem}; give an object on a transparent background")
    y, x = np.nonzero(solid)
    left, top = int(x.min() + x.max() + 1) // 2, int(y.min() + y.max() + 1) // 2
    reach = math.ceil(np.hypot(x + 0.5 - left, y + 0.5 - top).max() + 0.5)
    square = image.crop((left - reach, top - reach, left + reach, top + reach)).convert("RGBa")
    return np.asarray(square.resize((side, side), Image.Resampling.BILINEAR), np.float32) / 255
