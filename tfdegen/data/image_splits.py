"""Decides which images go in which split, and finds a wrong folder before any work starts."""

import dataclasses
import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage, read_captions
from tfdegen.formats.tables import Choice
from tfdegen.formats.text import read_text, split_lines


def choose_images(
    captions: Path,
    folder: Path | None,
    split: str | None = None,
    image_list: Path | None = None,
    columns: Sequence[str] = (),
) -> dict[str, list[CaptionedImage]]:
    """Reads a caption file, and returns its images by split.

    Args:
        captions: the caption file.
        folder: where the images are, if they are needed.
        split: the only split wanted. Without it, the file's own are used, or else 80/10/10.
        image_list: a file with the names of the only images wanted.
        columns: a table's columns, as `--columns` names them.
    """
    images = read_captions(captions, Choice.parse("--columns", columns))
    if image_list:
        images = _listed(images, image_list, captions)
    if folder:
        images = _located(images, folder)
    labelled = [image for image in images if image.split]
    if split and (image_list or not labelled):
        return {split: images}
    if not labelled:
        return _divided(images, captions)
    if unlabelled := [image.file_name for image in images if not image.split]:
        raise UserError(f"{captions} gives some images a split, but not {unlabelled[0]}")
    splits: dict[str, list[CaptionedImage]] = {}
    for image in images:
        splits.setdefault(str(image.split), []).append(image)
    if split and split not in splits:
        raise UserError(f"{captions} puts no image in '{split}', only in {', '.join(splits)}")
    return {split: splits[split]} if split else splits


def _listed(images: list[CaptionedImage], image_list: Path, source: Path) -> list[CaptionedImage]:
    lines = (
        line.strip().strip('"').replace("\\", "/") for line in split_lines(read_text(image_list))
    )
    names = dict.fromkeys(filter(None, lines))
    whole = {image.file_name: image for image in images}
    uses = Counter(PurePosixPath(name).name for name in whole)
    if shared := [name for name in names if uses[name] > 1 and name not in whole]:
        raise UserError(
            f"{image_list}: several images of {source} are named '{shared[0]}'; give its folder too"
        )
    known = {PurePosixPath(name).name: image for name, image in whole.items()} | whole
    if 2 * sum(name in known for name in names) <= len(names):
        example = next((f", such as '{name}'" for name in names if name not in known), "")
        raise UserError(
            f"{source} has no captions for most names in {image_list}{example}; list one file "
            f"name a line, like '{images[0].file_name}'"
        )
    return [known.get(name, CaptionedImage(name, name, ())) for name in names]


def _located(images: list[CaptionedImage], folder: Path) -> list[CaptionedImage]:
    if not folder.is_dir():
        raise UserError(f"--images: {folder} is not a folder")
    located, missing = [], []
    for image in images:
        # macOS stores accents decomposed, and a table seldom does.
        spellings = [image.file_name] + [
            unicodedata.normalize(form, image.file_name) for form in ("NFC", "NFD")
        ]
        name = next((name for name in spellings if os.path.isfile(folder / name)), None)  # noqa: PTH113
        located.append(dataclasses.replace(image, file_name=name) if name else image)
        if image.captions and not name:
            missing.append(image.file_name)
    wanted = sum(bool(image.captions) for image in images)
    if 2 * len(missing) > wanted:
        raise UserError(
            f"{len(missing):,} of {wanted:,} images are not in {folder}, such as "
            f"'{missing[0]}'; {_likely_cause(missing, wanted, folder)}"
        )
    return located


def _likely_cause(missing: list[str], wanted: int, folder: Path) -> str:
    name = PurePosixPath(missing[0])
    similar = None
    for path in folder.rglob("*"):
        if path.name == name.name:
            return f"it is at {path}, so --images or the folders in the names are wrong"
        # As with 000000000042.jpg for COCO_val2014_000000000042.jpg, or for 42.
        stems = (name.stem.lower(), path.stem.lower())
        if not similar and (stems[0].endswith(stems[1]) or stems[1].endswith(stems[0])):
            similar = path.name
    if similar:
        return f"a file there is named '{similar}', so the captions may name them differently"
    if len(missing) < wanted:
        return "the download may be incomplete; to use only some images, give --image_list"
    return "the captions are probably for another image folder"


def _divided(images: list[CaptionedImage], source: Path) -> dict[str, list[CaptionedImage]]:
    """By a hash of the name, so that the division does not depend on the file's order."""
    ranked = sorted(
        images,
        key=lambda image: (not image.captions, hashlib.sha256(image.file_name.encode()).digest()),
    )
    captioned = sum(bool(image.captions) for image in images)
    if captioned < 3:
        raise UserError(f"{source} has too few images to divide in three; give --split")
    tenth = max(1, round(captioned / 10))
    return {
        "train": ranked[2 * tenth :],
        "validation": ranked[:tenth],
        "test": ranked[tenth : 2 * tenth],
    }
