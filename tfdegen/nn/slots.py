"""Finds a picture's objects, and describes each in one of a few slots.

A heat map marks the objects' centres, as in CenterNet (Zhou et al., 2019). Its highest peaks get
the slots, and a small network reads the features around each. Choosing peaks has no gradient, so
the map is learnt from the world record alone.
"""

from collections.abc import Mapping
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.network import dense, matrices
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES, Worlds
from tfdegen.shapeworld.meaning.scene import Scene

_WINDOW = 5  # cells on a side
_WIDTH = 128
# In cells: the deviation of a peak, and how far a slot may be from its object's centre.
_SPREAD, _REACH = 0.6, 1.5
# Most cells are no centre.
_CENTRE_PRIOR = -3.0
# The share of an object that must be hidden for one to count as behind another.
_OVERLAPPING = 0.05


class Slots(NamedTuple):
    """What is seen in N pictures. All but the last two are [N, slots, ·]."""

    presence: tf.Tensor  # logits
    shape: tf.Tensor  # logits
    color: tf.Tensor  # logits
    centre: tf.Tensor  # x and y, in image sides
    degrees: tf.Tensor  # shade and size, as `targets` scales them
    depth: tf.Tensor  # logits: behind some object, and in front of one
    heat: tf.Tensor  # [N, cells] logits
    peaks: tf.Tensor  # [N, slots, 2]: the middle of each slot's cell


_OUTPUTS = (1, len(SHAPE_NAMES), len(COLOR_NAMES), 2, 2, 2)


def targets(worlds: Worlds) -> dict[str, np.ndarray]:
    """What `SlotVision.object_loss` needs of the record, besides centres, shapes and colours."""
    overlaps = np.triu(Scene(worlds).overlap().transpose(2, 0, 1) > _OVERLAPPING)
    # Each has a deviation of about 1.
    degrees = 4 * worlds.shade, 20 * np.sqrt(worlds.area) - 3.5
    return {
        "degrees": np.stack(degrees, 2).astype(np.float32),
        "depths": np.stack([overlaps.any(2), overlaps.any(1)], 2).astype(np.float32),
    }


