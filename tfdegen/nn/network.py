"""What every lesionable network offers."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from tfdegen.lesion import Site


class Anatomy(NamedTuple):
    """A site's size, and the matrices that weight lesions there act on."""

    units: int
    weights: list[keras.Variable]


class Network(keras.layers.Layer):
    """Its weights exist once it is constructed, and each has a path that no other shares."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.built = True

    def anatomy(self) -> dict[Site, Anatomy]:
        raise NotImplementedError

    def training_dropouts(self) -> dict[Site, float]:
        raise NotImplementedError


class _Dense(keras.layers.Dense):
    """Under mixed precision only the product is narrow: states, lesions and losses are not."""

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.cast(super().call(inputs), tf.float32)


def dense(name: str, inputs: int, outputs: int, **options: Any) -> keras.layers.Dense:
    layer = _Dense(outputs, name=name, **options)
    layer.build((None, inputs))
    return layer


def matrices(*layers: keras.layers.Layer | None) -> list[keras.Variable]:
    return [weight for layer in layers if layer for weight in layer.weights if weight.ndim > 1]
