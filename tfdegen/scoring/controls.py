"""Compares a group of people, or one person, with controls, on many measures at once."""

import dataclasses
import math
import statistics
from collections.abc import Iterable, Sequence

import scipy.stats

from tfdegen.scoring.measures import Row


@dataclasses.dataclass(frozen=True)
class Comparison:
    """One measure. The test's results are None where there are too few people, or none differ.

    Attributes:
        n, control_n: how many people have a value.
        difference: the mean less the controls' mean, with its 95% interval.
        effect_size: that in standard deviations: the controls' for one person, or Hedges's g.
        p: two-sided, from Welch's test or, for one person, Crawford and Howell's.
        p_adjusted: by Holm's method, over all the measures that have a p.
    """

    n: int
    mean: float
    sd: float | None
    control_n: int
    control_mean: float
    control_sd: float | None
    difference: float
    difference_low: float | None = None
    difference_high: float | None = None
    effect_size: float | None = None
    p: float | None = None
    p_adjusted: float | None = None


def compare(
    people: Sequence[Row], controls: Sequence[Row], measures: Iterable[str]
) -> dict[str, Comparison]:
    """Tests each measure that both sides have a value for.

    Args:
        people: a row of measures for each person.
        controls: the same for each control.
        measures: the keys to compare.

    >>> controls = [{"words": words} for words in (90, 100, 110)]
    >>> compare([{"words": 50}], controls, ["words"])["words"].effect_size
    -5.0
    """
    found = {}
    for name in measures:
        ours, theirs = (
            [float(row[name]) for row in rows if row[name] is not None]
            for rows in (people, controls)
        )
        if ours and theirs:
            found[name] = _test(ours, theirs)
    tested = sorted((each.p, name) for name, each in found.items() if each.p is not None)
    adjusted = 0.0
    for rank, (p, name) in enumerate(tested):
        adjusted = min(max(adjusted, p * (len(tested) - rank)), 1.0)
        found[name] = dataclasses.replace(found[name], p_adjusted=adjusted)
    return found


def _test(people: list[float], controls: list[float]) -> Comparison:
    n, m = len(people), len(controls)
    mean, control_mean = statistics.mean(people), statistics.mean(controls)
    sd, control_sd = (statistics.stdev(x) if len(x) > 1 else None for x in (people, controls))
    difference = mean - control_mean
    described = Comparison(n, mean, sd, m, control_mean, control_sd, difference)
    if control_sd is None or not (sd or control_sd):
        return described
    if sd is None:
        # The person is one more draw from the controls' population, whose spread is estimated.
        error, freedom = control_sd * math.sqrt(1 + 1 / m), m - 1.0
        effect_size = difference / control_sd
    else:
        ours, theirs = sd**2 / n, control_sd**2 / m
        error = math.sqrt(ours + theirs)
        freedom = error**4 / (ours**2 / (n - 1) + theirs**2 / (m - 1))
        pooled = math.sqrt(((n - 1) * sd**2 + (m - 1) * control_sd**2) / (n + m - 2))
        effect_size = difference / pooled * (1 - 3 / (4 * (n + m) - 9))
    margin = float(scipy.stats.t.ppf(0.975, freedom)) * error
    return dataclasses.replace(
        described,
        difference_low=difference - margin,
        difference_high=difference + margin,
        effect_size=effect_size,
        p=2 * float(scipy.stats.t.sf(abs(difference) / error, freedom)),
    )
