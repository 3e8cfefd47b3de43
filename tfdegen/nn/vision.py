"""Convolutional networks for ShapeWorld. Each halves the picture three times, to a grid."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.nn.network import dense
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES

# In cell widths from an object's centre. Cells between the two are ambiguous, and left unlabelled.
_ON_OBJECT, _OFF_OBJECT = 0.8, 1.3
# In pooling, votes that add up to less than this count for little.
_FAINT = 0.5
_POOLED_SCALE = 2.0


def _original() -> list[keras.layers.Layer]:
    return [
        layer
        for stage, (channels, side) in enumerate([(16, 5), (32, 3), (64, 3)])
        for layer in (
            keras.layers.Conv2D(channels, side, padding="same", name=f"convolution_{stage}"),
            keras.layers.MaxPooling2D(padding="same"),
            keras.layers.ReLU(),
        )
    ]


def _small() -> list[keras.layers.Layer]:
    # Statistics over all replicas, or the replica count would change the result.
    shared = tf.distribute.get_strategy().num_replicas_in_sync > 1
    return [
        layer
        for stage, (channels, stride) in enumerate([(16, 2), (32, 2), (48, 2), (64, 1)])
        for layer in (
            keras.layers.Conv2D(
                channels, 3, stride, "same", use_bias=False, name=f"strided_{stage}"
            ),
            keras.layers.BatchNormalization(
                momentum=0.9, synchronized=shared, name=f"norm_{stage}"
            ),
            keras.layers.ReLU(),
        )
    ]


_STACKS: dict[str, Callable[[], list[keras.layers.Layer]]] = {
    "original": _original,
    "small": _small,
}


class Vision(keras.layers.Layer):
    """uint8 pictures [N, S, S, 3] to features [N, side, side, channels]."""

    def __init__(self, model: config.Vision, resolution: int, names_cells: bool = False) -> None:
        super().__init__(name="vision")
        self.stack = _STACKS[model.vision]()
        shape = (None, resolution, resolution, 3)
        for layer in self.stack:
            if not layer.built:
                layer.build(shape)
            layer.trainable = not model.freeze_vision
            shape = layer.compute_output_shape(shape)
        _, self.side, _, self.channels = shape
        self.cells = self.side**2
        classes = len(SHAPE_NAMES) + len(COLOR_NAMES) + 2
        self.namer = (
            dense("object_namer", self.channels, classes)
            if names_cells or model.object_loss
            else None
        )
        centres = (np.arange(self.side, dtype=np.float32) + 0.5) / self.side
        # [cells, 2]: x and y as fractions of the picture's side.
        self.centres = np.stack(np.meshgrid(centres, centres), -1).reshape(-1, 2)

    def see(self, pixels: tf.Tensor, training: bool) -> tf.Tensor:
        grid = tf.cast(pixels, tf.float32) * (1 / 255)
        for layer in self.stack:
            grid = layer(grid, training=training)
        return tf.cast(grid, tf.float32)

    def located(self, grid: tf.Tensor) -> tf.Tensor:
        """[N, cells, channels + 2]: each cell's features with its position, from -2 to 2."""
        places = tf.broadcast_to(4 * self.centres - 2, [tf.shape(grid)[0], self.cells, 2])
        return tf.concat([tf.reshape(grid, [-1, self.cells, self.channels]), places], 2)

    def object_loss(
        self, grid: tf.Tensor, centres: tf.Tensor, shapes: tf.Tensor, colors: tf.Tensor
    ) -> tf.Tensor:
        """Summed over pictures. Objects are [N, M], and -1 stands for none."""
        distances = self.side * tf.norm(self.centres[:, None] - centres[:, None], axis=3)
        distances = tf.where(shapes[:, None] < 0, float(self.side), distances)
        nearest, distance = tf.argmin(distances, 2), tf.reduce_min(distances, 2)
        on_object = distance < _ON_OBJECT
        # Empty cells are many and easy, so each counts for less.
        weights = tf.where(on_object, 0.2, tf.where(distance > _OFF_OBJECT, 0.04, 0.0))
        losses = [
            tf.nn.sparse_softmax_cross_entropy_with_logits(
                tf.where(on_object, tf.gather(names, nearest, batch_dims=1) + 1, 0), part
            )
            for names, part in zip((shapes, colors), self._name_cells(grid), strict=True)
        ]
        return tf.reduce_sum(weights * tf.add_n(losses))

    def _name_cells(self, grid: tf.Tensor) -> list[tf.Tensor]:
        """Each cell's logits for shapes, and for colours. Class 0 of each is the background."""
        assert self.namer
        logits = self.namer(tf.reshape(grid, [-1, self.cells, self.channels]))
        return tf.split(logits, [len(SHAPE_NAMES) + 1, len(COLOR_NAMES) + 1], 2)


class PooledVision(Vision):
    """Pools the grid into the one vector that a decoder starts from.

    Each cell votes softly for a shape, a colour and so for their combination. For each of these,
    the vector says how strongly it is present, and where, relative to the centre of all the votes.
    Plain max pooling loses which colour goes with which shape, and learns it back only slowly.
    """

    outputs = 3 * ((len(SHAPE_NAMES) + 1) * (len(COLOR_NAMES) + 1) - 1)

    def __init__(self, model: config.Vision, resolution: int) -> None:
        super().__init__(model, resolution, names_cells=True)

    def pool(self, grid: tf.Tensor) -> tf.Tensor:
        shapes, colors = (tf.nn.softmax(logits)[..., 1:] for logits in self._name_cells(grid))
        pairs = tf.reshape(
            colors[..., None] * shapes[:, :, None],
            [-1, self.cells, shapes.shape[2] * colors.shape[2]],
        )
        votes = tf.concat([shapes, colors, pairs], 2)
        basis = np.pad(4 * self.centres - 2, [(0, 0), (1, 0)], constant_values=1)
        mass, moments = tf.split(tf.einsum("ncf,cb->nfb", votes, basis), [1, 2], 2)
        middle = tf.reduce_sum(moments, 1, keepdims=True) / (
            tf.reduce_sum(mass, 1, keepdims=True) + 1e-3
        )
        summary = tf.concat([mass, moments - mass * middle], 2) / (mass + _FAINT)
        return tf.reshape(_POOLED_SCALE * summary, [-1, self.outputs])


def strongest(cells: tf.Tensor) -> tf.Tensor:
    """[N, cells, channels] to each channel's largest value."""
    # The gradient of pooling is several times cheaper than that of `reduce_max`.
    return tf.nn.max_pool1d(cells, cells.shape[1], cells.shape[1], "VALID")[:, 0]
