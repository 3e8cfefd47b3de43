"""95% intervals over pictures, and over patients and training runs where there are several.

A *statistic* takes weights [resamples, observations], which say how often each observation is in
each resample, and returns for each measure its values [resamples]; NaN is undefined.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

Scores = dict[str, float | None]
Statistic = Callable[[np.ndarray], Mapping[str, np.ndarray]]
Labels = Sequence[int] | np.ndarray
Pair = tuple[float, float]

RESAMPLES = 1000
JACKKNIFE_GROUPS = 50
NOT_NEGATIVE, SHARE, UNBOUNDED = (0.0, math.inf), (0.0, 1.0), (-math.inf, math.inf)
_TAIL = 0.025
_Z = float(special.ndtri(1 - _TAIL))
_FEW_EVENTS = 30
# From here on, the percentile bootstrap is within 2% of Student's interval.
_MANY_IMAGES = 100
_WEIGHTS_AT_ONCE = 1 << 20


@dataclasses.dataclass(frozen=True)
class Computation:
    """A statistic, with what its intervals need to know.

    Attributes:
        statistic: Gives the values of one or more measures for each resample.
        bounds: The range of each measure. By default, 0 and up.
        least_margins: How far below and above its estimate a measure's interval must reach,
            where resampling cannot tell: it never draws an event that the sample lacks.
        jackknife_groups: For measures that count distinct or rare things. A bootstrap resample
            repeats some pictures and misses over a third, which shifts such a measure far beyond
            its real spread. Each resample then leaves out one of so many random groups instead,
            so weights are 0 or 1, and the interval is for the mean over samples of this size.
    """

    statistic: Statistic
    bounds: Mapping[str, Pair] = dataclasses.field(default_factory=dict)
    least_margins: Mapping[str, Pair] = dataclasses.field(default_factory=dict)
    jackknife_groups: int | None = None


def infer(
    computations: Sequence[Computation],
    images: Labels,
    patients: Labels | None = None,
    runs: Labels | None = None,
    *,
    seed: int = 0,
) -> Scores:
    """Each measure with `_low` and `_high`, which are never equal.

    Pictures are resampled by the percentile bootstrap, or by the jackknife. Patients and runs are
    too few for a bootstrap, so each is left out in turn, and gives Student's margin. The margins
    add in quadrature, which errs wide (Banerjee's interval). Where each picture has one patient,
    the patients' spread holds the pictures' already, and the larger of those two margins counts.

    Args:
        computations: What to measure.
        images: The picture of each observation.
        patients: Its patient, if there are several.
        runs: Its training run, if there are several.
        seed: Decides the resamples.

    Returns:
        Values by name. One that the sample leaves undefined is None, as are its bounds.

    >>> infer([averages({"error": [False] * 100})], range(100))["error_high"]  # doctest: +ELLIPSIS
    0.03699...
    """
    pictures, *others = (_renumber(labels, len(images)) for labels in (images, patients, runs))
    count = pictures.max(initial=0) + 1
    nested = len(np.unique(pictures * len(images) + others[0])) == count
    varies = any(labels.any() for labels in (pictures, *others))
    # These come first, while METEOR's process may still be at work.
    jackknifed = [
        _left_out(each.statistic, pictures, each.jackknife_groups or 1, seed)
        for each in computations
    ]
    # One set of resamples serves them all, as drawing it costs more than most statistics do.
    resampled = _evaluate(
        _together([each.statistic for each in computations if not each.jackknife_groups]),
        _resamples(pictures, seed) if any(not c.jackknife_groups for c in computations) else [],
    )
    scores: Scores = {}
    for each, by_picture in zip(computations, jackknifed, strict=True):
        groups = each.jackknife_groups or JACKKNIFE_GROUPS
        by_patient, by_run = (_left_out(each.statistic, x, groups, seed) for x in others)
        for name, value in estimate(each.statistic, len(images)).items():
            margins, bounds = np.full(2, np.nan), each.bounds.get(name, NOT_NEGATIVE)
            if value is not None and varies:
                if each.jackknife_groups:
                    margins[:] = _student_margin(by_picture.get(name))
                else:
                    margins[:] = _percentile_margins(resampled.get(name), value, count)
                patient, run = (
                    _cluster_margins(_finite(left_out.get(name)), value, bounds)
                    for left_out in (by_patient, by_run)
                )
                margins = np.hypot((np.maximum if nested else np.hypot)(margins, patient), run)
                margins = np.maximum(margins, each.least_margins.get(name, 0))
            low, high = _interval(value, margins, bounds, count)
            scores |= {name: value, f"{name}_low": low, f"{name}_high": high}
    return scores


def estimate(statistic: Statistic, count: int) -> Scores:
    """The measures of the sample itself, with no interval."""
    values = _evaluate(statistic, [np.ones((1, count))])
    return {name: _number(value[0]) for name, value in values.items()}


def score(
    computations: Sequence[Computation],
    images: Labels,
    patients: Labels | None = None,
    runs: Labels | None = None,
    *,
    intervals: bool,
) -> Scores:
    """`infer`, or without `intervals`, the estimates alone."""
    if intervals:
        return infer(computations, images, patients, runs)
    return estimate(_together([each.statistic for each in computations]), len(images))


def means(columns: Mapping[str, ArrayLike]) -> Statistic:
    """The statistic that averages each column, leaving out its NaN entries."""
    table = np.column_stack([np.asarray(column, float) for column in columns.values()])
    defined, table = (~np.isnan(table)).astype(float), np.nan_to_num(table)
    return lambda weights: dict(
        zip(columns, (weights @ table / (weights @ defined)).T, strict=True)
    )


def averages(columns: Mapping[str, ArrayLike], **bounds: Pair) -> Computation:
    """The mean of each column of numbers or flags, leaving out its NaN entries.

    A column that `bounds` does not name is a share if it has only 0 and 1, and is otherwise taken
    to stay above 0 if it has no negative value.
    """
    least_margins = {}
    for name, column in columns.items():
        values = np.asarray(column, float)
        values = values[~np.isnan(values)]
        is_share = ((values == 0) | (values == 1)).all()
        guessed = SHARE if is_share else UNBOUNDED if (values < 0).any() else NOT_NEGATIVE
        if bounds.setdefault(name, guessed) == SHARE:
            least_margins[name] = share_margins(values.sum(), len(values))
        elif len(values) and (not np.ptp(values) or np.isfinite(bounds[name]).all()):
            least_margins[name] = _unseen_margins(values.mean(), bounds[name], len(values))
    return Computation(means(columns), bounds, least_margins)


def share_margins(successes: float, trials: int) -> Pair:
    """The least margins of a share: Wilson's, where its events or its exceptions are few."""
    share = successes / max(trials, 1)
    if min(successes, trials - successes) >= _FEW_EVENTS:
        return _unseen_margins(share, SHARE, trials)
    low, high = wilson(successes, trials)
    return share - low, high - share


def wilson(successes: float, trials: int) -> Pair:
    """Wilson's 95% interval for a proportion of independent trials."""
    if not trials:
        return SHARE
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    margin = _Z * spread / (trials + _Z**2)
    return (centre - margin if successes else 0.0, centre + margin if successes < trials else 1.0)


def _interval(
    value: float | None, margins: np.ndarray, bounds: Pair, count: int
) -> tuple[float | None, float | None]:
    if value is None or np.isnan(margins).any():
        return None, None
    if margins.sum() <= 1e-9 * max(abs(value), 1):
        margins = np.array(_unseen_margins(value, bounds, count))
    low, high = np.clip([value - margins[0], value + margins[1]], *bounds)
    return _number(min(low, value)), _number(max(high, value))


def _unseen_margins(value: float, bounds: Pair, count: int) -> Pair:
    """As if the largest share that a sample can miss lay at one end of the measure's range.

    Where the range has no end, that share is taken to differ by the value itself, or by 1.
    """
    unseen = wilson(0, count)[1]
    below, above = (
        abs(end - value) if math.isfinite(end) else max(abs(value), 1) for end in bounds
    )
    return unseen * below, unseen * above


def _percentile_margins(values: np.ndarray | None, value: float, count: int) -> np.ndarray:
    if count < 2:
        return np.zeros(2)
    if (values := _finite(values)) is None:
        return np.full(2, np.nan)
    low, high = np.quantile(values, [_TAIL, 1 - _TAIL])
    student = special.stdtrit(count - 1, 1 - _TAIL) / _Z * math.sqrt(count / (count - 1))
    return np.maximum([value - low, high - value], 0) * (student if count < _MANY_IMAGES else 1)


def _student_margin(left_out: np.ndarray | None) -> float:
    if left_out is None or len(left_out) < 2:
        return 0.0
    freedom = len(left_out) - 1
    with np.errstate(invalid="ignore"):
        return special.stdtrit(freedom, 1 - _TAIL) * np.sqrt(freedom * left_out.var())


def _cluster_margins(left_out: np.ndarray | None, value: float, bounds: Pair) -> np.ndarray:
    """Student's, which for a share must hold that on the scale of log odds too.

    Near 0 or 1, a few patients seldom include the one who has most of the exceptions.
    """
    margin = _student_margin(left_out)
    if bounds != SHARE or not 0 < value < 1:
        return np.full(2, margin)
    ends = special.expit(special.logit(value) + np.array([-1, 1]) * margin / (value - value**2))
    return np.maximum(np.abs(ends - value), margin)


def _resamples(labels: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    generator, size = np.random.default_rng(seed), labels.max(initial=0) + 1
    for batch in _batches(RESAMPLES if size > 1 else 0, len(labels)):
        draws = (np.bincount(generator.integers(size, size=size), minlength=size) for _ in batch)
        yield np.stack([counts[labels] for counts in draws], dtype=float)


def _left_out(
    statistic: Statistic, labels: np.ndarray, groups: int, seed: int
) -> dict[str, np.ndarray]:
    """The values without each random group of labels in turn. None of them, if there is one."""
    size = labels.max(initial=0) + 1
    if (count := min(groups, size)) < 2:
        return {}
    group = (np.random.default_rng(seed).permutation(size) % count)[labels]
    kept = ((group != batch[:, None]).astype(float) for batch in _batches(count, len(group)))
    return _evaluate(statistic, kept)


def _renumber(labels: Labels | None, count: int) -> np.ndarray:
    return np.zeros(count, int) if labels is None else np.unique(labels, return_inverse=True)[1]


def _together(statistics: Sequence[Statistic]) -> Statistic:
    return lambda weights: {
        name: values for each in statistics for name, values in each(weights).items()
    }


def _batches(resamples: int, observations: int) -> Iterator[np.ndarray]:
    step = max(1, _WEIGHTS_AT_ONCE // max(observations, 1))
    for start in range(0, resamples, step):
        yield np.arange(start, min(start + step, resamples))


def _evaluate(statistic: Statistic, batches: Iterable[np.ndarray]) -> dict[str, np.ndarray]:
    with np.errstate(all="ignore"):
        results = [statistic(weights) for weights in batches]
    names = results[0] if results else ()
    return {name: np.concatenate([result[name] for result in results]) for name in names}


def _finite(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None or not np.isfinite(values).any() else values[np.isfinite(values)]


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
