"""What the tasks that speak share: the decoder's loss, its search and its serving functions."""

import abc
import functools
from collections.abc import Callable, Iterable, Sequence

import keras
import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.nn import decoding
from tfdegen.nn.captioner import BOUNDARY, Captioner
from tfdegen.nn.damage import Damage
from tfdegen.scoring import speech
from tfdegen.scoring.speech.patterns import NormalSpeech
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.task import Answers, Task, Tensors
from tfdegen.training.step import Scores, Totals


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
        self.load_word_vectors(self.network.recurrence.embedding.table, self.vocabulary.words)

    def features(self, batch: Tensors, training: bool) -> tf.Tensor:
        return batch["features"]

    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals:
        return self.word_losses(self.features(batch, training), batch["tokens"], damage, training)

    def word_losses(
        self, features: tf.Tensor, tokens: tf.Tensor, damage: Damage, training: bool
    ) -> Totals:
        features = tf.repeat(features, tf.shape(tokens)[1], axis=0)
        tokens = tf.reshape(tokens, [-1, tokens.shape[2]])
        lengths = self.target_lengths(tokens)
        smoothing = self.model.label_smoothing if training else 0.0
        surprisal = self.network.surprisal(features, tokens, lengths, damage, smoothing)
        return {"loss": (tf.reduce_sum(surprisal), tf.reduce_sum(lengths))}

    def target_lengths(self, tokens: tf.Tensor) -> tf.Tensor:
        """Words and the end, except that a caption cut at the limit has no end to learn."""
        words = tf.math.count_nonzero(tokens != BOUNDARY, 1, dtype=tf.int32)
        return tf.where(words > 0, tf.minimum(words + 1, tokens.shape[1]), 0)

    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]:
        features = self.features(stimuli, training=False)
        if beam_size == 1:
            tokens = decoding.greedy(self.network, features, damage)
        else:
            tokens = decoding.beam_search(self.network, features, damage, beam_size)
        return decoding.spell(tokens, tf.constant(self.vocabulary.words))

    @abc.abstractmethod
    def training_sentences(self) -> Iterable[str]: ...

    @functools.cached_property
    def normal_speech(self) -> NormalSpeech:
        """What tells a normal start from nonsense."""
        return NormalSpeech(self.training_sentences())

    def speech_measures(self, answers: Answers, speakers: int) -> Scores:
        # Some measures depend on a text's length, so every condition is divided alike.
        scores = speech.measure_condition(
            answers.outputs["caption"].tolist(),
            images=answers.rows,
            patients=answers.rows % speakers,
            normal=self.normal_speech,
        )
        return {
            name: value for name, value in scores.items() if name not in ("words", "utterances")
        }

    def corrections(self, split: str, answers: Answers) -> list[dict[int, str]]:
        """For each caption: the places of wrong words, with the right ones, if known."""
        return [{} for _ in answers.rows]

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
            pixels = decode_batch(image, self.image_size)
            damage = serving.damage(fingerprint(pixels), inference_dropout, seed)
            return self.respond(see(pixels), damage, serving.beam_size)

        return Endpoints({"serving_default": endpoint(serve, image=tf.string)}, layers)
