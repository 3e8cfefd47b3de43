"""Favours, among a picture's captions, those that agree with the others."""

from collections.abc import Sequence

import numpy as np

from tfdegen.scoring.captions.cider import Cider
from tfdegen.scoring.captions.ngrams import ORDERS, References, Words

# In CIDEr points, so that a caption like no other is still seen.
_FLOOR = 10.0
# Its multiples fill the unit interval evenly, however few are taken.
_GOLDEN = (5**0.5 - 1) / 2


class Consensus:
    """Each caption's `weights` entry is its CIDEr against its picture's others, to a `power`.

    A picture's weights sum to its number of captions, so no picture is seen more than before.
    """

    def __init__(self, captions: Sequence[Sequence[Words]], power: float) -> None:
        references = References(captions)
        image, sizes = references.image, references.sizes[references.image]
        with_itself = Cider(references).scores(references.pair(references.sentences, image))
        itself = 1000 * np.minimum(references.counts.lengths, ORDERS) / ORDERS
        agreement = np.nan_to_num(sizes * with_itself - itself).clip(0) / np.maximum(sizes - 1, 1)
        weights = (agreement + _FLOOR) ** power
        self.weights = sizes * weights / np.bincount(image, weights)[image]
        self._ends = np.cumsum(self.weights)

    def redraw(self, captions: np.ndarray, epochs: np.ndarray) -> np.ndarray:
        """For each caption, one of the same picture. Over the epochs, each comes by its weight."""
        return np.searchsorted(self._ends, captions + (0.5 + epochs * _GOLDEN) % 1)
