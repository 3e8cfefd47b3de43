"""What every lesionable network offers."""

from typing import Any

import keras
import tensorflow as tf

from tfdegen.lesion import Lesion, Site
from tfdegen.nn.cells import LesionableCell


class Network(keras.layers.Layer):
    """Its weights exist once it is constructed, and each has a path that no other shares."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.built = True

    def sites(self) -> dict[str, Site]:
        """Each name with which the network calls its `Hooks`."""
        raise NotImplementedError

    def training_dropouts(self) -> dict[str, float]:
        """The rate at each site, besides those that its cells hold."""
        return {}

    def own_lesions(self, training: bool, seed: int) -> list[Lesion]:
        """Its dropout: the flags of its cells and, in training, the rate at each other site."""
        rates = self.training_dropouts() if training else {}
        lesions = [Lesion("dropout", rate, site, seed=seed) for site, rate in rates.items()]
        cells = [each for each in self._flatten_layers() if isinstance(each, LesionableCell)]
        return lesions + [cell.lesion(training, seed) for cell in cells]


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
