"""Embeds sentences and runs a cell over them, with no arithmetic on padding."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn import cells


class Packing(NamedTuple):
    """The real words of a padded batch, step by step, and within a step longest sentence first.

    The sentences still running at a step are then a prefix of those at the step before.
    """

    # [N]: the sentences, longest first.
    order: tf.Tensor
    # [steps]: how many sentences are still running.
    counts: tf.Tensor
    # [words]: each word's sentence and place in it.
    rows: tf.Tensor
    steps: tf.Tensor

    @classmethod
    def of(cls, lengths: tf.Tensor) -> Packing:
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)
        width = tf.maximum(tf.reduce_max(lengths), 1)
        running = tf.transpose(tf.sequence_mask(tf.gather(lengths, order), width))
        steps, ranks = tf.unstack(tf.cast(tf.where(running), tf.int32), axis=1)
        return cls(
            order, tf.reduce_sum(tf.cast(running, tf.int32), 1), tf.gather(order, ranks), steps
        )

    def pack(self, padded: tf.Tensor) -> tf.Tensor:
        return tf.gather_nd(padded, tf.stack([self.rows, self.steps], 1))

    def unpack(self, packed: tf.Tensor) -> tf.Tensor:
        """[words, units] to [N, steps, units], with zeros for padding."""
        shape = [tf.size(self.order), tf.size(self.counts), packed.shape[1]]
        return tf.scatter_nd(tf.stack([self.rows, self.steps], 1), packed, shape)


class Embedding(keras.layers.Layer):
    def __init__(self, words: int, model: config.Words, name: str = "embedding") -> None:
        super().__init__(name=name)
        self._shape = (words, model.embedding_size)
        self._learns = not (model.word_vectors and model.freeze_word_vectors)
        self.build(None)

    def build(self, input_shape: None) -> None:
        self.table = self.add_weight(
            name="table",
            shape=self._shape,
            initializer=keras.initializers.RandomNormal(stddev=0.3),
            trainable=self._learns,
        )

    def look_up(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.table, tokens)


class Recurrence(keras.layers.Layer):
    """Word embeddings and a cell, with the `embedding` and `state` sites."""

    def __init__(self, words: int, model: config.Words) -> None:
        super().__init__(name="recurrence")
        self.embedding = Embedding(words, model)
        self.cell = cells.CELLS[model.cell](model.units, model.train_dropout, name="cell")
        self.cell.build((None, model.embedding_size))
        self.built = True

    def project(
        self, tokens: tf.Tensor, hooks: Hooks, rows: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        if hooks.touches("embedding"):
            return self.cell.project(hooks("embedding", self.embedding.look_up(tokens), rows, step))
        types, places = tf.unique(tokens)
        return tf.gather(self.cell.project(self.embedding.look_up(types)), places)

    def advance(
        self,
        projected: tf.Tensor,
        states: Sequence[tf.Tensor],
        hooks: Hooks,
        rows: tf.Tensor,
        step: tf.Tensor,
        product: cells.Product | None = None,
    ) -> list[tf.Tensor]:
        return self.cell.step(projected, states, lambda h: hooks("state", h, rows, step), product)

    def unroll(
        self, projected: tf.Tensor, states: Sequence[tf.Tensor], packing: Packing, hooks: Hooks
    ) -> tf.Tensor:
        """Packed projections [words, ·] and first states [N, units] to packed hidden states."""
        steps, units, kernels = (
            tf.size(packing.counts),
            self.cell.units,
            self.cell.recurrent_kernels,
        )
        # A loop's own gradient would write and add up a whole kernel at every step. Instead the
        # loop records what each kernel multiplied, and one product at the end gives its gradient.
        multiplied: list[tf.Tensor] = []

        @tf.custom_gradient
        def with_kernel_gradients(projected: tf.Tensor, *kernels: tf.Tensor) -> tuple:
            def gradient(upstream: tf.Tensor) -> list[tf.Tensor]:
                parts = tf.split(upstream, [kernel.shape[1] for kernel in kernels], 1)
                pairs = zip(multiplied, parts, strict=True)
                return [
                    upstream,
                    *(self.cell.multiply(x, part, transpose=True) for x, part in pairs),
                ]

            return tf.identity(projected), gradient

        projected = with_kernel_gradients(projected, *map(tf.convert_to_tensor, kernels))
        fixed = {kernel.path: tf.cast(kernel, self.cell.compute_dtype) for kernel in kernels}
        inputs = _steps_array(steps, projected.shape[1]).split(projected, packing.counts)

        def body(step: tf.Tensor, states: list[tf.Tensor], records: list[tf.TensorArray]) -> tuple:
            factors = []

            def product(state: tf.Tensor, kernel: keras.Variable) -> tf.Tensor:
                factors.append(tf.stop_gradient(state))
                return self.cell.multiply(state, tf.stop_gradient(fixed[kernel.path]))

            count = packing.counts[step]
            running, rows = [state[:count] for state in states], packing.order[:count]
            states = self.advance(inputs.read(step), running, hooks, rows, step, product)
            written = zip(records, [states[0], *factors], strict=True)
            return step + 1, states, [record.write(step, value) for record, value in written]

        records = [_steps_array(steps, units) for _ in range(1 + len(kernels))]
        _, _, records = tf.while_loop(
            lambda step, *_: step < steps,
            body,
            (0, [tf.gather(state, packing.order) for state in states], records),
            (
                tf.TensorShape([]),
                [tf.TensorShape([None, units])] * len(states),
                [tf.TensorShape(None)] * len(records),
            ),
        )
        multiplied.extend(record.concat() for record in records[1:])
        return records[0].concat()


def _steps_array(steps: tf.Tensor, columns: int) -> tf.TensorArray:
    return tf.TensorArray(tf.float32, steps, infer_shape=False, element_shape=[None, columns])
