"""The Weber fraction w: a number n is perceived with Gaussian noise of deviation w·n."""

import numpy as np
from scipy import optimize, special

from tfdegen.scoring.intervals import Scores

# From so sharp that no display here could be misjudged, to no better than a guess.
_LOG_RANGE = np.log([1e-3, 1e3])
# Half of the 95% point of χ² with one degree of freedom.
_LIKELIHOOD_DROP = special.chdtri(1, 0.05) / 2


def accuracy(more: np.ndarray, fewer: np.ndarray, fraction: float) -> np.ndarray:
    """1 − ½·erfc((n₁ − n₂) / (√2·w·√(n₁² + n₂²)))"""
    return special.ndtr(_separation(more, fewer) / fraction)


def fit(more: np.ndarray, fewer: np.ndarray, right: np.ndarray) -> Scores:
    """By maximum likelihood over the trials, with a 95% likelihood-ratio interval.

    With no errors there is only an upper bound, and at chance only a lower one. The fraction and
    the missing bound are then None.
    """
    signed = _separation(more, fewer) * np.where(right, 1, -1)

    def cost(log_fraction: float) -> float:
        return -special.log_ndtr(signed / np.exp(log_fraction)).sum()

    if right.all():
        best = _LOG_RANGE[0]
    else:
        best = optimize.minimize_scalar(cost, bounds=_LOG_RANGE, method="bounded").x
    limit = cost(best) + _LIKELIHOOD_DROP
    low, high = (
        float(np.exp(optimize.brentq(lambda x: cost(x) - limit, best, end)))
        if cost(end) > limit
        else None
        for end in _LOG_RANGE
    )
    return {
        "weber_fraction": float(np.exp(best)) if low and high else None,
        "weber_fraction_low": low,
        "weber_fraction_high": high,
    }


def _separation(more: np.ndarray, fewer: np.ndarray) -> np.ndarray:
    return (more - fewer) / np.hypot(more, fewer)
