"""Rounds of the referential game: a target, and the pictures that follow it as distractors."""

from collections.abc import Sequence

import numpy as np

from tfdegen.data.scenes import Examples, SceneData
from tfdegen.data.splits import Batch, Picture
from tfdegen.shapeworld import Dataset
from tfdegen.shapeworld.world import rendering
from tfdegen.shapeworld.world.draws import Draws

# The control: players who succeed on pictures of nothing have a code for pixels, not for objects.
NOISE = "noise"
_NOISE_DEVIATION = 0.25


class Rounds(SceneData):
    def __init__(self, scenes: SceneData, distractors: int) -> None:
        self.name, self.true_only = scenes.name, scenes.true_only
        self._scenes, self.distractors, self.dataset = scenes, distractors, scenes.dataset

    def splits(self) -> Sequence[str]:
        return [*self._scenes.splits(), NOISE]

    def size(self, split: str) -> int | None:
        return None if split == NOISE else self._scenes.size(split)

    def identity(self, split: str) -> object:
        shown = [self._scenes.identity(each) for each in (split, _others(split)) if each != NOISE]
        return shown, self.distractors

    def twins(self, split: str, dataset: Dataset, seed: int) -> list[int]:
        return [] if split == NOISE else self._scenes.twins(split, dataset, seed)

    def stream(self, positions: np.ndarray) -> Examples:
        return self._scenes.stream(positions)

    def take(self, split: str, rows: np.ndarray) -> Examples:
        return self._scenes.take(split, rows)

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        """`images` is [N, pictures, side, side, 3], the target first."""
        later = (self._images(_others(split), rows + n + 1) for n in range(self.distractors))
        return {"images": np.stack([self._images(split, rows), *later], 1)}

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        """The target, with its distractors to the right of it."""
        rounds = self.stimuli(split, np.array(rows))["images"]
        return [
            Picture(f"{split} {row}", rendering.png(np.hstack(pixels)), ())
            for row, pixels in zip(rows, rounds, strict=True)
        ]

    def _images(self, split: str, rows: np.ndarray) -> np.ndarray:
        if split != NOISE:
            size = self.size(split)
            return self.take(split, rows % size if size else rows).images
        side = self.dataset.resolution
        pixels = np.full((len(rows), side, side, 3), 128, np.uint8)
        rendering.add_noise(pixels, _NOISE_DEVIATION, Draws.seeded(0, NOISE, rows))
        return pixels


def _others(split: str) -> str:
    """Withheld objects are few, and would often meet their own kind as distractors."""
    return "validation" if split == "withheld" else split
