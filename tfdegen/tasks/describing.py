"""What the tasks that speak share: the decoder's loss, its search and its serving functions."""

import abc
import functools
from collections.abc import Callable, Iterable, Sequence

import keras
import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.data import word_vectors
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.nn import decoding, images
from tfdegen.nn.captioner import BOUNDARY, Captioner
from tfdegen.nn.damage import Damage
from tfdegen.tasks.task import Answers, Task, Tensors
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.training.step import Totals


class Describing(Task):
    """A labelled batch has `tokens` [N, K, max_words + 1]: K captions for each of N pictures.

    A picture with fewer is filled out with captions of no words, which count for nothing.
    """

    network: Captioner

    @property
    def model(self) -> config.Decoder:
        return self.config.model

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.facts["words"])

    def encode(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        return self.vocabulary.encode(sentences, self.model.max_words + 1)

    def initialize(self) -> None:
        if self.model.word_vectors:
            table = self.network.recurrence.embedding.table
            words = self.vocabulary.words
            table.assign(word_vectors.fill(table.numpy(), words, self.model.word_vectors))

    def features(self, batch: Tensors, training: bool) -> tf.Tensor:
        return batch["features"]

    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals:
        return self.word_losses(self.features(batch, training), batch["tokens"], damage, training)

    def word_losses(
        self, features: tf.Tensor, tokens: tf.Tensor, damage: Damage, training: bool
    ) -> Totals:
        features = tf.repeat(features, tf.shape(tokens)[1], axis=0)
        tokens = tf.reshape(tokens, [-1, tokens.shape[2]])
        words = tf.math.count_nonzero(tokens != BOUNDARY, 1, dtype=tf.int32)
        # A caption that is cut at the limit has no end to learn.
        lengths = tf.where(words > 0, tf.minimum(words + 1, tokens.shape[1]), 0)
        smoothing = self.model.label_smoothing if training else 0.0
        surprisal = self.network.surprisal(features, tokens, lengths, damage, smoothing)
        return {"loss": (tf.reduce_sum(surprisal), tf.reduce_sum(lengths))}

    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]:
        features = self.features(stimuli, training=False)
        if beam_size == 1:
            tokens = decoding.greedy(self.network, features, damage)
        else:
            tokens = decoding.beam_search(self.network, features, damage, beam_size)
        return decoding.spell(tokens, tf.constant(self.vocabulary.words))

    def statements(self, split: str, answers: Answers) -> list[tuple[str, str | None]]:
        cut = answers.outputs["over_length"]
        return [
            (f"{caption} …" if over else caption, None)
            for caption, over in zip(answers.outputs["caption"], cut, strict=True)
        ]


class Seeing(Describing):
    """A captioner that can be shown image files."""

    @property
    @abc.abstractmethod
    def image_size(self) -> int: ...

    @abc.abstractmethod
    def eye(
        self, weights: str | None, portable: bool
    ) -> tuple[Callable[[tf.Tensor], dict[str, tf.Tensor]], list[keras.layers.Layer]]:
        """A function from pixels to stimuli without their keys, and any layers that it adds.

        A `portable` one suits any device; the other may be tuned to this machine.
        """

    def endpoints(self, serving: Serving) -> Endpoints:
        see, layers = self.eye(serving.weights, portable=True)

        def serve(image: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            pixels = images.decode_batch(image, self.image_size)
            damage = serving.damage(images.fingerprint(pixels), inference_dropout, seed)
            return self.respond(see(pixels), damage, serving.beam_size)

        return Endpoints({"serving_default": endpoint(serve, image=tf.string)}, layers)
