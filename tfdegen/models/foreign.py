"""What the models that tfdegen did not train have in common."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tfdegen.data.splits import Data
from tfdegen.errors import UserError
from tfdegen.models.model import Model


@dataclasses.dataclass(frozen=True)
class Setup:
    """How a model is asked, and about what.

    Args:
        data_dir: photographs, a ShapeWorld data set, or for a language model, transcripts or text.
        captions: the photographs' caption file, if it is not the only one in their folder.
        image_list: a file with the names of the only photographs wanted.
        true_only: whether a ShapeWorld data set gives only true sentences.
        prompt: what a captioner is asked, or a language model continues. With `{sentence}` in it,
            it is the question of whether that sentence is true.
        max_words: an utterance is cut after this many.
        dtype: `float32`, or `bfloat16` or `float16`, whose rounding depends on the batch.
    """

    data_dir: Path | None = None
    captions: Path | None = None
    image_list: Path | None = None
    true_only: bool = False
    prompt: str | None = None
    max_words: int = 20
    dtype: str = "float32"


class ForeignModel(Model):
    """Its data is opened when first needed, since its sites and answers need none."""

    sees = True

    def __init__(self, name: str, setup: Setup) -> None:
        self.name, self.setup = name, setup

    @functools.cached_property
    def data(self) -> Data:
        from tfdegen.data import sources

        setup = self.setup
        if not setup.data_dir:
            wanted = "photographs, or a ShapeWorld data set" if self.sees else "transcripts or text"
            raise UserError(f"{self.name} has no data of its own; give --data_dir with {wanted}")
        if not self.sees:
            return sources.AllUtterances(setup.data_dir)
        true_only = setup.true_only or "agree" not in self.abilities
        return sources.open_pictures(setup.data_dir, setup.captions, setup.image_list, true_only)


def picture_keys(images: Iterable[np.ndarray]) -> np.ndarray:
    """An int64 for each picture, from its pixels."""
    digests = (hashlib.sha256(repr(each.shape).encode() + each.tobytes()) for each in images)
    return np.frombuffer(b"".join(each.digest()[:8] for each in digests), "<i8").copy()
