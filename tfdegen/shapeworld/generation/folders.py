"""Reads data sets from disk, ours and the original ShapeWorld's."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.results import Sentences, read_sentences
from tfdegen.formats.text import json_lines, read_json, read_text, split_lines
from tfdegen.shapeworld.world.worlds import Worlds
from tfdegen.store import files

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
METADATA = "metadata.jsonl"
_ORIGINAL_WORLDS = "world_model.json"


@dataclasses.dataclass(frozen=True)
class Folder:
    """One split: its worlds, and its own captions with their labels, where it has them."""

    worlds: Worlds
    names: dict[str, int]  # a world's row, by its example number and by its image's file name
    captions: Sentences | None
    labels: list[bool] | None


def read_manifest(folder: Path) -> dict[str, Any]:
    """What `tfdegen generate` was asked for, and the files that it wrote."""
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(f"{folder} has no {MANIFEST}; write it with tfdegen generate")
    return files.read_record(path, FORMAT_VERSION)


def find_split(data_dir: Path, split: str | None = None) -> Path:
    """The folder of the named split, or of the only one. `data_dir` may be that folder itself."""

    def holds_worlds(folder: Path) -> bool:
        return (folder / METADATA).is_file() or (folder / _ORIGINAL_WORLDS).is_file()

    if not data_dir.is_dir():
        raise UserError(f"there is no folder {data_dir}; give the --output_dir of tfdegen generate")
    if holds_worlds(data_dir) and split in (None, data_dir.name):
        return data_dir
    found = sorted(path.name for path in data_dir.glob("[!.]*") if holds_worlds(path))
    if split in found or (split is None and len(found) == 1):
        return data_dir / (split or found[0])
    if found:
        raise UserError(f"{data_dir} has the splits {', '.join(found)}; choose one with --split")
    raise UserError(
        f"{data_dir / (split or '')} has no {METADATA} or {_ORIGINAL_WORLDS}; give a folder that "
        "tfdegen generate has finished, or one that the original ShapeWorld wrote with its models"
    )


def read_folder(folder: Path) -> Folder:
    return _read_ours(folder) if (folder / METADATA).is_file() else _read_original(folder)


def _read_ours(folder: Path) -> Folder:
    if (folder / MANIFEST).is_file():
        read_manifest(folder)
    places: list[str] = []
    names: dict[str, int] = {}
    texts, labels = [], []

    def records() -> Iterator[Any]:
        path = folder / METADATA
        for row, (number, entry) in enumerate(json_lines(read_text(path), path)):
            places.append(place := f"{path}, line {number}")
            texts.append(_caption(entry, place))
            labels.append(_label(entry.get("agreement"), place))
            names[str(entry.get("index", row))] = row
            if str(name := entry.get("file_name")).endswith(".png"):
                names[name] = row
            yield entry.get("world")

    worlds = Worlds.from_records(records(), places.__getitem__)
    if not len(worlds):
        raise UserError(f"{folder / METADATA} is empty; run tfdegen generate again")
    complete = [label for label in labels if label is not None]
    captions = Sentences(texts, list(range(len(texts))))
    return Folder(worlds, names, captions, complete if len(complete) == len(texts) else None)


def _read_original(folder: Path) -> Folder:
    path = folder / _ORIGINAL_WORLDS
    records = read_json(path)
    if not isinstance(records, list) or not records:
        raise UserError(f"{path} must hold a list of worlds")
    worlds = Worlds.from_records(records, lambda number: f"{path}, world {number}")
    rows = range(len(worlds))
    names = {form.format(row): row for row in rows for form in ("{}", "world-{}.png")}
    if not (folder / "caption.txt").is_file():
        return Folder(worlds, names, None, None)
    captions, labels = read_sentences(folder / "caption.txt", names, [list(rows)]), None
    if (path := folder / "agreement.txt").is_file():
        labels = [
            bool(_label(value, f"{path}, line {number}"))
            for number, line in enumerate(split_lines(read_text(path)), 1)
            for value in line.replace(";", " ").split()
        ]
        if len(labels) != len(captions.texts):
            raise UserError(
                f"{path} has {len(labels)} labels for {len(captions.texts)} captions; "
                "restore it, or remove it"
            )
    return Folder(worlds, names, captions, labels)


def _caption(entry: Any, place: str) -> str:
    if not isinstance(entry, dict) or not isinstance(entry.get("caption"), str):
        raise UserError(f'{place}: expected an object with a "caption" that is text')
    return entry["caption"]


def _label(value: Any, place: str) -> bool | None:
    if value not in (None, 0, 1, "0", "1", "0.0", "1.0"):
        raise UserError(f"{place}: an agreement is 0 or 1, not {value!r}")
    return None if value is None else float(value) == 1
