"""Writing files so that none is seen half-written."""

import contextlib
import hashlib
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json

TEMPORARY_PREFIX = ".partial-"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_format_version(document: Mapping[str, Any], known: int, path: Path) -> None:
    version = document.get("format_version") if isinstance(document, Mapping) else None
    if not isinstance(version, int):
        raise UserError(f"{path} has no format_version, so tfdegen did not write it")
    if version > known:
        raise UserError(
            f"{path} has format version {version}, and this tfdegen reads up to {known}; upgrade it"
        )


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


@contextlib.contextmanager
def exclusive(folder: Path, worker: int | None = None) -> Iterator[None]:
    """Keeps other writers out of a folder, and clears what a killed writer left in it.

    Where several workers share the folder, each gives its number, and keeps out only its double.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / (f".lock-{worker}" if worker else ".lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"another process is writing to {folder}; wait for it to end") from None
    try:
        if worker is None:
            _clear_leftovers(folder)
        yield
    finally:
        lock.release()


def _clear_leftovers(folder: Path) -> None:
    # A subfolder with a lock of its own may have a writer of its own.
    unlocked = [path for path in folder.glob("*/") if not (path / ".lock").exists()]
    for leftover in [path for each in (folder, *unlocked) for path in each.glob(".partial-*")]:
        remove(leftover)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def claim(record: Path, request: Mapping[str, Any], outputs: Iterable[str]) -> None:
    """Notes what a folder's results are of, so that only the same request resumes or redoes them.

    `request` has a `format_version`; `outputs` names what the job writes beside `record`.
    """
    folder = record.parent
    if not record.exists():
        if taken := [name for name in outputs if (folder / name).exists()]:
            raise UserError(f"{folder} already has a {taken[0]}; choose another --output_dir")
        write_json(record, request)
        return
    earlier = read_json(record)
    check_format_version(earlier, request["format_version"], record)
    for key, value in json.loads(json.dumps(request)).items():
        if key != "format_version" and earlier.get(key) != value:
            raise UserError(f"{folder} holds results for other {key}; choose another --output_dir")
