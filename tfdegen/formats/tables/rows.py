"""A table's rows, and what their cells hold: text, lists of it, numbers, or yes and no."""

import ast
import dataclasses
import json
import math
import re
import reprlib
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.tables.columns import Grid, Wanted, as_text

_BLANKS = ("", "nan", "na", "n/a", "#n/a", "null", "none")
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_STRING = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
# As JSON, Python and NumPy print a list. NumPy puts no commas between the items.
_STRINGS = re.compile(rf"\[\s*+(?:{_STRING}\s*+,?\s*+)*+\]")
# Where an object in a list keeps its text: Karpathy's sentences, COCO's annotations, pipelines.
_TEXT_KEYS = ("raw", "caption", "text", "generated_text")


class Table:
    """Made by `read_table`. Iterate over it for the rows; `"split" in table` tests a column."""

    def __init__(self, grid: Grid, wanted: Wanted) -> None:
        self.path, self.headers, self._grid = wanted.path, grid.headers, grid
        if len(grid.rows) > 1 and _is_total(grid.rows[-1][1]):
            print(
                f"{self.path}: {grid.unit} {grid.rows.pop()[0]} taken for a total", file=sys.stderr
            )
        self._places = {c: wanted.find(c, grid) for c in (*wanted.required, *wanted.optional)}

    def __iter__(self) -> Iterator[Row]:
        return (Row(self, number, cells) for number, cells in self._grid.rows)

    def __len__(self) -> int:
        return len(self._grid.rows)

    def __contains__(self, column: str) -> bool:
        return bool(self._places[column])

    def header(self, column: str) -> str:
        """What the file calls the column."""
        return self.headers[self._places[column][0]]


@dataclasses.dataclass(frozen=True, slots=True)
class Row:
    """Its methods take a column that was asked for. One that the table lacks is blank."""

    _table: Table
    _number: int
    cells: list[Any]  # one for each of the table's headers

    @property
    def place(self) -> str:
        """The file and the line, for errors."""
        return f"{self._table.path}, {self._table._grid.unit} {self._number}"

    def values(self, column: str) -> list[Any]:
        """As the file has them. Only numbered columns, such as caption_1, give more than one."""
        return [self.cells[place] for place in self._table._places[column]]

    def text(self, column: str) -> str:
        """The cell without its padding, or "" if it is blank."""
        value, *others = [cell for cell in self.values(column) if as_text(cell)] or [None]
        if others or isinstance(value, dict | list):
            raise UserError(f"{self.place}: expected one {column}, and found several; keep one")
        return as_text(value)

    def texts(self, column: str) -> list[str]:
        """Each text in the column's cells, which may hold lists. Blanks are left out."""
        found = []
        for cell in self.values(column):
            for item in _items(cell, self.place) if cell != "" else ():
                if isinstance(item, dict):
                    item = next((item[key] for key in _TEXT_KEYS if key in item), item)
                if as_text(item) and not isinstance(item, str):
                    shown = reprlib.repr(item)
                    raise UserError(f"{self.place}: a {column} must be text, not {shown}")
                found.append(as_text(item))
        return list(filter(None, found))

    def number(self, column: str) -> float | None:
        """None if blank. A decimal comma and a per cent sign are read; 1,234 is refused."""
        text = self.text(column)
        if text.lower() in _BLANKS:
            return None
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise UserError(
                f"{self.place}: the comma in {text} may mark thousands or decimals; remove it, or "
                "write a point"
            )
        return self._parse(text, column)

    def share(self, column: str) -> float | None:
        """A number from 0 to 1, or yes or no. None if blank."""
        text = self.text(column)
        if text.lower() in (*_BLANKS, *_TRUTHS):
            return _TRUTHS.get(text.lower())
        # In this range, a comma can only be a decimal one.
        if not 0 <= (number := self._parse(text, column)) <= 1:
            raise UserError(
                f"{self.place}: {text!r} is not from 0 to 1; give a probability, or 0 or 1"
            )
        return number

    def _parse(self, text: str, column: str) -> float:
        try:
            number = float(text.removesuffix("%").replace(",", ".").replace("−", "-"))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            shown = reprlib.repr(text)
            raise UserError(f"{self.place}: the {column} must be a number, not {shown}")
        return number / 100 if text.endswith("%") else number


def _is_total(cells: list[Any]) -> bool:
    first, *others = list(filter(None, map(as_text, cells))) or [""]
    is_named = re.fullmatch(r"(grand )?(totals?|sum|mean|average):?", first.lower())
    return bool(is_named and others) and all(re.fullmatch(r"[-\d.,% ]+", cell) for cell in others)


def _items(cell: Any, place: str) -> list[Any]:
    if not isinstance(cell, str) or not re.match(r"""\[\s*(["']|\{["']|\]$)""", cell):
        return cell if isinstance(cell, list) else [cell]
    try:
        if _STRINGS.fullmatch(cell):
            return [_literal(string) for string in re.findall(_STRING, cell)]
        if cell.endswith("}]"):
            return list(_literal(cell))
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        pass
    raise UserError(f"{place}: a list is cut short or wrongly quoted in {reprlib.repr(cell)}")


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
