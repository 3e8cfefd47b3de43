"""Stacks of 3×3 convolutions by Winograd's F(4×4, 3×3), which needs a quarter of the products.

With d a 6×6 input tile and g a kernel, the 4×4 output tile is  Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A
(Lavin and Gray, 2016). Each transform is one matrix product with a Kronecker square.

Activations stay in tile order between layers, as [pixel, image, channel]. A NumPy map says which
row holds which pixel, so one gather both undoes a layer's tiling and cuts the next one's.
"""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Sequence

import keras
import numpy as np
import tensorflow as tf

_TILE, _PATCH = 4, 6
# So many tiles at a time stay in the processor's cache from one transform to the other.
_STRIP = 98
# oneDNN would copy a wider kernel into panels of outputs at every use, so it is kept in them.
_WIDEST, _PANEL = 256, 64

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
    """`values` is [row, image, channel], with zeros at `blank`; `rows` is [height, width]."""

    values: tf.Tensor
    rows: np.ndarray
    blank: int

    @classmethod
    def from_images(cls, images: tf.Tensor) -> Tiled:
        _, height, width, channels = images.shape
        values = tf.transpose(tf.reshape(images, [-1, height * width, channels]), [1, 0, 2])
        rows = np.arange(height * width).reshape(height, width)
        return cls(tf.pad(values, [[0, 1], [0, 0], [0, 0]]), rows, rows.size)

    def to_images(self) -> tf.Tensor:
        return tf.transpose(tf.gather(self.values, self.rows), [2, 0, 1, 3])


class Block(keras.layers.Layer):
    """Same-padded 3×3 convolutions, each with bias and ReLU, then 2×2 max pooling.

    Args:
        convolutions: each one's kernel, as [3, 3, inputs, outputs], and bias.
    """

    def __init__(self, convolutions: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        super().__init__()
        self.kernels, self.biases = [], []
        for kernel, bias in convolutions:
            inputs, outputs = kernel.shape[2:]
            width = outputs if outputs <= _WIDEST else math.gcd(outputs, _PANEL)
            panels = kernel.reshape(9, inputs, -1, width).transpose(0, 2, 1, 3)
            transformed = tf.matmul(_KERNEL, panels.reshape(9, -1))
            shape = [_PATCH**2, *panels.shape[1:]]
            self.kernels.append(keras.Variable(tf.reshape(transformed, shape), trainable=False))
            self.biases.append(keras.Variable(bias, trainable=False))
        self.built = True


def through(blocks: Iterable[Block], images: tf.Tensor) -> tf.Tensor:
    activations = Tiled.from_images(images)
    for block in blocks:
        for kernel, bias in zip(block.kernels, block.biases, strict=True):
            activations = _convolve(activations, kernel, bias, pool=kernel is block.kernels[-1])
    return activations.to_images()


def _convolve(source: Tiled, kernel: tf.Tensor, bias: tf.Tensor, pool: bool) -> Tiled:
    height, width = source.rows.shape
    down, across = -(-height // _TILE), -(-width // _TILE)
    padding = [(1, down * _TILE + 1 - height), (1, across * _TILE + 1 - width)]
    padded = np.pad(source.rows, padding, constant_values=source.blank)
    patches = np.lib.stride_tricks.sliding_window_view(padded, (_PATCH, _PATCH))[::_TILE, ::_TILE]
    # A wide layer's kernel outweighs a strip, and would be read again for each.
    count = math.ceil(down * across / max(_STRIP, bias.shape[0]))
    strip = math.ceil(down * across / count)
    # Repeated tiles fill the last strip.
    wanted = np.resize(patches, (count, strip, _PATCH**2)).transpose(0, 2, 1).astype(np.int32)
    values = _joined(
        lambda rows: _convolve_tiles(tf.gather(source.values, rows), kernel, bias, pool),
        tf.constant(wanted),
        tf.zeros([1, tf.shape(source.values)[1], bias.shape[0]]),
    )

    shrink = 2 if pool else 1
    side = _TILE // shrink
    y, x = np.indices((height // shrink, width // shrink))
    part, tile = np.divmod(y // side * across + x // side, strip)
    rows = (part * side**2 + y % side * side + x % side) * strip + tile
    return Tiled(values, rows, count * strip * side**2)


def _joined(
    function: Callable[[tf.Tensor], tf.Tensor], strips: tf.Tensor, last: tf.Tensor
) -> tf.Tensor:
    """The function's rows for each strip, and then `last`."""
    count = strips.shape[0]
    parts = tf.TensorArray(
        tf.float32, count + 1, infer_shape=False, element_shape=[None, *last.shape[1:]]
    )
    _, parts = tf.while_loop(
        lambda number, _: number < count,
        lambda number, parts: (number + 1, parts.write(number, function(strips[number]))),
        (0, parts.write(count, last)),
    )
    return parts.concat()


def _convolve_tiles(
    patches: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor, pool: bool
) -> tf.Tensor:
    """[place in patch, tile, image, channel] to [place in tile × tile, image, channel]."""
    points, panels, inputs, width = kernel.shape
    values = tf.matmul(_INPUT, tf.reshape(patches, [points, -1]))
    values = tf.matmul(tf.reshape(values, [points, 1, -1, inputs]), kernel)
    values = tf.matmul(_OUTPUT_BY_CORNER if pool else _OUTPUT, tf.reshape(values, [points, -1]))
    if pool:
        # Pooling commutes with the bias and the ReLU, which then have a quarter of the work.
        values = functools.reduce(tf.maximum, tf.split(values, 4))
    places = values.shape[0]
    if panels > 1:
        values = tf.transpose(tf.reshape(values, [places, panels, -1, width]), [0, 2, 1, 3])
    values = tf.reshape(values, [places * patches.shape[1], -1, panels * width])
    return tf.nn.relu(tf.nn.bias_add(values, bias))
