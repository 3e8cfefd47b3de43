"""Measures of an invented code: how many messages it has, and how far they mirror meanings."""

import numpy as np
from scipy import special

from tfdegen.scoring.intervals import JACKKNIFE_GROUPS, Computation

# Pairs grow as the square of the examples.
_MOST_COMPARED = 1000


def variety(messages: np.ndarray) -> Computation:
    """The entropy and the number of the distinct messages, which are [N, symbols]."""
    kinds = np.unique(messages, axis=0, return_inverse=True)[1].ravel()

    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        counts = np.stack([np.bincount(kinds, row) for row in weights])
        entropy = special.entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1)
        return {"message_entropy": entropy / np.log(2), "distinct_messages": (counts > 0).sum(1)}

    return Computation(statistic, jackknife_groups=JACKKNIFE_GROUPS)


def similarity(messages: np.ndarray, meanings: np.ndarray) -> Computation:
    """Spearman's correlation, over all pairs, of the distances of messages and of meanings.

    `meanings` is [N, attributes] of counts. Distances take few values, so a table of them stands
    for the pairs.
    """
    messages, meanings = messages[:_MOST_COMPARED], meanings[:_MOST_COMPARED]
    first, second = np.triu_indices(len(messages), 1)
    said = (messages[first] != messages[second]).sum(axis=1)
    meanings = meanings.astype(np.int8)
    meant = np.abs(meanings[first] - meanings[second]).sum(axis=1)
    shape = said.max(initial=0) + 1, meant.max(initial=0) + 1
    cells = said * shape[1] + meant

    def centred_ranks(counts: np.ndarray) -> np.ndarray:
        return np.cumsum(counts) - counts / 2 - counts.sum() / 2

    def correlation(weights: np.ndarray) -> float:
        pairs = weights.take(first) * weights.take(second)
        table = np.bincount(cells, pairs, shape[0] * shape[1]).reshape(shape)
        rows, columns = table.sum(axis=1), table.sum(axis=0)
        x, y = centred_ranks(rows), centred_ranks(columns)
        return x @ table @ y / np.sqrt((rows @ x**2) * (columns @ y**2))

    return Computation(
        lambda weights: {"topographic_similarity": np.array(list(map(correlation, weights)))},
        {"topographic_similarity": (-1, 1)},
        jackknife_groups=JACKKNIFE_GROUPS,
    )
