"""A model's responses over a grid of strengths, and the point of it that is nearest a patient."""

import dataclasses
import functools
import io
from pathlib import Path
from typing import Self

import numpy as np

from tfdegen.fitting.profiles.profile import Profile
from tfdegen.scoring.naming import ATTEMPTS

_FINE_CELLS = 150_000
_MOST_SUBDIVISIONS = 8
# Half of the 95th percentile of chi-squared with one degree of freedom.
_LIKELIHOOD_DROP = 1.92
# A category that a simulation never gave is rare, and not impossible.
_RAREST = 1e-3


@dataclasses.dataclass(frozen=True, eq=False)
class Fit:
    """The best strengths, their 95% intervals, and the seven shares of all trials there."""

    strengths: np.ndarray
    low: np.ndarray
    high: np.ndarray
    predicted: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False)
class Grid:
    """Simulated responses. Between levels, the shares are interpolated linearly.

    Attributes:
        names: of the strengths.
        levels: for each, the rising values that were simulated.
        shares: [levels of the first, levels of the second, ..., 7], of all trials.

    >>> ends = np.array([[1.0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1.0, 0]])
    >>> grid = Grid(("noise",), (np.array([0.0, 2.0]),), ends)
    >>> grid.fit(Profile("A", np.array([0.75, 0, 0, 0, 0, 0.25]))).strengths.tolist()
    [0.5]
    """

    names: tuple[str, ...]
    levels: tuple[np.ndarray, ...]
    shares: np.ndarray

    def fit(self, profile: Profile) -> Fit:
        """The strengths with the least squared error, and profile-likelihood intervals."""
        fine = self._fine
        shares, squares, logs = fine._trials if profile.has_omissions else fine._attempts
        shape = fine.shares.shape[:-1]
        best = np.unravel_index(np.argmin(squares - 2 * shares @ profile.shares), shape)
        likelihood = (logs @ profile.shares * profile.trials).reshape(shape)
        plausible = likelihood >= likelihood.max() - _LIKELIHOOD_DROP
        plausible[best] = True
        ranges = [
            # Widened by a cell, as the boundary lies between the last one inside and the next.
            levels[np.clip([places.min() - 1, places.max() + 1], 0, len(levels) - 1)]
            for levels, places in zip(fine.levels, np.nonzero(plausible), strict=True)
        ]
        strengths = [levels[place] for levels, place in zip(fine.levels, best, strict=True)]
        low, high = np.transpose(ranges)
        return Fit(np.array(strengths), low, high, fine.shares[best])

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez_compressed(buffer, *self.levels, names=self.names, shares=self.shares)
        return buffer.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            names = tuple(arrays["names"].tolist())
            levels = tuple(arrays[f"arr_{axis}"] for axis in range(len(names)))
            return cls(names, levels, arrays["shares"])

    @functools.cached_property
    def _fine(self) -> "Grid":
        room = (_FINE_CELLS / self.shares[..., 0].size) ** (1 / len(self.names))
        parts = int(np.clip(round(room), 1, _MOST_SUBDIVISIONS))
        shares, levels = self.shares, []
        for axis, coarse in enumerate(self.levels):
            places = np.arange((len(coarse) - 1) * parts + 1) / parts
            weights = np.maximum(0, 1 - abs(places[:, None] - np.arange(len(coarse))))
            shares = np.moveaxis(np.tensordot(weights, shares, (1, axis)), 0, axis)
            levels.append(weights @ coarse)
        return Grid(self.names, tuple(levels), shares)

    @functools.cached_property
    def _trials(self) -> tuple[np.ndarray, ...]:
        return _terms(self.shares)

    @functools.cached_property
    def _attempts(self) -> tuple[np.ndarray, ...]:
        return _terms(of_attempts(self.shares))


def of_attempts(shares: np.ndarray) -> np.ndarray:
    """[..., 7] shares of all trials as [..., 6] shares of the attempts; zeros if there are none."""
    attempts = shares[..., : len(ATTEMPTS)]
    return attempts / np.maximum(attempts.sum(-1, keepdims=True), 1e-12)


def log_shares(shares: np.ndarray) -> np.ndarray:
    """Their logarithms, with a little of the whole spread evenly so that none is infinite."""
    return np.log((shares + _RAREST) / (1 + _RAREST * shares.shape[-1]))


def _terms(shares: np.ndarray) -> tuple[np.ndarray, ...]:
    cells = shares.reshape(-1, shares.shape[-1])
    return cells, (cells**2).sum(1), log_shares(cells)
