import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tfdegen.errors import UserError
from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers
from tfdegen.scoring.captions import CaptionScorer
from tfdegen.scoring.measures import bundled, describe, difference, estimate, flatten, pool
from tfdegen.scoring.speech import measure_condition
from tfdegen.shapeworld.judging import diagnosis

WORDS = np.array(["a", "dog", "cat", "runs", "on", "the", "grass", "it"])


def answers_of(patients=1, norms=None, **columns):
    rows = np.arange(len(next(iter(columns.values()))))
    columns = {name: np.asarray(values) for name, values in columns.items()}
    return Answers(columns, rows, rows % patients, norms or {})


def sentences(seed, count):
    return [" ".join(words) for words in np.random.default_rng(seed).choice(WORDS, (count, 6))]


@pytest.fixture
def register():
    before = measures.registered()
    yield measures.register
    for measure in measures.registered()[len(before) :]:
        measures.unregister(measure.name)


def test_answers_survive_strict_json():
    answers = answers_of(
        caption=["犬\x00", "", "b"],
        bits=np.array([0.1, np.nan, -np.inf], np.float32),
        right=[True, False, True],
        message=np.arange(6).reshape(3, 2),
    )
    again = Answers.from_json(json.loads(json.dumps(answers.to_json(), allow_nan=False)))
    for name, column in answers.columns.items():
        np.testing.assert_array_equal(again[name], column)
        assert name == "caption" or again[name].dtype == column.dtype
    joined = Answers.join([again.take([2]), again.take([True, False, False])])
    assert joined.rows.tolist() == [2, 0]
    assert joined["message"].tolist() == [[4, 5], [0, 1]]


def test_saved_captions_score_as_the_released_functions_do():
    captions, cut = sentences(0, 60), np.arange(60) < 5
    with CaptionScorer([[text] for text in sentences(1, 60)], meteor=False) as scorer:
        answers = answers_of(
            3, {"references": scorer, "speakers": 3}, caption=captions, over_length=cut
        )
        scores = flatten(estimate(answers))
        expected = scorer.score(
            captions, over_length=cut, intervals=True, patients=answers.patients
        )
    expected |= measure_condition(captions, patients=answers.patients)
    del expected["words"], expected["utterances"]
    assert list(scores) == list(expected)
    assert scores == pytest.approx(expected)
    assert isinstance(scores["vocabulary_size"], int)
    assert flatten(measures.unflatten(scores)) == scores


def test_verdicts_and_perplexity():
    answers = answers_of(
        verdict=["true", "true", "false", "false", "ungrammatical"],
        complete=[True, False, True, True, False],
        bits=[1, 2, np.nan, np.nan, np.nan],
        error=["", "", "color", "tie", ""],
        surprisal=np.log([2, 4, 2, 8, 8]),
        predicted=[1, 2, 1, 3, 3],
    )
    scores = flatten(estimate(answers, intervals=False), intervals=False)
    expected = {"true_rate": 0.4, "complete_rate": 0.2, "informativeness": 1.5, "error_color": 0.5}
    assert scores.items() >= expected.items()
    assert scores["perplexity"] == pytest.approx(2)
    assert bundled.ERROR_TYPES == diagnosis.ERROR_TYPES


def test_a_users_measure_joins_the_first_table_where_it_applies(register, capsys):
    register("dogs", lambda answers: [text.count("dog") for text in answers["caption"]])
    value, low, high = estimate(answers_of(caption=["dog dog", "dog", "cat"] * 9))["dogs"]
    assert low < value == 1 < high
    assert describe("dogs").main
    assert list(estimate(answers_of(right=[True, False]))) == ["accuracy"]
    assert "dogs is left out" in capsys.readouterr().err


@pytest.mark.parametrize("result", [0.5, [1], ["a", "b"], [1, np.inf], None])
def test_a_measure_must_give_a_number_for_each_answer(register, result):
    register("odd", lambda answers: result)
    with pytest.raises(UserError, match="odd must return one finite number"):
        estimate(answers_of(right=[True, False]))


@pytest.mark.parametrize("name", ["accuracy", "x_low", "strength", "two words"])
def test_a_name_that_would_overwrite_a_column_is_refused(register, name):
    with pytest.raises(UserError, match=name):
        register(name, len)


def test_a_share_within_a_group():
    answers = answers_of(right=[1, 0, 1, 1], kind=list("aabb"))
    measure = measures.share_within("accuracy", "a", lambda answers: answers["kind"] == "a")
    assert estimate(answers, [measure])["accuracy_a"].value == 0.5


