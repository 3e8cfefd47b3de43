"""Corpus BLEU-1 to 4 (Papineni et al. 2002), unsmoothed, against the closest reference length."""

import numpy as np

from tfdegen.scoring.captions.ngrams import ORDERS, Captions, References
from tfdegen.scoring.intervals import Statistic


class Bleu:
    def __init__(self, references: References) -> None:
        self._lengths = references.counts.lengths
        self._most = [references.by_image(order, np.maximum) for order in range(ORDERS)]

    def statistic(self, captions: Captions) -> Statistic:
        matched = np.column_stack(
            [
                counts[:, : most.shape[1]].minimum(most[captions.images]).sum(axis=1)
                for counts, most in zip(captions.ngrams, self._most, strict=True)
            ]
        )
        said = np.maximum(captions.lengths[:, None] - np.arange(ORDERS), 0)
        table = np.column_stack([matched, said, self._closest_lengths(captions)])
        return lambda weights: _from_sums(weights @ table)

    def _closest_lengths(self, captions: Captions) -> np.ndarray:
        excess = self._lengths[captions.pair_reference] - captions.lengths[captions.pair_caption]
        # The lowest bit marks a longer reference, so that the shorter wins a tie.
        best = np.minimum.reduceat(2 * np.abs(excess) + (excess > 0), captions.first_pair)
        return captions.lengths + np.where(best % 2, best // 2, -(best // 2))


def _from_sums(sums: np.ndarray) -> dict[str, np.ndarray]:
    matched, said, reference_length = sums[:, :ORDERS], sums[:, ORDERS:-1], sums[:, -1]
    products = np.cumprod(matched / np.maximum(said, 1), axis=1)
    brevity = np.exp(np.minimum(1 - reference_length / np.maximum(said[:, 0], 1), 0))
    return {
        f"bleu_{n}": 100 * brevity * products[:, n - 1] ** (1 / n) for n in range(1, ORDERS + 1)
    }
