"""Naming aloud. Nouns are met at their frequencies in English, and must be named through noise."""

import collections
import functools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfdegen.config import NamingConfig
from tfdegen.data import nouns
from tfdegen.data.splits import Batch
from tfdegen.lesion import Draws
from tfdegen.lesion.draws import mix
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.namer import NO_WORD, Namer
from tfdegen.scoring.therapy import Trial
from tfdegen.tasks.serving import Endpoints, Serving
from tfdegen.tasks.task import Ability, Predict, Task, Tensors
from tfdegen.training.step import Totals

# The share of training trials that pronounce a word other than a noun of the list.
_OTHER_WORDS = 0.15


class Naming(Task):
    config: NamingConfig
    network: Namer

    @functools.cached_property
    def data(self) -> nouns.Nouns:
        return nouns.Nouns.from_summary(self.data_summary)

    def summarize_data(self) -> dict[str, Any]:
        return nouns.Nouns.gather(self.config.data.nouns, self.config.data.other_words).as_summary()

    def build_network(self) -> Namer:
        forms = nouns.encode(self.data.sounds)
        return Namer(self.config.model, forms, len(nouns.PHONEMES), self.data.sound_features())

    def initialize(self) -> None:
        model = self.config.model
        self.network.set_meanings(
            self.data.meanings(
                model.meaning_size, model.neighbors, model.neighbor_weight, self.config.seed
            )
        )

    @property
    def epoch_size(self) -> None:
        return None

    def training_batch(self, positions: np.ndarray) -> Batch:
        noun, kind, other = Draws(mix(self.config.seed, positions), 3).uniform().T
        words = np.searchsorted(self._cumulative, noun * self._cumulative[-1]).astype(np.int32)
        others = self._other_forms[(other * len(self._other_forms)).astype(int)]
        forms = np.where(kind[:, None] < _OTHER_WORDS, others, self.network.forms[words])
        weights = np.ones(len(words), np.float32)
        return {"words": words, "forms": forms, "weights": weights, "keys": positions}

    def labelled(self, split: str, rows: np.ndarray) -> Batch:
        """Weighted by frequency, so that the loss is the one that training lowers."""
        stimuli = self.data.stimuli(split, rows)
        weights = np.array(self.data.frequencies, np.float32)[stimuli["words"]]
        return {**stimuli, "forms": self.network.forms[stimuli["words"]], "weights": weights}

    def losses(self, batch: Tensors, hooks: Hooks, training: bool) -> Totals:
        network, model, forms = self.network, self.config.model, batch["forms"]
        keys = functools.partial(mix, self.config.seed, batch["keys"])
        meanings = tf.gather(network.meanings, batch["words"])
        logits = network.word_logits(meanings, Draws(keys(0), model.meaning_size).normal(), hooks)
        word_loss = tf.nn.sparse_softmax_cross_entropy_with_logits(batch["words"], logits)
        # Each trial has its own amount of noise, so that the cell learns to trust a clean plan.
        noise = Draws(keys(1), nouns.SLOTS * model.phoneme_size).normal()
        noise *= model.plan_noise * Draws(keys(2), 1).uniform()
        noise = tf.reshape(noise, [-1, nouns.SLOTS, model.phoneme_size])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            forms, network.phoneme_logits(forms, noise, hooks)
        )
        phoneme_loss = tf.reduce_sum(losses * network.filled(forms), 1)
        each = {
            "loss": word_loss + phoneme_loss,
            "word_loss": word_loss,
            "phoneme_loss": phoneme_loss,
        }
        weights = batch["weights"]
        return {
            name: (tf.reduce_sum(loss * weights), tf.reduce_sum(weights))
            for name, loss in each.items()
        }

    def word_frequencies(self) -> dict[str, float]:
        return dict(zip(self.data.words, self.data.frequencies, strict=True))

    def word_examples(self, words: Sequence[str], avoided: Collection[str]) -> list[Batch]:
        rows = (np.array([self.data.numbers[word]]) for word in words)
        return [{**self.labelled("train", row), "weights": np.ones(1, np.float32)} for row in rows]

    def word_trials(self, predict: Predict) -> list[Trial]:
        """Every noun once. It is right only if every phoneme is."""
        forms = [" ".join(nouns.PHONEMES[x] for x in form).strip() for form in self.network.forms]
        by_sound = collections.defaultdict(list)
        for word, form in zip(self.data.words, forms, strict=True):
            by_sound[form].append(word)
        said = predict("name", [self.data.stimuli("train", np.arange(len(forms)))])["phonemes"]
        return [
            Trial([word], [word] if sounds == form else by_sound[sounds])
            for word, form, sounds in zip(self.data.words, forms, said, strict=True)
        ]

    def abilities(self) -> dict[str, Ability]:
        return {
            "name": Ability(self._name, chooses_words=True),
            "pronounce": Ability(self._pronounce, chooses_words=True),
            "select": Ability(self._select),
            "retrieve": Ability(self._retrieve),
            "articulate": Ability(self._articulate, chooses_words=True),
        }

    def endpoints(self, serving: Serving) -> Endpoints:
        def serve(word: tf.Tensor, inference_dropout: tf.Tensor, seed: tf.Tensor) -> Tensors:
            matches = word[:, None] == tf.constant(self.data.words)
            is_known, words = tf.reduce_any(matches, 1), tf.argmax(matches, 1, tf.int32)
            hooks = serving.hooks(tf.cast(words, tf.int64), inference_dropout, seed)
            said = self._name({"words": words}, hooks, 1)["phonemes"]
            return {"phonemes": tf.where(is_known, said, "")}

        return serving.plain_and_lesioned(serve, word=tf.string)

    def _name(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        forms = self.network.form_of(self._select(stimuli, hooks, beam_size)["word"])
        return self._pronounce({"forms": forms}, hooks, beam_size)

    def _pronounce(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        intruders = self._retrieve(stimuli, hooks, beam_size)["intruder"]
        forms = tf.where(
            intruders[:, None] == NO_WORD, stimuli["forms"], self.network.form_of(intruders)
        )
        return self._articulate({"forms": forms}, hooks, beam_size)

    def _select(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        """From `words`, or from `recognized`: how likely a picture is to show each noun."""
        if "recognized" in stimuli:
            meanings = tf.math.l2_normalize(stimuli["recognized"] @ self.network.meanings, 1)
        else:
            meanings = tf.gather(self.network.meanings, stimuli["words"])
        return {"word": self.network.select(meanings, hooks)}

    def _retrieve(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        return {"intruder": self.network.intruder(stimuli["forms"], hooks)}

    def _articulate(self, stimuli: Tensors, hooks: Hooks, beam_size: int) -> Tensors:
        said = self.network.articulate(stimuli["forms"], hooks)
        text = tf.strings.reduce_join(tf.gather(nouns.PHONEMES, said), 1, separator=" ")
        return {"phonemes": tf.strings.strip(text)}

    @functools.cached_property
    def _cumulative(self) -> np.ndarray:
        return np.cumsum(self.data.frequencies)

    @functools.cached_property
    def _other_forms(self) -> np.ndarray:
        return nouns.encode(self.data.other_sounds)
