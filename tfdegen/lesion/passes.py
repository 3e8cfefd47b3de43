"""Which example and step each value belongs to, in a network that was not written to tell us."""

import collections
import dataclasses
from collections.abc import Iterable

from tfdegen.lesion.arrays import Array, operations
from tfdegen.lesion.draws import mix

# Names of arguments that are true for real steps, and false for padding.
MASKS = ("attention_mask", "padding_mask", "mask")


@dataclasses.dataclass
class Pass:
    """One call of a network.

    Attributes:
        examples: [N] int64, an identity for each example.
        positions: [N, T], each step's place in its own sequence, where there may be padding.
        calls: how often each site has been passed, since a layer may be used in a loop.
    """

    examples: Array
    positions: Array | None = None
    calls: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)


def positions_of(mask: Array) -> Array:
    """Counts the real steps of a mask [N, T]. Padding keeps its own index.

    >>> import numpy as np
    >>> positions_of(np.array([[0, 0, 1, 1], [1, 1, 0, 0]])).tolist()
    [[0, 1, 0, 1], [0, 1, 2, 3]]
    """
    ops = operations(mask)
    real = ops.cast(mask, ops.int64)
    indices = ops.cumsum(real * 0 + 1, 1)
    return ops.where(real > 0, ops.cumsum(real, 1), indices) - 1


def identify(inputs: Iterable[tuple[Array, Array | None]]) -> Array:
    """An int64 for each example, from its own values alone. It is the same in every framework.

    Args:
        inputs: arrays [N, ...], in any order, each with its mask [N, T] if it is padded.
    """
    return mix(sum(mix(_digest(values, mask)) for values, mask in inputs))


def _digest(values: Array, mask: Array | None) -> Array:
    """Linear, so that it is cheap for pixels, and blank images that pad a batch add nothing."""
    ops = operations(values)
    steps = ops.shape(values)[1] if len(values.shape) > 1 else 1
    bits = ops.reshape(ops.bits(ops.cast(values, ops.float32)), (ops.length(values), steps, -1))
    digests = ops.sum(bits * (mix(ops.arange(ops.shape(bits)[2])) | 1), 2)
    real = digests * 0 + 1 if mask is None else ops.cast(mask, ops.int64)
    return ops.sum(digests * real * (mix(positions_of(real), 0) | 1), 1)
