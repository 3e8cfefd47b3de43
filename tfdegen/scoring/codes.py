"""Measures of an invented code: how many messages it has, and how far they mirror meanings."""

import numpy as np
from scipy import special

from tfdegen.scoring import intervals

# Pairs grow as the square of the examples.
_MOST_COMPARED = 1000


def describe(
    messages: np.ndarray, meanings: np.ndarray, patients: np.ndarray, with_intervals: bool
) -> intervals.Scores:
    """`messages` is [N, symbols], and `meanings` is [N, attributes] of counts."""
    examples, few = np.arange(len(messages)), slice(_MOST_COMPARED)
    variety, similarity = _variety(messages), _similarity(messages[few], meanings[few])
    if with_intervals:
        scores = intervals.jackknife(variety, examples, patients)
        shifted = intervals.jackknife(similarity, examples[few], patients[few])
    else:
        scores = intervals.estimate(variety, len(examples))
        shifted = intervals.estimate(similarity, len(examples[few]))
    return scores | {
        name: None if value is None else min(value - 1, 1) for name, value in shifted.items()
    }


def _variety(messages: np.ndarray) -> intervals.Statistic:
    kinds = np.unique(messages, axis=0, return_inverse=True)[1].ravel()

    def statistic(weights: np.ndarray) -> dict[str, np.ndarray]:
        counts = np.stack([np.bincount(kinds, row) for row in weights])
        entropy = special.entr(counts / counts.sum(axis=1, keepdims=True)).sum(axis=1)
        return {"message_entropy": entropy / np.log(2), "distinct_messages": (counts > 0).sum(1)}

    return statistic


def _similarity(messages: np.ndarray, meanings: np.ndarray) -> intervals.Statistic:
    """Spearman's correlation of the two distances over all pairs, plus 1: the jackknife is for
    measures of at least 0. Distances take few values, so a table of them stands for the pairs."""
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

    return lambda weights: {"topographic_similarity": 1 + np.array(list(map(correlation, weights)))}
