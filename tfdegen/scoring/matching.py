"""Compares lesions at equal accuracy, since their strengths have no common unit."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Row = Mapping[str, Any]
SHARES = (0.75, 0.5)


def at_matched_accuracy(rows: Sequence[Row], accuracy: str) -> list[dict[str, Any]]:
    """For each run and lesion: every measure where accuracy first falls to a share of intact.

    Values are interpolated between the strengths on either side. A measure's interval is the
    envelope of its band over all the strengths at which the accuracy's band holds the target.
    """
    series = collections.defaultdict(list)
    for row in sorted(rows, key=lambda row: row["strength"]):
        series[row["run"], row["lesion"]].append(row)
    matched = [each for line in series.values() for each in _match(line, accuracy)]
    return sorted(matched, key=lambda row: -row["share_of_intact"])


def _match(line: list[Row], accuracy: str) -> Iterator[dict[str, Any]]:
    if line[0]["strength"] or not line[0].get(f"{accuracy}_low"):
        return
    strengths = [row["strength"] for row in line]
    grid = np.union1d(np.linspace(0, strengths[-1], 1001), strengths)

    def curve(key: str) -> np.ndarray:
        return np.interp(grid, strengths, np.array([row.get(key) for row in line], float))

    for share in SHARES:
        target = share * line[0][accuracy]
        crossings = [
            np.flatnonzero(curve(accuracy + end) <= target) for end in ("_low", "", "_high")
        ]
        if not len(crossings[1]):
            continue
        first, at, last = (places[0] if len(places) else len(grid) - 1 for places in crossings)
        row = {"share_of_intact": share, "run": line[0]["run"], "lesion": line[0]["lesion"]}
        row["strength"] = float(grid[at])
        for key in (key for key in line[0] if f"{key}_low" in line[0]):
            values = {
                key: curve(key)[at],
                f"{key}_low": curve(f"{key}_low")[first : last + 1].min(),
                f"{key}_high": curve(f"{key}_high")[first : last + 1].max(),
            }
            row |= {
                name: None if np.isnan(value) else float(value) for name, value in values.items()
            }
        yield row
