"""A sweep's rows as curves: each measure against the lesion's strength, and against accuracy."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Sequence

from matplotlib.figure import Figure

from tfdegen.reporting import figures, paper, tables
from tfdegen.scoring.measures import Row, describe

# Lesions are matched on the first of these that the task has.
_ACCURACIES = ("true_rate", "bleu_4")
# Beyond this ratio between two lesions' largest strengths, one axis cannot show both.
_WIDEST_RATIO = 5


@dataclasses.dataclass(frozen=True)
class Series:
    """One run under one lesion, weakest first. `indices` are the rows' places in the sweep."""

    label: str
    lesion: str
    style: int
    rows: Sequence[Row]
    indices: Sequence[int] = ()
    published: bool = False

    def column(self, key: str) -> list[float | None]:
        return [row.get(key) for row in self.rows]

    def curve(self, x: figures.Values, key: str) -> figures.Curve:
        y, low, high = (self.column(key + end) for end in ("", "_low", "_high"))
        return figures.Curve(self.label, x, y, low, high, self.style, dashed=self.published)


def split(rows: Sequence[Row]) -> list[Series]:
    groups: dict[tuple[str, str, str | None], list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[row["run"], row["lesion"], row.get("schedule")].append(index)
    schedules = Counter(key[:2] for key in groups)
    runs, lesions = ({key[part] for key in groups} for part in (0, 1))
    series: list[Series] = []
    for (run, lesion, schedule), indices in groups.items():
        indices.sort(key=lambda index: rows[index]["strength"])
        # A label holds what tells this series from the others.
        names = [run] * (len(runs) > 1) + [lesion] * (len(lesions) > 1 or len(runs) == 1)
        names += [str(schedule)] * (schedules[run, lesion] > 1)
        label = tables.label(", ".join(names))
        series.append(Series(label, lesion, len(series), [rows[i] for i in indices], indices))
    return series


def dose_response(series: Sequence[Series], measures: Sequence[str]) -> Figure:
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

    def strengths(line: Series) -> list[float]:
        scale = largest[line.lesion] if relative else 1
        return [row["strength"] / (scale or 1) for row in line.rows]

    lines = [*series, *_published(series)]
    return figures.curves(_panels(lines, [strengths(line) for line in lines], measures), x_label)


def at_matched_accuracy(series: Sequence[Series], measures: Sequence[str]) -> Figure | None:
    """Strengths of different lesions have no common unit, but the accuracy that they cost does."""
    accuracy = next((key for key in _ACCURACIES if key in measures), None)
    others = [key for key in measures if key != accuracy]
    if accuracy is None or not others or len({line.lesion for line in series}) < 2:
        return None
    panels = _panels(series, [line.column(accuracy) for line in series], others)
    return figures.curves(panels, f"{describe(accuracy).label} (falling)", reverse_x=True)


def _panels(
    series: Sequence[Series], xs: Sequence[figures.Values], measures: Sequence[str]
) -> list[figures.Panel]:
    panels = []
    for key in measures:
        measure = describe(key, [row for line in series if not line.published for row in line.rows])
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
