"""The captioner of Li, Zhang and Rudzicz: an image vector sets a word decoder's first state."""

from typing import NamedTuple

import keras
import tensorflow as tf

from tfdegen import config
from tfdegen.errors import UserError
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.attention import Cells, GridAttention
from tfdegen.nn.losses import cross_entropy
from tfdegen.nn.network import Network, dense, matrices
from tfdegen.nn.recurrence import Packing, Recurrence

# Ends a caption, and is also the input before its first word.
BOUNDARY = 0
# VGG16's features are large and all positive, so that Adam's first steps on them saturate the first
# state. Centred, and at about this length, they do not.
_FEATURE_SCALE = 16.0
# Lets Adam's small steps reach shifts of a few nats.
_HABIT_SCALE = 4.0
# [N, features] or, for a captioner with attention, that and the grid [N, height, width, channels].
type Features = tf.Tensor | tuple[tf.Tensor, tf.Tensor]


class Context(NamedTuple):
    """All that the decoder carries from word to word, as [N, ·] tensors."""

    states: list[tf.Tensor]
    # What the image adds to each step's projected input, and what the words said so far add to the
    # logits. Each has no columns unless it is configured.
    image: tf.Tensor
    habituation: tf.Tensor
    # Empty without attention.
    cells: Cells | tuple[()]


class Captioner(Network):
    """Decodes feature vectors. With a `vision` layer, the task makes them from pixels.

    `grid` is the shape of the grid that `model.attention_units` attends to.
    """

    def __init__(
        self,
        model: config.Decoder,
        words: int,
        features: int,
        vision: keras.layers.Layer | None = None,
        grid: tuple[int, int, int] | None = None,
    ) -> None:
        super().__init__(name="captioner")
        self.model, self.features, self.vision = model, features, vision
        self.recurrence = Recurrence(words, model)
        cell = self.recurrence.cell
        first = sum(cell.state_size)
        self.first_state = dense(
            "first_state", features, first, activation=model.first_state_activation
        )
        self.reminder = (
            dense("reminder", first, cell.blocks * cell.units, use_bias=False)
            if model.image_at_every_step
            else None
        )
        self.readout = dense("readout", model.units, words)
        if model.attention_units and not grid:
            raise UserError(
                "model.attention_units needs photographs with a grid of features; give "
                "tfrecords_builder --grid=7, or --set=model.attention_units=0"
            )
        self.attention = GridAttention(model, grid) if model.attention_units and grid else None
        self.build(None)

    def build(self, input_shape: None) -> None:
        if self.model.normalize_features:
            self.feature_mean = self.add_weight(
                name="feature_mean", shape=(self.features,), initializer="zeros", trainable=False
            )
        if self.model.habituation:
            self.habits = self.add_weight(
                name="habits", shape=(self.readout.units,), initializer="zeros"
            )

    def sites(self) -> dict[str, Site]:
        return {
            "features": Site(self.features, matrices(self.vision)),
            "first_state": Site(self.first_state.units, matrices(self.first_state)),
            "embedding": Site(self.model.embedding_size, matrices(self.recurrence.embedding)),
            "state": Site(self.model.units, matrices(self.recurrence.cell)),
            "output": Site(self.model.units, matrices(self.readout)),
            **(self.attention.sites() if self.attention else {}),
        }

    def training_dropouts(self) -> dict[str, float]:
        attending = {"grid": self.model.grid_dropout, "attention": self.model.attention_dropout}
        return {
            "features": self.model.feature_dropout,
            "first_state": self.model.first_state_dropout,
            "embedding": self.model.embedding_dropout,
            "output": self.model.output_dropout,
            **(attending if self.attention else {}),
        }

    def begin(self, features: Features, hooks: Hooks) -> Context:
        cells: Cells | tuple[()] = ()
        if self.attention:
            features, grid = features
            cells = self.attention.read(grid, hooks)
        if self.model.normalize_features:
            features = _FEATURE_SCALE * (tf.math.l2_normalize(features, 1) - self.feature_mean)
        first = hooks("first_state", self.first_state(hooks("features", features)))
        image = self.reminder(first) if self.reminder else first[:, :0]
        habituation = tf.zeros([tf.shape(first)[0], self.readout.units * self.model.habituation])
        states = tf.split(first, self.recurrence.cell.state_count, 1)
        return Context(states, image, habituation, cells)

    def step(
        self, tokens: tf.Tensor, context: Context, hooks: Hooks, rows: tf.Tensor, step: tf.Tensor
    ) -> tuple[tf.Tensor, Context]:
        """Reads one word for each of `rows`, and gives the logits of the next."""
        projected = self.recurrence.project(tokens, hooks, rows, step)
        if self.reminder:
            projected += context.image
        states = self.recurrence.advance(projected, context.states, hooks, rows, step)
        logits = self._logits(states[0], context, hooks, rows, step)
        habituation = context.habituation
        if self.model.habituation:
            habituation = self._habituate(habituation, tokens[:, None])
            logits += habituation
        return logits, context._replace(states=states, habituation=habituation)

    def surprisal(
        self,
        features: Features,
        targets: tf.Tensor,
        lengths: tf.Tensor,
        hooks: Hooks,
        smoothing: float = 0.0,
    ) -> tf.Tensor:
        """Each caption's summed cross-entropy. `targets` is [N, T], with its closing boundary."""
        packing, context = Packing.of(lengths), self.begin(features, hooks)
        previous = tf.pad(targets, [[0, 0], [1, 0]], constant_values=BOUNDARY)
        projected = self.recurrence.project(
            packing.pack(previous), hooks, packing.rows, packing.steps
        )
        if self.reminder:
            projected += tf.gather(context.image, packing.rows)
        hidden = self.recurrence.unroll(projected, context.states, packing, hooks)
        logits = self._logits(hidden, context, hooks, packing.rows, packing.steps, packing)
        if self.model.habituation:
            before = tf.sequence_mask(packing.steps, tf.shape(targets)[1])
            logits = self._habituate(
                logits, tf.where(before, tf.gather(targets, packing.rows), BOUNDARY)
            )
        wanted = packing.pack(targets)
        losses = cross_entropy(logits, wanted)
        if smoothing:
            losses += smoothing * (
                tf.gather(logits, wanted, batch_dims=1) - tf.reduce_mean(logits, 1)
            )
        return tf.math.unsorted_segment_sum(losses, packing.rows, tf.shape(lengths)[0])

    def _habituate(self, logits: tf.Tensor, said: tf.Tensor) -> tf.Tensor:
        """In each row, shifts the logit of each word in `said` by an amount learnt for it."""
        places = tf.where(said != BOUNDARY)
        words = tf.cast(tf.gather_nd(said, places), tf.int64)
        shifts = _HABIT_SCALE * tf.gather(self.habits, words) - 1
        return tf.tensor_scatter_nd_add(logits, tf.stack([places[:, 0], words], 1), shifts)

    def _logits(
        self,
        hidden: tf.Tensor,
        context: Context,
        hooks: Hooks,
        rows: tf.Tensor,
        step: tf.Tensor,
        packing: Packing | None = None,
    ) -> tf.Tensor:
        if self.attention and context.cells:
            hidden = self.attention.attend(hidden, context.cells, hooks, rows, step, packing)
        return self.readout(hooks("output", hidden, rows, step))
