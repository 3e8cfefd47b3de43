"""A checkpoint is one `.npz` file: it appears whole or not at all, and has a CRC for each array."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfdegen.errors import UserError
from tfdegen.store.runs import Progress, read_progress, reading_checkpoint


def weights_of(network: keras.layers.Layer) -> dict[str, keras.Variable]:
    weights = {weight.path: weight for weight in network.weights}
    assert len(weights) == len(network.weights), "two layers of the network share a name"
    return weights


def save(path: Path, variables: Mapping[str, Any], progress: Progress) -> None:
    """Raises `FloatingPointError` sooner than replace a good checkpoint with a ruined one."""
    arrays = {name: variable.numpy() for name, variable in variables.items()}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise FloatingPointError
    arrays["progress"] = np.array(json.dumps(dataclasses.asdict(progress)))
    np.savez(path, **arrays)


def load(path: Path, variables: Mapping[str, Any]) -> Progress:
    with reading_checkpoint(path) as arrays:
        for name, variable in variables.items():
            array = arrays.get(name)
            if array is None or array.shape != tuple(variable.shape):
                raise UserError(f"{path} is of another network: it has no {name} {variable.shape}")
            variable.assign(array)
    return read_progress(path)


def transfer(
    path: Path,
    old_words: Sequence[str],
    weights: Mapping[str, keras.Variable],
    words: Sequence[str],
    word_axes: Mapping[str, int],
) -> list[str]:
    """Loads a network that may have another vocabulary. A new word keeps the values that it has.

    Args:
        path: the checkpoint.
        old_words: its vocabulary.
        weights: those to load.
        words: their vocabulary.
        word_axes: for each weight with an entry for each word, the axis that they are on.

    Returns:
        The weights that the checkpoint does not have, which are left as they are.
    """
    old_rows = {word: row for row, word in enumerate(old_words)}
    rows = [row for row, word in enumerate(words) if word in old_rows]
    shared = [old_rows[words[row]] for row in rows]
    with reading_checkpoint(path) as arrays:
        stored = {name: arrays[name] for name in weights if name in arrays}
    for name, old in stored.items():
        value, axis = weights[name].numpy(), word_axes.get(name)
        needed = tuple(len(old_words) if n == axis else size for n, size in enumerate(value.shape))
        if old.shape != needed:
            raise UserError(
                f"{path} is of another network: its {name} is {old.shape}, not {needed}; use its "
                "`model` settings, which are the default without --config"
            )
        if axis is None:
            value = old
        else:
            np.moveaxis(value, axis, 0)[rows] = np.moveaxis(old, axis, 0)[shared]
        weights[name].assign(value)
    return [name for name in weights if name not in stored]
