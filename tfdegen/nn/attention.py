"""Attention over a grid of image features, by which a decoder looks again before each word."""

from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.network import dense, matrices
from tfdegen.nn.recurrence import Packing

_KEY_SIZE = 64
# About that of the normalised feature vector, so that one learning rate suits both.
_DEVIATION = 0.5


class Cells(NamedTuple):
    """A grid as the decoder reads it: [N, cells, ·]."""

    keys: tf.Tensor
    values: tf.Tensor


class GridAttention(keras.layers.Layer):
    """With g a cell's standardised features, p its learnt position and h the decoder's state:

        v = relu(g V + b)               the `grid` site
        k = v K + p
        a = softmax(h Q · k / √d)       the `attention` site, whose units are the cells
        h' = h + (Σ a v) M

    Each head has its own Q and M, and they share k and v (Shazeer, 2019). What is seen does not
    feed the next state, so training attends for all of a caption's words at once.
    """

    def __init__(self, model: config.Decoder, grid: tuple[int, int, int]) -> None:
        super().__init__(name="attention")
        height, width, self.channels = grid
        self.cells, self.heads, units = height * width, model.attention_heads, model.attention_units
        self.values = dense("values", self.channels, units, activation="relu")
        self.keys = dense("keys", units, _KEY_SIZE, use_bias=False)
        self.queries = dense("queries", model.units, self.heads * _KEY_SIZE)
        self.mix = dense("mix", self.heads * units, model.units, use_bias=False)
        self.build(None)

    def build(self, input_shape: None) -> None:
        self.positions = self.add_weight(
            name="positions", shape=(self.cells, _KEY_SIZE), initializer="zeros"
        )
        self.grid_mean, self.grid_gain = (
            self.add_weight(name=name, shape=(self.channels,), initializer=start, trainable=False)
            for name, start in [("grid_mean", "zeros"), ("grid_gain", "ones")]
        )

    def standardize(self, grids: np.ndarray) -> None:
        """Takes each channel's mean and deviation from a sample of the training grids."""
        cells = grids.reshape(-1, self.channels).astype(np.float32)
        deviations = cells.std(0)
        self.grid_mean.assign(cells.mean(0))
        # A channel that is nearly silent in the sample must not be blown up.
        self.grid_gain.assign(_DEVIATION / np.maximum(deviations, deviations.mean() / 4 or 1))

    def sites(self) -> dict[str, Site]:
        return {
            "grid": Site(self.values.units, matrices(self.values)),
            "attention": Site(self.cells, matrices(self.keys, self.queries)),
        }

    def read(self, grid: tf.Tensor, hooks: Hooks) -> Cells:
        count, cells = tf.shape(grid)[0], tf.cast(tf.reshape(grid, [-1, self.channels]), tf.float32)
        values = self.values((cells - self.grid_mean) * self.grid_gain)
        # A cell stands for a step, so that damage which is fresh at each step is so at each cell.
        places = tf.range(count * self.cells)
        values = hooks("grid", values, places // self.cells, places % self.cells)
        return Cells(
            tf.reshape(self.keys(values), [-1, self.cells, _KEY_SIZE]) + self.positions,
            tf.reshape(values, [-1, self.cells, self.values.units]),
        )

    def attend(
        self,
        hidden: tf.Tensor,
        cells: Cells,
        hooks: Hooks,
        rows: tf.Tensor,
        step: tf.Tensor,
        packing: Packing | None = None,
    ) -> tf.Tensor:
        """h' for each row of `hidden`: one for each grid, or else the words of `packing`."""

        def product(words: tf.Tensor, memory: tf.Tensor, transpose: bool) -> tf.Tensor:
            """Each word's heads [M, heads × ·] with its own picture's cells, to [M × heads, ·]."""
            count, inner = tf.shape(memory)[0], memory.shape[2 if transpose else 1]
            outer = memory.shape[1 if transpose else 2]
            padded = packing.unpack(words) if packing else words
            result = tf.matmul(
                tf.reshape(padded, [count, -1, inner]), memory, transpose_b=transpose
            )
            if packing:
                result = packing.pack(tf.reshape(result, [count, -1, self.heads * outer]))
            return tf.reshape(result, [-1, outer])

        scores = product(self.queries(hidden), cells.keys, transpose=True) * _KEY_SIZE**-0.5
        steps = tf.broadcast_to(step, tf.shape(rows))
        by_head = tf.repeat(rows, self.heads), tf.repeat(steps, self.heads)
        weights = hooks("attention", tf.nn.softmax(scores), *by_head)
        seen = product(tf.reshape(weights, [-1, self.heads * self.cells]), cells.values, False)
        return hidden + self.mix(tf.reshape(seen, [-1, self.heads * self.values.units]))