def test_what_is_retained_counts_from_chance_and_in_the_measures_direction():
    assert describe("accuracy").retained(0.7, intact=0.9) == pytest.approx(0.5)
    assert describe("accuracy").retained(0.4, intact=0.5) is None
    assert describe("perplexity").retained(60, intact=30) == 0.5
    assert dataclasses.replace(describe("perplexity"), chance=1000).retained(
        100, 10
    ) == pytest.approx(0.5)
    assert describe("mattr").retained(0.5, 0.6) is None
    assert {describe(name).direction for name in ("loss", "perplexity", "kl_divergence")} == {-1}
    [accuracy] = measures.applicable(answers_of(norms={"chance": {"accuracy": 0.1}}, right=[1]))
    assert accuracy.chance == 0.1


def test_the_label_of_over_length_names_the_real_limit():
    assert describe("over_length", [{"max_words": 30}]).label == "p(len > 30)"
    assert describe("over_length", [{"max_words": 30}, {"max_words": 20}]).label == "p(len > limit)"


def test_runs_that_differ_only_by_a_constant_pool_to_students_interval(register):
    register("x", lambda answers: answers["x"])
    levels = [10.0, 11.0, 13.5]
    runs = [answers_of(x=level + np.tile([-1e-4, 1e-4], 100)) for level in levels]
    expected = (np.mean(levels), *stats.ttest_1samp(levels, 0).confidence_interval())
    assert pool(runs)["x"] == pytest.approx(expected)
    joined = dataclasses.replace(Answers.join(runs), runs=np.repeat([0, 1, 2], 200))
    assert estimate(joined) == pool(runs)


def test_each_run_keeps_its_own_code():
    runs = [answers_of(message=np.arange(40).reshape(-1, 1) % 4 + 4 * run) for run in range(3)]
    assert pool(runs)["message_entropy"].value == pytest.approx(2)


def test_a_paired_difference_is_narrow_where_the_answers_agree(register):
    register("x", lambda answers: answers["x"])
    generator = np.random.default_rng(0)
    before = generator.normal(0, 5, 300)
    after = before + generator.normal(-0.2, 0.3, 300)
    shuffled = answers_of(x=before).take(generator.permutation(300))
    value, *interval = difference(answers_of(x=after), shuffled)["x"]
    assert value == pytest.approx(np.mean(after - before))
    assert interval == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval(), abs=0.005
    )
    with pytest.raises(UserError, match="same examples"):
        difference(answers_of(x=after), answers_of(x=before[:-1]))


@pytest.mark.parametrize("said", ["", "is is is", "a dog runs on the grass"])
def test_no_interval_has_zero_width(said):
    with CaptionScorer(
        [["a dog runs on the grass"], ["the cat runs on it"]] * 30, meteor=False
    ) as scorer:
        answers = answers_of(
            norms={"references": scorer, "speakers": 1},
            caption=[said] * 60,
            right=[True] * 60,
            bits=[2.0] * 60,
            message=np.zeros((60, 2), int),
            surprisal=np.ones(60),
            predicted=np.ones(60),
        )
        results = estimate(answers), pool([answers] * 2), difference(answers, answers)
    for estimates in results:
        for name, (value, low, high) in estimates.items():
            assert value is None or (low <= value <= high and high - low > 1e-4), name


def test_the_manual_agrees_with_the_measures_and_its_example_runs():
    from tfdegen import evaluations  # noqa: F401 (it registers the measures of naming)

    docs = Path(__file__).parents[2] / "docs"
    page, table = (
        (docs / name).read_text(encoding="utf-8")
        for name in ("measures.md", "reference/measures.md")
    )
    listed = re.findall(
        r"^\| `(\w+)` \| [^|]+ \| (?:Yes|) \| (Higher|Lower|) \| ([\d.]*) \| (.+) \|$", table, re.M
    )
    assert len(listed) > 10
    for name, better, chance, meaning in listed:
        traits = (
            {"Higher": 1, "Lower": -1, "": 0}[better],
            float(chance) if chance else None,
            meaning,
        )
        assert traits == (describe(name).direction, describe(name).chance, describe(name).meaning)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert [names[key] for key in ("value", "low", "high")] == pytest.approx(
        [0.5, 0.34, 0.66], abs=0.01
    )
    assert names["change"].high < 0
