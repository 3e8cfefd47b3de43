"""The two players of the referential game. They share one CNN, and nothing after it."""

import functools

import keras
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn import cells
from tfdegen.nn.network import Network, dense, matrices
from tfdegen.nn.vision import Vision, strongest


class Players(Network):
    """Every site is the sender's, so a lesion leaves the receiver as it was."""

    def __init__(self, model: config.Game, resolution: int) -> None:
        super().__init__(name="players")
        self.model = model
        self.vision = Vision(model, resolution)
        self.seen = self.vision.channels * (2 if model.sender_sees_distractors else 1)
        self.sender_input = dense("sender_eye", self.seen, model.units, activation="tanh")
        self.sender = self._cell("sender_cell", model.train_dropout)
        self.readout = dense("sender_symbols", model.units, model.symbols)
        self.receiver = self._cell("receiver_cell")
        self.receiver_input = dense("receiver_eye", self.vision.channels, model.units)

    def sites(self) -> dict[str, Site]:
        return {
            "features": Site(self.seen, matrices(self.sender_input)),
            "state": Site(self.model.units, matrices(self.sender)),
            "output": Site(self.model.units, matrices(self.readout)),
        }

    def see(self, pixels: tf.Tensor, training: bool) -> tf.Tensor:
        """Pictures [N, C, S, S, 3], the target first, to [N, C, channels]."""
        vision = self.vision
        grid = vision.see(tf.reshape(pixels, [-1, *pixels.shape[2:]]), training)
        features = strongest(tf.reshape(grid, [-1, vision.cells, vision.channels]))
        features = tf.reshape(features, [-1, pixels.shape[1], vision.channels])
        return keras.ops.layer_normalization(features)

    def send(self, features: tf.Tensor, hooks: Hooks, noise: tf.Tensor | None) -> tf.Tensor:
        """One-hot symbols [N, length, symbols]: the likeliest or, given Gumbel noise, a sample.

        The gradient is that of the softmax (the straight-through estimator).
        """
        seen = features[:, 0]
        if self.model.sender_sees_distractors:
            seen = tf.concat([seen, tf.reduce_mean(features[:, 1:], 1)], 1)
        state = self.sender_input(hooks("features", seen))
        symbols = [tf.zeros([tf.shape(seen)[0], self.model.symbols])]
        for step in range(self.model.length):
            damage = functools.partial(hooks, "state", step=step)
            (state,) = self.sender.step(self.sender.project(symbols[-1]), [state], damage)
            logits = self.readout(hooks("output", state, step=step))
            if noise is not None:
                logits += noise[:, step]
            soft = tf.nn.softmax(logits / self.model.temperature)
            hard = tf.one_hot(tf.argmax(logits, 1), self.model.symbols)
            symbols.append(hard + (soft - tf.stop_gradient(soft)))
        return tf.stack(symbols[1:], 1)

    def receive(self, message: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
        """A logit for each picture [N, C]. Each is scored alone, so their order tells nothing."""
        state = tf.zeros([tf.shape(message)[0], self.model.units])
        for symbol in tf.unstack(message, self.model.length, 1):
            (state,) = self.receiver.step(self.receiver.project(symbol), [state])
        return tf.reduce_sum(self.receiver_input(features) * state[:, None], 2)

    def _cell(self, name: str, train_dropout: float = 0.0) -> cells.GRUCell:
        cell = cells.GRUCell(self.model.units, train_dropout, name=name)
        cell.build([self.model.symbols])
        return cell
