"""Lesions of weights. A weight has Keras's `path`, `value`, `shape` and `assign`."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from tfdegen.lesion.arrays import Array, operations
from tfdegen.lesion.draws import key_of, mix
from tfdegen.lesion.hooks import placed
from tfdegen.lesion.sites import Site
from tfdegen.lesion.value import Lesion

# A weight, and its value afterwards.
Change = tuple[Any, Array]


def changed(lesions: Iterable[Lesion], sites: Mapping[str, Site]) -> list[Change]:
    """Each weight that the lesions change, with its value afterwards."""
    after: dict[int, Change] = {}
    done = set()
    for lesion, site in placed(lesions, sites):
        for weight in site.weights if lesion.definition.target == "weights" else ():
            # A glob may name both a block and a layer inside it.
            if (mark := (id(weight), lesion.kind, lesion.key)) not in done:
                done.add(mark)
                _, value = after.get(id(weight), (weight, weight.value))
                after[id(weight)] = weight, _damaged(value, weight.path, lesion)
    return list(after.values())


@contextlib.contextmanager
def assigned(changes: Sequence[Change]) -> Iterator[None]:
    """Changes the weights, and restores them exactly afterwards."""
    originals = [weight.value * 1 for weight, _ in changes]
    try:
        for weight, value in changes:
            weight.assign(value)
        yield
    finally:
        for (weight, _), value in zip(changes, originals, strict=True):
            weight.assign(value)


def _damaged(value: Array, path: str, lesion: Lesion) -> Array:
    ops = operations(value)
    matrix = ops.reshape(ops.cast(value, ops.float32), (-1, value.shape[-1]))
    keys = mix(key_of(lesion.key, path), ops.arange(matrix.shape[0]))
    damaged = lesion.definition.apply(matrix, lesion.strength, keys)
    return ops.cast(ops.reshape(damaged, value.shape), value.dtype)
