"""Writing files so that none is seen half-written."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json

TEMPORARY_PREFIX = ".partial-"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_record(path: Path, known: int) -> dict[str, Any]:
    """A JSON file of ours, whose `format_version` is at most `known`."""
    document = read_json(path)
    version = document.get("format_version") if isinstance(document, Mapping) else None
    if not isinstance(version, int):
        raise UserError(f"{path} has no format_version, so tfdegen did not write it")
    if version > known:
        raise UserError(
            f"{path} has format version {version}, and this tfdegen reads up to {known}; upgrade it"
        )
    return document


def require_new(path: Path | None) -> None:
    """For a lone file that a flag names, which has no record to say whose it is."""
    if path and os.path.lexists(path):
        raise UserError(f"{path} already exists and would be lost; name a new file")


def temporary_beside(path: Path) -> Path:
    """A new name on the same file system, so that a rename to `path` is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Writers choose their format by the end of the name, and a name's length is limited.
    return path.with_name(f"{TEMPORARY_PREFIX}{uuid.uuid4().hex[:8]}-{path.name[-50:]}")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path for a file or a new folder, and renames it to `path` on success."""
    if path.name.startswith(TEMPORARY_PREFIX):
        # Its maker knows this name and will clear it after a kill, which it could not a second.
        yield path
        return
    temporary = temporary_beside(path)
    try:
        yield temporary
        temporary.replace(path)
    finally:
        remove(temporary)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        write_in_place(temporary, text)


def write_in_place(path: Path, text: str) -> None:
    """A byte of a file name that is not UTF-8 becomes an escape, which JSON reads back."""
    path.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def as_json(document: Any) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, document: Any) -> None:
    write_text(path, as_json(document))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
