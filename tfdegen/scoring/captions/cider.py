"""CIDEr as coco-caption computes it: CIDEr-D, with clipped counts and a penalty for length."""

import numpy as np
from scipy import sparse

from tfdegen.scoring.captions.ngrams import ORDERS, Captions, References

_LENGTH_DEVIATION = 6.0


class Cider:
    def __init__(self, references: References) -> None:
        self._references = references
        self._log_images = np.log(len(references.sizes))
        self._rarity, self._vectors, self._norms = [], [], []
        for order, counts in enumerate(references.counts.ngrams):
            columns = references.by_image(order, np.maximum).indices
            images_with = np.bincount(columns, minlength=counts.shape[1])
            self._rarity.append(self._log_images - np.log(images_with))
            vectors, norms = self._weigh(counts, order)
            self._vectors.append(vectors)
            self._norms.append(norms)

    def scores(self, captions: Captions) -> np.ndarray:
        """For each caption. With one image every n-gram weighs nothing, and CIDEr is NaN."""
        if not self._log_images:
            return np.full(len(captions.images), np.nan)
        caption, reference = captions.pair_caption, captions.pair_reference
        similarity = np.zeros(len(caption))
        for order, counts in enumerate(captions.ngrams):
            vectors, norms = self._weigh(counts, order)
            theirs = self._vectors[order][reference]
            ours = vectors[:, : theirs.shape[1]][caption]
            overlap = ours.minimum(theirs).multiply(theirs).sum(axis=1)
            scale = norms[caption] * self._norms[order][reference]
            similarity += overlap / np.where(scale, scale, 1)
        # coco-caption takes a sentence's length to be its number of bigrams.
        lengths = captions.lengths[caption], self._references.counts.lengths[reference]
        excess = np.subtract(*np.maximum(lengths, 1))
        similarity *= np.exp(-(excess**2) / (2 * _LENGTH_DEVIATION**2))
        totals = np.add.reduceat(similarity, captions.first_pair)
        return 1000 * totals / (ORDERS * self._references.sizes[captions.images])

    def _weigh(self, counts: sparse.csr_array, order: int) -> tuple[sparse.csr_array, np.ndarray]:
        """TF-IDF vectors and their lengths. A new n-gram weighs as if one image had it."""
        new = counts.shape[1] - len(self._rarity[order])
        rarity = np.concatenate([self._rarity[order], np.full(new, self._log_images)])
        vectors = counts.copy()
        vectors.data *= rarity[vectors.indices]
        return vectors, np.sqrt(vectors.power(2).sum(axis=1))
