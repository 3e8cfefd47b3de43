"""Reads images' captions from COCO JSON, Karpathy JSON, Flickr token files and CSV/TSV tables."""

import contextlib
import csv
import dataclasses
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from pycocotools.coco import COCO

from tfdegen.errors import UserError
from tfdegen.formats.text import read_json, read_text

MAX_CAPTION_CHARACTERS = 10_000
SPLIT_NAMES = {
    **dict.fromkeys(["train", "training", "restval"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "validation"),
    "test": "test",
}
# In order of preference, with case, spaces and punctuation removed.
_IMAGE_HEADERS = (
    "filename", "imagename", "imagefile", "imagepath", "filepath", "image", "img", "file", "path",
    "photo", "picture", "imageid", "name", "id",
)  # fmt: skip
_CAPTION_HEADERS = ("caption", "comment", "sentence", "description", "text", "raw")
# Flickr token files number each caption: `photo.jpg#0`. One Flickr8k name ends in `.jpg.1`.
_IMAGE_CELL = re.compile(r".+\.(jpe?g|png|webp|gif|bmp)(\.\d+)?(#\d+)?", re.IGNORECASE)
_DELIMITERS = "\t|;,"


@dataclasses.dataclass(frozen=True, slots=True)
class CaptionedImage:
    file_name: str
    image_id: str
    captions: tuple[str, ...]
    split: str | None = None


def read_captions(path: Path) -> list[CaptionedImage]:
    """Returns the images in file order. An image that is listed with no caption has none here."""
    text = read_text(path)
    is_json = path.suffix.lower() == ".json" or text.lstrip().startswith(("{", "["))
    images = _merge(_from_json(path) if is_json else _from_table(text, path))
    if not any(image.captions for image in images):
        raise UserError(f"{path} holds no captions")
    for image in images:
        if any(len(caption) > MAX_CAPTION_CHARACTERS for caption in image.captions):
            raise UserError(
                f"{path}: a caption of {image.file_name} is over the limit of "
                f"{MAX_CAPTION_CHARACTERS:,} characters"
            )
    return images


def _merge(entries: Iterable[CaptionedImage]) -> list[CaptionedImage]:
    merged: dict[str, CaptionedImage] = {}
    for entry in entries:
        captions = tuple(filter(None, (" ".join(text.split()) for text in entry.captions)))
        if earlier := merged.get(entry.image_id):
            entry, captions = earlier, earlier.captions + captions
        merged[entry.image_id] = CaptionedImage(
            entry.file_name, entry.image_id, captions, entry.split
        )
    return list(merged.values())


def _from_json(path: Path) -> list[CaptionedImage]:
    document = read_json(path)
    try:
        if isinstance(document, dict) and "annotations" in document:
            return list(_from_coco(document, path))
        if isinstance(document, dict) and "images" in document:
            return [_from_karpathy(image, path) for image in document["images"]]
    except KeyError as error:
        raise UserError(f"{path}: an entry has no {error} field") from None
    except TypeError as error:
        raise UserError(f"{path}: an entry has the wrong type ({error})") from None
    raise UserError(
        f"{path} is neither COCO captions (images, annotations) nor a Karpathy split (images "
        "with sentences)"
    )


def _from_coco(document: dict[str, Any], path: Path) -> Iterator[CaptionedImage]:
    annotations = document["annotations"]
    if annotations and "caption" not in annotations[0] and "category_id" in annotations[0]:
        raise UserError(f"{path} is a COCO instances file; give the captions_*.json beside it")
    coco = COCO()
    # Ids become text, since some files mix 42 and "42".
    coco.dataset = {
        "images": [{**image, "id": str(image["id"])} for image in document.get("images", [])],
        "annotations": [
            {"id": number, "image_id": str(entry["image_id"]), "caption": _text(entry["caption"])}
            for number, entry in enumerate(annotations)
        ],
    }
    with contextlib.redirect_stdout(None):
        coco.createIndex()
    for image_id in {**coco.imgs, **coco.imgToAnns}:
        file_name = _text(coco.imgs.get(image_id, {}).get("file_name", image_id))
        captions = tuple(entry["caption"] for entry in coco.imgToAnns[image_id])
        yield CaptionedImage(file_name, str(image_id), captions)


def _from_karpathy(image: dict[str, Any], path: Path) -> CaptionedImage:
    captions = tuple(
        _text(sentence["raw"]) if "raw" in sentence else " ".join(sentence["tokens"])
        for sentence in image["sentences"]
    )
    file_name = str(PurePosixPath(image.get("filepath", ""), image["filename"]))
    image_id = str(image.get("cocoid", image["filename"]))
    return CaptionedImage(file_name, image_id, captions, _split(image.get("split", ""), str(path)))


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r} is not text")
    return value


