"""Scores for minimal pairs. Examples 2k and 2k + 1 are a pair, and a score of NaN is no answer."""

import numpy as np
from scipy import special

from tfdegen.scoring import intervals


def score(scores: np.ndarray, labels: np.ndarray) -> intervals.Scores:
    """Above a half is yes. Intervals resample whole pairs."""
    right = rightness(scores, labels)
    both = right.reshape(-1, 2).prod(axis=1)
    columns = {
        "accuracy": right,
        "pair_accuracy": _on_first(both),
        "ranking": _ranking(scores, labels),
        "yes_bias": (1 - right) * np.where(labels, -1, 1),
    }
    # Half the labels are true, unless some examples have no answer.
    most_bias = 1 if np.isnan(right).any() else 0.5
    averages = intervals.averages(
        columns, ranking=intervals.SHARE, yes_bias=(-most_bias, most_bias)
    )
    measures = intervals.infer([averages], np.arange(len(scores)) // 2)
    return measures | {"pairs": int(np.isfinite(both).sum())}


def compare(
    ours: np.ndarray, theirs: np.ndarray, labels: np.ndarray, by_ranking: bool = False
) -> intervals.Scores:
    """By accuracy or by ranking, on the examples that both models answered."""
    mark = _ranking if by_ranking else rightness
    gains = mark(ours, labels) - mark(theirs, labels)
    by_pair = np.nansum(gains.reshape(-1, 2), axis=1)
    wins, losses = int((by_pair > 0).sum()), int((by_pair < 0).sum())
    tail = float(special.bdtr(min(wins, losses), wins + losses, 0.5))
    averages = intervals.averages({"difference": gains}, difference=(-1, 1))
    measures = intervals.infer([averages], np.arange(len(gains)) // 2)
    return measures | {"p_value": min(2 * tail, 1) if np.isfinite(gains).any() else None}


def rightness(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(scores), np.nan, (scores > 0.5) == labels)


def margins(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each pair, the true image's score less the false one's."""
    return np.where(labels, scores, -scores).reshape(-1, 2).sum(axis=1)


def _ranking(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return _on_first((np.sign(margins(scores, labels)) + 1) / 2)


def _on_first(values: np.ndarray) -> np.ndarray:
    """A pair's value as a column of examples."""
    return np.stack([values, np.full(len(values), np.nan)], axis=1).ravel()
