"""Finds the strength at which a lesion has a given severity, by running it.

Strengths of different lesions have no common unit, but what they cost does. A severity is the share
of the intact model's headline measure, above chance, that is lost.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tfdegen import progress
from tfdegen.errors import UserError
from tfdegen.evaluations.examination import Examination
from tfdegen.lesion import Condition, Lesion, Series, Study

_TOLERANCE = 0.015
_MOST_TRIES = 16
_TOTAL = 0.97
_FIRST_TRY, _GROWTH = 0.25, 3


class Severity:
    """Measures the severity of conditions in one examination, each only once.

    `known` has the headline measure of those whose results are at hand.
    """

    def __init__(
        self,
        examination: Examination,
        seed: int,
        known: Mapping[Condition, float | None] | None = None,
    ) -> None:
        self._examination, self._values = examination, dict(known or {})
        self.measure = examination.headline_measure()
        self._intact = self._value(Condition.of(Lesion(seed=seed)))

    @property
    def obstacle(self) -> str | None:
        """Why no severity can be measured, if none can."""
        if self.measure.retained(self._intact, self._intact) is not None:
            return None
        return f"intact, its {self.measure.label} is no better than chance"

    def __call__(self, condition: Condition) -> float:
        if condition.is_intact:
            return 0.0
        return 1 - (
            self.measure.retained(self._value(Condition.of(condition)), self._intact) or 0.0
        )

    def strength_for(
        self, lesion: Condition, wanted: float, known: Sequence[float]
    ) -> float | None:
        return find_strength(lambda each: self(lesion.at(each)), wanted, lesion.strongest, known)

    def _value(self, condition: Condition) -> float | None:
        if condition not in self._values:
            self._values[condition] = self._examination.trial(condition)
        return self._values[condition]


def find_strength(
    severity: Callable[[float], float], wanted: float, strongest: float, known: Sequence[float] = ()
) -> float | None:
    """The weakest strength with about this severity; None if even the strongest falls short.

    Args:
        severity: of a strength. It may be noisy, and rise in steps.
        wanted: from 0 to 1.
        strongest: the largest strength.
        known: strengths that are cheap to ask about.

    >>> find_strength(lambda strength: min(1, 100 * strength), 0.5, strongest=1)
    0.005
    """
    tried = {0.0: 0.0} | {strength: severity(strength) for strength in known}
    for _ in range(_MOST_TRIES):
        if min(abs(value - wanted) for value in tried.values()) <= _TOLERANCE:
            break
        guess = _next_guess(tried, wanted, strongest)
        if guess in tried:
            break
        tried[guess] = severity(guess)
    if max(tried.values()) < wanted - _TOLERANCE:
        return None
    return min(sorted(filter(None, tried)), key=lambda strength: abs(tried[strength] - wanted))


def _next_guess(tried: Mapping[float, float], wanted: float, strongest: float) -> float:
    high = min((strength for strength, value in tried.items() if value >= wanted), default=None)
    if high is None:
        return min(float(f"{max(_GROWTH * max(tried), _FIRST_TRY):.3g}"), strongest)
    low = max(strength for strength in tried if strength < high)
    # Away from both ends, or a curve that bends would keep one of them for ever.
    share = np.clip((wanted - tried[low]) / (tried[high] - tried[low]), 0.15, 0.85)
    if tried[high] > _TOTAL:
        # All was lost, perhaps long before that strength.
        share = min(share, 0.4)
    return float(f"{low + share * (high - low):.3g}")


def settle(study: Study, examinations: Sequence[Examination], seed: int) -> Study:
    """The study with a series for each of its `sites`, and strengths for its `severities`.

    With several models, a strength has that severity on average. A severity that a lesion cannot
    reach gets its greatest strength.
    """
    sites = examinations[0].model.sites()
    series = [each for listed in study.lesions for each in listed.by_site(sites)]
    for each in series:
        for examination in examinations:
            for condition in each.conditions(seed):
                # A series of severities has only the strength 0 so far, which any site takes.
                examination.check(condition.at(1e-9) if each.severities else condition)
    if any(each.severities or (each.crossed and each.crossed.severities) for each in series):
        severities = [Severity(examination, seed) for examination in examinations]
        for examination, severity in zip(examinations, severities, strict=True):
            if severity.obstacle:
                raise UserError(
                    f"{examination.model.name} has no severities to match: {severity.obstacle}; "
                    "train it further, or give `strengths`"
                )
        found = progress.bar(series, "finding strengths", unit="lesion", delay=1)
        series = [_with_strengths(each, severities, seed) for each in found]
    return dataclasses.replace(study, lesions=tuple(series))


def _with_strengths(series: Series, severities: Sequence[Severity], seed: int) -> Series:
    lesion, asked = series.uncrossed(seed)[0], list[float]()

    def mean(strength: float) -> float:
        asked.append(strength)
        return float(np.mean([each(lesion.at(strength)) for each in severities]))

    strongest, strengths = lesion.strongest, list(series.strengths)
    for wanted in series.severities:
        strengths.append(find_strength(mean, wanted, strongest, sorted(set(asked))) or strongest)
    crossed = series.crossed and _with_strengths(series.crossed, severities, seed)
    return dataclasses.replace(
        series, strengths=tuple(dict.fromkeys(strengths)), severities=(), crossed=crossed
    )
