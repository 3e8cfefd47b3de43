"""Judging whether a caption is true of a scene."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from tfdegen.nn import draws, images
from tfdegen.nn.damage import Damage
from tfdegen.nn.judges import AgreementNetwork
from tfdegen.scoring import intervals
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Answers, Picture, Scorer, Tensors
from tfdegen.training.step import Batch, Scores, Totals


class Agreement(SceneTask):
    headline = "accuracy"
    network: AgreementNetwork

    def build_network(self) -> AgreementNetwork:
        return AgreementNetwork(self.config.model, len(self.vocabulary.words), self.image_size)

    def initialize(self) -> None:
        super().initialize()
        if self.network.embedding:
            self.load_word_vectors(self.network.embedding.table, self.vocabulary.words)

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        examples = self.source.take(split, rows)
        tokens = self.tokens(examples.captions)
        return {
            "images": examples.images,
            "tokens": tokens,
            "keys": _keys(examples.images, tokens).numpy(),
        }

    def losses(self, batch: Tensors, damage: Damage, training: bool) -> Totals:
        grid = self._see(batch["images"], training)
        logits = self.network.logits(grid, batch["tokens"], damage)
        losses = tf.nn.sigmoid_cross_entropy_with_logits(
            tf.cast(batch["labels"], tf.float32), logits
        )
        right, count = tf.math.count_nonzero((logits > 0) == batch["labels"]), tf.size(logits)
        totals = {"loss": (tf.reduce_sum(losses), count), "accuracy": (right, count)}
        return self.with_object_loss(totals, grid, batch, training)

    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]:
        logits = self.network.logits(self._see(stimuli["images"], False), stimuli["tokens"], damage)
        return {"agreement": tf.sigmoid(logits[:, 0])}

    @contextlib.contextmanager
    def scorer(self, split: str, count: int, thorough: bool) -> Iterator[Scorer]:
        examples = self.source.records(split, count)

        def score(answers: Answers) -> Scores:
            asked = examples[answers.rows]
            says_yes, labels = answers.outputs["agreement"] > 0.5, asked.labels[:, 0]
            right = says_yes == labels
            if not thorough:
                return {"accuracy": float(right.mean())}
            columns = {"accuracy": right, "yes_rate": says_yes}
            groups = {"true": labels}
            for prefix, names in [
                ("", asked.constructions[:, 0]),
                ("false_", asked.false_kinds[:, 0]),
            ]:
                groups |= {prefix + name: names == name for name in sorted(set(names) - {""})}
            for name, members in groups.items():
                columns[f"accuracy_{name}"] = np.where(members, right, np.nan)
            return intervals.proportions(columns, answers.rows, answers.patients)

        yield score

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        examples = self.source.take(split, np.array(rows))
        return [
            Picture(picture.name, picture.image, (f"{caption} ({str(label).lower()})",))
            for picture, caption, label in zip(
                super().pictures(split, rows),
                examples.captions[:, 0],
                examples.labels[:, 0],
                strict=True,
            )
        ]

    def statements(self, split: str, answers: Answers) -> list[tuple[str, str | None]]:
        asked = self.source.records(split, answers.rows.max() + 1)[answers.rows]
        return [
            (
                f"{'Agrees' if score > 0.5 else 'Disagrees'} ({score:.2f}): {caption}",
                "true" if (score > 0.5) == label else "false",
            )
            for score, caption, label in zip(
                answers.outputs["agreement"], asked.captions[:, 0], asked.labels[:, 0], strict=True
            )
        ]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(
            image: tf.Tensor, caption: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor
        ) -> Tensors:
            pixels = images.decode_batch(image, self.image_size)
            tokens, unknown = self._tokens_in_graph(caption)
            damage = serving.damage(_keys(pixels, tokens), inference_dropout, seed)
            outputs = self.respond({"images": pixels, "tokens": tokens}, damage, 1)
            return {**outputs, "unknown_words": unknown}

        return serving.plain_and_lesioned(serve, image=tf.string, caption=tf.string)

    def _see(self, pixels: tf.Tensor, training: bool) -> tf.Tensor | None:
        return self.network.vision.see(pixels, training) if self.network.vision else None

    def _tokens_in_graph(self, captions: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[N, 1, T] tokens in core ops, and how many unknown words each caption lost."""
        text = tf.strings.regex_replace(tf.strings.lower(captions, "utf-8"), r"[^\p{L}\p{N}]", " ")
        words = tf.strings.split(text)
        matches = words.values[:, None] == tf.constant(self.vocabulary.words)
        tokens = words.with_values(tf.argmax(tf.cast(matches, tf.int32), 1, tf.int32))
        known = tf.ragged.boolean_mask(tokens, tokens > 0)
        return known.to_tensor()[:, None], words.row_lengths() - known.row_lengths()


def _keys(pixels: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Of the picture and the words, whatever the padding."""
    places = tf.range(tf.shape(tokens)[2])
    words = tf.where(tokens[:, 0] > 0, draws.mix(tokens[:, 0], places), tf.constant(0, tf.int64))
    return draws.mix(images.fingerprint(pixels), tf.reduce_sum(words, 1))
