"""The file formats of a generated data set."""

import csv
import dataclasses
import itertools
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfdegen.shapeworld import Batch, Dataset
from tfdegen.shapeworld.generation import folders
from tfdegen.shapeworld.world.rendering import png
from tfdegen.store import files

_GALLERY_EXAMPLES = 200
_SHEET, _COCO = "sheet.csv", "captions.json"
INSTRUCTIONS = {
    True: "Write a sentence that is true of the picture.",
    False: "Write a sentence that is false of the picture.",
}


def image_name(index: int) -> str:
    """The name of an example's PNG file."""
    return f"{index:06}.png"


def is_edited(path: Path) -> bool:
    """Whether a split's sheet or COCO file says anything that its metadata does not."""
    try:
        if path.name == _SHEET:
            with path.open(encoding="utf-8-sig", newline="") as sheet:
                return list(csv.DictReader(sheet)) != _sheet_rows(path.parent)
        if path.name == _COCO:
            return json.loads(path.read_bytes())["annotations"] != list(_annotations(path.parent))
    except OSError, ValueError, LookupError, TypeError, csv.Error:
        return True
    return False


def _write_pngs(batch: Batch, folder: Path) -> list[str]:
    names = list(map(image_name, batch.indices))
    for name, image in zip(names, batch.images, strict=True):
        (folder / name).write_bytes(png(image))
    return names


def _write_numpy(batch: Batch, folder: Path) -> list[str]:
    name = f"shard-{batch.indices[0]:09}.npz"
    np.savez_compressed(
        folder / name,
        index=batch.indices,
        image=batch.images,
        caption=batch.captions.astype(str),
        agreement=batch.labels.astype(np.float32),
        construction=batch.constructions.astype(str),
        false_kind=batch.false_kinds.astype(str),
        **dataclasses.asdict(batch.worlds),
    )
    return [name] * len(batch)


def _write_records(batch: Batch, folder: Path) -> list[str]:
    from tfdegen.data import scene_records

    name = f"shard-{batch.indices[0]:09}.tfrecord"
    scene_records.write(folder / name, batch, map(png, batch.images))
    return [name] * len(batch)


def _entries(folder: Path) -> Iterator[dict[str, Any]]:
    with (folder / folders.METADATA).open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)


def _annotations(folder: Path) -> Iterator[dict[str, Any]]:
    for entry in _entries(folder):
        yield {"id": entry["index"], "image_id": entry["index"], "caption": entry["caption"]}


def _write_coco(folder: Path, dataset: Dataset, title: str) -> None:
    side = {"width": dataset.resolution, "height": dataset.resolution}
    lists = {
        "images": (
            {"id": entry["index"], "file_name": entry["file_name"], **side}
            for entry in _entries(folder)
        ),
        "annotations": _annotations(folder),
    }
    # Written piece by piece, so that memory does not grow with the count.
    with (folder / _COCO).open("w", encoding="utf-8") as output:
        output.write(f'{{"info": {json.dumps({"description": title})}, "licenses": []')
        for key, items in lists.items():
            output.write(f',\n"{key}": [')
            output.writelines(
                f"{',' * bool(n)}\n{json.dumps(item)}" for n, item in enumerate(items)
            )
            output.write("]")
        output.write("}\n")


def _write_gallery(folder: Path, dataset: Dataset, title: str) -> None:
    from tfdegen.reporting import gallery
    from tfdegen.shapeworld import graphs

    def drawing(sentence: str) -> gallery.Graph | None:
        # ACE may use words that the parser does not read, and clip art has no predicates.
        if (tree := dataset.grammar.parse(sentence)) is None or dataset.config.appearance.names:
            return None
        graph = graphs.to_dmrs(tree)
        place = {node.id: number for number, node in enumerate(graph.nodes)}
        return gallery.Graph(
            [node.predicate + (f"({node.carg})" if node.carg else "") for node in graph.nodes],
            [
                (place[link.start], place[link.end], f"{link.role}/{link.post}")
                for link in graph.links
            ],
            place[graph.top],
        )

    examples = [
        gallery.Example(
            image=(folder / entry["file_name"]).read_bytes(),
            label=entry["agreement"] == 1,
            graph=drawing(entry["caption"]),
            **{
                key: entry[key]
                for key in ("index", "caption", "formula", "construction", "false_kind")
            },
        )
        for entry in itertools.islice(_entries(folder), _GALLERY_EXAMPLES)
    ]
    total = sum(1 for _ in _entries(folder))
    gallery.write_gallery(folder / "gallery.html", title, examples, total)


def _sheet_rows(folder: Path) -> list[dict[str, str]]:
    return [
        {
            "file_name": entry["file_name"],
            "agreement": str(int(entry["agreement"])),
            "instruction": INSTRUCTIONS[entry["agreement"] == 1],
            "caption": "",
        }
        for entry in _entries(folder)
    ]


def _write_sheet(folder: Path, dataset: Dataset, title: str) -> None:
    """Neither file shows the generated captions, which would put words in the writer's mouth."""
    from tfdegen.reporting import findings, tables

    rows = _sheet_rows(folder)
    files.write_text(folder / _SHEET, tables.as_csv(rows))
    cards = [
        findings.Card(
            row["file_name"],
            row["instruction"],
            [findings.Picture((folder / row["file_name"]).read_bytes(), row["agreement"] == "1")],
        )
        for row in rows
    ]
    method = "Write each sentence in your own words, in the caption column of a copy of sheet.csv."
    section = findings.Section("Pictures", cards=cards)
    findings.write_findings(folder / "sheet.html", title, method, [section])


class Format(NamedTuple):
    """A way to store a split.

    Attributes:
        write_shard: writes a batch's files, and returns the name of each example's.
        shard_pattern: matches those names; its group is the first example's number.
        finish: given the folder, the data set and a title, writes the summaries.
        summaries: the files that need the whole metadata.
    """

    write_shard: Callable[[Batch, Path], list[str]] = _write_pngs
    shard_pattern: str = r"(\d{6}|[1-9]\d{6,8})\.png"
    finish: Callable[[Path, Dataset, str], None] = lambda folder, dataset, title: None
    summaries: tuple[str, ...] = ()


FORMATS = {
    "png": Format(),
    "tfrecord": Format(_write_records, r"shard-(\d{9})\.tfrecord"),
    "numpy": Format(_write_numpy, r"shard-(\d{9})\.npz"),
    "coco": Format(finish=_write_coco, summaries=(_COCO,)),
    "html": Format(finish=_write_gallery, summaries=("gallery.html",)),
    "sheet": Format(finish=_write_sheet, summaries=(_SHEET, "sheet.html")),
}
