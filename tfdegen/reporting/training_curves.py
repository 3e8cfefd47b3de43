"""A run's history as curves."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tfdegen.reporting import figures
from tfdegen.scoring.measures import describe

History = Sequence[Mapping[str, Any]]
_SPLITS = ("train", "validation", "test", "withheld")


def panel(title: str, history: History, measure: str, intact: float | None = None) -> figures.Panel:
    steps = [entry["step"] for entry in history]
    columns = {split: [entry.get(split, {}).get(measure) for entry in history] for split in _SPLITS}
    curves = [
        figures.Curve(split, steps, values, style=style)
        for style, (split, values) in enumerate(columns.items())
        if any(value is not None for value in values)
    ]
    if intact is not None:
        ends = [steps[0], steps[-1]]
        curves.append(figures.Curve("before the lesion", ends, [intact] * 2, style=6, dashed=True))
    return figures.Panel(title, curves)


def save(
    path: Path, history: History, headline: str, intact: Mapping[str, float] | None = None
) -> None:
    panels = [
        panel(describe(measure).label, history, measure, intact[measure] if intact else None)
        for measure in (headline, "loss")
    ]
    figures.save(functools.partial(figures.curves, panels, "Step"), path)
