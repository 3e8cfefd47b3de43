"""Captioning photographs from an encoder's features."""

import base64
import dataclasses
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfdegen.config import TextConfig
from tfdegen.data import manifest, records
from tfdegen.data.consensus import Consensus
from tfdegen.data.photographs import PhotographData
from tfdegen.data.shuffling import shuffled
from tfdegen.data.splits import Batch
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.formats import schema
from tfdegen.images import encoders
from tfdegen.images.decoding import fingerprint
from tfdegen.nn.captioner import Captioner
from tfdegen.store.runs import Run
from tfdegen.tasks.decoder import CaptionerTask, DecoderTask
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.task import Tensors

# So many training pictures give the mean and deviation of a grid's channels.
_GRID_SAMPLE = 256


@dataclasses.dataclass(frozen=True)
class _Captions:
    """Image i has the captions from `starts[i]` up to `starts[i + 1]`."""

    tokens: np.ndarray
    starts: np.ndarray


class Captioning(DecoderTask, CaptionerTask):
    config: TextConfig

    def __init__(self, run: Run) -> None:
        self._words = functools.cache(self._split_words)
        self._captions = functools.cache(self._encode_captions)
        super().__init__(run)

    @functools.cached_property
    def data(self) -> PhotographData:
        if self.run.data_dir is None:
            raise UserError("captioning needs --data_dir, a folder made by tfrecords_builder")
        data, data_summary = PhotographData(self.run.data_dir), self.run.data_summary
        if data_summary and data.manifest.encoder != self.encoder:
            raise UserError(
                f"{data.folder} was encoded with another encoder or grid than {self.run.folder} "
                f"was trained on; build it with {self.encoder.as_flags()}"
            )
        return data

    @functools.cached_property
    def encoder(self) -> manifest.Encoder:
        data_summary = self.run.data_summary or self.data_summary
        return schema.build(manifest.Encoder, data_summary["encoder"], self.run.folder)

    @property
    def image_size(self) -> int:
        return self.encoder.image_size

    def summarize_data(self) -> dict[str, Any]:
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
            "records": [self._identity(split) for split in needed],
            "words": list(vocabulary.words[1:]),
            "training_pictures": base64.b64encode(pictures.astype("<i8").tobytes()).decode(),
        }

    def build_network(self) -> Captioner:
        words, encoder = len(self.vocabulary.words), self.encoder
        return Captioner(self.model, words, encoder.features, grid=encoder.grid)

    def initialize(self) -> None:
        super().initialize()
        if self.model.normalize_features:
            self.network.feature_mean.assign(self.data.photographs("train").mean_direction())
        if self.network.attention:
            size = self.data.size("train")
            rows = np.linspace(0, size - 1, min(size, _GRID_SAMPLE), dtype=int)
            self.network.attention.standardize(self.data.stimuli("train", rows)["grid"])

    @property
    def epoch_size(self) -> int:
        return len(self._captions("train").tokens)

    def training_batch(self, positions: np.ndarray) -> Batch:
        captions = self._captions("train")
        chosen = shuffled(positions, len(captions.tokens), self.config.seed)
        if self.config.data.consensus:
            chosen = self._consensus.redraw(chosen, positions // len(captions.tokens))
        owners = np.searchsorted(captions.starts, chosen, "right") - 1
        batch = self.data.stimuli("train", owners, bool(self.network.attention))
        return {**batch, "tokens": captions.tokens[chosen, None], "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        captions = self._captions(split)
        counts = np.diff(captions.starts)[rows]
        chosen = np.concatenate([np.arange(*captions.starts[row : row + 2]) for row in rows])
        batch = self.data.stimuli(split, np.repeat(rows, counts), bool(self.network.attention))
        return {**batch, "tokens": captions.tokens[chosen, None]}

    def training_sentences(self) -> list[str]:
        return self._training_text[0]

    def twins(self, split: str) -> list[int]:
        # A run of format 1 did not keep its pictures' fingerprints.
        kept = np.frombuffer(
            base64.b64decode(self.data_summary.get("training_pictures", "")), "<i8"
        )
        own = kept if len(kept) else self._training_text[1]
        earlier = b"".join(map(base64.b64decode, self.data_summary.get("earlier_pictures", ())))
        trained_on = np.concatenate([own, np.frombuffer(earlier, "<i8")])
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
        encoder = encoders.reopen(self.encoder, weights)
        if not portable:
            return encoder.traced(), []
        layer = encoder.layer(True)
        return layer, [layer]

    def single_batch_input(
        self, weights: str | None
    ) -> Callable[[tf.Tensor], dict[str, tf.Tensor]]:
        encoder = encoders.reopen(self.encoder, weights)
        return encoder.streamed or encoder.layer(True)

    def endpoints(self, serving: Serving) -> Endpoints:
        forms = {"features": tf.TensorSpec([None, self.encoder.features])}
        if self.network.attention and self.encoder.grid:
            forms["grid"] = tf.TensorSpec([None, *self.encoder.grid])

        def serve(*tensors: tf.Tensor) -> Tensors:
            *inputs, inference_dropout, seed = tensors
            hooks = serving.hooks(fingerprint(inputs[0]), inference_dropout, seed)
            return self.describe(dict(zip(forms, inputs, strict=True)), hooks, serving.beam_size)

        from_features = endpoint(serve, **forms)
        if self.encoder.architecture == manifest.GIVEN:
            return Endpoints({"serving_default": from_features, "from_features": from_features})
        endpoints = super().endpoints(serving)
        endpoints.functions["from_features"] = from_features
        return endpoints

    @functools.cached_property
    def _training_text(self) -> tuple[list[str], np.ndarray]:
        """Captions and fingerprints, from the folder given or else the one that the run names."""
        own = Run.open(self.run.folder).data_dir if Run.exists(self.run.folder) else None
        for folder in (self.run.data_dir, own):
            if folder and (folder / manifest.FILE_NAME).is_file():
                split = manifest.Manifest.read(folder).splits.get("train")
                if split and self._identity(split) == self.data_summary["records"][0]:
                    return records.read_text(folder, split)
        return [], np.empty(0, np.int64)

    @functools.cached_property
    def _consensus(self) -> Consensus:
        words, starts = self._words("train"), self._captions("train").starts
        by_image = [words[start:end] for start, end in itertools.pairwise(starts)]
        return Consensus(by_image, self.config.data.consensus)

    def _identity(self, split: manifest.Split) -> list[str | int]:
        """A run that began on records of format 1 kept no digest of their pictures."""
        kept = self.run.data_summary.get("records", [])
        return split.identity[:2] if split.identity[:2] in kept else split.identity

    def _split_words(self, split: str) -> list[list[str]]:
        captions = self.data.photographs(split).captions
        return self.split_words([text for each in captions for text in each])

    def _encode_captions(self, split: str) -> _Captions:
        counts = [len(each) for each in self.data.photographs(split).captions]
        return _Captions(self.encode(self._words(split)), np.cumsum([0, *counts]))
