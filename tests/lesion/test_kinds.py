import random

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.toys import ask
from tfdegen import evaluations, models
from tfdegen.errors import UserError
from tfdegen.lesion import KINDS, Lesion, weights
from tfdegen.lesion.hooks import Hooks, attach

ROWS = np.arange(60)
SITES = ("features", "first_state", "embedding", "state", "output")


def every_lesion(strength):
    return [
        Lesion(name, strength * (4 if kind.strongest > 1 else 1), site, schedule, seed=5)
        for name, kind in KINDS.items()
        for site in (["output"] if kind.target == "choice" else SITES)
        for schedule in kind.schedules
        # VGG16's weights are not part of the run.
        if not (site == "features" and kind.target == "weights")
    ]


def captions(model, lesion, rows=ROWS):
    return ask(model, "test", rows, lesion)["caption"].tolist()


def on_ones(model, *lesions, step=0):
    """What the lesions do to the states of 60 examples."""
    hooks = Hooks(attach(lesions, model.sites()), tf.constant(ROWS))
    return hooks("state", tf.ones([60, 32]), step=step).numpy()


def test_strength_zero_is_the_intact_network(toy_model):
    intact = captions(toy_model, Lesion())
    for lesion in every_lesion(0):
        assert captions(toy_model, lesion) == intact, lesion
        assert np.all(on_ones(toy_model, lesion) == 1)


def test_every_lesion_acts_whatever_the_batch_and_leaves_no_mark(toy_run):
    """The toy gets pictures unlike any that it learnt, which it has no safe margin for."""
    model, generator = models.load_run(toy_run), np.random.default_rng(0)
    features = np.zeros((60, 4096), np.float32)
    features[:, :16] = generator.random((60, 16))

    def said(lesion, rows=ROWS):
        batch = {"features": features[rows], "keys": rows}
        return model.predict("describe", [batch], lesion)["caption"].tolist()

    intact, order = said(None), generator.permutation(60)
    for lesion in every_lesion(0.95):
        whole = said(lesion)
        assert whole != intact, lesion
        for rows in (order[:1], order[1:8], order[8:]):
            assert said(lesion, rows) == [whole[row] for row in rows], lesion
    assert said(None) == intact


def test_one_graph_serves_every_strength_and_patient(toy_run):
    model = models.load_run(toy_run)
    for seed, strength in enumerate([0.1, 0.5, 0.9]):
        captions(model, Lesion("dropout", strength, seed=seed))
    assert model._graph.cache_info().misses == 1


def test_two_lesions_of_one_site_both_act_with_their_own_draws(toy_model):
    half = Lesion("dropout_unscaled", 0.5)
    assert on_ones(toy_model, half, half).mean() == pytest.approx(0.25, abs=0.03)
    assert np.all(
        on_ones(toy_model, half, Lesion("attenuation", 0.5)) == on_ones(toy_model, half) / 2
    )


def test_activations_are_recorded_after_the_lesion(toy_model):
    stimuli, cell = toy_model.data.stimuli("test", ROWS[:5]), toy_model.task.network.recurrence.cell
    found = toy_model.activations("state", "describe", stimuli, Lesion("removal", units=(3,)))
    lengths = [
        len(text.split()) + 1
        for text in captions(toy_model, Lesion("removal", units=(3,)), ROWS[:5])
    ]
    assert np.bincount(found.examples).tolist() == lengths
    assert found.steps[: lengths[0]].tolist() == list(range(lengths[0]))
    assert found.values.shape[1] == cell.units
    assert np.flatnonzero(~found.values.any(0)).tolist() == [3]


def test_a_trained_cell_in_a_keras_rnn_gives_the_products_states(toy_run):
    model = models.load_run(toy_run)
    network, stimuli = model.task.network, model.data.stimuli("test", ROWS[:4])
    stimuli["sentences"] = np.array(["a red cat sits on a mat"] * 4, object)
    lesion = Lesion("dropout", 0.4, seed=7)
    first, words, states = (
        model.activations(site, "surprisal", stimuli, lesion).values
        for site in ("first_state", "embedding", "state")
    )
    said = captions(model, lesion)

    cell = network.recurrence.cell
    cell.inference_dropout = 0.4
    layer = keras.layers.RNN(cell.keyed(stimuli["keys"], seed=7), return_sequences=True)
    ours = layer(words.reshape(4, 8, -1), initial_state=[tf.constant(first), tf.zeros([4, 1])])
    np.testing.assert_allclose(ours, states.reshape(4, 8, -1), atol=1e-5)
    assert np.mean(states == 0) == pytest.approx(0.4, abs=0.05)
    # The flag alone is the paper's lesion.
    assert captions(model, Lesion(seed=7)) == said


