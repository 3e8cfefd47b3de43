"""A screen's results as tables, and its learning curve as a figure."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen.reporting import figures, tables
from tfdegen.reporting.tables import Cell, Table
from tfdegen.scoring.measures import Row

CURVE = "learning_curve"
_METHODS = {
    "real_only": "Real only",
    "augmented": "Augmented",
    "with_synthetic": "With the cohort",
    "with_unlabelled": "With unlabelled files",
}
_MEASURES = {
    "auc": "Area under the ROC curve",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}
_HEADLINES = ("auc", "balanced_accuracy")


def as_text(result: Mapping[str, Any]) -> str:
    """What `classify` prints."""
    methods = {name: result[name] for name in _METHODS if result.get(name)}
    lines = [
        [Cell(label), *(tables.estimate(each, key) for each in methods.values())]
        for key, label in _MEASURES.items()
    ]
    if len(methods) > 1:
        gains = (tables.estimate(each.get("gain", {}), "auc") for each in methods.values())
        lines.append([Cell("Area gained"), *gains])
    lines += [
        [
            Cell("Area with shuffled labels"),
            *(tables.estimate(x["shuffled"], "auc") for x in methods.values()),
        ],
        [Cell("p, against those"), *(Cell(f"{each['p']:.3f}") for each in methods.values())],
    ]
    points = {(row["speakers"], row["method"]): row for row in result[CURVE]}
    curve = [
        [Cell(str(size)), *(tables.estimate(points[size, name], "auc") for name in methods)]
        for size in dict.fromkeys(size for size, _ in points)
    ]
    headers = [_METHODS[name] for name in methods]
    groups = " against ".join(
        ", ".join(f"{count} {tables.label(label)}" for label, count in result[group].items())
        for group in ("patients", "controls")
    )
    return "\n\n".join(
        [
            f"Speakers: {groups}. Each is tested in one of {result['folds']} folds.",
            tables.as_text(Table(["With 95% intervals", *headers], lines, 1)),
            tables.as_text(Table(["Area, by speakers trained on", *headers], curve, 1)),
            f"Perplexity is that of {tables.label(result['language_model'])}. {result['caution']}",
        ]
    )


def curve_panels(rows: Sequence[Row]) -> list[figures.Panel]:
    """From rows with `speakers`, `method`, and the measures with their intervals."""
    return [figures.Panel(_MEASURES[key], [*curves(rows, key), chance(rows)]) for key in _HEADLINES]


def curves(rows: Sequence[Row], key: str) -> list[figures.Curve]:
    """One for each method."""
    found = []
    for style, (name, label) in enumerate(_METHODS.items()):
        if own := [row for row in rows if row["method"] == name]:
            x, y, low, high = (
                [row[column] for row in own]
                for column in ("speakers", key, f"{key}_low", f"{key}_high")
            )
            found.append(figures.Curve(label, x, y, low, high, style))
    return found


def chance(rows: Sequence[Row]) -> figures.Curve:
    ends = [rows[0]["speakers"], rows[-1]["speakers"]]
    return figures.Curve("Chance", ends, [0.5, 0.5], style=6, dashed=True)


def save_curve(panels: Sequence[figures.Panel], path: Path, y_label: str = "") -> None:
    x_label = "Labelled speakers trained on"
    figures.save(functools.partial(figures.curves, panels, x_label, y_label=y_label), path)
