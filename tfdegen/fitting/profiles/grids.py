"""A model's responses over a grid of strengths, and the point of it that is nearest a patient."""

import dataclasses
import functools

import numpy as np

from tfdegen.fitting.grids import Grid
from tfdegen.fitting.profiles.profile import Profile
from tfdegen.scoring.naming import ATTEMPTS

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


class ShareGrid(Grid):
    """Its values are the seven shares of all trials.

    >>> ends = np.array([[1.0, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1.0, 0]])
    >>> grid = ShareGrid(("noise",), (np.array([0.0, 2.0]),), ends)
    >>> grid.fit(Profile("A", np.array([0.75, 0, 0, 0, 0, 0.25]))).strengths.tolist()
    [0.5]
    """

    def fit(self, profile: Profile) -> Fit:
        """The strengths with the least squared error, and profile-likelihood intervals."""
        fine = self.fine
        shares, squares, logs = fine._trials if profile.has_omissions else fine._attempts
        shape = fine.values.shape[:-1]
        best = np.unravel_index(np.argmin(squares - 2 * shares @ profile.shares), shape)
        likelihood = (logs @ profile.shares * profile.trials).reshape(shape)
        plausible = likelihood >= likelihood.max() - _LIKELIHOOD_DROP
        plausible[best] = True
        ranges = [
            # Widened by a cell, as the boundary lies between the last one inside and the next.
            levels[np.clip([places.min() - 1, places.max() + 1], 0, len(levels) - 1)]
            for levels, places in zip(fine.levels, np.nonzero(plausible), strict=True)
        ]
        low, high = np.transpose(ranges)
        return Fit(fine.strengths_at(best), low, high, fine.values[best])

    @functools.cached_property
    def _trials(self) -> tuple[np.ndarray, ...]:
        return _terms(self.values)

    @functools.cached_property
    def _attempts(self) -> tuple[np.ndarray, ...]:
        return _terms(of_attempts(self.values))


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
