"""Bytes to text, and text to JSON."""

import itertools
import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import charset_normalizer

from tfdegen.errors import UserError

MAX_BYTES = 1_000_000_000
_DEEPEST = 100
# What Excel, Notepad and PowerShell save. Given a free choice, the library misreads short files.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252"]
_DOCUMENTS = {
    b"{\\rtf": "an RTF document",
    b"%PDF-": "a PDF document",
    b"PK\x03\x04": "a Word document, a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a Word document or a workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x1f\x8b": "compressed",
}


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """The file's content. One of over `limit` bytes is refused unread."""
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            # A pipe has no size.
            data = b"" if size > limit else file.read((size or limit) + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if max(size, len(data)) > limit:
        raise UserError(f"{path} is over the limit of {limit / 1e6:,g} MB for a file of its kind")
    return data


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with every line end as a line feed."""
    return decode(read_bytes(path, limit), path)


def decode(data: bytes, path: Path) -> str:
    """As `read_text`, for bytes that were read from `path`."""
    for start, kind in _DOCUMENTS.items():
        if data.startswith(start):
            raise UserError(f"{path} is {kind}; save it as plain text")
    match = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise UserError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def printable(path: str | Path) -> str:
    """A file's name with any bytes that are not UTF-8 escaped, which could not be printed."""
    return os.fsencode(path).decode(errors="backslashreplace")


def split_lines(text: str) -> list[str]:
    """`str.splitlines` would also break at the odd characters that a sentence may hold."""
    return text.removesuffix("\n").split("\n") if text else []


def read_json(path: Path) -> Any:
    """A file that a program wrote, and so is in one of JSON's own encodings."""
    return parse_json(read_bytes(path), path)


def parse_json(text: str | bytes, path: Path, first_line: int = 1) -> Any:
    """One JSON document, which starts on `first_line` of `path`. A repeated key is an error."""
    place = f"{path}, from line {first_line}" if first_line > 1 else path
    try:
        return _shallow(json.loads(text, object_pairs_hook=_object))
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}: not valid JSON ({error.msg})") from None
    except KeyError as error:
        raise UserError(f"{place}: an object has the key {error} twice; keep one") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UserError(f"{place}: the JSON is nested too deeply to be data") from None
    except ValueError:
        digits = sys.get_int_max_str_digits()
        raise UserError(f"{place}: a number is over the limit of {digits:,} digits") from None


def json_lines(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """The number and the document of each line of JSON Lines that is not blank."""
    for number, line in enumerate(split_lines(text), 1):
        if line.strip():
            yield number, parse_json(line, path, number)


def _shallow(document: Any) -> Any:
    """The parser goes as deep as the stack allows, and what reads its result may not."""
    level = [document]
    for _ in range(_DEEPEST):
        parts = (x.values() if type(x) is dict else x for x in level if type(x) in (dict, list))
        if not (level := list(itertools.chain.from_iterable(parts))):
            return document
    raise RecursionError


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return fields
