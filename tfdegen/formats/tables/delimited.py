"""Tables in text, parted by tabs, bars, semicolons or commas; and token files parted by spaces."""

import csv
import re
from collections.abc import Iterator

from tfdegen.errors import UserError
from tfdegen.formats.tables import headers
from tfdegen.formats.tables.columns import Grid, Wanted, is_image_name
from tfdegen.formats.text import split_lines

_DELIMITERS = ",\t|;"
_NAME_AND_TEXT = re.compile(r"(\S+)[^\S\t]+(.*)")


def read(text: str, wanted: Wanted) -> Grid:
    lines = split_lines(text)
    delimiter, start = _find_layout(lines[: headers.ROWS_SEARCHED], wanted)
    if delimiter == " ":
        lines, delimiter = list(map(_tab_after_name, lines)), "\t"
    # A token file's captions may open a quote that they never close.
    is_token_file = start.is_headless and bool(re.match(r'[^"]*#\d+\t', lines[start.body]))
    may_spill = delimiter != "\t" and wanted.is_free_text(start.headers[-1])
    rows = []
    for number, cells in _records(lines, start.body, delimiter, is_token_file, wanted):
        if len(cells) != len(start.headers) and "".join(cells).strip():
            place = f"{wanted.path}, line {number}"
            cells = _fitted(cells, len(start.headers), delimiter, may_spill, place)
        cells = list(map(_unpadded, cells))
        if any(cells) and (start.is_headless or cells != start.headers):
            rows.append((number, cells))
    return Grid(start.headers, rows, "line")


def _find_layout(lines: list[str], wanted: Wanted) -> tuple[str, headers.Start]:
    readings = {d: [_cells(line, d) for line in lines] for d in _DELIMITERS}
    readings[" "] = [_tab_after_name(line).split("\t", 1) for line in lines]
    starts = {d: s for d, rows in readings.items() if (s := headers.find_start(rows, wanted))}
    if not starts:
        likeliest = [headers.likeliest_header(rows) for rows in readings.values()]
        raise wanted.missing(headers.likeliest_header(likeliest))

    def order(delimiter: str) -> tuple[bool, int, int]:
        start = starts[delimiter]
        # Without a header, a delimiter that comes later in the row is the caption's punctuation.
        first = len(readings[delimiter][start.row][0])
        return start.is_headless, start.row, first if start.is_headless else -len(start.headers)

    delimiter = min(starts, key=order)
    headers.check_titles(readings[delimiter], starts[delimiter], wanted, "line")
    return delimiter, starts[delimiter]


def _cells(line: str, delimiter: str) -> list[str]:
    return list(map(_unpadded, next(csv.reader([line[:20_000]], delimiter=delimiter))))


def _tab_after_name(line: str) -> str:
    match = _NAME_AND_TEXT.fullmatch(line.strip(" "))
    return "\t".join(match.groups()) if match and is_image_name(match[1]) else line


def _records(
    lines: list[str], start: int, delimiter: str, one_line_each: bool, wanted: Wanted
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the number of the line that it starts on."""
    while start < len(lines):
        cells, count = lines[start].split(delimiter), 1
        if '"' in lines[start]:
            end = start + 1 if one_line_each else len(lines)
            source = (lines[number] + "\n" for number in range(start, end))
            reader = csv.reader(source, delimiter=delimiter, strict=True)
            try:
                cells, count = next(reader), reader.line_num
                # A quote that another row's quote closes would swallow the rows between.
                inner = (line.partition(delimiter)[0] for line in lines[start + 1 : start + count])
                is_open = any(map(is_image_name, inner))
            except csv.Error as error:
                # Otherwise a caption starts with a quotation, in a file that quotes nothing.
                is_open = reader.line_num > 1 or "expected after" not in str(error)
            if is_open and not one_line_each:
                raise UserError(
                    f"{wanted.path}, line {start + 1}: a quote is not closed, or its cell is over "
                    f"{csv.field_size_limit():,} characters; close or double the quote"
                )
        yield start + 1, cells
        start += count


def _fitted(cells: list[str], width: int, delimiter: str, may_spill: bool, place: str) -> list[str]:
    """A row with more or fewer cells than there are headers."""
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    if len(cells) > width:
        # Punctuation in an unquoted caption is followed by a space, or is inside a number.
        if not (may_spill and all(re.match(r"[ \d]", cell) for cell in cells[width:])):
            raise UserError(
                f"{place}: more cells than headers; name each column, and quote a cell with "
                f"{delimiter!r} in it"
            )
        return [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
    if len(cells) == 1 < width:
        raise UserError(f"{place}: expected {width} cells, parted by {delimiter!r}; mend the line")
    if delimiter == "|" and may_spill and len(cells) == width - 1:
        # Flickr30k has a row that lacks the bar between the caption's number and its text.
        joined = re.fullmatch(r"(\d+)\s+(.+)", cells[-1].strip())
        cells[-1:] = joined.groups() if joined else cells[-1:]
    return cells + [""] * (width - len(cells))


def _unpadded(cell: str) -> str:
    """The csv module keeps the quotes of a cell that follows a space, as in `a.jpg, "A dog"`."""
    quoted = cell[:1] == " " and re.fullmatch(r'"((?:[^"]|"")*+)"', cell.strip())
    return quoted[1].replace('""', '"') if quoted else cell.strip()
