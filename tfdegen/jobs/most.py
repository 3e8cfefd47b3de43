"""The "most" experiment: accuracy by ratio and layout, and the Weber fraction that fits."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
import tqdm

from tfdegen import models
from tfdegen.data.scenes import SceneData
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.lesion import Condition, Study
from tfdegen.reporting import figures, findings, tables
from tfdegen.scoring import intervals, weber
from tfdegen.shapeworld import Dataset
from tfdegen.shapeworld.generation import dots
from tfdegen.shapeworld.generation.config import DOT_LAYOUTS, MOST_DOTS
from tfdegen.store import files
from tfdegen.store.files import sha256

FORMAT_VERSION = 1
_OUTPUTS = ("results.csv", "ratios.csv", "curves.png", "report.html")
# A ratio of n : n + 1 is known by its n.
_STEPS = np.arange(1, MOST_DOTS)
Row = dict[str, Any]


def most(
    workdir: Path,
    output_dir: Path,
    study: Study,
    *,
    count: int = 1800,
    split: str = "test",
    seed: int = 0,
    area_controlled: float = 1.0,
) -> list[Row]:
    """Returns the rows of `results.csv`. Every condition sees the same `count` displays of each
    layout, and a lasting lesion is that of the one patient whom `seed` names."""
    model = models.load_run(workdir)
    data = model.data
    if (
        "agree" not in model.abilities
        or not isinstance(data, SceneData)
        or not data.dataset.config.dots
    ):
        raise UserError(f"{workdir} did not learn from dots; train --config=shapeworld/most")
    config, split = data.dataset.config, data.choose_split(split)
    assert config.dots
    lesions = [Condition(), *(each for each in study.conditions(seed) if not each.is_intact)]
    for lesion in lesions:
        model.check(lesion)
    request = {
        "format_version": FORMAT_VERSION,
        "run": sha256(model.task.run.best_checkpoint),
        "lesions": schema.as_document(study),
        "settings": [count, split, seed, area_controlled],
    }
    rows: list[Row] = []
    points: list[Row] = []
    with files.exclusive(output_dir):
        files.claim(output_dir / "most.json", request, _OUTPUTS)
        for layout in tqdm.tqdm(DOT_LAYOUTS, "most", unit="layout"):
            shown = dataclasses.replace(
                config.dots, layouts=(layout,), area_controlled=area_controlled
            )
            dataset = Dataset(dataclasses.replace(config, dots=shown))
            batch = dataset.batch(range(count), seed=seed, split=split)
            more, fewer = dots.counts(batch.worlds)
            stimuli = {"images": batch.images, "sentences": batch.captions}
            for lesion in lesions:
                says_yes = model.predict("agree", [stimuli], lesion)["agreement"] > 0.5
                right, steps = says_yes == batch.labels, fewer // (more - fewer)
                condition = {"layout": layout, "condition": str(lesion)}
                rows.append(condition | _accuracy(right) | weber.fit(more, fewer, right))
                points += [
                    condition | {"fewer": n, "more": n + 1} | _accuracy(right[steps == n])
                    for n in _STEPS.tolist()
                ]
        method = (
            f"{workdir.name}: {count:,} {split} displays of each layout, seed {seed}. "
            f"In {area_controlled:.0%} of them the two colours cover equal areas."
        )
        _write(output_dir, rows, points, method)
    return rows


def table(rows: list[Row]) -> tables.Table:
    """A fraction that has only one bound is shown as that bound."""
    labels = {"layout": "Layout", "condition": "Condition"}
    built = tables.build(rows, labels, ["accuracy", "weber_fraction"])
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


def _write(folder: Path, rows: list[Row], points: list[Row], method: str) -> None:
    curves: dict[str, list[figures.Curve]] = {layout: [] for layout in DOT_LAYOUTS}
    styles = list(dict.fromkeys(row["condition"] for row in rows))
    ratios = (_STEPS / (_STEPS + 1)).tolist()
    for number, row in enumerate(rows):
        own = points[number * len(_STEPS) : (number + 1) * len(_STEPS)]
        y, low, high = ([point[f"accuracy{end}"] for point in own] for end in ("", "_low", "_high"))
        name, style = row["condition"], styles.index(row["condition"])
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
    figure = figures.curves(panels, "Smaller number / larger", y_label="Accuracy")
    files.write_text(folder / "results.csv", tables.as_csv(rows))
    files.write_text(folder / "ratios.csv", tables.as_csv(points))
    sections = [
        findings.Section("Psychometric curves", figure=figures.save(figure, folder / "curves.png")),
        findings.Section(
            "Weber fractions",
            "Brackets hold 95% intervals. With no errors, or at chance, there is only a bound.",
            table(rows),
            ["weber_fraction"],
        ),
    ]
    findings.write_findings(folder / "report.html", 'The "most" experiment', method, sections)
