import keras
import numpy as np
import pytest
import tensorflow as tf

from tfdegen.images import winograd


@pytest.mark.parametrize("size", [(8, 8), (14, 14), (28, 12), (62, 54)])
def test_winograd_equals_direct_convolution(size):
    layers = [
        keras.layers.Conv2D(n, 3, padding="same", activation="relu", bias_initializer="ones")
        for n in (5, 4)
    ]
    inputs = np.random.default_rng(0).normal(size=(3, *size, 2)).astype(np.float32)
    expected = tf.nn.max_pool2d(layers[1](layers[0](inputs)), 2, 2, "VALID")
    ours = winograd.through([winograd.Block(layers)], tf.constant(inputs))
    np.testing.assert_allclose(ours, expected, atol=1e-4)
