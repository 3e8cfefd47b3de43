import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit as sigmoid

from tfdegen.nn.cells import GRUCell, LSTMCell

INPUTS = np.random.default_rng(0).normal(size=(6, 5, 3)).astype(np.float32)
both = pytest.mark.parametrize("kind", [GRUCell, LSTMCell])


def layer_of(cell):
    layer = keras.layers.RNN(cell, return_sequences=True)
    layer.build(INPUTS.shape)
    cell.bias.assign(np.random.default_rng(1).normal(size=cell.bias.shape))
    return layer


def gru_step(cell, x, h, c):
    u_z, u_r, u_h = np.split(cell.kernel.numpy(), 3, 1)
    w_z, w_r = np.split(cell.gate_kernel.numpy(), 2, 1)
    b_z, b_r, b_h = np.split(cell.bias.numpy(), 3)
    r = sigmoid(x @ u_r + h @ w_r + b_r)
    z = sigmoid(x @ u_z + h @ w_z + b_z)
    candidate = np.tanh(x @ u_h + (r * h) @ cell.candidate_kernel.numpy() + b_h)
    return z * h + (1 - z) * candidate, c


def lstm_step(cell, x, h, c):
    total = x @ cell.kernel.numpy() + h @ cell.recurrent_kernel.numpy() + cell.bias.numpy()
    i, f, g, o = np.split(total, 4, 1)
    c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
    return sigmoid(o) * np.tanh(c), c


@pytest.mark.parametrize(("kind", "step"), [(GRUCell, gru_step), (LSTMCell, lstm_step)])
@pytest.mark.parametrize("rate", [0, 0.4])
@pytest.mark.parametrize("traced", [False, True])
def test_cells_follow_the_equations_and_feed_back_the_dropped_state(kind, step, rate, traced):
    layer = layer_of(kind(40, inference_dropout=rate, seed=1))
    outputs = (tf.function(layer) if traced else layer)(INPUTS).numpy()
    h = c = np.zeros((6, 40))
    for time in range(5):
        h, c = step(layer.cell, INPUTS[:, time], h, c)
        h = h * (outputs[:, time] != 0) / (1 - rate)
        np.testing.assert_allclose(outputs[:, time], h, atol=1e-5)
    assert np.mean(outputs == 0) == pytest.approx(rate, abs=0.05)


def test_gru_is_keras_gru_without_reset_after():
    ours, stock = (
        layer_of(GRUCell(7)),
        keras.layers.GRU(7, reset_after=False, return_sequences=True),
    )
    stock.build(INPUTS.shape)
    cell = ours.cell
    stock.set_weights(
        [cell.kernel, np.hstack([cell.gate_kernel, cell.candidate_kernel]), cell.bias]
    )
    np.testing.assert_allclose(ours(INPUTS), stock(INPUTS), atol=1e-5)


@both
def test_masks_are_fresh_for_each_step_example_and_call(kind):
    layer = layer_of(kind(64, inference_dropout=0.5))
    masks = np.concatenate([layer(INPUTS).numpy() == 0 for _ in range(2)]).reshape(-1, 64)
    assert len(np.unique(masks, axis=0)) == len(masks)


@both
def test_train_dropout_acts_only_in_training_and_compounds(kind):
    layer = layer_of(kind(200, train_dropout=0.5, inference_dropout=0.2, seed=0))
    assert np.mean(layer(INPUTS, training=False) == 0) == pytest.approx(0.2, abs=0.03)
    assert np.mean(layer(INPUTS, training=True) == 0) == pytest.approx(0.6, abs=0.03)


@both
# Keras's RNN layer says this whatever its cell, though it does apply the mask.
@pytest.mark.filterwarnings("ignore:Layer 'rnn.*mask attached")
def test_padding_is_skipped_and_the_model_survives_saving(kind, tmp_path):
    model = keras.Sequential(
        [
            keras.Input((None,), dtype="int32"),
            keras.layers.Embedding(9, 3, mask_zero=True),
            keras.layers.RNN(kind(5, train_dropout=0.3)),
        ]
    )
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.layers[1].cell.train_dropout == 0.3
    expected = model(np.array([[3, 1]]))
    np.testing.assert_allclose(loaded(np.array([[3, 1, 0, 0]])), expected, atol=1e-6)


def test_a_bad_rate_is_echoed():
    with pytest.raises(ValueError, match=r"inference_dropout.*1\.5"):
        GRUCell(4, inference_dropout=1.5)


def test_a_new_rate_reaches_a_model_that_has_already_predicted():
    layer = keras.layers.RNN(GRUCell(200, seed=0), return_sequences=True)
    model = keras.Sequential([keras.Input((5, 3)), layer])
    for rate in (0, 0.5, 0):
        layer.cell.inference_dropout = rate
        assert np.mean(model.predict(INPUTS, verbose=0) == 0) == pytest.approx(rate, abs=0.03)
