"""Judges a caption by passing messages among a picture's slots.

Each word has a meaning for objects, and one for pairs of objects. The recurrent state gates the
words into roles, and a role's test is the sum of its words' meanings. So "square" is learnt once,
wherever in a sentence it stands. With h the state of a slot, each head of a round computes

    a[i] = present[i] · σ(one noun's test · object[i] + A h[i])
    b[j] = present[j] · σ(another noun's test · object[j] + B h[j])
    m[i] = a[i] · Σ b[j] · σ(a relation's test · pair[i, j] + Q h[i] + K h[j]),  over j ≠ i
    h[i] ← h[i] + MLP(h[i], m[i]; caption)

Sigmoids, unlike a softmax, add up to a count: "how many squares are to the left of this one?"
"""

import keras
import numpy as np
import tensorflow as tf

from tfdegen.lesion import Site
from tfdegen.lesion.hooks import Hooks
from tfdegen.nn.network import dense, matrices
from tfdegen.nn.recurrence import Packing
from tfdegen.nn.slots import Slots, damaged_slots
from tfdegen.shapeworld import COLOR_NAMES, SHAPE_NAMES

_ROUNDS, _WIDTH, _HIDDEN = 3, 48, 64
# Tests of an object, and in each round of a pair; and counts at the end.
_HEADS, _COUNTS = 12, 16
_NOUN_SIZE = len(SHAPE_NAMES) + len(COLOR_NAMES) + 1
_COMPARISONS, _PAIR_SIZE = 11, 32


