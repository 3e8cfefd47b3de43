"""The paper's measures of word use: KL divergence from the references, and vocabulary size."""

import numpy as np

from tfdegen.scoring.captions.ngrams import Captions, References
from tfdegen.scoring.intervals import Statistic

COMMONEST_WORDS = 10_000


class WordUse:
    """D(P ‖ Q) = Σ P(w) ln(P(w) / Q(w)), for P the captions' words and Q the references'.

    Both are taken over the commonest reference words alone and sum to 1 there, so the divergence
    is never negative, and identical text gives 0 however large its vocabulary.
    """

    def __init__(self, references: References) -> None:
        counts = references.by_image(0, np.add)
        # Columns are in alphabetical order, so ties do not depend on the order of the images.
        self._commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:COMMONEST_WORDS]
        self._counts = counts[:, self._commonest]

    def statistic(self, captions: Captions) -> Statistic:
        words = captions.ngrams[0]
        distinct = words[:, np.unique(words.indices)]
        said, expected = words[:, self._commonest], self._counts[captions.images]
        expected_totals = expected.sum(axis=1)
        # Words that no caption has add nothing to the sum.
        used = np.unique(said.indices)
        said, expected = said[:, used], expected[:, used]

        def measure(weights: np.ndarray) -> dict[str, np.ndarray]:
            q = weights @ expected / (weights @ expected_totals)[:, None]
            p = np.where(q > 0, weights @ said, 0)
            totals = p.sum(axis=1)
            p /= totals[:, None]
            divergence = np.where(p > 0, p * np.log(p / q), 0).sum(axis=1)
            return {
                "kl_divergence": np.where(totals > 0, np.maximum(divergence, 0), np.nan),
                "vocabulary_size": np.count_nonzero(weights @ distinct, axis=1),
            }

        return measure
