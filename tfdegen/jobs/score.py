"""Scores a file of captions against a file of references."""

import sys
from collections.abc import Sequence
from pathlib import Path

from tfdegen.errors import UserError
from tfdegen.formats.caption_files import read_captions
from tfdegen.formats.results import read_results
from tfdegen.formats.spoken import require_spaces
from tfdegen.formats.tables import Choice
from tfdegen.scoring.captions import CaptionScorer
from tfdegen.scoring.intervals import Scores


def score(
    references: Path,
    results: Path,
    *,
    meteor: bool = True,
    match_by: str | None = None,
    columns: Sequence[str] = (),
    result_columns: Sequence[str] = (),
) -> Scores:
    """Scores with 95% intervals. As in coco-caption, images with no result play no part."""
    images = read_captions(references, Choice.parse("--columns", columns))
    choice = Choice.parse("--result_columns", result_columns)
    captions = read_results(results, images, match_by, choice)
    scored = sorted(index for index in captions if images[index].captions)
    if not scored:
        raise UserError(f"no image in {results} has a caption in {references}")
    require_spaces([text for index in scored for text in images[index].captions], references)
    require_spaces([captions[index] for index in scored], results)
    if len(scored) < len(images):
        print(
            f"Scoring {len(scored):,} of {len(images):,} images: {len(images) - len(captions):,} "
            f"have no result, and {len(captions) - len(scored):,} others no reference caption.",
            file=sys.stderr,
        )
    with CaptionScorer([images[index].captions for index in scored], meteor=meteor) as scorer:
        return scorer.score([captions[index] for index in scored], intervals=True)