class Reasoner(keras.layers.Layer):
    """Slots of N pictures, and K captions for each, to [N × K, `outputs`]."""

    outputs = 2 * _HIDDEN

    def __init__(self, slots: int, embedding_size: int, units: int) -> None:
        super().__init__(name="reasoner")
        self.slots = slots
        self.meanings = dense("word_meanings", embedding_size, _NOUN_SIZE + _PAIR_SIZE)
        self.gates = dense("word_roles", units, (1 + _ROUNDS) * _HEADS)
        self.pair = dense("pair_features", _COMPARISONS, _PAIR_SIZE - _COMPARISONS - 1)
        self.start = dense("slot_start", _HEADS, _WIDTH)
        self.rounds = [_Round(f"round_{number}", slots, units) for number in range(_ROUNDS)]
        self.counter = dense("slot_counter", _WIDTH, _COUNTS)
        self.mixer = _Modulated(
            "count_mixer", 2 * (_COUNTS + _ROUNDS * _HEADS), self.outputs, units
        )

    def sites(self) -> dict[str, Site]:
        return {each.name: Site(_WIDTH, matrices(each)) for each in self.rounds}

    def judge(
        self,
        seen: Slots,
        vectors: tf.Tensor,
        states: tf.Tensor,
        captions: tf.Tensor,
        packing: Packing,
        hooks: Hooks,
    ) -> tf.Tensor:
        """`vectors` and `states` are the packed words', and `captions` is [N × K, units]."""
        pictures, rows = tf.shape(seen.shape)[0], tf.range(tf.shape(captions)[0])
        shape, color = tf.nn.softmax(seen.shape), tf.nn.softmax(seen.color)
        present = tf.sigmoid(seen.presence)
        for_nouns, for_pairs = tf.split(self.gates(states), [_HEADS, _ROUNDS * _HEADS], 1)
        gates = tf.sigmoid(for_nouns + _leanings(packing)), tf.sigmoid(for_pairs - 1)
        meanings = tf.split(self.meanings(vectors), [_NOUN_SIZE, _PAIR_SIZE], 1)
        noun_tests, pair_tests = (
            tf.matmul(packing.unpack(gate), packing.unpack(meaning), transpose_a=True)
            for gate, meaning in zip(gates, meanings, strict=True)
        )

        def results(tests: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
            by_picture = tf.reshape(tests, [pictures, -1, tests.shape[2]])
            products = tf.matmul(by_picture, features, transpose_b=True)
            return tf.reshape(products, [-1, tests.shape[1], features.shape[1]])

        nouns = tf.concat([3 * shape, 3 * color, tf.ones_like(present)], 2)
        fits = results(noun_tests, nouns)
        hidden = self.start(tf.reshape(tf.transpose(tf.tanh(fits / 2), [0, 2, 1]), [-1, _HEADS]))
        related = results(pair_tests, self._pairs(seen, shape, color))
        present = tf.repeat(tf.transpose(present, [0, 2, 1]), tf.size(rows) // pictures, axis=0)
        totals = []
        for number, logits in enumerate(tf.split(related, _ROUNDS, 1)):
            each = self.rounds[number]
            # Each round pairs the nouns' roles differently.
            ends = tf.concat([fits, tf.roll(fits, 4 + 2 * number, 1)], 1)
            messages = each.messages(hidden, ends, logits, present)
            hidden += each.change_of(hidden, messages, captions)
            hidden = damaged_slots(hooks, each.name, hidden, rows, self.slots)
            totals.append(tf.reduce_sum(messages, 2)[:, None])
        passes = tf.reshape(tf.sigmoid(self.counter(hidden) - 1), [-1, self.slots, _COUNTS])
        counts = tf.concat([tf.matmul(present, passes), *totals], 2)
        # A difference of logarithms is a ratio, which is what "most" and "all" are about.
        amounts = tf.concat([counts / 2, tf.math.log(counts + 0.25)], 2)
        return self.mixer.mix(amounts, captions)

    def _pairs(self, seen: Slots, shape: tf.Tensor, color: tf.Tensor) -> tf.Tensor:
        """[N, slots², features]: how each slot compares with each."""
        gap = 5 * (seen.centre[:, :, None] - seen.centre[:, None])
        distance = tf.sqrt(tf.reduce_sum(tf.square(gap), 3, keepdims=True) + 1e-4)
        degrees = tf.tanh(2 * (seen.degrees[:, :, None] - seen.degrees[:, None]))
        behind, in_front = tf.split(tf.sigmoid(seen.depth), 2, 2)
        factors = (shape, shape), (color, color), (behind, in_front), (in_front, behind)
        products = tf.stack([tf.matmul(*each, transpose_b=True) for each in factors], 3)
        parts = [gap, tf.abs(gap) - 1, distance - 2, 2 * degrees, 3 * products - 1]
        given = tf.reshape(tf.concat(parts, 3), [-1, self.slots**2, _COMPARISONS])
        return tf.concat([given, tf.tanh(self.pair(given)), tf.ones_like(given[..., :1])], 2)


def _leanings(packing: Packing) -> tf.Tensor:
    """[words, roles]: each noun's role leans to one part of the sentence.

    With roles that start alike, "A is above B" looks like "B is above A" for thousands of steps.
    """
    lengths = tf.gather(tf.math.bincount(packing.rows), packing.rows)
    places = (tf.cast(packing.steps, tf.float32) + 0.5) / tf.cast(lengths, tf.float32)
    return 3 * tf.exp(-tf.square(4 * (places[:, None] - np.linspace(0.1, 0.9, _HEADS)))) - 2.5


class _Modulated(keras.layers.Layer):
    """A rectified layer whose units the caption scales and shifts."""

    def __init__(self, name: str, inputs: int, outputs: int, units: int) -> None:
        super().__init__(name=name)
        self.layer = dense(f"{name}_layer", inputs, outputs, use_bias=False)
        self.modulation = dense(f"{name}_modulation", units, 2 * outputs)

    def mix(self, values: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        """[captions, rows, inputs] to [captions × rows, outputs]."""
        scale, shift = tf.split(self.modulation(captions)[:, None], 2, 2)
        mixed = self.layer(tf.reshape(values, [-1, values.shape[2]]))
        mixed = tf.reshape(mixed, [-1, values.shape[1], self.layer.units]) * (1 + scale) + shift
        return tf.nn.relu(tf.reshape(mixed, [-1, self.layer.units]))


class _Round(keras.layers.Layer):
    def __init__(self, name: str, slots: int, units: int) -> None:
        super().__init__(name=name)
        self.slots = slots
        self.ends = dense(f"{name}_ends", _WIDTH, 4 * _HEADS)
        self.mixer = _Modulated(f"{name}_mixer", _WIDTH + _HEADS, _HIDDEN, units)
        self.change = dense(f"{name}_change", _HIDDEN, _WIDTH)
        # Products with these spread slots over pairs and add pairs up. Broadcasting is far slower.
        first, second = np.eye(slots, dtype=np.float32)[np.indices((slots, slots)).reshape(2, -1)]
        self._to_pairs, self._to_second = np.concatenate([first.T, second.T]), second.T
        self._over_others = first * (1 - second)

    def messages(
        self, hidden: tf.Tensor, fits: tf.Tensor, logits: tf.Tensor, present: tf.Tensor
    ) -> tf.Tensor:
        """[captions, heads, slots].

        Args:
            hidden: [captions × slots, width].
            fits: [captions, 2 × heads, slots], the nouns' tests of receivers and of senders.
            logits: [captions, heads, slots²], the tests of pairs.
            present: [captions, 1, slots].
        """
        slots = self.slots
        ends = tf.transpose(tf.reshape(self.ends(hidden), [-1, slots, 4 * _HEADS]), [0, 2, 1])
        gates, terms = tf.split(ends, 2, 1)
        receivers, senders = tf.split(tf.sigmoid(gates + fits) * present, 2, 1)
        spread = tf.matmul(tf.reshape(terms, [-1, 2 * slots]), self._to_pairs)
        passes = tf.sigmoid(tf.reshape(logits, [-1, slots**2]) + spread)
        passes *= tf.matmul(tf.reshape(senders, [-1, slots]), self._to_second)
        return receivers * tf.reshape(tf.matmul(passes, self._over_others), [-1, _HEADS, slots])

    def change_of(self, hidden: tf.Tensor, messages: tf.Tensor, captions: tf.Tensor) -> tf.Tensor:
        by_slot = tf.reshape(hidden, [-1, self.slots, _WIDTH]), tf.transpose(messages, [0, 2, 1])
        return self.change(self.mixer.mix(tf.concat(by_slot, 2), captions))
