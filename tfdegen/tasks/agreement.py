"""Judging whether a caption is true of a scene."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.images.decoding import decode_batch, fingerprint
from tfdegen.lesion import Lesion
from tfdegen.nn import draws
from tfdegen.nn.damage import Damage
from tfdegen.nn.judges import AgreementNetwork
from tfdegen.scoring import intervals
from tfdegen.shapeworld import Dataset
from tfdegen.shapeworld.judging import breakdown
from tfdegen.tasks.scene_sources import Examples, Source, StoredScenes
from tfdegen.tasks.scenes import SceneTask
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import INFERENCE_BATCH, Answers, Picture, Scorer, Tensors, chunks
from tfdegen.training.step import Batch, Scores, Totals

# People's sentences may be longer than any of the data set's. Padding costs no arithmetic.
_WORDS_READ = 100
# A word in none of this many training captions counts as untrained.
_TRAINING_SAMPLE = 8192


class Agreement(SceneTask):
    headline = "accuracy"
    network: AgreementNetwork

    def learn_facts(self) -> dict[str, Any]:
        facts = super().learn_facts()
        return facts | {"words": sorted(Dataset.from_document(facts["dataset"]).grammar.words)}

    @functools.cached_property
    def source(self) -> Source:
        if not self.run.data_dir or "records" in self.facts:
            return super().source
        # A run that learnt from fresh scenes is being tested on stored ones.
        data = dataclasses.replace(self.config.data, captions_per_image=1)
        return StoredScenes(self.run.data_dir, dataclasses.replace(self.config, data=data), False)

    def watched_splits(self) -> Sequence[str]:
        rephrased = self.dataset.config.withheld.phrasings and "test" in self.splits()
        return list(dict.fromkeys([*super().watched_splits(), *(["test"] if rephrased else [])]))

    def build_network(self) -> AgreementNetwork:
        return AgreementNetwork(self.config.model, len(self.vocabulary.words), self.image_size)

    def initialize(self) -> None:
        super().initialize()
        if self.network.embedding:
            self.load_word_vectors(self.network.embedding.table, self.vocabulary.words)

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        examples = self.source.take(split, rows)
        return self._stimuli(examples.images, examples.captions[:, 0])

    def agreement(self, pixels: np.ndarray, sentences: np.ndarray, lesion: Lesion) -> np.ndarray:
        """From 0 to 1, for any pictures of the run's size and any sentences."""
        parts = chunks(np.arange(len(pixels)), INFERENCE_BATCH)
        batches = (self._stimuli(pixels[rows], sentences[rows]) for rows in parts)
        return self.answer(batches, lesion)["agreement"]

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
        groups = self._groups(examples) if thorough else {}

        def score(answers: Answers) -> Scores:
            says_yes = answers.outputs["agreement"] > 0.5
            right = says_yes == examples.labels[answers.rows, 0]
            if not thorough:
                return {"accuracy": float(right.mean())}
            columns = {"accuracy": right, "yes_rate": says_yes}
            for name, members in groups.items():
                columns[f"accuracy_{name}"] = np.where(members[answers.rows], right, np.nan)
            scores = intervals.proportions(columns, answers.rows, answers.patients)
            if breakdown.WRITTEN in groups:
                scores |= self._strange_words(examples.captions[answers.rows, 0].tolist())
            return scores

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
                "right" if (score > 0.5) == label else "wrong",
            )
            for score, caption, label in zip(
                answers.outputs["agreement"], asked.captions[:, 0], asked.labels[:, 0], strict=True
            )
        ]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(
            image: tf.Tensor, caption: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor
        ) -> Tensors:
            pixels = decode_batch(image, self.image_size)
            tokens, unknown = self._tokens_in_graph(caption)
            damage = serving.damage(_keys(pixels, tokens), inference_dropout, seed)
            outputs = self.respond({"images": pixels, "tokens": tokens}, damage, 1)
            return {**outputs, "unknown_words": unknown}

        return serving.plain_and_lesioned(serve, image=tf.string, caption=tf.string)

    def _stimuli(self, pixels: np.ndarray, sentences: np.ndarray) -> Batch:
        if pixels.shape[1] != self.image_size:
            raise UserError(
                f"{self.run.folder} needs images of {self.image_size} pixels, not "
                f"{pixels.shape[1]}; generate them with that worlds.resolution"
            )
        words = [breakdown.free_words(sentence) for sentence in sentences]
        tokens = self.vocabulary.encode(words, max(self.sentence_width, _WORDS_READ))[:, None]
        return {"images": pixels, "tokens": tokens, "keys": _keys(pixels, tokens).numpy()}

    def _groups(self, examples: Examples) -> dict[str, np.ndarray]:
        """Which examples each of the partial accuracies is over."""
        sentences, config = examples.captions[:, 0].tolist(), self.dataset.config
        groups = {"true": examples.labels[:, 0]}
        columns = [("", examples.constructions[:, 0]), ("false_", examples.false_kinds[:, 0])]
        if {"count", "partitive", "proportion"}.intersection(columns[0][1]):
            columns.append(("quantifier_", breakdown.quantifiers(sentences, self.dataset.grammar)))
        if config.withheld.counts:
            columns.append(("objects_", examples.worlds.count))
        for prefix, names in columns:
            groups |= {f"{prefix}{name}": names == name for name in sorted(set(names) - {""})}
        if breakdown.WRITTEN in groups:
            unknown = breakdown.words_outside(sentences, set(self.vocabulary.words))
            has_unknown = np.array(list(map(bool, unknown)))
            groups |= {"known_words": ~has_unknown, "unknown_words": has_unknown}
        return groups

    def _strange_words(self, sentences: list[str]) -> Scores:
        total, unknown, untaught = (
            sum(map(len, breakdown.words_outside(sentences, known)))
            for known in ((), set(self.vocabulary.words), self._trained_words)
        )
        return {
            "unknown_word_rate": unknown / total if total else None,
            "untrained_word_rate": (untaught - unknown) / total if total else None,
        }

    @functools.cached_property
    def _trained_words(self) -> set[str]:
        batches = self.dataset.batches(INFERENCE_BATCH, count=_TRAINING_SAMPLE)
        sentences = {sentence for batch in batches for sentence in batch.captions}
        return {word for sentence in sentences for word in breakdown.free_words(sentence)}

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
    return draws.mix(fingerprint(pixels), tf.reduce_sum(words, 1))
