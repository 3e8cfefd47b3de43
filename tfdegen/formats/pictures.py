"""Reads image files as Pillow shows them, or SVG as resvg does, and finds them in folders."""

import contextlib
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import resvg_py
from PIL import Image, ImageOps

from tfdegen.errors import UserError

# Above the 108 million of a phone, or the 102 million of a medium-format camera.
MAX_PIXELS = 120_000_000
MISSING, UNDECODABLE = "missing", "undecodable"
TOO_LARGE = f"over {MAX_PIXELS // 1_000_000} megapixels"
# Pillow reads the first by running Ghostscript, and only recognises the others.
_NOT_PICTURES = {"EPS", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}
_BAND_ROWS = 256
_SVG_SIDE = 448

# Our own limit takes the place of Pillow's warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Unreadable(UserError):
    """`reason` is `MISSING`, `UNDECODABLE` or `TOO_LARGE`."""

    def __init__(self, name: object, reason: str) -> None:
        super().__init__(f"{name} is {reason}")
        self.reason = reason


def read_picture(source: Path | bytes) -> np.ndarray:
    """The first frame, upright and with transparency laid on white, as [H, W, 3] bytes of RGB."""
    Image.init()
    formats = [kind for kind in Image.ID if kind not in _NOT_PICTURES]
    file, name = (
        (io.BytesIO(source), "the image") if isinstance(source, bytes) else (source, source)
    )
    try:
        if isinstance(file, Path) and file.suffix.lower() == ".svg":
            file = _drawn(file)
        with Image.open(file, formats=formats) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture.load()
            # Damaged EXIF data is no reason to lose the picture.
            with contextlib.suppress(Exception):
                ImageOps.exif_transpose(picture, in_place=True)
            return _as_rgb(picture)
    except FileNotFoundError:
        raise Unreadable(name, MISSING) from None
    except Image.DecompressionBombError:
        raise Unreadable(name, TOO_LARGE) from None
    except MemoryError:
        raise
    # Each of Pillow's forty readers fails on a damaged file in ways of its own.
    except Exception:
        raise Unreadable(name, UNDECODABLE) from None


def find_pictures(paths: Iterable[Path]) -> list[Path]:
    """Each file as it is, and for each folder, the image files at any depth in it, by name."""
    kinds = Image.registered_extensions().items()
    suffixes = {s for s, kind in kinds if kind in Image.OPEN and kind not in _NOT_PICTURES}
    # HEIF cannot be read, but is to be named and not passed over.
    suffixes |= {".svg", ".heic", ".heif"}
    found = []
    for path in paths:
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in suffixes
            and not file.is_dir()
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if path.is_dir() and not inside:
            raise UserError(f"{path} holds no image files; name the images themselves")
        found += inside or [path]
    return found


def _drawn(svg: Path) -> io.BytesIO:
    """As a PNG that fits a square of `_SVG_SIDE`."""
    text = svg.read_text(encoding="utf-8-sig", errors="replace")
    drawn = resvg_py.svg_to_bytes(
        text, width=_SVG_SIDE, height=_SVG_SIDE, dpi=96, skip_system_fonts="<text" not in text
    )
    return io.BytesIO(bytes(drawn))


def _as_rgb(picture: Image.Image) -> np.ndarray:
    """A band at a time, since each step of Pillow's would copy the whole of a large picture."""
    scale = _grey_scale(picture)
    pixels = np.empty((picture.height, picture.width, 3), np.uint8)
    for top in range(0, picture.height, _BAND_ROWS):
        band = picture.crop((0, top, picture.width, min(top + _BAND_ROWS, picture.height)))
        if scale:
            band = Image.fromarray(np.clip(np.asarray(band) * scale, 0, 255).astype(np.uint8))
        if band.has_transparency_data:
            colours, band = band.convert("RGBA"), Image.new("RGB", band.size, "white")
            band.paste(colours, mask=colours)
        pixels[top : top + _BAND_ROWS] = np.asarray(band.convert("RGB"))
    return pixels


def _grey_scale(picture: Image.Image) -> float | None:
    """To eight bits from deeper grey, which Pillow's own conversion would clip to white."""
    if picture.mode.startswith("I;16"):
        return 1 / 256
    if picture.mode not in ("I", "F"):
        return None
    brightest = np.asarray(picture).max()
    return 1 / 256 if brightest > 255 else 255 if picture.mode == "F" and brightest <= 1 else 1
