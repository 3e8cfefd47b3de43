"""A network that names aloud: from a meaning to a word, to that word's form, to its phonemes."""

import numpy as np
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.cells import CELLS
from tfdegen.nn.network import Network, dense, matrices

# In place of a word's number, when none is chosen.
NO_WORD = -1
# The phoneme that ends a word, and fills the slots after it.
END = 0
# The first activations are this soft when they reach the sounds.
_SPREAD_TEMPERATURE = 0.05


class Namer(Network):
    """Three stages, each of which passes on a single choice. Names in brackets are lesion sites.

    Selection. A meaning m activates the words, the words their sounds, and the sounds the words
    again, so that words of like sound compete as well as words of like meaning:

        d = [meaning](m) K
        f = [feedback](softmax(d / 0.05) S Sᵀ)
        a = [words](d + g f (1 − d) + r)

    The resting levels r are learnt, and average 1. The most active word wins, unless it is under a
    threshold or level with the next, when nothing is said.

    Retrieval. The word's form is a coarse vector for each phoneme. It is fed back to the stored
    forms, and one that is nearer to [sound_form](form) than the word's own takes its place.

    Articulation. A finer vector for each phoneme makes a plan, which a recurrent cell says:

        hₜ = [state](cell([sound_plan](plan)ₜ, embedding(phonemeₜ₋₁), hₜ₋₁))
        phonemeₜ = argmax([output](hₜ) W + b)

    The slots after a word's end are empty. Noise is in proportion to the activity at its site, so a
    long word gets more of it on each phoneme.

    Args:
        settings: its sizes and constants.
        forms: [words, slots] phonemes, each row filled out with `END`.
        phonemes: how many there are, with `END`.
        sound_features: [words, features] rows of unit length, which are S.
    """

    def __init__(
        self, settings: config.Namer, forms: np.ndarray, phonemes: int, sound_features: np.ndarray
    ) -> None:
        super().__init__("namer")
        self.settings, self.forms = settings, forms
        words, size = len(forms), settings.phoneme_size
        fixed = {"initializer": "zeros", "trainable": False, "autocast": False}
        self.meanings = self.add_weight((words, settings.meaning_size), name="meanings", **fixed)
        self.kernel = self.add_weight((settings.meaning_size, words), name="kernel", **fixed)
        self.sounds = self.add_weight(sound_features.shape, name="sounds", **fixed)
        self.sounds.assign(sound_features)
        self.log_prior = self.add_weight((words,), "zeros", name="log_prior")
        self.phoneme_vectors = self.add_weight((phonemes, size), name="phoneme_vectors")
        self.embeddings = self.add_weight((phonemes, size), name="embeddings")
        self.cell = CELLS[settings.cell](settings.units, settings.train_dropout, name="cell")
        self.cell.build((None, 2 * size))
        self.readout = dense("readout", settings.units, phonemes)

    def sites(self) -> dict[str, Site]:
        words, slots = self.forms.shape
        size, units = self.settings.phoneme_size, self.settings.units
        return {
            "meaning": Site(self.settings.meaning_size, [self.meanings]),
            "feedback": Site(words, [self.sounds]),
            "words": Site(words, [self.kernel]),
            "sound_form": Site(slots * self.settings.form_size),
            "sound_plan": Site(slots * size, [self.cell.kernel]),
            "state": Site(units, self.cell.recurrent_kernels),
            "output": Site(units, matrices(self.readout)),
        }

    def set_meanings(self, meanings: np.ndarray) -> None:
        """Each word is joined most strongly to its own meaning, a row of unit length."""
        self.meanings.assign(meanings)
        self.kernel.assign(meanings.T)

    def select(self, meanings: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """[N, meaning_size] meanings to [N] words, or `NO_WORD`."""
        settings = self.settings
        drive = hooks("meaning", meanings) @ self.kernel
        sounds = tf.nn.softmax(drive / _SPREAD_TEMPERATURE) @ self.sounds
        feedback = hooks("feedback", tf.matmul(sounds, self.sounds, transpose_b=True))
        resting = 1 + settings.frequency_weight * (self.log_prior - tf.reduce_mean(self.log_prior))
        active = hooks("words", drive + settings.feedback * feedback * (1 - drive) + resting)
        best, winners = tf.math.top_k(active, 2)
        is_clear = (best[:, 0] > settings.threshold) & (best[:, 0] - best[:, 1] > settings.margin)
        return tf.where(is_clear, winners[:, 0], NO_WORD)

    def form_of(self, words: tf.Tensor) -> tf.Tensor:
        """[N] words to [N, slots] phonemes. `NO_WORD` has none."""
        forms = tf.gather(self.forms, tf.maximum(words, 0))
        return tf.where(words[:, None] == NO_WORD, END, forms)

    def filled(self, forms: tf.Tensor) -> tf.Tensor:
        """[N, slots]: 1 for each phoneme and for the end, and 0 after that."""
        return tf.sequence_mask(tf.math.count_nonzero(forms, 1) + 1, forms.shape[1], tf.float32)

    def intruder(self, forms: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """For [N, slots] phonemes: the word whose form displaces them, or `NO_WORD`."""
        own, stored = (self._code(each, self.settings.form_size) for each in (forms, self.forms))
        heard = hooks("sound_form", own)
        # Half the squared distance, negated, less the part that is the same for every form.
        nearness = tf.matmul(heard, stored, transpose_b=True) - tf.reduce_sum(stored**2, 1) / 2
        best, words = tf.math.top_k(nearness)
        is_displaced = best[:, 0] > tf.reduce_sum((heard - own / 2) * own, 1)
        return tf.where(is_displaced & (forms[:, 0] != END), words[:, 0], NO_WORD)

    def articulate(self, forms: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """[N, slots] phonemes to those that are said, in the same shape."""
        plan, count, slots = self._plan(forms, hooks), tf.shape(forms)[0], self.forms.shape[1]

        def say(
            step: tf.Tensor, rows: tf.Tensor, last: tf.Tensor, states: list, said: tf.Tensor
        ) -> tuple:
            logits, states = self._step(
                tf.gather(plan[:, step], rows), last, states, hooks, rows, step
            )
            phonemes = tf.argmax(hooks.before_choice(logits, rows, step), 1, tf.int32)
            said = tf.tensor_scatter_nd_update(said, tf.stack([rows, rows * 0 + step], 1), phonemes)
            going = tf.where(phonemes != END)[:, 0]
            kept = tf.nest.map_structure(
                lambda each: tf.gather(each, going), (rows, phonemes, states)
            )
            return step + 1, *kept, said

        rows = tf.boolean_mask(tf.range(count), forms[:, 0] != END)
        start = 0, rows, rows * 0 + END, self._first_states(tf.size(rows)), tf.zeros_like(forms)
        return tf.while_loop(
            lambda step, rows, *_: (step < slots) & (tf.size(rows) > 0), say, start
        )[-1]

    def word_logits(self, meanings: tf.Tensor, normal: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """For training, with standard Gaussian noise `normal` of the shape of the meanings.

        Under noise of variance v, the best resting level is v × log frequency. So the variance is
        `frequency_weight`, and these logits are the posterior's.
        """
        variance = self.settings.frequency_weight
        drive = hooks("meaning", meanings + variance**0.5 * normal) @ self.kernel
        return hooks("words", drive + 1) / variance + self.log_prior

    def phoneme_logits(self, forms: tf.Tensor, noise: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        """For training: [N, steps, phonemes] given the right phonemes so far, and a noisy plan."""
        plan, count = self._plan(forms, hooks) + noise, tf.shape(forms)[0]
        previous = tf.pad(forms, [(0, 0), (1, 0)], constant_values=END)
        states, logits = self._first_states(count), []
        for step in range(forms.shape[1]):
            scores, states = self._step(plan[:, step], previous[:, step], states, hooks, None, step)
            logits.append(scores)
        return tf.stack(logits, 1)

    def _code(self, forms: tf.Tensor, size: int) -> tf.Tensor:
        """[N, slots × size]: the first `size` values of each phoneme's vector, and of the end's.

        Each has a root mean square of 1, so that training cannot outgrow the noise.
        """
        vectors = tf.math.l2_normalize(self.phoneme_vectors[:, :size], 1) * size**0.5
        code = tf.gather(vectors, forms) * self.filled(forms)[:, :, None]
        return tf.reshape(code, [-1, self.forms.shape[1] * size])

    def _plan(self, forms: tf.Tensor, hooks: Hooks) -> tf.Tensor:
        size = self.settings.phoneme_size
        plan = hooks("sound_plan", self._code(forms, size))
        return tf.reshape(plan, [-1, self.forms.shape[1], size])

    def _first_states(self, count: tf.Tensor) -> list[tf.Tensor]:
        return [tf.zeros([count, self.cell.units])] * self.cell.state_count

    def _step(
        self,
        planned: tf.Tensor,
        last: tf.Tensor,
        states: list[tf.Tensor],
        hooks: Hooks,
        rows: tf.Tensor | None,
        step: tf.Tensor | int,
    ) -> tuple[tf.Tensor, list[tf.Tensor]]:
        heard = tf.gather(self.embeddings, last)
        inputs = tf.concat([planned, heard], 1)
        states = self.cell.step(
            self.cell.project(inputs), states, lambda state: hooks("state", state, rows, step)
        )
        return self.readout(hooks("output", states[0], rows, step)), states
