"""A study's shortcuts change no answer."""

import numpy as np
import pytest

from tfdegen import evaluations, models, shapeworld
from tfdegen.evaluations.describing import DescribingScenes
from tfdegen.jobs.sweep import sweep
from tfdegen.lesion import Condition, Lesion, Series, Study
from tfdegen.models.run import RunModel

CONDITIONS = [
    Condition.of(each)
    for each in (
        Lesion(),
        Lesion("dropout", 0.3),
        Lesion("dropout", 0.6, seed=1),
        Lesion("random_removal", 0.3, "output"),
        Lesion("random_removal", 0.6, "output"),
        Lesion("pruning", 0.5),
        [Lesion("noise", 1, "features", "patient"), Lesion("temperature", 2)],
    )
]


@pytest.mark.parametrize("name", ["describing", "comprehension"])
def test_conditions_and_patients_that_share_a_batch_answer_as_they_do_alone(toy_model, name):
    asked = evaluations.choose([toy_model], name, count=10)
    together = evaluations.Examination(toy_model, asked, patients=3).ask_each(CONDITIONS[:5])
    for condition, answers in zip(CONDITIONS, together, strict=False):
        for place, patient in zip(answers.rows, answers.patients, strict=True):
            alone = asked.ask(
                lambda *call: toy_model.predict(*call, condition.patient(int(patient))),  # noqa: B023
                np.array([place]),
            )
            column = next(iter(alone))
            assert answers[column][place] == pytest.approx(alone[column][0], abs=1e-4)


def test_only_conditions_of_one_form_share_a_batch(toy_model):
    sharing = [toy_model.can_share(*pair) for pair in zip(CONDITIONS, CONDITIONS[1:], strict=False)]  # noqa: RUF007
    assert sharing == [False, True, False, True, False, False]
    assert not toy_model.can_share(CONDITIONS[5], CONDITIONS[5].patient(1))


def test_an_evaluation_that_asks_in_its_own_way_shares_no_batch():
    class Twice(DescribingScenes):
        def ask(self, predict, places):
            return predict("describe", self.stimuli(np.repeat(places, 2)))

    assert DescribingScenes.asks_in_order
    assert not Twice.asks_in_order


def test_no_search_asks_a_condition_twice(toy_run, tmp_path, monkeypatch):
    asked, original = [], RunModel._respond

    def respond(model, ability, stimuli, conditions, *others):
        asked.extend(map(str, conditions))
        return original(model, ability, stimuli, conditions, *others)

    monkeypatch.setattr(RunModel, "_respond", respond)
    monkeypatch.setattr("tfdegen.reporting.sweep_report.write_sweep", lambda *_, **__: None)
    sweep([toy_run], tmp_path, Study((Series("noise", (0,), severities=(0.4,)),)), meteor=False)
    assert len(asked) == len(set(asked)) > 3


@pytest.fixture(scope="module")
def speaker(demo):
    return models.load(demo)


def test_pictures_are_seen_again_only_with_other_weights(speaker):
    images = speaker.data.stimuli("test", np.arange(6))
    stimuli = {**images, "sentences": speaker.data.sentences("test", np.arange(6))}
    fresh = speaker.task.abilities()["surprisal"]
    batch = fresh.prepare(stimuli)
    expected = fresh.respond(batch, speaker.task.hooks([], batch["keys"]), 1)["surprisal"].numpy()
    for lesion in (None, Lesion("pruning", 0.9, "features"), None):
        found = speaker.predict("surprisal", [stimuli], lesion)["surprisal"]
        assert np.allclose(found, expected, atol=1e-4) == (lesion is None)


def test_a_description_is_marked_once_and_alike_in_any_company(speaker, monkeypatch):
    kept, fresh = (evaluations.choose([speaker], count=30) for _ in range(2))
    true = speaker.data.sentences("test", np.arange(30))
    said = np.where(np.arange(30) % 3, np.roll(true, 1), true)
    places, cut = np.arange(30), np.arange(30) == 3
    expected = fresh.mark({"caption": said, "over_length": cut}, places, speaker, True)
    kept.mark({"caption": true, "over_length": np.zeros(30, bool)}, places, speaker, True)
    sizes, original = [], shapeworld.assess
    monkeypatch.setattr(
        shapeworld,
        "assess",
        lambda texts, *rest: sizes.append(len(texts)) or original(texts, *rest),
    )
    np.testing.assert_equal(
        kept.mark({"caption": said, "over_length": cut}, places, speaker, True), expected
    )
    assert sizes == [21]
    assert expected["verdict"][[0, 3]].tolist() == ["true", "ungrammatical"]


def test_a_strict_judge_reads_only_the_grammar():
    worlds = shapeworld.Dataset.load("oneshape").batch([0, 0]).worlds
    said = ["There is a gray cross.", "The image shows a gray cross."]
    assert shapeworld.judge(said, worlds) == ["true", "true"]
    assert shapeworld.judge(said, worlds, strict=True) == ["true", "ungrammatical"]
