"""Reads answers about images from a table or from JSON: a model's scores, or people's sentences."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from tfdegen.errors import UserError
from tfdegen.formats.text import json_lines, read_json, read_text

_NAME_HEADERS = ("filename", "image", "name", "imageurl", "file")
_TITLE_ROWS = 20
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_BLANKS = ("", "nan", "na", "n/a", "null", "none")


class Answer(NamedTuple):
    place: str  # for errors
    name: str  # the image's file name, without its folder
    value: Any
    cells: dict[str, Any]  # the whole row, by headers as `_header` writes them


def read(path: Path, headers: Sequence[str]) -> Iterator[Answer]:
    """The value is from the first of `headers` that the file has."""
    for place, entry in _entries(path, headers):
        cells = {_header(key): entry[key] for key in entry} if isinstance(entry, dict) else {}
        name, value = _first(_NAME_HEADERS, cells), _first(headers, cells)
        if not (name and value and str(cells[name] or "").strip()):
            raise UserError(
                f"{place}: expected a file_name and a {headers[0]}; add what is missing"
            )
        image = PureWindowsPath(str(cells[name]).strip()).name.lower().removesuffix(".png")
        yield Answer(place, f"{image}.png", cells[value], cells)


def share(value: Any, place: str) -> float | None:
    """A number from 0 to 1, or yes or no. A blank is None."""
    text = str(value).strip().lower()
    if text in _BLANKS or text in _TRUTHS:
        return _TRUTHS.get(text)
    try:
        # In this range, a comma can only be a decimal one.
        number = float(text.removesuffix("%").replace(",", ".")) / (100 if "%" in text else 1)
    except ValueError:
        number = -1
    if not 0 <= number <= 1:
        raise UserError(f"{place}: {value!r} is not from 0 to 1; give a probability, or 0 or 1")
    return number


def _header(text: str) -> str:
    """Mechanical Turk puts "Input." before the columns that it got, and "Answer." before more."""
    return re.sub(r"^(input|answer)\.|[\W_]", "", text.strip().lower())


def _first(headers: Sequence[str], present: Any) -> str | None:
    return next((header for header in headers if header in present), None)


def _entries(path: Path, headers: Sequence[str]) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() == ".jsonl":
        return ((f"{path}, line {n}", entry) for n, entry in json_lines(read_text(path), path))
    if path.suffix.lower() != ".json":
        return _rows(path, headers)
    entries = read_json(path)
    if isinstance(entries, dict):
        entries = [{"file_name": name, headers[0]: value} for name, value in entries.items()]
    if not isinstance(entries, list):
        raise UserError(f'{path} must hold a list like [{{"file_name": ..., "{headers[0]}": ...}}]')
    return ((f"{path}, entry {number}", entry) for number, entry in enumerate(entries, 1))


def _rows(path: Path, headers: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    lines = io.StringIO(read_text(path)).readlines()
    skipped, delimiter, names = _find_header(lines, headers, path)
    reader = csv.reader(lines[skipped:], delimiter=delimiter, skipinitialspace=True, strict=True)
    place = f"{path}, line {skipped + 1}"
    try:
        for cells in reader:
            if "".join(cells[len(names) :]).strip():
                raise UserError(
                    f"{place}: more cells than headers; quote a cell with {delimiter!r}"
                )
            if "".join(cells).strip() and list(map(_header, cells)) != names:
                yield place, dict(zip(names, cells + [""] * len(names), strict=False))
            place = f"{path}, line {skipped + reader.line_num + 1}"
    except csv.Error:
        raise UserError(f"{place}: a quote is not closed; close or double it") from None


def _find_header(
    lines: list[str], headers: Sequence[str], path: Path
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_TITLE_ROWS], 1):
        for delimiter in ",;\t|":
            names = list(map(_header, line.split(delimiter)))
            if _first(_NAME_HEADERS, names) and (value := _first(headers, names)):
                if names.count(value) > 1:
                    raise UserError(f"{path} has two {value} columns; remove one")
                return number, delimiter, names
    raise UserError(f"{path}: found no header; start the table with `file_name,{headers[0]}`")
