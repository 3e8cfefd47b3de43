"""Reads images' captions from COCO JSON, Karpathy JSON, Flickr token files and tables."""

import dataclasses
import re
import reprlib
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from tfdegen.errors import UserError
from tfdegen.formats.tables import Choice, Source, open_source, read_table
from tfdegen.formats.tables.columns import as_text

MAX_CAPTION_CHARACTERS = 10_000
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "restval"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# VizWiz marks spam, and a stock sentence for unusable pictures. Its own scorer leaves both out.
_FLAGS = ("is_rejected", "is_precanned")
_FLAGGED = "rejected or precanned captions"


@dataclasses.dataclass(frozen=True, slots=True)
class CaptionedImage:
    """`image_id` is COCO's, or else the file name. `other_id` is Karpathy's imgid, or a table's."""

    file_name: str
    image_id: str
    captions: tuple[str, ...]
    split: str | None = None
    other_id: str | None = None


def read_captions(path: Path, choice: Choice | None = None) -> list[CaptionedImage]:
    """Reads a file of captions, in any of the forms that docs/files.md lists.

    Args:
        path: the file.
        choice: the columns that the user has named, if it is a table.

    Returns:
        The images in file order. One that is listed with no caption has none here.
    """
    left_out: Counter[str] = Counter()
    images = _merge(_entries(open_source(path), choice, left_out), path)
    if not any(image.captions for image in images):
        raise UserError(f"{path} holds no captions")
    for what, count in (+left_out).items():
        print(f"{path}: left out {count:,} {what}", file=sys.stderr)
    return images


def tidy(caption: str, place: str) -> str:
    """On one line, within the limit, and without the half of a character that JSON can hold."""
    if len(caption) > MAX_CAPTION_CHARACTERS:
        raise UserError(
            f"{place}: a caption is over the limit of {MAX_CAPTION_CHARACTERS:,} characters"
        )
    return " ".join(caption.encode(errors="replace").decode().split())


def _merge(entries: Iterable[CaptionedImage], path: Path) -> list[CaptionedImage]:
    groups: dict[str, list[CaptionedImage]] = {}
    for entry in entries:
        groups.setdefault(entry.image_id, []).append(entry)
    images = []
    for image_id, group in groups.items():
        name, place = group[0].file_name, f"{path}, image {image_id}"
        splits = sorted({entry.split for entry in group if entry.split})
        if len(splits) > 1:
            raise UserError(f"{place}: it is in both {' and '.join(splits[:2])}; keep it in one")
        if others := [entry.file_name for entry in group if entry.file_name != name]:
            raise UserError(f"{place}: both {name} and {others[0]} have this id; give each its own")
        captions = (tidy(text, place) for entry in group for text in entry.captions)
        # An id that changes from row to row is the caption's.
        ids = {entry.other_id for entry in group}
        other_id, split = ids.pop() if len(ids) == 1 else None, splits[0] if splits else None
        images.append(
            CaptionedImage(name, image_id, tuple(filter(None, captions)), split, other_id)
        )
    return images


def _entries(source: Source, choice: Choice | None, left_out: Counter[str]) -> list[CaptionedImage]:
    document = source.document if isinstance(source.document, dict) else {}
    images = document.get("images")
    try:
        if "annotations" in document:
            return list(_from_coco(document, source.path, left_out))
        if images and isinstance(images[0], dict) and "sentences" in images[0]:
            return [_from_karpathy(image, source.path) for image in images]
    except KeyError as error:
        raise UserError(f"{source.path}: an entry has no {error} field") from None
    except (TypeError, AttributeError) as error:
        raise UserError(f"{source.path}: an entry has the wrong type ({error})") from None
    return list(_from_table(source, choice, left_out))


def _from_coco(
    document: dict[str, Any], path: Path, left_out: Counter[str]
) -> Iterator[CaptionedImage]:
    annotations = document["annotations"]
    if annotations and "caption" not in annotations[0] and "category_id" in annotations[0]:
        raise UserError(f"{path} is a COCO instances file; give the captions_*.json beside it")
    captions: dict[str, list[str]] = {}
    for entry in annotations:
        kept = captions.setdefault(_id(entry["image_id"]), [])
        if any(entry.get(flag) in (True, "true", "True") for flag in _FLAGS):
            left_out[_FLAGGED] += 1
        else:
            kept.append(_text(entry["caption"]))
    for image in document.get("images", []):
        image_id = _id(image["id"])
        name = _text(image.get("file_name", image.get("filename", image_id)))
        yield CaptionedImage(name, image_id, tuple(captions.pop(image_id, ())))
    for image_id, texts in captions.items():
        yield CaptionedImage(image_id, image_id, tuple(texts))


def _from_karpathy(image: dict[str, Any], path: Path) -> CaptionedImage:
    captions = tuple(map(_sentence, image["sentences"]))
    file_name = str(PurePosixPath(image.get("filepath", ""), image["filename"]))
    image_id = _id(image.get("cocoid", image["filename"]))
    split = _split(image.get("split") or "", f"{path}, image {image_id}")
    return CaptionedImage(file_name, image_id, captions, split, as_text(image.get("imgid")) or None)


def _from_table(
    source: Source, choice: Choice | None, left_out: Counter[str]
) -> Iterator[CaptionedImage]:
    columns, optional = ("image", "caption"), ("image_id", "split", *_FLAGS)
    table = read_table(source, columns, optional, headless=columns, choice=choice)
    flags = [flag for flag in _FLAGS if flag in table]
    for row in table:
        name = re.sub(r"(#enc)?#\d+$", "", row.text("image")).replace("\\", "/")
        if not name:
            raise UserError(f"{row.place}: expected an image and a caption; name the image")
        captions = row.texts("caption")
        left_out["rows with no caption"] += not captions
        if any(map(row.share, flags)):
            left_out[_FLAGGED] += len(captions)
            captions = []
        split = _split(row.text("split"), row.place)
        yield CaptionedImage(name, name, tuple(captions), split, row.text("image_id") or None)


def _sentence(sentence: Any) -> str:
    if isinstance(sentence, str):
        return sentence
    return _text(sentence["raw"]) if "raw" in sentence else " ".join(sentence["tokens"])


def _id(value: Any) -> str:
    """Ids become text, since some files mix 42 and "42"."""
    if not isinstance(value, str | int | float):
        raise TypeError(f"{reprlib.repr(value)} is not an id")
    return as_text(value)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{reprlib.repr(value)} is not text")
    return value


def _split(name: str, place: str) -> str | None:
    name = _text(name).strip().lower()
    if name and name not in SPLIT_NAMES:
        raise UserError(f"{place}: unknown split '{name}'; use train, validation or test")
    return SPLIT_NAMES.get(name)
