"""Sparse n-gram counts of references and captions, which BLEU, CIDEr and KL divergence share."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse

ORDERS = 4
Words = Sequence[str]


@dataclasses.dataclass(frozen=True)
class Counts:
    """Some sentences' lengths, and for each order a matrix [sentences, n-grams]."""

    lengths: np.ndarray
    ngrams: list[sparse.csr_array]


@dataclasses.dataclass(frozen=True)
class Captions(Counts):
    """Captions, counted in the references' columns; n-grams new to those take further columns.

    Each caption is paired with every reference of its image. Pairs are in caption order, and
    `first_pair` is where each caption's begin.
    """

    images: np.ndarray
    pair_caption: np.ndarray
    pair_reference: np.ndarray
    first_pair: np.ndarray


class References:
    """Every image's reference captions, numbered in one sequence and counted once."""

    def __init__(self, references: Sequence[Sequence[Words]]) -> None:
        self.sentences = [sentence for image in references for sentence in image]
        self.sizes = np.array([len(image) for image in references], int)
        self.first = np.cumsum(self.sizes) - self.sizes
        self.image = np.repeat(np.arange(len(references)), self.sizes)
        words = sorted(set(itertools.chain.from_iterable(self.sentences)))
        self._words = {word: number for number, word in enumerate(words)}
        self._keys: list[np.ndarray] = []
        self.counts = self._count(self.sentences)

    def pair(self, captions: Sequence[Words], images: np.ndarray) -> Captions:
        counts, sizes = self._count(captions), self.sizes[images]
        first_pair = np.cumsum(sizes) - sizes
        caption = np.repeat(np.arange(len(images)), sizes)
        reference = np.arange(len(caption)) + (self.first[images] - first_pair)[caption]
        return Captions(counts.lengths, counts.ngrams, images, caption, reference, first_pair)

    def by_image(self, order: int, combine: np.ufunc) -> sparse.csr_array:
        """Counts [images, n-grams], each image's references combined by a sum or a maximum."""
        counts = self.counts.ngrams[order].tocoo()
        width = counts.shape[1]
        cells, cell = np.unique(self.image[counts.row] * width + counts.col, return_inverse=True)
        combined = np.zeros(len(cells))
        combine.at(combined, cell, counts.data)
        return sparse.csr_array((combined, divmod(cells, width)), (len(self.sizes), width))

    def _count(self, sentences: Sequence[Words]) -> Counts:
        """The first call, on the references, fixes the columns of their n-grams."""
        numbers = dict(self._words)
        words = np.array([numbers.setdefault(w, len(numbers)) for s in sentences for w in s], int)
        lengths = np.array([len(sentence) for sentence in sentences], int)
        rows = np.repeat(np.arange(len(sentences)), lengths)
        remaining = np.cumsum(lengths)[rows] - np.arange(len(words))
        starts, columns, matrices = np.arange(len(words)), np.zeros_like(words), []
        for order in range(ORDERS):
            fits = remaining[starts] > order
            starts = starts[fits]
            # An n-gram's key is the column of its first n - 1 words, and its last word.
            keys, key = np.unique(columns[fits] << 32 | words[starts + order], return_inverse=True)
            if len(self._keys) == order:
                self._keys.append(keys)
            known = self._keys[order]
            place = np.searchsorted(known, keys)
            new = np.searchsorted(known, keys, side="right") == place
            columns = np.where(new, len(known) + np.cumsum(new) - 1, place)[key]
            shape = (len(sentences), len(known) + new.sum())
            ones = np.ones(len(starts))
            matrices.append(sparse.csr_array((ones, (rows[starts], columns)), shape))
        return Counts(lengths, matrices)