class SlotVision(keras.layers.Layer):
    """uint8 pictures [N, S, S, 3] to a grid of a quarter of their side, and that to `Slots`."""

    def __init__(self, model: config.Agreement, resolution: int) -> None:
        super().__init__(name="vision")
        self.slots, self.side, self.channels = model.slots, -(-resolution // 4), 32
        self.stack = [
            _convolution("edges", 3, 32, 4, 2),
            _convolution("corners", 32, 32, 3, 2),
            _convolution("parts", 32, self.channels, 3, 1),
        ]
        for layer in self.stack:
            layer.trainable = not model.freeze_vision
        self.finder = [
            _convolution("finder_0", self.channels, 32, 3, 2),
            _convolution("finder_1", 32, 32, 3, 1),
            _convolution("finder_heat", 32, 4, 1, 1, activation=None),
        ]
        self.readers = [
            dense("slot_reader_0", _WINDOW**2 * self.channels, 2 * _WIDTH, activation="silu"),
            dense("slot_reader_1", 2 * _WIDTH, _WIDTH, activation="silu"),
        ]
        self.describer = dense("slot_describer", _WIDTH, sum(_OUTPUTS))
        rows, columns = np.indices((self.side, self.side)).reshape(2, -1)
        self._middles = ((np.stack([columns, rows], 1) + 0.5) / self.side).astype(np.float32)
        # [cells, window]: the cells around each, in the padded grid.
        down, across = np.indices((_WINDOW, _WINDOW)).reshape(2, -1)
        padded = self.side + _WINDOW - 1
        self._windows = np.int32((rows[:, None] + down) * padded + columns[:, None] + across)

    def sites(self) -> dict[str, Site]:
        return {
            "features": Site(self.side**2 * self.channels, matrices(*self.stack)),
            "objects": Site(_WIDTH, matrices(*self.readers)),
        }

    def see(self, pixels: tf.Tensor, training: bool) -> tf.Tensor:
        return _through(self.stack, tf.cast(pixels, tf.float32) * (1 / 128))

    def describe(self, grid: tf.Tensor, hooks: Hooks, rows: tf.Tensor) -> Slots:
        """`rows` are the pictures' examples in `hooks`."""
        fine = tf.nn.depth_to_space(_through(self.finder, grid), 2)
        heat = fine[:, : self.side, : self.side] + _CENTRE_PRIOR
        cells = self._peaks(tf.stop_gradient(heat))
        heat = tf.reshape(heat, [-1, self.side**2])
        hidden = _through(self.readers, self._around(grid, cells))
        hidden = damaged_slots(hooks, "objects", hidden, rows, self.slots)
        described = tf.reshape(self.describer(hidden), [-1, self.slots, sum(_OUTPUTS)])
        presence, shape, color, offset, degrees, depth = tf.split(described, _OUTPUTS, 2)
        presence += tf.gather(tf.stop_gradient(heat), cells, batch_dims=1)[..., None]
        peaks = tf.gather(self._middles, cells)
        centre = peaks + offset / self.side
        return Slots(presence, shape, color, centre, degrees, depth, heat, peaks)

    def object_loss(self, seen: Slots, batch: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """Summed over pictures. Objects are [N, M], and a shape of -1 stands for none."""
        centres = tf.where(batch["shapes"][..., None] < 0, -9.0, batch["centres"])
        x, y = (
            tf.exp(
                -tf.square(self.side * (self._middles[: self.side, 0] - axis[..., None]) / _SPREAD)
                / 2
            )
            for axis in tf.unstack(centres, axis=2)
        )
        heat = tf.minimum(tf.reshape(tf.matmul(y, x, transpose_a=True), tf.shape(seen.heat)), 1)
        distances = self.side * tf.norm(seen.peaks[:, :, None] - centres[:, None], axis=3)
        nearest, distance = tf.argmin(distances, 2), tf.reduce_min(distances, 2)

        def wanted(values: tf.Tensor) -> tf.Tensor:
            return tf.gather(values, nearest, batch_dims=1)

        # Of two slots on one object, the farther must report nothing.
        filled = (distance < _REACH) & (distance <= wanted(tf.reduce_min(distances, 1)))
        filled = tf.cast(filled, tf.float32)
        binary = tf.nn.sigmoid_cross_entropy_with_logits
        one_of = tf.nn.sparse_softmax_cross_entropy_with_logits
        pairs = [
            0.5 * self.side * tf.abs(seen.centre - wanted(centres)),
            0.5 * tf.abs(seen.degrees - wanted(batch["degrees"])),
            2 * binary(wanted(batch["depths"]), seen.depth),
        ]
        described = (
            one_of(tf.maximum(wanted(batch["shapes"]), 0), seen.shape)
            + one_of(tf.maximum(wanted(batch["colors"]), 0), seen.color)
            + tf.reduce_sum(tf.add_n(pairs), 2)
        )
        found = tf.reduce_sum(binary(filled, seen.presence[..., 0]) + filled * described)
        return found + 0.3 * tf.reduce_sum(binary(heat, seen.heat))

    def _peaks(self, heat: tf.Tensor) -> tf.Tensor:
        """[N, slots]: the hottest of the cells that are hotter than their neighbours."""
        ranked = tf.where(heat >= tf.nn.max_pool2d(heat, 3, 1, "SAME"), heat, heat - 1e3)
        return tf.math.top_k(tf.reshape(ranked, [-1, self.side**2]), self.slots).indices

    def _around(self, grid: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
        """[N × slots, window × channels]."""
        margin = [_WINDOW // 2] * 2
        padded = tf.reshape(tf.pad(grid, [[0, 0], margin, margin, [0, 0]]), [-1, self.channels])
        starts = tf.range(tf.shape(grid)[0]) * (self.side + _WINDOW - 1) ** 2
        windows = tf.gather(padded, tf.gather(self._windows, cells) + starts[:, None, None])
        return tf.reshape(windows, [-1, _WINDOW**2 * self.channels])


def damaged_slots(
    hooks: Hooks, site: str, values: tf.Tensor, rows: tf.Tensor, slots: int
) -> tf.Tensor:
    """`values` is [rows × slots, units]. Slots share their units, and draw as steps do."""
    steps = tf.tile(tf.range(slots), tf.shape(rows))
    return hooks(site, values, tf.repeat(rows, slots), steps)


def _convolution(
    name: str, inputs: int, outputs: int, side: int, stride: int, activation: str | None = "relu"
) -> keras.layers.Conv2D:
    layer = keras.layers.Conv2D(
        outputs,
        side,
        stride,
        "same",
        activation=activation,
        kernel_initializer="he_uniform",
        name=name,
    )
    layer.build((None, None, None, inputs))
    return layer


def _through(layers: list[keras.layers.Layer], values: tf.Tensor) -> tf.Tensor:
    for layer in layers:
        values = layer(values)
    return tf.cast(values, tf.float32)
