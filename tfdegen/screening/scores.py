"""How well a screen's held-out scores divide the speakers."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from tfdegen.scoring import intervals
from tfdegen.scoring.intervals import SHARE, Computation, Scores, Statistic

MEASURES = ("auc", "balanced_accuracy", "sensitivity", "specificity")
# Resampling the held-out scores misses that each speaker also trains the other folds' screens,
# which can double the variance (Bates, Hastie and Tibshirani).
_WIDENING = 2**0.5


def statistic(scores: np.ndarray, is_patient: np.ndarray) -> Statistic:
    """`MEASURES`, each a mean over the rows of `scores` [screens, cases], which are log odds."""

    def of_screen(row: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
        patients, controls = (
            each / each.sum(1, keepdims=True)
            for each in (weights * is_patient, weights * ~is_patient)
        )
        ranks = np.unique(row, return_inverse=True)[1]
        tied = controls @ sparse.csr_array((np.ones(len(row)), (np.arange(len(row)), ranks)))
        below = (np.cumsum(tied, 1) - tied / 2)[:, ranks]
        found, cleared = patients @ (row > 0), controls @ (row <= 0)
        return [(patients * below).sum(1), (found + cleared) / 2, found, cleared]

    def of_all(weights: np.ndarray) -> dict[str, np.ndarray]:
        means = np.mean([of_screen(row, weights) for row in scores], 0)
        return dict(zip(MEASURES, np.clip(means, *SHARE), strict=True))

    return of_all


def estimate(scores: np.ndarray, is_patient: np.ndarray, speakers: np.ndarray) -> Scores:
    """`MEASURES`, with 95% intervals over the speakers."""
    measured = statistic(scores, is_patient)
    values, sizes = intervals.estimate(measured, len(speakers)), np.bincount(is_patient).tolist()
    trials = dict(zip(MEASURES, (sum(sizes), sum(sizes), sizes[1], sizes[0]), strict=True))
    margins = {
        name: intervals.share_margins((values[name] or 0) * count, count)
        for name, count in trials.items()
    }
    return _inferred(measured, dict.fromkeys(MEASURES, SHARE), margins, speakers)


def gain(
    scores: np.ndarray, baseline: np.ndarray, is_patient: np.ndarray, speakers: np.ndarray
) -> Scores:
    """The same for one screen less another, on the same speakers."""
    ours, theirs = statistic(scores, is_patient), statistic(baseline, is_patient)

    def difference(weights: np.ndarray) -> dict[str, np.ndarray]:
        others = theirs(weights)
        return {name: values - others[name] for name, values in ours(weights).items()}

    return _inferred(difference, dict.fromkeys(MEASURES, (-1.0, 1.0)), {}, speakers)


def _inferred(
    measured: Statistic,
    bounds: Mapping[str, intervals.Pair],
    least_margins: Mapping[str, intervals.Pair],
    speakers: np.ndarray,
) -> Scores:
    found = intervals.infer([Computation(measured, bounds, least_margins)], speakers)
    for name in MEASURES:
        for key in (f"{name}_low", f"{name}_high"):
            value, end = found[name], found[key]
            if value is not None and end is not None:
                found[key] = float(np.clip(value + _WIDENING * (end - value), *bounds[name]))
    return found
