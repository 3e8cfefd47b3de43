"""Logistic regression on labelled speakers, to which synthetic and unlabelled ones can be added.

Synthetic speech says only how the patients of a network differ from its controls. Each source is
put on its own scale and has its own intercept, and in each the two groups weigh the same. So the
source says nothing of the label, and no difference between a network and people can be learnt.
"""

import dataclasses
import warnings

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

from tfdegen.screening.features import UNLABELLED

# The strength of the ridge, for speakers of weight 1 and features of deviation 1.
_RIDGE = 1 / 0.3
# A cohort weighs as much as this many labelled speakers, so that these outweigh it as they grow.
_COHORT_WEIGHT = 20
# Unlabelled transcripts that get a probability this far from even are given that label.
_CONFIDENT = 0.8
_FURTHEST_DEVIATION = 4
# Where more lack a measure, its absence may mark a file's format, and so its group.
_MOST_MISSING = 0.2
# A large input leaves the cohort's intercept all but free of the ridge.
_SOURCE = 10.0


@dataclasses.dataclass(frozen=True)
class Examples:
    """Transcripts on one scale. The arrays are as in `features.Measured`."""

    features: np.ndarray
    labels: np.ndarray
    speakers: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Examples:
        return Examples(self.features[rows], self.labels[rows], self.speakers[rows])

    def weights(self, total: float) -> np.ndarray:
        """Half for each group, shared equally by its speakers, however many visits each has."""
        _, cases, visits = np.unique(
            2 * self.speakers + self.labels, return_inverse=True, return_counts=True
        )
        shares = 1 / visits[cases]
        return total / 2 * shares / np.bincount(self.labels, shares)[self.labels]

    def contrast(self) -> np.ndarray:
        """The patients' mean less the controls'."""
        return (self.weights(2) * (2 * self.labels - 1)) @ self.features


def standardized(features: np.ndarray, learnt: np.ndarray) -> np.ndarray:
    """In deviations from the mean of the rows that `learnt` marks. What is missing becomes 0."""
    known = features[learnt]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        mean, deviation = np.nanmean(known, 0), np.nanstd(known, 0)
    is_usable = (np.isnan(known).mean(0) <= _MOST_MISSING) & (deviation > 1e-9)
    scores = np.nan_to_num((features - mean) / np.where(is_usable, deviation, np.inf))
    return np.clip(scores, -_FURTHEST_DEVIATION, _FURTHEST_DEVIATION)


def fit(
    people: Examples, cohort: Examples | None = None, is_oriented: bool = True
) -> tuple[np.ndarray, float]:
    """Trains a screen.

    Args:
        people: the user's transcripts. Any without a label get one round of self-training.
        cohort: a network's controls and patients.
        is_oriented: if not, either group may be the patients, and the cohort is turned to agree.

    Returns:
        The weight of each feature, and the intercept, in log odds of being a patient.
    """
    labelled, others = people[people.labels != UNLABELLED], people[people.labels == UNLABELLED]
    count = len(np.unique(labelled.speakers))
    parts = [(labelled, count, 0.0)]
    if cohort:
        if not is_oriented and labelled.contrast() @ cohort.contrast() < 0:
            cohort = dataclasses.replace(cohort, labels=1 - cohort.labels)
        parts.append((cohort, _COHORT_WEIGHT, _SOURCE))
    weights, intercept = _regress(parts)
    chances = special.expit(others.features @ weights + intercept)
    guessed = dataclasses.replace(others, labels=(chances > 0.5).astype(int))
    guessed = guessed[np.maximum(chances, 1 - chances) >= _CONFIDENT]
    if len(np.unique(guessed.labels)) < 2:
        return weights, intercept
    # A guess counts for half a label, and all of them for no more than the labels do.
    return _regress([*parts, (guessed, min(count, len(np.unique(guessed.speakers)) // 2), 0.0)])


def _regress(parts: list[tuple[Examples, int, float]]) -> tuple[np.ndarray, float]:
    """Each part has its total weight, and its input to the cohort's intercept."""
    inputs = [np.insert(each.features, 0, source, axis=1) for each, _, source in parts]
    model = LogisticRegression(alpha=_RIDGE, solver="newton-cholesky").fit(
        np.concatenate(inputs),
        np.concatenate([each.labels for each, _, _ in parts]),
        np.concatenate([each.weights(total) for each, total, _ in parts]),
    )
    return model.coef_[0, 1:], float(model.intercept_[0])
