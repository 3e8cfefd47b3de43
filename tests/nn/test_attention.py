import keras
import numpy as np
import scipy.special
import tensorflow as tf

from tfdegen import config
from tfdegen.lesion import Lesion
from tfdegen.lesion.hooks import Hooks, attach
from tfdegen.nn import decoding
from tfdegen.nn.captioner import Captioner

GENERATOR = np.random.default_rng(0)
GRID = GENERATOR.normal(3, 2, size=(4, 2, 3, 5)).astype(np.float32)
FEATURES = GRID.mean((1, 2)), GRID
ROWS = np.arange(4, dtype=np.int32)


def captioner():
    keras.utils.set_random_seed(3)
    model = config.Decoder(units=8, embedding_size=4, attention_units=7, attention_heads=2)
    network = Captioner(model, 9, 5, grid=(2, 3, 5))
    for weight in network.trainable_weights:
        weight.assign(weight + np.random.default_rng(1).normal(0, 0.3, weight.shape))
    network.attention.standardize(GRID)
    return network


def hooks(network, *lesions, examples=ROWS):
    return Hooks(attach(lesions, network.sites()), tf.cast(examples, tf.int64))


def test_attention_follows_its_equations_and_a_removed_cell_is_not_seen():
    network, hidden = captioner(), GENERATOR.normal(size=(4, 8)).astype(np.float32)
    layer, cells = network.attention, GRID.reshape(4, 6, 5)
    standard = 0.5 * (cells - cells.mean((0, 1))) / cells.std((0, 1))
    values = np.maximum(standard @ layer.values.kernel.numpy() + layer.values.bias.numpy(), 0)
    keys = values @ layer.keys.kernel.numpy() + layer.positions.numpy()
    queries = (hidden @ layer.queries.kernel.numpy() + layer.queries.bias.numpy()).reshape(4, 2, 64)
    weights = scipy.special.softmax(np.einsum("nhd,ncd->nhc", queries, keys) / 8, -1)
    weights[..., 4] = 0
    expected = hidden + (weights @ values).reshape(4, -1) @ layer.mix.kernel.numpy()

    removal = hooks(network, Lesion("removal", site="attention", units=(4,)))
    found = layer.attend(hidden, layer.read(GRID, removal), removal, ROWS, 0)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_training_on_all_words_at_once_equals_decoding_word_by_word():
    network = captioner()
    damage = hooks(network, Lesion("dropout", 0.3, "*"))
    targets, lengths = GENERATOR.integers(1, 9, (4, 5), np.int32), np.array([2, 5, 0, 4], np.int32)
    context, previous, total = network.begin(FEATURES, damage), tf.zeros(4, tf.int32), 0
    for step in range(5):
        logits, context = network.step(previous, context, damage, ROWS, step)
        previous = targets[:, step]
        total -= tf.nn.log_softmax(logits).numpy()[ROWS, previous] * (step < lengths)
    packed = tf.function(lambda: network.surprisal(FEATURES, targets, lengths, damage))()
    np.testing.assert_allclose(packed, total, rtol=1e-4)


def test_a_lesioned_beam_does_not_depend_on_the_other_pictures():
    network, lesion = captioner(), Lesion("dropout", 0.3, "*")

    @tf.function(autograph=False, reduce_retracing=True)
    def search(features, examples):
        return decoding.beam_search(network, features, hooks(network, lesion, examples=examples), 3)

    together = search(FEATURES, ROWS).numpy()
    assert len(np.unique(together, axis=0)) > 1
    chosen = np.array([3, 1], np.int32)
    apart = search(tuple(each[chosen] for each in FEATURES), chosen)
    np.testing.assert_array_equal(apart, together[chosen])
