"""A fresh shuffle for each epoch, with no state to save."""

import functools

import numpy as np


def shuffled(positions: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Which of `size` examples stand at these places in the endless stream of epochs."""
    epochs, places = np.divmod(positions, size)
    examples = np.empty_like(positions)
    for epoch in np.unique(epochs):
        examples[epochs == epoch] = _order(size, seed, int(epoch))[places[epochs == epoch]]
    return examples


@functools.lru_cache(maxsize=2)
def _order(size: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed % 2**64, epoch]).permutation(size)
