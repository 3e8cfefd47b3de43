"""Reads data sets from disk, ours and the original ShapeWorld's, and files of sentences."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json, read_text
from tfdegen.shapeworld.world.worlds import Worlds
from tfdegen.store import files

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
METADATA = "metadata.jsonl"
_ORIGINAL_WORLDS = "world_model.json"


@dataclasses.dataclass(frozen=True)
class Sentences:
    texts: list[str]
    rows: list[int]  # the world that each is about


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
    manifest = read_json(path)
    files.check_format_version(manifest, FORMAT_VERSION, path)
    return manifest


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
        for row, (place, entry) in enumerate(json_lines(folder / METADATA)):
            places.append(place)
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
    data = Folder(worlds, names, None, None)
    if not (folder / "caption.txt").is_file():
        return data
    captions, labels = read_sentences(folder / "caption.txt", data), None
    if (path := folder / "agreement.txt").is_file():
        labels = [
            bool(_label(value, f"{path}, line {number}"))
            for number, line in enumerate(_lines(path), 1)
            for value in line.replace(";", " ").split()
        ]
        if len(labels) != len(captions.texts):
            raise UserError(
                f"{path} has {len(labels)} labels for {len(captions.texts)} captions; "
                "restore it, or remove it"
            )
    return Folder(worlds, names, captions, labels)


def read_sentences(path: Path, data: Folder) -> Sentences:
    """Sentences that name their images, or that come in the order of the worlds."""
    if path.suffix.lower() == ".jsonl":
        return _from_entries(list(json_lines(path)), data, path)
    if path.suffix.lower() == ".json":
        entries = read_json(path)
        entries = entries.get("annotations") if isinstance(entries, dict) else entries
        if not isinstance(entries, list):
            raise UserError(f'{path} must hold a list like [{{"image_id": 0, "caption": "..."}}]')
        placed = [(f"{path}, entry {number}", entry) for number, entry in enumerate(entries, 1)]
        return _from_entries(placed, data, path)
    lines = _lines(path)
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    if any(".png" in line.lower() for line in lines):
        placed = [_named(f"{path}, line {number}", line) for number, line in filled]
        return _from_entries(placed, data, path)
    # As in the original's caption.txt, a blank line may part one world's sentences from the next's.
    numbers = np.array([number for number, _ in filled], int)
    blocks = np.cumsum(np.diff(numbers, prepend=numbers[:1]) > 1).tolist()
    if blocks and blocks[-1] + 1 == len(data.worlds):
        return Sentences([line for _, line in filled], blocks)
    # Otherwise a blank line is a speaker who said nothing, unless it only pads the end of the file.
    padded = lines[: filled[-1][0]] if filled else lines
    return _in_order([lines, padded], data, path)


def _named(place: str, line: str) -> tuple[str, dict[str, str]]:
    name, *rest = line.split("\t")
    if len(rest) != 1 or not name.strip().endswith(".png"):
        raise UserError(f"{place}: expected a file name, a tab and a sentence, with no quotes")
    return place, {"file_name": name, "caption": rest[0]}


def _from_entries(entries: Sequence[tuple[str, Any]], data: Folder, path: Path) -> Sentences:
    texts = [_caption(entry, place) for place, entry in entries]
    keys = ("image_id", "index", "file_name")
    names = [next((entry[key] for key in keys if key in entry), None) for _, entry in entries]
    if all(name is None for name in names):
        return _in_order([texts], data, path)
    rows = []
    for (place, _), name in zip(entries, names, strict=True):
        # Tables turn image 7 into 7.0, and paths come from any system.
        row = data.names.get(PureWindowsPath(str(name).strip().removesuffix(".0")).name)
        if row is None:
            raise UserError(
                f"{place}: the data has no image {name!r}; give its number or file name"
            )
        rows.append(row)
    return Sentences(texts, rows)


def _in_order(readings: Sequence[list[str]], data: Folder, path: Path) -> Sentences:
    orders = [list(range(len(data.worlds))), *([data.captions.rows] if data.captions else [])]
    for rows in orders:
        for texts in readings:
            if len(texts) == len(rows):
                return Sentences(texts, rows)
    raise UserError(
        f"{path} has {len(readings[-1])} sentences for {len(data.worlds)} worlds; give a line for "
        "each world, or a blank line between worlds, or start each line with a file name and a tab"
    )


def _lines(path: Path) -> list[str]:
    # str.splitlines would also break at the odd characters that a sentence may hold.
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(_lines(path), 1):
        if line.strip():
            try:
                yield f"{path}, line {number}", json.loads(line)
            except json.JSONDecodeError as error:
                raise UserError(f"{path}, line {number}: not valid JSON ({error.msg})") from None


def _caption(entry: Any, place: str) -> str:
    if not isinstance(entry, dict) or not isinstance(entry.get("caption"), str):
        raise UserError(f'{place}: expected an object with a "caption" that is text')
    return entry["caption"]


def _label(value: Any, place: str) -> bool | None:
    if value not in (None, 0, 1, "0", "1", "0.0", "1.0"):
        raise UserError(f"{place}: an agreement is 0 or 1, not {value!r}")
    return None if value is None else float(value) == 1
