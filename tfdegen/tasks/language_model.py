"""The captioner's decoder with no picture, as a language model of transcripts."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen.data.manifest import SPLITS
from tfdegen.data.vocabulary import Vocabulary
from tfdegen.errors import UserError
from tfdegen.nn.captioner import Captioner
from tfdegen.nn.damage import Damage
from tfdegen.scoring import intervals
from tfdegen.scoring.transcripts import read_transcripts
from tfdegen.tasks.describing import Describing
from tfdegen.tasks.serving import Endpoints, Serving, endpoint
from tfdegen.tasks.shuffling import shuffled
from tfdegen.tasks.task import Answers, Picture, Scorer, Tensors
from tfdegen.training.step import Batch, Scores

# With fewer files than this, utterances are divided among the splits, not whole files.
_FILES_TO_DIVIDE = 10


class LanguageModel(Describing):
    """For each held-out utterance it gives that utterance's surprisal, and says one of its own."""

    headline = "perplexity"
    base_temperature = 1.0

    def learn_facts(self) -> dict[str, Any]:
        data = self.config.data
        vocabulary = Vocabulary.commonest(
            self._utterances["train"], data.vocabulary_size, data.min_word_count
        )
        digest = hashlib.sha256(ascii(self._utterances).encode()).hexdigest()
        return {"transcripts": digest, "words": list(vocabulary.words[1:])}

    def build_network(self) -> Captioner:
        return Captioner(self.model, len(self.vocabulary.words), features=1)

    def splits(self) -> Sequence[str]:
        return list(self._utterances)

    def split_size(self, split: str) -> int:
        return len(self._utterances[split])

    def data_identity(self, split: str) -> object:
        return self._utterances.get(split)

    @property
    def epoch_size(self) -> int:
        return self.split_size("train")

    def training_batch(self, positions: np.ndarray) -> Batch:
        rows = shuffled(positions, self.epoch_size, self.config.seed)
        return {**self.labelled("train", rows), "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        tokens = self.encode(self._utterances[split][row] for row in rows)
        return {"tokens": tokens[:, None], "keys": rows}

    stimuli = labelled

    def features(self, batch: Tensors, training: bool) -> tf.Tensor:
        """A constant, which makes the first state a learnt vector."""
        return tf.ones([tf.shape(batch["keys"])[0], 1])

    def respond(self, stimuli: Tensors, damage: Damage, beam_size: int) -> dict[str, tf.Tensor]:
        tokens = stimuli["tokens"][:, 0]
        lengths = self.target_lengths(tokens)
        surprisal = self.network.surprisal(self.features(stimuli, False), tokens, lengths, damage)
        return {**super().respond(stimuli, damage, 1), "surprisal": surprisal, "predicted": lengths}

    @contextlib.contextmanager
    def scorer(self, split: str, count: int, thorough: bool) -> Iterator[Scorer]:
        def score(answers: Answers) -> Scores:
            surprisal, predicted = answers.outputs["surprisal"], answers.outputs["predicted"]

            def perplexity(weights: np.ndarray) -> dict[str, np.ndarray]:
                return {"perplexity": np.exp(weights @ surprisal / (weights @ predicted))}

            if not thorough:
                return intervals.estimate(perplexity, len(surprisal))
            cut = {"over_length": answers.outputs["over_length"]}
            return intervals.bootstrap(perplexity, answers.rows, answers.patients) | (
                intervals.proportions(cut, answers.rows, answers.patients)
            )

        yield score

    def training_sentences(self) -> list[str]:
        return [" ".join(words) for words in self._utterances["train"]]

    def pictures(self, split: str, rows: Sequence[int]) -> list[Picture]:
        return [Picture(f"utterance {row}", None, ()) for row in rows]

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(utterance: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            damage = serving.damage(utterance, inference_dropout, seed)
            return Describing.respond(self, {"keys": utterance}, damage, 1)

        return Endpoints({"serving_default": endpoint(serve, utterance=tf.int64)})

    @functools.cached_property
    def _utterances(self) -> dict[str, list[list[str]]]:
        """From the folders `train`, `validation` and `test` if they exist, or else divided here."""
        folder = self.run.data_dir
        if folder is None:
            raise UserError("a language model needs --data_dir, a folder of CHAT or text files")
        if (folder / "train").is_dir():
            groups = {
                split: [each.utterances for each in read_transcripts([folder / split])]
                for split in SPLITS
                if (folder / split).is_dir()
            }
        else:
            # By file where possible, so that no speaker is both trained and tested on.
            parts = [each.utterances for each in read_transcripts([folder]) if each.utterances]
            if len(parts) < _FILES_TO_DIVIDE:
                parts = [[words] for part in parts for words in part]
            parts = [parts[number] for number in np.random.default_rng(0).permutation(len(parts))]
            tenth = math.ceil(len(parts) / 10)
            held_out = parts[:tenth], parts[tenth : 2 * tenth]
            groups = dict(zip(SPLITS, (parts[2 * tenth :], *held_out), strict=True))
        splits = {
            name: [words for part in parts for words in part] for name, parts in groups.items()
        }
        for needed in ("train", "validation"):
            if not splits.get(needed):
                raise UserError(f"{folder} has no utterances for the '{needed}' split; add some")
        return {name: utterances for name, utterances in splits.items() if utterances}
