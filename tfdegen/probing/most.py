"""The "most" experiment: accuracy by ratio and layout, and the Weber fraction that fits."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen import progress
from tfdegen.lesion import Condition, with_sites
from tfdegen.models import Model
from tfdegen.reporting import figures, findings, sweep_rows, tables
from tfdegen.scoring import intervals, weber
from tfdegen.shapeworld import Dataset, DatasetConfig
from tfdegen.shapeworld.generation import dots
from tfdegen.shapeworld.generation.config import DOT_LAYOUTS, MOST_DOTS
from tfdegen.store import files

FORMAT_1_OUTPUTS = ("results.csv", "ratios.csv", "curves.png", "report.html")
OUTPUTS = (*FORMAT_1_OUTPUTS, *figures.names("curves"))
# A ratio of n : n + 1 is known by its n.
_STEPS = np.arange(1, MOST_DOTS)
_DISPLAYS_AT_ONCE = 2000
Row = dict[str, Any]


def measure(
    model: Model, config: DatasetConfig, conditions: Sequence[Condition], **displays: Any
) -> tuple[list[Row], list[list[Row]]]:
    """Shows the same displays of each layout in every condition.

    Args:
        model: one that can agree with a caption.
        config: a data set of dots.
        conditions: the lesions.
        displays: `count`, `seed` and `split`, as for `Dataset.batches`.

    Returns:
        A row for each layout and condition, and for each of those a row for each ratio.
    """
    rows, points = [], []
    for layout in progress.bar(DOT_LAYOUTS, "most", unit="layout"):
        assert config.dots
        shown = dataclasses.replace(config.dots, layouts=(layout,))
        dataset = Dataset(dataclasses.replace(config, dots=shown))
        counts, marks = [], []
        for batch in dataset.batches(_DISPLAYS_AT_ONCE, **displays):
            stimuli = [{"images": batch.images, "sentences": batch.captions}]
            answers = [model.predict("agree", stimuli, each)["agreement"] for each in conditions]
            counts.append(dots.counts(batch.worlds))
            marks.append((np.array(answers) > 0.5) == batch.labels)
        more, fewer = np.hstack(counts)
        for condition, right in zip(conditions, np.hstack(marks), strict=True):
            labels, steps = {"layout": layout, "condition": str(condition)}, fewer // (more - fewer)
            rows.append(labels | _accuracy(right) | weber.fit(more, fewer, right))
            ratios = ((n, _accuracy(right[steps == n])) for n in _STEPS.tolist())
            points.append([labels | {"fewer": n, "more": n + 1} | each for n, each in ratios])
    return rows, points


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


def _accuracy(right: np.ndarray) -> Row:
    low, high = intervals.wilson(int(right.sum()), len(right))
    value = float(right.mean()) if len(right) else None
    return {"trials": len(right), "accuracy": value, "accuracy_low": low, "accuracy_high": high}


def write(
    folder: Path, rows: list[Row], points: list[list[Row]], method: str, notes: Sequence[str]
) -> None:
    """Writes OUTPUTS. `method` is the report's first paragraph."""
    curves: dict[str, list[figures.Curve]] = {layout: [] for layout in DOT_LAYOUTS}
    styles = list(dict.fromkeys(row["condition"] for row in rows))
    ratios = (_STEPS / (_STEPS + 1)).tolist()
    for row, own in zip(rows, points, strict=True):
        y, low, high = ([point[f"accuracy{end}"] for point in own] for end in ("", "_low", "_high"))
        name, style = with_sites(row["condition"]), styles.index(row["condition"])
        curves[row["layout"]].append(figures.Curve(name, ratios, y, low, high, style))
        if fraction := row["weber_fraction"]:
            fitted = weber.accuracy(_STEPS + 1, _STEPS, fraction).tolist()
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
