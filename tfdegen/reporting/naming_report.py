"""The report of a naming network's fits to patients."""

import collections
import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from tfdegen.reporting import figures, tables
from tfdegen.reporting.findings import Section, write_findings
from tfdegen.reporting.tables import Cell, Table
from tfdegen.scoring.naming import CATEGORIES
from tfdegen.store import files

Fitted = Mapping[str, Any]
Responses = Sequence[Mapping[str, str]]
PAGE, _FITS, _RESPONSES = "report.html", "fits.csv", "responses.csv"
FILES = (PAGE, _FITS, _RESPONSES, *figures.names("predictions"), *figures.names("strengths"))
_MODELS = {
    "network": "Network",
    "dell": "Dell's model",
    "principal_components": "Two components",
    "accuracy_alone": "Accuracy alone",
}
_ERRORS_SHOWN, _MOST_NAMED = 8, 24


def write(folder: Path, run: str, results: Fitted, responses: Sequence[Responses]) -> None:
    """Writes `FILES`. `responses` has each simulated patient's, in the order of the results."""
    patients = results["patients"]
    files.write_text(folder / _FITS, tables.as_csv(list(map(_flat, patients))))
    said = [
        {"patient": fitted["patient"], "visit": fitted["visit"], **response}
        for fitted, own in zip(patients, responses, strict=True)
        for response in own
    ]
    files.write_text(folder / _RESPONSES, tables.as_csv(said))
    # The page keeps each patient's sittings together.
    firsts = {each["patient"]: row for row, each in reversed(list(enumerate(patients)))}
    order = sorted(range(len(patients)), key=lambda row: firsts[patients[row]["patient"]])
    patients, responses = [patients[row] for row in order], [responses[row] for row in order]
    sections = [
        Section(
            "Fit",
            "RMSD is the root mean square, over the six categories of attempts, of predicted less "
            "observed. The last two models are made from the table's other patients, and need "
            "some. Where there are omissions, all but the network are given the patient's rate.",
            mean_table(results),
            figure=figures.save(functools.partial(_agreement, patients), folder / "predictions"),
        ),
        Section(
            "Strengths",
            "Each point is a sitting, with its 95% intervals. Arrows follow a patient's sittings.",
            fit_table(patients),
            figure=figures.save(functools.partial(_places, patients), folder / "strengths"),
        ),
        Section(
            "Simulated patients",
            "One test of the network under each fit's lesions. Each cell has its share of "
            f"responses, over the person's. {_RESPONSES} has every response.",
            _response_table(patients, responses),
        ),
    ]
    method = (
        f"{' '.join([run, *results.get('notes', ())])}: the lesions under which it responds most "
        f"like each of {len(patients)} profiles. This is a research tool, and diagnoses no one."
    )
    write_findings(folder / PAGE, "Naming profiles", method, sections)


def mean_table(results: Fitted) -> Table:
    rows = [[Cell(_MODELS[name]), _error(mean)] for name, mean in results["mean_rmsd"].items()]
    return Table(["Model", "Mean RMSD"], rows, 1)


def fit_table(patients: Sequence[Fitted]) -> Table:
    """Each sitting's strengths, and each model's RMSD."""
    rows = [
        _whose(each)
        + [
            Cell(f"{found['value']:.2f}", f"[{found['low']:.2f}, {found['high']:.2f}]")
            for found in each["strengths"].values()
        ]
        + [_error(model["rmsd"] if model else None) for model in (each, *each["rivals"].values())]
        for each in patients
    ]
    ours, *rivals = _MODELS.values()
    return Table(["Patient", "Visit", *patients[0]["strengths"], f"RMSD: {ours}", *rivals], rows, 2)


def _response_table(patients: Sequence[Fitted], responses: Sequence[Responses]) -> Table:
    rows, categories = [], list(patients[0]["observed"])
    for fitted, own in zip(patients, responses, strict=True):
        counted = [each for each in own if each["category"] in categories]
        counts = collections.Counter(each["category"] for each in counted)
        errors = [each for each in own if each["category"] != "correct"][:_ERRORS_SHOWN]
        shown = ", ".join(f"{each['target']} → {each['response'] or '…'}" for each in errors)
        shares = [
            Cell(f"{counts[name] / max(len(counted), 1):.2f}", f"{fitted['observed'][name]:.2f}")
            for name in categories
        ]
        rows.append([*_whose(fitted), Cell(shown), *shares])
    return Table(["Patient", "Visit", "First errors", *map(str.capitalize, categories)], rows, 3)


