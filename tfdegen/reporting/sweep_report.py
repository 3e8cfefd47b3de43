"""Writes a sweep's results: every number as CSV, Table 1, the curves, and one page of it all.

A row has `run`, `train_dropout`, `lesion`, `kind`, `site`, `schedule` and `strength`, then its
measures, each of which may be None and may have `_low` and `_high`.
"""

import dataclasses
import io
import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageOps

from tfdegen.reporting import pages, paper, tables
from tfdegen.scoring.measures import Row, describe, measured
from tfdegen.store import files

_INTERVALS = "Brackets hold 95% intervals."
# A figure with more curves than this is also drawn in parts.
_LEGIBLE_CURVES = 6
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


def write_sweep(
    output_dir: Path, rows: Sequence[Row], examples: Sequence[Example], *, title: str, method: str
) -> None:
    """Writes results.csv, table.md, table.tex, curves.png and, last of all, report.html."""
    # matplotlib is slow to import, and a summary for the terminal does without it.
    from tfdegen.reporting import figures, sweep_figures

    main, others = _divide(rows)
    if not main:
        raise ValueError("the sweep's rows hold no measure")
    for example in examples:
        if {len(example.captions), len(example.verdicts or rows)} != {len(rows)}:
            raise ValueError(f"example {example.name} needs one caption for each row")
    table = tables.build(rows, _labels(rows), main)
    files.write_text(output_dir / "results.csv", tables.as_csv(rows))
    files.write_text(output_dir / "table.md", f"{tables.as_markdown(table)}\n{_INTERVALS}\n")
    heading = f"% Needs \\usepackage{{booktabs}}. {_INTERVALS}\n"
    files.write_text(output_dir / "table.tex", heading + tables.as_latex(table))

    series = sweep_figures.split(rows)
    curves = figures.save(sweep_figures.dose_response(series, main), output_dir / "curves.png")
    size = math.ceil(len(series) / math.ceil(len(series) / _LEGIBLE_CURVES))
    parts = [series[start : start + size] for start in range(0, len(series), size)]
    matched = sweep_figures.at_matched_accuracy(series, main + others)
    pages.write_page(
        output_dir / "report.html",
        "sweep.html",
        title=title,
        method=method,
        table=table,
        curves=curves,
        parts=[
            (part, figures.encode(sweep_figures.dose_response(part, main)))
            for part in (parts if len(parts) > 1 else [])
        ],
        matched=matched and figures.encode(matched),
        comparison=paper.side_by_side(rows),
        other_table=tables.build(rows, _labels(rows), others),
        other_curves=others and figures.encode(sweep_figures.dose_response(series, others)),
        measures=[describe(key, rows) for key in main + others],
        series=series,
        examples=[(example, *_picture(example.image)) for example in examples],
    )


def summary_table(rows: Sequence[Row]) -> str:
    """Table 1 without its intervals, for the terminal."""
    return tables.as_text(tables.build(rows, _labels(rows), _divide(rows)[0], intervals=False))


def _divide(rows: Sequence[Row]) -> tuple[list[str], list[str]]:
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
