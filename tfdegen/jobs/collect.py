"""Reads a filled-in sheet of sentences, and writes them with their scenes as a test split."""

import collections
import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfdegen import shapeworld
from tfdegen.data import scene_formats, scene_splits
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import tidy
from tfdegen.formats.results import scene_of
from tfdegen.formats.tables import Choice, Row, read_table
from tfdegen.shapeworld import Batch, Dataset
from tfdegen.shapeworld.generation import folders
from tfdegen.shapeworld.judging import breakdown


class _Sentence(NamedTuple):
    example: int
    text: str
    label: bool


def collect(
    sheet: Path,
    data_dir: Path,
    output_dir: Path,
    author: str,
    *,
    split: str | None = None,
    overwrite: bool = False,
    columns: Sequence[str] = (),
) -> dict[str, Any]:
    """Writes `output_dir/test`, and returns counts of the sentences, their words and verdicts."""
    folder = folders.find_split(data_dir, split)
    manifest, scenes = folders.read_manifest(folder), folders.read_folder(folder)
    if manifest.get("format") != "sheet":
        raise UserError(f"{folder} has no sheet; write one with tfdegen generate --format=sheet")
    if folder.resolve() == (output_dir / "test").resolve():
        raise UserError(f"that would replace the scenes in {folder}; choose another --output_dir")
    dataset = Dataset.from_document(manifest["dataset"], str(folder / folders.MANIFEST))
    sentences, skipped = _read(sheet, scenes, Choice.parse("--columns", columns))
    examples, texts, labels = zip(*sentences, strict=True)

    def batches(size: int, start: int) -> Iterator[Batch]:
        choice = {key: manifest[key] for key in ("seed", "split", "true_only")}
        for first in range(start, len(sentences), size):
            rows = slice(first, first + size)
            batch = dataset.batch(examples[rows], **choice)
            yield dataclasses.replace(
                batch,
                indices=first + np.arange(len(batch)),
                captions=np.array(texts[rows], object),
                trees=np.fromiter(map(dataset.grammar.parse, texts[rows]), object),
                labels=np.array(labels[rows]),
                constructions=np.full(len(batch), breakdown.WRITTEN, object),
                false_kinds=np.full(len(batch), "", object),
            )

    request = {
        "format": "tfrecord",
        "split": "test",
        "count": len(sentences),
        "seed": manifest["seed"],
        "scenes": manifest["split"],
        "author": author,
        "sheet": hashlib.sha256(repr(sentences).encode()).hexdigest(),
        "true_only": manifest["true_only"],
    }
    written = scene_splits.write_split(dataset, request, batches, output_dir, overwrite)
    verdicts = shapeworld.judge(texts, scenes.worlds[list(examples)], dataset.grammar)
    unknown = breakdown.words_outside(texts, set(dataset.grammar.words))
    counts = collections.Counter(word for words in unknown for word in words)
    return {
        "folder": str(written),
        "author": author,
        "sentences": len(texts),
        "skipped_rows": skipped,
        "words": sum(len(breakdown.free_words(text)) for text in texts),
        "unknown_words": counts.total(),
        "sentences_with_unknown_words": sum(map(bool, unknown)),
        "unknown": dict(counts.most_common()),
        "verdicts": {verdict: verdicts.count(verdict) for verdict in shapeworld.VERDICTS},
        "disputed": [
            {"image": scene_formats.image_name(example), "caption": text, "verdict": verdict}
            for (example, text, label), verdict in zip(sentences, verdicts, strict=True)
            if verdict == ("false" if label else "true")
        ],
    }


def _read(sheet: Path, scenes: folders.Folder, choice: Choice) -> tuple[list[_Sentence], int]:
    """The sentences, and how many rows were blank or rejected."""
    sentences, skipped = [], 0
    required, optional = ["image", "caption", "agreement"], ["assignment_status", "instruction"]
    seen: set[int] = set()
    for row in read_table(sheet, required, optional, choice=choice):
        _check_instruction(row, scenes, seen)
        texts = [text for text in row.texts("caption") if breakdown.free_words(text)]
        if not texts or row.text("assignment_status").lower() == "rejected":
            skipped += 1
            continue
        scene, label = scene_of(row, scenes.names), row.share("agreement")
        if label not in (0, 1):
            raise UserError(f"{row.place}: set agreement to 1 for a true sentence, or else 0")
        sentences += [_Sentence(scene, tidy(text, row.place), label == 1) for text in texts]
    if not sentences:
        raise UserError(f"{sheet} has no sentences; fill in its caption column")
    return sentences, skipped


def _check_instruction(row: Row, scenes: folders.Folder, seen: set[int]) -> None:
    """The scenes may have been overwritten since the sheet was copied. Rows that a user has added
    come after a scene's first."""
    instruction = row.text("instruction")
    if not scenes.labels or instruction not in scene_formats.INSTRUCTIONS.values():
        return
    scene = scene_of(row, scenes.names)
    if scene not in seen and instruction != scene_formats.INSTRUCTIONS[scenes.labels[scene]]:
        raise UserError(
            f"{row.place}: the scene has another instruction, so this sheet is about other scenes; "
            "correct --data_dir or, if the instructions were edited, delete their column"
        )
    seen.add(scene)
