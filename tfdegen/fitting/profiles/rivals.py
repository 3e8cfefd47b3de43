"""The simpler accounts of a naming profile, against which a network's fit must be read."""

import collections
from collections.abc import Sequence

import numpy as np

from tfdegen.fitting.profiles import dell
from tfdegen.fitting.profiles.grids import Fit, of_attempts
from tfdegen.fitting.profiles.profile import Profile
from tfdegen.scoring.naming import ATTEMPTS

_COMPONENTS = 2


def fit_dell(profile: Profile) -> Fit:
    """Dell's s and p. His model never omits, so it is given the patient's own rate of omission."""
    attempts = Profile(
        profile.patient, of_attempts(profile.shares), profile.trials * profile.attempted
    )
    fit = dell.grid().fit(attempts)
    predicted = np.append(fit.predicted[:-1] * profile.attempted, max(0, 1 - profile.attempted))
    return Fit(fit.strengths, fit.low, fit.high, predicted)


class OtherPatients:
    """Predicts a profile's six shares from the rest of a table, without that patient's rows.

    Like Dell's model, both predictions are given the patient's own rate of omission.
    """

    def __init__(self, profiles: Sequence[Profile]) -> None:
        # Sums of outer products, from which one patient's can be taken away in constant time.
        self._moments: dict[str, np.ndarray] = collections.defaultdict(self._zeros)
        for profile in profiles:
            if profile.attempted:
                row = np.append(of_attempts(profile.shares), 1)
                self._moments[profile.patient] += np.outer(row, row)
        self._total = sum(self._moments.values(), self._zeros())

    def accuracy_alone(self, profile: Profile) -> np.ndarray | None:
        """The patient's accuracy, with the others' mix of errors. None if they made none."""
        errors = self._without(profile)[-1, 1:-1]
        if errors.sum() < 1e-9:
            return None
        correct = profile.shares[0]
        return np.append(correct, (profile.attempted - correct) * errors / errors.sum())

    def principal_components(self, profile: Profile) -> np.ndarray | None:
        """The nearest point on the plane of the others' first two. None if they span no plane."""
        moments = self._without(profile)
        count = round(moments[-1, -1])
        if count <= _COMPONENTS:
            return None
        mean = moments[-1, :-1] / count
        plane = np.linalg.eigh(moments[:-1, :-1] / count - np.outer(mean, mean))[1][
            :, -_COMPONENTS:
        ]
        return (mean + plane @ plane.T @ (of_attempts(profile.shares) - mean)) * profile.attempted

    def _without(self, profile: Profile) -> np.ndarray:
        return self._total - self._moments.get(profile.patient, 0)

    @staticmethod
    def _zeros() -> np.ndarray:
        return np.zeros((len(ATTEMPTS) + 1,) * 2)
