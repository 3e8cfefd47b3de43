"""Reads what a model or a person said about images, and finds the image that each row means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tfdegen.errors import UserError
from tfdegen.formats.caption_files import CaptionedImage, tidy
from tfdegen.formats.tables import Choice, MissingColumns, Row, Source, open_source, read_table
from tfdegen.formats.tables.columns import is_image_name
from tfdegen.formats.text import split_lines

_COLUMNS = ("image", "result")


class Sentences(NamedTuple):
    texts: list[str]
    rows: list[int]  # the scene that each is about


def read_results(
    path: Path,
    images: Sequence[CaptionedImage],
    match_by: str | None = None,
    choice: Choice | None = None,
) -> dict[int, str]:
    """Reads one caption for each of some images: COCO's results format, or any table.

    Args:
        path: the file.
        images: those that it may name.
        match_by: "id", "imgid" or "file_name"; needed where the names fit more than one.
        choice: the columns that the user has named.

    Returns:
        The captions, by their images' places in `images`.
    """
    table = read_table(path, _COLUMNS, ["image_id"], headless=_COLUMNS, choice=choice)
    if not len(table):
        raise UserError(f"{path} holds no results; give an image_id and a caption for each")
    # COCO's format, whatever else the entries hold.
    is_coco = "image_id" in table.headers and not (choice and "image" in choice.headers)
    column = "image_id" if is_coco and match_by != "file_name" else "image"
    names = [_composed(row.text(column)) for row in table]
    place_of = _naming(names, images, match_by, path)
    captions: dict[int, str] = {}
    for row, name in zip(table, names, strict=True):
        if (place := _find(name, place_of, images)) is None:
            raise UserError(
                f"{row.place}: the references have no image {name!r}; their ids look like "
                f"{images[0].image_id!r}, so check that both files are for the same split"
            )
        caption, *others = _captions(row)
        if others or place in captions:
            raise UserError(f"{row.place}: a second caption for image {name!r}; keep one for each")
        captions[place] = caption
    return captions


def read_sentences(
    path: Path,
    names: Mapping[str, int],
    orders: Sequence[list[int]],
    choice: Choice | None = None,
) -> Sentences:
    """Reads sentences that name their scenes, or that come with nothing else and in order.

    Args:
        path: a table, or text with a sentence on each line.
        names: each scene's row, by its number and by its image's file name.
        orders: the rows that bare sentences may be about. The first has each scene once.
        choice: the columns that the user has named.
    """
    source = open_source(path)
    try:
        table = read_table(source, ["result"], ["image"], headless=_COLUMNS, choice=choice)
    except MissingColumns:
        if source.text is None or (choice and choice.headers):
            raise
        return _from_lines(source, orders)
    pairs = [(row, text) for row in table for text in _captions(row)]
    texts = [text for _, text in pairs]
    if "image" in table:
        return Sentences(texts, [scene_of(row, names) for row, _ in pairs])
    if others := [header for header in table.headers if header != table.header("result")]:
        remedy = (choice or Choice()).remedy("image", others[0], "add a file_name column")
        raise UserError(f"{path}: no column is known to name the images; {remedy}")
    return _in_order([texts], orders, path)


def png_name(row: Row) -> str:
    """The file name of a generated image, which a row may give as a path, an address or a stem."""
    if not (name := row.text("image").replace("\\", "/").partition("?")[0].rpartition("/")[2]):
        raise UserError(f"{row.place}: the image is not named; give its file_name")
    return f"{name.lower().removesuffix('.png')}.png"


def scene_of(row: Row, names: Mapping[str, int]) -> int:
    """`names` has each scene's row, by its number and by its image's file name."""
    name = png_name(row)
    if (scene := names.get(name, names.get(row.text("image").lstrip("0") or "0"))) is None:
        raise UserError(
            f"{row.place}: the data has no image {row.text('image')!r}; give its number or file "
            "name, and check --data_dir"
        )
    return scene


def _captions(row: Row) -> list[str]:
    """An empty caption is silence, and a null one a mistake."""
    if row.values("result") == [None]:
        raise UserError(f"{row.place}: expected an image_id and a caption that is text")
    return [tidy(text, row.place) for text in row.texts("result")] or [""]


def _naming(
    names: Sequence[str], images: Sequence[CaptionedImage], match_by: str | None, path: Path
) -> dict[str, int]:
    """Each image's place by its name, in the one way of naming images that fits all the names."""
    own = _unique([] if image.image_id == image.file_name else [image.image_id] for image in images)
    other = _unique([image.other_id] if image.other_id else [] for image in images)
    by_file = _unique(_file_forms(_composed(image.file_name)) for image in images)
    namings = {"id": own or other, "imgid": other, "file_name": by_file}
    if match_by:
        return namings[match_by]
    fitting = {key: each for key, each in namings.items() if all(name in each for name in names)}
    if own and "id" in fitting:
        return own
    if not fitting:
        # File names and COCO's ids may be mixed. Otherwise, this finds the name that is wrong.
        return max(by_file | own, other, key=lambda each: sum(name in each for name in names))
    (key, naming), *rest = fitting.items()
    for rival, other_naming in rest:
        if name := next((name for name in names if naming[name] != other_naming[name]), None):
            one, two = (images[each[name]].file_name for each in (naming, other_naming))
            raise UserError(
                f"{path}: image {name!r} is {one} by its {key}, and {two} by its {rival}; give "
                f"--match_by={key} or --match_by={rival}"
            )
    return naming