def _split(name: str, place: str) -> str | None:
    name = _text(name).strip().lower()
    if name and name not in SPLIT_NAMES:
        raise UserError(f"{place}: unknown split '{name}'; use train, validation or test")
    return SPLIT_NAMES.get(name)


@dataclasses.dataclass(frozen=True)
class _Layout:
    delimiter: str
    skipped_lines: int
    width: int
    image: int
    captions: tuple[int, ...]
    split: int | None = None
    # A token file's captions may open a quote that they never close.
    is_token_file: bool = False


def _find_layout(lines: list[str], path: Path) -> _Layout:
    """Looks past any title rows for a header or, with none, for a first `image, caption` row."""
    for number, line in enumerate(lines[:50]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            filled = [index for index, cell in enumerate(cells) if cell.strip()]
            if len(filled) < 2:
                continue
            first = cells[filled[0]].strip()
            if _IMAGE_CELL.fullmatch(first):
                numbered = bool(re.search(r"#\d+$", first))
                column = next((i for i in filled[1:] if not cells[i].strip().isdigit()), filled[-1])
                return _Layout(delimiter, number, column + 1, filled[0], (column,), None, numbered)
            names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            image = next((names.index(name) for name in _IMAGE_HEADERS if name in names), None)
            for header in _CAPTION_HEADERS:
                pattern = rf"(image)?{header}(s|text|\d*)"
                captions = tuple(i for i, name in enumerate(names) if re.fullmatch(pattern, name))
                if captions and image is not None:
                    split = names.index("split") if "split" in names else None
                    return _Layout(delimiter, number + 1, filled[-1] + 1, image, captions, split)
    raise UserError(
        f"{path}: found no image and caption columns; start the table with `image,caption`"
    )


def _from_table(text: str, path: Path) -> Iterator[CaptionedImage]:
    lines = io.StringIO(text).readlines()
    layout = _find_layout(lines, path)
    header = lines[layout.skipped_lines - 1] if layout.skipped_lines else None
    body = lines[layout.skipped_lines :]
    for number, cells in _rows(body, layout, path):
        if "".join(cells).strip() and body[number] != header:
            yield _from_row(cells, layout, f"{path}, line {layout.skipped_lines + number + 1}")


def _rows(lines: list[str], layout: _Layout, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the index of the line that it starts on."""
    start = 0
    while start < len(lines):
        end = start + 1 if layout.is_token_file else len(lines)
        source = (lines[number] for number in range(start, end))
        reader = csv.reader(source, delimiter=layout.delimiter, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            if not layout.is_token_file and (
                reader.line_num > 1 or "expected after" not in str(error)
            ):
                line = layout.skipped_lines + start + 1
                raise UserError(f"{path}, line {line}: a quote is not closed; close it") from None
            # A caption that merely starts with a quotation mark, in a file that quotes nothing.
            cells = lines[start].split(layout.delimiter)
        yield start, cells
        start += reader.line_num


def _from_row(cells: list[str], layout: _Layout, place: str) -> CaptionedImage:
    while not cells[-1].strip() and len(cells) > layout.width:
        cells.pop()
    last = layout.width - 1
    if len(cells) > layout.width:
        # Punctuation in an unquoted caption is followed by a space, or is inside a number.
        typed = layout.delimiter != "\t" and all(
            re.match(r"[ \d]", cell) for cell in cells[layout.width :]
        )
        if layout.captions != (last,) or not typed:
            raise UserError(
                f"{place}: more cells than headers; name each column, and quote captions"
            )
        cells[last:] = [layout.delimiter.join(cells[last:])]
    if len(cells) == last and (joined := re.fullmatch(r"\s*(\d+)\s+(\S.*)", cells[-1])):
        # Flickr30k has a row that lacks the bar between the caption's number and its text.
        cells[-1:] = joined.groups()
    if len(cells) <= max(layout.image, layout.captions[0]) or not cells[layout.image].strip():
        raise UserError(f"{place}: expected an image and a caption, parted by {layout.delimiter!r}")
    cells += [""] * (layout.width - len(cells))
    name = re.sub(r"#\d+$", "", _unpadded(cells[layout.image])).replace("\\", "/")
    split = None if layout.split is None else _split(_unpadded(cells[layout.split]), place)
    return CaptionedImage(name, name, tuple(_unpadded(cells[i]) for i in layout.captions), split)


def _unpadded(cell: str) -> str:
    """The csv module keeps the quotes of a cell that follows a space, as in `a.jpg, "A dog"`."""
    quoted = re.fullmatch(r'\s+"((?:[^"]|"")*)"\s*', cell)
    return quoted[1].replace('""', '"') if quoted else cell.strip()
