"""People's five scores on an aphasia battery."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats.tables import Choice, Row, read_table
from tfdegen.scoring.battery import SCORES

_MOST_ROWS = 100_000
# The Western Aphasia Battery's best subscore.
_BEST = 10


class BatteryProfile(NamedTuple):
    """One sitting. `scores` are in the order of `SCORES`, each from 0 to 1."""

    patient: str
    scores: np.ndarray
    visit: str = ""


def read_batteries(
    path: Path, choice: Choice | None = None, out_of: float | None = None
) -> list[BatteryProfile]:
    """From a table with a row for each sitting.

    Args:
        path: it has the columns `fluency`, `content`, `naming`, `comprehension` and `repetition`,
            and may have `patient` and `visit`.
        choice: the headers that the user has named.
        out_of: the best score. By default it is 10, or 1 where every score is a fraction of 1 that
            the Western Aphasia Battery could not give.

    Returns:
        The rows, in order.
    """
    rows = list(read_table(path, list(SCORES), ["patient", "visit"], choice=choice))
    if not 0 < len(rows) <= _MOST_ROWS:
        raise UserError(f"{path} has {len(rows):,} profiles; give from 1 to {_MOST_ROWS:,}")
    cells = np.array([[_score(row, name, out_of or _BEST) for name in SCORES] for row in rows])
    if out_of is None and cells.max() <= 1:
        # Its fluency and content are ratings in whole points.
        if not (cells[:, :2] % 1).any():
            raise UserError(f"{path}: no score is above 1; give --out_of=1 or --out_of=10")
        out_of = 1
    return [
        BatteryProfile(row.text("patient") or f"row {number}", each, row.text("visit"))
        for number, (row, each) in enumerate(zip(rows, cells / (out_of or _BEST), strict=True), 1)
    ]


def _score(row: Row, name: str, best: float) -> float:
    score = row.number(name)
    if score is None:
        raise UserError(f"{row.place}: `{name}` is blank; give the score, or remove the row")
    if not 0 <= score <= best:
        raise UserError(
            f"{row.place}: `{name}` is {score:g}; give scores from 0 to {best:g}, or give --out_of"
        )
    return score
