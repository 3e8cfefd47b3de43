"""Curves with interval bands, and heat maps. Nothing here touches pyplot or its global state."""

import dataclasses
import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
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

# Okabe and Ito's seven, then three of Tol's, which stay apart under colour blindness. With seven
# markers, seventy curves pass before a pair recurs.
_COLORS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
    "#56b4e9", "#222222", "#882255", "#999933", "#332288",
)  # fmt: skip
_MARKERS = "os^DvPX"
_FORMATS = ("png", "pdf", "svg")
# With no dates or random names, the same results make the same file. Journals refuse Type 3.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
_SAVING = {"svg.hashsalt": "tfdegen", "svg.fonttype": "none", "pdf.fonttype": 42}


@dataclasses.dataclass(frozen=True)
class Medium:
    """Where a figure will be seen. Lengths are in inches, and the size of text in points."""

    width: float
    most_columns: int
    panel_height: float
    text: float

    @property
    def letter(self) -> float:
        """About the width of a letter."""
        return 0.0078 * self.text

    @property
    def line(self) -> float:
        """The height of a line of text, with the space around it."""
        return 0.024 * self.text


SCREEN, COLUMN = Medium(12.0, 4, 3.1, 10), Medium(3.4, 2, 1.35, 7)
# Makes a figure, given the keyword `medium`: `curves` or `heat_map`, with the other arguments set.
Drawing = Callable[..., Figure]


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
    panels: Sequence[Panel], x_label: str, *, y_label: str = "", medium: Medium = SCREEN
) -> Figure:
    """A grid of panels over one legend. With a `y_label`, they share that axis."""
    rows = math.ceil(len(panels) / medium.most_columns)
    columns = math.ceil(len(panels) / rows)
    width = medium.width if columns > 2 else min(medium.width, 4.0 + 3 * columns)
    letters = min(int(width / medium.letter) - 12, 70)
    labels = {c.label: textwrap.wrap(c.label, letters) or [""] for p in panels for c in p.curves}
    longest = max((len(line) for lines in labels.values() for line in lines), default=0)
    across = max(1, int(width / (medium.letter * (longest + 7))))
    legend_rows = max(1, math.ceil(len(labels) / across))
    legend_lines = legend_rows + sum(len(lines) - 1 for lines in labels.values())
    panel_height = max(medium.panel_height, min(0.55 * width / columns, 2))
    size = (width, panel_height * rows + medium.line * (0.9 * legend_lines + 2))
    figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(h_pad=medium.line / 3))
    handles: dict[str, Line2D] = {}
    for number, panel in enumerate(panels):
        shared = figure.axes[0] if y_label and number else None
        axes = figure.add_subplot(rows, columns, number + 1, sharey=shared)
        if not number % columns:
            axes.set_ylabel(literal(y_label), fontsize=medium.text)
        # Many bands at full strength would hide the lines.
        opacity = min(0.18, 0.9 / max(len(panel.curves), 1))
        for curve in panel.curves:
            handles.setdefault(curve.label, _draw(axes, curve, opacity, medium))
        letters = int(0.75 * width / columns / medium.letter)
        title = f"{panel.title} (log scale)" if panel.log_scale else panel.title
        dress(axes, textwrap.fill(title, letters), medium)
        if panel.log_scale:
            _make_logarithmic(axes)
        if number + columns >= len(panels):
            axes.set_xlabel(literal(textwrap.fill(x_label, letters + 4)), fontsize=medium.text)
    figure.legend(
        handles.values(),
        [literal("\n".join(labels[label])) for label in handles],
        loc="outside lower center",
        ncols=max(1, math.ceil(len(labels) / legend_rows)),
        frameon=False,
        handlelength=2.5,
        columnspacing=1.2,
        fontsize=medium.text,
    )
    return figure


