"""The distribution of profiles under each explanation of a transcript, from simulated speakers."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import interpolate

from tfdegen.fitting.transcripts.profiles import Speech

# These were chosen on other runs and trials than those that `docs/results.md` reports.
_SIMULATIONS = 400
# Heavy tails, since one odd utterance moves several numbers of a profile at once.
_DEGREES_OF_FREEDOM = 10
# The share of a covariance that is given up for its diagonal, as few utterances support it.
_SHRINKAGE = 0.2
# A number that never varies under one lesion gets this share of its mean variance under all.
_FLOOR = 0.2
# A speaker's strength is seldom one of the sweep's, so each gap is divided into so many steps.
_STEPS = 4
# The variance of an interpolated centre's error, in squared gaps, times share × (1 - share).
_CURVATURE = 0.2


@dataclasses.dataclass(frozen=True)
class Spread:
    """The centre of some speakers' profiles, and two covariances around it.

    `within` is that of one speaker's parts, and shrinks as a transcript has more of them.
    `lasting` does not: it is that between speakers, and the doubt about the centre.
    """

    centre: np.ndarray
    within: np.ndarray
    lasting: np.ndarray

    @classmethod
    def of(cls, speakers: Sequence[Speech], length: int) -> Self:
        """From parts of `length` utterances. Each speaker must have more than that."""
        generator, count = np.random.default_rng(0), max(_SIMULATIONS // len(speakers), 10)
        drawn = [speech.profiles(count, length, generator) for speech in speakers]
        # Parts of a finite sample overlap, and so vary less than fresh speech would.
        within = np.mean(
            [np.cov(x.T) / (1 - length / len(s)) for x, s in zip(drawn, speakers, strict=True)], 0
        )
        centres, share = np.mean(drawn, axis=1), length / sum(map(len, speakers))
        lasting = share * within
        if len(speakers) > 1:
            # Ten speakers span few directions, so half of their spread is given to the diagonal.
            between = np.cov(centres.T)
            beyond_chance = np.diag(between - share * len(speakers) * within).clip(0)
            lasting = lasting + (between + np.diag(beyond_chance)) / 2
        return cls(centres.mean(axis=0), within, lasting)

    def of_people(self, length: int, habit: float) -> Self:
        """For speakers who differ: `habit` is their variance, over that of their utterances."""
        return dataclasses.replace(self, lasting=self.lasting + habit * length * self.within)


def along(spreads: Mapping[float, Spread]) -> Iterator[tuple[float, Spread]]:
    """The spread at each of a lesion's rising strengths, and at strengths between them."""
    yield from itertools.islice(spreads.items(), 1)
    if len(spreads) < 2:
        return
    curve = interpolate.PchipInterpolator(list(spreads), [each.centre for each in spreads.values()])
    for (low, weaker), (high, stronger) in itertools.pairwise(spreads.items()):
        gap, variances = (
            stronger.centre - weaker.centre,
            np.diag(weaker.within + stronger.within) / 2,
        )
        # On the way between two distant centres, even a number that is equal at both may stray.
        straying = np.diag(gap**2 + np.mean(gap**2 / (variances + 1e-4)) * variances)
        for share in np.arange(1, _STEPS + 1) / _STEPS:
            strength = float(low + share * (high - low))
            doubt = (
                np.outer(gap, gap) / (12 * _STEPS**2) + _CURVATURE * share * (1 - share) * straying
            )
            within = (1 - share) * weaker.within + share * stronger.within
            lasting = (1 - share) * weaker.lasting + share * stronger.lasting + doubt
            yield strength, Spread(curve(strength), within, lasting)


class Closeness(NamedTuple):
    """Each field has an entry for each spread."""

    # Less a constant that all share.
    log_likelihood: np.ndarray
    # The Mahalanobis distance, over that which one of the spread's own speakers would have.
    distance: np.ndarray


class Distributions:
    """A multivariate t distribution for each spread.

    Args:
        spreads: Of profiles of one length.
        parts: How many such lengths a transcript holds.
        size: How many of a profile's first numbers to use. By default, all.
    """

    def __init__(self, spreads: Sequence[Spread], parts: float, size: int | None = None) -> None:
        self._centres = np.array([spread.centre[:size] for spread in spreads])
        within = np.array([spread.within[:size, :size] for spread in spreads]) / parts
        seen = within + [spread.lasting[:size, :size] for spread in spreads]
        identity = np.eye(within.shape[1])
        floor = identity * (_FLOOR * within.mean(axis=0) + 1e-6)
        scales = seen * (1 - _SHRINKAGE + _SHRINKAGE * identity) + floor
        self._precisions = np.linalg.inv(scales)
        self._log_volumes = np.linalg.slogdet(scales)[1] / 2
        self._expected = (self._precisions * (seen + floor / 2)).sum(axis=(1, 2))

    def distance(self, spread: int, profile: np.ndarray) -> float:
        """From one spread alone, as in `Closeness`."""
        gap = profile - self._centres[spread]
        return float(np.sqrt(gap @ self._precisions[spread] @ gap / self._expected[spread]))

    def compare(self, profile: np.ndarray) -> Closeness:
        size, freedom = self._centres.shape[1], _DEGREES_OF_FREEDOM
        gaps = profile[:size] - self._centres
        squared = np.einsum("ni,nij,nj->n", gaps, self._precisions, gaps)
        density = -self._log_volumes - (freedom + size) / 2 * np.log1p(squared / freedom)
        return Closeness(density, np.sqrt(squared / self._expected))
