"""A folder of numbered SavedModels, and the note in each that says what it is of."""

from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.store import files

FORMAT_VERSION = 1
# TensorFlow keeps this folder for files that the graph does not read.
NOTE = "assets.extra/tfdegen.json"
_GRAPH = "saved_model.pb"


def versions(export_dir: Path) -> list[int]:
    return sorted(int(path.name) for path in export_dir.iterdir() if path.name.isdecimal())


def newest(export_dir: Path) -> Path:
    """The last whole version, or the folder itself if it is one."""
    numbered = [str(number) for number in versions(export_dir)] if export_dir.is_dir() else []
    for name in ["", *reversed(numbered)]:
        if (export_dir / name / _GRAPH).is_file():
            return export_dir / name
    raise UserError(
        f"{export_dir} holds no SavedModel; give the --export_dir of a `tfdegen export`"
    )


def write_note(version: Path, note: dict[str, Any]) -> None:
    files.write_json(version / NOTE, {"format_version": FORMAT_VERSION, **note})


def read_note(version: Path) -> dict[str, Any]:
    """Empty for an export that was made before they had notes."""
    if not (version / NOTE).is_file():
        return {}
    return files.read_record(version / NOTE, FORMAT_VERSION)
