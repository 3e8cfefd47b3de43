"""Corpus BLEU-1 to 4 (Papineni et al. 2002), unsmoothed, against the closest reference length."""

import numpy as np

from tfdegen.scoring.captions.ngrams import ORDERS, Captions, References
from tfdegen.scoring.intervals import Computation, wilson

_NAMES = [f"bleu_{n}" for n in range(1, ORDERS + 1)]


class Bleu:
    def __init__(self, references: References) -> None:
        self._lengths = references.counts.lengths
        self._most = [references.by_image(order, np.maximum) for order in range(ORDERS)]

    def computation(self, captions: Captions) -> Computation:
        matched = np.column_stack(
            [
                counts[:, : most.shape[1]].minimum(most[captions.images]).sum(axis=1)
                for counts, most in zip(captions.ngrams, self._most, strict=True)
            ]
        )
        said = np.maximum(captions.lengths[:, None] - np.arange(ORDERS), 0)
        table = np.column_stack([matched, said, self._closest_lengths(captions)])
        ceilings = _ceilings(table.sum(axis=0))
        return Computation(
            lambda weights: _from_sums(weights @ table),
            dict.fromkeys(_NAMES, (0, 100)),
            {name: (0, ceiling) for name, ceiling in ceilings.items()},
        )

    def _closest_lengths(self, captions: Captions) -> np.ndarray:
        excess = self._lengths[captions.pair_reference] - captions.lengths[captions.pair_caption]
        # The lowest bit marks a longer reference, so that the shorter wins a tie.
        best = np.minimum.reduceat(2 * np.abs(excess) + (excess > 0), captions.first_pair)
        return captions.lengths + np.where(best % 2, best // 2, -(best // 2))


def _from_sums(sums: np.ndarray) -> dict[str, np.ndarray]:
    matched, said, reference_length = sums[:, :ORDERS], sums[:, ORDERS:-1], sums[:, -1]
    products = np.cumprod(matched / np.maximum(said, 1), axis=1)
    length = said[:, 0].clip(1)
    shortfall = 1 - reference_length / length
    brevity = np.exp(shortfall.clip(max=0))
    return {name: 100 * brevity * products[:, n] ** (1 / (n + 1)) for n, name in enumerate(_NAMES)}


def _ceilings(sums: np.ndarray) -> dict[str, float]:
    """For scores of 0, which no resample changes: the score with as many matches as were missed.

    The score is a root of the matches, so even a few would raise it far above 0.
    """
    matched, said = sums[:ORDERS], sums[ORDERS:-1]
    missable = [count * wilson(0, count)[1] for count in said]
    hoped = np.concatenate([np.where(matched > 0, matched, missable), sums[ORDERS:]])
    scores = _from_sums(hoped[None])
    return {name: scores[name][0] for n, name in enumerate(_NAMES) if not matched[: n + 1].all()}
