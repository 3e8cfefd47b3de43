"""Stacks of 3×3 convolutions by Winograd's F(4×4, 3×3), which needs a quarter of the products.

With d a 6×6 input tile and g a kernel, the 4×4 output tile is  Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A
(Lavin and Gray, 2016). Each transform is one matrix product with a Kronecker square.

Activations stay in tile order between layers, as [pixel, image, channel]. A NumPy map says which
row holds which pixel, so one gather both undoes a layer's tiling and cuts the next one's.
"""

import dataclasses
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

_TILE, _PATCH = 4, 6
_POINTS = np.array([0, 1, -1, 2, -2], np.float64)


def _evaluation(terms: int) -> np.ndarray:
    """Evaluates a polynomial of that many terms at the five points and at infinity."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _square(matrix: np.ndarray) -> np.ndarray:
    return np.kron(matrix, matrix).astype(np.float32)


_INPUT = _square(np.linalg.inv(_evaluation(_PATCH)).T)
_KERNEL = _square(_evaluation(3))
_OUTPUT = _square(_evaluation(_TILE).T)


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
    zero_row = source.values.shape[0] - 1
    padding = [(1, down * _TILE + 1 - height), (1, across * _TILE + 1 - width)]
    padded = np.pad(source.rows, padding, constant_values=zero_row)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (_PATCH, _PATCH))[::_TILE, ::_TILE]
    # One spare tile makes room for the next row of zeros, which saves copying the whole output.
    tiles = down * across + 1
    wanted = np.pad(patches.reshape(-1, _PATCH**2).T, [(0, 0), (0, 1)], constant_values=zero_row)

    points, inputs, outputs = kernel.shape
    values = tf.reshape(tf.gather(source.values, wanted.astype(np.int32)), [points, -1])
    values = tf.matmul(tf.reshape(tf.matmul(_INPUT, values), [points, -1, inputs]), kernel)
    values = tf.matmul(_OUTPUT, tf.reshape(values, [points, -1]))
    side = _TILE
    if pool:
        # Pooling commutes with the bias and the ReLU, which then have a quarter of the work.
        values = tf.nn.max_pool2d(tf.reshape(values, [1, side, side, -1]), 2, 2, "VALID")
        side, height, width = side // 2, height // 2, width // 2
    values = tf.nn.relu(tf.nn.bias_add(tf.reshape(values, [side**2 * tiles, -1, outputs]), bias))
    zeros = tf.zeros([1, tf.shape(values)[1], outputs])
    values = tf.tensor_scatter_nd_update(values, [[side**2 * tiles - 1]], zeros)

    y, x = np.indices((height, width))
    return Tiled(values, (y % side * side + x % side) * tiles + y // side * across + x // side)
