"""A patient's trajectory over lesions and relearning, and the outcome of a therapy."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tfdegen.reporting import figures, tables
from tfdegen.reporting.tables import Cell, Table
from tfdegen.scoring.measures import Row, describe
from tfdegen.scoring.therapy import STAGES, TREATED, UNTREATED

_STAGES = dict(
    zip(STAGES, ("Before the lesion", "Lesioned", "No treatment", "Therapy"), strict=True)
)
_SETS = {TREATED: "Treated words", UNTREATED: "Untreated words"}


def save_trajectory(rows: Sequence[Row], headline: str, path: Path) -> None:
    """A curve for each stage, which begins with the fall from the stage before."""
    panels = []
    for measure in (headline, "loss"):
        curves, last = [], rows[:1]
        for stage, group in itertools.groupby(rows, lambda row: row["stage"]):
            own = list(group)
            points = [*last, *own] if stage else [own[0], {**own[0], "step": rows[-1]["step"]}]
            x, y = ([row[key] for row in points] for key in ("step", measure))
            label = f"{stage}: {own[0]['lesion']}" if stage else "intact"
            curves.append(figures.Curve(label, x, y, style=stage - 1, dashed=not stage))
            last = own[-1:]
        panels.append(figures.Panel(describe(measure).label, curves))
    figures.save(functools.partial(figures.curves, panels, "Steps since the first lesion"), path)


def therapy_text(result: Mapping[str, Any]) -> str:
    """What `recover --treat` prints."""

    def line(label: str, key: str, digits: int = 2) -> list[Cell]:
        return [Cell(label), *(tables.estimate(result[name], key, digits) for name in _SETS)]

    lines = [line(label, stage) for stage, label in _STAGES.items()]
    lines.append(line("Therapy less no treatment", "effect"))
    lines += [line(f"Intrusions, {_STAGES[x].lower()}", f"{x}_intrusion", 4) for x in STAGES[2:]]
    contrast = tables.estimate(result["treated_less_untreated"], "effect")
    return "\n\n".join(
        [
            "\n".join(f"{label}: {', '.join(result['words'][x])}" for x, label in _SETS.items()),
            tables.as_text(Table(["Share said when due", *_SETS.values()], lines, 1)),
            f"The effect on treated words less that on untreated is {contrast.text} "
            f"{contrast.interval}. The 95% intervals are over the words and the simulated patients "
            f"({result['patients']}). An intrusion is a word said when not due.",
        ]
    )


def save_therapy(result: Mapping[str, Any], rows: Sequence[Row], path: Path) -> None:
    """`rows` has one for each patient and word."""
    figures.save(functools.partial(_therapy_figure, result, rows), path)


def _therapy_figure(
    result: Mapping[str, Any], rows: Sequence[Row], medium: figures.Medium
) -> Figure:
    width = min(medium.width, 8)
    figure = Figure(figsize=(width, 0.45 * width + 2 * medium.line), layout="constrained")
    axes = figure.add_subplot()
    for number, (name, label) in enumerate(_SETS.items()):
        color, _ = figures.style(number)
        x = np.arange(len(STAGES)) + 0.38 * (number - 0.5)
        means, low, high = (
            np.array([result[name][stage + end] for stage in STAGES], float)
            for end in ("", "_low", "_high")
        )
        margins = [means - low, high - means]
        axes.bar(x, means, 0.36, yerr=margins, color=color, alpha=0.6, label=label)
        own = [row for row in rows if row["set"] == name]
        for _, group in itertools.groupby(own, lambda row: row["patient"]):
            patient = np.mean([[row[stage] for stage in STAGES] for row in group], 0)
            axes.plot(x + 0.08, patient, ".", color=color, markersize=0.6 * medium.text)
    labels = [label.replace(" ", "\n", 1) for label in _STAGES.values()]
    axes.set_xticks(range(len(STAGES)), labels)
    axes.set_ylabel("Share said when due", fontsize=medium.text)
    axes.set_xlabel("Means with 95% intervals; a dot is a patient", fontsize=medium.text)
    axes.tick_params(labelsize=medium.text - 1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=medium.text)
    return figure
