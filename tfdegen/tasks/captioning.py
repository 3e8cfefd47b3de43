"""Captioning photographs from their VGG16 features."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen.data import manifest, records
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.images import vgg16
from tfdegen.images.decoding import fingerprint
from tfdegen.nn.captioner import Captioner
from tfdegen.scoring.captions import CaptionScorer
from tfdegen.store.runs import Run
from tfdegen.tasks.describing import Seeing
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.shuffling import shuffled
from tfdegen.tasks.task import Answers, Picture, Scorer, Tensors
from tfdegen.training.step import Batch, Scores


@dataclasses.dataclass(frozen=True)
class _Captions:
    """Image i has the captions from `starts[i]` up to `starts[i + 1]`."""

    tokens: np.ndarray
    starts: np.ndarray


class Captioning(Seeing):
    headline = "bleu_4"
    image_size = vgg16.SIZE

    def __init__(self, run: Run) -> None:
        self._photographs = functools.cache(self._read_photographs)
        self._sentences = functools.cache(self._read_sentences)
        self._words = functools.cache(self._split_words)
        self._captions = functools.cache(self._encode_captions)
        super().__init__(run)

    def learn_facts(self) -> dict[str, Any]:
        needed = [self._manifest.split(name, self._folder) for name in ("train", "validation")]
        data = self.config.data
        vocabulary = Vocabulary.commonest(
            self._words("train"), data.vocabulary_size, data.min_word_count
        )
        if len(vocabulary.words) < 2:
            raise UserError(
                f"no word occurs {data.min_word_count} times; lower data.min_word_count"
            )
        return {
            "encoder": schema.as_document(self._manifest.encoder),
            "records": [[split.source, split.images] for split in needed],
            "words": list(vocabulary.words[1:]),
        }

    def build_network(self) -> Captioner:
        return Captioner(self.model, len(self.vocabulary.words), records.FEATURES)

    def initialize(self) -> None:
        super().initialize()
        if self.model.normalize_features:
            features = self._photographs("train").features
            lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
            self.network.feature_mean.assign(
                1 / np.maximum(lengths, 1e-6) @ features / len(features)
            )

    def splits(self) -> Sequence[str]:
        return list(self._manifest.splits)

    def split_size(self, split: str) -> int:
        return self._manifest.split(split, self._folder).images

    def data_identity(self, split: str) -> object:
        found = self._manifest.split(split, self._folder)
        return found.source, found.images

    @property
    def epoch_size(self) -> int:
        return len(self._captions("train").tokens)

    def training_batch(self, positions: np.ndarray) -> Batch:
        captions = self._captions("train")
        chosen = shuffled(positions, len(captions.tokens), self.config.seed)
        owners = np.searchsorted(captions.starts, chosen, "right") - 1
        features = self._photographs("train").features[owners]
        return {"features": features, "tokens": captions.tokens[chosen, None], "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        captions = self._captions(split)
        counts = np.diff(captions.starts)[rows]
        chosen = np.concatenate([np.arange(*captions.starts[row : row + 2]) for row in rows])
        batch = self.stimuli(split, np.repeat(rows, counts))
        return {**batch, "tokens": captions.tokens[chosen, None]}

    def stimuli(self, split: str, rows: np.ndarray) -> Batch:
        photographs = self._photographs(split)
        return {"features": photographs.features[rows], "keys": photographs.fingerprints[rows]}

    @contextlib.contextmanager
    def scorer(self, split: str, count: int, thorough: bool) -> Iterator[Scorer]:
        references = self._photographs(split).captions[:count]
        with CaptionScorer(references, meteor=thorough) as scorer:

            def score(answers: Answers) -> Scores:
                return scorer.score(
                    answers.outputs["caption"].tolist(),
                    over_length=answers.outputs["over_length"].tolist(),
                    intervals=thorough,
                    images=answers.rows,
                    patients=answers.patients,
                )

            yield score

    def training_sentences(self) -> list[str]:
        return self._sentences("train")

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        photographs = self._photographs(split)
        return [
            Picture(
                photographs.file_names[row], photographs.thumbnail(row), photographs.captions[row]
            )
            for row in rows
        ]

    def eye(
        self, weights: str | None, portable: bool
    ) -> tuple[Callable[[tf.Tensor], dict[str, tf.Tensor]], list[keras.layers.Layer]]:
        encoder = vgg16.reopen(manifest.Encoder(**self.facts["encoder"]), weights)
        if not portable:
            encode = encoder.fastest()
            return lambda pixels: {"features": encode(pixels)}, []
        layer = vgg16.WinogradVgg16(encoder)
        return lambda pixels: {"features": layer.encode(pixels)}, [layer]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(features: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            damage = serving.damage(fingerprint(features), inference_dropout, seed)
            return self.respond({"features": features}, damage, serving.beam_size)

        endpoints = super().endpoints(serving)
        endpoints.functions["from_features"] = endpoint(
            serve, features=tf.TensorSpec([None, records.FEATURES])
        )
        return endpoints

    @property
    def _folder(self) -> Path:
        if self.run.data_dir is None:
            raise UserError("captioning needs --data_dir, a folder made by tfrecords_builder")
        return self.run.data_dir

    @functools.cached_property
    def _manifest(self) -> manifest.Manifest:
        found = manifest.Manifest.read(self._folder)
        if self.run.facts and found.encoder != manifest.Encoder(**self.run.facts["encoder"]):
            raise UserError(
                f"{self._folder} was encoded with other VGG16 weights than {self.run.folder} "
                f"was trained on; build it with --weights={self.run.facts['encoder']['weights']}"
            )
        return found

    def _read_photographs(self, split: str) -> records.Photographs:
        return records.Photographs.read(self._folder, self._manifest.split(split, self._folder))

    def _read_sentences(self, split: str) -> list[str]:
        return records.read_sentences(self._folder, self._manifest.split(split, self._folder))

    def _split_words(self, split: str) -> list[list[str]]:
        # TensorFlow Text takes seconds to import, and captioning an image does not need it.
        from tfdegen.data.text import split_words

        return list(
            split_words([text for each in self._photographs(split).captions for text in each])
        )

    def _encode_captions(self, split: str) -> _Captions:
        counts = [len(each) for each in self._photographs(split).captions]
        return _Captions(self.encode(self._words(split)), np.cumsum([0, *counts]))
