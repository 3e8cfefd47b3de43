"""The report of the speaker's fits to people's battery scores."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from tfdegen.reporting import figures, tables
from tfdegen.reporting.findings import Section, write_findings
from tfdegen.reporting.tables import Cell, Table
from tfdegen.scoring.battery import SCORES
from tfdegen.store import files

Fitted = Mapping[str, Any]
PAGE, _FITS, _FIGURE = "report.html", "fits.csv", "agreement"
FILES = (PAGE, _FITS, *figures.names(_FIGURE))


def write(folder: Path, run: str, results: Fitted) -> None:
    """Writes `FILES`."""
    patients = results["patients"]
    files.write_text(folder / _FITS, tables.as_csv(list(map(_flat, patients))))
    sections = [
        Section(
            "Fit",
            "The error is the mean square, over the five scores from 0 to 1, of predicted less "
            "observed. The rivals are the first one, two and three principal components of the "
            "table's other patients, and need some. Three is the best that any straight account "
            "with three free numbers can do.",
            mean_table(results),
            figure=figures.save(functools.partial(_agreement, patients), folder / f"{_FIGURE}.png"),
        ),
        Section(
            "Patients",
            "A strength of 1 is the lesion as its file has it. Each score is the network's, over "
            f"the person's. {_FITS} has the lesions, as --lesion takes them.",
            fit_table(patients),
        ),
    ]
    method = (
        f"{run}: the lesions under which it scores most like each of {len(patients):,} profiles. "
        "This is a research tool, and diagnoses no one."
    )
    write_findings(folder / PAGE, "Battery profiles", method, sections, results.get("notes", ()))


def mean_table(results: Fitted) -> Table:
    rows = [
        [Cell(name.replace("_", " ").capitalize()), Cell("–" if mean is None else f"{mean:.4f}")]
        for name, mean in results["mean_squared_error"].items()
    ]
    return Table(["Model", "Mean squared error"], rows, 1)


def fit_table(patients: Sequence[Fitted]) -> Table:
    rows = [
        [Cell(tables.label(each[key])) for key in ("patient", "visit")]
        + [Cell(f"{strength:.2f}") for strength in each["strengths"].values()]
        + [Cell(f"{each['predicted'][s]:.2f}", f"({each['observed'][s]:.2f})") for s in SCORES]
        + [Cell(f"{each['squared_error']:.4f}")]
        for each in patients
    ]
    scores = [*map(str.capitalize, SCORES), "Squared error"]
    return Table(["Patient", "Visit", *patients[0]["strengths"], *scores], rows, 2)


def _agreement(patients: Sequence[Fitted], *, medium: figures.Medium) -> Figure:
    columns = len(SCORES) if medium is figures.SCREEN else medium.most_columns
    lines = -(-len(SCORES) // columns)
    size = medium.width, lines * medium.width / columns + medium.line
    figure = Figure(figsize=size, layout="constrained")
    for number, score in enumerate(SCORES, 1):
        axes = figure.add_subplot(lines, columns, number)
        x, y = ([each[kind][score] for each in patients] for kind in ("observed", "predicted"))
        axes.scatter(x, y, s=medium.text, color=figures.style(0)[0], alpha=0.5, linewidths=0)
        axes.axline((0, 0), slope=1, color="#888888", linewidth=0.8, zorder=0)
        figures.dress(axes, score.capitalize(), medium, ticks=3)
        axes.set(xlim=(-0.04, 1.04), ylim=(-0.04, 1.04), aspect=1)
    figure.supxlabel("The person's score", fontsize=medium.text)
    figure.supylabel("The network's", fontsize=medium.text)
    return figure


def _flat(fitted: Fitted) -> dict[str, Any]:
    row = {key: fitted[key] for key in ("patient", "visit", "squared_error")} | fitted["strengths"]
    row["lesions"] = " ".join(fitted["lesions"])
    row |= {
        f"{name}_squared_error": each["squared_error"] for name, each in fitted["rivals"].items()
    }
    for kind in ("observed", "predicted"):
        row |= {f"{kind}_{name}": score for name, score in fitted[kind].items()}
    return row
