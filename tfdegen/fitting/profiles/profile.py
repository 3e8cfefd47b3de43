"""People's naming profiles: how their responses divide among the categories."""

import dataclasses
from pathlib import Path

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats.tables import Choice, Row, read_table
from tfdegen.scoring.naming import ATTEMPTS, CATEGORIES

_TEST_LENGTH = 175
# How far from the whole a row may sum, as published shares are rounded.
_ROUNDING = 0.035
_MOST_ROWS = 100_000


@dataclasses.dataclass(frozen=True, eq=False)
class Profile:
    """One sitting of the test.

    Attributes:
        shares: of the six categories of attempts or, with omissions, of all seven.
        trials: how many responses they are shares of.
        visit: orders a patient's sittings, if the table says.
    """

    patient: str
    shares: np.ndarray
    trials: float = _TEST_LENGTH
    visit: str = ""

    @property
    def has_omissions(self) -> bool:
        return len(self.shares) == len(CATEGORIES)

    @property
    def attempted(self) -> float:
        """The share of the trials that are not omissions."""
        return float(self.shares[: len(ATTEMPTS)].sum())

    def rmsd(self, predicted: np.ndarray) -> np.ndarray:
        """Over the six categories of attempts, as Dell has it. `predicted` is [..., 6 or 7]."""
        gaps = predicted[..., : len(ATTEMPTS)] - self.shares[: len(ATTEMPTS)]
        return np.sqrt(np.mean(gaps**2, -1))


def read_profiles(path: Path, choice: Choice | None = None) -> list[Profile]:
    """From a table with a row for each sitting, and a column for each category.

    The cells are counts, proportions or percentages. `omission`, `patient`, `visit` and `trials`
    are optional. Without `trials`, proportions and percentages are taken to be of 175.
    """
    table = read_table(path, ATTEMPTS, ["omission", "patient", "visit", "trials"], choice=choice)
    rows = list(table)
    if not 0 < len(rows) <= _MOST_ROWS:
        raise UserError(f"{path} has {len(rows):,} profiles; give from 1 to {_MOST_ROWS:,}")
    categories = CATEGORIES if "omission" in table else ATTEMPTS
    cells = np.array([[_amount(row, name) for name in categories] for row in rows])
    # Whole numbers that sum to 100 in every row are percentages, and to 1, proportions.
    totals = cells.sum(1)
    wholes = [whole for whole in (1, 100) if abs(np.median(totals) / whole - 1) <= _ROUNDING]
    are_counts = (cells == cells.round()).all() and not any(
        (abs(totals / whole - 1) <= _ROUNDING).all() for whole in wholes
    )
    profiles = []
    for number, (row, amounts, total) in enumerate(zip(rows, cells, totals, strict=True), 1):
        whole = 1 if cells.max() <= 1 else 100
        if not total or not (are_counts or abs(total / whole - 1) <= _ROUNDING):
            raise UserError(
                f"{row.place}: the categories sum to {total:g}; give counts, or proportions that "
                "sum to 1 (add an `omission` column if the rest are omissions)"
            )
        trials = total if are_counts else row.number("trials")
        if trials is not None and trials < 1:
            raise UserError(f"{row.place}: `trials` is {trials:g}; give the number of responses")
        patient = row.text("patient") or f"row {number}"
        profiles.append(
            Profile(patient, amounts / total, trials or _TEST_LENGTH, row.text("visit"))
        )
    return profiles


def _amount(row: Row, category: str) -> float:
    amount = row.number(category)
    if amount is None or not 0 <= amount <= 1e9:
        found = "blank" if amount is None else f"{amount:g}"
        raise UserError(f"{row.place}: `{category}` is {found}; give a count or proportion, or 0")
    return amount