def _find(name: str, place_of: Mapping[str, int], images: Sequence[CaptionedImage]) -> int | None:
    """By the name as it stands or, as `tfdegen caption` prints it, by a path that ends with it."""
    if name in place_of:
        return place_of[name]
    parts = name.replace("\\", "/").split("/")[-20:]
    for tail in ("/".join(parts[start:]) for start in range(len(parts))):
        if tail in place_of and _composed(images[place_of[tail]].file_name) == tail:
            return place_of[tail]
    return None


def _unique(forms: Iterable[Iterable[str]]) -> dict[str, int]:
    """The place of the image that alone goes by each form."""
    sets = [set(each) for each in forms]
    uses = Counter(form for each in sets for form in each)
    return {form: place for place, each in enumerate(sets) for form in each if uses[form] == 1}


def _file_forms(file_name: str) -> list[str]:
    path = PurePosixPath(file_name)
    # COCO's files are named by their padded ids.
    number = re.fullmatch(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)", path.stem)
    return [file_name, str(path), path.name, path.stem, *(number.groups() if number else ())]


def _composed(name: str) -> str:
    """macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name)


def _from_lines(source: Source, orders: Sequence[list[int]]) -> Sentences:
    lines = [_unquoted(line) for line in split_lines(source.text or "")]
    filled = {number: line for number, line in enumerate(lines, 1) if line}
    for number, line in filled.items():
        if "\t" in line or any(map(is_image_name, re.split(r"[\s,;:]", line))):
            raise UserError(
                f"{source.path}, line {number}: expected a sentence alone on every line, or a "
                "file name, a tab and a sentence on every line"
            )
    # As in the original ShapeWorld, a blank line may part one scene's sentences from the next's.
    blocks: list[int] = []
    for number in filled:
        blocks.append(blocks[-1] + (number - 1 not in filled) if blocks else 0)
    if blocks and blocks[-1] + 1 == len(orders[0]):
        return Sentences(list(filled.values()), blocks)
    # Otherwise a blank line is a speaker who said nothing, unless it only pads the end of the file.
    return _in_order([lines, lines[: max(filled, default=len(lines))]], orders, source.path)


def _unquoted(line: str) -> str:
    """A spreadsheet saves a column of sentences in quotes."""
    line = line.strip()
    is_quoted = len(line) > 1 and line[0] + line[-1] in ('""', "''", "“”")
    return line[1:-1].replace('""', '"') if is_quoted else line


def _in_order(readings: Sequence[list[str]], orders: Sequence[list[int]], path: Path) -> Sentences:
    for rows in orders:
        for texts in readings:
            if len(texts) == len(rows):
                return Sentences(texts, rows)
    raise UserError(
        f"{path} has {len(readings[-1])} sentences for {len(orders[0])} worlds; give a line for "
        "each world, or a blank line between worlds, or start each line with a file name and a tab"
    )
