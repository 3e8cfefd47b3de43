"""What the tasks that speak share: the decoder's loss, its search and its serving functions."""

import abc
import functools
from collections.abc import Callable, Collection, Iterable, Sequence

import keras
import numpy as np
import tensorflow as tf

from tfdegen.config import Decoder, SceneCaptioningConfig, TextConfig, Words
from tfdegen.data import word_vectors
from tfdegen.data.splits import Batch, chunks
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.formats.spoken import spoken_words
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn import decoding
from tfdegen.nn.captioner import BOUNDARY, Captioner, Features
from tfdegen.nn.recurrence import Embedding
from tfdegen.scoring.therapy import Trial
from tfdegen.tasks import therapy
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.task import Ability, Predict, Task, Tensors, keyed
from tfdegen.training.step import Totals

_WORD_TRIALS, _AT_ONCE = 1000, 250


class DecoderTask(Task):
    """A labelled batch has `tokens` [N, K, max_words + 1]: K captions for each of N pictures.

    A picture with fewer is filled out with captions of no words, which count for nothing.
    """

    config: TextConfig | SceneCaptioningConfig
    network: Captioner

    @abc.abstractmethod
    def split_words(self, sentences: Sequence[str]) -> Iterable[Sequence[str]]:
        """As the training sentences were split."""

    @property
    def model(self) -> Decoder:
        return self.config.model

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.data_summary["words"])

    def encode(self, sentences: Iterable[Sequence[str]]) -> np.ndarray:
        return self.vocabulary.encode(sentences, self.model.max_words + 1)

    def initialize(self) -> None:
        load_word_vectors(self.network.recurrence.embedding, self.vocabulary, self.model)

    def features(self, batch: Tensors, training: bool) -> Features:
        return (batch["features"], batch["grid"]) if self.network.attention else batch["features"]

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        return self.word_losses(self.features(batch, training), batch["tokens"], hooks, training)

    def word_losses(
        self, features: Features, tokens: tf.Tensor, hooks: Hooks, training: bool
    ) -> Totals:
        if tokens.shape[1] != 1:
            features = tf.repeat(features, tf.shape(tokens)[1], axis=0)
        tokens = tf.reshape(tokens, [-1, tokens.shape[2]])
        lengths = self.target_lengths(tokens)
        smoothing = self.model.label_smoothing if training else 0.0
        surprisal = self.network.surprisal(features, tokens, lengths, hooks, smoothing)
        return {"loss": (tf.reduce_sum(surprisal), tf.reduce_sum(lengths))}

    def target_lengths(self, tokens: tf.Tensor) -> tf.Tensor:
        """Words and the end, except that a caption cut at the limit has no end to learn."""
        words = tf.math.count_nonzero(tokens != BOUNDARY, 1, dtype=tf.int32)
        return tf.where(words > 0, tf.minimum(words + 1, tokens.shape[1]), 0)

    def abilities(self) -> dict[str, Ability]:
        return {
            "describe": Ability(self.describe, chooses_words=True),
            "surprisal": Ability(self._surprisal, self._with_tokens),
        }

    def describe(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]:
        features = self.features(stimuli, training=False)
        if beam_size == 1:
            tokens = decoding.greedy(self.network, features, hooks)
        else:
            tokens = decoding.beam_search(self.network, features, hooks, beam_size)
        return decoding.spell(tokens, tf.constant(self.vocabulary.words))

    def _with_tokens(self, stimuli: Batch) -> Batch:
        shown = {name: values for name, values in stimuli.items() if name != "sentences"}
        return {**keyed(shown), "tokens": self.encode(self.split_words(list(stimuli["sentences"])))}

    def _surprisal(self, batch: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]:
        features, lengths = self.features(batch, False), self.target_lengths(batch["tokens"])
        surprisal = self.network.surprisal(features, batch["tokens"], lengths, hooks)
        return {"surprisal": surprisal, "predicted": lengths}


class CaptionerTask(Task):
    """A network that can be shown image files, and describes them."""

    @abc.abstractmethod
    def describe(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]: ...

    @property
    @abc.abstractmethod
    def image_size(self) -> int: ...

    @abc.abstractmethod
    def image_input(
        self, weights: str | None, portable: bool
    ) -> tuple[Callable[[tf.Tensor], dict[str, tf.Tensor]], list[keras.layers.Layer]]:
        """A function from pixels to stimuli without their keys, and any layers that it adds.

        A `portable` one suits any device; the other may be tuned to this machine.
        """

    def word_frequencies(self) -> dict[str, float]:
        counts = super().word_frequencies()
        return {word: counts[word] for word in self.data_summary["words"] if word in counts}

    def word_examples(self, words: Sequence[str], avoided: Collection[str]) -> list[Batch]:
        known = Vocabulary.of(self.data_summary["words"]).words

        def targets(batch: Batch) -> list[set[str]]:
            return [{known[x] for x in row.flat} for row in batch["tokens"]]

        return therapy.examples_in_stream(self, words, avoided, targets)

    def word_trials(self, predict: Predict) -> list[Trial]:
        """A word is due if any reference for the picture has it."""
        split = self.data.choose_split(None)
        rows = self.data.unseen_rows(split, _WORD_TRIALS, self.twins(split))
        said = predict("describe", (self.data.stimuli(split, x) for x in chunks(rows, _AT_ONCE)))
        return [
            Trial(set(spoken_words(" ".join(picture.references))), set(spoken_words(caption)))
            for picture, caption in zip(
                self.data.pictures(split, rows.tolist()), said["caption"], strict=True
            )
        ]

    def single_batch_input(
        self, weights: str | None
    ) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
        """As `image_input`'s function, in the form that is quickest if it is called only once."""
        return self.image_input(weights, portable=False)[0]

    def endpoints(self, serving: Serving) -> Endpoints:
        see, layers = self.image_input(serving.weights, portable=True)

        def serve(image: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            pixels = decode_batch(image, self.image_size)
            hooks = serving.hooks(fingerprint(pixels), inference_dropout, seed)
            return self.describe(see(pixels), hooks, serving.beam_size)

        functions = {
            "serving_default": endpoint(serve, image=tf.string),
            "from_image": serving.plain(serve, image=tf.string),
        }
        return Endpoints(functions, layers)


def load_word_vectors(embedding: Embedding, vocabulary: Vocabulary, model: Words) -> None:
    if model.word_vectors:
        table = embedding.table
        table.assign(word_vectors.fill(table.numpy(), vocabulary.words, model.word_vectors))
