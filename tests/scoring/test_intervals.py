import tracemalloc

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from benchmarks.coverage import Design
from tfdegen.scoring import intervals, pairs
from tfdegen.scoring.captions import CaptionScorer


def bootstrap(statistic, images, patients=None, seed=0):
    return intervals.infer([intervals.Computation(statistic)], images, patients, seed=seed)


def jackknife(statistic, images, patients=None):
    computation = intervals.Computation(statistic, jackknife_groups=intervals.JACKKNIFE_GROUPS)
    return intervals.infer([computation], images, patients)


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (3, 10), (10, 10), (412, 1000)])
def test_wilson_matches_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert intervals.wilson(successes, trials) == pytest.approx(tuple(expected))


def test_bootstrap_matches_scipy_and_is_seeded():
    values = np.random.default_rng(0).exponential(size=400)
    arguments = intervals.means({"x": values}), np.arange(400)
    scores = bootstrap(*arguments)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    assert scores["x"] == pytest.approx(values.mean())
    assert (scores["x_low"], scores["x_high"]) == pytest.approx(tuple(expected), abs=0.012)
    assert scores == bootstrap(*arguments) != bootstrap(*arguments, seed=1)


def test_jackknife_of_a_mean_is_students_interval():
    values = np.random.default_rng(0).normal(5, size=30)
    scores = jackknife(intervals.means({"x": values}), np.arange(30))
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (scores["x_low"], scores["x_high"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("method", [bootstrap, jackknife])
def test_patients_must_be_resampled_to_cover_the_truth(method, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 200)
    generator = np.random.default_rng(0)
    patients, images = np.divmod(np.arange(20 * 30), 30)
    both = images_only = 0
    for _ in range(100):
        effects = generator.normal(size=20)[patients] + generator.normal(0, 0.3, 30)[images]
        statistic = intervals.means({"x": 10 + effects + generator.normal(size=600)})
        wide, narrow = method(statistic, images, patients), method(statistic, images)
        both += wide["x_low"] < 10 < wide["x_high"]
        images_only += narrow["x_low"] < 10 < narrow["x_high"]
    assert both >= 90
    assert images_only < 70


@pytest.mark.parametrize("design", [Design(90, patients=3), Design(60, runs=3), Design(10)])
@pytest.mark.parametrize("spread", [0.0, 0.5])
def test_three_patients_three_runs_or_ten_pictures_cover_the_truth(design, spread, monkeypatch):
    monkeypatch.setattr(intervals, "RESAMPLES", 300)
    # 95% less three standard errors of 300 trials.
    assert min(coverage.of_means(design, spread, trials=300).values()) >= 0.912


def test_a_perfect_ranking_of_sixteen_pairs_leaves_room_for_error():
    labels = np.tile([True, False], 16)
    scores = pairs.score(labels * 0.4, labels) | pairs.compare(labels * 1.0, labels * 1.0, labels)
    assert scores["ranking_low"] == pytest.approx(intervals.wilson(16, 16)[0])
    for name in ("ranking", "yes_bias", "difference"):
        assert scores[f"{name}_high"] - scores[f"{name}_low"] > 0.1


def test_bleu_of_zero_on_ten_images_reaches_the_score_of_one_more_match():
    references = [[f"a dog number{n} runs on grass"] for n in range(10)]
    captions = ["a dog sits runs on grass"] * 10
    with CaptionScorer(references, meteor=False) as scorer:
        scores = scorer.score(captions, intervals=True)
        luckier = scorer.score([*references[0], *captions[1:]])
    assert scores["bleu_4"] == 0 < 0.8 * luckier["bleu_4"] < scores["bleu_4_high"] < 60


def test_an_unseen_event_is_not_ruled_out():
    scores = intervals.infer([intervals.averages({"x": [False] * 100})], range(100))
    assert scores == {"x": 0, "x_low": 0, "x_high": pytest.approx(0.037, abs=1e-3)}


@pytest.mark.parametrize("method", [bootstrap, jackknife])
def test_undefined_values_and_single_images_have_no_interval(method):
    statistic = intervals.means({"x": [np.nan, np.nan], "y": [1, 3]})
    assert method(statistic, [0, 1])["x_low"] is None
    assert method(statistic, [7, 7]) == dict.fromkeys(
        ["x", "x_low", "x_high", "y_low", "y_high"]
    ) | {"y": 2}


def test_resamples_are_not_all_held_at_once():
    statistic = intervals.means({"x": np.arange(20_000)})
    tracemalloc.start()
    bootstrap(statistic, np.arange(20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < intervals.RESAMPLES * 20_000 * 8 / 4
