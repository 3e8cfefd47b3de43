"""Tables in Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from typing import Any

import python_calamine

from tfdegen.errors import UserError
from tfdegen.formats.tables import headers
from tfdegen.formats.tables.columns import SHEET, Grid, Wanted, as_text

MAX_UNPACKED_BYTES = 300_000_000
MAX_CELLS = 20_000_000
_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _COMPOUND_FILE))


def read(data: bytes, wanted: Wanted) -> Grid:
    """The one sheet that has the columns."""
    sheets = _sheets(data, wanted)
    tops = {
        name: [list(map(as_text, cells)) for cells in rows[: headers.ROWS_SEARCHED]]
        for name, rows in sheets.items()
    }
    starts = {name: s for name, top in tops.items() if (s := headers.find_start(top, wanted))}
    starts = {name: start for name, start in starts.items() if not start.is_headless} or starts
    if not starts:
        raise wanted.missing(headers.likeliest_header(next(iter(tops.values()), [])))
    (name, start), *others = starts.items()
    if others:
        raise UserError(
            f"{wanted.path}: the table could be on sheet '{name}' or '{others[0][0]}'; "
            + wanted.choice.remedy(SHEET, name, "keep one")
        )
    headers.check_titles(tops[name], start, wanted, "row")
    width, rows = len(start.headers), []
    for number, cells in enumerate(sheets[name][start.body :], start.body + 1):
        texts = list(map(as_text, cells))
        if any(texts[width:]):
            raise UserError(f"{wanted.path}, row {number}: more cells than headers; name each")
        if any(texts) and texts[:width] != start.headers:
            rows.append((number, texts[:width] + [""] * (width - len(texts))))
    return Grid(start.headers, rows, "row")


def _sheets(data: bytes, wanted: Wanted) -> dict[str, list[list[Any]]]:
    try:
        if data.startswith(_ZIP):
            _check_size(data, wanted)
        book = python_calamine.load_workbook(io.BytesIO(data))
        chosen = wanted.choice.headers.get(SHEET)
        if chosen and chosen not in book.sheet_names:
            raise UserError(f"{wanted.path} has the sheets {book.sheet_names}, and no '{chosen}'")
        return {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in ([chosen] if chosen else book.sheet_names)
        }
    except (python_calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(
            f"{wanted.path} is not a workbook that can be read ({error}); save it as .xlsx or CSV"
        ) from None


def _check_size(data: bytes, wanted: Wanted) -> None:
    """The library makes room for every cell up to the furthest, and aborts if there is none."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES // 1_000_000
        raise UserError(f"{wanted.path} unpacks to over the limit of {limit} MB; save it as CSV")
    for part in archive.namelist():
        if "worksheets/" in part:
            # A cell that is only formatted has no content, and takes no room.
            cells = re.findall(rb'\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*>', archive.read(part))
            rows = max((int(row) for _, row in cells), default=0)
            letters = max({column.rjust(3, b"@") for column, _ in cells}, default=b"")
            width = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))
            if rows * width > MAX_CELLS:
                raise UserError(
                    f"{wanted.path}: a sheet spans {rows:,} rows and {width:,} columns, over the "
                    f"limit of {MAX_CELLS:,} cells; clear the stray cells"
                )
