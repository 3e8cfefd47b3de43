import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Lesion, Site
from tfdegen.lesion.hooks import Hooks, attach
from tfdegen.nn import decoding
from tfdegen.nn.captioner import Captioner

FEATURES = np.random.default_rng(0).normal(size=(5, 6)).astype(np.float32)
ROWS = np.arange(5, dtype=np.int32)


def captioner(words=7, **options):
    keras.utils.set_random_seed(3)
    network = Captioner(config.Decoder(units=8, embedding_size=4, **options), words, 6)
    for weight in network.weights:
        weight.assign(3 * weight)
    return network


def damage(rate=0.0, count=5):
    sites = dict.fromkeys(["features", "first_state", "embedding", "state", "output"], Site(0))
    return Hooks(
        attach([Lesion("dropout", rate, "*", seed=1)], sites), tf.range(count, dtype=tf.int64)
    )


def word_by_word(network, targets, lengths, harm):
    """The plain padded loop, with TensorFlow's own gradient."""
    context, previous, total = network.begin(FEATURES, harm), tf.zeros(5, tf.int32), 0
    for step in range(targets.shape[1]):
        logits, context = network.step(previous, context, harm, ROWS, step)
        previous = targets[:, step]
        surprisal = -tf.gather(tf.nn.log_softmax(logits), previous, batch_dims=1)
        total += surprisal * np.float32(step < lengths)
    return total


@pytest.mark.parametrize("cell", ["gru", "lstm"])
@pytest.mark.parametrize(("rate", "every_step"), [(0.0, False), (0.3, True)])
def test_packed_training_equals_the_padded_loop_in_loss_and_gradient(cell, rate, every_step):
    network = captioner(cell=cell, image_at_every_step=every_step, habituation=every_step)
    targets = np.random.default_rng(1).integers(1, 7, (5, 6), np.int32)
    lengths = np.array([2, 6, 0, 4, 2], np.int32)

    def with_gradients(losses_of):
        with tf.GradientTape() as tape:
            losses = losses_of()
        return [
            losses,
            *map(tf.convert_to_tensor, tape.gradient(losses, network.trainable_weights)),
        ]

    packed = tf.function(with_gradients)(
        lambda: network.surprisal(FEATURES, targets, lengths, damage(rate))
    )
    padded = with_gradients(lambda: word_by_word(network, targets, lengths, damage(rate)))
    for ours, plain in zip(packed, padded, strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-3, atol=1e-4)


def test_greedy_search_takes_the_likeliest_word_and_a_beam_of_one_is_greedy():
    network, harm = captioner(max_words=6), damage(0.2)
    context, previous, expected = network.begin(FEATURES, harm), tf.zeros(5, tf.int32), []
    for step in range(7):
        logits, context = network.step(previous, context, harm, ROWS, step)
        previous = tf.argmax(logits, 1, tf.int32)
        expected.append(previous)
    expected = np.transpose(expected) * np.cumprod(np.transpose(expected) > 0, 1)
    assert len(set(np.count_nonzero(expected, 1))) > 1
    np.testing.assert_array_equal(decoding.greedy(network, FEATURES, harm), expected)
    np.testing.assert_array_equal(decoding.beam_search(network, FEATURES, harm, 1), expected)


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_a_wide_beam_finds_the_best_of_all_captions(penalty):
    network = captioner(words=3, max_words=3, length_penalty=penalty)
    every = np.array(
        [t for t in itertools.product(range(3), repeat=4) if 0 not in np.trim_zeros(t, "b")],
        np.int32,
    )
    lengths = np.minimum(np.count_nonzero(every, 1) + 1, 4).astype(np.int32)
    found = decoding.beam_search(network, FEATURES, damage(), 27).numpy()
    for features, caption in zip(FEATURES, found, strict=True):
        repeated = np.tile(features, (len(every), 1))
        surprisal = network.surprisal(repeated, every, lengths, damage(0, len(every))).numpy()
        np.testing.assert_array_equal(caption, every[np.argmin(surprisal / lengths**penalty)])


def test_a_caption_that_ends_at_the_limit_is_not_over_length():
    spelt = decoding.spell(tf.constant([[1, 1, 0], [1, 1, 1], [0, 0, 0]]), tf.constant(["", "a"]))
    assert spelt["caption"].numpy().tolist() == [b"a a", b"a a", b""]
    assert spelt["over_length"].numpy().tolist() == [False, True, False]
