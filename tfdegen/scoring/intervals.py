"""95% intervals that resample images, and patients where several describe the same images.

A *statistic* takes weights [resamples, observations], which say how often each observation is in
each resample, and returns for each measure its values [resamples]; NaN is undefined.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

Scores = dict[str, float | None]
Statistic = Callable[[np.ndarray], Mapping[str, np.ndarray]]
Labels = Sequence[int] | np.ndarray

RESAMPLES = 1000
_TAIL = 0.025
_FEW_EVENTS = 30
_WEIGHTS_AT_ONCE = 1 << 20


def estimate(statistic: Statistic, count: int) -> Scores:
    """The measures of the sample itself, with no interval."""
    values = _evaluate(statistic, [np.ones((1, count))])
    return {name: _number(value[0]) for name, value in values.items()}


def bootstrap(
    statistic: Statistic, images: Labels, patients: Labels | None = None, *, seed: int = 0
) -> Scores:
    """Each measure with `_low` and `_high`, by the percentile bootstrap.

    `images` and `patients` label the observations. The two are drawn independently, and an
    observation's weight is the product of its two counts (Owen's pigeonhole bootstrap).
    """
    factors = _factors(images, patients)
    generator = np.random.default_rng(seed)

    def resample() -> np.ndarray:
        weights = np.ones(len(images))
        for labels, size in factors:
            weights *= np.bincount(generator.integers(size, size=size), minlength=size)[labels]
        return weights

    def batches() -> Iterator[np.ndarray]:
        for batch in _batches(RESAMPLES if factors else 0, len(images)):
            yield np.stack([resample() for _ in batch])

    resampled = _evaluate(statistic, batches())
    scores: Scores = {}
    for name, value in estimate(statistic, len(images)).items():
        values = resampled.get(name, np.empty(0))
        values = values[np.isfinite(values)]
        bounds = np.quantile(values, [_TAIL, 1 - _TAIL]) if len(values) else (math.nan, math.nan)
        scores |= _with_bounds(name, value, *bounds)
    return scores


def jackknife(
    statistic: Statistic,
    images: Labels,
    patients: Labels | None = None,
    *,
    groups: int = 50,
    seed: int = 0,
) -> Scores:
    """As `bootstrap`, for measures of at least 0 that count distinct or rare words.

    A bootstrap resample repeats some images and misses over a third, which shifts such a measure
    far beyond its real spread. Here each resample leaves out one random group of images, or of
    patients, and repeats nothing, so weights are 0 or 1. The interval is centred on the estimate,
    and is for the measure's mean over samples of this size. The jackknife's variance errs on the
    large side (the Efron-Stein inequality).
    """
    estimates = estimate(statistic, len(images))
    factors = _factors(images, patients)
    generator = np.random.default_rng(seed)
    squared_margins = dict.fromkeys(estimates, 0.0 if factors else math.nan)
    for labels, size in factors:
        count = min(groups, size)
        group = (generator.permutation(size) % count)[labels]
        kept = ((group != batch[:, None]).astype(float) for batch in _batches(count, len(group)))
        quantile = special.stdtrit(count - 1, 1 - _TAIL)
        for name, values in _evaluate(statistic, kept).items():
            squared_margins[name] += quantile**2 * (count - 1) * values.var()
    scores: Scores = {}
    for name, value in estimates.items():
        centre, margin = value or 0.0, math.sqrt(squared_margins[name])
        scores |= _with_bounds(name, value, np.maximum(centre - margin, 0), centre + margin)
    return scores


def means(columns: Mapping[str, ArrayLike]) -> Statistic:
    """The statistic that averages each column, leaving out its NaN entries."""
    table = np.column_stack([np.asarray(column, float) for column in columns.values()])
    defined, table = ~np.isnan(table), np.nan_to_num(table)
    return lambda weights: dict(
        zip(columns, (weights @ table / (weights @ defined)).T, strict=True)
    )


def proportions(
    flags: Mapping[str, ArrayLike], images: Labels, patients: Labels | None = None, *, seed: int = 0
) -> Scores:
    """How often each flag is set, with `_low` and `_high`."""
    return widen_to_wilson(bootstrap(means(flags), images, patients, seed=seed), flags)


def widen_to_wilson(scores: Scores, flags: Mapping[str, ArrayLike]) -> Scores:
    """Mends the intervals of rare events, which resampling shrinks to a point if none was seen."""
    widened = dict(scores)
    for name, column in flags.items():
        low, high = scores[f"{name}_low"], scores[f"{name}_high"]
        if low is None or high is None:
            continue
        values = np.asarray(column, float)
        successes, trials = int(np.nansum(values)), int(np.isfinite(values).sum())
        if min(successes, trials - successes) < _FEW_EVENTS:
            least, most = wilson(successes, trials)
            low, high = min(low, least), max(high, most)
        widened |= _with_bounds(name, scores[name], low, min(high, 1))
    return widened


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a proportion of independent trials."""
    if not trials:
        return 0.0, 1.0
    z = float(special.ndtri(1 - _TAIL))
    centre = (successes + z**2 / 2) / (trials + z**2)
    margin = z * math.sqrt(successes * (trials - successes) / trials + z**2 / 4) / (trials + z**2)
    return (centre - margin if successes else 0.0, centre + margin if successes < trials else 1.0)


def _factors(images: Labels, patients: Labels | None) -> list[tuple[np.ndarray, int]]:
    """Labels renumbered from 0, with their number, for each factor that varies."""
    given = [images] if patients is None else [images, patients]
    numbered = [np.unique(labels, return_inverse=True) for labels in given]
    return [(labels, len(distinct)) for distinct, labels in numbered if len(distinct) > 1]


def _batches(resamples: int, observations: int) -> Iterator[np.ndarray]:
    step = max(1, _WEIGHTS_AT_ONCE // max(observations, 1))
    for start in range(0, resamples, step):
        yield np.arange(start, min(start + step, resamples))


def _evaluate(statistic: Statistic, batches: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        results = [statistic(weights) for weights in batches]
    names = results[0] if results else ()
    return {name: np.concatenate([result[name] for result in results]) for name in names}


def _with_bounds(name: str, value: float | None, low: float, high: float) -> Scores:
    if value is None or math.isnan(low) or math.isnan(high):
        return {name: value, f"{name}_low": None, f"{name}_high": None}
    bounds = {f"{name}_low": _number(min(low, value)), f"{name}_high": _number(max(high, value))}
    return {name: value, **bounds}


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
