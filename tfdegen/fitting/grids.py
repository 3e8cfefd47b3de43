"""A model's results over a grid of lesions' strengths, kept in its run's folder."""

import contextlib
import dataclasses
import functools
import io
import sys
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion import Lesion
from tfdegen.store import files
from tfdegen.store.folder import digest
from tfdegen.store.runs import Run

_FINE_CELLS = 150_000
_MOST_SUBDIVISIONS = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Grid:
    """Between levels, the results are interpolated linearly.

    Attributes:
        names: of the strengths.
        levels: for each, the rising values that were simulated.
        values: [levels of the first, levels of the second, ..., results].

    >>> grid = Grid(("noise",), (np.array([0.0, 2.0]),), np.array([[1.0, 1.0], [0.0, 0.5]]))
    >>> grid.nearest(np.array([0.75, 0.875]))[0].tolist()
    [0.5]
    """

    names: tuple[str, ...]
    levels: tuple[np.ndarray, ...]
    values: np.ndarray

    def nearest(self, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The strengths with the least squared error, and the results there."""
        fine = self.fine
        errors = fine._squares - 2 * fine.values @ wanted
        best = np.unravel_index(np.argmin(errors), errors.shape)
        return fine.strengths_at(best), fine.values[best]

    def strengths_at(self, cell: Iterable[np.intp]) -> np.ndarray:
        return np.array([levels[place] for levels, place in zip(self.levels, cell, strict=True)])

    @functools.cached_property
    def fine(self) -> Self:
        """With more levels between these."""
        room = (_FINE_CELLS / self.values[..., 0].size) ** (1 / len(self.names))
        parts = int(np.clip(round(room), 1, _MOST_SUBDIVISIONS))
        values, levels = self.values, []
        for axis, coarse in enumerate(self.levels):
            places = np.arange((len(coarse) - 1) * parts + 1) / parts
            weights = np.maximum(0, 1 - abs(places[:, None] - np.arange(len(coarse))))
            values = np.moveaxis(np.tensordot(weights, values, (1, axis)), 0, axis)
            levels.append(weights @ coarse)
        return type(self)(self.names, tuple(levels), np.ascontiguousarray(values))

    @classmethod
    def kept(cls, run: Run, identity: object, simulate: Callable[[], Self]) -> Self:
        """The run's grid for this `identity`, which is simulated only the first time."""
        path = run.fitting_grid(digest(identity))
        with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return cls._load(path)
        grid, buffer = simulate(), io.BytesIO()
        np.savez_compressed(buffer, *grid.levels, names=grid.names, values=grid.values)
        try:
            with files.replacing(path) as temporary:
                temporary.write_bytes(buffer.getvalue())
        except OSError as error:
            print(f"The grid was not kept for next time: {error}", file=sys.stderr)
        return grid

    @classmethod
    def _load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            names = tuple(arrays["names"].tolist())
            levels = tuple(arrays[f"arr_{axis}"] for axis in range(len(names)))
            return cls(names, levels, arrays["values"])

    @functools.cached_property
    def _squares(self) -> np.ndarray:
        return (self.values**2).sum(-1)


def run_identity(run: Run) -> object:
    return [files.sha256(run.best_checkpoint), schema.as_document(run.config)]


def require_growing(lesions: Iterable[Lesion]) -> None:
    for lesion in lesions:
        if lesion.schedule == "patient" or lesion.units:
            raise UserError(
                f"{lesion.label} does not grow with its strength, so cannot be fitted; name no "
                "units, and give schedule=progressive in place of patient"
            )
