"""Random numbers that are pure functions of a key, and rejection sampling that keeps them so."""

import itertools
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
_STRIDE = 0x9E3779B97F4A7C15
_NUMBERS_AHEAD, _NO_NUMBERS = 4096, np.empty((0, 0), np.float32)


def _mix_high(state: Array) -> Array:
    """The SplitMix64 finaliser, right in its top 31 bits. It overwrites its argument."""
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    return state


def _mix(state: Array) -> Array:
    state = _mix_high(state)
    state ^= state >> np.uint64(31)
    return state


class Draws:
    """One random stream for each item of a batch. No stream depends on the others.

    A stream moves on with each call, so a call must never be conditional on what else is in the
    batch; take a `child` for draws that only some batches need.
    """

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self._used, self._ahead = 0, _NO_NUMBERS

    @classmethod
    def seeded(cls, seed: int, name: str, indices: Array) -> Draws:
        root = cls(_mix(np.array([seed % 2**64], np.uint64)))
        return root.child(name).child(indices)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, items: Array) -> Draws:
        """The streams of some items, from their start."""
        return Draws(self.keys[items])

    def child(self, label: str | Array) -> Draws:
        """Fresh streams, named by one word or by a number for each item."""
        number = zlib.crc32(label.encode()) if isinstance(label, str) else label
        offset = (np.atleast_1d(number).astype(np.uint64) + np.uint64(1)) * np.uint64(_STRIDE)
        return Draws(_mix(self.keys ^ offset))

    def block(self, count: int) -> Array:
        """`count` numbers in [0, 1) for each item: float32 [count, items]."""
        if len(self._ahead) < count:
            # For a few items a call costs more than its numbers, so it makes some for later.
            rows = max(count, min(_NUMBERS_AHEAD // max(len(self), 1), self._used))
            steps = np.arange(self._used + 1, self._used + 1 + rows, dtype=np.uint64)
            bits = _mix_high(steps[:, None] * np.uint64(_STRIDE) + self.keys)
            bits >>= np.uint64(41)
            self._ahead = bits.view(np.int64).astype(np.float32) * np.float32(2.0**-23)
        self._used += count
        numbers, self._ahead = self._ahead[:count], self._ahead[count:]
        return numbers

    def uniform(self) -> Array:
        return self.block(1)[0]

    def below(self, limit: int | Array) -> Array:
        return scaled(self.uniform(), limit)

    def chance(self, probability: float) -> Array:
        return self.uniform() < probability

    def weighted(self, weights: Sequence[float] | Array) -> Array:
        edges = np.cumsum(weights, dtype=np.float64)
        return np.searchsorted(edges, self.uniform() * edges[-1], side="right")

    def among(self, allowed: Array) -> Array:
        """For each column of a mask, one of the rows that are set; the last row if none is."""
        # `cumsum` down the columns is several times slower.
        running = allowed.astype(np.int16, order="C")
        for above, row in itertools.pairwise(running):
            row += above
        passed = running[:-1] <= self.below(running[-1]).astype(np.int16)
        return passed.view(np.uint8).sum(axis=0, dtype=np.int16).astype(np.intp)


def scaled(uniform: Array, limit: int | Array) -> Array:
    """Whole numbers from 0 up to, but not including, `limit`."""
    return (uniform * limit).astype(np.intp)


def first_success(
    count: int,
    attempt: Callable[[Array, Array], tuple[Array, Sequence[Array]]],
    limit: int,
    round_size: int,
) -> tuple[Array, list[Array]]:
    """For each of `count` items, the result of its first attempt that succeeds.

    `attempt(items, numbers)` returns a mask of successes and some arrays, all with a row for each
    item given. As fewer items remain, each gets more attempts at once, up to about `round_size` in
    all: that saves calls and changes no result. Returns who succeeded within `limit` attempts,
    and the arrays.
    """
    pending, made = np.arange(count), 0
    results: list[Array] = []
    while made < limit and (len(pending) or not made):
        width = min(max(round_size // max(len(pending), 1), made // 2, 1), 8 * (1 + made))
        width = min(width, limit - made, 64)
        numbers = np.tile(np.arange(made, made + width), len(pending))
        succeeded, arrays = attempt(np.repeat(pending, width), numbers)
        succeeded = succeeded.reshape(-1, width)
        chosen = np.arange(len(pending)) * width + succeeded.argmax(axis=1)
        if made:
            for result, array in zip(results, arrays, strict=True):
                result[pending] = array[chosen]
        else:
            results = [array[chosen] for array in arrays]
        pending = pending[~succeeded.ravel()[chosen]]
        made += width
    found = np.ones(count, bool)
    found[pending] = False
    return found, results
