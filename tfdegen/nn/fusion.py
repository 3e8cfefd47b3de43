"""Ways to join a grid of image features with a caption's vector.

Each takes the grid [N, side, side, channels] and K captions for each image [N, K, size], and gives
[N, K, `outputs`]. Work that depends only on the image is done once for all its captions.
"""

import keras
import tensorflow as tf

from tfdegen.nn.network import dense
from tfdegen.nn.vision import Vision, strongest

_WIDTH = 64
_TESTS = 8
# Most cells are empty, so few should pass a test that has not yet been learnt.
_PASS_MARK = 4.0


class Fusion(keras.layers.Layer):
    outputs: int

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError


class Product(Fusion):
    """The paper's: the caption is scaled up to the flattened grid, and multiplied with it."""

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__()
        self.outputs = vision.cells * vision.channels
        self.scale = dense("caption_scale", size, self.outputs, use_bias=False)

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        return tf.reshape(grid, [-1, 1, self.outputs]) * self.scale(captions)


class Film(Fusion):
    """Perez et al., 2018: the caption scales and shifts the channels of residual blocks."""

    outputs = 2 * _WIDTH

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__()
        self.stem = dense("film_stem", vision.channels + 2, _WIDTH, activation="relu")
        self.blocks = [
            keras.layers.Conv2D(_WIDTH, 3, padding="same", name=f"film_{n}") for n in (0, 1)
        ]
        for block in self.blocks:
            block.build((None, vision.side, vision.side, _WIDTH))
        self.modulation = dense("film_modulation", size, 2 * _WIDTH * len(self.blocks))
        self.head = dense("film_head", _WIDTH, self.outputs, activation="relu")

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        count = tf.shape(captions)[1]
        stem = tf.reshape(self.stem(vision.located(grid)), [-1, vision.side, vision.side, _WIDTH])
        maps = tf.repeat(stem, count, axis=0)
        settings = tf.reshape(self.modulation(captions), [-1, 1, 1, len(self.blocks), 2, _WIDTH])
        for block, setting in zip(self.blocks, tf.unstack(settings, axis=3), strict=True):
            scale, shift = tf.unstack(setting, axis=3)
            maps += tf.nn.relu(tf.cast(block(maps), tf.float32) * (1 + scale) + shift)
        pooled = strongest(self.head(tf.reshape(maps, [-1, vision.cells, _WIDTH])))
        return tf.reshape(pooled, [-1, count, self.outputs])


class Relation(Fusion):
    """Santoro et al., 2017: a small network reads each pair of cells with the caption.

    The grid is first pooled by two, which leaves a sixteenth of the pairs.
    """

    outputs = _WIDTH

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__()
        self.cell_terms = dense("relation_cells", vision.channels + 2, 2 * _WIDTH, use_bias=False)
        self.caption_term = dense("relation_caption", size, _WIDTH)
        self.second = dense("relation_second", _WIDTH, _WIDTH, activation="relu")

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        shape = [-1, vision.side, vision.side, vision.channels + 2]
        pooled = tf.nn.max_pool2d(tf.reshape(vision.located(grid), shape), 2, 2, "SAME")
        cells = pooled.shape[1] ** 2
        first, second = tf.split(self.cell_terms(tf.reshape(pooled, [-1, cells, shape[3]])), 2, 2)
        pairs = tf.reshape(first[:, :, None] + second[:, None], [-1, 1, cells**2, _WIDTH])
        related = self.second(tf.nn.relu(pairs + self.caption_term(captions)[:, :, None]))
        return tf.reduce_sum(related, 2) / cells


class Attention(Fusion):
    """Yang et al., 2016: twice, the query attends to cells and adds what it finds to itself."""

    outputs = _WIDTH

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__()
        self.values = dense("attention_values", vision.channels + 2, _WIDTH, activation="tanh")
        self.query = dense("attention_query", size, _WIDTH)
        self.keys = [dense(f"attention_key_{n}", _WIDTH, _WIDTH, use_bias=False) for n in (0, 1)]
        self.probes = [dense(f"attention_probe_{n}", _WIDTH, _WIDTH) for n in (0, 1)]
        self.scores = [dense(f"attention_score_{n}", _WIDTH, 1, use_bias=False) for n in (0, 1)]

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        values, query = self.values(vision.located(grid)), self.query(captions)
        for key, probe, score in zip(self.keys, self.probes, self.scores, strict=True):
            logits = score(tf.tanh(key(values)[:, None] + probe(query)[:, :, None]))[..., 0]
            query += tf.matmul(tf.nn.softmax(logits), values)
        return query


class Cells(Fusion):
    """The caption sets several linear tests, and each reports its best cell: "is there a ...?"."""

    outputs = _TESTS

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__()
        self.tests = dense("cell_tests", size, _TESTS * (vision.channels + 3))

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        best = strongest(self._results(vision, grid, captions))
        return tf.reshape(best, [-1, tf.shape(captions)[1], _TESTS])

    def _results(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        """[N, cells, K × tests]."""
        cells = tf.pad(vision.located(grid), [[0, 0], [0, 0], [0, 1]], constant_values=1)
        count = tf.shape(captions)[1]
        tests = tf.reshape(self.tests(captions), [-1, count * _TESTS, vision.channels + 3])
        return tf.matmul(cells, tests, transpose_b=True)


class Counts(Cells):
    """Each test instead counts the cells that pass it, and the caption weighs the counts."""

    outputs = _WIDTH

    def __init__(self, vision: Vision, size: int) -> None:
        super().__init__(vision, size)
        self.mixer = dense("count_mixer", 2 * _TESTS, _WIDTH)
        self.modulation = dense("count_modulation", size, 2 * _WIDTH)

    def fuse(self, vision: Vision, grid: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        passes = tf.sigmoid(self._results(vision, grid, captions) - _PASS_MARK)
        counts = tf.reshape(tf.reduce_sum(passes, 1), [-1, tf.shape(captions)[1], _TESTS])
        # A difference of logarithms is a ratio, which is what "most" and "all" are about.
        amounts = tf.concat([counts / 4, tf.math.log(counts + 0.25)], 2)
        scale, shift = tf.split(self.modulation(captions), 2, 2)
        return self.mixer(amounts) * (1 + scale) + shift


FUSIONS: dict[str, type[Fusion]] = {
    "product": Product,
    "film": Film,
    "relation": Relation,
    "attention": Attention,
    "cells": Cells,
    "counts": Counts,
}
