import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from tfdegen.scoring import measures
from tfdegen.scoring.answers import Answers


def describe(messages, meanings):
    rows = np.arange(len(messages))
    answers = Answers({"message": messages, "meaning": meanings}, rows, np.zeros_like(rows))
    return measures.flatten(measures.estimate(answers))


def test_the_measures_equal_scipys():
    generator = np.random.default_rng(0)
    objects = generator.integers(4, size=(120, 2))
    messages = np.where(generator.random((120, 3)) < 0.2, 9, objects[:, [0, 1, 1]])
    meanings = np.eye(4)[objects].reshape(120, -1)
    scores = describe(messages, meanings)
    expected = stats.spearmanr(pdist(messages, "hamming"), pdist(meanings, "cityblock")).statistic
    assert scores["topographic_similarity"] == pytest.approx(expected)
    assert scores["topographic_similarity_low"] < expected < scores["topographic_similarity_high"]
    counts = np.unique(messages, axis=0, return_counts=True)[1]
    assert scores["message_entropy"] == pytest.approx(stats.entropy(counts, base=2))
    assert scores["distinct_messages"] == len(counts)


def test_one_message_for_everything_has_no_entropy_and_no_similarity():
    scores = describe(np.zeros((9, 2), int), np.eye(9))
    assert (scores["message_entropy"], scores["topographic_similarity"]) == (0, None)
