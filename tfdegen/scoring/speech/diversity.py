"""Lexical diversity of a text, given as an array of word numbers. NaN is undefined."""

import math

import numpy as np

# MATTR's window, and the fewest words for which MTLD is given.
WINDOW = 50
_MTLD_THRESHOLD = 0.72
_BRUNET_EXPONENT = -0.165


def mattr(words: np.ndarray) -> float:
    """The mean share of distinct words over every window of 50 (Covington and McFall 2010)."""
    windows = len(words) - WINDOW + 1
    if windows < 1:
        return math.nan
    # NumPy sorts narrow integers by radix.
    places = np.argsort(words.astype(np.min_scalar_type(words.max())), kind="stable")
    ordered = words[places]
    previous = np.where(np.diff(ordered, prepend=-1) == 0, np.roll(places, 1), -1)
    # A word is new in each window that holds it and starts after its previous use.
    first, last = np.maximum(previous, places - WINDOW) + 1, np.minimum(places, windows - 1)
    return float(np.maximum(last - first + 1, 0).sum() / (windows * WINDOW))


def mtld(words: np.ndarray) -> float:
    """The mean run of words over which the share of distinct ones stays above 0.72.

    It is the mean of a forward and a backward pass (McCarthy and Jarvis 2010).
    """
    if len(words) < WINDOW:
        return math.nan
    sequence = words.tolist()
    factors = _factors(sequence), _factors(sequence[::-1])
    return sum(len(words) / count for count in factors) / 2 if all(factors) else math.nan


def brunet(words: np.ndarray) -> float:
    """W = N ^ (V ^ -0.165), for N words of which V are distinct."""
    distinct = int(np.count_nonzero(np.bincount(words)))
    return len(words) ** (distinct**_BRUNET_EXPONENT) if distinct else math.nan


def honore(words: np.ndarray) -> float:
    """R = 100 ln N / (1 - V₁ / V), where V₁ of the V distinct words are used once."""
    counts = np.bincount(words)
    distinct, reused = np.count_nonzero(counts), np.count_nonzero(counts > 1)
    return float(100 * math.log(len(words)) * distinct / reused) if reused else math.nan


def _factors(words: list[int]) -> float:
    factors, length = 0, 0
    seen: set[int] = set()
    for word in words:
        length += 1
        if word not in seen:
            seen.add(word)
        elif len(seen) / length <= _MTLD_THRESHOLD:
            factors, length, seen = factors + 1, 0, set()
    return factors + ((1 - len(seen) / length) / (1 - _MTLD_THRESHOLD) if length else 0)
