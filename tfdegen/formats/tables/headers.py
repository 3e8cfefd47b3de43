"""Finds where a table starts, below any title, in rows of cells."""

import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

from tfdegen.errors import UserError
from tfdegen.formats.tables.columns import Wanted, as_text, is_image_name

ROWS_SEARCHED = 50


class Start(NamedTuple):
    is_headless: bool
    row: int  # the header's, or with none, the first of the body
    headers: list[str]

    @property
    def body(self) -> int:
        return self.row + (not self.is_headless)


def find_start(rows: Sequence[list[str]], wanted: Wanted) -> Start | None:
    for number, cells in enumerate(rows):
        if wanted.fits(cells):
            width = max(place for place, cell in enumerate(cells) if cell) + 1
            wanted.limit_width(cells[:width])
            return Start(False, number, cells[:width])
    if wanted.headless and not wanted.choice.headers.keys() & set(wanted.headless):
        for number, cells in enumerate(rows):
            if sum(map(bool, cells)) > 1 and wanted.has(wanted.headless[0], cells):
                break  # a header, which lacks the other column
            if headers := _headers_for(list(map(as_text, cells)), *wanted.headless):
                return Start(True, number, headers)
    return None


def likeliest_header(rows: Sequence[list[str]]) -> list[str]:
    """For the message when no row will do."""
    return max(rows[:5], key=lambda cells: sum(map(bool, cells)), default=[])


def check_titles(rows: Sequence[list[str]], start: Start, wanted: Wanted, unit: str) -> None:
    """Refuses rows above the table that may be data, and says that the others are passed over."""
    above = {n: [c for c in cells if c] for n, cells in enumerate(rows[: start.row], 1)}
    titles = {number: cells for number, cells in above.items() if cells}
    wide = [number for number, cells in titles.items() if len(cells) > 1]
    for number, (first, *rest) in titles.items():
        # One wide row may be a header in words that we do not know.
        is_like_data = re.fullmatch(r"\S*[\d.]\S*", first[:200]) or "".join(rest).count(" ") > 2
        doubtful = (rest and (len(wide) > 1 or is_like_data)) or not rows[number - 1][0]
        if is_image_name(first) or (start.is_headless and doubtful):
            raise UserError(
                f"{wanted.path}, {unit} {number}: this may be a title or data; remove it, or put "
                f"the header {','.join(wanted.headless or wanted.required)} above it"
            )
    if titles:
        numbers = ", ".join(map(str, titles))
        print(f"{wanted.path}: {unit} {numbers} taken for a title", file=sys.stderr)


def _headers_for(cells: list[str], image: str, text: str) -> list[str] | None:
    """For a row of an image's name or number and some text, with other numbers anywhere."""
    filled = [place for place, cell in enumerate(cells) if cell]
    named = next((place for place in filled if is_image_name(cells[place])), None)
    words = [place for place in filled if place != named and not cells[place].isdigit()]
    if named is None:
        if len(filled) < 2 or not words or filled[1] != words[0]:
            return None
        named = filled[0]
    elif len(cells) < 2:
        return None
    later = [place for place in words if place > named]
    names = {named: image, next(iter(later or words), named + 1): text}
    return [names.get(place, "") for place in range(max(names) + 1)]
