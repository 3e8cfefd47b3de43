"""A checkpoint is one `.npz` file: it appears whole or not at all, and has a CRC for each array."""

import dataclasses
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np

from tfdegen.errors import UserError
from tfdegen.store import files


@dataclasses.dataclass
class Progress:
    """All that the loop must remember, besides the variables, to go on exactly as it was."""

    step: int = 0
    seconds: float = 0.0
    best_step: int = 0
    best_value: float | None = None
    validations_without_gain: int = 0
    finished: bool = False
    # Each training measure's sum and count since the last validation.
    totals: dict[str, list[float]] = dataclasses.field(default_factory=dict)
    # For each validation: the step, the seconds, and each split's measures.
    history: list[dict[str, Any]] = dataclasses.field(default_factory=list)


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
    with files.replacing(path) as temporary:
        np.savez(temporary, **arrays)


def load(path: Path, variables: Mapping[str, Any]) -> Progress:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            for name, variable in variables.items():
                if name not in arrays or arrays[name].shape != tuple(variable.shape):
                    raise UserError(
                        f"{path} is of another network: it has no {name} {variable.shape}"
                    )
                variable.assign(arrays[name])
            return Progress(**json.loads(arrays["progress"].item()))
    except (zipfile.BadZipFile, EOFError, ValueError, NotImplementedError, KeyError):
        raise UserError(f"{path} is damaged; restore it, or train in a new --workdir") from None
