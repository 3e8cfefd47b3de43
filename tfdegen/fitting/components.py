"""Accounts of one patient's profile that are made from the other patients' alone."""

import collections
from collections.abc import Iterable

import numpy as np


class Components:
    """The principal components of a table, without any one patient's rows.

    Args:
        profiles: each a patient's name, and a vector.

    >>> table = Components((f"p{n}", np.array([n, 2.0 * n])) for n in range(4))
    >>> table.nearest("p0", np.array([5.0, 0.0]), 1).round(6).tolist()
    [1.0, 2.0]
    """

    def __init__(self, profiles: Iterable[tuple[str, np.ndarray]]) -> None:
        # Sums of outer products, from which one patient's can be taken away in constant time.
        self._moments: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros((1, 1)))
        for patient, values in profiles:
            row = np.append(values, 1)
            self._moments[patient] = self._moments[patient] + np.outer(row, row)
        self._total = sum(self._moments.values(), np.zeros((1, 1)))

    def sums(self, without: str) -> np.ndarray:
        """Of the other patients' vectors."""
        return self._without(without)[-1, :-1]

    def nearest(self, without: str, values: np.ndarray, components: int) -> np.ndarray | None:
        """The nearest point in the span of the others' first few. None if they are too few."""
        moments = self._without(without)
        count = round(moments[-1, -1])
        if count <= components:
            return None
        mean = moments[-1, :-1] / count
        axes = np.linalg.eigh(moments[:-1, :-1] / count - np.outer(mean, mean))[1][:, -components:]
        return mean + axes @ axes.T @ (values - mean)

    def _without(self, patient: str) -> np.ndarray:
        return self._total - self._moments.get(patient, 0)
