"""A sweep's rows as curves and maps."""

import dataclasses
import functools
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tfdegen.lesion import with_sites
from tfdegen.reporting import figures, paper, tables
from tfdegen.reporting.sweep_rows import SEVERITY, headline_of, labelled
from tfdegen.scoring.measures import Row, describe

# Beyond this ratio between two lesions' largest strengths, one axis cannot show both.
_WIDEST_RATIO = 5
_FEWEST_SITES_IN_A_MAP = 3
# A site that falls this little short of a severity has reached it.
_SEVERITY_TOLERANCE = 0.03


@dataclasses.dataclass(frozen=True)
class Series:
    """One run under one lesion, weakest first. `indices` are the rows' places in the sweep."""

    label: str
    lesion: str
    style: int
    rows: Sequence[Row]
    indices: Sequence[int] = ()
    published: bool = False
    lesion_label: str = ""

    def column(self, key: str) -> list[float | None]:
        return [row.get(key) for row in self.rows]

    def curve(self, x: figures.Values, key: str) -> figures.Curve:
        y, low, high = (self.column(key + end) for end in ("", "_low", "_high"))
        return figures.Curve(self.label, x, y, low, high, self.style, dashed=self.published)


def split(rows: Sequence[Row], names: Mapping[str, str] | None = None) -> list[Series]:
    """`names` gives runs and lesions other names in the labels."""
    groups: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[row["run"], row["lesion"], row.get("schedule")].append(index)
    schedules = Counter(key[:2] for key in groups)
    runs, lesions = ({key[part] for key in groups} for part in (0, 1))
    series: list[Series] = []
    for (run, lesion, schedule), indices in groups.items():
        indices.sort(key=lambda index: rows[index]["strength"])
        # A label holds what tells this series from the others.
        (shown,) = labelled([{"run": run, "lesion": lesion}], names)
        parts = [shown["run"]] * (len(runs) > 1)
        parts += [shown["lesion"]] * (len(lesions) > 1 or len(runs) == 1)
        parts += [str(schedule)] * (schedules[run, lesion] > 1)
        label = tables.label(", ".join(parts))
        own = [rows[index] for index in indices]
        series.append(
            Series(label, lesion, len(series), own, indices, lesion_label=shown["lesion"])
        )
    return series


def needs_severity(series: Sequence[Series], measures: Sequence[str]) -> bool:
    """Whether the strengths have no common unit, and severity can stand in for one."""
    rows = [row for line in series for row in line.rows]
    is_known = all(row.get(SEVERITY) is not None for row in rows)
    has_others = bool(set(measures) - {headline_of(rows)})
    return len({row["kind"] for row in rows}) > 1 and is_known and has_others


def by_strength(series: Sequence[Series], measures: Sequence[str]) -> figures.Drawing:
    largest: dict[str, float] = defaultdict(float)
    for line in series:
        largest[line.lesion] = max(largest[line.lesion], line.rows[-1]["strength"])
    ranges = [strength for strength in largest.values() if strength > 0]
    relative = bool(ranges) and max(ranges) > _WIDEST_RATIO * min(ranges)
    if relative:
        x_label = "Strength, as a share of the largest"
    elif set(largest) == {paper.LESION}:
        x_label = "Inference dropout"
    else:
        x_label = "Strength"
    if len(largest) == 1 and len({line.rows[0]["run"] for line in series}) > 1:
        # The legend then names only the runs.
        x_label = tables.label(f"Strength of {series[0].lesion_label}")

    def strengths(line: Series) -> list[float]:
        scale = largest[line.lesion] if relative else 1
        return [row["strength"] / (scale or 1) for row in line.rows]

    lines = [*series, *_published(series)]
    panels = _panels(lines, [strengths(line) for line in lines], measures)
    return functools.partial(figures.curves, panels, x_label)


def by_severity(series: Sequence[Series], measures: Sequence[str]) -> figures.Drawing:
    """Severity is a function of the headline measure, which therefore gets no panel."""
    headline = headline_of([row for line in series for row in line.rows])
    others = [key for key in measures if key != headline] or measures
    panels = _panels(series, [line.column(SEVERITY) for line in series], others)
    return functools.partial(figures.curves, panels, "Severity (share of performance lost)")


