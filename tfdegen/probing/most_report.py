"""The tables, curves and page of the "most" experiment."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from tfdegen.lesion import with_sites
from tfdegen.probing.most import STEPS, Row
from tfdegen.reporting import figures, findings, sweep_rows, tables
from tfdegen.scoring import weber
from tfdegen.shapeworld.generation.config import DOT_LAYOUTS
from tfdegen.store import files

FORMAT_1_OUTPUTS = ("results.csv", "ratios.csv", "curves.png", "report.html")
OUTPUTS = (*FORMAT_1_OUTPUTS, *figures.names("curves"))


def table(rows: list[Row]) -> tables.Table:
    """A fraction that has only one bound is shown as that bound."""
    labels = {"layout": "Layout", "condition": "Condition"}
    built = tables.build(sweep_rows.labelled(rows), labels, ["accuracy", "weber_fraction"])
    lines = []
    for row, (*cells, fraction) in zip(rows, built.rows, strict=True):
        for sign, key in (("<", "weber_fraction_high"), (">", "weber_fraction_low")):
            if row["weber_fraction"] is None and row[key]:
                fraction = tables.Cell(f"{sign} {row[key]:.3f}")
        lines.append([*cells, fraction])
    return dataclasses.replace(built, rows=lines)


def write(
    folder: Path, rows: list[Row], points: list[list[Row]], method: str, notes: Sequence[str]
) -> None:
    """Writes OUTPUTS. `method` is the report's first paragraph."""
    curves: dict[str, list[figures.Curve]] = {layout: [] for layout in DOT_LAYOUTS}
    styles = list(dict.fromkeys(row["condition"] for row in rows))
    ratios = (STEPS / (STEPS + 1)).tolist()
    for row, own in zip(rows, points, strict=True):
        y, low, high = ([point[f"accuracy{end}"] for point in own] for end in ("", "_low", "_high"))
        name, style = with_sites(row["condition"]), styles.index(row["condition"])
        curves[row["layout"]].append(figures.Curve(name, ratios, y, low, high, style))
        if fraction := row["weber_fraction"]:
            fitted = weber.accuracy(STEPS + 1, STEPS, fraction).tolist()
            curves[row["layout"]].append(
                figures.Curve(f"{name}, fitted", ratios, fitted, style=style, dashed=True)
            )
    panels = [
        figures.Panel(layout.replace("_", " ").capitalize(), lines)
        for layout, lines in curves.items()
    ]
    figure = functools.partial(
        figures.curves, panels, "Smaller number / larger", y_label="Accuracy"
    )
    files.write_text(folder / "results.csv", tables.as_csv(rows))
    files.write_text(folder / "ratios.csv", tables.as_csv([row for own in points for row in own]))
    sections = [
        findings.Section("Psychometric curves", figure=figures.save(figure, folder / "curves.png")),
        findings.Section(
            "Weber fractions",
            "Brackets hold 95% intervals. With no errors, or at chance, there is only a bound.",
            table(rows),
            ["weber_fraction"],
        ),
    ]
    findings.write_findings(
        folder / "report.html", 'The "most" experiment', method, sections, notes
    )
