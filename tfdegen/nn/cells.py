"""Recurrent cells with dropout on the hidden state, in training and at inference."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from tfdegen.lesion import Lesion, Site
from tfdegen.lesion.draws import mix
from tfdegen.lesion.hooks import Hooks, attach
from tfdegen.lesion.kinds import DROPOUT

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

    >>> layer = keras.layers.RNN(GRUCell(4, inference_dropout=1.0))
    >>> bool(tf.reduce_all(layer(tf.ones([2, 5, 3])) == 0))
    True
    """

    # How many blocks of `units` columns the input is projected to, and how many states there are.
    blocks: int
    state_count: int
    # The name of its hidden state in a tfdegen network. One with several cells renames them.
    site = "state"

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
        self.units = self.output_size = units
        self.state_size = [units] * self.state_count
        self.train_dropout = _checked("train_dropout", train_dropout)
        # A variable, so that a function that is already compiled sees a new rate.
        with tf.init_scope():
            self._inference_rate = tf.Variable(0.0, trainable=False)
        self.inference_dropout = inference_dropout
        self.seed = seed
        self.seed_generator = keras.random.SeedGenerator(seed)
        self.supports_masking = True

    @property
    def inference_dropout(self) -> float:
        return self._inference_dropout

    @inference_dropout.setter
    def inference_dropout(self, rate: float) -> None:
        self._inference_dropout = _checked("inference_dropout", rate)
        with tf.init_scope():
            self._inference_rate.assign(rate)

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

    def step(
        self,
        projected: tf.Tensor,
        states: Sequence[tf.Tensor],
        damage: Callable[[tf.Tensor], tf.Tensor] = tf.identity,
        product: Product | None = None,
    ) -> list[tf.Tensor]:
        """The next states, with the hidden one damaged. Every use of the cell passes here."""
        hidden, *memory = self.advance(projected, states, product or self.multiply)
        return [damage(hidden), *memory]

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor], training: bool = False
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        rate = _compounded(self._inference_rate, self.train_dropout if training else 0)

        def dropped(hidden: tf.Tensor) -> tf.Tensor:
            # Every replica holds the same seed state.
            context = tf.distribute.get_replica_context()
            replica = context.replica_id_in_sync_group if context else 0
            seed = tf.unstack(self.seed_generator.next())
            keys = mix(*seed, replica, tf.range(tf.shape(hidden)[0]))
            wide = tf.cast(hidden, tf.float32)
            damaged = tf.cond(rate > 0, lambda: DROPOUT.apply(wide, rate, keys), lambda: wide)
            return tf.cast(damaged, hidden.dtype)

        states = self.step(self.project(inputs), tf.nest.flatten(states), dropped)
        return states[0], states

    def lesion(self, training: bool = False, seed: int = 0) -> Lesion:
        """The cell's dropout as a lesion of its site, which is how a tfdegen network applies it."""
        rate = _compounded(self.inference_dropout, self.train_dropout if training else 0)
        return Lesion(DROPOUT.name, rate, self.site, seed=seed)

    def keyed(self, examples: tf.Tensor, seed: int = 0) -> KeyedCell:
        """This cell, drawing the masks that `tfdegen evaluate --seed` would for these examples."""
        return KeyedCell(self, examples, seed)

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


class KeyedCell(keras.layers.Layer):
    """A cell for `keras.layers.RNN`, with one more state [N, 1] that counts the steps from 0."""

    def __init__(self, cell: LesionableCell, examples: tf.Tensor, seed: int) -> None:
        super().__init__()
        self.cell, self._examples, self._seed = cell, examples, seed
        self.state_size, self.output_size = [*cell.state_size, 1], cell.units
        self.supports_masking = self.built = True

    def call(
        self, inputs: tf.Tensor, states: Sequence[tf.Tensor], training: bool = False
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        cell, (*states, count) = self.cell, states
        own = attach([cell.lesion(training, self._seed)], {cell.site: Site(cell.units)})
        hooks = Hooks(own, tf.convert_to_tensor(self._examples))
        states = cell.step(
            cell.project(inputs), states, lambda hidden: hooks(cell.site, hidden, step=count[:, 0])
        )
        return states[0], [*states, count + 1]


def _checked(name: str, rate: float) -> float:
    if not 0 <= rate <= 1:
        raise ValueError(f"`{name}` must be from 0 to 1, not {rate}")
    return rate


def _compounded(first: Any, second: float) -> Any:
    return first + second - first * second


CELLS = {"gru": GRUCell, "lstm": LSTMCell}
