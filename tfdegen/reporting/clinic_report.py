"""The page of `tfdegen examine`: what each simulated patient says, and its scores."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tfdegen.lesion import SYNDROMES, with_sites
from tfdegen.reporting import figures, pages, tables
from tfdegen.reporting.tables import Cell, Table
from tfdegen.scoring import signs
from tfdegen.scoring.battery import LEVELS, SCORES, Sample
from tfdegen.scoring.content import CONCEPT_SCORES
from tfdegen.scoring.measures import Row, describe
from tfdegen.scoring.transcript_measures import MEASURES
from tfdegen.store import files

PAGE, _SCORES, _ANSWERS, _FIGURE = "report.html", "scores.csv", "answers.csv", "profiles"
FILES = (PAGE, _SCORES, _ANSWERS, *figures.names(_FIGURE))
_PATIENT = {"patient": "Patient"}
# The items that the page shows: scenes, and for the other tests one of each level.
_SHOWN = {"description": 3, "naming": 4, "comprehension": 4, "repetition": 4}


def write(
    folder: Path,
    rows: Sequence[Row],
    samples: Sequence[Mapping[str, Sequence[Sample]]],
    method: str,
    notes: Sequence[str],
) -> None:
    """Writes `FILES`. For each row, `samples` has every item of each test. The intact is first."""
    files.write_text(folder / _SCORES, tables.as_csv(list(map(_flat, rows))))
    answers = [
        {"patient": row["patient"], "test": test, "item": item}
        | {"asked": sample.asked, "answer": sample.answer, "score": sample.score}
        for row, tests in zip(rows, samples, strict=True)
        for test, items in tests.items()
        for item, sample in enumerate(items)
    ]
    files.write_text(folder / _ANSWERS, tables.as_csv(answers))
    levels = {
        score: _renamed(tables.build(rows, _PATIENT, [f"{score}_{n}" for n in names]), names)
        for score, names in LEVELS.items()
    }
    pages.write_page(
        folder / PAGE,
        "clinic.html",
        title="The clinic",
        method=method,
        notes=notes,
        patients=[(row["patient"], _about(row), with_sites(row["lesion"])) for row in rows],
        items={
            test: list(zip(*(tests[test][:count] for tests in samples), strict=True))
            for test, count in _SHOWN.items()
        },
        figure=figures.save(functools.partial(_profiles, rows), folder / f"{_FIGURE}.png"),
        scores=_score_table(rows),
        meanings=[describe(key) for key in (*SCORES, "quotient")],
        levels=levels,
        concepts=_concept_table(rows),
        directions=_direction_table(rows[1:]) if rows[1:] else None,
        omissions_for_an_error=signs.OMISSIONS_FOR_AN_ERROR,
    )


def summary(rows: Sequence[Row]) -> str:
    """For the terminal."""
    if len(rows) > 1:
        return tables.as_text(_score_table(rows, intervals=False))
    (row,) = rows
    keys = [key + end for key in (*SCORES, "quotient") for end in ("", "_low", "_high")]
    table = tables.as_text(tables.of_scores({key: row[key] for key in keys}, {}))
    return f"{with_sites(row['lesion'])}\n\n{table}\n\nType of aphasia: {row['aphasia_type']}"


def _about(row: Row) -> str:
    return "The undamaged network." if "signs" not in row else SYNDROMES.get(row["patient"], "")


def _score_table(rows: Sequence[Row], intervals: bool = True) -> Table:
    labels = {**_PATIENT, "aphasia_type": "Type"}
    return tables.build(rows, labels, [*SCORES, "quotient"], intervals)


def _renamed(table: Table, names: Sequence[str]) -> Table:
    return Table([table.headers[0], *map(str.capitalize, names)], table.rows, 1)


def _concept_table(rows: Sequence[Row]) -> Table:
    table = tables.build(rows, _PATIENT, [f"concepts_{score}" for score in CONCEPT_SCORES])
    verdicts = [
        ("yes" if row["signs"]["omits"] else "no") if "signs" in row else "" for row in rows
    ]
    lines = [[*line, Cell(verdict)] for line, verdict in zip(table.rows, verdicts, strict=True)]
    for name, real in ("145 healthy people", signs.HEALTHY), ("238 with aphasia", signs.APHASIA):
        shares = [f"{real[score]:.3f}" for score in CONCEPT_SCORES]
        lines.append(list(map(Cell, [name, *shares, ""])))
    return Table(["Patient", *map(str.capitalize, CONCEPT_SCORES), "Omits"], lines, 1)


def _direction_table(rows: Sequence[Row]) -> Table:
    def change(found: Mapping[str, Any] | None) -> Cell:
        if not found:
            return Cell("n/a")
        arrow = "↑" if found["difference"] > 0 else "↓"
        return Cell(arrow if found["significant"] else "–", f"{found['difference']:+.3f}")

    expected = {**signs.ALZHEIMER, "mattr": 0}
    lines = [
        [Cell(row["patient"])]
        + [change(row["signs"]["changes"].get(name)) for name in expected]
        + [Cell(f"{row['signs']['alzheimer_directions']} of {len(signs.ALZHEIMER)}")]
        for row in rows
    ]
    lines.append(
        list(map(Cell, ["People with Alzheimer's", *("–↑↓"[n] for n in expected.values()), ""]))
    )
    labels = [MEASURES.get(name, describe(name)).label for name in expected]
    return Table(["Patient", *labels, "Directions shown"], lines, 1)


def _profiles(rows: Sequence[Row], *, medium: figures.Medium) -> Figure:
    """A panel of bars for each patient."""
    columns = min(len(rows), medium.most_columns - (medium.most_columns > 2))
    lines = -(-len(rows) // columns)
    size = min(medium.width, 4.0 * columns + 1), lines * medium.line * 8
    figure = Figure(figsize=size, layout="constrained")
    labels, places = [describe(score).label for score in SCORES], range(len(SCORES))
    for number, row in enumerate(rows):
        axes = figure.add_subplot(lines, columns, number + 1)
        value, low, high = np.array(
            [[row[s + end] for s in SCORES] for end in ("", "_low", "_high")]
        )
        errors = np.maximum([value - low, high - value], 0)
        axes.barh(
            places, value, 0.7, xerr=errors, color=figures.style(number)[0], error_kw={"lw": 1}
        )
        figures.dress(axes, tables.label(row["patient"]), medium)
        axes.set(xlim=(0, 1), ylim=(len(labels) - 0.5, -0.5))
        axes.set_yticks(places, labels if not number % columns else [])
        axes.grid(axis="y", visible=False)
    return figure


def _flat(row: Row) -> Row:
    found = row.get("signs", {})
    plain = {key: value for key, value in row.items() if key not in ("signs", "notes")}
    return plain | {key: found.get(key) for key in ("omits", "alzheimer_directions")}
