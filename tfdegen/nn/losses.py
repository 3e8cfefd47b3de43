"""The softmax cross-entropy over a vocabulary."""

from collections.abc import Callable

import tensorflow as tf


def cross_entropy(logits: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    """`tf.nn.sparse_softmax_cross_entropy_with_logits`, whose CPU kernel is not vectorised.

    Args:
        logits: [N, words].
        wanted: [N] int32.

    Returns:
        [N], in nats.

    >>> cross_entropy(tf.constant([[0.0, -200.0]]), tf.constant([1])).numpy().tolist()
    [200.0]
    """
    places = tf.stack([tf.range(tf.size(wanted)), wanted], 1)

    @tf.custom_gradient
    def losses(logits: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
        chances = tf.nn.softmax(logits)

        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_sub(chances * upstream[:, None], places, upstream)

        # By way of the likeliest word, since the wanted one's chance may round to zero.
        behind = tf.reduce_max(logits, 1) - tf.gather_nd(logits, places)
        return behind - tf.math.log(tf.reduce_max(chances, 1)), gradient

    return losses(logits)
