import keras
import numpy as np
import pytest
import tensorflow as tf

from tfdegen.images import winograd
from tfdegen.images.sparse_dense import SparseDense, shareable


@pytest.mark.parametrize(
    ("size", "outputs"), [((8, 8), 4), ((14, 14), 320), ((28, 12), 4), ((62, 54), 4), ((44, 36), 4)]
)
def test_winograd_equals_direct_convolution(size, outputs):
    layers = [
        keras.layers.Conv2D(n, 3, padding="same", activation="relu", bias_initializer="ones")
        for n in (5, outputs)
    ]
    inputs = np.random.default_rng(0).normal(size=(3, *size, 2)).astype(np.float32)
    expected = tf.nn.max_pool2d(layers[1](layers[0](inputs)), 2, 2, "VALID")
    ours = winograd.through(
        [winograd.Block([each.get_weights() for each in layers])], tf.constant(inputs)
    )
    np.testing.assert_allclose(ours, expected, atol=1e-4)


@pytest.mark.parametrize("share", [0, 0.001, 0.1, 1])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_skipping_rows_changes_no_product(share, count):
    generator, kernel = np.random.default_rng(0), shareable((2500, 8))
    kernel[:], bias = generator.normal(size=kernel.shape), np.float32(generator.normal(size=8))
    inputs = generator.normal(size=(count, 2500)) * (generator.random((count, 2500)) < share)
    ours = SparseDense(kernel, bias)(tf.constant(inputs, tf.float32))
    np.testing.assert_allclose(ours, np.maximum(inputs @ kernel + bias, 0), atol=1e-3)
