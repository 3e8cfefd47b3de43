"""Writes a sweep's results: every number as CSV, Table 1, the curves, and one page of it all.

A row has `run`, `train_dropout`, `lesion`, `kind`, `site`, `schedule` and `strength`, then its
measures, each of which may be None and may have `_low` and `_high`.
"""

import dataclasses
import io
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image, ImageOps

from tfdegen.reporting import pages, paper, tables
from tfdegen.reporting.attention_maps import AttentionMap
from tfdegen.reporting.sweep_rows import headline_of, labelled
from tfdegen.scoring.measures import Row, describe, measured
from tfdegen.store import files

_INTERVALS = "Brackets hold 95% intervals."
# A figure with more curves than this is also drawn in parts.
_LEGIBLE_CURVES = 6
_MATCHED = {"share_of_intact": "Share kept", "lesion": "Lesion", "strength": "Strength"}
_PAIR = {"condition": "Condition", "less": "Less"}
_PICTURE_SIDE = 480
_PIXELATED_SIDE = 128


@dataclasses.dataclass(frozen=True)
class Example:
    """One picture, with what was said of it in each row of the sweep."""

    name: str
    image: bytes | None
    references: tuple[str, ...]
    captions: tuple[str, ...]
    verdicts: tuple[str, ...] | None = None
    attention: tuple[AttentionMap, ...] = ()


def write_sweep(
    output_dir: Path,
    rows: Sequence[Row],
    examples: Sequence[Example],
    *,
    title: str,
    method: str,
    notes: Sequence[str] = (),
    pooled: Sequence[Row] = (),
    matched: Sequence[Row] = (),
    differences: Sequence[Row] = (),
) -> None:
    """Writes results.csv, the tables, the figures and, last of all, report.html.

    Args:
        output_dir: an empty folder.
        rows: one for each run and condition.
        examples: pictures, with a caption for each row.
        title, method: for the top of the page.
        notes: what a reader must know, such as that a run is unfinished. Each table repeats them.
        pooled: rows over training seeds, which then are those of Table 1 and the figures.
        matched: rows at strengths of matched severity.
        differences: rows of one condition `less` another.
    """
    # matplotlib is slow to import, and a summary for the terminal does without it.
    from tfdegen.reporting import figures, sweep_figures

    main, others = divide(rows)
    if not main:
        raise ValueError("the sweep's rows hold no measure")
    for example in examples:
        if {len(example.captions), len(example.verdicts or rows)} != {len(rows)}:
            raise ValueError(f"example {example.name} needs one caption for each row")
    shown = pooled or rows
    files.write_text(output_dir / "results.csv", tables.as_csv(rows))
    table = table_of(shown, main)
    write_table(output_dir, table, notes)

    series = sweep_figures.split(shown)
    by_severity = sweep_figures.needs_severity(series, main)
    draw = sweep_figures.by_severity if by_severity else sweep_figures.by_strength
    size = math.ceil(len(series) / math.ceil(len(series) / _LEGIBLE_CURVES))
    parts = [series[start : start + size] for start in range(0, len(series), size)]
    headline = headline_of(shown) or main[0]
    maps = sweep_figures.maps(shown, headline)
    pages.write_page(
        output_dir / "report.html",
        "sweep.html",
        title=title,
        method=method,
        notes=notes,
        table=table,
        each_run=pooled and table_of(rows, main),
        curves=figures.save(draw(series, main), output_dir / "curves.png"),
        by_severity=by_severity,
        headline=describe(headline),
        parts=[
            (part, figures.encode(sweep_figures.by_strength(part, main)()))
            for part in (parts if len(parts) > 1 or by_severity else [])
        ],
        maps=[figures.save(each, output_dir / f"map_{n}.png") for n, each in enumerate(maps, 1)],
        matched=matched and _derived_table(matched, _MATCHED, table, main),
        differences=differences and _derived_table(differences, _PAIR, table, main),
        comparison=paper.side_by_side(shown),
        other_table=table_of(shown, others),
        other_curves=others and figures.encode(draw(series, others)()),
        measures=[describe(key, rows) for key in main + others],
        series=sweep_figures.split(rows),
        examples=[(example, *_picture(example.image)) for example in examples],
    )


def table_of(
    rows: Sequence[Row], measures: Sequence[str], names: Mapping[str, str] | None = None
) -> tables.Table:
    """These measures for each condition. `names` gives runs and lesions other names."""
    return tables.build(labelled(rows, names), _labels(rows), measures)


def write_table(output_dir: Path, table: tables.Table, notes: Sequence[str] = ()) -> None:
    """As table.md and table.tex."""
    footer = tables.label(" ".join([_INTERVALS, *notes]))
    files.write_text(output_dir / "table.md", tables.as_markdown(table, footer))
    heading = f"% Needs \\usepackage{{booktabs}}. {footer}\n"
    files.write_text(output_dir / "table.tex", heading + tables.as_latex(table))


def summary_table(rows: Sequence[Row]) -> str:
    """Table 1 without its intervals, for the terminal."""
    table = tables.build(labelled(rows), _labels(rows), divide(rows)[0], intervals=False)
    return tables.as_text(table)


def _derived_table(
    rows: Sequence[Row], labels: Mapping[str, str], first: tables.Table, measures: Sequence[str]
) -> tables.Table:
    """With the measures of the `first` table, under the same headers."""
    labels = {"run": "Run", **labels} if len({row["run"] for row in rows}) > 1 else labels
    headers = [*labels.values(), *first.headers[first.label_columns :]]
    return dataclasses.replace(tables.build(labelled(rows), labels, measures), headers=headers)


def divide(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
    """The measures of Table 1, and the rest."""
    keys = measured(rows)
    main = [key for key in keys if describe(key).main] or keys
    return main, [key for key in keys if key not in main]


def _labels(rows: Sequence[Row]) -> dict[str, str]:
    """The columns that say which condition a row is, without those that say nothing."""

    def distinct(*keys: str) -> int:
        return len({tuple(row.get(key) for key in keys) for row in rows})

    columns = (
        ("run", "Run", distinct("run") > 1),
        ("runs", "Seeds", "runs" in rows[0]),
        ("train_dropout", "Training dropout", any(row["train_dropout"] for row in rows)),
        ("lesion", "Lesion", True),
        ("schedule", "Schedule", distinct("lesion", "schedule") > distinct("lesion")),
        ("strength", "Strength", True),
    )
    return {key: header for key, header, shown in columns if shown}


def _picture(encoded: bytes | None) -> tuple[bytes | None, bool]:
    """The image at a size fit for the page, and whether it is so small that its pixels show."""
    if encoded is None:
        return None, False
    with Image.open(io.BytesIO(encoded)) as image:
        if max(image.size) <= _PICTURE_SIDE:
            return encoded, max(image.size) <= _PIXELATED_SIDE
        image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
        buffer = io.BytesIO()
        ImageOps.exif_transpose(image).convert("RGB").save(buffer, "JPEG", quality=85)
    return buffer.getvalue(), False
