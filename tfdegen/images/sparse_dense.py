"""A frozen dense layer whose kernel is so large that reading it is the cost."""

import math

import keras
import numpy as np
import tensorflow as tf

# TensorFlow's kernels need it, in bytes.
_ALIGNMENT = 64
# Gathered rows are multiplied while they are still in the processor's cache.
_INPUTS_AT_ONCE = 1024


def shareable(shape: tuple[int, ...]) -> np.ndarray:
    """An empty float32 array that a `SparseDense` will use in place, with no copy."""
    size = 4 * math.prod(shape)
    spare = np.empty(size + _ALIGNMENT, np.uint8)
    return spare[-spare.ctypes.data % _ALIGNMENT :][:size].view(np.float32).reshape(shape)


class SparseDense(keras.layers.Layer):
    """`relu(x W + b)`, which skips the rows of W whose input is zero in the whole batch.

    After a ReLU, that is four fifths of them for one image.

    >>> layer = SparseDense(np.eye(4, dtype="float32"), np.ones(4, "float32"))
    >>> layer(tf.constant([[0.0, 2.0, 0.0, 0.0]])).numpy().tolist()
    [[1.0, 3.0, 1.0, 1.0]]
    """

    def __init__(self, kernel: np.ndarray, bias: np.ndarray) -> None:
        super().__init__()
        if kernel.ctypes.data % _ALIGNMENT == 0 and kernel.flags.carray:
            kernel = tf.experimental.dlpack.from_dlpack(kernel.__dlpack__())
        self.kernel = keras.Variable(kernel, trainable=False)
        self.bias = keras.Variable(bias, trainable=False)
        self.built = True

    def call(self, values: tf.Tensor) -> tf.Tensor:
        # A gather from the variable itself would make every later read of it a copy.
        kernel, inputs = tf.convert_to_tensor(self.kernel), self.kernel.shape[0]
        active = tf.where(tf.reduce_any(values != 0, 0))[:, 0]

        def from_active_rows() -> tf.Tensor:
            count = math.ceil(inputs / _INPUTS_AT_ONCE)
            parts = (active[part::count] for part in range(count))
            return tf.add_n(
                [tf.gather(values, rows, axis=1) @ tf.gather(kernel, rows) for rows in parts]
            )

        product = tf.cond(2 * tf.size(active) < inputs, from_active_rows, lambda: values @ kernel)
        return tf.nn.relu(product + self.bias)
