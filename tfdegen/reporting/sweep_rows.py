"""A sweep's rows: their severities, and reading them back from its folder.

A severity is the share of the intact model's performance, above chance, that a condition loses.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.lesion import with_sites
from tfdegen.reporting import tables
from tfdegen.scoring.measures import Measure, Row, describe, measured

SEVERITY = "severity"
# Names the measure that a row's severity is of.
_BASIS = "severity_of"
_OF_LESIONS = ("lesion", "condition", "less")


def read(sweep_dir: Path) -> list[Row]:
    """Those of `pooled.csv` if there is one, or else of `results.csv`."""
    path = next(filter(Path.is_file, (sweep_dir / "pooled.csv", sweep_dir / "results.csv")), None)
    if not path:
        raise UserError(f"{sweep_dir} has no results.csv; give the folder of a finished sweep")
    rows = tables.from_csv(path, ["run", "lesion", "kind", "strength", "train_dropout"])
    # Format 1 has no such column.
    return rows if any(SEVERITY in row for row in rows) else [*with_severity(rows)]


def labelled(rows: Sequence[Row], names: Mapping[str, str] | None = None) -> list[Row]:
    """For readers: each lesion with its site, or each run and lesion by its name in `names`."""
    given = {with_sites(old): new for old, new in (names or {}).items()}

    def label(key: str, text: str) -> str:
        return given.get(with_sites(text), text if key == "run" else with_sites(text))

    return [
        {**row, **{key: label(key, row[key]) for key in ("run", *_OF_LESIONS) if row.get(key)}}
        for row in rows
    ]


def with_severity(rows: Sequence[Row], headline: Measure | None = None) -> list[dict[str, Any]]:
    """The rows, each with its severity if its run has an intact row that is better than chance."""
    measure = headline or describe(headline_of(rows) or "")
    intact = {
        row["run"]: row.get(measure.name)
        for row in rows
        # The label of a lesion that needs no strength, or of a crossed one, says so.
        if not row["strength"] and not {"[", "+"} & set(row["lesion"])
    }
    kept = [measure.retained(row.get(measure.name), intact.get(row["run"])) for row in rows]
    return [
        {**row} if share is None else {**row, SEVERITY: 1 - share, _BASIS: measure.name}
        for row, share in zip(rows, kept, strict=True)
    ]


def headline_of(rows: Sequence[Row]) -> str | None:
    """The measure that their severities are of, or else the first main one with a direction."""
    directed = [key for key in measured(rows) if describe(key).main and describe(key).direction]
    return next(filter(None, [*(row.get(_BASIS) for row in rows), *directed]), None)
