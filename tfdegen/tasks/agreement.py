"""Judging whether a caption is true of a scene."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfdegen.config import AgreementConfig
from tfdegen.data.scenes import Examples
from tfdegen.data.splits import Batch
from tfdegen.errors import UserError
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.lesion import draws
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn import slots
from tfdegen.nn.classifiers import AgreementNetwork, SlotNetwork
from tfdegen.shapeworld.judging import breakdown
from tfdegen.tasks.decoder import load_word_vectors
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Ability, Sight, Tensors
from tfdegen.training.step import Totals

# People's sentences may be longer than any of the data set's. Padding costs no arithmetic.
_WORDS_READ = 100


class Agreement(SceneTask):
    config: AgreementConfig
    network: AgreementNetwork | SlotNetwork

    def watched_splits(self) -> Sequence[str]:
        rephrased = self.dataset.config.withheld.phrasings and "test" in self.data.splits()
        return list(dict.fromkeys([*super().watched_splits(), *(["test"] if rephrased else [])]))

    def build_network(self) -> AgreementNetwork | SlotNetwork:
        model, words = self.config.model, len(self.vocabulary.words)
        if model.vision != "slots":
            return AgreementNetwork(model, words, self.image_size)
        if not self.dataset.max_objects <= model.slots <= (self.image_size // 4) ** 2:
            raise UserError(
                f"model.slots must be from the {self.dataset.max_objects} objects of a scene to "
                f"one for each 16 pixels, not {model.slots}; change it, or the data set's worlds"
            )
        return SlotNetwork(model, words, self.image_size)

    def initialize(self) -> None:
        super().initialize()
        if self.network.embedding:
            load_word_vectors(self.network.embedding, self.vocabulary, self.config.model)

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        grid = self._see(batch["images"], training)
        logits, seen = self.network.judge(grid, batch["tokens"], hooks)
        losses = tf.nn.sigmoid_cross_entropy_with_logits(
            tf.cast(batch["labels"], tf.float32), logits
        )
        right, count = tf.math.count_nonzero((logits > 0) == batch["labels"]), tf.size(logits)
        totals = {"loss": (tf.reduce_sum(losses), count), "accuracy": (right, count)}
        return self.with_object_loss(totals, seen, batch, training)

    def abilities(self) -> dict[str, Ability]:
        vision = self.network.vision
        sight = Sight(vision, self._see) if vision else None
        return {"agree": Ability(self._agree, self._prepare, sight=sight)}

    def _agree(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> dict[str, tf.Tensor]:
        grid = stimuli["seen"] if "seen" in stimuli else self._see(stimuli["images"])
        logits, _ = self.network.judge(grid, stimuli["tokens"], hooks)
        return {"agreement": tf.sigmoid(logits[:, 0])}

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(
            image: tf.Tensor, caption: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor
        ) -> Tensors:
            pixels = decode_batch(image, self.image_size)
            tokens, unknown = self._tokens_in_graph(caption)
            hooks = serving.hooks(_keys(pixels, tokens), inference_dropout, seed)
            outputs = self._agree({"images": pixels, "tokens": tokens}, hooks, 1)
            return {**outputs, "unknown_words": unknown}

        return serving.plain_and_lesioned(serve, image=tf.string, caption=tf.string)

    def _prepare(self, stimuli: Batch) -> Batch:
        pixels, sentences = stimuli["images"], stimuli["sentences"]
        if pixels.shape[1] != self.image_size:
            raise UserError(
                f"{self.run.folder} needs images of {self.image_size} pixels, not "
                f"{pixels.shape[1]}; generate them with that worlds.resolution"
            )
        words = [breakdown.free_words(sentence) for sentence in sentences]
        tokens = self.vocabulary.encode(words, max(self.sentence_width, _WORDS_READ))[:, None]
        return {"images": pixels, "tokens": tokens, "keys": _keys(pixels, tokens).numpy()}

    def _batch(self, examples: Examples, keys: np.ndarray) -> Batch:
        record = slots.targets(examples.worlds) if self.config.model.vision == "slots" else {}
        return {**super()._batch(examples, keys), **record}

    def _object_loss(self, seen: tf.Tensor | slots.Slots, batch: Tensors) -> tf.Tensor:
        if isinstance(self.network, SlotNetwork):
            return self.network.vision.object_loss(seen, batch)
        return super()._object_loss(seen, batch)

    def _see(self, pixels: tf.Tensor, training: bool = False) -> tf.Tensor | None:
        return self.network.vision.see(pixels, training) if self.network.vision else None

    def _tokens_in_graph(self, captions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[N, 1, T] tokens in core ops, and how many unknown words each caption lost."""
        text = tf.strings.regex_replace(
            tf.strings.lower(captions, "utf-8"), breakdown.BETWEEN_WORDS, " "
        )
        words = tf.strings.split(text)
        matches = words.values[:, None] == tf.constant(self.vocabulary.words)
        tokens = words.with_values(tf.argmax(tf.cast(matches, tf.int32), 1, tf.int32))
        known = tf.ragged.boolean_mask(tokens, tokens > 0)
        read = known.to_tensor()[:, None, : max(self.sentence_width, _WORDS_READ)]
        return read, words.row_lengths() - known.row_lengths()


def _keys(pixels: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Of the picture and the words, whatever the padding."""
    places = tf.range(tf.shape(tokens)[2])
    words = tf.where(tokens[:, 0] > 0, draws.mix(tokens[:, 0], places), tf.constant(0, tf.int64))
    return draws.mix(fingerprint(pixels), tf.reduce_sum(words, 1))
