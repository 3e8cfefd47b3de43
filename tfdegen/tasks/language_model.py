"""The captioner's decoder with no picture, as a language model of transcripts."""

import contextlib
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen.config import TextConfig
from tfdegen.data.shuffling import shuffled
from tfdegen.data.splits import Batch
from tfdegen.data.utterances import UtteranceData
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.nn.captioner import Captioner
from tfdegen.store.runs import Run
from tfdegen.tasks.decoder import DecoderTask
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.task import Tensors


class LanguageModel(DecoderTask):
    config: TextConfig
    temperature = 1.0

    @functools.cached_property
    def data(self) -> UtteranceData:
        if self.run.data_dir is None:
            raise UserError("a language model needs --data_dir, a folder of CHAT or text files")
        return UtteranceData(self.run.data_dir, self.run.data_summary)

    def summarize_data(self) -> dict[str, Any]:
        data, text = self.data, self.config.data
        if "files" in self.run.data_summary:
            # As a new run would find it, so that a run does not resume among added transcripts.
            data = UtteranceData(Path(data.name))
        for needed in ("train", "validation"):
            if needed not in data.splits():
                raise UserError(f"{data.name} has no utterances for the '{needed}' split; add some")
        vocabulary = Vocabulary.commonest(
            data.utterances["train"], text.vocabulary_size, text.min_word_count
        )
        return {**data.data_summary(), "words": list(vocabulary.words[1:])}

    def build_network(self) -> Captioner:
        return Captioner(self.model, len(self.vocabulary.words), features=1)

    @property
    def epoch_size(self) -> int:
        return self.data.size("train")

    def training_batch(self, positions: np.ndarray) -> Batch:
        rows = shuffled(positions, self.epoch_size, self.config.seed)
        return {**self.labelled("train", rows), "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        tokens = self.encode(self.data.utterances[split][row] for row in rows)
        return {"tokens": tokens[:, None], "keys": rows}

    def split_words(self, sentences: Sequence[str]) -> list[list[str]]:
        return [sentence.split() for sentence in sentences]

    def features(self, batch: Tensors, training: bool) -> tf.Tensor:
        """A constant, which makes the first state a learnt vector."""
        return tf.ones([tf.shape(batch["keys"])[0], 1])

    def training_sentences(self) -> list[str]:
        data = self.data
        if "train" not in data.splits():
            with contextlib.suppress(UserError):
                data = LanguageModel(Run.open(self.run.folder)).data
        return [" ".join(words) for words in data.utterances.get("train", ())]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(utterance: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            hooks = serving.hooks(utterance, inference_dropout, seed)
            return self.describe({"keys": utterance}, hooks, 1)

        return Endpoints({"serving_default": endpoint(serve, utterance=tf.int64)})
