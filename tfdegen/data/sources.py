"""The data for a model that tfdegen did not train, straight from the user's files."""

import functools
import io
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from tfdegen import shapeworld
from tfdegen.data import image_splits
from tfdegen.data.manifest import SPLITS
from tfdegen.data.scenes import FreshScenes, StoredScenes
from tfdegen.data.splits import Batch, Data, Picture
from tfdegen.data.utterances import UtteranceData
from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage, read_captions
from tfdegen.formats.pictures import read_picture
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.store import files
from tfdegen.store.folder import digest

# More than the models take, and it bounds the memory of a batch.
_LONGEST_SIDE, _THUMBNAIL_SIDE = 1024, 320
_CAPTION_FILES = ("metadata.*", "*aptions*", "*token*")
_TEXT_SUFFIXES = (".json", ".jsonl", ".csv", ".tsv", ".txt", ".xlsx")


def open_pictures(
    source: Path, captions: Path | None, image_list: Path | None, true_only: bool
) -> Data:
    """Captioned photographs, or a ShapeWorld data set: generated, a YAML file or a name."""
    if captions:
        return PhotographFiles(source, captions, image_list)
    if not source.is_dir():
        if source.is_file() and source.suffix not in (".yaml", ".yml"):
            raise UserError(f"{source}: give the images' folder as --data_dir, with --captions")
        return FreshScenes(shapeworld.Dataset.load(str(source)), true_only)
    if (source / "manifest.json").is_file():
        raise UserError(
            f"{source} holds records, and this model needs pixels; give the images' folder as "
            "--data_dir, with --captions"
        )
    if any((source / split / "manifest.json").is_file() for split in shapeworld.SPLITS):
        return StoredScenes(source, true_only)
    found = {file for pattern in _CAPTION_FILES for file in source.glob(pattern)}
    found = {file for file in found if file.suffix in _TEXT_SUFFIXES}
    if len(found) != 1:
        raise UserError(
            f"give --captions, the file that has the captions of the images in {source}"
        )
    inner = [folder for folder in source.iterdir() if folder.name.lower() == "images"]
    captions = found.pop()
    is_beside = (source / read_captions(captions)[0].file_name).is_file()
    return PhotographFiles(inner[0] if inner and not is_beside else source, captions, image_list)


class PhotographFiles(Data):
    """Captioned image files. With no splits in the file, or with a list, all are `test`."""

    def __init__(self, folder: Path, captions: Path, image_list: Path | None = None) -> None:
        self.name, self._folder = str(captions), folder
        self._captions, self._image_list = captions, image_list
        if not folder.is_dir():
            raise UserError(f"--data_dir: {folder} is not a folder of images")
        named = set() if image_list else {image.split for image in read_captions(captions)}
        self._splits = [split for split in SPLITS if split in named] or ["test"]
        self.images = functools.cache(self._usable)

    def splits(self) -> Sequence[str]:
        return self._splits

    def size(self, split: str) -> int:
        return len(self.images(split))

    def identity(self, split: str) -> object:
        return digest(
            [
                (each.file_name, each.captions, files.sha256(self._folder / each.file_name))
                for each in self.images(split)
            ]
        )

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        images = np.empty(len(rows), object)
        for place, row in enumerate(rows):
            images[place] = np.asarray(self._picture(split, row, _LONGEST_SIDE))
        return {"images": images}

    def references(self, split: str, rows: Sequence[int]) -> list[Sequence[str]]:
        return [self.images(split)[row].captions for row in rows]

    def sentences(self, split: str, rows: np.ndarray) -> np.ndarray:
        return np.array([self.images(split)[row].captions[0] for row in rows], object)

    def names(self, split: str, rows: Sequence[int]) -> list[str]:
        return [self.images(split)[row].file_name for row in rows]

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        shown = []
        for row in rows:
            image, thumbnail = self.images(split)[row], io.BytesIO()
            self._picture(split, row, _THUMBNAIL_SIDE).save(thumbnail, "JPEG")
            shown.append(Picture(image.file_name, thumbnail.getvalue(), image.captions))
        return shown

    def _picture(self, split: str, row: int, side: int) -> Image.Image:
        picture = Image.fromarray(read_picture(self._folder / self.images(split)[row].file_name))
        picture.thumbnail((side, side))
        return picture

    def _usable(self, split: str) -> list[CaptionedImage]:
        chosen = image_splits.choose_images(self._captions, self._folder, split, self._image_list)
        usable, others = list[CaptionedImage](), list[CaptionedImage]()
        for image in chosen[split]:
            is_usable = image.captions and (self._folder / image.file_name).is_file()
            (usable if is_usable else others).append(image)
        if others:
            print(
                f"Left out {len(others):,} images with no file or no caption, such as "
                f"{others[0].file_name}",
                file=sys.stderr,
            )
        return usable


class AllUtterances(UtteranceData):
    """Every utterance is `test`, unless the folder has its own splits."""

    def __init__(self, source: Path) -> None:
        folders = {split: source / split for split in SPLITS if (source / split).is_dir()}
        self.name, self.utterances = str(source), {}
        for split, path in (folders or {"test": source}).items():
            if said := [words for each in read_transcripts([path]) for words in each.utterances]:
                self.utterances[split] = said
        if not self.utterances:
            raise UserError(f"{source} has no utterances; give transcripts or text")
