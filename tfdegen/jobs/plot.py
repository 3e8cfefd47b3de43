"""Draws a finished sweep again, with chosen panels and names. It runs no model."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from tfdegen.errors import UserError
from tfdegen.lesion import with_sites
from tfdegen.reporting import figures, sweep_figures, sweep_report, sweep_rows
from tfdegen.reporting.sweep_rows import SEVERITY
from tfdegen.scoring.measures import measured
from tfdegen.store import folder as folders


def plot(
    sweep_dir: Path,
    output_dir: Path,
    *,
    measures: Sequence[str] = (),
    only: Sequence[str] = (),
    names: Mapping[str, str] | None = None,
    against: str | None = None,
) -> list[Path]:
    """Writes the curves as PNG, PDF and SVG, and their table as Markdown and LaTeX.

    Args:
        sweep_dir: a finished sweep. Its pooled rows are drawn, if it has any.
        output_dir: the folder to write. An earlier plot in it is replaced.
        measures: the panels, in order. By default, those of Table 1.
        only: the runs and lesions to keep. By default, all.
        names: other names for runs and lesions.
        against: `strength` or `severity`. By default severity, if the lesions' kinds differ.

    Returns:
        The files.
    """
    rows = sweep_rows.read(sweep_dir)
    runs = list(dict.fromkeys(row["run"] for row in rows))
    lesions = list(dict.fromkeys(with_sites(row["lesion"]) for row in rows))
    _require(measures, measured(rows), "measure", sweep_dir)
    named = [name if name in runs else with_sites(name) for name in (*only, *(names or {}))]
    _require(named, runs + lesions, "run or lesion", sweep_dir)
    runs = [run for run in runs if run in only] or runs
    lesions = [lesion for lesion in lesions if lesion in map(with_sites, only)] or lesions
    rows = [row for row in rows if row["run"] in runs and with_sites(row["lesion"]) in lesions]
    measures = measures or sweep_report.divide(rows)[0]
    series = sweep_figures.split(rows, names)
    if against == SEVERITY and not any(SEVERITY in row for row in rows):
        raise UserError(
            f"{sweep_dir} has no severities, which need strength 0 and a model better than chance; "
            "use --against=strength"
        )
    by_severity = against == SEVERITY if against else sweep_figures.needs_severity(series, measures)
    draw = sweep_figures.by_severity if by_severity else sweep_figures.by_strength
    notes = [f"{row['run']} is {row['note']}." for row in rows if row.get("note")]
    outputs = [*figures.names("curves"), "table.md", "table.tex"]
    with folders.claim(output_dir, "plot", {}, outputs) as folder, folder.staging() as staged:
        figures.save(draw(series, measures), staged / "curves.png")
        table = sweep_report.table_of(rows, measures, names)
        sweep_report.write_table(staged, table, list(dict.fromkeys(notes)))
    return [output_dir / name for name in outputs]


def _require(given: Iterable[str], known: Collection[str], what: str, sweep_dir: Path) -> None:
    for name in given:
        if name not in known:
            raise UserError(f"{sweep_dir} has no {what} '{name}'; use {', '.join(known)}")
