"""Rows of results as CSV, Markdown, LaTeX and terminal tables. Users' text stays text in each."""

import csv
import dataclasses
import functools
import io
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tabulate

from tfdegen.errors import UserError
from tfdegen.formats.tables import read_table
from tfdegen.scoring.measures import Row, describe, registered

_NUMBERS = ("runs", "train_dropout", "strength", "crossed_strength", "severity", "max_words")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # After `\\`, LaTeX would read these as the line break's options.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


@dataclasses.dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""


@dataclasses.dataclass(frozen=True)
class Table:
    """Formatted cells. The first `label_columns` say what a row is, and the rest are numbers."""

    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    label_columns: int


def build(
    rows: Sequence[Row], labels: Mapping[str, str], measures: Sequence[str], intervals: bool = True
) -> Table:
    """`labels` maps the keys of the leading columns to their headers."""
    return Table(
        [*labels.values(), *(describe(key, rows).label for key in measures)],
        [
            [Cell(label(row.get(key))) for key in labels]
            + [cell(row, key, intervals) for key in measures]
            for row in rows
        ],
        len(labels),
    )


def of_scores(scores: Row, traits: Row) -> Table:
    """A line for each measure, with its interval if it has one. `traits` may give `max_words`."""
    keys = [key for key in scores if not key.endswith(("_low", "_high"))]
    cells = [(describe(key, [traits]).label, cell(scores, key)) for key in keys]
    width = 3 if any(each.interval for _, each in cells) else 2
    rows = [
        [Cell(text) for text in (name, each.text, each.interval)[:width]] for name, each in cells
    ]
    return Table(["Measure", "Value", "95% interval"][:width], rows, 1)


def cell(row: Row, key: str, interval: bool = True) -> Cell:
    """A measure rounded to its usual digits, with its interval if the row has one."""
    measure, low, high = describe(key), row.get(f"{key}_low"), row.get(f"{key}_high")
    if not interval or low is None or high is None:
        return Cell(measure.format(row.get(key)))
    if low < high and measure.format(low) == measure.format(high):
        # Rounded outwards, so that a narrow interval is not shown as none.
        scale = 10**measure.digits
        low, high = math.floor(low * scale) / scale, math.ceil(high * scale) / scale
    return Cell(measure.format(row.get(key)), f"[{measure.format(low)}, {measure.format(high)}]")


def estimate(row: Row, key: str, digits: int = 2) -> Cell:
    """A number that is no registered measure, with its interval; blank if the row lacks it."""
    value, low, high = (row.get(key + end) for end in ("", "_low", "_high"))
    if value is None:
        return Cell("")
    interval = "" if low is None else f"[{low:z.{digits}f}, {high:z.{digits}f}]"
    return Cell(f"{value:z.{digits}f}", interval)


def label(value: Any) -> str:
    """One line of printable text."""
    text = "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)


def as_csv(rows: Sequence[Row]) -> str:
    """Every column, unrounded. An undefined value is an empty cell."""
    keys = list({key: None for row in rows for key in row})
    text = io.StringIO()
    lines: list[list[Any]] = [keys, *([row.get(key) for key in keys] for row in rows)]
    csv.writer(text).writerows([_not_a_formula(value) for value in line] for line in lines)
    return text.getvalue()


def from_csv(path: Path, required: Sequence[str]) -> list[Row]:
    """The inverse of `as_csv`, for a table of results. Blank cells are left out."""
    table, rows = read_table(path, required), list[Row]()
    bounds = {key for key in table.headers if key.endswith(("_low", "_high"))}
    numbers = {*_NUMBERS, *bounds, *(key.rpartition("_")[0] for key in bounds)}
    numbers |= {measure.name for measure in registered()}
    for row in table:
        cells = {key: text for key, text in zip(table.headers, row.cells, strict=False) if text}
        try:
            values = {
                k: float(text) if k in numbers else _as_typed(text) for k, text in cells.items()
            }
        except ValueError as error:
            raise UserError(f"{row.place}: {error}; restore the file as it was written") from None
        if missing := [key for key in required if key not in values]:
            raise UserError(f"{row.place} has no {missing[0]}; restore the file as it was written")
        rows.append(values)
    if not rows:
        raise UserError(f"{path} has no rows; restore the file as it was written")
    return rows


def as_text(table: Table) -> str:
    return _tabulate(table, "simple", str)


def lines_as_text(lines: Sequence[Sequence[str]], label_columns: int) -> str:
    """For cells that are text already. The first line has the headers."""
    rows = [[Cell(label(text)) for text in line] for line in lines[1:]]
    return as_text(Table(lines[0], rows, label_columns))


def as_markdown(table: Table, footer: str = "") -> str:
    # An underscore between letters is no emphasis, so `train_dropout` may stay as it is.
    special = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
    escape = functools.partial(special.sub, r"\\\g<0>")
    return _tabulate(table, "pipe", escape) + "\n" + (footer and f"\n{escape(footer)}\n")


def as_latex(table: Table) -> str:
    """A `tabular` for the booktabs package, with each row's intervals on a line below it."""

    def line(texts: Sequence[str], style: str = "") -> str:
        return " & ".join(text and style + text.translate(_LATEX) for text in texts) + r" \\"

    columns = "".join(side[0] for side in _alignment(table))
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(table.headers), r"\midrule"]
    for row in table.rows:
        lines.append(line([entry.text for entry in row]))
        if any(entry.interval for entry in row):
            lines.append(line([entry.interval for entry in row], r"\scriptsize ") + "[2pt]")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _alignment(table: Table) -> list[str]:
    return ["left" if i < table.label_columns else "right" for i in range(len(table.headers))]


def _tabulate(table: Table, style: str, escape: Callable[[str], str]) -> str:
    return tabulate.tabulate(
        [[f"{escape(entry.text)} {entry.interval}" for entry in row] for row in table.rows],
        [escape(header) for header in table.headers],
        tablefmt=style,
        colalign=_alignment(table) if table.rows else None,
        disable_numparse=True,
    )


def _as_typed(text: str) -> str:
    return text[1:] if _not_a_formula(text[1:]) == text else text


def _not_a_formula(value: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value
