"""Tables in JSON and JSON Lines."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from tfdegen.errors import UserError
from tfdegen.formats import text
from tfdegen.formats.tables.columns import Grid, Wanted


class Lines(NamedTuple):
    """The documents of JSON Lines, by line number."""

    entries: dict[int, Any]


def is_json(content: str, path: Path) -> bool:
    opens = re.match(r'\s*(\{\s*["}]|\[\s*[{\["\]\d])', content)
    return bool(opens) or path.suffix.lower() in (".json", ".jsonl", ".ndjson")


def parse(content: str, path: Path) -> Any:
    """One document, or `Lines`, whatever the file's name."""
    first, _, rest = content.strip().partition("\n")
    is_whole = first.startswith("{") and first.rstrip().endswith("}")
    is_named_so = path.suffix.lower() == ".jsonl" and not first.startswith("[")
    if is_named_so or (is_whole and rest.lstrip().startswith("{")):
        return Lines(dict(text.json_lines(content, path)))
    return text.parse_json(content, path)


def read(document: Any, wanted: Wanted) -> Grid:
    if isinstance(document, Lines):
        entries, unit = document.entries, "line"
    else:
        entries, unit = dict(enumerate(_entries(document, wanted), 1)), "entry"
    for number, entry in entries.items():
        if not isinstance(entry, dict):
            keys = " and ".join(wanted.required)
            raise UserError(f"{wanted.path}, {unit} {number}: expected an object with {keys}")
    headers = list({key: None for entry in entries.values() for key in entry})
    wanted.limit_width(headers)
    if not entries:
        headers = list(wanted.required)
    if not wanted.fits(headers):
        raise wanted.missing(headers)
    rows = [(number, list(map(entry.get, headers))) for number, entry in entries.items()]
    return Grid(headers, rows, unit)


def _entries(document: Any, wanted: Wanted) -> list[Any]:
    """The rows as objects, from each shape that programs and pandas give a table."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    if isinstance(document.get("columns"), list) and _are(document.get("data"), list):
        names = list(map(str, document["columns"]))
        return [dict(zip(names, cells, strict=False)) for cells in document["data"]]
    inner = {k: v for k, v in document.items() if _are(v, dict) and wanted.fits(list(v[0]))}
    values = list(document.values())
    if inner and not (len(inner) == len(values) > 1):
        (name, entries), *others = inner.items()
        if others:
            raise UserError(
                f"{wanted.path}: the table could be '{name}' or '{others[0][0]}'; keep one"
            )
        return entries
    if wanted.fits(list(document)):
        if _are(values, dict):
            labels = {label: None for cells in values for label in cells}
            return [{key: cells.get(n) for key, cells in document.items()} for n in labels]
        if _are(values, list) and len(set(map(len, values))) == 1:
            return [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
        return [document]
    # What remains is an object from each row's name to its value, or to its other cells.
    columns = wanted.headless or wanted.required
    if _are(values, dict):
        named = wanted.fits(list(values[0])) and wanted.has(columns[0], list(values[0]))
        return values if named else [{columns[0]: k} | cells for k, cells in document.items()]
    if len(columns) != 2:
        return [document]
    return [dict(zip(columns, pair, strict=True)) for pair in document.items()]


def _are(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)
