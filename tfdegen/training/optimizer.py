"""AdamW on TensorFlow's fused kernel.

Keras's Adam makes a dozen passes over each weight and clips each replica's gradient on its own,
which makes the result depend on the replica count.
"""

import math
from collections.abc import Sequence

import keras
import tensorflow as tf

from tfdegen import config

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


class Adam:
    """Create it in the strategy's scope. Each replica applies the same update to its own copy."""

    def __init__(self, weights: Sequence[keras.Variable], training: config.Training) -> None:
        self._weights, self._training = weights, training
        self.slots = {
            f"{moment}/{weight.path}": tf.Variable(tf.zeros(weight.shape), trainable=False)
            for weight in weights
            for moment in ("mean", "square")
        }

    def apply(self, gradients: Sequence[tf.Tensor], step: tf.Tensor) -> None:
        """`gradients` are already summed over the replicas; `step` counts from 0."""
        if self._training.clip_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._training.clip_norm)
        count = tf.cast(step + 1, tf.float32)
        rate = self.learning_rate(count)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            handle = weight.value.handle
            if self._training.weight_decay and weight.ndim > 1:
                tf.raw_ops.ResourceApplyGradientDescent(
                    var=handle, alpha=rate * self._training.weight_decay, delta=weight.value
                )
            tf.raw_ops.ResourceApplyAdam(
                var=handle,
                m=self.slots[f"mean/{weight.path}"].handle,
                v=self.slots[f"square/{weight.path}"].handle,
                beta1_power=_BETA_1**count,
                beta2_power=_BETA_2**count,
                lr=rate,
                beta1=_BETA_1,
                beta2=_BETA_2,
                epsilon=_EPSILON,
                grad=gradient,
            )

    def learning_rate(self, count: tf.Tensor | float) -> tf.Tensor:
        """At the step that makes `count` in all."""
        training = self._training
        rate = training.learning_rate * tf.minimum(count / max(training.warmup_steps, 1), 1)
        if training.decay == "cosine":
            rate *= (1 + tf.cos(math.pi * (count - 1) / training.steps)) / 2
        return rate
