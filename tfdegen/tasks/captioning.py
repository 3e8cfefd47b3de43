"""Captioning photographs from their VGG16 features."""

import base64
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen.config import TextConfig
from tfdegen.data import manifest, records
from tfdegen.data.photographs import PhotographData
from tfdegen.data.shuffling import shuffled
from tfdegen.data.splits import Batch
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.images import vgg16
from tfdegen.images.decoding import fingerprint
from tfdegen.nn.captioner import Captioner
from tfdegen.store.runs import Run
from tfdegen.tasks.decoder import CaptionerTask
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.task import Tensors


@dataclasses.dataclass(frozen=True)
class _Captions:
    """Image i has the captions from `starts[i]` up to `starts[i + 1]`."""

    tokens: np.ndarray
    starts: np.ndarray


class Captioning(CaptionerTask):
    config: TextConfig
    image_size = vgg16.SIZE

    def __init__(self, run: Run) -> None:
        self._words = functools.cache(self._split_words)
        self._captions = functools.cache(self._encode_captions)
        super().__init__(run)

    @functools.cached_property
    def data(self) -> PhotographData:
        if self.run.data_dir is None:
            raise UserError("captioning needs --data_dir, a folder made by tfrecords_builder")
        data, facts = PhotographData(self.run.data_dir), self.run.facts
        if facts and data.manifest.encoder != manifest.Encoder(**facts["encoder"]):
            raise UserError(
                f"{data.folder} was encoded with other VGG16 weights than {self.run.folder} "
                f"was trained on; build it with --weights={facts['encoder']['weights']}"
            )
        return data

    def learn_facts(self) -> dict[str, Any]:
        needed = [self.data.split(name) for name in ("train", "validation")]
        data = self.config.data
        vocabulary = Vocabulary.commonest(
            self._words("train"), data.vocabulary_size, data.min_word_count
        )
        if len(vocabulary.words) < 2:
            raise UserError(
                f"no word occurs {data.min_word_count} times; lower data.min_word_count"
            )
        pictures = np.unique(self.data.photographs("train").fingerprints)
        return {
            "encoder": schema.as_document(self.data.manifest.encoder),
            "records": [[split.source, split.images] for split in needed],
            "words": list(vocabulary.words[1:]),
            "training_pictures": base64.b64encode(pictures.astype("<i8").tobytes()).decode(),
        }

    def build_network(self) -> Captioner:
        return Captioner(self.model, len(self.vocabulary.words), records.FEATURES)

    def initialize(self) -> None:
        super().initialize()
        if self.model.normalize_features:
            features = self.data.photographs("train").features
            lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
            self.network.feature_mean.assign(
                1 / np.maximum(lengths, 1e-6) @ features / len(features)
            )

    @property
    def epoch_size(self) -> int:
        return len(self._captions("train").tokens)

    def training_batch(self, positions: np.ndarray) -> Batch:
        captions = self._captions("train")
        chosen = shuffled(positions, len(captions.tokens), self.config.seed)
        owners = np.searchsorted(captions.starts, chosen, "right") - 1
        features = self.data.photographs("train").features[owners]
        return {"features": features, "tokens": captions.tokens[chosen, None], "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        captions = self._captions(split)
        counts = np.diff(captions.starts)[rows]
        chosen = np.concatenate([np.arange(*captions.starts[row : row + 2]) for row in rows])
        batch = self.data.stimuli(split, np.repeat(rows, counts))
        return {**batch, "tokens": captions.tokens[chosen, None]}

    def training_sentences(self) -> list[str]:
        return self._training_text[0]

    def twins(self, split: str) -> list[int]:
        # A run of format 1 did not keep its pictures' fingerprints.
        kept = np.frombuffer(base64.b64decode(self.facts.get("training_pictures", "")), "<i8")
        trained_on = kept if len(kept) else self._training_text[1]
        return np.flatnonzero(
            np.isin(self.data.photographs(split).fingerprints, trained_on)
        ).tolist()

    def split_words(self, sentences: Sequence[str]) -> list[list[str]]:
        # TensorFlow Text takes seconds to import, and captioning an image does not need it.
        from tfdegen.data.text import split_words

        return list(split_words(sentences))

    def image_input(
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
            hooks = serving.hooks(fingerprint(features), inference_dropout, seed)
            return self.describe({"features": features}, hooks, serving.beam_size)

        endpoints = super().endpoints(serving)
        endpoints.functions["from_features"] = endpoint(
            serve, features=tf.TensorSpec([None, records.FEATURES])
        )
        return endpoints

    @functools.cached_property
    def _training_text(self) -> tuple[list[str], np.ndarray]:
        """Captions and fingerprints, from the folder given or else the one that the run names."""
        own = Run.open(self.run.folder).data_dir if Run.exists(self.run.folder) else None
        for folder in (self.run.data_dir, own):
            if folder and (folder / manifest.FILE_NAME).is_file():
                split = manifest.Manifest.read(folder).splits.get("train")
                if split and [split.source, split.images] == self.facts["records"][0]:
                    return records.read_text(folder, split)
        return [], np.empty(0, np.int64)

    def _split_words(self, split: str) -> list[list[str]]:
        captions = self.data.photographs(split).captions
        return self.split_words([text for each in captions for text in each])

    def _encode_captions(self, split: str) -> _Captions:
        counts = [len(each) for each in self.data.photographs(split).captions]
        return _Captions(self.encode(self._words(split)), np.cumsum([0, *counts]))