def test_loading_a_run_leaves_the_global_generators_alone(toy_run):
    before = np.random.get_state()[1].tolist(), random.getstate()
    models.load_run(toy_run)
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before


@pytest.mark.parametrize(
    ("schedule", "by_step", "by_example"),
    [("step", True, True), ("utterance", False, True), ("patient", False, False)],
)
def test_what_each_schedule_holds_fixed(toy_model, schedule, by_step, by_example):
    lesion = Lesion("dropout", 0.5, schedule=schedule)
    first = on_ones(toy_model, lesion)
    assert np.any(first != on_ones(toy_model, lesion, step=1)) == by_step
    assert np.any(first != first[0]) == by_example
    assert np.any(first != on_ones(toy_model, lesion.patient(1)))


@pytest.mark.parametrize("kind", ["dropout", "random_removal", "removal", "pruning"])
def test_each_progressive_stage_contains_the_one_before(toy_model, kind):
    def lost(strength):
        lesion = Lesion(kind, strength, schedule="progressive")
        changed = weights.changed([lesion], toy_model.sites())
        return (changed[0][1].numpy() if changed else on_ones(toy_model, lesion)) == 0

    early, late = lost(0.25), lost(0.6)
    assert 0 < early.sum() < late.sum()
    assert np.all(late[early])


def test_the_size_of_each_kind(toy_model):
    def values(kind, strength, **rest):
        return on_ones(toy_model, Lesion(kind, strength, **rest))

    assert set(values("dropout", 0.75).ravel()) == {0, 4}
    assert set(values("dropout_unscaled", 0.75).ravel()) == {0, 1}
    assert values("dropout_unscaled", 0.75).mean() == pytest.approx(0.25, abs=0.03)
    assert values("noise", 0.5).std() == pytest.approx(0.5, abs=0.03)
    assert np.all(values("attenuation", 0.25) == 0.75)
    assert np.all(values("random_removal", 0.25).sum(1) == 24)
    assert np.flatnonzero(values("removal", 0, units=(3, 9))[0] == 0).tolist() == [3, 9]
    for weight, value in weights.changed([Lesion("weight_noise", 0.5)], toy_model.sites()):
        size = np.sqrt(np.mean(weight.numpy() ** 2))
        assert np.std(value - weight.numpy()) / size == pytest.approx(0.5, abs=0.05)


def test_temperature_samples_from_the_softmax():
    logits, count = np.float32([2, 0, 1]), 20_000
    hooks = Hooks(attach([Lesion("temperature", 2)], {}), np.arange(count))
    chosen = hooks.before_choice(np.tile(logits, (count, 1)), np.arange(count), 0).argmax(1)
    np.testing.assert_allclose(np.bincount(chosen) / count, tf.nn.softmax(logits / 2), atol=0.01)


def test_the_top_ranked_features_are_those_that_carry_the_answer(toy_model):
    lesion = toy_model.with_units_named(Lesion("removal", 16 / 4096, "features")).first
    assert lesion.units == tuple(range(16))


def test_patients_take_turns(toy_model):
    lesion = Lesion("weight_noise", 2)
    answers = evaluations.Examination(toy_model, evaluations.choose([toy_model]), patients=7).ask(
        lesion
    )
    third = answers.take(answers.patients == 3)
    assert third.rows.tolist() == list(range(3, 60, 7))
    assert third["caption"].tolist() == captions(toy_model, lesion.patient(3), third.rows)


@pytest.mark.parametrize(
    ("lesion", "beam_size", "message"),
    [
        (Lesion("pruning", 0.5, "features"), 1, "needs weights"),
        (Lesion("removal", units=(32,)), 1, "units 0 to 31"),
        (Lesion("temperature", 1), 3, "no beam"),
    ],
)
def test_a_lesion_that_cannot_act_is_refused(toy_model, lesion, beam_size, message):
    with pytest.raises(UserError, match=message):
        toy_model.check(lesion, beam_size)
