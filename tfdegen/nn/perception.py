"""Finds the objects in a picture."""

import numpy as np
import tensorflow as tf

from tfdegen.nn.vision import Vision
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES, Worlds

# An object is its colour and its shape as probabilities, which are all 0 if it is not there, and
# then its centre.
ATTRIBUTES = len(COLOR_NAMES) + len(SHAPE_NAMES)
OBJECT_SIZE = ATTRIBUTES + 2
# In cell widths: the cells this near an object's strongest one are of that object.
_SAME_OBJECT = 1.5
# Less evidence than this, in cells, is of no object.
_LEAST_EVIDENCE = 0.6


class ObjectFinder(Vision):
    """Takes the patch of cells that most looks like an object, then the next, and so on."""

    def find(self, pixels: tf.Tensor, most: int) -> tf.Tensor:
        """uint8 pictures to [N, most, OBJECT_SIZE], the plainest object first."""
        shapes, colors = self._name_cells(self.see(pixels, training=False))
        evidence = 1 - tf.nn.softmax(shapes)[..., 0]
        distances = self.side * np.linalg.norm(self.centres[:, None] - self.centres, axis=2)
        patches = (distances < _SAME_OBJECT).astype(np.float32)
        closeness = np.exp(-(distances**2))
        objects = []
        for _ in range(most):
            weights = evidence * tf.gather(patches, tf.argmax(evidence @ closeness, 1))
            evidence -= weights
            total = tf.reduce_sum(weights, 1, keepdims=True)
            attributes = [
                tf.nn.softmax(tf.einsum("nc,nck->nk", weights**2, logits[..., 1:]))
                for logits in (colors, shapes)
            ]
            is_there = tf.cast(total > _LEAST_EVIDENCE, tf.float32)
            centre = weights @ self.centres / (total + 1e-6)
            objects.append(tf.concat([is_there * tf.concat(attributes, 1), centre], 1))
        return tf.stack(objects, 1)


def recorded(worlds: Worlds) -> np.ndarray:
    """What a perfect `ObjectFinder` would find."""
    colors = worlds.color[..., None] == np.arange(len(COLOR_NAMES))
    shapes = worlds.shape[..., None] == np.arange(len(SHAPE_NAMES))
    return np.concatenate([colors, shapes, worlds.center], 2, dtype=np.float32)
