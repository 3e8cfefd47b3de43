"""Stacks of 3×3 convolutions by Winograd's F(4×4, 3×3), which needs a quarter of the products.

With d a 6×6 input tile and g a kernel, the 4×4 output tile is  Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A
(Lavin and Gray, 2016). Each transform is one matrix product with a Kronecker square.

Activations stay in tile order between layers, as [pixel, image, channel]. A NumPy map says which
row holds which pixel, so one gather both undoes a layer's tiling and cuts the next one's.
"""

import dataclasses
import functools
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

_TILE, _PATCH = 4, 6
# So many tiles at a time stay in the processor's cache from one transform to the other.
_STRIP = 98
_POINTS = np.array([0, 1, -1, 2, -2], np.float64)


def _evaluation(terms: int) -> np.ndarray:
    """Evaluates a polynomial of that many terms at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.kron(matrix, matrix).astype(np.float32)


_INPUT = _square(np.linalg.inv(_evaluation(_PATCH)).T)
_KERNEL = _square(_evaluation(3))
_OUTPUT = _square(_evaluation(_TILE).T)
# The same rows, grouped by their corner of a 2×2 pooling window.
_OUTPUT_BY_CORNER = _OUTPUT.reshape(2, 2, 2, 2, -1).transpose(1, 3, 0, 2, 4).reshape(_OUTPUT.shape)


@dataclasses.dataclass(frozen=True)
class Tiled:
    """`values` is [row, image, channel], with a last row of zeros; `rows` is [height, width]."""

    values: tf.Tensor
    rows: np.ndarray

    @classmethod
    def from_images(cls, images: tf.Tensor) -> "Tiled":
        _, height, width, channels = images.shape
        values = tf.transpose(tf.reshape(images, [-1, height * width, channels]), [1, 0, 2])
        rows = np.arange(height * width).reshape(height, width)
        return cls(tf.pad(values, [[0, 1], [0, 0], [0, 0]]), rows)

    def to_images(self) -> tf.Tensor:
        return tf.transpose(tf.gather(self.values, self.rows), [2, 0, 1, 3])


class Block(keras.layers.Layer):
    """Same-padded 3×3 convolutions, each with bias and ReLU, then 2×2 max pooling."""

    def __init__(self, convolutions: Sequence[keras.layers.Conv2D]) -> None:
        super().__init__()
        self.kernels, self.biases = [], []
        for layer in convolutions:
            kernel = tf.tensordot(
                _KERNEL, tf.reshape(layer.kernel, [9, *layer.kernel.shape[2:]]), 1
            )
            self.kernels.append(keras.Variable(kernel, trainable=False))
            self.biases.append(keras.Variable(layer.bias.numpy(), trainable=False))
        self.built = True


def through(blocks: Sequence[Block], images: tf.Tensor) -> tf.Tensor:
    activations = Tiled.from_images(images)
    for block in blocks:
        for kernel, bias in zip(block.kernels, block.biases, strict=True):
            activations = _convolve(activations, kernel, bias, pool=kernel is block.kernels[-1])
    return activations.to_images()


def _convolve(source: Tiled, kernel: tf.Tensor, bias: tf.Tensor, pool: bool) -> Tiled:
    height, width = source.rows.shape
    down, across = -(-height // _TILE), -(-width // _TILE)
    padding = [(1, down * _TILE + 1 - height), (1, across * _TILE + 1 - width)]
    padded = np.pad(source.rows, padding, constant_values=source.values.shape[0] - 1)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (_PATCH, _PATCH))[::_TILE, ::_TILE]
    wanted = patches.reshape(-1, _PATCH**2).astype(np.int32)
    # A wide layer's kernel outweighs a strip, and would be read again for each.
    strip = max(_STRIP, kernel.shape[2])
    parts = [
        _convolve_tiles(
            tf.gather(source.values, wanted[start : start + strip].T), kernel, bias, pool
        )
        for start in range(0, len(wanted), strip)
    ]
    values = tf.concat([*parts, tf.zeros([1, tf.shape(source.values)[1], kernel.shape[2]])], 0)

    shrink = 2 if pool else 1
    side = _TILE // shrink
    y, x = np.indices((height // shrink, width // shrink))
    tile = y // side * across + x // side
    start = tile - tile % strip
    strip_tiles = np.minimum(strip, len(wanted) - start)
    return Tiled(
        values, start * side**2 + (y % side * side + x % side) * strip_tiles + tile - start
    )


def _convolve_tiles(
    patches: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, pool: bool
) -> tf.Tensor:
    """[place in patch, tile, image, channel] to [place in tile × tile, image, channel]."""
    points, inputs, outputs = kernel.shape
    values = tf.matmul(_INPUT, tf.reshape(patches, [points, -1]))
    values = tf.matmul(tf.reshape(values, [points, -1, inputs]), kernel)
    values = tf.matmul(_OUTPUT_BY_CORNER if pool else _OUTPUT, tf.reshape(values, [points, -1]))
    if pool:
        # Pooling commutes with the bias and the ReLU, which then have a quarter of the work.
        values = functools.reduce(tf.maximum, tf.split(values, 4))
    rows = patches.shape[1] * (_TILE // 2 if pool else _TILE) ** 2
    return tf.nn.relu(tf.nn.bias_add(tf.reshape(values, [rows, -1, outputs]), bias))
