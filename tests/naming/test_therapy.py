"""Therapy for the network that names."""

from tfdegen import evaluations
from tfdegen.jobs.recover import treat
from tfdegen.lesion import Lesion


def test_the_words_test_agrees_with_the_naming_tests_scorer(namer):
    lesion = Lesion("noise", 0.35, "words", "patient")
    trials = namer.task.word_trials(lambda *asked: namer.predict(*asked, lesion))
    asked = evaluations.choose([namer], "naming", "validation")
    right = evaluations.Examination(namer, asked).answers(lesion)["right"].tolist()
    assert [trial.said == trial.due for trial in trials] == right
    assert 0.1 < sum(right) / len(right) < 0.9


def test_treated_nouns_return_and_untreated_ones_do_not(naming_run, namer, tmp_path):
    rarest = sorted(namer.task.word_frequencies().items(), key=lambda pair: pair[1])[:40:2]
    result = treat(
        *(naming_run, tmp_path, Lesion("noise", 0.25, "words", "patient")),
        [word for word, _ in rarest],
        patients=1,
        assignments=["training.steps=60", "training.learning_rate=0.2"],
    )
    assert result["treated"]["effect"] > 0.2 > result["untreated"]["effect"]
