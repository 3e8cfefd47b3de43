"""One optimisation step over all replicas, for any task."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import keras
import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.data.splits import Batch
from tfdegen.training.optimizer import Adam

# Measure name to (sum, count). The one named `loss` is minimised.
Totals = dict[str, tuple[tf.Tensor, tf.Tensor]]
STEPS_BETWEEN_LOGS = 20


class Trainable(Protocol):
    """All that the loop sees of a task."""

    @property
    def network(self) -> keras.layers.Layer: ...

    @property
    def epoch_size(self) -> int | None:
        """Examples in one pass over the training data, or None if it is endless."""

    @property
    def gradient_masks(self) -> Mapping[str, np.ndarray]:
        """By weight path: zeros for elements that must not learn."""

    def training_batch(self, positions: np.ndarray) -> Batch:
        """The examples at these places in the stream. It depends on nothing else."""

    def totals(self, batch: Mapping[str, tf.Tensor], training: bool) -> Totals: ...


class Outcome(NamedTuple):
    # Each measure's [sum, count].
    totals: dict[str, np.ndarray]
    # Before clipping, at the steps that are logged.
    gradient_norm: tf.Tensor
    # Whether any worker asked to stop.
    stop: bool


class Step:
    """Sums are added over replicas and divided once, so the replica count changes no result."""

    def __init__(
        self, task: Trainable, training: config.Training, strategy: tf.distribute.Strategy
    ) -> None:
        self._task, self._strategy, self._steps = task, strategy, training.steps
        self._weights = task.network.trainable_weights
        with strategy.scope():
            self.optimizer = Adam(self._weights, training)
        self._traced = tf.function(self._on_all_replicas, autograph=False)

    def __call__(self, batch: Batch, step: int, stop: bool) -> Outcome:
        """`step` counts from 0. `stop` asks every worker to stop after this step."""

        def share(context: tf.distribute.experimental.ValueContext) -> dict[str, tf.Tensor]:
            replicas, replica = context.num_replicas_in_sync, context.replica_id_in_sync_group
            return {
                name: tf.constant(np.array_split(values, replicas)[replica])
                for name, values in batch.items()
            }

        shares = self._strategy.experimental_distribute_values_from_function(share)
        totals, norm, stops = self._traced(shares, tf.constant(step), tf.constant(float(stop)))
        sums = {name: pair.numpy().astype(float) for name, pair in totals.items()}
        return Outcome(sums, norm, bool(stops))

    def agreed(self, value: float) -> float:
        """The first replica's value, so that workers whose sums round differently act alike."""
        if self._strategy.num_replicas_in_sync == len(self._strategy.extended.worker_devices):
            return value
        values = self._strategy.experimental_distribute_values_from_function(
            lambda context: tf.constant(
                0.0 if context.replica_id_in_sync_group else value, tf.float64
            )
        )
        return float(self._strategy.reduce("SUM", values, None))

    def _on_all_replicas(
        self, shares: tf.distribute.DistributedValues, step: tf.Tensor, stop: tf.Tensor
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor, tf.Tensor]:
        results = self._strategy.run(self._on_replica, (shares, step, stop))
        return self._strategy.experimental_local_results(results)[0]

    def _on_replica(
        self, batch: Mapping[str, tf.Tensor], step: tf.Tensor, stop: tf.Tensor
    ) -> tuple[dict[str, tf.Tensor], tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            own = self._task.totals(batch, training=True)
        pairs = {
            name: tf.stack([tf.cast(x, tf.float32) for x in pair]) for name, pair in own.items()
        }
        totals, stops = _sum_over_replicas((pairs, tf.identity(stop)))
        gradients = tape.gradient(
            own["loss"][0],
            [weight.value for weight in self._weights],
            output_gradients=1 / totals["loss"][1],
            unconnected_gradients="zero",
        )
        gradients = _sum_over_replicas([tf.convert_to_tensor(each) for each in gradients])
        masks = self._task.gradient_masks
        gradients = [
            gradient * masks[weight.path] if weight.path in masks else gradient
            for weight, gradient in zip(self._weights, gradients, strict=True)
        ]
        # The norm is another pass over every gradient, so it is taken only when it is shown.
        is_logged = ((step + 1) % STEPS_BETWEEN_LOGS == 0) | (step + 1 == self._steps)
        norm = tf.cond(is_logged, lambda: tf.linalg.global_norm(gradients), lambda: 0.0)
        self.optimizer.apply(gradients, step)
        return totals, norm, stops


def _sum_over_replicas(values: tf.Tensor) -> tf.Tensor:
    context = tf.distribute.get_replica_context()
    return context.all_reduce("SUM", values) if context.num_replicas_in_sync > 1 else values
