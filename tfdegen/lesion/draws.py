"""Random numbers as a pure function of a key for each row.

A framework's stateless ops take one seed for a whole tensor, so a row's draws would depend on its
place in the batch. These hash integers instead, which also gives the same bits on every device.
"""

import hashlib

import numpy as np

from tfdegen.lesion.arrays import Array, operations

# SplitMix64's constants, as signed integers.
_INCREMENT = 0x9E3779B97F4A7C15 - 2**64
_ROUNDS = ((30, 0xBF58476D1CE4E5B9 - 2**64), (27, 0x94D049BB133111EB - 2**64), (31, 1))


def key_of(*parts: object) -> int:
    """An int64 from plain Python values."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "big", signed=True)


def mix(*parts: Array) -> Array:
    """Hashes integers, which broadcast together, into int64 keys, with SplitMix64's rounds."""
    ops = operations(*parts)
    key = ops.cast(0, ops.int64)
    with np.errstate(over="ignore"):
        for part in parts:
            key = key + (ops.cast(part, ops.int64) + 1) * _INCREMENT
            for shift, factor in _ROUNDS:
                # The mask undoes the sign extension of a signed shift.
                key = (key ^ (ops.right_shift(key, shift) & (2 ** (64 - shift) - 1))) * factor
    return key


class Draws:
    """The random numbers that a lesion may use, each of the shape of its values.

    They follow the lesion's schedule. All come from one uniform draw for each value, so asking
    twice gives the same; `other` gives independent ones.

    Args:
        keys: [N] well-mixed integers, in the framework of the values.
        columns: how many values a row has.

    Attributes:
        ops: `where`, `clip`, `log` and `root_mean_square`, for that framework.

    >>> draws = Draws(mix(7, np.arange(1000)), 100)
    >>> round(float(draws.chance(0.25).mean()), 2)
    0.25
    """

    def __init__(self, keys: Array, columns: int) -> None:
        self._keys, self._columns = keys, columns
        self.ops = operations(keys)

    def uniform(self) -> Array:
        """Strictly between 0 and 1."""
        ops, keys = self.ops, self._keys[:, None]
        # Both factors are mixed already, so one product for each element is enough.
        products = (keys ^ mix(ops.arange(self._columns))) * (keys | 1)
        fractions = ops.cast(products, ops.float32) * 2.0**-64 + 0.5
        return ops.clip(fractions, 2.0**-24, 1 - 2.0**-24)

    def normal(self) -> Array:
        return self.ops.ndtri(self.uniform())

    def gumbel(self) -> Array:
        return -self.ops.log(-self.ops.log(self.uniform()))

    def chance(self, probability: Array) -> Array:
        """1.0 with this probability, and else 0.0. A higher one keeps the ones of a lower."""
        return self.ops.cast(self.uniform() < probability, self.ops.float32)

    def spared(self, probability: Array) -> Array:
        """1 − `chance`."""
        return self.ops.cast(self.uniform() >= probability, self.ops.float32)

    def other(self, number: int = 0) -> Draws:
        return Draws(mix(self._keys, number), self._columns)
