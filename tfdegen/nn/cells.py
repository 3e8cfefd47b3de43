"""Recurrent cells with dropout on the hidden state, in training and at inference."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfdegen.nn import draws

# Multiplies a state by a recurrent kernel.
Product = Callable[[tf.Tensor, keras.Variable], tf.Tensor]


class LesionableCell(keras.layers.Layer):
    """One step, for `keras.layers.RNN` or for this package's own unrolling.

    The dropped state is both the output and the next step's state. Masks are fresh for each step
    and example, and survivors are scaled by 1 / (1 − rate).

    Args:
        units: the size of the hidden state.
        train_dropout: the paper's d_t, which acts when `training` is true.
        inference_dropout: the paper's d_e, which acts whatever `training` is.
        seed: for the masks.
    """

    # How many blocks of `units` columns the input is projected to, and how many states there are.
    blocks: int
    state_count: int

    def __init__(
        self,
        units: int,
        train_dropout: float = 0.0,
        inference_dropout: float = 0.0,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if units < 1:
            raise ValueError(f"`units` must be positive, not {units}")
        for name, rate in [
            ("train_dropout", train_dropout),
            ("inference_dropout", inference_dropout),
        ]:
            if not 0 <= rate <= 1:
                raise ValueError(f"`{name}` must be from 0 to 1, not {rate}")
        self.units = self.output_size = units
        self.state_size = [units] * self.state_count
        self.train_dropout = train_dropout
        self.inference_dropout = inference_dropout
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)
        self.supports_masking = True

    def build(self, input_shape: Sequence[Any]) -> None:
        columns = self.blocks * self.units
        self.kernel = self.add_weight(name="kernel", shape=(input_shape[-1], columns))
        self.bias = self.add_weight(name="bias", shape=(columns,), initializer="zeros")

    @property
    def recurrent_kernels(self) -> list[keras.Variable]:
        return self.weights[2:]

    def multiply(self, left: tf.Tensor, right: tf.Tensor, transpose: bool = False) -> tf.Tensor:
        """In the layer's precision, with a result of the type of `left`."""
        narrow = [tf.cast(factor, self.compute_dtype) for factor in (left, right)]
        return tf.cast(tf.matmul(*narrow, transpose_a=transpose), left.dtype)

    def project(self, inputs: tf.Tensor) -> tf.Tensor:
        """xU + b: the part that does not depend on the state, so can be done ahead of the loop."""
        return tf.nn.bias_add(self.multiply(inputs, self.kernel), self.bias)

    def advance(
        self, projected: tf.Tensor, states: Sequence[tf.Tensor], product: Product
    ) -> list[tf.Tensor]:
        """The next states before any dropout, the hidden state first. Each is [N, units].

        It calls `product` once for each of `recurrent_kernels`, in order, and adds the results to
        consecutive columns of `projected`.
        """
        raise NotImplementedError

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor], training: bool = False
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        hidden, *memory = self.advance(self.project(inputs), tf.nest.flatten(states), self.multiply)
        rate = 1 - (1 - self.inference_dropout) * (1 - (self.train_dropout if training else 0))
        if rate:
            # Every replica holds the same seed state.
            context = tf.distribute.get_replica_context()
            replica = context.replica_id_in_sync_group if context else 0
            seed = tf.unstack(self.seed_generator.next())
            keys = draws.mix(*seed, replica, tf.range(tf.shape(hidden)[0]))
            hidden = draws.dropout(hidden, keys, rate) * tf.cast(
                draws.rescaling(rate), hidden.dtype
            )
        return hidden, [hidden, *memory]

    def get_config(self) -> dict[str, Any]:
        names = ("units", "train_dropout", "inference_dropout", "seed")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}

    def _recurrent_weight(self, name: str, blocks: int) -> keras.Variable:
        return self.add_weight(name=name, shape=(self.units, blocks * self.units))


@keras.saving.register_keras_serializable("tfdegen")
class GRUCell(LesionableCell):
    """The GRU of Li, Zhang and Rudzicz, which is Keras's with `reset_after=False`:

        z = σ(x U_z + h W_z + b_z)
        r = σ(x U_r + h W_r + b_r)
        h̄ = tanh(x U_h + (r × h) W_h + b_h)
        h' = dropout(z × h + (1 − z) × h̄)

    `kernel` is [U_z U_r U_h], `gate_kernel` is [W_z W_r] and `candidate_kernel` is W_h.
    """

    blocks, state_count = 3, 1

    def build(self, input_shape: Sequence[Any]) -> None:
        super().build(input_shape)
        self.gate_kernel = self._recurrent_weight("gate_kernel", 2)
        self.candidate_kernel = self._recurrent_weight("candidate_kernel", 1)

    def advance(
        self, projected: tf.Tensor, states: Sequence[tf.Tensor], product: Product
    ) -> list[tf.Tensor]:
        (hidden,) = states
        gates, candidate = tf.split(projected, [2 * self.units, self.units], 1)
        update, reset = tf.split(tf.sigmoid(gates + product(hidden, self.gate_kernel)), 2, 1)
        candidate = tf.tanh(candidate + product(reset * hidden, self.candidate_kernel))
        return [candidate + update * (hidden - candidate)]


@keras.saving.register_keras_serializable("tfdegen")
class LSTMCell(LesionableCell):
    """An LSTM whose hidden state is dropped and whose memory is not:

        i, f, g, o = x U + h W + b
        c' = σ(f) × c + σ(i) × tanh(g)
        h' = dropout(σ(o) × tanh(c'))

    The weights are laid out as Keras's, and the forget gate's bias starts at 1.
    """

    blocks, state_count = 4, 2

    def build(self, input_shape: Sequence[Any]) -> None:
        super().build(input_shape)
        self.recurrent_kernel = self._recurrent_weight("recurrent_kernel", 4)
        self.bias.assign(keras.ops.repeat([0.0, 1.0, 0.0, 0.0], self.units))

    def advance(
        self, projected: tf.Tensor, states: Sequence[tf.Tensor], product: Product
    ) -> list[tf.Tensor]:
        hidden, memory = states
        write, keep, candidate, read = tf.split(
            projected + product(hidden, self.recurrent_kernel), 4, 1
        )
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(write) * tf.tanh(candidate)
        return [tf.sigmoid(read) * tf.tanh(memory), memory]


CELLS = {"gru": GRUCell, "lstm": LSTMCell}
