import numpy as np
import pytest
import tensorflow as tf

from tfdegen.nn.losses import cross_entropy


@pytest.mark.parametrize(("count", "scale"), [(7, 1), (7, 100), (0, 1)])
def test_the_loss_and_its_gradient_are_tensorflows(count, scale):
    generator = np.random.default_rng(0)
    logits = tf.constant(scale * generator.normal(size=(count, 11)), tf.float32)
    wanted = tf.constant(generator.integers(11, size=count), tf.int32)
    weights = tf.constant(generator.normal(size=count), tf.float32)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(logits)
        ours = cross_entropy(logits, wanted)
        stock = tf.nn.sparse_softmax_cross_entropy_with_logits(wanted, logits)
    np.testing.assert_allclose(ours, stock, rtol=1e-6, atol=1e-6)
    gradients = [tape.gradient(each, logits, weights) for each in (ours, stock)]
    np.testing.assert_allclose(*gradients, atol=1e-6)
