import numpy as np
import pytest
import tensorflow as tf

from tfdegen.errors import UserError
from tfdegen.lesion import KINDS, SITES, Lesion
from tfdegen.nn import lesioning
from tfdegen.nn.damage import Damage
from tfdegen.tasks import examining

ROWS = np.arange(60)
WEIGHT_KINDS = ("pruning", "weight_noise")


def every_lesion(strength):
    # The toy's map from the image shrugs off weight noise of 4 on some processors.
    scales = {name: 4 if kind.strongest > 1 else 1 for name, kind in KINDS.items()}
    scales["weight_noise"] = 16
    return [
        Lesion(name, strength * scales[name], site, schedule, seed=5)
        for name, kind in KINDS.items()
        for site in (["output"] if name == "temperature" else SITES)
        for schedule in kind.schedules
        # VGG16's weights are not part of the run.
        if not (site == "features" and name in WEIGHT_KINDS)
    ]


def captions(task, lesion, rows=ROWS):
    return task.answer_rows("test", rows, examining.resolve(task, lesion))["caption"].tolist()


def on_ones(task, lesion, step=0):
    """What the lesion does to the states of 60 examples."""
    damage = Damage([lesioning.injury(task.network, lesion)], tf.constant(ROWS))
    return damage("state", tf.ones([60, 32]), step=step).numpy()


def test_strength_zero_is_the_intact_network(toy_task):
    intact = captions(toy_task, Lesion())
    for lesion in every_lesion(0):
        assert captions(toy_task, lesion) == intact, lesion
        assert np.all(on_ones(toy_task, lesion) == 1)


def test_every_lesion_acts_in_one_trace_whatever_the_batch_and_leaves_no_mark(toy_task):
    intact, order = captions(toy_task, Lesion()), np.random.default_rng(0).permutation(60)
    for lesion in every_lesion(0.95):
        whole = captions(toy_task, lesion)
        assert whole != intact, lesion
        for rows in (order[:1], order[1:8], order[8:]):
            assert captions(toy_task, lesion, rows) == [whole[row] for row in rows], lesion
    assert captions(toy_task, Lesion()) == intact
    assert toy_task._traces["respond", 1].experimental_get_tracing_count() == 1


@pytest.mark.parametrize(
    ("schedule", "by_step", "by_example"),
    [("step", True, True), ("utterance", False, True), ("patient", False, False)],
)
def test_what_each_schedule_holds_fixed(toy_task, schedule, by_step, by_example):
    lesion = Lesion("dropout", 0.5, schedule=schedule)
    first = on_ones(toy_task, lesion)
    assert np.any(first != on_ones(toy_task, lesion, step=1)) == by_step
    assert np.any(first != first[0]) == by_example
    assert np.any(first != on_ones(toy_task, lesion.patient(1)))


@pytest.mark.parametrize("kind", ["dropout", "random_removal", "removal", "pruning"])
def test_each_progressive_stage_contains_the_one_before(toy_task, kind):
    def lost(strength):
        lesion = examining.resolve(toy_task, Lesion(kind, strength, schedule="progressive"))
        changed = lesioning.changed_weights(toy_task.network, lesion)
        return (changed[0][1].numpy() if changed else on_ones(toy_task, lesion)) == 0

    early, late = lost(0.25), lost(0.6)
    assert 0 < early.sum() < late.sum()
    assert np.all(late[early])


def test_the_size_of_each_kind(toy_task):
    def values(kind, strength, **rest):
        return on_ones(toy_task, Lesion(kind, strength, **rest))

    assert set(values("dropout", 0.75).ravel()) == {0, 4}
    assert set(values("dropout_unscaled", 0.75).ravel()) == {0, 1}
    assert values("dropout_unscaled", 0.75).mean() == pytest.approx(0.25, abs=0.03)
    assert values("noise", 0.5).std() == pytest.approx(0.5, abs=0.03)
    assert np.all(values("attenuation", 0.25) == 0.75)
    assert np.all(values("random_removal", 0.25).sum(1) == 24)
    assert np.flatnonzero(values("removal", 0, units=(3, 9))[0] == 0).tolist() == [3, 9]
    for weight, value in lesioning.changed_weights(toy_task.network, Lesion("weight_noise", 0.5)):
        size = np.sqrt(np.mean(weight.numpy() ** 2))
        assert np.std(value - weight.numpy()) / size == pytest.approx(0.5, abs=0.05)


def test_temperature_samples_from_the_softmax(toy_task):
    logits, count = np.float32([2, 0, 1]), 20_000
    injury = lesioning.injury(toy_task.network, Lesion("temperature", 2))
    damage = Damage([injury], tf.range(count, dtype=tf.int64))
    chosen = damage.choose(tf.constant(np.tile(logits, (count, 1))), tf.range(count), 0)
    np.testing.assert_allclose(np.bincount(chosen) / count, tf.nn.softmax(logits / 2), atol=0.01)


def test_the_top_ranked_features_are_those_that_carry_the_answer(toy_task):
    lesion = examining.resolve(toy_task, Lesion("removal", 16 / 4096, "features"))
    assert lesion.units == tuple(range(16))


def test_patients_take_turns(toy_task):
    lesion = Lesion("weight_noise", 2)
    answers = examining.examine(toy_task, "test", 60, lesion, patients=7)
    third = answers[answers.patients == 3]
    assert third.rows.tolist() == list(range(3, 60, 7))
    assert third.outputs["caption"].tolist() == captions(toy_task, lesion.patient(3), third.rows)


@pytest.mark.parametrize(
    ("lesion", "beam_size", "message"),
    [
        (Lesion("pruning", 0.5, "features"), 1, "needs weights"),
        (Lesion("removal", units=(32,)), 1, "units 0 to 31"),
        (Lesion("temperature", 1), 3, "no beam"),
    ],
)
def test_a_lesion_that_cannot_act_is_refused(toy_task, lesion, beam_size, message):
    with pytest.raises(UserError, match=message):
        examining.resolve(toy_task, lesion, beam_size)
