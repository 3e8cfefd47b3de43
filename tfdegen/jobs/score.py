"""Scores a file of captions in COCO's results format against a file of references."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

from tfdegen.errors import UserError
from tfdegen.formats.caption_files import MAX_CAPTION_CHARACTERS, CaptionedImage, read_captions
from tfdegen.formats.text import read_json
from tfdegen.reporting import tables
from tfdegen.scoring.captions import WORD_LIMIT, CaptionScorer
from tfdegen.scoring.intervals import Scores
from tfdegen.scoring.measures import describe

_FORM = '{"image_id": 42, "caption": "a dog"}'


def score(references: Path, results: Path, *, meteor: bool = True) -> Scores:
    """Scores with 95% intervals. As in coco-caption, images with no result play no part."""
    images = read_captions(references)
    index_of = _index_names(images)
    captions: dict[int, str] = {}
    for place, name, caption in _read_results(results):
        if name not in index_of:
            raise UserError(
                f"{place}: {references} has no image {name!r}; its ids look like "
                f"{images[0].image_id!r}, so check that both files are for the same split"
            )
        if index_of[name] in captions:
            raise UserError(f"{place}: a second caption for image {name!r}; keep one for each")
        captions[index_of[name]] = caption
    scored = sorted(index for index in captions if images[index].captions)
    if not scored:
        raise UserError(f"no image in {results} has a caption in {references}")
    if len(scored) < len(images):
        print(
            f"Scoring {len(scored):,} of {len(images):,} images: {len(images) - len(captions):,} "
            f"have no result, and {len(captions) - len(scored):,} others no reference caption.",
            file=sys.stderr,
        )
    with CaptionScorer([images[index].captions for index in scored], meteor=meteor) as scorer:
        return scorer.score([captions[index] for index in scored], intervals=True)


def format_scores(scores: Mapping[str, float | None]) -> str:
    """A table for the terminal: a line for each measure, with its interval if it has one."""
    keys = [key for key in scores if not key.endswith(("_low", "_high"))]
    cells = [
        (describe(key, [{"max_words": WORD_LIMIT}]).label, tables.cell(scores, key)) for key in keys
    ]
    width = 3 if any(cell.interval for _, cell in cells) else 2
    rows = [
        [tables.Cell(text) for text in (name, cell.text, cell.interval)[:width]]
        for name, cell in cells
    ]
    return tables.as_text(tables.Table(["Measure", "Value", "95% interval"][:width], rows, 1))


def _index_names(images: Sequence[CaptionedImage]) -> dict[str, int]:
    """An image answers to its id, or to a form of its file name that no other image shares."""
    paths = [PurePosixPath(image.file_name) for image in images]
    forms = [{str(path), path.name, path.stem} for path in paths]
    uses = Counter(form for names in forms for form in names)
    by_file = {form: i for i, names in enumerate(forms) for form in names if uses[form] == 1}
    return by_file | {image.image_id: index for index, image in enumerate(images)}


def _read_results(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yields each entry's place in the file, its image's name and its caption."""
    document = read_json(path)
    entries = document.get("annotations") if isinstance(document, dict) else document
    if not isinstance(entries, list) or not entries:
        raise UserError(f"{path} must hold a list of results, each like {_FORM}")
    for number, entry in enumerate(entries, 1):
        place = f"{path}, entry {number}"
        fields = entry if isinstance(entry, dict) else {}
        name, caption = fields.get("image_id"), fields.get("caption")
        if isinstance(name, float) and name.is_integer():
            name = int(name)
        if type(name) not in (int, str) or not isinstance(caption, str):
            raise UserError(f"{place}: expected an image_id and a caption, as in {_FORM}")
        if len(caption) > MAX_CAPTION_CHARACTERS:
            raise UserError(
                f"{place}: the caption is over the limit of {MAX_CAPTION_CHARACTERS:,} characters"
            )
        yield place, str(name).strip(), caption
