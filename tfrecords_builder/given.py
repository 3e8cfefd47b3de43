"""Features that the user computed, in a NumPy `.npz` file."""

import math
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from tfdegen.data import manifest
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage
from tfdegen.store import files

_NAME_KEYS = ("file_name", "file_names", "image_id", "image_ids")
# A file of more arrays than this has one for each image.
_MOST_TABLES = 32
_LAYOUT = "save it with numpy.savez(path, file_name=names, features=array)"
_UNREADABLE = (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


class GivenFeatures:
    """Either an array of names beside an array with a row for each, or an array for each name.

    An image's vector is its features. Anything of more axes is its grid, and the mean of the grid's
    cells is then its features.
    """

    def __init__(self, path: Path) -> None:
        if not zipfile.is_zipfile(path):
            raise UserError(f"--features: {path} is not an .npz file; {_LAYOUT}")
        self.path, self.sha256 = path, files.sha256(path)
        try:
            names, self._row = self._open()
            self._shape = self._row(0).shape
        except _UNREADABLE as error:
            raise self._unreadable(error) from None
        self._rows = {name: row for row, name in enumerate(names)}
        if len(self._rows) < len(names):
            twice = next(name for row, name in enumerate(names) if self._rows[name] != row)
            raise UserError(f"{path} has two rows for '{twice}'; keep one")
        first = self._arrays(0, names[0])
        grid = first["grid"].shape if "grid" in first else None
        self.description = manifest.Encoder(
            str(path.absolute()), None, "", manifest.GIVEN, 224, len(first["features"]), grid
        )

    def has(self, image: CaptionedImage) -> bool:
        return self._find(image) is not None

    def require_most(self, images: Sequence[CaptionedImage]) -> None:
        lacking = [image.file_name for image in images if not self.has(image)]
        if 2 * len(lacking) > len(images):
            raise UserError(
                f"{self.path} has no features for {len(lacking):,} of {len(images):,} images, such "
                f"as '{lacking[0]}'; its names are like '{next(iter(self._rows))}', so rename them "
                "or give --image_list"
            )

    def __getitem__(self, image: CaptionedImage) -> dict[str, np.ndarray]:
        return self._arrays(self._rows[str(self._find(image))], image.file_name)

    def _find(self, image: CaptionedImage) -> str | None:
        spellings = [image.file_name, str(PurePosixPath(image.file_name).with_suffix(""))]
        return next((name for name in [*spellings, image.image_id] if name in self._rows), None)

    def _open(self) -> tuple[list[str], Callable[[int], np.ndarray]]:
        archive = np.load(self.path)
        keys = list(archive)
        if not keys:
            raise ValueError("it has no arrays")
        name_key = next((key for key in _NAME_KEYS if key in keys), None)
        if name_key is None and len(keys) > _MOST_TABLES:
            return keys, lambda row: np.asarray(archive[keys[row]])
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            # Mapped from a copy on disk, since a file of grids may be larger than memory.
            arrays = {
                key: np.load(archive.zip.extract(f"{key}.npy", scratch), mmap_mode="r")
                for key in keys
                if f"{key}.npy" in archive.zip.namelist()
            }
        texts = [key for key, array in arrays.items() if array.dtype.kind in "SU"]
        if not (name_key := name_key or next(iter(texts), None)):
            if "features" in keys:
                raise ValueError("it does not say whose features each row holds")
            return keys, lambda row: np.asarray(archive[keys[row]])
        names = arrays.pop(name_key).ravel().tolist()
        tables = [key for key, array in arrays.items() if array.ndim > 1 and key not in texts]
        chosen = ["features"] if "features" in arrays else tables
        if len(chosen) != 1:
            raise ValueError(f"none or several of {', '.join(keys)} could be the features")
        table = arrays[chosen[0]]
        if not names or table.shape[:1] != (len(names),):
            raise ValueError(f"it has {len(names):,} names, and features of shape {table.shape}")
        spelt = [name.decode() if isinstance(name, bytes) else str(name) for name in names]
        return spelt, lambda row: np.asarray(table[row])

    def _arrays(self, row: int, name: str) -> dict[str, np.ndarray]:
        try:
            values = self._row(row)
        except _UNREADABLE as error:
            raise self._unreadable(error) from None
        if values.dtype.kind not in "fiub" or values.shape != self._shape or not values.size:
            raise UserError(
                f"{self.path} has {values.dtype} of shape {values.shape} for '{name}'; give every "
                "image numbers of one shape"
            )
        values = np.atleast_1d(values.squeeze())
        limit = float(np.finfo(np.float32 if values.ndim == 1 else np.float16).max)
        if not float(np.abs(values).max()) <= limit:
            raise UserError(
                f"{self.path} has a value for '{name}' that is not a number or is beyond "
                f"{limit:.5g}; mend or scale the features"
            )
        values = values.astype(np.float32)
        if values.ndim == 1:
            return {"features": values}
        # PyTorch puts a square grid's channels first.
        if values.ndim == 3 and values.shape[0] != values.shape[1] == values.shape[2]:
            values = values.transpose(1, 2, 0)
        grid = values.reshape(math.prod(values.shape[:-2]), *values.shape[-2:])
        return {"features": grid.mean((0, 1)), "grid": grid}

    def _unreadable(self, error: Exception) -> UserError:
        pickled = "object" in str(error).lower()
        reason = "it holds Python objects, which are not unpickled" if pickled else error
        return UserError(f"--features: cannot read {self.path}: {reason}; {_LAYOUT}")