def heat_map(
    values: ArrayLike | Sequence[Values],
    row_labels: Sequence[str],
    column_labels: Sequence[str],
    *,
    title: str = "",
    scale_label: str = "",
    axis_labels: tuple[str, str] = ("", ""),
    centre: float | None = None,
    furthest: float | None = None,
    digits: int = 2,
    log_scale: bool = False,
    medium: Medium = SCREEN,
) -> Figure:
    """Cells show their values, and one that is None or NaN is grey.

    Colours diverge from `centre`, if given, and are deepest at `furthest` from it. `axis_labels`
    are for the rows and the columns. The two change places where the map would not fit otherwise.
    With `log_scale`, values that span a decade or so are coloured by their logarithm.
    """
    cells = np.ma.masked_invalid(np.array(values, float))
    cell_width = medium.letter * (digits + 2.9)

    def width_for(rows: Sequence[str], columns: Sequence[str]) -> float:
        return medium.letter * (max(map(len, rows)) + 1) + cell_width * len(columns)

    if width_for(row_labels, column_labels) > max(
        medium.width, width_for(column_labels, row_labels)
    ):
        cells, row_labels, column_labels = cells.T, column_labels, row_labels
        axis_labels = axis_labels[::-1]
    needed, longest = width_for(row_labels, column_labels), max(map(len, column_labels))
    width = max(needed, min(medium.width, 1.7 * needed + 1.5))
    height = medium.line * (1.3 * len(row_labels) + 7) + 0.7 * medium.letter * longest
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot()
    palette = matplotlib.colormaps["Blues" if centre is None else "RdBu_r"]
    one_sided = colors.LogNorm() if log_scale and 0 < 8 * cells.min() < cells.max() else None
    image = axes.imshow(
        cells,
        cmap=palette.with_extremes(bad="#dddddd"),
        norm=one_sided if centre is None else colors.CenteredNorm(centre, furthest),
        aspect="auto",
        interpolation="none",
    )
    bar = figure.colorbar(
        image, location="bottom", aspect=40, pad=0.02, extend="both" if furthest else "neither"
    )
    bar.set_label(literal(scale_label), fontsize=medium.text)
    bar.ax.tick_params(labelsize=medium.text - 1)
    luminance = np.asarray(image.to_rgba(cells))[..., :3] @ [0.299, 0.587, 0.114]
    for (row, column), value in np.ndenumerate(cells.filled(np.nan)):
        shown = digits if abs(value) < (furthest or 100) else 0
        text = "n/a" if math.isnan(value) else f"{value:z.{shown}f}"
        color = "white" if luminance[row, column] < 0.5 else "black"
        axes.text(column, row, text, ha="center", va="center", color=color, size=medium.text - 1)
    axes.set_xticks(range(len(column_labels)), list(map(literal, column_labels)))
    for label in axes.get_xticklabels() if longest > 5 else ():
        label.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(row_labels)), list(map(literal, row_labels)))
    axes.set_ylabel(literal(axis_labels[0]), fontsize=medium.text)
    axes.set_xlabel(literal(axis_labels[1]), fontsize=medium.text)
    heading = textwrap.fill(title, int(0.8 * width / medium.letter))
    figure.suptitle(literal(heading), fontweight="bold", fontsize=medium.text + 1)
    axes.tick_params(length=0, labelsize=medium.text)
    axes.spines[:].set_visible(False)
    return figure


def encode(figure: Figure, file_format: str = "png") -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context(_SAVING):  # type: ignore[arg-type]
        # A name in a script that the font lacks is drawn as boxes; the tables have it in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=file_format, dpi=130, metadata=_METADATA.get(file_format))
    # The layout is the slow part, and serves another format as it is.
    figure.set_layout_engine(None)
    return buffer.getvalue()


def names(stem: str) -> list[str]:
    """The files that `save` writes."""
    return [f"{stem}.{suffix}" for suffix in _FORMATS]


def save(drawing: Drawing, path: Path) -> bytes:
    """Writes a PNG for the screen, and beside it a PDF and an SVG for one column of a paper.

    Returns:
        The PNG.
    """
    screen, column = drawing(medium=SCREEN), drawing(medium=COLUMN)
    encoded = {each: encode(screen if each == "png" else column, each) for each in _FORMATS}
    for suffix, content in encoded.items():
        with files.replacing(path.with_suffix(f".{suffix}")) as temporary:
            temporary.write_bytes(content)
    return encoded["png"]


def style(number: int) -> tuple[str, str]:
    """A colour and a marker."""
    return _COLORS[number % len(_COLORS)], _MARKERS[number % len(_MARKERS)]


def _draw(axes: Axes, curve: Curve, band_opacity: float, medium: Medium) -> Line2D:
    x, (color, marker) = np.array(curve.x, float), style(curve.style)
    if curve.low is not None and curve.high is not None:
        low, high = np.array(curve.low, float), np.array(curve.high, float)
        axes.fill_between(x, low, high, color=color, alpha=band_opacity, linewidth=0)
    scale = (medium.text / SCREEN.text) ** 1.5
    return axes.plot(
        x,
        np.array(curve.y, float),
        color=color,
        linestyle="--" if curve.dashed else "-",
        linewidth=scale * (1.1 if curve.dashed else 1.6),
        marker=marker,
        markersize=4.5 * scale,
        markeredgewidth=scale,
        markerfacecolor="white" if curve.dashed else color,
    )[0]


def dress(axes: Axes, title: str, medium: Medium, ticks: int = 6) -> None:
    """Gives a panel the title and grid that all have, and about so many ticks at most."""
    # A fixed `y` spares matplotlib a slow search for the title's place.
    axes.set_title(literal(title), loc="left", fontweight="bold", fontsize=medium.text, y=1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e9ef", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.tick_params(labelsize=medium.text - 1)
    axes.locator_params(nbins=ticks, steps=[1, 2, 5, 10])


def _make_logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    bottom, top = axes.get_ylim()
    axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if top < 500 * bottom else (1,)))
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.minorticks_off()


def literal(text: str) -> str:
    """matplotlib would read what lies between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