def maps(rows: Sequence[Row], measure: str) -> list[figures.Drawing]:
    """The measure for each pair of crossed lesions, and for each kind that is at many sites."""
    grids: dict[tuple[str, str, str, str], dict[tuple[str, float], Row]] = defaultdict(dict)
    for row in rows:
        if row.get("crossed_lesion"):
            first, other = row["lesion"].partition(" + ")[0], f"{row['crossed_strength']:g}"
            key = row["run"], "", with_sites(row["crossed_lesion"]), with_sites(first)
            grids[key][other, row["strength"]] = row
        else:
            key = row["run"], row["schedule"], "Site", row["kind"]
            grids[key][row["site"], row["strength"]] = row
    several_runs, drawings = len({row["run"] for row in rows}) > 1, list[figures.Drawing]()
    described = describe(measure, rows)
    for (run, schedule, down_label, across_label), cells in grids.items():
        down = list(dict.fromkeys(name for name, _ in cells))
        across = sorted({strength for _, strength in cells})
        # Sites whose strengths were found by severity share none, and would leave it empty.
        is_full = len(cells) >= 0.75 * len(down) * len(across)
        if is_full and len(across) > 1 and len(down) >= (_FEWEST_SITES_IN_A_MAP if schedule else 2):
            draw = functools.partial(
                figures.heat_map,
                [[cells.get((y, x), {}).get(measure) for x in across] for y in down],
                list(map(tables.label, down)),
                list(map(tables.label, across)),
                title=tables.label(
                    f"{described.label}, {run}" if several_runs else described.label
                ),
                axis_labels=(tables.label(down_label), tables.label(f"Strength of {across_label}")),
                digits=min(described.digits, 2),
                log_scale=described.log_scale,
            )
            drawings.append(draw)
        elif schedule and len(down) >= _FEWEST_SITES_IN_A_MAP:
            title = f"Strength of {across_label}" + f", {run}" * several_runs
            drawings += _strengths_by_severity(list(cells.values()), tables.label(title))
    return drawings


def _strengths_by_severity(rows: Sequence[Row], title: str) -> list[figures.Drawing]:
    """The strength that each site needs for the severities that sites typically have."""
    curves: dict[str, list[tuple[float, float]]] = {row["site"]: [] for row in rows}
    for row in sorted(rows, key=lambda row: row["strength"]):
        if row["strength"] and row.get(SEVERITY) is not None:
            curves[row["site"]].append((row["strength"], row[SEVERITY]))
    ranks = itertools.zip_longest(*curves.values())
    typical = {round(float(np.median([each[1] for each in rank if each])), 2) for rank in ranks}
    if not (severities := sorted(each for each in typical if each > 0)):
        return []
    cells = np.full((len(curves), len(severities)), np.nan)
    for number, curve in enumerate(curves.values()):
        strengths, lost = zip((0, 0), *curve, strict=True)
        worst = np.maximum.accumulate(lost)
        is_reached = np.array(severities) <= worst[-1] + _SEVERITY_TOLERANCE
        cells[number, is_reached] = np.interp(severities, worst, strengths)[is_reached]
    least = min(cells[cells > 0], default=1)
    return [
        functools.partial(
            figures.heat_map,
            cells,
            list(map(tables.label, curves)),
            [f"{each:.0%}" for each in severities],
            title=title,
            axis_labels=("Site", "Severity"),
            digits=max(2, 1 - math.floor(math.log10(least))),
            log_scale=True,
        )
    ]


def _panels(
    series: Sequence[Series], xs: Sequence[figures.Values], measures: Sequence[str]
) -> list[figures.Panel]:
    panels, rows = [], [row for line in series if not line.published for row in line.rows]
    for key in measures:
        measure = describe(key, rows)
        curves = [line.curve(x, key) for line, x in zip(series, xs, strict=True)]
        curves = [curve for curve in curves if any(value is not None for value in curve.y)]
        values = [value for curve in curves for value in curve.y if value is not None]
        log_scale = measure.log_scale and 0 < 8 * min(values, default=0) < max(values)
        panels.append(figures.Panel(measure.label, curves, log_scale))
    return panels


def _published(series: Sequence[Series]) -> list[Series]:
    """The paper's curves, each in the colour of our first run with its training dropout."""
    styles = {
        line.rows[0]["train_dropout"]: line.style
        for line in reversed(series)
        if paper.is_comparable(line.rows[0])
    }
    rates = sorted({row["train_dropout"] for row in paper.TABLE_1})
    if styles and not styles.keys() & rates:
        styles = {rate: series[-1].style + 1 + number for number, rate in enumerate(rates)}
    return [
        Series(
            f"Paper, on COCO: training dropout {rate:g}",
            paper.LESION,
            styles[rate],
            [row for row in paper.TABLE_1 if row["train_dropout"] == rate],
            published=True,
        )
        for rate in rates
        if rate in styles
    ]
