"""VGG16's layers up to fc2 in a PyTorch `.safetensors` file, read a few units at a time."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors
import tensorflow as tf

from tfdegen.images.layers import Affine
from tfdegen.images.sparse_dense import shareable

# Of each block's convolutions.
CHANNELS = ([64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3)
GRID = (7, 7, 512)
UNITS = 4096
_CONVOLUTIONS = [f"features.{n}" for n in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)]
_TIMM_HEAD = ["pre_logits.fc1", "pre_logits.fc2"]
_TORCHVISION_HEAD = ["classifier.0", "classifier.3"]
_UNITS_AT_ONCE = 64


@dataclasses.dataclass(frozen=True)
class StoredLayer:
    """`shape` is the kernel's, as [y, x, inputs, outputs]. A dense layer's window is its input."""

    path: Path
    name: str
    shape: tuple[int, ...]
    bias: np.ndarray

    def read(self) -> Affine:
        kernel = shareable(self.shape)
        for units, part in self._parts():
            kernel[..., units] = tf.transpose(part, [2, 3, 1, 0])
        return kernel, self.bias

    def dense(self, grid: np.ndarray) -> np.ndarray:
        """A dense layer's output [N, 1, 1, outputs] for [N, y, x, inputs], with no whole kernel."""
        inputs = grid.transpose(0, 3, 1, 2).reshape(len(grid), -1)
        products = [inputs @ part.reshape(len(part), -1).T for _, part in self._parts()]
        return np.maximum(np.hstack(products) + self.bias, 0)[:, None, None]

    def _parts(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Each as [outputs, inputs, y, x], which is also how PyTorch flattens."""
        side, _, inputs, outputs = self.shape
        for start in range(0, outputs, _UNITS_AT_ONCE):
            units = slice(start, start + _UNITS_AT_ONCE)
            # Mapped anew each time, or all 400 MB of fc1 would stay in this process's memory.
            with safetensors.safe_open(self.path, "numpy") as file:
                part = file.get_slice(f"{self.name}.weight")[units]
            yield units, part.astype(np.float32, copy=False).reshape(-1, inputs, side, side)


def stored_layers(path: Path) -> list[StoredLayer]:
    """Raises `ValueError`, `OSError` or `SafetensorError` unless the file holds them all."""
    shapes = [(3, 3, *sizes) for sizes in itertools.pairwise(itertools.chain([3], *CHANNELS))]
    layers = []
    with safetensors.safe_open(path, "numpy") as file:
        from_timm = f"{_TIMM_HEAD[0]}.weight" in file.keys()  # noqa: SIM118 (it is not a dict)
        names = _CONVOLUTIONS + (_TIMM_HEAD if from_timm else _TORCHVISION_HEAD)
        for name, shape in zip(names, [*shapes, (*GRID, UNITS), (1, 1, UNITS, UNITS)], strict=True):
            found = file.get_slice(f"{name}.weight").get_shape()
            bias = file.get_tensor(f"{name}.bias").astype(np.float32)
            if (found[:1], bias.size, math.prod(found)) != (
                [shape[-1]],
                shape[-1],
                math.prod(shape),
            ):
                raise ValueError(f"{name} has the shape {found}")
            layers.append(StoredLayer(path, name, shape, bias))
    return layers
