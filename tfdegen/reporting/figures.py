"""Curves with interval bands, and heat maps. Nothing here touches pyplot or its global state."""

import dataclasses
import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib import colors, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from tfdegen.store import files

Values = Sequence[float | None]

# The first six are Okabe and Ito's, which stay apart under colour blindness. There are ten colours
# and seven markers, so seventy curves pass before a pair recurs.
_COLORS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
    "#56b4e9", "#222222", "#7b3fbf", "#8c564b", "#94a800",
)  # fmt: skip
_MARKERS = "os^DvPX"
_MOST_COLUMNS = 4


@dataclasses.dataclass(frozen=True)
class Curve:
    """Curves with one `style` share a colour and marker. A None among the values leaves a gap."""

    label: str
    x: Values
    y: Values
    low: Values | None = None
    high: Values | None = None
    style: int = 0
    dashed: bool = False


@dataclasses.dataclass(frozen=True)
class Panel:
    title: str
    curves: Sequence[Curve]
    log_scale: bool = False


def curves(
    panels: Sequence[Panel], x_label: str, *, reverse_x: bool = False, y_label: str = ""
) -> Figure:
    """A grid of panels over one legend. With a `y_label`, they share that axis."""
    rows = math.ceil(len(panels) / _MOST_COLUMNS)
    columns = math.ceil(len(panels) / rows)
    labels = {curve.label for panel in panels for curve in panel.curves}
    width = 12.0 if columns > 2 else 4.0 + 3 * columns
    longest = min(max(map(len, labels), default=0), 70)
    legend_rows = max(1, math.ceil(len(labels) / max(1, width // (0.8 + 0.075 * longest))))
    size = (width, 3.1 * rows + 0.24 * legend_rows + 0.2)
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(h_pad=0.08))
    handles: dict[str, Line2D] = {}
    for number, panel in enumerate(panels):
        shared = figure.axes[0] if y_label and number else None
        axes = figure.add_subplot(rows, columns, number + 1, sharey=shared)
        if not number % columns:
            axes.set_ylabel(_literal(y_label))
        # Many bands at full strength would hide the lines.
        opacity = min(0.18, 0.9 / max(len(panel.curves), 1))
        for curve in panel.curves:
            handles.setdefault(curve.label, _draw(axes, curve, opacity))
        _dress(axes, panel)
        axes.xaxis.set_inverted(reverse_x)
        if number + columns >= len(panels):
            axes.set_xlabel(_literal(x_label))
    figure.legend(
        handles.values(),
        [_literal(textwrap.fill(label, 70)) for label in handles],
        loc="outside lower center",
        ncols=max(1, math.ceil(len(labels) / legend_rows)),
        frameon=False,
        handlelength=3,
    )
    return figure


def heat_map(
    values: ArrayLike,
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    *,
    title: str = "",
    scale_label: str = "",
    centre: float | None = None,
    digits: int = 2,
) -> Figure:
    """Cells show their values; None or NaN is grey. Colours diverge from `centre`, if given."""
    cells = np.ma.masked_invalid(np.array(values, float))
    margin = 0.08 * max(map(len, row_labels))
    size = (max(5, 2 + margin + 0.8 * len(column_labels)), 2.2 + 0.42 * len(row_labels))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot()
    palette = matplotlib.colormaps["Blues" if centre is None else "RdBu_r"]
    image = axes.imshow(
        cells,
        cmap=palette.with_extremes(bad="#dddddd"),
        norm=None if centre is None else colors.CenteredNorm(centre),
        aspect="auto",
    )
    figure.colorbar(image, label=_literal(scale_label))
    luminance = np.asarray(image.to_rgba(cells))[..., :3] @ [0.299, 0.587, 0.114]
    for (row, column), value in np.ndenumerate(cells.filled(np.nan)):
        text = "n/a" if math.isnan(value) else f"{value:z.{digits}f}"
        color = "white" if luminance[row, column] < 0.5 else "black"
        axes.text(column, row, text, ha="center", va="center", color=color, fontsize=9)
    names = [_literal(label) for label in column_labels]
    axes.set_xticks(range(len(names)), names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(row_labels)), [_literal(label) for label in row_labels])
    axes.set_title(_literal(title), loc="left", fontweight="bold")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def encode(figure: Figure, file_format: str = "png") -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables have it in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=file_format, dpi=130)
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> bytes:
    """Writes PNG, SVG or PDF, by the path's suffix, and returns what it wrote."""
    encoded = encode(figure, path.suffix.removeprefix("."))
    with files.replacing(path) as temporary:
        temporary.write_bytes(encoded)
    return encoded


def _draw(axes: Axes, curve: Curve, band_opacity: float) -> Line2D:
    x, color = np.array(curve.x, float), _COLORS[curve.style % len(_COLORS)]
    if curve.low is not None and curve.high is not None:
        low, high = np.array(curve.low, float), np.array(curve.high, float)
        axes.fill_between(x, low, high, color=color, alpha=band_opacity, linewidth=0)
    return axes.plot(
        x,
        np.array(curve.y, float),
        color=color,
        linestyle="--" if curve.dashed else "-",
        linewidth=1.1 if curve.dashed else 1.6,
        marker=_MARKERS[curve.style % len(_MARKERS)],
        markersize=4.5,
        markerfacecolor="white" if curve.dashed else color,
    )[0]


def _dress(axes: Axes, panel: Panel) -> None:
    # A fixed `y` spares matplotlib a slow search for the title's place.
    title = f"{panel.title} (log scale)" if panel.log_scale else panel.title
    axes.set_title(_literal(title), loc="left", fontweight="bold", fontsize=11, y=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ef", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=9)
    axes.locator_params(nbins=5)
    if panel.log_scale:
        axes.set_yscale("log")
        bottom, top = axes.get_ylim()
        axes.yaxis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if top < 500 * bottom else (1,))
        )
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        axes.minorticks_off()


def _literal(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