def _agreement(patients: Sequence[Fitted], medium: figures.Medium) -> Figure:
    categories = list(patients[0]["observed"])
    key = "predicted" if len(categories) == len(CATEGORIES) else "predicted_of_attempts"
    columns = min(math.ceil(len(categories) / 2), medium.most_columns + 1)
    rows, side = math.ceil(len(categories) / columns), min(medium.width / columns, 3.1)
    figure = Figure((side * columns, side * rows + 3 * medium.line), layout="constrained")
    area = 18 * (medium.text / figures.SCREEN.text) ** 3
    for number, name in enumerate(categories, 1):
        axes = figure.add_subplot(rows, columns, number)
        observed = [each["observed"][name] for each in patients]
        dell = [each["rivals"]["dell"]["predicted"][name] for each in patients]
        ours = [each[key][name] for each in patients]
        axes.scatter(observed, ours, area, "#0072b2", label=_MODELS["network"], alpha=0.75)
        axes.scatter(observed, dell, area, "#d55e00", marker="x", label=_MODELS["dell"], lw=0.9)
        top = 1.05 * max(*observed, *dell, *ours, 0.05)
        axes.axline((0, 0), slope=1, color="#888888", linewidth=0.8, zorder=1)
        axes.set(xlim=(-0.03 * top, top), ylim=(-0.03 * top, top), aspect=1)
        figures.dress(axes, name.capitalize(), medium, ticks=3)
    figure.legend(
        handles=list(figure.axes[0].collections),
        loc="outside upper center",
        ncols=2,
        frameon=False,
        fontsize=medium.text,
    )
    figure.supxlabel("The patient's share of responses", fontsize=medium.text)
    figure.supylabel("The model's share", fontsize=medium.text)
    return figure


def _places(patients: Sequence[Fitted], medium: figures.Medium) -> Figure:
    """The first strength against each of the others."""
    first, *others = patients[0]["strengths"]
    others = others or [first]
    sittings = collections.defaultdict(list)
    for each in sorted(patients, key=_visit_order):
        sittings[each["patient"]].append(each["strengths"])
    columns = min(len(others), medium.most_columns - 1)
    rows, side = math.ceil(len(others) / columns), min(medium.width / columns, 6.5)
    figure = Figure((side * columns, 0.8 * side * rows), layout="constrained")
    for place, other in enumerate(others, 1):
        axes = figure.add_subplot(rows, columns, place)
        for number, (patient, visits) in enumerate(sittings.items()):
            color, marker = figures.style(number)
            points = [(each[first]["value"], each[other]["value"]) for each in visits]
            for (x, y), each in zip(points, visits, strict=True):
                axes.hlines(y, each[first]["low"], each[first]["high"], color, alpha=0.3)
                axes.vlines(x, each[other]["low"], each[other]["high"], color, alpha=0.3)
            name = figures.literal(tables.label(patient)[:24])
            xs, ys = zip(*points, strict=True)
            axes.plot(xs, ys, marker, color=color, markersize=medium.text / 2, label=name)
            arrow = {"arrowstyle": "->", "color": color}
            for start, end in itertools.pairwise(points):
                axes.annotate("", end, start, arrowprops=arrow, size=medium.text)
        figures.dress(axes, "", medium)
        axes.set_xlabel(figures.literal(f"Strength: {first}"), fontsize=medium.text)
        axes.set_ylabel(figures.literal(f"Strength: {other}"), fontsize=medium.text)
    if len(sittings) <= _MOST_NAMED:
        figure.legend(
            handles=list(figure.axes[0].lines),
            loc="outside right upper",
            frameon=False,
            fontsize=medium.text - 1,
            labelspacing=0.3,
        )
    return figure


def _visit_order(fitted: Fitted) -> float:
    """Numbered visits go by their numbers, and others stay in the table's order."""
    try:
        return float(fitted["visit"])
    except ValueError:
        return 0


def _flat(fitted: Fitted) -> dict[str, Any]:
    row = {key: fitted[key] for key in ("patient", "visit", "trials", "rmsd")}
    row["lesions"] = " ".join(fitted["lesions"])
    for name, found in (fitted["strengths"] | fitted["rivals"]["dell"]["strengths"]).items():
        row |= {name: found["value"], f"{name}_low": found["low"], f"{name}_high": found["high"]}
    row |= {f"{name}_rmsd": rival and rival["rmsd"] for name, rival in fitted["rivals"].items()}
    for kind in ("observed", "predicted"):
        row |= {f"{kind}_{name}": share for name, share in fitted[kind].items()}
    return row


def _whose(fitted: Fitted) -> list[Cell]:
    return [Cell(tables.label(fitted[key])) for key in ("patient", "visit")]


def _error(rmsd: float | None) -> Cell:
    return Cell("–" if rmsd is None else f"{rmsd:.4f}")
