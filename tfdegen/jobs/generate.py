"""Writes one split of a ShapeWorld data set."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfdegen.data import scene_splits
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.shapeworld import Batch, Dataset
from tfdegen.store import files

MOST_EXAMPLES = 100_000_000


def generate(
    dataset: str | Path,
    output_dir: Path,
    *,
    split: str = "train",
    count: int = 1000,
    seed: int = 0,
    file_format: str = "png",
    true_only: bool = False,
    assignments: Sequence[str] = (),
    ace_grammar: Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes a split, or resumes one. The arguments are the flags of `tfdegen generate`.

    Returns:
        The split's folder.
    """
    if count > MOST_EXAMPLES:
        raise UserError(
            f"--count={count} is over the limit of {MOST_EXAMPLES:,}; write fewer, or train on "
            "fresh scenes, which needs no files"
        )
    document = schema.read_yaml(dataset, "datasets")
    schema.override(document, assignments)
    source = Dataset.from_document(document, str(dataset))
    true_only = true_only or file_format == "coco"
    if source.config.captions.paired and true_only:
        raise UserError("a pair has a false image, so it cannot be --true_only or in COCO format")
    if source.config.captions.paired and count % 2:
        raise UserError(
            f"a paired data set has two examples for each caption; --count={count} is odd"
        )
    if ace_grammar and (
        source.config.captions.language != "english" or source.config.appearance.names
    ):
        raise UserError("the graphs are of English about shapes; use --realizer=builtin")
    # A split or a config that cannot be made should leave no folder behind.
    source.batch([0], split=split, true_only=true_only)
    choice: dict[str, Any] = {"seed": seed, "true_only": true_only}
    request = {"format": file_format, "split": split, "count": count, **choice}
    request["realizer"] = "builtin"

    def batches(size: int, start: int) -> Iterator[Batch]:
        for batch in source.batches(size, start=start, count=count - start, split=split, **choice):
            captions = np.fromiter(map(say, batch.trees), object) if say else batch.captions
            yield dataclasses.replace(batch, captions=captions)

    with contextlib.ExitStack() as stack:
        say = None
        if ace_grammar:
            from tfdegen.shapeworld import graphs

            say = stack.enter_context(graphs.ace_realizer(ace_grammar, source.grammar))
            request |= {"realizer": f"ace {ace_grammar.name}", "grammar": files.sha256(ace_grammar)}
        return scene_splits.write_split(source, request, batches, output_dir, overwrite)
