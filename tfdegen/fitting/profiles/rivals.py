"""The simpler accounts of a naming profile, against which a network's fit must be read."""

from collections.abc import Sequence

import numpy as np

from tfdegen.fitting.components import Components
from tfdegen.fitting.profiles import dell
from tfdegen.fitting.profiles.grids import Fit, of_attempts
from tfdegen.fitting.profiles.profile import Profile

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
        attempting = (each for each in profiles if each.attempted)
        self._table = Components((each.patient, of_attempts(each.shares)) for each in attempting)

    def accuracy_alone(self, profile: Profile) -> np.ndarray | None:
        """The patient's accuracy, with the others' mix of errors. None if they made none."""
        errors = self._table.sums(profile.patient)[1:]
        if errors.sum() < 1e-9:
            return None
        correct = profile.shares[0]
        return np.append(correct, (profile.attempted - correct) * errors / errors.sum())

    def principal_components(self, profile: Profile) -> np.ndarray | None:
        """The nearest point on the plane of the others' first two. None if they span no plane."""
        nearest = self._table.nearest(profile.patient, of_attempts(profile.shares), _COMPONENTS)
        return None if nearest is None else nearest * profile.attempted
